#include "io/format.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

// HEIC and AVIF share a container with video, and list their brands in its first box.
static bool has_brand(const uint8_t *head, size_t size, const char *brand) {
    for (size_t at = 8; !memcmp(head + 4, "ftyp", 4) && at + 4 <= GF_MIN(size, gf_get(head, 4, true));
         at += 4)
        if (!memcmp(head + at, brand, strlen(brand)))
            return true;
    return false;
}

static bool is_avif(const uint8_t *head, size_t size) {
    return has_brand(head, size, "avif") || has_brand(head, size, "avis");
}

static bool is_heic(const uint8_t *head, size_t size) {
    return (has_brand(head, size, "hei") || has_brand(head, size, "mif1")) && !is_avif(head, size);
}

// Two letters are weak evidence, so BMP and PNM must also go on as they should.
static bool is_bmp(const uint8_t *head, size_t size) {
    (void)size;
    uint32_t header = gf_get(head + 14, 4, false);
    return !memcmp(head, "BM", 2) && (header == 12 || (header >= 16 && header <= 124 && header % 4 == 0));
}

static bool is_pnm(const uint8_t *head, const char *kinds, const char *openings) {
    size_t gap = strspn((const char *)head + 2, " \t\r\n");
    return head[0] == 'P' && head[1] && strchr(kinds, head[1]) && gap && head[2 + gap] &&
           strchr(openings, head[2 + gap]);
}

static bool is_pgm(const uint8_t *head, size_t size) {
    (void)size;
    return is_pnm(head, "1245", "#0123456789");
}

static bool is_ppm(const uint8_t *head, size_t size) {
    (void)size;
    return is_pnm(head, "36", "#0123456789");
}

static bool is_pam(const uint8_t *head, size_t size) {
    (void)size;
    return is_pnm(head, "7", "#WHDMT");
}

#define CODED_BY(reading, writing) .reader = &gf_##reading##_reader, .writer = &gf_##writing##_writer
#ifdef GF_HAVE_WEBP
#define WEBP_CODING CODED_BY(webp, webp)
#else
#define WEBP_CODING .missing_library = "libwebp"
#endif
#ifdef GF_HAVE_TIFF
#define TIFF_CODING CODED_BY(tiff, tiff)
#else
#define TIFF_CODING .missing_library = "libtiff"
#endif
#ifdef GF_HAVE_GIF
#define GIF_CODING CODED_BY(gif, gif), .module = &gf_gif_module
#else
#define GIF_CODING .missing_library = "giflib"
#endif
#ifdef GF_HAVE_HEIC
#define HEIC_CODING .reader = &gf_heic_reader, .module = &gf_heic_module
#else
#define HEIC_CODING .missing_library = "libheif"
#endif
#ifdef GF_HAVE_AVIF
#define AVIF_CODING CODED_BY(avif, avif), .module = &gf_avif_module
#else
#define AVIF_CODING .missing_library = "libavif"
#endif
#ifdef GF_HAVE_JXL
#define JXL_CODING CODED_BY(jxl, jxl), .module = &gf_jxl_module
#else
#define JXL_CODING .missing_library = "libjxl"
#endif

static const gf_codec codecs[] = {
    [GPUFILTER_FORMAT_NONE] = {"", {""}},
    [GPUFILTER_FORMAT_JPEG] = {"JPEG",
                               {"jpg", "jpeg", "jpe", "jfif", "mpo"},
                               {{"\xFF\xD8\xFF", 3}},
                               CODED_BY(jpeg, jpeg)},
    [GPUFILTER_FORMAT_PNG] = {"PNG", {"png", "apng"}, {{"\x89PNG", 4}}, CODED_BY(png, png)},
    [GPUFILTER_FORMAT_WEBP] = {"WebP", {"webp"}, {{"WEBPVP8", 7, 8}}, WEBP_CODING},
    [GPUFILTER_FORMAT_TIFF] = {"TIFF",
                               {"tiff", "tif"},
                               {{"II*\0", 4}, {"MM\0*", 4}, {"II+\0", 4}, {"MM\0+", 4}},
                               TIFF_CODING},
    [GPUFILTER_FORMAT_BMP] = {"BMP", {"bmp"}, .recognises = is_bmp, CODED_BY(bmp, bmp)},
    [GPUFILTER_FORMAT_TGA] = {"TGA", {"tga"}, .known_by_name = true, .writer = &gf_tga_writer},
    [GPUFILTER_FORMAT_PGM] = {"PGM", {"pgm"}, .recognises = is_pgm, .family = "PNM", CODED_BY(pnm, pgm)},
    [GPUFILTER_FORMAT_PPM] =
        {"PPM", {"ppm", "pnm"}, .recognises = is_ppm, .family = "PNM", CODED_BY(pnm, ppm)},
    [GPUFILTER_FORMAT_PAM] = {"PAM", {"pam"}, .recognises = is_pam, .family = "PNM", CODED_BY(pnm, pam)},
    [GPUFILTER_FORMAT_GIF] = {"GIF", {"gif"}, {{"GIF87a", 6}, {"GIF89a", 6}}, GIF_CODING},
    [GPUFILTER_FORMAT_HEIC] =
        {"HEIC", {"heic", "heif", "hif"}, .recognises = is_heic, HEIC_CODING, .turns_itself = true},
    [GPUFILTER_FORMAT_AVIF] =
        {"AVIF", {"avif", "avifs"}, .recognises = is_avif, AVIF_CODING, .turns_itself = true},
    [GPUFILTER_FORMAT_JXL] =
        {"JPEG XL", {"jxl"}, {{"\xFF\x0A", 2}, {"JXL \r\n", 6, 4}}, JXL_CODING, .turns_itself = true},
    [GPUFILTER_FORMAT_CAMERA_RAW] = {"camera raw",
                                     {"dng", "cr2", "cr3", "crw", "nef", "nrw", "arw", "sr2",
                                      "srf", "orf", "rw2", "rwl", "raf", "pef", "srw", "3fr",
                                      "erf", "mef", "mos", "iiq", "dcr", "kdc"},
                                     .known_by_name = true,
                                     .passes_for = GPUFILTER_FORMAT_TIFF},
};

