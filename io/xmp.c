// Properties are found by their customary prefixes, which every common writer uses.
#include "io/xmp.h"

#include <string.h>

#define SPACE " \t\r\n"

typedef struct {
    const char *start, *value, *value_end, *end;
} property;

// `at` points to the name, in ` name="value"`, `<name>value</name>` or `<name/>`.
static bool parse(const char *at, const char *name, property *found) {
    const char *after = at + strlen(name);
    if (strchr(SPACE, at[-1])) {
        after += strspn(after, SPACE);
        if (*after++ != '=')
            return false;
        after += strspn(after, SPACE);
        const char *close = *after == '"' || *after == '\'' ? strchr(after + 1, *after) : NULL;
        if (close)
            *found = (property){at, after + 1, close, close + 1};
        return close != NULL;
    }
    const char *open_end = at[-1] == '<' && *after && strchr(SPACE "/>", *after) ? strchr(after, '>') : NULL;
    if (!open_end)
        return false;
    if (open_end[-1] == '/') {
        *found = (property){at - 1, NULL, NULL, open_end + 1};
        return true;
    }
    char closing[64];
    int length = snprintf(closing, sizeof closing, "</%s>", name);
    const char *close = strstr(open_end, closing);
    if (close)
        *found = (property){at - 1, open_end + 1, close, close + length};
    return close != NULL;
}

// Sets a property that is present, or removes it when `value` is NULL.
static bool edit(gf_bytes *xmp, const char *name, const char *value, gf_error *error) {
    enum { MAX_MATCHES = 64 }; // keeps the time linear in a hostile packet's size
    const char *text = (const char *)xmp->data, *copied = text, *at = text + 1;
    gf_bytes edited = {0};
    bool ok = true;
    for (int matches = 0; ok && matches < MAX_MATCHES && (at = strstr(at, name)); matches++) {
        property found = {0};
        if (!parse(at++, name, &found) || found.start < copied)
            continue;
        bool set = value && found.value;
        ok = gf_bytes_append(&edited, copied, (size_t)((set ? found.value : found.start) - copied), error) &&
             (!set || gf_bytes_append(&edited, value, strlen(value), error));
        copied = set ? found.value_end : found.end;
        at = found.end;
    }
    if (ok && copied != text) {
        ok = gf_bytes_append(&edited, copied, xmp->size - (size_t)(copied - text), error);
        gf_bytes old = *xmp;
        *xmp = edited;
        edited = old;
    }
    gf_bytes_free(&edited);
    return ok;
}

bool gf_xmp_update(gf_bytes *xmp, gf_shape output, bool oriented, bool has_profile, gf_error *error) {
    char width[16], height[16];
    snprintf(width, sizeof width, "%d", output.width);
    snprintf(height, sizeof height, "%d", output.height);
    const struct {
        bool applies;
        const char *name, *value;
    } edits[] = {
        {oriented, "tiff:Orientation", "1"},
        {true, "tiff:ImageWidth", width},
        {true, "tiff:ImageLength", height},
        {true, "exif:PixelXDimension", width},
        {true, "exif:PixelYDimension", height},
        {true, "photoshop:ColorMode", gf_colours(output) == 1 ? "1" : "3"},
        {!has_profile, "photoshop:ICCProfile", NULL},
        {true, "xmp:Thumbnails", NULL},
        {true, "xap:Thumbnails", NULL},
        // These announce a gain map or a video after the image, which is not carried over.
        {true, "Container:Directory", NULL},
        {true, "GContainer:Directory", NULL},
        {true, "hdrgm:Version", NULL},
        {true, "GCamera:MotionPhoto", "0"},
        {true, "GCamera:MicroVideo", "0"},
    };
    for (size_t i = 0; i < GF_COUNT(edits) && xmp->size; i++)
        if (edits[i].applies && !edit(xmp, edits[i].name, edits[i].value, error))
            return false;
    return true;
}
