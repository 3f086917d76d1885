// Colours are counted, split into groups along their greatest variance (after Heckbert, and Wan, Wong and
// Prusinkiewicz), and settled by Lloyd's method. Dithering is Floyd and Steinberg's.
#include "io/quantiser.h"

#include "core/watch.h"
#include <stdlib.h>
#include <string.h>

enum { MOST_COLOURS = 256, SLOT_BITS = 16, SLOTS = 1 << SLOT_BITS, MOST_BINS = SLOTS / 2, ROUNDS = 3 };

// Of colours that agree in their high bits.
typedef struct {
    uint32_t key, count; // a key is never 0
    uint64_t sums[3];
} bin;

typedef struct {
    bin *first, *end;
    double spread, mean; // the sum of squared errors, and the mean along the axis that has most of it
    int axis;
} group;

// In the order of their sums, which bound the distance from below.
typedef struct {
    int count;
    struct shade {
        int sum, rgb[3];
    } shades[MOST_COLOURS];
    struct {
        uint32_t key, index;
    } recent[SLOTS];
} finder;

static uint32_t key_of(const uint8_t *rgb, int dropped_bits) {
    return 1U << 24 |
           ((uint32_t)(rgb[0] << 16 | rgb[1] << 8 | rgb[2]) & (0xFFU << dropped_bits & 0xFF) * 0x010101);
}

static uint32_t slot_of(uint32_t key, int bits) {
    return key * 2654435769U >> (32 - bits); // Fibonacci hashing
}

// Into zeroed slots. Returns the bins that it filled, or stops at one more than `most`.
static int count_colours(const gf_frame *picture, int dropped_bits, bin *slots, int slot_bits, int most,
                         bool *has_clear) {
    int filled = 0;
    for (int y = 0; y < picture->shape.height; y++) {
        const uint8_t *pixel = gf_row(picture->pixels, y);
        for (int x = 0; x < picture->shape.width; x++, pixel += 4) {
            *has_clear |= !pixel[3];
            if (!pixel[3])
                continue;
            uint32_t key = key_of(pixel, dropped_bits), at = slot_of(key, slot_bits);
            while (slots[at].key && slots[at].key != key)
                at = (at + 1) & ((1U << slot_bits) - 1);
            if (!slots[at].count++ && ++filled > most)
                return filled;
            slots[at].key = key;
            for (int c = 0; c < 3; c++)
                slots[at].sums[c] += pixel[c];
        }
    }
    return filled;
}

bool gf_fits_palette(const gf_frame *picture) {
    enum { BITS = 9 };
    bin slots[1 << BITS] = {0};
    bool has_clear = false;
    int colours = count_colours(picture, 0, slots, BITS, MOST_COLOURS, &has_clear);
    return colours + has_clear <= MOST_COLOURS;
}

// Leaves the bins at the start of `slots`.
static int fill_bins(const gf_frame *picture, bin *slots, bool *has_clear) {
    int bits = SLOT_BITS, count = 0;
    while (bits > 1 && (size_t)1 << (bits - 2) > gf_pixel_count(picture->shape))
        bits--;
    for (int dropped = 0;; dropped++) {
        memset(slots, 0, sizeof *slots << bits);
        if (count_colours(picture, dropped, slots, bits, MOST_BINS, has_clear) <= MOST_BINS)
            break;
    }
    for (int i = 0; i < 1 << bits; i++)
        if (slots[i].count)
            slots[count++] = slots[i];
    return count;
}

static double level_of(const bin *colours, int channel) {
    return (double)colours->sums[channel] / colours->count;
}

static void add_to(bin *total, const bin *more) {
    total->count += more->count;
    for (int c = 0; c < 3; c++)
        total->sums[c] += more->sums[c];
}

static bin total_of(const bin *first, const bin *end) {
    bin total = {0};
    for (; first < end; first++)
        add_to(&total, first);
    return total;
}

static group group_of(bin *first, bin *end) {
    group made = {first, end};
    bin total = total_of(first, end);
    double most = 0;
    for (int c = 0; c < 3 && end - first > 1; c++) {
        double mean = level_of(&total, c), spread = 0;
        for (const bin *each = first; each < end; each++)
            spread += each->count * (level_of(each, c) - mean) * (level_of(each, c) - mean);
        if (spread > most)
            made = (group){first, end, made.spread, mean, c};
        most = GF_MAX(most, spread);
        made.spread += spread;
    }
    return made;
}

// Returns the upper part.
static group split(group *whole) {
    bin *middle = whole->first, *end = whole->end;
    for (bin *each = middle; each < end; each++)
        if (level_of(each, whole->axis) < whole->mean) {
            bin held = *middle;
            *middle++ = *each;
            *each = held;
        }
    middle = GF_CLAMP(middle, whole->first + 1, end - 1);
    *whole = group_of(whole->first, middle);
    return group_of(middle, end);
}

static struct shade shade_of(const bin *colours) {
    struct shade mean = {0};
    for (int c = 0; c < 3 && colours->count; c++)
        mean.sum += mean.rgb[c] = (int)((colours->sums[c] + colours->count / 2) / colours->count);
    return mean;
}

static int by_sum(const void *first, const void *second) {
    const struct shade *a = first, *b = second;
    return a->sum != b->sum         ? a->sum - b->sum
           : a->rgb[0] != b->rgb[0] ? a->rgb[0] - b->rgb[0]
                                    : a->rgb[1] - b->rgb[1];
}

