import static java.nio.charset.StandardCharsets.ISO_8859_1;

import gpufilter.GpuFilter;
import gpufilter.GpuFilter.Backend;
import gpufilter.GpuFilter.Image;
import gpufilter.GpuFilterException;
import gpufilter.Info;
import gpufilter.Limits;
import gpufilter.Options;
import gpufilter.Result;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/** The calls that wait for their result. Run with -ea and the path of a 3:2 JPEG, in an empty folder. */
public final class BindingTest {
    private static final Options PLAIN = new Options();
    private static final String SMALL = "--resize 60x";

    private static GpuFilter filter;
    private static byte[] photo;
    private static byte[] small;

    private BindingTest() {}

    static <T extends Throwable> T expect(Class<T> type, Runnable call) {
        try {
            call.run();
        } catch (RuntimeException thrown) {
            assert type.isInstance(thrown) : thrown;
            return type.cast(thrown);
        }
        throw new AssertionError("no " + type);
    }

    private static byte[] bytes(String text) {
        return text.getBytes(ISO_8859_1);
    }

    private static byte[] made(Options options) {
        return filter.convert("", small, options).bytes();
    }

    private static void optionsTakeEffect() {
        Result deep = filter.convert(SMALL, photo, PLAIN.format("png").depth(16).channels(4));
        assert GpuFilter.probe(deep.bytes()).equals(new Info("png", 60, 40, 4, 16, 1, 1));
        assert deep.format().equals("png") && deep.width() == 60 && deep.height() == 40 && deep.channels() == 4;
        assert deep.depth() == 16 && deep.backend() == Backend.CPU && deep.warnings().isEmpty();
        assert made(PLAIN.quality(20)).length < made(PLAIN).length;
        assert made(PLAIN.subsampling(444)).length > made(PLAIN).length;
        assert made(PLAIN.format("png").bestCompression(true)).length < made(PLAIN.format("png")).length;
        assert GpuFilter.probe(made(PLAIN.format("avif").effort(1).pages(1, 9))).format().equals("avif");
        assert new String(made(PLAIN.progressive(true)), ISO_8859_1).contains("\377\302");
        assert new String(made(PLAIN.dpi(300)), ISO_8859_1).contains("\1\1,\1,");
        assert new String(made(PLAIN.format("png").colors(7)), ISO_8859_1).contains("\0\0\0\25PLTE");
        int limit = made(PLAIN).length - 100;
        assert made(PLAIN.maxBytes(limit)).length <= limit;
        byte[] webp = made(PLAIN.format("webp").lossless(true));
        assert Arrays.equals(filter.run("", webp, "ppm"), filter.run("", small, "ppm"));
    }

    private static void metadataIsKeptTurnedOrStripped() {
        // An EXIF segment with one tag: orientation 6.
        String exif = "\377\341\0\42Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6\0\0\0\0\0\0";
        byte[] turned = bytes("\377\330" + exif + new String(small, ISO_8859_1).substring(2));
        assert GpuFilter.probe(turned).equals(new Info("jpeg", 40, 60, 3, 8, 6, 1));
        Result upright = filter.convert("", turned, PLAIN);
        assert upright.width() == 40 && new String(upright.bytes(), ISO_8859_1).contains("Exif");
        assert filter.convert("", turned, PLAIN.orient(false)).width() == 60;
        assert !new String(filter.convert("", turned, PLAIN.strip(true)).bytes(), ISO_8859_1).contains("Exif");
    }

    private static void warningsAndLossesAreReported() {
        byte[] cut = Arrays.copyOf(photo, photo.length / 2);
        expect(GpuFilterException.BadFile.class, () -> filter.convert(SMALL, cut, PLAIN));
        assert !filter.convert(SMALL, cut, PLAIN.salvage(true)).warnings().isEmpty();
        byte[] twoPages = bytes("P5 1 1 255\nAP5 1 1 255\nB");
        Result first = filter.convert("", twoPages, PLAIN);
        assert first.losses().size() == 1 && first.losses().get(0).part().contains("pages") : first;
    }

    private static void onlyRunReadsFilesUnasked() throws Exception {
        Files.writeString(Path.of("matrix.txt"), "0,0,1;0,1,0;1,0,0");
        String chain = "--color-matrix @matrix.txt";
        Image in = new Image(ByteBuffer.wrap(new byte[] {1, 2, 3}).asReadOnlyBuffer(), 1, 1, 3);
        Image out = new Image(ByteBuffer.allocate(3), 1, 1, 3);
        filter.run(chain, in, out);
        assert Arrays.equals(out.pixels().array(), new byte[] {3, 2, 1});
        byte[] allowed = filter.convert(chain, small, PLAIN.allowFiles(true)).bytes();
        assert Arrays.equals(filter.run(chain, small, "jpeg"), allowed);
        expect(GpuFilterException.BadArgument.class, () -> filter.convert(chain, small, PLAIN));
        try (GpuFilter wary = new GpuFilter(Backend.CPU, new Limits().refuseFiles(true))) {
            expect(GpuFilterException.BadArgument.class, () -> wary.run(chain, in, out));
            expect(GpuFilterException.BadArgument.class, () -> wary.run(chain, small, "jpeg"));
            expect(GpuFilterException.BadArgument.class, () -> wary.convert(chain, small, PLAIN.allowFiles(true)));
        }
    }

