import static java.nio.charset.StandardCharsets.US_ASCII;

import gpufilter.GpuFilter;
import gpufilter.GpuFilter.Backend;
import gpufilter.GpuFilterException;
import gpufilter.Limits;
import gpufilter.Options;
import gpufilter.Result;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/** Batches, cancelling and closing. Run with -ea and a JPEG's path. Most faults show as a hang. */
public final class FuturesTest {
    private static final Options PLAIN = new Options();
    /** Hours of work. */
    private static final String ENDLESS = "--resize 16000x " + "--bilateral 10,30 ".repeat(8);
    private static final int QUEUE = 64;

    private static byte[] photo;

    private FuturesTest() {}

    private static GpuFilter open() {
        return new GpuFilter(Backend.CPU, new Limits().threads(1));
    }

    private static byte[] dot(int level) {
        return ("P2 1 1 255 " + level + "\n").getBytes(US_ASCII);
    }

    private static int levelOf(Result result) {
        return result.bytes()[result.bytes().length - 1] & 255;
    }

    private static Throwable failureOf(CompletableFuture<?> future) {
        return future.handle((result, failure) -> failure).join();
    }

    private static void badItemsFailAlone() {
        byte[][] bad = {null, {}, Arrays.copyOf(photo, 5000), "P5 999999 999999 255\n".getBytes(US_ASCII)};
        List<CompletableFuture<Result>> good = new ArrayList<>();
        List<CompletableFuture<Result>> failing = new ArrayList<>();
        try (GpuFilter filter = open()) {
            for (int i = 0; i < 256; i++) {
                byte[] reused = dot(i);
                good.add(filter.submit("--invert", reused, PLAIN));
                Arrays.fill(reused, (byte) 0);
                failing.add(i < bad.length ? filter.submit("", bad[i], PLAIN) : filter.submit("--x", dot(i), PLAIN));
            }
        }
        for (int i = 0; i < 256; i++) {
            assert levelOf(good.get(i).getNow(null)) == 255 - i && failing.get(i).isCompletedExceptionally();
        }
        assert failureOf(failing.get(1)) instanceof GpuFilterException.BadFile;
    }

    private static void workCanBeStopped() {
        try (GpuFilter filter = open()) {
            CompletableFuture<Result> running = filter.submit(ENDLESS, photo, PLAIN);
            CompletableFuture<Result> queued = filter.submit(ENDLESS, photo, PLAIN);
            CompletableFuture<Result> timed = filter.submit(ENDLESS, photo, PLAIN.timeout(Duration.ofMillis(1)));
            assert queued.cancel(false) && queued.isCancelled();
            assert failureOf(running.orTimeout(50, TimeUnit.MILLISECONDS)) instanceof TimeoutException;
            assert failureOf(timed) instanceof GpuFilterException.Timeout;

            CompletableFuture.delayedExecutor(20, TimeUnit.MILLISECONDS).execute(Thread.currentThread()::interrupt);
            BindingTest.expect(CancellationException.class, () -> filter.convert(ENDLESS, photo, PLAIN));
            assert filter.run("", dot(1), "pgm").length > 0 && Thread.interrupted();
        }
    }

    private static void aFullQueueHoldsUpTheCaller() throws InterruptedException {
        AtomicInteger submitted = new AtomicInteger();
        AtomicInteger finished = new AtomicInteger();
        try (GpuFilter filter = open()) {
            CompletableFuture<Result> ahead = filter.submit(ENDLESS, photo, PLAIN);
            Thread caller = new Thread(() -> {
                for (; submitted.get() < 10 * QUEUE; submitted.incrementAndGet()) {
                    filter.submit("", dot(1), PLAIN).thenRun(finished::incrementAndGet);
                }
            });
            caller.start();
            while (submitted.get() < QUEUE - 1 || caller.getState() != Thread.State.WAITING) {
                Thread.sleep(1);
            }
            assert submitted.get() == QUEUE - 1;
            ahead.cancel(false);
            caller.join();
        }
        assert finished.get() == 10 * QUEUE;
    }

    private static void stagesMayWaitForMoreWork() {
        AtomicInteger sum = new AtomicInteger();
        try (GpuFilter filter = open()) {
            for (int i = 0; i < 5 * QUEUE; i++) {
                filter.submit("", dot(254), PLAIN)
                        .thenAccept(first -> sum.addAndGet(levelOf(filter.convert("--invert", first.bytes(), PLAIN))));
            }
        }
        assert sum.get() == 5 * QUEUE;
    }

    private static void aStageMayClose() {
        GpuFilter filter = open();
        // This holds the only thread, so the stage is added too early to run on the caller's.
        CompletableFuture<Result> ahead = filter.submit(ENDLESS, photo, PLAIN);
        CompletableFuture<Void> closed = filter.submit("", dot(1), PLAIN).thenRun(filter::close);
        CompletableFuture<Result> behind = filter.submit("", dot(7), PLAIN);
        ahead.cancel(false);
        closed.join();
        assert levelOf(behind.join()) == 7;
        BindingTest.expect(IllegalStateException.class, () -> filter.submit("", photo, PLAIN));
        filter.close();
    }

    private static void aForgottenFilterFinishesItsWork() {
        CompletableFuture<Result> future = open().submit("--resize 30x", photo, PLAIN);
        System.gc();
        assert future.join().width() == 30;
    }

    public static void main(String[] arguments) throws Exception {
        photo = Files.readAllBytes(Path.of(arguments[0]));
        badItemsFailAlone();
        workCanBeStopped();
        aFullQueueHoldsUpTheCaller();
        stagesMayWaitForMoreWork();
        aStageMayClose();
        aForgottenFilterFinishesItsWork();
        System.out.println("passed");
    }
}
