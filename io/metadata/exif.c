#include "io/metadata/exif.h"
#include "io/metadata/hidden_pictures.h"

#include <math.h>
#include <string.h>

enum { ASCII = 2, SHORT = 3, LONG = 4, RATIONAL = 5, DIRECTORY = 13 };
enum {
    IMAGE_WIDTH = 0x100,
    IMAGE_HEIGHT = 0x101,
    STRIP_OFFSET = 0x111,
    STRIP_BYTES = 0x117,
    THUMBNAIL_OFFSET = 0x201,
    THUMBNAIL_BYTES = 0x202,
    SUB_DIRECTORIES = 0x14A,
    CHROMA_POSITION = 0x213,
    SUBJECT_AREA = 0x9214,
    SUBJECT_LOCATION = 0xA214,
    PIXEL_WIDTH = 0xA002,
    PIXEL_HEIGHT = 0xA003,
    INTEROP_INDEX = 1,
    RELATED_WIDTH = 0x1001,
    RELATED_HEIGHT = 0x1002,
    PICTURE_ENTRIES = 0xB002,
};

bool gf_exif_is_valid(const uint8_t *data, size_t size) {
    return size >= 8 && (!memcmp(data, "II*\0", 4) || !memcmp(data, "MM\0*", 4));
}

uint64_t gf_exif_value_bytes(const uint8_t *entry, bool big_endian) {
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4};
    uint32_t type = gf_get(entry + 2, 2, big_endian);
    return type < sizeof sizes ? (uint64_t)sizes[type] * gf_get(entry + 4, 4, big_endian) : 0;
}

static bool holds(gf_bytes exif, uint64_t offset, uint64_t size) {
    return offset <= exif.size && size <= exif.size - offset;
}

// Anything out of bounds reads as 0, and offset 0 stands for "none" throughout.
static uint32_t get(gf_bytes exif, size_t offset, int size) {
    return offset && holds(exif, offset, (size_t)size) ? gf_get(exif.data + offset, size, exif.data[0] == 'M')
                                                       : 0;
}

static void put(gf_bytes exif, size_t offset, int size, uint32_t value) {
    if (offset >= 8 && holds(exif, offset, (size_t)size))
        gf_put(exif.data + offset, size, exif.data[0] == 'M', value);
}

static size_t first_directory(gf_bytes exif) {
    return get(exif, 4, 4);
}

static size_t entry_at(size_t directory, size_t index) {
    return directory + 2 + GF_EXIF_ENTRY_BYTES * index;
}

static size_t find(gf_bytes exif, size_t directory, int tag) {
    for (size_t i = 0;
         i < get(exif, directory, 2) && holds(exif, entry_at(directory, i), GF_EXIF_ENTRY_BYTES); i++)
        if (get(exif, entry_at(directory, i), 2) == (uint32_t)tag)
            return entry_at(directory, i);
    return 0;
}

static uint32_t type_of(gf_bytes exif, size_t entry) {
    return entry ? get(exif, entry + 2, 2) : 0;
}

// Where an entry's value is, and its size.
static size_t value_of(gf_bytes exif, size_t entry, size_t *size) {
    *size = entry ? gf_exif_value_bytes(exif.data + entry, exif.data[0] == 'M') : 0;
    size_t offset = *size > 4 ? get(exif, entry + 8, 4) : entry + 8;
    return *size && holds(exif, offset, *size) ? offset : 0;
}

static uint32_t integer(gf_bytes exif, size_t directory, int tag) {
    size_t entry = find(exif, directory, tag);
    uint32_t type = type_of(exif, entry);
    return type == SHORT                       ? get(exif, entry + 8, 2)
           : type == LONG || type == DIRECTORY ? get(exif, entry + 8, 4)
                                               : 0;
}

static void set_integer(gf_bytes exif, size_t directory, int tag, int value) {
    size_t entry = find(exif, directory, tag);
    if (!entry)
        return;
    bool is_short = type_of(exif, entry) == SHORT && value <= UINT16_MAX;
    put(exif, entry + 2, 2, is_short ? SHORT : LONG);
    put(exif, entry + 4, 4, 1);
    put(exif, entry + 8, is_short ? 2 : 4, (uint32_t)value);
}

