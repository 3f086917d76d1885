// A packet that needs no correction keeps its bytes.
#include "io/metadata/xmp.h"
#include "io/metadata/hidden_pictures.h"
#include "io/metadata/xmp_edit.h"

#include <string.h>

// A namespace is known by its URI, or by its customary prefix.
typedef struct {
    const char *prefix, *uri;
} space;

static const space TIFF = {"tiff:", "http://ns.adobe.com/tiff/1.0/"},
                   EXIF = {"exif:", "http://ns.adobe.com/exif/1.0/"},
                   PHOTOSHOP = {"photoshop:", "http://ns.adobe.com/photoshop/1.0/"},
                   PANORAMA = {"GPano:", "http://ns.google.com/photos/1.0/panorama/"},
                   CAMERA = {"GCamera:", "http://ns.google.com/photos/1.0/camera/"},
                   CONTAINER = {"Container:", "http://ns.google.com/photos/1.0/container/"},
                   GAIN_MAP = {"hdrgm:", "http://ns.adobe.com/hdr-gain-map/1.0/"},
                   APPLES_GAIN_MAP = {"HDRGainMap:", "http://ns.apple.com/HDRGainMap/1.0/"};
// These hold pictures or sound of their own, or describe those that followed the image in its file.
static const space attachments[] = {{"GImage:", "http://ns.google.com/photos/1.0/image/"},
                                    {"GDepth:", "http://ns.google.com/photos/1.0/depthmap/"},
                                    {"GAudio:", "http://ns.google.com/photos/1.0/audio/"},
                                    {"GFocus:", "http://ns.google.com/photos/1.0/focus/"},
                                    {"Device:", "http://ns.google.com/photos/dd/1.0/device/"},
                                    {"GContainer:", "http://ns.google.com/photos/1.0/container/"}};

static bool is_in(const gf_xml *node, space where) {
    return !strcmp(node->uri, where.uri) || gf_has_prefix(node->name, where.prefix);
}

static bool is(const gf_xml *node, space where, const char *local) {
    return !strcmp(node->local, local) && is_in(node, where);
}

const char *gf_xmp_text(gf_xml *property) {
    const gf_xml *value = gf_xml_value(property);
    return value ? (const char *)value->text.data : "";
}

void gf_xmp_remove(gf_xmp_edit *edit, gf_xml *property) {
    if (property)
        edit->edited = property->removed = true;
}

void gf_xmp_set(gf_xmp_edit *edit, gf_xml *property, const char *text) {
    gf_xml *value = gf_xml_value(property);
    gf_bytes fresh = {0};
    if (!value || !strcmp(gf_xmp_text(property), text) ||
        !gf_bytes_append(&fresh, text, strlen(text), &edit->failure))
        return;
    gf_bytes_free(&value->text);
    value->text = fresh;
    edit->edited = true;
}

static void set_number(gf_xmp_edit *edit, gf_xml *property, int number) {
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    gf_xmp_set(edit, property, text);
}

static bool is_attachment(const gf_xml *node) {
    for (size_t i = 0; i < GF_COUNT(attachments); i++)
        if (is_in(node, attachments[i]))
            return true;
    return false;
}

static bool describes_gain_map(const gf_xml *node) {
    return is_in(node, CONTAINER) || is_in(node, GAIN_MAP) || is_in(node, APPLES_GAIN_MAP);
}

// Google's directory lists what the file holds, in order, with each one's length.
static void correct_directory(gf_xmp_edit *edit, gf_xml *directory) {
    const gf_xml *list = gf_xml_find(directory, "Seq");
    for (gf_xml *entry = list ? list->first : NULL; entry; entry = entry->next) {
        const char *role = entry->kind == GF_XML_ELEMENT ? gf_xmp_text(gf_xml_find(entry, "Semantic")) : NULL;
        if (role && !strcmp(role, "GainMap"))
            set_number(edit, gf_xml_find(entry, "Length"), (int)edit->gain_map_bytes);
        else if (role && !strcmp(role, "Primary"))
            gf_xmp_set(edit, gf_xml_find(entry, "Length"), "0");
        else if (role)
            gf_xmp_remove(edit, entry);
        if (role)
            gf_xmp_remove(edit, gf_xml_find(entry, "Padding"));
    }
}

