// Tells an edge that is drawn under a pixel apart from a change of content.
//
// A renderer gives a pixel the mean of the scene over its square. So when an edge moves by a share of a
// pixel:
//
// 1. A pixel beside a broad shape becomes another blend of the colours around it, by that share of their
//    contrast. A new colour, or a new stroke, is no such blend.
// 2. A stroke about a pixel wide never shows its own colour, so it may grow darker than all its neighbours.
//    But its ink only moves. After a slight blur, which undoes the aliasing, the difference is the gradient
//    times the move, and least squares find that move (Lucas and Kanade 1981). No move makes one digit of
//    another.
// 3. Where several things meet, one move explains less, but ink is still neither made nor lost. A stroke that
//    changes colour differs in one direction all over.
//
// The limits part such moves from changed digits in text of 10 pixels and up, as Chromium draws them.
#include "engine/compare/pixels.h"

#include "kernels/common/point_math.h"
#include <math.h>

enum { WINDOW = 3, REACH = WINDOW + 2, SIDE = 2 * REACH + 1 }; // the blur and the gradient take one each
_Static_assert(2 * REACH <= GF_COMPARE_REACH, "the rows are at hand");

static const float DITHER = 1.01F;          // levels, by which a gradient or a shadow is rounded another way
static const float MOST_BLEND = 0.5F;       // of the contrast; a larger change must be explained by a move
static const float MOST_TINT = 0.15F;       // of the change, that a blend may take from a third colour
static const float WHOLE_STEP = 0.97F;      // of the contrast, as when a sharp edge moves a whole pixel
static const float LEAST_MOVE = 0.1F;       // in pixels
static const float MOST_MOVE = 1.1F;        // since the fit overshoots at sharp edges,
static const float MOST_SOFT_MOVE = 2;      // and more so at corners
static const float MOST_UNEXPLAINED = 0.5F; // of the difference's energy,
static const float MOST_UNEXPLAINED_IF_NEW = 0.2F; // or if there is more ink, of a colour that is no blend
static const float MOST_STRAY = 0.2F;              // of the gradient's energy: a move of 0.45 pixels
static const float MOST_NEW_INK = 0.85F;           // of the ink that changed

// Premultiplied RGBA, in levels.
typedef float colour __attribute__((vector_size(16)));
typedef int32_t whole_colour __attribute__((vector_size(16)));
typedef colour patch[SIDE][SIDE];

static float total_of(colour a) {
    return a[0] + a[1] + a[2] + a[3];
}

static colour least_of(colour a, colour b) {
    return (colour){GF_MIN(a[0], b[0]), GF_MIN(a[1], b[1]), GF_MIN(a[2], b[2]), GF_MIN(a[3], b[3])};
}

static colour most_of(colour a, colour b) {
    return -least_of(-a, -b);
}

static float largest_of(colour a) {
    return GF_MAX(GF_MAX(a[0], a[1]), GF_MAX(a[2], a[3]));
}

static colour size_of(colour a) {
    return (colour)((whole_colour)a & INT32_MAX);
}

GF_INLINE colour colour_at(gf_shape shape, const uint8_t *row, int x) {
    uint32_t samples[4];
    gf_load_pixel(shape, row, x, samples);
    int green = shape.channels < 3 ? 0 : 1, max = (int)gf_max_sample(shape.depth);
    whole_colour straight = {(int)samples[0], (int)samples[green], (int)samples[2 * green], max};
    float alpha = gf_has_alpha(shape) ? (float)(int)samples[shape.channels - 1] / (float)max : 1;
    return __builtin_convertvector(straight, colour) * (alpha * (255.0F / (float)max));
}

GF_INLINE void load_as(gf_shape shape, gf_strip pixels, gf_shape shared, int x, int y, int radius,
                       patch into) {
    int columns[SIDE];
    for (int dx = -radius; dx <= radius; dx++)
        columns[REACH + dx] = GF_CLAMP(x + dx, 0, shared.width - 1);
    for (int dy = -radius; dy <= radius; dy++) {
        const uint8_t *row = gf_row(pixels, GF_CLAMP(y + dy, 0, shared.height - 1));
        for (int i = REACH - radius; i <= REACH + radius; i++)
            into[REACH + dy][i] = colour_at(shape, row, columns[i]);
    }
}

static void load(const gf_frame *frame, gf_shape shared, int x, int y, int radius, patch into) {
    GF_WITH_PIXEL_TYPE(shape, frame->shape, load_as(shape, frame->pixels, shared, x, y, radius, into))
}

// Of the middle pixel and its eight neighbours, in the channel where each is largest.
typedef struct {
    float change, contrast;
    float overshoot; // how far one image's pixel lies outside the other's range
} surroundings;

static surroundings survey(patch *both) {
    colour contrast = {0}, overshoot = {0};
    for (int side = 0; side < 2; side++) {
        colour low = both[side][REACH][REACH], high = low, other = both[!side][REACH][REACH];
        for (int y = REACH - 1; y <= REACH + 1; y++)
            for (int x = REACH - 1; x <= REACH + 1; x++) {
                low = least_of(low, both[side][y][x]);
                high = most_of(high, both[side][y][x]);
            }
        contrast = most_of(contrast, high - low);
        overshoot = most_of(overshoot, most_of(low - other, other - high));
    }
    return (surroundings){largest_of(size_of(both[1][REACH][REACH] - both[0][REACH][REACH])),
                          largest_of(contrast), largest_of(overshoot)};
}

