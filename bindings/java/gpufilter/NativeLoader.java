package gpufilter;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Locale;

/** Loads the jar's native libraries. It is no static initialiser, so that a failure can be put right and retried. */
final class NativeLoader {
    private static final String FOLDER_PROPERTY = "gpufilter.tmpdir";
    private static final String PLATFORM =
            (System.getProperty("os.name") + "-" + System.getProperty("os.arch")).toLowerCase(Locale.ROOT);

    private static boolean loaded;

    private NativeLoader() {}

    static synchronized void load() {
        if (loaded) {
            return;
        }
        if (NativeLoader.class.getResource(PLATFORM + "/index") == null) {
            throw new UnsatisfiedLinkError("this gpufilter jar has no native library for " + PLATFORM);
        }
        String parent = System.getProperty(FOLDER_PROPERTY, System.getProperty("java.io.tmpdir"));
        try {
            // A private folder each time: a JVM lends one file to only one class loader.
            loadThrough(Files.createTempDirectory(Path.of(parent).toAbsolutePath(), "gpufilter"));
        } catch (IOException | InvalidPathException | UnsatisfiedLinkError cause) {
            Error error = new UnsatisfiedLinkError("cannot load gpufilter's native library through " + parent + " ("
                    + cause + "). It needs glibc 2.28 or later, and a writable folder that is not mounted noexec: "
                    + "name one with -D" + FOLDER_PROPERTY + "=FOLDER");
            error.initCause(cause);
            throw error;
        }
        loaded = true;
    }

    private static void loadThrough(Path folder) throws IOException {
        try (InputStream index = open("index")) {
            for (String name : new String(index.readAllBytes(), UTF_8).split("\n")) {
                try (InputStream library = open(name)) {
                    Files.copy(library, folder.resolve(name));
                }
            }
            System.load(folder.resolve("libgpufilter_jni.so").toString());
        } finally {
            // Loaded libraries need no names, so even a JVM that is killed later leaves nothing.
            remove(folder.toFile());
        }
    }

    private static InputStream open(String name) throws IOException {
        InputStream stream = NativeLoader.class.getResourceAsStream(PLATFORM + "/" + name);
        if (stream == null) {
            throw new FileNotFoundException("the jar lacks " + name);
        }
        return stream;
    }

    private static void remove(File file) {
        File[] children = file.listFiles();
        for (int i = 0; children != null && i < children.length; i++) {
            remove(children[i]);
        }
        file.delete();
    }
}
