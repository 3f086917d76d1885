package gpufilter;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/**
 * A gpufilter context. Keep one for the process's life, and call it from any number of threads.
 *
 * <pre>{@code
 * GpuFilter filter = new GpuFilter(GpuFilter.Backend.AUTO, new Limits().maxPixels(50_000_000));
 * byte[] thumbnail = filter.convert("--resize 320x320", upload, new Options().strip(true).format("webp")).bytes();
 * }</pre>
 *
 * <p>A chain is the command's filters as text. The library's failures are {@link GpuFilterException}s. The first use
 * loads the native library, and throws {@link UnsatisfiedLinkError} if it cannot.
 */
public final class GpuFilter implements AutoCloseable {
    /** Where filters run. The pixels are the same. */
    public enum Backend {
        /** Whichever should finish first. The CPU takes over if the GPU fails. */
        AUTO,
        /** The GPU, which never falls back. */
        GPU,
        /** The CPU. */
        CPU
    }

    /**
     * Rows of 8-bit samples with no padding. A direct buffer is used where it is; one that wraps an array is copied.
     *
     * @param pixels the rows, from the buffer's position on
     * @param width in pixels
     * @param height in pixels
     * @param channels 1 to 4: gray, gray and alpha, RGB or RGBA
     */
    public record Image(ByteBuffer pixels, int width, int height, int channels) {}

    private static final Cleaner CLEANER = Cleaner.create();

    private final Session session;
    private final Batch batch;
    private final boolean mayReadFiles;

    /**
     * Makes a context with the default limits.
     *
     * @param backend where filters run
     */
    public GpuFilter(Backend backend) {
        this(backend, new Limits());
    }

    /**
     * Makes a context.
     *
     * @param backend where filters run
     * @param limits what it may use
     */
    public GpuFilter(Backend backend, Limits limits) {
        session = new Session(backend, limits);
        batch = new Batch(session);
        mayReadFiles = !limits.refuseFiles;
        CLEANER.register(this, session::close);
    }

    /**
     * Reads a file's headers. It decodes nothing, so damage among the pixels goes unnoticed.
     *
     * @param file an image file's contents
     * @return what they say
     */
    public static Info probe(byte[] file) {
        NativeLoader.load();
        return Native.probe(Objects.requireNonNull(file, "the file is null"));
    }

    /**
     * Filters an image file, and waits for the result.
     *
     * @param chain such as "--resize 320x320 --gray", or "" for no filters
     * @param file an image file's contents
     * @param options how to read and write it
     * @return the new file, with any warnings and losses
     * @throws CancellationException if the thread is interrupted, which stops the work; it stays interrupted
     */
    public Result convert(String chain, byte[] file, Options options) {
        CompletableFuture<Result> future = submit(chain, file, options);
        try {
            return future.get();
        } catch (ExecutionException failed) {
            return await(future);
        } catch (InterruptedException interrupt) {
            future.cancel(true);
            Thread.currentThread().interrupt();
            throw new CancellationException("interrupted");
        }
    }

    /**
     * Queues an image file, to be filtered beside others. It waits while the queue is full, and copies the file
     * before it returns. Any fault in the arguments fails this future alone.
     *
     * <p>Cancelling or completing the future stops its work. Its stages run on Java threads, and may block, submit
     * or close. If the thread is interrupted, the future is cancelled, and the thread stays interrupted.
     *
     * @param chain such as "--resize 320x320 --gray", or "" for no filters
     * @param file an image file's contents
     * @param options how to read and write it
     * @return the new file, with any warnings and losses
     */
    public CompletableFuture<Result> submit(String chain, byte[] file, Options options) {
        return submit(chain, file, options, true);
    }

    /**
     * Filters pixels. The chain may read files with {@code @FILE}, unless {@link Limits#refuseFiles} is set.
     *
     * @param chain such as "--gray --blur 2"
     * @param input the pixels to read
     * @param output of the size and channels that the chain makes
     * @return the backend that ran
     */
    public Backend run(String chain, Image input, Image output) {
        if (output.pixels().isReadOnly()) {
            throw new IllegalArgumentException("the output is read-only");
        }
        session.enter();
        try {
            return Backend.values()[Native.runPixels(session.handle, chain, mayReadFiles, input, output)];
        } finally {
            session.leave();
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Filters an image file, and keeps its metadata, with any GPS position: {@link #convert} can strip that. The
     * chain may read files with {@code @FILE}, unless {@link Limits#refuseFiles} is set.
     *
     * @param chain such as "--gray --blur 2"
     * @param file an image file's contents
     * @param format the output's, such as "png"
     * @return the new file's contents
     */
    public byte[] run(String chain, byte[] file, String format) {
        return await(submit(chain, file, new Options().format(format).allowFiles(true), false)).bytes();
    }

    /**
     * Waits for calls in progress, and for futures and their stages. Later calls throw IllegalStateException, except
     * from those stages. Called from one of them, it returns at once, and the rest still finish. A stage
     * that one of the caller's threads has taken up, in {@code get} or {@code join}, is not waited for.
     */
    @Override
    public void close() {
        session.close();
        if (!Task.isInStageOf(session)) {
            session.awaitFreed();
        }
    }

    private CompletableFuture<Result> submit(String chain, byte[] file, Options options, boolean interruptibly) {
        try {
            return batch.submit(
                    chain, file, mayReadFiles || options == null ? options : options.allowFiles(false), interruptibly);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Throws the failure itself, with the caller's stack. */
    private static Result await(CompletableFuture<Result> future) {
        Throwable failure = future.handle((result, thrown) -> thrown).join();
        if (failure instanceof Error error) {
            throw error;
        } else if (failure instanceof RuntimeException exception) {
            exception.fillInStackTrace();
            throw exception;
        }
        return future.join();
    }
}