// Whether `wanted` is the middle pixel with some of one neighbour mixed in, to within `slack` levels.
static bool is_blend(patch pixels, colour wanted, float slack) {
    colour own = pixels[REACH][REACH], change = wanted - own;
    for (int y = REACH - 1; y <= REACH + 1; y++)
        for (int x = REACH - 1; x <= REACH + 1; x++) {
            colour way = pixels[y][x] - own;
            float share = total_of(way * change) / (total_of(way * way) + 1e-3F);
            if (largest_of(size_of(change - way * GF_CLAMP(share, 0, 1))) <= slack)
                return true;
        }
    return false;
}

// By 1 2 1 both ways. The outermost pixels are then meaningless.
static void blur(patch pixels) {
    patch across;
    for (int y = 0; y < SIDE; y++)
        for (int x = 1; x < SIDE - 1; x++)
            across[y][x] = pixels[y][x - 1] + 2 * pixels[y][x] + pixels[y][x + 1];
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            pixels[y][x] = (across[y - 1][x] + 2 * across[y][x] + across[y + 1][x]) * (1.0F / 16);
}

typedef struct {
    float distance;                     // along the further axis
    float difference, gradient, misfit; // energies over the window
    bool conserves_ink;
} move;

static move fit_move(patch mean, patch difference) {
    colour sums[6] = {{0}};
    for (int y = REACH - WINDOW; y <= REACH + WINDOW; y++)
        for (int x = REACH - WINDOW; x <= REACH + WINDOW; x++) {
            colour across = (mean[y][x + 1] - mean[y][x - 1]) / 2,
                   down = (mean[y + 1][x] - mean[y - 1][x]) / 2;
            sums[0] += across * across;
            sums[1] += across * down;
            sums[2] += down * down;
            sums[3] += across * difference[y][x];
            sums[4] += down * difference[y][x];
            sums[5] += difference[y][x] * difference[y][x];
        }
    float xx = total_of(sums[0]), xy = total_of(sums[1]), yy = total_of(sums[2]), xd = total_of(sums[3]),
          yd = total_of(sums[4]), dd = total_of(sums[5]);
    // Nothing tells how far a straight edge slid along itself, so this prefers the shortest move.
    float ridge = (xx + yy) / 100 + 0.05F, determinant = (xx + ridge) * (yy + ridge) - xy * xy;
    float u = ((yy + ridge) * xd - xy * yd) / determinant, v = ((xx + ridge) * yd - xy * xd) / determinant;
    return (move){GF_MAX(fabsf(u), fabsf(v)), dd, xx + yy,
                  dd - 2 * (u * xd + v * yd) + u * u * xx + 2 * u * v * xy + v * v * yy};
}

static bool conserves_ink(patch difference) {
    colour net = {0}, gross = {0};
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++) {
            net += difference[y][x];
            gross += size_of(difference[y][x]);
        }
    return total_of(size_of(net)) <= MOST_NEW_INK * total_of(gross);
}

static move find_move(const gf_frame *a, const gf_frame *b, gf_shape shared, int x, int y) {
    patch both[2], mean, difference;
    load(a, shared, x, y, REACH, both[0]);
    load(b, shared, x, y, REACH, both[1]);
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++) {
            mean[row][column] = (both[0][row][column] + both[1][row][column]) / 2;
            difference[row][column] = both[1][row][column] - both[0][row][column];
        }
    bool is_conserved = conserves_ink(difference);
    blur(mean);
    blur(difference);
    move best = fit_move(mean, difference);
    best.conserves_ink = is_conserved;
    return best;
}

static int away_from_border(int at, int side) {
    return at == 0 ? GF_MIN(REACH, side - 1) : at == side - 1 ? GF_MAX(at - REACH, 0) : at;
}

bool gf_is_antialiasing(const gf_frame *a, const gf_frame *b, int x, int y) {
    gf_shape shared = gf_overlap(a->shape, b->shape);
    patch both[2];
    load(a, shared, x, y, 1, both[0]);
    load(b, shared, x, y, 1, both[1]);
    surroundings near = survey(both);
    if (near.change > 2 * near.contrast) // no edge is at hand
        return false;
    if (near.change <= DITHER)
        return true;
    float slack = 2 * DITHER + MOST_TINT * near.change;
    bool blends = near.overshoot <= slack && is_blend(both[0], both[1][REACH][REACH], slack) &&
                  is_blend(both[1], both[0][REACH][REACH], slack);
    if (blends && near.overshoot < DITHER / 2 && near.change <= MOST_BLEND * near.contrast)
        return true;
    float most = near.change <= WHOLE_STEP * near.contrast ? MOST_SOFT_MOVE : MOST_MOVE;
    move best = find_move(a, b, shared, x, y);
    float unexplained = blends || best.conserves_ink ? MOST_UNEXPLAINED : MOST_UNEXPLAINED_IF_NEW;
    if (best.distance <= most && (best.misfit <= unexplained * best.difference ||
                                  (best.conserves_ink && best.misfit <= MOST_STRAY * best.gradient)))
        return true;
    // Ink crosses the image's border unseen, so a pixel there goes by what lies further in.
    int inner_x = away_from_border(x, shared.width), inner_y = away_from_border(y, shared.height);
    if (inner_x == x && inner_y == y)
        return false;
    best = find_move(a, b, shared, inner_x, inner_y);
    return best.distance >= LEAST_MOVE && best.distance <= MOST_MOVE &&
           best.misfit <= MOST_UNEXPLAINED * best.difference;
}
