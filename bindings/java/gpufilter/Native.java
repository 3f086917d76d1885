package gpufilter;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpufilter.GpuFilter.Image;
import java.nio.ByteBuffer;
import java.util.Objects;

/** The functions of gpufilter_jni.c, and the checks that make a caller's values safe to pass to them. */
final class Native {
    private Native() {}

    static byte[] text(String text, String what) {
        if (Objects.requireNonNull(text, what + " is null").indexOf(0) >= 0) {
            throw new IllegalArgumentException(what + " holds a NUL");
        }
        return text.getBytes(UTF_8);
    }

    static int runPixels(long session, String chain, boolean allowFiles, Image input, Image output) {
        // Another thread may move the caller's positions between the check and the use.
        ByteBuffer in = input.pixels().duplicate();
        ByteBuffer out = output.pixels().duplicate();
        if (in.isReadOnly() && !in.isDirect()) {
            in = ByteBuffer.allocate(in.remaining()).put(in).flip();
        }
        return runPixels(session, text(chain, "the chain"), allowFiles,
                memoryOf(in), layoutOf(in, input), memoryOf(out), layoutOf(out, output));
    }

    private static Object memoryOf(ByteBuffer pixels) {
        return pixels.isDirect() ? pixels : pixels.array();
    }

    private static int[] layoutOf(ByteBuffer pixels, Image image) {
        double length = (double) image.width() * image.height() * image.channels();
        if (length > pixels.remaining()) {
            throw new IllegalArgumentException("the buffer is smaller than its image");
        }
        int offset = pixels.position() + (pixels.isDirect() ? 0 : pixels.arrayOffset());
        // The library refuses negative sizes itself.
        return new int[] {offset, (int) Math.max(length, 0), image.width(), image.height(), image.channels()};
    }

    static native long open(int backend, int threads, long maxPixels, long maxMemory);

    static native void free(long session);

    static native int threads(long session);

    static native Info probe(byte[] file);

    private static native int runPixels(
            long session, byte[] chain, boolean allowFiles, Object in, int[] inLayout, Object out, int[] outLayout);

    /** Copies its arguments, of which only the format may be null. */
    static native long newTask(
            byte[] chain, boolean allowFiles, byte[] file, byte[] format, int[] settings, double timeoutSeconds);

    /** Never throws: whatever happens, takeEnded will give the task back. */
    static native void start(long session, long task);

    static native void cancel(long task);

    /** Waits until a task has ended. */
    static native long takeEnded(long session);

    /** Throws an ended task's failure, if it has one. */
    static native Result resultOf(long task);

    static native void freeTask(long task);
}
