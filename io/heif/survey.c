#include "io/heif/survey.h"

#include "io/heif/boxes.h"
#include "io/trailer.h"

enum { MOST_HEADER_BYTES = 32 << 20, MOST_BOXES = 100000, MOST_PROPERTIES = 1024 };

int gf_heif_orientation(int turns, int mirror) {
    static const int orientations[3][4] = {{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}};
    return orientations[mirror + 1][turns & 3];
}

bool gf_take_boxed_exif(gf_reader *reader, const uint8_t *data, size_t size, gf_error *error) {
    size_t skipped = size < 4 ? 0 : 4 + (size_t)gf_get(data, 4, true);
    skipped = skipped < size ? skipped : 0;
    return gf_metadata_take(&reader->metadata, GF_PART_EXIF, data + skipped, size - skipped, &reader->losses,
                            error);
}

static int take_version(gf_cursor *from, uint32_t *flags) {
    int version = (int)gf_take_number(from, 1);
    *flags = (uint32_t)gf_take_number(from, 3);
    return version;
}

static void account_for_companion(gf_reader *reader, gf_cursor property) {
    gf_skip(&property, 4);
    const char *kind = gf_take_text(&property);
    if (strstr(kind, "hdrgainmap"))
        gf_lose(&reader->losses, GF_PART_GAIN_MAP);
    else if (strstr(kind, "auxid:2") || strstr(kind, "auxiliary:depth"))
        gf_lose_named(&reader->losses, GF_PART_ATTACHMENT, "a depth map");
    else if (!strstr(kind, "auxid:1") && !strstr(kind, "auxiliary:alpha"))
        gf_lose_named(&reader->losses, GF_PART_ATTACHMENT, "an auxiliary image");
}

static void note_size(gf_cursor property, gf_heif_facts *facts) {
    gf_skip(&property, 4);
    uint64_t width = gf_take_number(&property, 4), height = gf_take_number(&property, 4);
    if (width * height > (uint64_t)facts->largest[0] * facts->largest[1])
        memcpy(facts->largest, (uint32_t[]){(uint32_t)width, (uint32_t)height}, sizeof facts->largest);
}

// Turns and mirrors apply in the order that they are listed in.
static void apply_property(gf_reader *reader, gf_iso_box property, int *turns, int *mirror,
                           gf_heif_facts *facts) {
    gf_cursor *from = &property.inside;
    if (gf_is_box(&property, "irot")) {
        int angle = (int)gf_take_number(from, 1) & 3;
        *turns += *mirror < 0 ? angle : 4 - angle;
    } else if (gf_is_box(&property, "imir")) {
        int axis = (int)gf_take_number(from, 1) & 1;
        *turns += *mirror >= 0 && *mirror != axis ? 2 : 0;
        *mirror = *mirror < 0 ? axis : -1;
    } else if (gf_is_box(&property, "colr") &&
               gf_take_number(from, 4) == gf_get((const uint8_t *)"nclx", 4, true)) {
        for (int i = 0; i < 2; i++)
            facts->code[i] = (uint8_t)gf_take_number(from, 2);
    } else if (gf_is_box(&property, "pasp")) {
        double wide = (double)gf_take_number(from, 4), high = (double)gf_take_number(from, 4);
        if (wide != high && wide > 0 && high > 0)
            reader->metadata.density = (gf_density){high, wide};
    }
    facts->is_cropped |= gf_is_box(&property, "clap");
}