static bool is_picture(gf_xml *node) {
    const char *text = gf_xmp_text(node);
    return gf_has_prefix(text + strspn(text, " \t\r\n"), "/9j/") ||
           gf_holds_picture((const uint8_t *)text, strlen(text));
}

static bool holds_data(gf_xml *property) {
    for (gf_xml *node = property; node; node = gf_xml_next(property, node))
        if ((!strcmp(node->local, "Data") && *gf_xmp_text(node)) || is_picture(node))
            return true;
    return false;
}

static bool is_outdated(const gf_xmp_edit *edit, const gf_xml *node) {
    const gf_change *change = edit->change;
    return !strcmp(node->local, "Thumbnails") || !strcmp(node->local, "PageInfo") ||
           (!edit->has_profile && is(node, PHOTOSHOP, "ICCProfile")) ||
           (!gf_keeps_positions(change) &&
            (is(node, EXIF, "SubjectArea") || is(node, EXIF, "SubjectLocation"))) ||
           (is_in(node, CAMERA) &&
            (gf_has_prefix(node->local, "MotionPhoto") || gf_has_prefix(node->local, "MicroVideo"))) ||
           (is_in(node, PANORAMA) && change->scale[0] < 0 &&
            (strstr(node->local, "Heading") || strstr(node->local, "Roll")));
}

static void correct(gf_xmp_edit *edit, gf_xml *node) {
    gf_shape output = edit->change->output;
    if (is(node, CAMERA, "MotionPhoto") || is(node, CAMERA, "MicroVideo")) {
        gf_xmp_set(edit, node, "0");
    } else if (is_outdated(edit, node)) {
        gf_xmp_remove(edit, node);
    } else if (edit->gain_map_bytes && describes_gain_map(node) && !is_picture(node)) {
        if (!strcmp(node->local, "Directory"))
            correct_directory(edit, node);
    } else if (is_attachment(node) || describes_gain_map(node) || is_picture(node)) {
        if (holds_data(node))
            gf_lose_named(edit->losses, GF_PART_ATTACHMENT, "%s", node->name);
        gf_xmp_remove(edit, node);
    } else if (edit->turned && is(node, TIFF, "Orientation")) {
        gf_xmp_set(edit, node, "1");
    } else if (is(node, TIFF, "ImageWidth") || is(node, EXIF, "PixelXDimension")) {
        set_number(edit, node, output.width);
    } else if (is(node, TIFF, "ImageLength") || is(node, EXIF, "PixelYDimension")) {
        set_number(edit, node, output.height);
    } else if (is(node, PHOTOSHOP, "ColorMode")) {
        set_number(edit, node, gf_colours(output) == 1 ? 1 : 3);
    } else {
        gf_xmp_move_region(edit, node);
    }
}

static void swap_resolutions(gf_xmp_edit *edit, const gf_xml *packet) {
    gf_xml *x = gf_xml_value(gf_xml_find(packet, "XResolution")),
           *y = gf_xml_value(gf_xml_find(packet, "YResolution"));
    if (!x || !y || !strcmp((const char *)x->text.data, (const char *)y->text.data))
        return;
    gf_bytes held = x->text;
    x->text = y->text;
    y->text = held;
    edit->edited = true;
}

static void correct_all(gf_xmp_edit *edit, gf_xml *packet) {
    bool on_sphere = gf_keeps_positions(edit->change) || gf_xmp_move_panorama(edit, packet);
    if (edit->change->transposed)
        swap_resolutions(edit, packet);
    for (gf_xml *node = packet; (node = gf_xml_next(packet, node));)
        if (!on_sphere && is_in(node, PANORAMA))
            gf_xmp_remove(edit, node);
        else
            correct(edit, node);
}

