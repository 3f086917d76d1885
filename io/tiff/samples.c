#include "io/tiff/samples.h"

#include "io/tiff/lab.h"
#include <string.h>

bool gf_tiff_is_lab(const gf_tiff_samples *samples) {
    return samples->photometric == PHOTOMETRIC_CIELAB || samples->photometric == PHOTOMETRIC_ICCLAB;
}

// The stored samples that make a colour, or 0 if libtiff must convert them.
static int stored_colours(TIFF *handle, gf_tiff_samples *samples, int extras, bool alpha) {
    uint16_t **palette = samples->palette;
    switch (samples->photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
        return 1;
    case PHOTOMETRIC_PALETTE:
        return TIFFGetField(handle, TIFFTAG_COLORMAP, &palette[0], &palette[1], &palette[2]) ? 1 : 0;
    case PHOTOMETRIC_RGB:
        return 3;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
        return samples->samples - extras == 1 ? 1 : 3;
    case PHOTOMETRIC_YCBCR:
        if (gf_tiff_short(handle, TIFFTAG_COMPRESSION) != COMPRESSION_JPEG || samples->planes)
            return 0;
        return TIFFSetField(handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) ? 3 : 0;
    case PHOTOMETRIC_SEPARATED:
        return samples->samples >= 4 && !alpha && gf_tiff_short(handle, TIFFTAG_INKSET) == INKSET_CMYK ? 4
                                                                                                       : 0;
    default:
        return 0;
    }
}

// A palette should have 16 bits. Writers widen 8 by 256 or by 257, or not at all.
static void examine_palette(gf_reader *reader, gf_tiff_samples *samples) {
    bool narrow = true, widened = true;
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < 1 << samples->bits; i++) {
            uint16_t value = samples->palette[c][i];
            narrow &= value < 256;
            widened &= value % 256 == 0 || value % 257 == 0;
        }
    samples->palette_scale = narrow ? 257 : 1;
    if (samples->bits <= 8 && samples->samples == 1) {
        reader->palette = &samples->offered;
        samples->offered = (gf_palette){1 << samples->bits, samples->bits};
        for (int i = 0; i < samples->offered.count; i++)
            for (int c = 0; c < 4; c++)
                samples->offered.colours[i][c] =
                    (uint16_t)(c < 3 ? samples->palette[c][i] * samples->palette_scale : UINT16_MAX);
    }
    if (reader->asked.indices)
        samples->palette[0] = NULL;
    else if (!narrow && !widened && samples->bits <= 8)
        gf_lose_named(&reader->losses, GF_PART_DEPTH, "a palette of 16-bit colours");
}

static void account_for_samples(gf_reader *reader, const gf_tiff_samples *samples) {
    gf_losses *losses = &reader->losses;
    if (samples->samples > samples->used)
        gf_lose_named(losses, GF_PART_BANDS, "%d of %d", samples->samples - samples->used, samples->samples);
    if (gf_tiff_is_lab(samples))
        gf_lose_named(losses, GF_PART_COLOUR_MODEL, "Lab becomes RGB");
    if (samples->via_rgba && samples->photometric != PHOTOMETRIC_YCBCR)
        gf_lose_named(losses, GF_PART_COLOUR_MODEL, "it becomes RGB");
    if (samples->via_rgba && samples->bits > 8)
        gf_lose(losses, GF_PART_DEPTH);
}

