#include "core/watch.h"
#include "engine/compare/pixels.h"

#include <math.h>

// Screenshots often differ in type only by an alpha that is opaque.
static bool rgb_matches_rgba(const uint8_t *rgb, const uint8_t *rgba, int count) {
    int unlike = 0;
    for (int x = 0; x < count; x++, rgb += 3, rgba += 4)
        unlike |= (rgb[0] ^ rgba[0]) | (rgb[1] ^ rgba[1]) | (rgb[2] ^ rgba[2]) | (255 ^ rgba[3]);
    return !unlike;
}

bool gf_runs_match(const gf_frame *a, const gf_frame *b, int left, int y, int count) {
    if (!gf_covers(a, left + count - 1, y) || !gf_covers(b, left + count - 1, y))
        return false;
    const uint8_t *first = gf_pixel_at(a, left, y), *second = gf_pixel_at(b, left, y);
    if (a->shape.channels == b->shape.channels && a->shape.depth == b->shape.depth)
        return !memcmp(first, second, (size_t)count * (size_t)gf_pixel_bytes(a->shape));
    if (a->shape.depth + b->shape.depth == 2 * 8 && a->shape.channels + b->shape.channels == 3 + 4)
        return a->shape.channels == 3 ? rgb_matches_rgba(first, second, count)
                                      : rgb_matches_rgba(second, first, count);
    for (int x = left; x < left + count; x++) {
        gf_wide_colour one = gf_colour_at(a, x, y), other = gf_colour_at(b, x, y);
        if (memcmp(&one, &other, sizeof one) != 0)
            return false;
    }
    return true;
}

void gf_find_ignored(const gf_comparison *how, int left, int y, int count, bool *ignored) {
    memset(ignored, 0, (size_t)count);
    for (size_t i = 0; i < how->ignored_count; i++) {
        gpufilter_box box = how->ignored[i];
        int64_t from = GF_MAX((int64_t)box.x - left, 0),
                to = GF_MIN((int64_t)box.x + box.width - left, count);
        if (y >= box.y && y < (int64_t)box.y + box.height && from < to)
            memset(ignored + from, 1, (size_t)(to - from));
    }
}

// The largest difference of a pixel that both have. Adds the squared ones to `squares`, by channel.
GF_INLINE uint32_t difference_at(const gf_frame *a, const gf_frame *b, bool exact, int x, int y,
                                 uint64_t *squares) {
    gf_wide_colour first = gf_colour_at(a, x, y), second = gf_colour_at(b, x, y);
    uint32_t largest = 0;
    for (int c = 0; c < 4 && (exact || first.rgba[3] || second.rgba[3]); c++) {
        uint32_t gap = GF_MAX(first.rgba[c], second.rgba[c]) - GF_MIN(first.rgba[c], second.rgba[c]);
        squares[c] += (uint64_t)gap * gap;
        largest = GF_MAX(largest, gap);
    }
    return largest;
}

bool gf_grade_run(const gf_frame *a, const gf_frame *b, const gf_comparison *how, int left, int y, int count,
                  uint32_t *grades, gf_difference *found) {
    if (gf_runs_match(a, b, left, y, count))
        return false;
    bool ignored[GF_GRADED_RUN];
    gf_find_ignored(how, left, y, count, ignored);
    uint64_t squares[4] = {0}, uncounted[4] = {0};
    uint32_t largest = 0;
    for (int i = 0, x = left; i < count; i++, x++) {
        int sides = gf_covers(a, x, y) + gf_covers(b, x, y);
        if (sides < 2) {
            grades[i] = !sides ? GF_ALIKE : ignored[i] ? GF_EXCUSED : GF_ONE_SIDED;
            continue;
        }
        uint32_t gap = difference_at(a, b, how->exact, x, y, ignored[i] ? uncounted : squares);
        largest = GF_MAX(largest, ignored[i] ? 0 : gap);
        if (gap <= how->tolerance * GF_LEVEL)
            grades[i] = GF_ALIKE;
        else if (ignored[i] || (how->ignores_antialiasing && gf_is_antialiasing(a, b, x, y)))
            grades[i] = GF_EXCUSED;
        else
            grades[i] = GF_EXCUSED + gap;
    }
    found->largest = GF_MAX(found->largest, (double)largest / GF_LEVEL);
    for (int c = 0; c < 4; c++)
        found->squares[c] += (double)squares[c];
    return true;
}

static void count_run(const uint32_t *grades, int left, int y, int count, bool below, gf_difference *found) {
    for (int from = 0, to; from < count; from = to) {
        to = from + 1;
        if (grades[from] <= GF_EXCUSED)
            continue;
        bool one_sided = grades[from] == GF_ONE_SIDED;
        while (to < count && grades[to] > GF_EXCUSED && (grades[to] == GF_ONE_SIDED) == one_sided)
            to++;
        if (!found->pixels) {
            found->first_x = left + from;
            found->first_y = y;
        }
        found->pixels += (uint64_t)(to - from);
        gpufilter_box run = {left + from, y, to - from, 1};
        if (one_sided)
            gf_clusters_add_to_strip(&found->clusters, below, run);
        else
            gf_clusters_add(&found->clusters, run);
    }
}

void gf_compare_rows(const gf_frame *a, const gf_frame *b, const gf_comparison *how, gf_span rows,
                     gf_difference *found) {
    for (int y = rows.top; y < rows.bottom && !gf_cancelled(); y++) {
        int width = GF_MAX(gf_covers(a, 0, y) * a->shape.width, gf_covers(b, 0, y) * b->shape.width);
        if (gf_runs_match(a, b, 0, y, width))
            continue;
        for (int left = 0; left < width; left += GF_GRADED_RUN) {
            uint32_t grades[GF_GRADED_RUN];
            int count = GF_MIN(GF_GRADED_RUN, width - left);
            if (gf_grade_run(a, b, how, left, y, count, grades, found))
                count_run(grades, left, y, count, y >= GF_MIN(a->shape.height, b->shape.height), found);
        }
    }
}

gf_difference gf_compare(const gf_frame *a, const gf_frame *b, gf_comparison how) {
    gf_difference found = {0};
    gf_compare_rows(a, b, &how, (gf_span){0, GF_MAX(a->shape.height, b->shape.height)}, &found);
    return found;
}

double gf_mean_square(gf_shape a, gf_shape b, const gf_difference *found) {
    gf_shape shared = gf_overlap(a, b);
    const double *sums = found->squares;
    return ((sums[0] + sums[1] + sums[2]) * gf_colours(shared) / 3 + sums[3]) /
           ((double)gf_pixel_count(shared) * shared.channels * GF_LEVEL * GF_LEVEL);
}

double gf_psnr(double mean_square) {
    return mean_square > 0 ? 10 * log10(255 * 255 / mean_square) : INFINITY;
}
