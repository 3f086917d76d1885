import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;

/** Uses a jar through two class loaders, as two web applications would, and prints what is mapped. */
public final class TwoLoaders {
    private TwoLoaders() {}

    public static void main(String[] arguments) throws Exception {
        URL[] jar = {Path.of(arguments[0]).toUri().toURL()};
        byte[] photo = Files.readAllBytes(Path.of(arguments[1]));
        try (URLClassLoader first = new URLClassLoader(jar); URLClassLoader second = new URLClassLoader(jar)) {
            for (ClassLoader loader : new ClassLoader[] {first, second}) {
                Class<?> type = loader.loadClass("gpufilter.GpuFilter");
                Class<?> backend = loader.loadClass("gpufilter.GpuFilter$Backend");
                Method run = type.getMethod("run", String.class, byte[].class, String.class);
                Object filter = type.getConstructor(backend).newInstance(backend.getField("CPU").get(null));
                byte[] png = (byte[]) run.invoke(filter, "--resize 8x", photo, "png");
                assert png[1] == 'P';
            }
            System.out.print(Files.readString(Path.of("/proc/self/maps")));
        }
    }
}
