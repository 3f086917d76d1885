import gpufilter.GpuFilter;
import gpufilter.GpuFilter.Image;
import java.awt.image.BufferedImage;
import java.awt.image.DataBufferByte;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;

/** Turns a 1920x1080 BufferedImage gray, and times that beside a plain Java loop. */
public final class Demo {
    private static final int WIDTH = 1920;
    private static final int HEIGHT = 1080;
    // A BufferedImage keeps blue first.
    private static final String GRAY = "--color-matrix '0,0,1;0,1,0;1,0,0' --gray";

    private Demo() {}

    private static byte[] bytesOf(BufferedImage image) {
        return ((DataBufferByte) image.getRaster().getDataBuffer()).getData();
    }

    private static void plainLoop(byte[] bgr, byte[] gray) {
        for (int i = 0; i < gray.length; i++) {
            int sum = 7471 * (bgr[3 * i] & 255) + 38470 * (bgr[3 * i + 1] & 255) + 19595 * (bgr[3 * i + 2] & 255);
            gray[i] = (byte) ((sum + 32768) >> 16);
        }
    }

    private static void report(String name, Runnable run) {
        long[] times = new long[300];
        for (int i = 0; i < times.length; i++) {
            long start = System.nanoTime();
            run.run();
            times[i] = System.nanoTime() - start;
        }
        Arrays.sort(times, 200, 300); // the first 200 warm up
        System.out.printf("%-26s %6.2f ms%n", name, times[250] / 1e6);
    }

    public static void main(String[] arguments) {
        byte[] colour = bytesOf(new BufferedImage(WIDTH, HEIGHT, BufferedImage.TYPE_3BYTE_BGR));
        byte[] gray = bytesOf(new BufferedImage(WIDTH, HEIGHT, BufferedImage.TYPE_BYTE_GRAY));
        byte[] expected = new byte[gray.length];
        new Random(1).nextBytes(colour);
        Image directIn = new Image(ByteBuffer.allocateDirect(colour.length).put(colour).flip(), WIDTH, HEIGHT, 3);
        Image directOut = new Image(ByteBuffer.allocateDirect(gray.length), WIDTH, HEIGHT, 1);
        Image in = new Image(ByteBuffer.wrap(colour), WIDTH, HEIGHT, 3);
        Image out = new Image(ByteBuffer.wrap(gray), WIDTH, HEIGHT, 1);

        try (GpuFilter filter = new GpuFilter(GpuFilter.Backend.AUTO)) {
            report("plain Java loop", () -> plainLoop(colour, expected));
            report("gpufilter, byte arrays", () -> filter.run(GRAY, in, out));
            report("gpufilter, direct buffers", () -> filter.run(GRAY, directIn, directOut));
            boolean same = Arrays.equals(gray, expected) && directOut.pixels().equals(ByteBuffer.wrap(expected));
            System.out.println((same ? "same" : "DIFFERENT") + " pixels, on the " + filter.run(GRAY, in, out));
        }
    }
}
