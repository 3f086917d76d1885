package gpufilter;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;

/** One image's future, and what it holds until its stages have run: the session, room and native memory. */
final class Task extends CompletableFuture<Result> {
    /** The task whose stages this thread is running. */
    private static final ThreadLocal<Task> DELIVERING = new ThreadLocal<>();

    private final Session session;
    private final Semaphore room;
    // Not the future's own monitor, which callers can take.
    private final Object lock = new Object();
    private int permits;
    private long handle;
    private volatile boolean stopped;

    Task(Session session, Semaphore room) {
        this.session = session;
        this.room = room;
        session.enter();
    }

    static boolean isInStageOf(Session session) {
        Task task = DELIVERING.get();
        return task != null && task.session == session;
    }

    void awaitRoom(int wanted, boolean interruptibly) throws InterruptedException {
        // Otherwise stages could hold all the room while they wait for some.
        Task waiting = DELIVERING.get();
        if (waiting != null) {
            waiting.releaseRoom();
        }
        if (interruptibly) {
            room.acquire(wanted);
        } else {
            room.acquireUninterruptibly(wanted);
        }
        permits = wanted;
    }

    long prepare(String chain, byte[] file, Options options) {
        synchronized (lock) {
            handle = Native.newTask(Native.text(chain, "the chain"), options.allowFiles, file, options.format,
                    options.settings, options.timeoutSeconds);
            return handle;
        }
    }

    /** Completes an ended task, and so runs its stages. */
    void deliver() {
        DELIVERING.set(this);
        try {
            Result result = Native.resultOf(handle);
            freeNative();
            super.complete(result);
        } catch (RuntimeException | Error failure) {
            // Whoever stopped the work is about to say why.
            if (!stopped) {
                super.completeExceptionally(failure);
            }
        } finally {
            DELIVERING.remove();
            release();
        }
    }

    /** Fails a task that was never started. */
    void refuse(Throwable failure) {
        release();
        super.completeExceptionally(failure);
    }

    // However the caller ends the future, as by orTimeout, its work stops before any stage can delay that.
    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
        stopWork();
        return super.cancel(mayInterruptIfRunning);
    }

    @Override
    public boolean complete(Result result) {
        stopWork();
        return super.complete(result);
    }

    @Override
    public boolean completeExceptionally(Throwable failure) {
        Objects.requireNonNull(failure);
        stopWork();
        return super.completeExceptionally(failure);
    }

    private void stopWork() {
        stopped = true;
        synchronized (lock) {
            if (handle != 0) {
                Native.cancel(handle);
            }
        }
    }

    private void freeNative() {
        synchronized (lock) {
            if (handle != 0) {
                Native.freeTask(handle);
                handle = 0;
            }
        }
    }

    private void releaseRoom() {
        room.release(permits);
        permits = 0;
    }

    private void release() {
        freeNative();
        releaseRoom();
        session.leave();
    }
}