static int nearest(const finder *in, const struct shade *wanted) {
    int start = 0, best = 0, least = 1 << 20;
    for (int step = MOST_COLOURS / 2; step; step /= 2)
        start += start + step < in->count && in->shades[start + step].sum <= wanted->sum ? step : 0;
    for (int step = -1; step <= 1; step += 2)
        for (int i = start + (step > 0); i >= 0 && i < in->count; i += step) {
            const struct shade *shade = &in->shades[i];
            int gap = shade->sum - wanted->sum, red = shade->rgb[0] - wanted->rgb[0],
                green = shade->rgb[1] - wanted->rgb[1], blue = shade->rgb[2] - wanted->rgb[2],
                distance = red * red + green * green + blue * blue;
            if (gap * gap >= 3 * least)
                break;
            best = distance < least ? i : best;
            least = GF_MIN(least, distance);
        }
    return best;
}

static void settle(finder *in, const bin *bins, int count) {
    bin totals[MOST_COLOURS] = {0};
    for (const bin *each = bins; each < bins + count; each++) {
        struct shade shade = shade_of(each);
        add_to(&totals[nearest(in, &shade)], each);
    }
    for (int i = 0; i < in->count; i++)
        if (totals[i].count)
            in->shades[i] = shade_of(&totals[i]);
}

static void choose_shades(finder *in, bin *bins, int count, int most) {
    group groups[MOST_COLOURS] = {group_of(bins, bins + count)};
    for (in->count = count > 0; in->count < GF_MIN(most, count); in->count++) {
        group *widest = groups;
        for (group *each = groups; each < groups + in->count; each++)
            widest = each->spread > widest->spread ? each : widest;
        groups[in->count] = split(widest);
    }
    for (int i = 0; i < in->count; i++) {
        bin total = total_of(groups[i].first, groups[i].end);
        in->shades[i] = shade_of(&total);
    }
    for (int round = count > most ? ROUNDS : 0; round >= 0; round--) {
        qsort(in->shades, (size_t)in->count, sizeof *in->shades, by_sum);
        if (round)
            settle(in, bins, count);
    }
}

static uint8_t index_of(finder *in, const uint8_t *rgb) {
    uint32_t key = key_of(rgb, 0), at = slot_of(key, SLOT_BITS);
    if (in->recent[at].key != key) {
        in->recent[at].key = key;
        in->recent[at].index =
            (uint32_t)nearest(in, &(struct shade){rgb[0] + rgb[1] + rgb[2], {rgb[0], rgb[1], rgb[2]}});
    }
    return (uint8_t)in->recent[at].index;
}

// Errors are in sixteenths, for this row and the next, with a pixel to spare on each side. Rows go both ways
// in turn. A colour that the palette cannot reach would smear, so errors are bounded.
static void dither_row(finder *in, const uint8_t *row, int width, int step, int (*here)[3], int (*below)[3],
                       uint8_t *indices) {
    enum { LARGEST_ERROR = 24 };
    for (int x = step > 0 ? 0 : width - 1; x >= 0 && x < width; x += step) {
        uint8_t wanted[3];
        for (int c = 0; c < 3; c++)
            wanted[c] = (uint8_t)GF_CLAMP(row[4 * x + c] + here[x][c] / 16, 0, 255);
        indices[x] = row[4 * x + 3] ? index_of(in, wanted) : (uint8_t)in->count;
        for (int c = 0; c < 3 && row[4 * x + 3]; c++) {
            int off = GF_CLAMP(wanted[c] - in->shades[indices[x]].rgb[c], -LARGEST_ERROR, LARGEST_ERROR);
            here[x + step][c] += 7 * off;
            below[x - step][c] += 3 * off;
            below[x][c] += 5 * off;
            below[x + step][c] += off;
        }
    }
}

static bool map(const gf_frame *picture, finder *in, bool dither, uint8_t *indices, gf_error *error) {
    int width = picture->shape.width;
    size_t stride = (size_t)width + 2;
    int(*errors)[3] = calloc(2 * stride, sizeof *errors);
    if (!errors)
        return gf_fail_memory(error);
    for (int y = 0; y < picture->shape.height && !gf_cancelled(); y++, indices += width) {
        const uint8_t *row = gf_row(picture->pixels, y);
        int(*here)[3] = errors + (y % 2 ? stride : 0), (*below)[3] = errors + (y % 2 ? 0 : stride);
        if (dither) {
            memset(below, 0, stride * sizeof *errors);
            dither_row(in, row, width, y % 2 ? -1 : 1, here + 1, below + 1, indices);
        }
        for (int x = 0; x < width && !dither; x++)
            indices[x] = row[4 * x + 3] ? index_of(in, row + 4 * x) : (uint8_t)in->count;
    }
    free(errors);
    return gf_check_cancelled(error);
}

bool gf_quantise(const gf_quantising *how, gf_palette *palette, uint8_t *indices, gf_error *error) {
    bin *bins = malloc(SLOTS * sizeof *bins);
    finder *in = calloc(1, sizeof *in);
    bool ok = (bins && in) || gf_fail_memory(error), has_clear = false;
    if (ok) {
        int count = fill_bins(&how->picture, bins, &has_clear);
        has_clear |= how->with_clear && count != MOST_COLOURS;
        choose_shades(in, bins, count, MOST_COLOURS - has_clear);
        *palette = (gf_palette){in->count + has_clear, 1};
        while (1 << palette->bits < palette->count)
            palette->bits++;
        for (int i = 0; i < in->count; i++) {
            const int *rgb = in->shades[i].rgb;
            gf_palette_set(palette, i, (uint8_t[]){(uint8_t)rgb[0], (uint8_t)rgb[1], (uint8_t)rgb[2]}, 255);
        }
        ok = map(&how->picture, in, how->dither && count > in->count, indices, error);
    }
    free(bins);
    free(in);
    return ok;
}
