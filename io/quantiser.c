// Colours are counted, split into groups along their greatest variance (after Heckbert, and Wan, Wong and
// Prusinkiewicz), and settled by Lloyd's method. Dithering is Floyd and Steinberg's.
//
// A colour's coordinates are how it looks on mid-gray, and then its alpha. Their distance is about the mean
// of the errors on black and on white.
#include "io/quantiser.h"

#include "core/watch.h"
#include <stdlib.h>
#include <string.h>

enum { MOST_COLOURS = 256, SLOT_BITS = 16, SLOTS = 1 << SLOT_BITS, MOST_BINS = SLOTS / 2, ROUNDS = 3 };
// Opaque is set apart from the other alphas, so that it stays so.
enum { AXES = 4, ALPHA = 3, ALPHA_EIGHTHS = 7, NEARLY_OPAQUE = 230 };

// Of colours that agree in their high bits.
typedef struct {
    uint32_t key, count;
    uint64_t sums[AXES];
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
        int sum, at[AXES];
    } shades[MOST_COLOURS];
    struct {
        uint32_t key, number; // the index plus one
    } recent[SLOTS];
} finder;

static void locate(const uint8_t *pixel, uint8_t *at) {
    int alpha = pixel[ALPHA];
    memcpy(at, pixel, AXES);
    for (int c = 0; c < AXES && alpha < 255; c++)
        at[c] = (uint8_t)(c == ALPHA ? alpha * ALPHA_EIGHTHS / 8
                                     : (pixel[c] * alpha + 128 * (255 - alpha) + 127) / 255);
}

static void set_entry(gf_palette *palette, int index, const int *at) {
    int alpha = at[ALPHA] >= NEARLY_OPAQUE ? 255 : GF_MIN((8 * at[ALPHA] + 7) / ALPHA_EIGHTHS, 254);
    uint8_t rgb[3];
    for (int c = 0; c < 3; c++)
        rgb[c] = (uint8_t)GF_CLAMP((255 * at[c] - 128 * (255 - alpha) + alpha / 2) / alpha, 0, 255);
    gf_palette_set(palette, index, rgb, (uint8_t)alpha);
}

static uint32_t key_of(const uint8_t *at, int dropped_bits) {
    return (at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24) &
           (0xFFU << dropped_bits & 0xFF) * 0x01010101;
}