static size_t rational_at(gf_bytes exif, int tag) {
    size_t size, entry = find(exif, first_directory(exif), tag);
    return type_of(exif, entry) == RATIONAL ? value_of(exif, entry, &size) : 0;
}

static double rational(gf_bytes exif, int tag) {
    size_t at = rational_at(exif, tag);
    return at && get(exif, at + 4, 4) ? (double)get(exif, at, 4) / get(exif, at + 4, 4) : 0;
}

static const char *text(gf_bytes exif, size_t directory, int tag) {
    size_t size, entry = find(exif, directory, tag), at = value_of(exif, entry, &size);
    return at && type_of(exif, entry) == ASCII && memchr(exif.data + at, 0, size)
               ? (const char *)exif.data + at
               : NULL;
}

int gf_exif_orientation(gf_bytes exif) {
    uint32_t orientation = integer(exif, first_directory(exif), GF_TAG_ORIENTATION);
    return orientation >= 1 && orientation <= 8 ? (int)orientation : 1;
}

bool gf_exif_has_orientation(gf_bytes exif) {
    return find(exif, first_directory(exif), GF_TAG_ORIENTATION) != 0;
}

gf_density gf_exif_density(gf_bytes exif) {
    uint32_t unit = integer(exif, first_directory(exif), GF_TAG_RESOLUTION_UNIT);
    double scale = unit == 3 ? 2.54 : 1;
    gf_density density = {scale * rational(exif, GF_TAG_X_RESOLUTION),
                          scale * rational(exif, GF_TAG_Y_RESOLUTION), unit != 1};
    return density.x > 0 && density.y > 0 ? density : (gf_density){0};
}

uint32_t gf_exif_directory(gf_bytes exif, int tag) {
    uint32_t directory = integer(exif, first_directory(exif), tag);
    return directory >= 8 && holds(exif, entry_at(directory, get(exif, directory, 2)), 0) ? directory : 0;
}

static size_t interop_directory(gf_bytes exif) {
    return integer(exif, gf_exif_directory(exif, GF_TAG_EXIF_DIRECTORY), GF_TAG_INTEROP_DIRECTORY);
}

bool gf_exif_says_adobe_rgb(gf_bytes exif) {
    const char *index = text(exif, interop_directory(exif), INTEROP_INDEX);
    return index && !strcmp(index, "R03");
}

bool gf_exif_says_more_than_layout(gf_bytes exif) {
    size_t first = first_directory(exif);
    for (size_t i = 0; i < get(exif, first, 2); i++) {
        uint32_t tag = get(exif, entry_at(first, i), 2);
        if (tag != GF_TAG_ORIENTATION && tag != GF_TAG_X_RESOLUTION && tag != GF_TAG_Y_RESOLUTION &&
            tag != GF_TAG_RESOLUTION_UNIT && tag != CHROMA_POSITION && tag != IMAGE_WIDTH &&
            tag != IMAGE_HEIGHT)
            return true;
    }
    return gf_exif_orientation(exif) > 1;
}

bool gf_exif_has_maker_note(gf_bytes exif) {
    return find(exif, gf_exif_directory(exif, GF_TAG_EXIF_DIRECTORY), GF_TAG_MAKER_NOTE) != 0;
}

bool gf_listed_picture_at(gf_bytes index, int number, gf_listed_picture *picture) {
    enum { ENTRY_BYTES = 16 };
    if (!gf_exif_is_valid(index.data, index.size))
        return false;
    size_t size, entries = value_of(index, find(index, first_directory(index), PICTURE_ENTRIES), &size),
                 at = (size_t)number * ENTRY_BYTES;
    if (!entries || at + ENTRY_BYTES > size)
        return false;
    uint32_t class = get(index, entries + at, 4) >> 16 & 0xFF;
    *picture = (gf_listed_picture){class <= GF_LISTED_FRAME ? class : GF_LISTED_OTHER,
                                   get(index, entries + at + 8, 4), get(index, entries + at + 4, 4)};
    return true;
}