    private static void limitsHold() {
        for (Limits limits : new Limits[] {new Limits().maxPixels(10_000), new Limits().maxMemory(1000).threads(1)}) {
            try (GpuFilter limited = new GpuFilter(Backend.CPU, limits)) {
                expect(GpuFilterException.Limit.class, () -> limited.convert("", photo, PLAIN));
            }
        }
        expect(GpuFilterException.BadArgument.class,
                () -> new GpuFilter(Backend.CPU, new Limits().threads(Integer.MAX_VALUE)));
        assert made(PLAIN.timeout(Duration.ofSeconds(Long.MAX_VALUE))).length > 0;
    }

    private static void badArgumentsAreRefused() {
        Image one = new Image(ByteBuffer.allocate(1), 1, 1, 1);
        Runnable[] nulls = {() -> new GpuFilter(null), () -> new GpuFilter(Backend.CPU, null),
            () -> GpuFilter.probe(null), () -> filter.convert(null, small, PLAIN),
            () -> filter.convert("", null, PLAIN), () -> filter.convert("", small, null),
            () -> filter.run("", small, null), () -> filter.run(null, one, one), () -> filter.run("", null, one),
            () -> filter.run("", one, new Image(null, 1, 1, 1)), () -> PLAIN.timeout(null)};
        for (Runnable call : nulls) {
            expect(NullPointerException.class, call);
        }
        Runnable[] illegal = {() -> filter.convert("--gray\0", small, PLAIN), () -> PLAIN.format("png\0"),
            () -> PLAIN.quality(0), () -> PLAIN.depth(-8), () -> PLAIN.channels(2), () -> PLAIN.subsampling(411),
            () -> PLAIN.timeout(Duration.ZERO), () -> new Limits().maxPixels(-1),
            () -> filter.run("", one, new Image(ByteBuffer.allocateDirect(1).asReadOnlyBuffer(), 1, 1, 1))};
        for (Runnable call : illegal) {
            expect(IllegalArgumentException.class, call);
        }
        expect(GpuFilterException.BadFile.class, () -> GpuFilter.probe(new byte[0]));
        expect(GpuFilterException.BadArgument.class, () -> made(PLAIN.format("doc")));
    }

    private static void badSizesAreRefused() {
        int[] sizes = {Integer.MIN_VALUE, -1, 0, 1, 65536, Integer.MAX_VALUE};
        Image one = new Image(ByteBuffer.allocate(1), 1, 1, 1);
        for (ByteBuffer empty : new ByteBuffer[] {ByteBuffer.allocate(0), ByteBuffer.allocateDirect(0)}) {
            for (int i = 0; i < 6 * 6 * 6; i++) {
                Image bad = new Image(empty, sizes[i % 6], sizes[i / 6 % 6], sizes[i / 36]);
                expect(RuntimeException.class, () -> filter.run("", bad, one));
                expect(RuntimeException.class, () -> filter.run("", one, bad));
            }
        }
    }

    private static void pixelsMayChangeMeanwhile() {
        ByteBuffer pixels = ByteBuffer.allocateDirect(128 * 128);
        Image out = new Image(ByteBuffer.allocateDirect(128 * 128), 128, 128, 1);
        AtomicBoolean done = new AtomicBoolean();
        CompletableFuture<Void> meddler = CompletableFuture.runAsync(() -> {
            byte[] flat = new byte[pixels.capacity()];
            for (Random random = new Random(1); !done.get(); pixels.put(0, flat)) {
                Arrays.fill(flat, (byte) random.nextInt());
            }
        });
        for (String chain : new String[] {"--median 9", "--equalize", "--bilateral 2,30"}) {
            assert filter.run(chain, new Image(pixels, 128, 128, 1), out) == Backend.CPU;
        }
        done.set(true);
        meddler.join();
    }

    public static void main(String[] arguments) throws Exception {
        photo = Files.readAllBytes(Path.of(arguments[0]));
        filter = new GpuFilter(Backend.CPU);
        small = filter.convert(SMALL, photo, PLAIN.strip(true)).bytes();
        optionsTakeEffect();
        metadataIsKeptTurnedOrStripped();
        warningsAndLossesAreReported();
        onlyRunReadsFilesUnasked();
        limitsHold();
        badArgumentsAreRefused();
        badSizesAreRefused();
        pixelsMayChangeMeanwhile();
        filter.close();
        System.out.println("passed");
    }
}
