package gpufilter;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpufilter.GpuFilter.Backend;
import java.util.ArrayList;
import java.util.List;

/**
 * A converted image.
 *
 * @param bytes the file's contents, which are the caller's to keep or change
 * @param format such as "jpeg" or "png"
 * @param width in pixels
 * @param height in pixels
 * @param channels 1 to 4: gray, gray and alpha, RGB or RGBA
 * @param depth 8 or 16 bits
 * @param backend the one that ran
 * @param warnings about the source, such as damage that was salvaged
 * @param losses the parts of the source that this lacks
 */
public record Result(byte[] bytes, String format, int width, int height, int channels, int depth, Backend backend,
        List<String> warnings, List<Loss> losses) {
    /**
     * A kind of part that the output lacks.
     *
     * @param part its name, such as "XMP data" or "further frames or pages"
     * @param message a sentence for people
     */
    public record Loss(String part, String message) {}

    /** Called by the native side. Each note is a part, which a warning lacks, and a message, both ended by NUL. */
    static Result of(
            byte[] bytes, String format, int width, int height, int channels, int depth, int backend, byte[] notes) {
        List<String> warnings = new ArrayList<>();
        List<Loss> losses = new ArrayList<>();
        String[] fields = new String(notes, UTF_8).split("\0", -1);
        for (int i = 0; i + 1 < fields.length; i += 2) {
            if (fields[i].isEmpty()) {
                warnings.add(fields[i + 1]);
            } else {
                losses.add(new Loss(fields[i], fields[i + 1]));
            }
        }
        return new Result(bytes, format, width, height, channels, depth, Backend.values()[backend],
                List.copyOf(warnings), List.copyOf(losses));
    }
}