static bool rewrite(gf_bytes *bytes, const gf_xml *packet, gf_error *error) {
    gf_bytes_free(bytes);
    return gf_xml_write(packet, bytes, error);
}

// Cameras pad a packet with NULs or with whatever their buffer held. One that cannot be read cannot be
// vouched for, and is dropped.
static bool parse(gf_bytes *bytes, gf_xml **packet, gf_losses *losses, gf_error *error) {
    *packet = NULL;
    if (!bytes->size)
        return true;
    const char *text = (const char *)bytes->data, *end = strstr(text, "<?xpacket end"),
               *start = strchr(text, '<');
    end = end && strstr(end, "?>") ? strstr(end, "?>") + 2 : text + strlen(text);
    bool wide = strlen(text) < 4 && bytes->size > 4; // UTF-16
    if (wide)
        end = text + bytes->size;
    if (wide || !start || start > end)
        start = text;
    if (!gf_xml_parse(start, (size_t)(end - start), packet, error))
        return false;
    if (*packet && wide)
        return rewrite(bytes, *packet, error);
    if (!*packet && start + strspn(start, " \t\r\n") < end)
        gf_lose_named(losses, GF_PART_XMP, "not well formed");
    bytes->size = *packet ? (size_t)(end - text) : 0;
    bytes->data[bytes->size] = 0;
    return true;
}

// An extension is named by its digest, so one that has changed joins the main packet, if there is room.
static bool join(gf_metadata *metadata, gf_xml *packet, gf_xml *extension, size_t room, gf_losses *losses,
                 gf_error *error) {
    gf_xml *to = gf_xml_find(packet, "RDF"), *from = gf_xml_find(extension, "RDF");
    gf_bytes joined = {0};
    bool ok = !to || !from || (gf_xml_adopt(to, from, error) && gf_xml_write(packet, &joined, error));
    if (ok && joined.size && joined.size <= room) {
        gf_bytes_free(&metadata->xmp);
        metadata->xmp = joined;
        return true;
    }
    gf_lose_named(losses, GF_PART_XMP, "its extension");
    gf_bytes_free(&joined);
    return ok;
}

bool gf_xmp_apply(gf_metadata *metadata, gf_xmp_edit *edit, void (*pass)(gf_xmp_edit *edit, gf_xml *packet),
                  bool may_extend, gf_error *error) {
    gf_xmp_edit later = *edit;
    gf_losses *losses = edit->losses;
    gf_xml *packet, *extension = NULL;
    bool ok = parse(&metadata->xmp, &packet, losses, error) &&
              parse(&metadata->xmp_extension, &extension, losses, error);
    if (ok && packet)
        pass(edit, packet);
    if (ok && extension)
        pass(&later, extension);
    if (edit->failure.status || later.failure.status)
        ok = gf_fail_memory(error);
    bool stays_apart = packet && extension && may_extend && !later.edited;
    if (!stays_apart) {
        gf_xmp_remove(edit, gf_xml_find(packet, "HasExtendedXMP"));
        gf_bytes_free(&metadata->xmp_extension);
    }
    if (ok && edit->edited)
        ok = rewrite(&metadata->xmp, packet, error);
    if (ok && extension && !stays_apart)
        ok = join(metadata, packet, extension, may_extend ? GF_MAX_JPEG_XMP : SIZE_MAX, losses, error);
    edit->edited |= later.edited;
    edit->has_properties |= later.has_properties;
    gf_xml_free(packet);
    gf_xml_free(extension);
    return ok;
}

bool gf_xmp_update(gf_metadata *metadata, const gf_change *change, bool turned, bool may_extend,
                   gf_losses *losses, gf_error *error) {
    gf_xmp_edit edit = {change, turned, metadata->icc.size > 0, losses, metadata->gain_map.size};
    return gf_xmp_apply(metadata, &edit, correct_all, may_extend, error);
}