// Pillow reads these in ways of its own, or not at all.
static bool check_as_pillow(gf_reader *reader, TIFF *handle, gf_tiff_samples *samples, gf_error *error) {
    samples->as_pillow = true;
    reader->lab = samples->photometric == PHOTOMETRIC_CIELAB && samples->used == 3 && samples->bits == 8;
    bool odd_depth = samples->bits > 8 && !samples->numbers.format &&
                     (samples->bits != 16 || samples->photometric == PHOTOMETRIC_MINISWHITE);
    bool raw_ycbcr = samples->photometric == PHOTOMETRIC_YCBCR &&
                     gf_tiff_short(handle, TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
    return (!odd_depth && !raw_ycbcr && reader->lab == gf_tiff_is_lab(samples)) ||
           gf_fail(error, GPUFILTER_UNSUPPORTED,
                   "a TIFF of this colour model and depth cannot be read exactly as Pillow does");
}

bool gf_tiff_describe_samples(gf_reader *reader, TIFF *handle, gf_tiff_samples *samples, gf_error *error) {
    uint16_t format = gf_tiff_short(handle, TIFFTAG_SAMPLEFORMAT), extras = 0, *kinds = NULL;
    samples->bits = gf_tiff_short(handle, TIFFTAG_BITSPERSAMPLE);
    samples->samples = gf_tiff_short(handle, TIFFTAG_SAMPLESPERPIXEL);
    samples->planes =
        samples->samples > 1 && gf_tiff_short(handle, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    if (!TIFFGetField(handle, TIFFTAG_PHOTOMETRIC, &samples->photometric))
        samples->photometric = samples->samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
    if (!gf_tiff_describe_numbers(reader, format, samples->bits, samples->samples, samples->photometric,
                                  &samples->numbers, error))
        return false;
    TIFFGetFieldDefaulted(handle, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    bool alpha = extras && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
    int colours = stored_colours(handle, samples, extras, alpha);
    char reason[1024];
    samples->via_rgba = !colours;
    if ((samples->via_rgba && (alpha || samples->numbers.format || !TIFFRGBAImageOK(handle, reason))) ||
        (gf_tiff_is_lab(samples) && samples->bits % 8))
        return gf_tiff_refuse("a TIFF in this colour model", error);
    if (samples->samples < colours + alpha)
        return gf_fail(error, GPUFILTER_BAD_FILE,
                       "the TIFF is damaged (too few samples for its colour model)");
    samples->has_alpha = alpha;
    samples->gives_indices = reader->asked.indices;
    samples->premultiplied = alpha && kinds[0] == EXTRASAMPLE_ASSOCALPHA;
    samples->used = samples->via_rgba ? 3 : colours + alpha;
    reader->cmyk = colours == 4;
    if (reader->asked.as_pillow && !check_as_pillow(reader, handle, samples, error))
        return false;
    account_for_samples(reader, samples);
    reader->coding.zero_is_black = samples->bits == 1 && samples->photometric == PHOTOMETRIC_MINISBLACK;
    reader->coding.packed =
        samples->bits == 1 && samples->samples == 1 && colours == 1 && !samples->palette[0];
    if (samples->palette[0])
        examine_palette(reader, samples);
    if (samples->via_rgba)
        *samples = (gf_tiff_samples){8, 4, PHOTOMETRIC_RGB, .used = 3, .via_rgba = true};
    uint32_t width = 0, height = 0;
    TIFFGetField(handle, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(handle, TIFFTAG_IMAGELENGTH, &height);
    return gf_reader_set_shape(reader, width, height, samples->used + (samples->palette[0] ? 2 : 0),
                               samples->bits > 8 || samples->numbers.format ? 16 : 8, error);
}

static uint32_t stored_sample(const uint8_t *row, size_t index, int bits) {
    if (bits == 16) {
        uint16_t sample;
        memcpy(&sample, row + 2 * index, sizeof sample);
        return sample;
    }
    uint32_t sample = 0;
    for (size_t bit = index * (size_t)bits; bit < (index + 1) * (size_t)bits && bits != 8; bit++)
        sample = sample << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
    return bits == 8 ? row[index] : sample;
}

static uint32_t rescale(uint32_t sample, uint32_t from, uint32_t to) {
    return from == to || !from ? sample : (sample * to + from / 2) / from;
}

// Moves stored sample `index` of each pixel into the channel or channels that it stands for.
static void unpack_sample(gf_tiff_samples *samples, gf_shape shape, int index, const uint8_t *in,
                          uint8_t *out) {
    gf_tiff_numbers *numbers = &samples->numbers;
    uint32_t max = gf_max_sample(shape.depth),
             stored_max = numbers->format || samples->gives_indices ? max : (1U << samples->bits) - 1;
    bool is_alpha = index == samples->used - 1 && samples->has_alpha;
    bool indexed = samples->palette[0] != NULL,
         inverted = samples->photometric == PHOTOMETRIC_MINISWHITE && !index;
    int channel = indexed && index ? 3 : index;
    for (int x = 0; x < shape.width; x++) {
        size_t place = samples->planes ? (size_t)x : (size_t)x * samples->samples + (size_t)index;
        uint32_t sample = numbers->format ? gf_tiff_scale_number(numbers, in, place, is_alpha)
                                          : stored_sample(in, place, samples->bits);
        for (int c = 0; indexed && !index && c < 3; c++)
            gf_store_sample(out, x * shape.channels + c, shape.depth,
                            samples->palette[c][sample] * samples->palette_scale >> (16 - shape.depth));
        if (!indexed || index)
            gf_store_sample(out, x * shape.channels + channel, shape.depth,
                            rescale(inverted ? stored_max - sample : sample, stored_max, max));
    }
}

// Scans are long and mostly one colour, so they get a loop of their own.
static void unpack_bits(bool inverted, int width, const uint8_t *in, uint8_t *out) {
    for (int x = 0; x < width; x += 8) {
        unsigned byte = inverted ? in[x / 8] ^ 0xFFU : in[x / 8];
        if (x + 8 <= width && (byte == 0 || byte == 0xFF))
            memset(out + x, (int)byte, 8);
        else
            for (int i = 0; i < GF_MIN(8, width - x); i++)
                out[x + i] = byte << i & 0x80 ? 255 : 0;
    }
}

void gf_tiff_unpack(gf_tiff_samples *samples, gf_shape shape, int plane, const uint8_t *in, uint8_t *out) {
    if (samples->planes)
        unpack_sample(samples, shape, plane, in, out);
    else if (samples->bits == 1 && samples->samples == 1 && samples->photometric != PHOTOMETRIC_PALETTE)
        unpack_bits(samples->photometric == PHOTOMETRIC_MINISWHITE, shape.width, in, out);
    else if (samples->samples == shape.channels && samples->bits == shape.depth && !samples->numbers.format &&
             !samples->palette[0] && samples->photometric != PHOTOMETRIC_MINISWHITE)
        memcpy(out, in, (size_t)gf_row_bytes(shape));
    else
        for (int index = 0; index < samples->used; index++)
            unpack_sample(samples, shape, index, in, out);
}

// It rounds down, after going to 8 bits.
static void divide_by_alpha_as_pillow(gf_shape shape, uint8_t *row) {
    int shift = shape.depth - 8;
    for (int i = 0; i < gf_row_samples(shape); i += shape.channels) {
        uint32_t alpha = gf_load_sample(row, i + shape.channels - 1, shape.depth) >> shift;
        for (int c = 0; c < gf_colours(shape); c++) {
            uint32_t colour = gf_load_sample(row, i + c, shape.depth) >> shift;
            gf_store_sample(row, i + c, shape.depth, alpha ? GF_MIN(colour * 255 / alpha, 255) << shift : 0);
        }
    }
}

static void unsign_chroma(gf_shape shape, uint8_t *row) {
    for (int i = 0; i < gf_row_samples(shape); i++)
        row[i] ^= i % 3 ? 0x80 : 0;
}

void gf_tiff_finish_row(const gf_tiff_samples *samples, gf_shape shape, uint8_t *row) {
    if (gf_tiff_is_lab(samples) && samples->as_pillow)
        unsign_chroma(shape, row);
    else if (gf_tiff_is_lab(samples))
        gf_lab_to_srgb(shape, samples->photometric == PHOTOMETRIC_ICCLAB, row);
    else if (samples->premultiplied)
        (samples->as_pillow ? divide_by_alpha_as_pillow : gf_divide_by_alpha)(shape, row);
}
