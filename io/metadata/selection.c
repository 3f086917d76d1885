#include "io/metadata/selection.h"

#include "io/metadata/exif.h"
#include "io/metadata/exif_from_tiff.h"
#include "io/metadata/photoshop.h"
#include "io/metadata/xmp_edit.h"
#include <math.h>

// One kind of fact, under the names that each store has for it. Lists end with a zero.
typedef struct {
    uint16_t exif[10];
    uint16_t iptc[8];    // datasets of record 2
    const char *xmp[10]; // local names
    const char *png[3];  // keywords
} subject;

static const subject copyright = {{0x8298, 0x13B},
                                  {116, 80, 110},
                                  {"rights", "creator", "Credit", "Marked", "UsageTerms", "WebStatement",
                                   "Owner", "Copyright", "Artist"},
                                  {"Copyright", "Author"}},
                     date = {{0x132, 0x9003, 0x9004, 0x9010, 0x9011, 0x9012, 0x9290, 0x9291, 0x9292},
                             {55, 60, 62, 63},
                             {"CreateDate", "ModifyDate", "DateCreated", "DateTime", "DateTimeOriginal",
                              "DateTimeDigitized"},
                             {"Creation Time"}},
                     place = {.iptc = {26, 27, 90, 92, 95, 100, 101},
                              {"City", "State", "Country", "CountryCode", "Location", "LocationCreated",
                               "LocationShown", "shotLocation"}};

static bool has_number(const uint16_t *list, int number) {
    while (*list && *list != number)
        list++;
    return *list != 0;
}

static bool has_name(const char *const *list, const char *name) {
    while (*list && strcmp(*list, name) != 0)
        list++;
    return *list != NULL;
}

#define IS_KEPT(options, has, store, key)                                         \
    (((options)->keep & GPUFILTER_KEEP_COPYRIGHT && has(copyright.store, key)) || \
     ((options)->keep & GPUFILTER_KEEP_DATE && has(date.store, key)))

static bool keeps_tag(const void *user, int tag) {
    return IS_KEPT((const gpufilter_options *)user, has_number, exif, tag);
}

static bool keeps_dataset(const void *user, int record, int number) {
    const gpufilter_options *options = user;
    if (options->strip)
        return record == 2 ? !number || IS_KEPT(options, has_number, iptc, number)
                           : record == 1 && number == 90; // the version and the character set
    return record != 2 || !options->strip_gps || !has_number(place.iptc, number);
}

static bool says_something(const void *user, int record, int number) {
    if (record == 2 && number)
        *(bool *)user = true;
    return true;
}

// Drones and cameras have namespaces of their own, and DJI spells one word its own way. A place's names are
// common words, so they count only in Adobe's and IPTC's.
static bool names_position(const char *name, const char *uri) {
    static const char *const endings[] = {"latitude", "longitude", "longtitude", "altitude"};
    const char *colon = strrchr(name, ':'), *local = colon ? colon + 1 : name, *end = local + strlen(local);
    bool is_standard = strstr(uri, "ns.adobe.com/") || strstr(uri, "iptc.org/") ||
                       gf_has_prefix(name, "photoshop:") || gf_has_prefix(name, "Iptc4xmp") ||
                       gf_has_prefix(name, "xmpDM:");
    bool found = !strncasecmp(local, "GPS", 3) || (is_standard && has_name(place.xmp, local));
    for (size_t i = 0; i < GF_COUNT(endings) && !strcasestr(local, "exposure"); i++)
        found |= strlen(local) >= strlen(endings[i]) && !strcasecmp(end - strlen(endings[i]), endings[i]);
    return found && !gf_has_prefix(name, "xmlns");
}

static bool keeps_native(const void *user, gf_native_block block) {
    const gpufilter_options *options = user;
    bool is_png_text =
        block.flags & GF_IS_TEXT && block.tag > UINT16_MAX && memchr(block.data, 0, block.size);
    if (options->strip)
        return is_png_text && IS_KEPT(options, has_name, png, (const char *)block.data);
    // ImageMagick copies EXIF's and XMP's properties into PNG text, and some cameras have notes of their own.
    return !options->strip_gps ||
           (is_png_text ? !names_position((const char *)block.data, "")
                        : block.flags & GF_IS_TEXT || !memmem(block.data, block.size, "GPS", 3));
}

static bool is_property(const gf_xml *node) {
    const gf_xml *holder = node->parent;
    return holder->parent && !strcmp(holder->local, "Description") && !strcmp(holder->parent->local, "RDF") &&
           !gf_has_prefix(node->name, "xmlns") && strcmp(node->local, "about") != 0;
}

