import gpufilter.GpuFilter;
import gpufilter.Limits;
import gpufilter.Options;
import gpufilter.Result;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/**
 * Writes a thumbnail of each file here, with no metadata.
 * usage: java -cp build/gpufilter-0.1.0.jar samples/java/Thumbnails.java FILE...
 */
public final class Thumbnails {
    private static final Options OPTIONS =
            new Options().strip(true).format("jpeg").quality(80).timeout(Duration.ofSeconds(10));

    private Thumbnails() {}

    private static void save(Path source, Result result) {
        Path target = Path.of(source.getFileName() + ".small.jpg");
        try {
            Files.write(target, result.bytes());
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        System.out.println(target + ": " + result.width() + "x" + result.height());
    }

    public static void main(String[] arguments) throws IOException {
        // Closing waits for every future and its stages.
        try (GpuFilter filter = new GpuFilter(GpuFilter.Backend.AUTO, new Limits().maxPixels(100_000_000))) {
            for (String name : arguments) {
                Path source = Path.of(name);
                filter.submit("--resize 320x320", Files.readAllBytes(source), OPTIONS)
                        .thenAccept(result -> save(source, result))
                        .exceptionally(failure -> {
                            System.err.println(source + ": " + failure.getCause().getMessage());
                            return null;
                        });
            }
        }
    }
}