static int bits_for(int count) {
    int bits = 1;
    while (1 << bits < count)
        bits++;
    return bits;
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
            uint8_t place[AXES];
            locate(pixel, place);
            uint32_t key = key_of(place, dropped_bits), at = slot_of(key, slot_bits);
            while (slots[at].count && slots[at].key != key)
                at = (at + 1) & ((1U << slot_bits) - 1);
            if (!slots[at].count++ && ++filled > most)
                return filled;
            slots[at].key = key;
            for (int c = 0; c < AXES; c++)
                slots[at].sums[c] += place[c];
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

static bool index_as_they_are(const gf_quantising *how, bool with_hidden, gf_palette *palette,
                              uint8_t *indices) {
    enum { BITS = 10 };
    uint32_t keys[1 << BITS];
    uint16_t numbers[1 << BITS] = {0};
    *palette = (gf_palette){0};
    for (int y = 0; y < how->picture.shape.height; y++)
        for (int x = 0; x < how->picture.shape.width; x++) {
            const uint8_t *pixel = gf_pixel_at(&how->picture, x, y);
            uint32_t key = pixel[ALPHA] || with_hidden ? key_of(pixel, 0) : 0, at = slot_of(key, BITS);
            while (numbers[at] && keys[at] != key)
                at = (at + 1) % (1 << BITS);
            if (!numbers[at]) {
                if (palette->count == (how->most ? how->most : MOST_COLOURS))
                    return false;
                gf_palette_set(palette, palette->count++, pixel, pixel[ALPHA]);
                keys[at] = key;
                numbers[at] = (uint16_t)palette->count;
            }
            *indices++ = (uint8_t)(numbers[at] - 1);
        }
    palette->bits = bits_for(palette->count);
    return true;
}

bool gf_index_exactly(const gf_quantising *how, gf_palette *palette, uint8_t *indices) {
    return index_as_they_are(how, true, palette, indices) || index_as_they_are(how, false, palette, indices);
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
    for (int c = 0; c < AXES; c++)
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
    for (int c = 0; c < AXES && end - first > 1; c++) {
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
    for (int c = 0; c < AXES && colours->count; c++)
        mean.sum += mean.at[c] = (int)((colours->sums[c] + colours->count / 2) / colours->count);
    return mean;
}

static int by_sum(const void *first, const void *second) {
    const struct shade *a = first, *b = second;
    int order = a->sum - b->sum;
    for (int c = 0; c < AXES && !order; c++)
        order = a->at[c] - b->at[c];
    return order;
}

static int nearest(const finder *in, const struct shade *wanted) {
    int start = 0, best = 0, least = 1 << 20;
    for (int step = MOST_COLOURS / 2; step; step /= 2)
        start += start + step < in->count && in->shades[start + step].sum <= wanted->sum ? step : 0;
    for (int step = -1; step <= 1; step += 2)
        for (int i = start + (step > 0); i >= 0 && i < in->count; i += step) {
            const struct shade *shade = &in->shades[i];
            int gap = shade->sum - wanted->sum, distance = 0;
            if (gap * gap >= AXES * least)
                break;
            for (int c = 0; c < AXES; c++)
                distance += (shade->at[c] - wanted->at[c]) * (shade->at[c] - wanted->at[c]);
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

static uint8_t index_of(finder *in, const uint8_t *place) {
    uint32_t key = key_of(place, 0), at = slot_of(key, SLOT_BITS);
    if (in->recent[at].key != key || !in->recent[at].number) {
        struct shade wanted = {place[0] + place[1] + place[2] + place[3],
                               {place[0], place[1], place[2], place[3]}};
        in->recent[at].key = key;
        in->recent[at].number = 1 + (uint32_t)nearest(in, &wanted);
    }
    return (uint8_t)(in->recent[at].number - 1);
}

// In sixteenths: how much of a pixel's error to pass on. A flat area has no steps to hide, and a busy one
// shows none.
static int smoothness_at(const gf_frame *picture, int x, int y) {
    enum { REACH = 2, BUSY = 16, STRONGEST = 12 };
    gf_shape shape = picture->shape;
    const uint8_t *left = gf_pixel_at(picture, GF_MAX(x - REACH, 0), y),
                  *right = gf_pixel_at(picture, GF_MIN(x + REACH, shape.width - 1), y),
                  *above = gf_pixel_at(picture, x, GF_MAX(y - REACH, 0)),
                  *below = gf_pixel_at(picture, x, GF_MIN(y + REACH, shape.height - 1));
    int contrast = 0;
    for (int c = 0; c < AXES; c++)
        contrast = GF_MAX(contrast, abs(left[c] - right[c]) + abs(above[c] - below[c]));
    return contrast ? STRONGEST * GF_MAX(BUSY - contrast, 0) / BUSY : 0;
}

// Errors are in 256ths, for this row and the next, with a pixel to spare on each side. Rows go both ways
// in turn. A colour that the palette cannot reach would smear, so errors are bounded.
static void map_row(finder *in, const gf_quantising *how, int y, int (*here)[3], int (*below)[3],
                    uint8_t *indices) {
    enum { LARGEST_ERROR = 24 };
    int width = how->picture.shape.width, step = y % 2 ? -1 : 1;
    for (int x = step > 0 ? 0 : width - 1; x >= 0 && x < width; x += step) {
        const uint8_t *pixel = gf_pixel_at(&how->picture, x, y);
        int strength = !pixel[ALPHA] || !how->dither  ? 0
                       : how->dither == GF_DITHER_ALL ? 16
                                                      : smoothness_at(&how->picture, x, y);
        uint8_t wanted[AXES];
        locate(pixel, wanted);
        for (int c = 0; c < 3 && strength; c++)
            wanted[c] = (uint8_t)GF_CLAMP(wanted[c] + here[x][c] / 256, 0, 255);
        indices[x] = pixel[ALPHA] ? index_of(in, wanted) : (uint8_t)in->count;
        for (int c = 0; c < 3 && strength; c++) {
            int off =
                strength * GF_CLAMP(wanted[c] - in->shades[indices[x]].at[c], -LARGEST_ERROR, LARGEST_ERROR);
            here[x + step][c] += 7 * off;
            below[x - step][c] += 3 * off;
            below[x][c] += 5 * off;
            below[x + step][c] += off;
        }
    }
}

static bool map(const gf_quantising *how, finder *in, uint8_t *indices, gf_error *error) {
    gf_shape shape = how->picture.shape;
    size_t stride = (size_t)shape.width + 2;
    int(*errors)[3] = calloc(2 * stride, sizeof *errors);
    if (!errors)
        return gf_fail_memory(error);
    for (int y = 0; y < shape.height && !gf_cancelled(); y++, indices += shape.width) {
        int(*here)[3] = errors + (y % 2 ? stride : 0), (*below)[3] = errors + (y % 2 ? 0 : stride);
        memset(below, 0, stride * sizeof *errors);
        map_row(in, how, y, here + 1, below + 1, indices);
    }
    free(errors);
    return gf_check_cancelled(error);
}

bool gf_quantise(const gf_quantising *asked, gf_palette *palette, uint8_t *indices, gf_error *error) {
    gf_quantising how = *asked;
    bin *bins = malloc(SLOTS * sizeof *bins);
    finder *in = calloc(1, sizeof *in);
    bool ok = (bins && in) || gf_fail_memory(error), has_clear = false;
    if (ok) {
        int count = fill_bins(&how.picture, bins, &has_clear), most = how.most ? how.most : MOST_COLOURS;
        has_clear |= how.with_clear && count != most;
        choose_shades(in, bins, count, most - has_clear);
        *palette = (gf_palette){in->count + has_clear, bits_for(in->count + has_clear)};
        for (int i = 0; i < in->count; i++)
            set_entry(palette, i, in->shades[i].at);
        how.dither = count > in->count ? how.dither : GF_NO_DITHER;
        ok = map(&how, in, indices, error);
    }
    free(bins);
    free(in);
    return ok;
}