static void select_properties(gf_xmp_edit *edit, gf_xml *packet) {
    const gpufilter_options *options = edit->options;
    char resolution[32];
    snprintf(resolution, sizeof resolution, "%ld/1000", lround(options->dpi * 1000));
    for (gf_xml *node = packet; (node = gf_xml_next(packet, node));) {
        bool is_stripped =
            options->strip && is_property(node) && !IS_KEPT(options, has_name, xmp, node->local);
        if (is_stripped || (options->strip_gps && names_position(node->name, node->uri)))
            gf_xmp_remove(edit, node);
        else if (options->dpi > 0 &&
                 (!strcmp(node->local, "XResolution") || !strcmp(node->local, "YResolution")))
            gf_xmp_set(edit, node, resolution);
        else if (options->dpi > 0 && !strcmp(node->local, "ResolutionUnit"))
            gf_xmp_set(edit, node, "2");
        else
            edit->has_properties |= is_property(node);
    }
}

// What is kept is copied to a fresh block, which has no other byte of the old one.
static bool strip_exif(gf_bytes *exif, const gpufilter_options *options, gf_error *error) {
    gf_bytes old = *exif;
    gf_ifd_source source = {.data = old.data, .size = old.size};
    gf_ifd_list entries = {0};
    *exif = (gf_bytes){0};
    gf_exif_keep_tags(old, keeps_tag, options);
    gf_ifd first = gf_ifd_start(&source) ? gf_ifd_at(&source, source.first) : (gf_ifd){0};
    for (size_t i = 0; i < first.count; i++) {
        gf_ifd_entry entry = gf_ifd_entry_at(&source, first, i);
        if (keeps_tag(options, entry.tag) || entry.tag == GF_TAG_EXIF_DIRECTORY)
            gf_ifd_list_add(&entries, entry);
    }
    bool ok = gf_exif_from_entries(&source, &entries, GF_PORTABLE_EXIF_BYTES, exif, &(gf_losses){0}, error);
    gf_bytes_free(&old);
    return ok;
}

static bool strip(gf_metadata *metadata, const gpufilter_options *options, gf_error *error) {
    bool has_datasets = false;
    gf_iptc_keep(&metadata->iptc, says_something, &has_datasets);
    if (!has_datasets)
        gf_bytes_free(&metadata->iptc);
    if (gf_converts_to_srgb(options)) {
        gf_bytes_free(&metadata->icc);
        metadata->colour = (gf_colour_tags){0};
    }
    gf_bytes_free(&metadata->photoshop);
    metadata->density = (gf_density){0};
    metadata->orientation = 1;
    return strip_exif(&metadata->exif, options, error);
}

// A PNG's pixels per metre come within 0.013 of any resolution.
static bool set_resolution(gf_metadata *metadata, double dpi, gpufilter_format format, bool *edited,
                           gf_error *error) {
    if (!gf_holds_resolution(format))
        return true;
    gf_density before = metadata->density;
    *edited |= !before.per_inch || fabs(before.x - dpi) > 0.02 || fabs(before.y - dpi) > 0.02;
    metadata->density = (gf_density){dpi, dpi, true};
    gf_photoshop_drop_resolution(&metadata->photoshop);
    bool has_only_exif =
        format == GPUFILTER_FORMAT_WEBP || format == GPUFILTER_FORMAT_AVIF || format == GPUFILTER_FORMAT_JXL;
    return (!metadata->exif.size && !has_only_exif) ||
           gf_exif_set_density(&metadata->exif, metadata->density, error);
}

bool gf_select_metadata(gf_metadata *metadata, const gpufilter_options *options, gpufilter_format format,
                        bool *edited, gf_losses *losses, gf_error *error) {
    *edited = options->strip;
    if (!options->strip && !options->strip_gps && options->dpi == 0)
        return true;
    size_t size = metadata->iptc.size + metadata->native.size;
    gf_iptc_keep(&metadata->iptc, keeps_dataset, options);
    gf_metadata_keep_natives(metadata, keeps_native, options);
    *edited |= metadata->iptc.size + metadata->native.size != size;
    gf_xmp_edit edit = {.losses = losses, .options = options};
    if (!gf_xmp_apply(metadata, &edit, select_properties, format == GPUFILTER_FORMAT_JPEG, error))
        return false;
    *edited |= edit.edited && options->strip_gps;
    if (options->strip && !edit.has_properties) {
        gf_bytes_free(&metadata->xmp);
        gf_bytes_free(&metadata->xmp_extension);
    }
    if (options->strip ? !strip(metadata, options, error)
                       : options->strip_gps && !gf_exif_remove_position(&metadata->exif, edited, error))
        return false;
    return options->dpi == 0 || set_resolution(metadata, options->dpi, format, edited, error);
}
