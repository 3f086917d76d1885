// The numbers are from Adobe's Photoshop File Formats Specification, and IPTC's from its IIM 4.2.
#include "io/metadata/photoshop.h"
#include "io/metadata/hidden_pictures.h"

#include <math.h>
#include <string.h>

enum {
    RESOLUTION = 0x3ED,
    IPTC = 0x404,
    GUIDES = 0x408,
    OLD_THUMBNAIL = 0x409,
    THUMBNAIL = 0x40C,
    PROFILE = 0x40F,
    SLICES = 0x41A,
    EXIF_COPY = 0x422,
    XMP_COPY = 0x424,
    PIXEL_ASPECT = 0x428,
    WORKING_PATH = 0x401,
    FIRST_PATH = 0x7D0,
    CLIPPING_PATH_NAME = 0xBB7,
    PATH_ORIGINS = 0xBB8,
};

typedef struct {
    uint32_t id;
    size_t start, size; // of its data
    size_t end;         // with padding; 0 if there is no whole resource here
} resource;

// Other programs of Adobe's sign theirs differently, and number them as they like.
static bool is_signature(const uint8_t *data) {
    return !memcmp(data, "8BIM", 4) || !memcmp(data, "PHUT", 4) || !memcmp(data, "AgHg", 4) ||
           !memcmp(data, "DCSR", 4) || !memcmp(data, "MeSa", 4);
}

static resource resource_at(const uint8_t *data, size_t size, size_t at) {
    if (at + 12 > size || !is_signature(data + at))
        return (resource){0};
    size_t start = at + 10 + GF_ROUND_UP((size_t)data[at + 6] + 1, 2);
    size_t length = start <= size ? gf_get(data + start - 4, 4, true) : 0;
    if (start + length > size)
        return (resource){0};
    return (resource){data[at] == '8' ? gf_get(data + at + 4, 2, true) : 0, start, length,
                      GF_MIN(start + length + length % 2, size)};
}

bool gf_photoshop_read(gf_metadata *metadata, const uint8_t *data, size_t size, gf_losses *losses,
                       gf_error *error) {
    size_t at = 0;
    bool ok = true;
    for (resource next; ok && (next = resource_at(data, size, at)).end; at = next.end) {
        const uint8_t *content = data + next.start;
        if (next.id == IPTC)
            ok = gf_metadata_take(metadata, GF_PART_IPTC, content, next.size, losses, error);
        else if (next.id == THUMBNAIL || next.id == OLD_THUMBNAIL)
            continue;
        else if (next.id == PROFILE || (next.id >= EXIF_COPY && next.id <= XMP_COPY))
            gf_lose_named(losses, GF_PART_OTHER, "Photoshop resource %u", next.id);
        else if (gf_holds_picture(content, next.size))
            gf_lose(losses, GF_PART_ATTACHMENT);
        else
            ok = gf_bytes_append(&metadata->photoshop, data + at, next.start + next.size - at, error) &&
                 gf_bytes_append(&metadata->photoshop, NULL, next.size % 2, error);
    }
    while (at < size && !data[at])
        at++;
    if (ok && at < size)
        gf_lose_named(losses, GF_PART_OTHER, "unreadable Photoshop resources");
    return ok;
}

// A dataset is 0x1C, a record, a number and a length.
void gf_iptc_keep(gf_bytes *iptc, bool (*keeps)(const void *user, int record, int number), const void *user) {
    size_t at = 0, kept = 0;
    while (at + 5 <= iptc->size && iptc->data[at] == 0x1C) {
        const uint8_t *set = iptc->data + at;
        size_t length = gf_get(set + 3, 2, true), header = 5;
        if (length & 0x8000) { // the length of the length
            header += length & 0x7FFF;
            length = header <= 9 && at + header <= iptc->size ? gf_get(set + 5, (int)header - 5, true) : 0;
        }
        size_t size = GF_MIN(header + length, iptc->size - at);
        if (keeps(user, set[1], set[2])) {
            memmove(iptc->data + kept, set, size);
            kept += size;
        }
        at += size;
    }
    if (kept < at)
        iptc->size = kept;
}