gf_picture_index gf_read_picture_index(gf_bytes index) {
    gf_picture_index found = {0};
    gf_listed_picture picture;
    for (int i = 1; gf_listed_picture_at(index, i, &picture); i++)
        ++*(picture.kind == GF_LISTED_PREVIEW ? &found.previews
            : picture.kind == GF_LISTED_FRAME ? &found.frames
                                              : &found.others);
    return found;
}

// Whether a directory or its values lie in [start, end), as they do when a thumbnail's size is wrong.
static bool overlaps_directory(gf_bytes exif, size_t directory, size_t start, size_t end) {
    size_t count = get(exif, directory, 2);
    if (directory && directory < end && entry_at(directory, count) + 4 > start)
        return true;
    for (size_t i = 0; i < count && holds(exif, entry_at(directory, i), GF_EXIF_ENTRY_BYTES); i++) {
        size_t size, at = value_of(exif, entry_at(directory, i), &size);
        if (at && at < end && at + size > start)
            return true;
    }
    return false;
}

static void erase_unless_in_use(gf_bytes *exif, size_t start, size_t size) {
    size_t end = GF_MIN(start + size, exif->size);
    if (start >= 8 && start < end && !overlaps_directory(*exif, first_directory(*exif), start, end) &&
        !overlaps_directory(*exif, gf_exif_directory(*exif, GF_TAG_EXIF_DIRECTORY), start, end) &&
        !overlaps_directory(*exif, gf_exif_directory(*exif, GF_TAG_GPS_DIRECTORY), start, end)) {
        memset(exif->data + start, 0, end - start);
        exif->size = end == exif->size ? start : exif->size;
    }
}

static uint32_t item(gf_bytes exif, size_t entry, size_t index) {
    size_t size, at = value_of(exif, entry, &size), width = type_of(exif, entry) == SHORT ? 2 : 4;
    return at && (index + 1) * width <= size ? get(exif, at + index * width, (int)width) : 0;
}

static void erase_image(gf_bytes *exif, size_t directory) {
    enum { MAX_STRIPS = 1024 };
    size_t offsets = find(*exif, directory, STRIP_OFFSET), sizes = find(*exif, directory, STRIP_BYTES);
    gf_bytes whole = *exif; // erasing the last thing shortens it
    for (size_t i = 0; i < MAX_STRIPS && item(whole, offsets, i); i++)
        erase_unless_in_use(exif, item(whole, offsets, i), item(whole, sizes, i));
    erase_unless_in_use(exif, integer(*exif, directory, THUMBNAIL_OFFSET),
                        integer(*exif, directory, THUMBNAIL_BYTES));
}

static size_t link_of(gf_bytes exif, size_t directory) {
    return directory ? entry_at(directory, get(exif, directory, 2)) : 0;
}

static void remove_entry(gf_bytes exif, size_t directory, int tag) {
    size_t entry = find(exif, directory, tag), end = link_of(exif, directory) + 4;
    if (!entry || !holds(exif, end, 0))
        return;
    memmove(exif.data + entry, exif.data + entry + GF_EXIF_ENTRY_BYTES, end - entry - GF_EXIF_ENTRY_BYTES);
    put(exif, directory, 2, get(exif, directory, 2) - 1);
}

// The bytes go too: a thumbnail can show what was blurred or cropped away. Makers' notes keep previews in
// ways of their own, so those are found by their content.
static void erase_previews(gf_bytes *exif) {
    enum { MAX_DIRECTORIES = 8 };
    size_t first = first_directory(*exif), next = first, subs = find(*exif, first, SUB_DIRECTORIES);
    for (size_t i = 0; i < MAX_DIRECTORIES; i++) {
        erase_image(exif, item(*exif, subs, i));
        erase_image(exif, next = get(*exif, link_of(*exif, next), 4));
    }
    remove_entry(*exif, first, SUB_DIRECTORIES);
    put(*exif, link_of(*exif, first), 4, 0);
    for (size_t start = 8, end; gf_find_jpeg(exif->data, exif->size, &start, &end); start = end)
        memset(exif->data + start, 0, GF_MIN(end, exif->size) - start);
}

