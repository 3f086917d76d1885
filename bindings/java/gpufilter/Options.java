package gpufilter;

import java.time.Duration;

/**
 * How one image is read and written. It is immutable: each method returns a changed copy, or throws
 * {@link IllegalArgumentException} for a value out of range.
 */
public final class Options {
    /** As in gpufilter_jni.c. 0 is the library's default for each. */
    private enum Setting {
        QUALITY, SUBSAMPLING, DEPTH, CHANNELS, LOSSLESS, BEST_COMPRESSION, STRIP, NO_ORIENT, SALVAGE,
        FIRST_PAGE, LAST_PAGE, EFFORT, PROGRESSIVE, MAX_BYTES, COLORS, STRIP_GPS, KEEP, DPI
    }

    final int[] settings;
    final byte[] format;
    final double timeoutSeconds;
    final boolean allowFiles;

    /** Makes the defaults, which keep the source's format and its metadata, with any GPS position. */
    public Options() {
        this(new int[Setting.values().length], null, 0, false);
    }

    private Options(int[] settings, byte[] format, double timeoutSeconds, boolean allowFiles) {
        this.settings = settings;
        this.format = format;
        this.timeoutSeconds = timeoutSeconds;
        this.allowFiles = allowFiles;
    }

    /**
     * Converts the colours to sRGB and drops all metadata, such as a GPS position.
     *
     * @param strip by default false
     * @return the changed copy
     */
    public Options strip(boolean strip) {
        return with(Setting.STRIP, strip);
    }

    /**
     * Chooses what {@link #strip} spares. With the profile, it does not convert the colours.
     *
     * @param icc the colour profile
     * @param copyright the copyright and the author
     * @param date when it was taken and changed
     * @return the changed copy
     */
    public Options keep(boolean icc, boolean copyright, boolean date) {
        return with(Setting.KEEP, (icc ? 1 : 0) | (copyright ? 2 : 0) | (date ? 4 : 0));
    }

    /**
     * Removes the position from EXIF, XMP and IPTC, and keeps the rest.
     *
     * @param strip by default false
     * @return the changed copy
     */
    public Options stripGps(boolean strip) {
        return with(Setting.STRIP_GPS, strip);
    }

    /**
     * States a resolution.
     *
     * @param dpi from 1 to 65535
     * @return the changed copy
     */
    public Options dpi(int dpi) {
        require(dpi >= 1 && dpi <= 65535, "dpi must be from 1 to 65535", dpi);
        return with(Setting.DPI, dpi);
    }

    /**
     * Writes a progressive JPEG.
     *
     * @param progressive by default false
     * @return the changed copy
     */
    public Options progressive(boolean progressive) {
        return with(Setting.PROGRESSIVE, progressive);
    }

    /**
     * Takes the highest quality, up to {@link #quality}, whose file fits. The image fails if none does.
     *
     * @param bytes from 1
     * @return the changed copy
     */
    public Options maxBytes(int bytes) {
        require(bytes >= 1, "maxBytes must be positive", bytes);
        return with(Setting.MAX_BYTES, bytes);
    }

    /**
     * Writes a PNG or GIF with a palette.
     *
     * @param count from 2 to 256
     * @return the changed copy
     */
    public Options colors(int count) {
        require(count >= 2 && count <= 256, "colors must be from 2 to 256", count);
        return with(Setting.COLORS, count);
    }

    /**
     * Sets the output's format. One that cannot be written fails the call that uses it.
     *
     * @param name such as "jpeg", "png", "webp", "avif", "tiff" or "gif"; by default the source's
     * @return the changed copy
     */
    public Options format(String name) {
        return new Options(settings, Native.text(name, "the format"), timeoutSeconds, allowFiles);
    }

    /**
     * Chooses pages or frames. By default all are kept if the format is, and otherwise the first.
     *
     * @param first from 1
     * @param last which may lie past the end
     * @return the changed copy
     */
    public Options pages(int first, int last) {
        require(first >= 1 && first <= last, "pages count from 1, and the first is at most the last", first);
        return with(Setting.FIRST_PAGE, first).with(Setting.LAST_PAGE, last);
    }