static void read_properties(gf_reader *reader, gf_cursor all, uint32_t item, gf_heif_facts *facts) {
    const uint8_t *starts[MOST_PROPERTIES];
    gf_cursor listed = gf_find_box(all, "ipco"), links = gf_find_box(all, "ipma");
    uint64_t count = 0;
    gf_iso_box property;
    while (gf_take_box(&listed, &property)) {
        if (gf_is_box(&property, "auxC"))
            account_for_companion(reader, property.inside);
        if (gf_is_box(&property, "ispe"))
            note_size(property.inside, facts);
        if (count < MOST_PROPERTIES)
            starts[count++] = property.start;
    }
    uint32_t flags;
    int version = take_version(&links, &flags), turns = 0, mirror = -1;
    for (gf_skip(&links, 4); links.at != links.end;) {
        uint64_t owner = gf_take_number(&links, version ? 4 : 2);
        for (uint64_t left = gf_take_number(&links, 1); left; left--) {
            uint64_t index =
                flags & 1 ? gf_take_number(&links, 2) & 0x7FFF : gf_take_number(&links, 1) & 0x7F;
            if (owner == item && index && index <= count &&
                gf_take_box(&(gf_cursor){starts[index - 1], listed.end}, &property))
                apply_property(reader, property, &turns, &mirror, facts);
        }
    }
    facts->orientation = gf_heif_orientation(turns, mirror);
}

static bool is_one_of(const char *type, const char *types) {
    for (; *types; types += 4)
        if (!memcmp(type, types, 4))
            return true;
    return false;
}

// A bit for each item, by the low bits of its number.
typedef uint8_t item_set[(UINT16_MAX + 1) / 8];

static void add_item(item_set set, uint64_t item) {
    set[(uint16_t)item / 8] |= (uint8_t)(1 << item % 8);
}

static void find_dependants(gf_cursor references, item_set dependants) {
    uint32_t flags;
    int bytes = take_version(&references, &flags) ? 4 : 2;
    for (gf_iso_box box; gf_take_box(&references, &box);) {
        uint64_t from = gf_take_number(&box.inside, bytes);
        if (is_one_of(box.type, "thmbauxl"))
            add_item(dependants, from);
        for (gf_skip(&box.inside, 2); gf_is_box(&box, "dimg") && box.inside.at != box.inside.end;)
            add_item(dependants, gf_take_number(&box.inside, bytes));
    }
}

static void read_items(gf_reader *reader, gf_cursor meta, uint32_t primary, gf_heif_facts *facts) {
    item_set dependants = {0};
    find_dependants(gf_find_box(meta, "iref"), dependants);
    gf_cursor items = gf_find_box(meta, "iinf");
    uint32_t flags;
    gf_skip(&items, take_version(&items, &flags) ? 4 : 2);
    for (gf_iso_box box; gf_take_box(&items, &box);) {
        uint64_t item = gf_take_number(&box.inside, take_version(&box.inside, &flags) > 2 ? 4 : 2);
        char type[4];
        gf_skip(&box.inside, 2);
        gf_put((uint8_t *)type, 4, true, gf_take_number(&box.inside, 4));
        gf_take_text(&box.inside);
        if (is_one_of(type, "hvc1av01avc1vvc1jpegj2k1uncigridideniovl")) {
            facts->pictures += item == primary || !(dependants[(uint16_t)item / 8] >> item % 8 & 1);
        } else if (is_one_of(type, "tmap")) {
            facts->tone_map = (uint32_t)item;
            gf_lose(&reader->losses, GF_PART_GAIN_MAP);
        } else if (!is_one_of(type, "Exif") &&
                   !(is_one_of(type, "mime") && !strcmp(gf_take_text(&box.inside), "application/rdf+xml"))) {
            gf_lose_named(&reader->losses, GF_PART_OTHER, "an item of no known kind");
        }
    }
}

static void read_meta(gf_reader *reader, gf_cursor meta, uint64_t at, uint32_t item, gf_heif_facts *facts) {
    gf_skip(&meta, 4);
    gf_cursor references = gf_find_box(meta, "iref");
    if (references.at) {
        facts->references.at = at + 4 + (uint64_t)(references.at - meta.at);
        facts->references.size = (uint64_t)(references.end - references.at);
    }
    gf_cursor named = gf_find_box(meta, "pitm");
    uint32_t flags, primary = (uint32_t)gf_take_number(&named, take_version(&named, &flags) ? 4 : 2);
    read_items(reader, meta, primary, facts);
    read_properties(reader, gf_find_box(meta, "iprp"), item ? item : primary, facts);
}