static void copy_directory(gf_bytes from, size_t directory, uint8_t *to) {
    if (!directory || !holds(from, directory, 2))
        return;
    size_t end = GF_MIN(link_of(from, directory) + 4, from.size),
           budget = 4 * from.size; // values may overlap
    memcpy(to + directory, from.data + directory, end - directory);
    for (size_t entry = entry_at(directory, 0); entry + GF_EXIF_ENTRY_BYTES <= end;
         entry += GF_EXIF_ENTRY_BYTES) {
        size_t size, at = value_of(from, entry, &size);
        if (at && size <= budget) {
            memcpy(to + at, from.data + at, size);
            budget -= size;
        }
    }
}

// An editor that unlinks a thumbnail may leave its pixels. A maker's note can point anywhere, though.
static bool erase_unreferenced(gf_bytes *exif, gf_error *error) {
    gf_bytes kept = {0};
    if (exif->size < 8 || gf_exif_has_maker_note(*exif))
        return true;
    if (!gf_bytes_append(&kept, NULL, exif->size, error))
        return false;
    memcpy(kept.data, exif->data, 8);
    copy_directory(*exif, first_directory(*exif), kept.data);
    copy_directory(*exif, gf_exif_directory(*exif, GF_TAG_EXIF_DIRECTORY), kept.data);
    copy_directory(*exif, gf_exif_directory(*exif, GF_TAG_GPS_DIRECTORY), kept.data);
    copy_directory(*exif, interop_directory(*exif), kept.data);
    gf_bytes_free(exif);
    *exif = kept;
    return true;
}

bool gf_exif_update(gf_bytes *exif, const gf_change *change, bool oriented, gf_error *error) {
    gf_shape output = change->output;
    size_t first = first_directory(*exif), details = gf_exif_directory(*exif, GF_TAG_EXIF_DIRECTORY);
    if (oriented)
        set_integer(*exif, first, GF_TAG_ORIENTATION, 1);
    set_integer(*exif, first, IMAGE_WIDTH, output.width);
    set_integer(*exif, first, IMAGE_HEIGHT, output.height);
    set_integer(*exif, details, PIXEL_WIDTH, output.width);
    set_integer(*exif, details, PIXEL_HEIGHT, output.height);
    set_integer(*exif, interop_directory(*exif), RELATED_WIDTH, output.width);
    set_integer(*exif, interop_directory(*exif), RELATED_HEIGHT, output.height);
    size_t x = rational_at(*exif, GF_TAG_X_RESOLUTION), y = rational_at(*exif, GF_TAG_Y_RESOLUTION);
    for (size_t i = 0; change->transposed && x && y && i < 8; i += 4) {
        uint32_t held = get(*exif, x + i, 4);
        put(*exif, x + i, 4, get(*exif, y + i, 4));
        put(*exif, y + i, 4, held);
    }
    if (!gf_keeps_positions(change)) {
        remove_entry(*exif, details, SUBJECT_AREA);
        remove_entry(*exif, details, SUBJECT_LOCATION);
    }
    erase_previews(exif);
    return gf_changes_nothing(change) || erase_unreferenced(exif, error);
}

static void erase_position(gf_bytes *exif, size_t holder, bool *edited) {
    size_t entry = find(*exif, holder, GF_TAG_GPS_DIRECTORY),
           directory = entry ? get(*exif, entry + 8, 4) : 0;
    if (!entry)
        return;
    gf_bytes whole = *exif; // erasing the last thing shortens it
    *edited = true;
    put(*exif, entry + 8, 4, 0);
    remove_entry(*exif, holder, GF_TAG_GPS_DIRECTORY);
    size_t count = GF_MIN(get(whole, directory, 2), UINT8_MAX);
    for (size_t i = 0; i < count && holds(whole, entry_at(directory, i), GF_EXIF_ENTRY_BYTES); i++) {
        size_t size, at = value_of(whole, entry_at(directory, i), &size);
        if (size > 4)
            erase_unless_in_use(exif, at, size);
        erase_unless_in_use(exif, entry_at(directory, i), GF_EXIF_ENTRY_BYTES);
    }
    erase_unless_in_use(exif, directory, 2);
}

