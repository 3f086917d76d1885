package gpufilter;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Starts tasks as room allows, and collects them as they end. Each is completed on a thread of its own, so a stage
 * may block or wait for another future. Room is held until the stages return, which bounds those threads too.
 */
final class Batch {
    private static final int PERMITS_PER_THREAD = 16;
    private static final int FEWEST_PERMITS = 64;
    private static final int MOST_PERMITS = 512;
    private static final int BYTES_PER_PERMIT = 4 << 20;
    private static final int IDLE_SECONDS = 5;
    private static final Executor THREADS = new ThreadPoolExecutor(
            0, Integer.MAX_VALUE, IDLE_SECONDS, TimeUnit.SECONDS, new SynchronousQueue<>(), Batch::newThread);

    private final Session session;
    private final int capacity;
    private final Semaphore room;
    /** By handle. A collector runs while there are any, so an idle batch has no Java thread. */
    private final Map<Long, Task> started = new HashMap<>();

    Batch(Session session) {
        this.session = session;
        int wanted = PERMITS_PER_THREAD * Native.threads(session.handle);
        capacity = Math.max(FEWEST_PERMITS, Math.min(wanted, MOST_PERMITS));
        // Fair, or small files would starve a large one, and the caller its own stages.
        room = new Semaphore(capacity, true);
    }

    private static Thread newThread(Runnable work) {
        Thread thread = new Thread(null, work, "gpufilter", 0, false);
        thread.setDaemon(true);
        return thread;
    }

    CompletableFuture<Result> submit(String chain, byte[] file, Options options, boolean interruptibly) {
        Task task = new Task(session, room);
        try {
            Objects.requireNonNull(file, "the file is null");
            Objects.requireNonNull(options, "the options are null");
            task.awaitRoom(Math.min(1 + file.length / BYTES_PER_PERMIT, capacity), interruptibly);
            long handle = task.prepare(chain, file, options);
            register(handle, task);
            Native.start(session.handle, handle);
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
            task.refuse(new CancellationException("interrupted"));
        } catch (RuntimeException | Error failure) {
            task.refuse(failure);
        }
        return task;
    }

    private synchronized void register(long handle, Task task) {
        try {
            started.put(handle, task);
            if (started.size() == 1) {
                THREADS.execute(this::collect);
            }
        } catch (OutOfMemoryError failure) {
            started.remove(handle);
            throw failure;
        }
    }

    private void collect() {
        for (boolean more = true; more; ) {
            long handle = Native.takeEnded(session.handle);
            Task task;
            synchronized (this) {
                task = started.remove(handle);
                more = !started.isEmpty();
            }
            // The last needs no other thread, since the next task to start gets a new collector.
            if (!more || !handOver(task)) {
                task.deliver();
            }
        }
    }

    private static boolean handOver(Task task) {
        try {
            THREADS.execute(task::deliver);
            return true;
        } catch (OutOfMemoryError noThread) {
            return false;
        }
    }
}