    /**
     * Sets how hard the encoders of WebP, AVIF and JPEG XL work.
     *
     * @param effort from 1, the quickest, to 9
     * @return the changed copy
     */
    public Options effort(int effort) {
        require(effort >= 1 && effort <= 9, "effort must be from 1 to 9", effort);
        return with(Setting.EFFORT, effort);
    }

    /**
     * Sets the quality of lossy formats.
     *
     * @param quality from 1 to 100; by default 90, or 75 for AVIF
     * @return the changed copy
     */
    public Options quality(int quality) {
        require(quality >= 1 && quality <= 100, "quality must be from 1 to 100", quality);
        return with(Setting.QUALITY, quality);
    }

    /**
     * Sets the chroma subsampling of JPEG and AVIF.
     *
     * @param ratio 420 (the default), 422 or 444
     * @return the changed copy
     */
    public Options subsampling(int ratio) {
        require(ratio == 420 || ratio == 422 || ratio == 444, "subsampling must be 420, 422 or 444", ratio);
        return with(Setting.SUBSAMPLING, ratio);
    }

    /**
     * Asks for lossless WebP, AVIF or JPEG XL. One that is lossless stays so, unless there is a quality.
     *
     * @param lossless by default false
     * @return the changed copy
     */
    public Options lossless(boolean lossless) {
        return with(Setting.LOSSLESS, lossless);
    }

    /**
     * Makes the file smaller, and slower to write.
     *
     * @param best by default false
     * @return the changed copy
     */
    public Options bestCompression(boolean best) {
        return with(Setting.BEST_COMPRESSION, best);
    }

    /**
     * Turns the image upright, as its EXIF says. Otherwise the pixels and the orientation stay as stored.
     *
     * @param orient by default true
     * @return the changed copy
     */
    public Options orient(boolean orient) {
        return with(Setting.NO_ORIENT, !orient);
    }

    /**
     * Gives what can be read of a damaged file, with a warning.
     *
     * @param salvage by default false
     * @return the changed copy
     */
    public Options salvage(boolean salvage) {
        return with(Setting.SALVAGE, salvage);
    }

    /**
     * Forces the bits in a sample.
     *
     * @param bits 8 or 16
     * @return the changed copy
     */
    public Options depth(int bits) {
        require(bits == 8 || bits == 16, "depth must be 8 or 16", bits);
        return with(Setting.DEPTH, bits);
    }

    /**
     * Forces gray, RGB or RGBA.
     *
     * @param count 1, 3 or 4
     * @return the changed copy
     */
    public Options channels(int count) {
        require(count == 1 || count == 3 || count == 4, "channels must be 1, 3 or 4", count);
        return with(Setting.CHANNELS, count);
    }

    /**
     * Fails an image with {@link GpuFilterException.Timeout} if its work takes longer. Time in the queue does not
     * count. It is checked about every 20 ms.
     *
     * @param timeout by default there is none
     * @return the changed copy
     */
    public Options timeout(Duration timeout) {
        require(!timeout.isNegative() && !timeout.isZero(), "timeout must be positive", timeout);
        return new Options(settings, format, timeout.getSeconds() + 1e-9 * timeout.getNano(), allowFiles);
    }

    /**
     * Lets an argument of the chain that starts with {@code @} name a file to read. Leave it off for text from
     * strangers.
     *
     * @param allow by default false
     * @return the changed copy
     */
    public Options allowFiles(boolean allow) {
        return new Options(settings, format, timeoutSeconds, allow);
    }

    private Options with(Setting setting, boolean value) {
        return with(setting, value ? 1 : 0);
    }

    private Options with(Setting setting, int value) {
        int[] changed = settings.clone();
        changed[setting.ordinal()] = value;
        return new Options(changed, format, timeoutSeconds, allowFiles);
    }

    private static void require(boolean holds, String rule, Object value) {
        if (!holds) {
            throw new IllegalArgumentException(rule + ", not " + value);
        }
    }
}