bool gf_exif_remove_position(gf_bytes *exif, bool *edited, gf_error *error) {
    enum { MOST_COPIES = 4 };
    for (int i = 0; i < MOST_COPIES; i++) {
        erase_position(exif, first_directory(*exif), edited);
        erase_position(exif, gf_exif_directory(*exif, GF_TAG_EXIF_DIRECTORY), edited);
    }
    erase_previews(exif);
    return erase_unreferenced(exif, error);
}

void gf_exif_keep_tags(gf_bytes exif, bool (*keeps)(const void *user, int tag), const void *user) {
    size_t details = gf_exif_directory(exif, GF_TAG_EXIF_DIRECTORY), kept = 0;
    for (size_t i = 0; i < get(exif, details, 2) && holds(exif, entry_at(details, i), GF_EXIF_ENTRY_BYTES);
         i++)
        if (keeps(user, (int)get(exif, entry_at(details, i), 2)))
            memmove(exif.data + entry_at(details, kept++), exif.data + entry_at(details, i),
                    GF_EXIF_ENTRY_BYTES);
    put(exif, details, 2, (uint32_t)kept);
    if (!kept)
        remove_entry(exif, first_directory(exif), GF_TAG_EXIF_DIRECTORY);
}

// A directory cannot grow where it lies, so the first one moves to the end, with room for the three tags.
static bool add_resolution_tags(gf_bytes *exif, gf_error *error) {
    static const int tags[] = {GF_TAG_X_RESOLUTION, GF_TAG_Y_RESOLUTION, GF_TAG_RESOLUTION_UNIT};
    size_t old = first_directory(*exif), fresh = GF_ROUND_UP(exif->size, 2), added = 0;
    for (size_t i = 0; i < GF_COUNT(tags); i++)
        remove_entry(*exif, old, tags[i]);
    size_t count = holds(*exif, link_of(*exif, old), 0) ? GF_MIN(get(*exif, old, 2), 4096) : 0,
           values = entry_at(fresh, count + GF_COUNT(tags)) + 4;
    if (!gf_bytes_append(exif, NULL, values + 16 - exif->size, error))
        return false;
    gf_put(exif->data + 4, 4, exif->data[0] == 'M', fresh);
    put(*exif, fresh, 2, (uint32_t)(count + GF_COUNT(tags)));
    for (size_t i = 0; i < count + GF_COUNT(tags); i++) {
        size_t from = entry_at(old, i - added), to = entry_at(fresh, i);
        if (added == GF_COUNT(tags) || (i - added < count && get(*exif, from, 2) < (uint32_t)tags[added])) {
            memcpy(exif->data + to, exif->data + from, GF_EXIF_ENTRY_BYTES);
            continue;
        }
        put(*exif, to, 2, (uint32_t)tags[added]);
        put(*exif, to + 2, 2, added < 2 ? RATIONAL : SHORT);
        put(*exif, to + 4, 4, 1);
        put(*exif, to + 8, 4, added < 2 ? (uint32_t)(values + 8 * added) : 0);
        added++;
    }
    return true;
}

bool gf_exif_set_density(gf_bytes *exif, gf_density density, gf_error *error) {
    if (!exif->size && !gf_bytes_append(exif, "II*\0\0\0\0\0", 8, error))
        return false;
    bool has_tags = rational_at(*exif, GF_TAG_X_RESOLUTION) && rational_at(*exif, GF_TAG_Y_RESOLUTION) &&
                    find(*exif, first_directory(*exif), GF_TAG_RESOLUTION_UNIT);
    if (!has_tags && !add_resolution_tags(exif, error))
        return false;
    set_integer(*exif, first_directory(*exif), GF_TAG_RESOLUTION_UNIT, density.per_inch ? 2 : 1);
    for (int axis = 0; axis < 2; axis++) {
        size_t at = rational_at(*exif, GF_TAG_X_RESOLUTION + axis);
        put(*exif, at, 4, (uint32_t)lround(GF_MIN(axis ? density.y : density.x, 4e6) * 1000));
        put(*exif, at + 4, 4, 1000);
    }
    return true;
}