// An edit list that repeats does so for the track's duration. With no list, browsers play for ever.
static int plays_of(gf_cursor track) {
    gf_cursor edits = gf_find_box(gf_find_box(track, "edts"), "elst"), header = gf_find_box(track, "tkhd");
    uint32_t flags;
    int bytes = take_version(&edits, &flags) ? 8 : 4;
    if (!(flags & 1))
        return edits.at != NULL;
    gf_skip(&edits, 4);
    uint64_t once = gf_take_number(&edits, bytes);
    bytes = take_version(&header, &flags) ? 8 : 4;
    gf_skip(&header, 2 * (size_t)bytes + 8);
    uint64_t all = gf_take_number(&header, bytes), plays = once && all ? (all - 1) / once + 1 : 0;
    return all == (bytes == 8 ? UINT64_MAX : UINT32_MAX) || plays > INT32_MAX ? 0 : (int)plays;
}

static void read_movie(gf_reader *reader, gf_cursor movie, gf_heif_facts *facts) {
    for (gf_iso_box track; gf_take_box(&movie, &track);) {
        if (!gf_is_box(&track, "trak"))
            continue;
        gf_cursor handler = gf_find_box(gf_find_box(track.inside, "mdia"), "hdlr");
        char kind[4];
        gf_skip(&handler, 8);
        gf_put((uint8_t *)kind, 4, true, gf_take_number(&handler, 4));
        if (!facts->has_sequence && is_one_of(kind, "pictvide")) {
            facts->has_sequence = true;
            facts->plays = plays_of(track.inside);
        } else if (!gf_find_box(gf_find_box(track.inside, "tref"), "auxl").at) {
            gf_lose_named(&reader->losses, GF_PART_ATTACHMENT, "another track");
        }
    }
}

static bool read_header(gf_reader *reader, const char *type, uint64_t at, uint64_t size, uint32_t item,
                        gf_heif_facts *facts, gf_error *error) {
    if (size > MOST_HEADER_BYTES)
        return gf_fail(error, GPUFILTER_LIMIT, "its headers take over 32 MiB, which is the limit");
    gf_bytes inside = {0};
    bool ok = gf_bytes_append(&inside, NULL, size, error) &&
              (gf_read_at(reader->file, at, inside.data, size) || gf_fail_truncated(error));
    if (ok && is_one_of(type, "meta"))
        read_meta(reader, (gf_cursor){inside.data, inside.data + size}, at, item, facts);
    else if (ok)
        read_movie(reader, (gf_cursor){inside.data, inside.data + size}, facts);
    gf_bytes_free(&inside);
    return ok;
}

bool gf_heif_survey(gf_reader *reader, uint32_t item, gf_heif_facts *facts, gf_error *error) {
    *facts = (gf_heif_facts){.largest = {1, 1}, .orientation = 1};
    gf_file *file = reader->file;
    char type[5];
    uint64_t at = 0, header, size;
    for (int count = 0; count < MOST_BOXES && gf_box_in_file(file, at, type, &header, &size);
         count++, at += size) {
        bool is_header = is_one_of(type, "metamoov");
        if (size > file->size - at && (is_header || is_one_of(type, "mdat")))
            return (!is_header && reader->asked.salvage) || gf_fail_truncated(error);
        if (size > file->size - at ||
            (!is_header && !is_one_of(type, "ftypmdatfreeskipwideetypmpvdsefduuid")) ||
            (at && is_one_of(type, "ftyp")))
            break;
        if (is_header && !read_header(reader, type, at + header, size - header, item, facts, error))
            return false;
        if (is_one_of(type, "mpvd"))
            gf_lose(&reader->losses, GF_PART_VIDEO);
        else if (is_one_of(type, "sefduuid"))
            gf_lose_named(&reader->losses, GF_PART_OTHER, "a maker's box");
    }
    gf_account_for_trailer(reader, at, file->size);
    return true;
}
