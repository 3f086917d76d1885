// Resampling along one axis. Windows differ for each output and have no largest size, so they are read
// through the cache and not staged.
#include "kernels/prelude.cuh"

enum { HALF = 1 << (GF_RESAMPLE_BITS - 1) };

// One output pixel of several rows, four taps at a time. Words past a row's end meet only zero weights.
template <int channels> GF_DEVICE void resample_across(const gf_work &work, int x, int top) {
    const uint4 *weights = (const uint4 *)gf_resample_weights(&work, x);
    int first = gf_resample_first(&work, x) * channels, last_word = (gf_row_bytes(work.from) - 1) / 4;
    int rows = work.out.span.bottom - top;
    uint32_t sums[GF_RESAMPLE_ROWS][channels];
    GF_UNROLL
    for (int i = 0; i < GF_RESAMPLE_ROWS * channels; i++)
        sums[i / channels][i % channels] = HALF;
    for (int group = 0; group < work.resample.pitch / 4; group++) {
        uint4 four = __ldg(weights + group);
        const uint32_t weight[4] = {four.x, four.y, four.z, four.w};
        GF_UNROLL
        for (int row = 0; row < GF_RESAMPLE_ROWS; row++) {
            const uint32_t *in = (const uint32_t *)gf_row(work.in, top + GF_MIN(row, rows - 1));
            uint32_t words[channels + 1];
            GF_UNROLL
            for (int i = 0; i <= channels; i++)
                words[i] = __ldg(in + GF_MIN(first / 4 + group * channels + i, last_word));
            GF_UNROLL
            for (int i = 0; i < 4 * channels; i++)
                sums[row][i % channels] +=
                    weight[i / channels] *
                    byte_of(__funnelshift_r(words[i / 4], words[i / 4 + 1], 8 * first), i % 4);
        }
    }
    GF_UNROLL
    for (int i = 0; i < GF_RESAMPLE_ROWS * channels; i++)
        if (i / channels < rows)
            gf_row(work.out, top + i / channels)[x * channels + i % channels] =
                (uint8_t)gf_resampled_byte(sums[i / channels][i % channels]);
}

GF_SHARED_KERNEL(resample_rows8) {
    lane at = find_lane(work, work.to.channels, GF_RESAMPLE_ROWS);
    if (at.stores)
        work.to.channels == 1 ? resample_across<1>(work, at.index, at.y)
                              : resample_across<3>(work, at.index, at.y);
}

GF_SHARED_KERNEL(resample_columns8) {
    lane at = find_lane(work, 16);
    if (!at.stores)
        return;
    const int32_t *weights = gf_resample_weights(&work, at.y);
    const uint8_t *in = gf_row(work.in, gf_resample_first(&work, at.y)) + 16 * at.index;
    uint32_t sums[16], words[4];
    GF_UNROLL
    for (int i = 0; i < 16; i++)
        sums[i] = HALF;
    for (int k = 0; k < work.resample.taps; k++, in += work.in.pitch) {
        uint4 chunk = __ldg((const uint4 *)in);
        const uint32_t samples[4] = {chunk.x, chunk.y, chunk.z, chunk.w}, weight = __ldg(weights + k);
        GF_UNROLL
        for (int i = 0; i < 16; i++)
            sums[i] += weight * byte_of(samples[i / 4], i % 4);
    }
    GF_UNROLL
    for (int i = 0; i < 4; i++)
        words[i] = gather_bytes(gf_resampled_byte(sums[4 * i]), gf_resampled_byte(sums[4 * i + 1]),
                                gf_resampled_byte(sums[4 * i + 2]), gf_resampled_byte(sums[4 * i + 3]), 0);
    store_chunk(work, at.y, at.index, uint4{words[0], words[1], words[2], words[3]});
}

GF_KERNEL(resample_any) {
    lane at = find_lane(work, gf_pixel_bytes(work.to));
    if (at.stores)
        GF_WITH_PIXEL_TYPE(shape, work.from, gf_resample_at(&work, shape, at.index, at.y))
}
