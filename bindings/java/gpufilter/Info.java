package gpufilter;

/**
 * What a file's headers say.
 *
 * @param format such as "jpeg" or "png"
 * @param width when upright
 * @param height when upright
 * @param channels 1 to 4: gray, gray and alpha, RGB or RGBA
 * @param depth 8 or 16 bits
 * @param orientation EXIF's, from 1 (stored upright) to 8
 * @param pages how many pages or frames it has
 */
public record Info(String format, int width, int height, int channels, int depth, int orientation, int pages) {}
