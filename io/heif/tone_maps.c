#include "io/heif/tone_maps.h"

#include "io/heif/boxes.h"

enum { HEADER = 8, COUNT_BYTES = 2 };

static uint8_t *end_reference(uint8_t *start, const char *type, int id_bytes, uint64_t from, size_t count) {
    size_t size = HEADER + COUNT_BYTES + (count + 1) * (size_t)id_bytes;
    gf_put(start, 4, true, size);
    memcpy(start + 4, type, 4);
    gf_put(start + HEADER, id_bytes, true, from);
    gf_put(start + HEADER + id_bytes, COUNT_BYTES, true, count);
    return start + size;
}

// The room that the item's own reference leaves is filled by one of no known kind, between unused numbers.
static bool rewrite(gf_cursor stored, uint64_t item, gf_bytes patch) {
    int id_bytes = gf_take_number(&stored, 4) >> 24 ? 4 : 2;
    size_t step = (size_t)id_bytes, first = HEADER + step + COUNT_BYTES;
    uint8_t *to = patch.data + 4, *end = patch.data + patch.size;
    for (gf_iso_box box; gf_take_box(&stored, &box) && (size_t)(box.inside.end - box.start) >= first;) {
        uint64_t from = gf_take_number(&box.inside, id_bytes);
        size_t count = 0;
        for (gf_skip(&box.inside, COUNT_BYTES); box.inside.end - box.inside.at >= id_bytes;) {
            uint64_t target = gf_take_number(&box.inside, id_bytes);
            if (from != item && target != item)
                gf_put(to + first + step * count++, id_bytes, true, target);
        }
        to = count ? end_reference(to, box.type, id_bytes, from, count) : to;
    }
    size_t left = (size_t)(end - to);
    if (left < first || (left - first) % step)
        return !left;
    for (size_t i = 0; i < (left - first) / step; i++)
        gf_put(to + first + step * i, id_bytes, true, UINT32_MAX - 1 - i);
    return end_reference(to, "free", id_bytes, UINT32_MAX, (left - first) / step) == end;
}

bool gf_references_without_tone_map(gf_file *file, const gf_heif_facts *facts, gf_bytes *patch,
                                    gf_error *error) {
    gf_bytes stored = {0};
    size_t size = facts->references.size;
    bool ok = gf_bytes_append(&stored, NULL, size, error) &&
              (gf_read_at(file, facts->references.at, stored.data, size) || gf_fail_truncated(error)) &&
              gf_bytes_append(patch, stored.data, size, error);
    if (ok && (size < 4 || !rewrite((gf_cursor){stored.data, stored.data + size}, facts->tone_map, *patch)))
        gf_bytes_free(patch);
    gf_bytes_free(&stored);
    return ok;
}
