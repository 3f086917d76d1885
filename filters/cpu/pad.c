#include "filters/cpu/rows.h"

static void fill(uint8_t *out, const uint8_t *pattern, int bytes) {
    for (; bytes >= GF_FILL_BYTES; bytes -= GF_FILL_BYTES, out += GF_FILL_BYTES)
        memcpy(out, pattern, GF_FILL_BYTES);
    memcpy(out, pattern, (size_t)bytes);
}

GF_CPU_ROUTE(pad) {
    int left = work->pad.left * gf_pixel_bytes(work->to), kept = gf_row_bytes(work->from),
        all = gf_row_bytes(work->to);
    for (int y = work->out.span.top; is_row_wanted(work, y); y++) {
        uint8_t *out = gf_row(work->out, y);
        int source_y = y - work->pad.top;
        if (source_y < 0 || source_y >= work->from.height) {
            fill(out, work->table, all);
            continue;
        }
        fill(out, work->table, left);
        memcpy(out + left, gf_row(work->in, source_y), (size_t)kept);
        fill(out + left + kept, work->table, all - left - kept);
    }
}