// Record 2's 200 to 202 are a preview, and 7 to 9 an object.
static bool is_no_preview(const void *user, int record, int number) {
    (void)user;
    return !(record == 2 && number >= 200 && number <= 202) && !(record >= 7 && record <= 9);
}

void gf_photoshop_drop_resolution(gf_bytes *all) {
    size_t kept = 0, at = 0;
    for (resource next; (next = resource_at(all->data, all->size, at)).end; at = next.end)
        if (next.id != RESOLUTION) {
            memmove(all->data + kept, all->data + at, next.end - at);
            kept += next.end - at;
        }
    all->size = kept;
}

// A path is records of 26 bytes. A knot has three points, each y and then x in shares of the side, as 8.24
// bits.
static bool move_path(uint8_t *path, size_t size, const gf_change *change) {
    enum { RECORD = 26, ONE = 1 << 24 };
    bool fits = true;
    for (uint8_t *record = path; record + RECORD <= path + size; record += RECORD) {
        uint32_t kind = gf_get(record, 2, true);
        for (uint8_t *point = record + 2; kind < 6 && kind % 3 && point < record + RECORD; point += 8) {
            const double before[2] = {(int32_t)gf_get(point + 4, 4, true), (int32_t)gf_get(point, 4, true)};
            for (int axis = 0; axis < 2; axis++) {
                double after =
                    change->scale[axis] * before[axis ^ change->transposed] + change->offset[axis] * ONE;
                fits &= fabs(after) <= 16.0 * ONE;
                gf_put(point + 4 - 4 * axis, 4, true, fits ? (uint32_t)lround(after) : 0);
            }
        }
    }
    return fits;
}

// The rest are an editor's settings, which no other format needs.
void gf_photoshop_update(gf_metadata *metadata, const gf_change *change, gpufilter_format format,
                         gf_losses *losses) {
    gf_bytes *all = &metadata->photoshop;
    bool holds_them = format == GPUFILTER_FORMAT_JPEG || format == GPUFILTER_FORMAT_TIFF;
    size_t at = 0, kept = 0;
    for (resource next; (next = resource_at(all->data, all->size, at)).end; at = next.end) {
        bool is_path = next.id == WORKING_PATH || (next.id >= FIRST_PATH && next.id < CLIPPING_PATH_NAME);
        if (is_path && (!holds_them || !move_path(all->data + next.start, next.size, change))) {
            gf_lose(losses, GF_PART_PATHS);
            continue;
        }
        // There is nearly always one slice, which is the whole picture.
        if (((next.id == GUIDES || next.id == PATH_ORIGINS) && !gf_keeps_positions(change)) ||
            (next.id == SLICES && !gf_keeps_size(change)) ||
            ((next.id == RESOLUTION || next.id == PIXEL_ASPECT) && change->transposed))
            continue;
        memmove(all->data + kept, all->data + at, next.end - at);
        kept += next.end - at;
    }
    all->size = kept;
    gf_iptc_keep(&metadata->iptc, is_no_preview, NULL);
}

bool gf_photoshop_write(const gf_metadata *metadata, gf_bytes *resources, gf_error *error) {
    gf_bytes iptc = metadata->iptc;
    uint8_t header[12] = "8BIM";
    gf_put(header + 4, 2, true, IPTC);
    gf_put(header + 8, 4, true, (uint32_t)iptc.size);
    if (iptc.size && !(gf_bytes_append(resources, header, sizeof header, error) &&
                       gf_bytes_append(resources, iptc.data, iptc.size, error) &&
                       gf_bytes_append(resources, NULL, iptc.size % 2, error)))
        return false;
    return !metadata->photoshop.size ||
           gf_bytes_append(resources, metadata->photoshop.data, metadata->photoshop.size, error);
}
