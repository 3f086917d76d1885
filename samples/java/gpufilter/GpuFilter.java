package gpufilter;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongFunction;

/** A gpufilter context. Keep one for the process's life, and call it from any number of threads. */
public final class GpuFilter implements AutoCloseable {
    /** Where filters run. */
    public enum Backend { AUTO, GPU, CPU }

    /**
     * Rows of 8-bit gray, gray+alpha, RGB or RGBA with no padding, from the buffer's position on. A direct buffer is
     * used where it is; one that wraps an array is copied.
     */
    public record Image(ByteBuffer pixels, int width, int height, int channels) {}

    private static final Cleaner CLEANER = Cleaner.create();

    static {
        System.loadLibrary("gpufilter_jni");
    }

    private final long handle;
    private final Cleaner.Cleanable cleanable;
    private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();
    private boolean closed;

    public GpuFilter(Backend backend) {
        long opened = open(backend.ordinal());
        handle = opened;
        cleanable = CLEANER.register(this, () -> free(opened));
    }

    /** Filters pixels with a chain such as "--gray --blur 2". Returns the backend that ran. */
    public Backend run(String chain, Image input, Image output) {
        if (output.pixels().isReadOnly()) {
            throw new IllegalArgumentException("the output is read-only");
        }
        int backend = whileOpen(context -> runPixels(
                context, terminated(chain), memoryOf(input), layoutOf(input), memoryOf(output), layoutOf(output)));
        return Backend.values()[backend];
    }

    /** Filters an image file's bytes, and encodes the result in a format such as "png". */
    public byte[] run(String chain, byte[] file, String format) {
        int size = file.length;
        return whileOpen(context -> runBytes(context, terminated(chain), file, size, terminated(format)));
    }

    /** Waits for calls in progress. Later ones throw IllegalStateException. */
    @Override
    public void close() {
        lock.writeLock().lock();
        try {
            closed = true;
            cleanable.clean();
        } finally {
            lock.writeLock().unlock();
        }
    }

    private <T> T whileOpen(LongFunction<T> call) {
        lock.readLock().lock();
        try {
            if (closed) {
                throw new IllegalStateException("this GpuFilter is closed");
            }
            return call.apply(handle);
        } finally {
            lock.readLock().unlock();
            Reference.reachabilityFence(this);
        }
    }

    private static byte[] terminated(String text) {
        if (text.indexOf(0) >= 0) {
            throw new IllegalArgumentException("the text holds a NUL");
        }
        return (text + '\0').getBytes(UTF_8);
    }

    private static Object memoryOf(Image image) {
        return image.pixels().isDirect() ? image.pixels() : image.pixels().array();
    }

    private static int[] layoutOf(Image image) {
        ByteBuffer pixels = image.pixels();
        if ((double) image.width() * image.height() * image.channels() > pixels.remaining()) {
            throw new IllegalArgumentException("the buffer is smaller than its image");
        }
        int offset = pixels.position() + (pixels.isDirect() ? 0 : pixels.arrayOffset());
        return new int[] {offset, image.width(), image.height(), image.channels()};
    }

    private static native long open(int backend);

    private static native void free(long context);

    private static native int runPixels(long context, byte[] chain, Object in, int[] inLayout, Object out, int[] outLayout);

    private static native byte[] runBytes(long context, byte[] chain, byte[] file, int size, byte[] format);
}