const gf_codec *gf_codec_of(gpufilter_format format) {
    return &codecs[format];
}

// Whatever the locale.
static char lower_case(char letter) {
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

static bool equals_ignoring_case(const char *text, const char *lower) {
    for (; *lower; text++, lower++)
        if (lower_case(*text) != *lower)
            return false;
    return !*text;
}

gpufilter_format gpufilter_format_named(const char *name) {
    for (size_t format = 1; format < GF_COUNT(codecs); format++)
        for (const char *const *extension = codecs[format].extensions; *extension; extension++)
            if (equals_ignoring_case(name, *extension))
                return (gpufilter_format)format;
    return GPUFILTER_FORMAT_NONE;
}

gpufilter_format gpufilter_format_of_path(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot ? gpufilter_format_named(dot + 1) : GPUFILTER_FORMAT_NONE;
}

const char *gpufilter_format_extension(gpufilter_format format) {
    return (size_t)format < GF_COUNT(codecs) ? codecs[format].extensions[0] : "";
}

typedef struct {
    char text[200];
} phrase;

// Those that are read, by their names, or those that are written, as --format takes them.
static phrase list_formats(bool writing) {
    const char *names[GF_COUNT(codecs)];
    size_t count = 0, length = 0;
    for (const gf_codec *codec = codecs; codec < codecs + GF_COUNT(codecs); codec++) {
        const char *name = codec->family && !writing ? codec->family : codec->name;
        name = writing && strchr(name, ' ') ? codec->extensions[0] : name;
        bool listed = writing ? codec->writer != NULL : codec->reader != NULL;
        if (listed && (!count || strcmp(name, names[count - 1]) != 0))
            names[count++] = name;
    }
    phrase list;
    for (size_t i = 0; i < count; i++)
        length += (size_t)snprintf(list.text + length, sizeof list.text - length, "%s%s",
                                   !i              ? ""
                                   : i + 1 < count ? ", "
                                                   : " or ",
                                   names[i]);
    for (size_t i = 0; writing && i < length; i++)
        list.text[i] = lower_case(list.text[i]);
    return list;
}

bool gf_format_check(gpufilter_format format, bool writing, gf_error *error) {
    if (!format || (size_t)format >= GF_COUNT(codecs))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "unknown format; use %s", list_formats(true).text);
    const gf_codec *info = &codecs[format];
    if (writing ? info->writer != NULL : info->reader != NULL)
        return !info->module || gf_module_load(info->module, error);
    if (info->missing_library)
        return gf_fail(error, GPUFILTER_UNSUPPORTED, "%s needs %s, " GF_BUILD_AGAIN, info->name,
                       info->missing_library);
    return gf_fail(error, GPUFILTER_UNSUPPORTED,
                   writing ? "%s cannot be written; choose another format with --format"
                           : "%s cannot be read; convert it to PNG, JPEG or TIFF first",
                   info->name);
}

gpufilter_status gpufilter_format_check(gpufilter_format format, bool writing, gpufilter_error *error) {
    gf_error failure;
    return gf_conclude(gf_format_check(format, writing, &failure), &failure, error);
}

static bool matches(const gf_codec *codec, const uint8_t *head, size_t size) {
    for (size_t i = 0; i < GF_COUNT(codec->signatures) && codec->signatures[i].size; i++) {
        gf_signature mark = codec->signatures[i];
        if (size >= mark.offset + mark.size && !memcmp(head + mark.offset, mark.bytes, mark.size))
            return true;
    }
    return codec->recognises && codec->recognises(head, size);
}

gpufilter_format gf_format_sniff(gf_file *file, const char *path) {
    uint8_t head[GF_HEAD_BYTES + 1] = {0};
    size_t size = GF_MIN(file->size, GF_HEAD_BYTES);
    size = gf_read_at(file, 0, head, size) ? size : 0;
    gpufilter_format format = GPUFILTER_FORMAT_NONE, named = path ? gpufilter_format_of_path(path) : format;
    for (size_t i = 1; i < GF_COUNT(codecs) && !format; i++)
        if (matches(&codecs[i], head, size))
            format = (gpufilter_format)i;
    return codecs[named].known_by_name && (!format || format == codecs[named].passes_for) ? named : format;
}

bool gf_fail_unrecognised(const char *path, gf_error *error) {
    gpufilter_format named = path ? gpufilter_format_of_path(path) : GPUFILTER_FORMAT_NONE;
    if (named)
        return gf_fail(error, GPUFILTER_BAD_FILE,
                       "not an image: it is named as %s, but its signature is missing or damaged",
                       codecs[named].name);
    return gf_fail(error, GPUFILTER_BAD_FILE, "not a %s image", list_formats(false).text);
}

gpufilter_format gpufilter_format_of_bytes(const void *start, size_t size) {
    gf_file file = gf_file_over(start, start ? size : 0);
    return gf_format_sniff(&file, NULL);
}

gpufilter_format gpufilter_format_of_file(const char *path) {
    struct stat status;
    int descriptor =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return GPUFILTER_FORMAT_NONE;
    gf_file file = gf_file_on_disk(descriptor, 0, (uint64_t)status.st_size);
    gpufilter_format format = gf_format_sniff(&file, path);
    gf_file_close(&file);
    return format;
}
