import gpufilter.GpuFilter;
import gpufilter.GpuFilter.Backend;
import gpufilter.GpuFilter.Image;
import gpufilter.GpuFilterException;
import java.io.ByteArrayInputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import javax.imageio.ImageIO;

/** Run with -ea and a JPEG's path. */
public final class BindingTest {
    private static void expect(Class<? extends Exception> type, Runnable call) {
        try {
            call.run();
        } catch (RuntimeException thrown) {
            assert type.isInstance(thrown) : thrown;
            return;
        }
        throw new AssertionError("no " + type);
    }

    private static Image gray(ByteBuffer pixels) {
        return new Image(pixels, 2, 1, 1);
    }

    private static long threads() throws Exception {
        try (Stream<Path> tasks = Files.list(Path.of("/proc/self/task"))) {
            return tasks.count();
        }
    }

    // A context's threads end when it is freed.
    private static void forgottenContextsAreFreed() throws Exception {
        Image in = new Image(ByteBuffer.allocateDirect(1 << 22), 2048, 2048, 1);
        Image out = new Image(ByteBuffer.allocateDirect(1 << 22), 2048, 2048, 1);
        long before = threads();
        for (int i = 0; i < 100; i++) {
            new GpuFilter(Backend.CPU).run("--invert", in, out);
        }
        for (int i = 0; i < 500 && threads() > before + 50; i++) {
            System.gc();
            Thread.sleep(10);
        }
        assert threads() <= before + 50;
    }

    public static void main(String[] arguments) throws Exception {
        byte[] jpeg = Files.readAllBytes(Path.of(arguments[0]));
        GpuFilter filter = new GpuFilter(Backend.CPU);
        byte[] shared = new byte[2 * 200];
        ExecutorService pool = Executors.newFixedThreadPool(8);
        List<Future<Backend>> calls = new ArrayList<>();
        for (int i = 0; i < 200; i++) {
            Image in = gray(ByteBuffer.allocateDirect(3).put(1, (byte) 10).put(2, (byte) 20).position(1));
            Image out = gray(ByteBuffer.wrap(shared, 2 * i, 2).slice());
            String chain = "--brightness " + i;
            calls.add(pool.submit(() -> filter.run(chain, in, out)));
        }
        for (int i = 0; i < 200; i++) {
            assert calls.get(i).get() == Backend.CPU;
            assert Arrays.equals(shared, 2 * i, 2 * i + 2, new byte[] {(byte) (10 + i), (byte) (20 + i)}, 0, 2);
        }
        pool.shutdown();
        assert ImageIO.read(new ByteArrayInputStream(filter.run("--resize 40x", jpeg, "png"))).getWidth() == 40;

        Image two = gray(ByteBuffer.allocate(2));
        expect(GpuFilterException.BadArgument.class, () -> filter.run("--blur \uD83D\uDE00", jpeg, "png"));
        expect(GpuFilterException.BadArgument.class, () -> filter.run("--rotate 90", two, gray(ByteBuffer.allocate(2))));
        expect(GpuFilterException.BadFile.class, () -> filter.run("", Arrays.copyOf(jpeg, 5000), "png"));
        expect(GpuFilterException.Limit.class, () -> filter.run("--resize 900000x900000", jpeg, "png"));
        expect(IllegalArgumentException.class, () -> filter.run("", two, gray(ByteBuffer.allocateDirect(1))));
        expect(GpuFilterException.NoGpu.class, () -> new GpuFilter(Backend.GPU).close());
        filter.close();
        filter.close();
        expect(IllegalStateException.class, () -> filter.run("", jpeg, "png"));
        forgottenContextsAreFreed();
        System.out.println("passed");
    }
}
