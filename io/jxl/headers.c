// A pass over a JPEG XL file that decodes no pixels: its size, colours, frames and boxes.
#include "io/heif/survey.h"
#include "io/jxl/jxl.h"
#include "io/metadata/colour.h"

// Before 0.9, the functions for colour have an unused second argument.
#define ASK_COLOUR(function, decoder, types, ...)                                                       \
    (gf_libjxl.JxlDecoderVersion() < 9000                                                               \
         ? ((JxlDecoderStatus(*)(JxlDecoder *, void *, JxlColorProfileTarget, LIST types))(void (*)(    \
               void))gf_libjxl.function)(decoder, NULL, JXL_COLOR_PROFILE_TARGET_ORIGINAL, __VA_ARGS__) \
         : ((JxlDecoderStatus(*)(JxlDecoder *, JxlColorProfileTarget, LIST types))(                     \
                void (*)(void))gf_libjxl.function)(decoder, JXL_COLOR_PROFILE_TARGET_ORIGINAL, __VA_ARGS__))
#define LIST(...) __VA_ARGS__

enum { MOST_BOX_BYTES = 16 << 20 };

typedef struct {
    gf_reader *reader;
    JxlDecoder *decoder;
    JxlBasicInfo info;
    bool has_ended, was_jpeg;
    int stored_frames;
    gf_part box_part; // of the box that is being read, if it has room
    gf_bytes box;
} survey;

static bool take_channels(survey *self, gf_error *error) {
    int unused = (int)self->info.num_extra_channels - (self->info.alpha_bits > 0);
    for (size_t i = 0; i < self->info.num_extra_channels; i++) {
        JxlExtraChannelInfo channel;
        if (!gf_jxl_check(gf_libjxl.JxlDecoderGetExtraChannelInfo(self->decoder, i, &channel), error))
            return false;
        if (channel.type == JXL_CHANNEL_BLACK)
            return gf_fail(error, GPUFILTER_UNSUPPORTED, "a JPEG XL in CMYK cannot be read");
    }
    if (unused)
        gf_lose_named(&self->reader->losses, GF_PART_BANDS, "%d", unused);
    return true;
}

static bool take_info(survey *self, gf_error *error) {
    gf_reader *reader = self->reader;
    const JxlBasicInfo *info = &self->info;
    if (!gf_jxl_check(gf_libjxl.JxlDecoderGetBasicInfo(self->decoder, &self->info), error))
        return false;
    uint32_t bits = GF_MAX(info->bits_per_sample, info->alpha_bits);
    if (bits > 16 || info->exponent_bits_per_sample)
        gf_lose_named(&reader->losses, GF_PART_DEPTH, "it becomes 16 bits");
    else if (bits > 8 && bits < 16)
        reader->coding.bits = (int)bits;
    reader->coding.brightest = info->intensity_target;
    reader->metadata.orientation = (int)info->orientation;
    reader->plays = (int)GF_MIN(info->animation.num_loops, INT32_MAX);
    return gf_reader_set_shape(reader, info->xsize, info->ysize,
                               (int)info->num_color_channels + (info->alpha_bits > 0), bits > 8 ? 16 : 8,
                               error) &&
           take_channels(self, error);
}

// A lossy file with a profile decodes to linear light, unless it is asked for one of the colour spaces that
// it knows.
static bool take_colour(survey *self, JxlColorEncoding *wanted, gf_error *error) {
    gf_metadata *metadata = &self->reader->metadata;
    JxlColorEncoding colour;
    bool is_named = ASK_COLOUR(JxlDecoderGetColorAsEncodedProfile, self->decoder, (JxlColorEncoding *),
                               &colour) == JXL_DEC_SUCCESS;
    if (is_named && !self->info.uses_original_profile)
        *wanted = colour;
    if (is_named && gf_jxl_colour_to_code(&colour, metadata->colour.coded))
        return true;
    size_t size = 0;
    if (!gf_jxl_check(ASK_COLOUR(JxlDecoderGetICCProfileSize, self->decoder, (size_t *), &size), error) ||
        !gf_bytes_append(&metadata->icc, NULL, size, error) ||
        !gf_jxl_check(ASK_COLOUR(JxlDecoderGetColorAsICCProfile, self->decoder, (uint8_t *, size_t),
                                 metadata->icc.data, size),
                      error))
        return false;
    if (is_named || self->info.uses_original_profile)
        return true;
    bool gray = gf_colours(self->reader->shape) == 1;
    gf_libjxl.JxlColorEncodingSetToSRGB(wanted, gray);
    if (!gray && !gf_looks_like_srgb(metadata, self->reader->shape))
        wanted->primaries = self->reader->shape.depth > 8 ? JXL_PRIMARIES_2100 : JXL_PRIMARIES_P3;
    gf_bytes_free(&metadata->icc);
    return gf_jxl_colour_to_code(wanted, metadata->colour.coded);
}

// One with no duration is a layer of the next.
static bool take_frame(survey *self, gf_error *error) {
    gf_reader *reader = self->reader;
    JxlFrameHeader frame;
    if (!gf_jxl_check(gf_libjxl.JxlDecoderGetFrameHeader(self->decoder, &frame), error) ||
        !gf_check_size(GF_MAX(frame.layer_info.xsize, 1), GF_MAX(frame.layer_info.ysize, 1),
                       reader->asked.max_pixels, error))
        return false;
    if (++self->stored_frames > GF_MAX_PAGES)
        return gf_reader_set_pages(reader, self->stored_frames, error);
    // Floats for each channel, and as much again while it decodes. Frames may refer to four earlier ones.
    size_t pixels =
               GF_MAX(gf_pixel_count(reader->shape), (size_t)frame.layer_info.xsize * frame.layer_info.ysize),
           copies = self->stored_frames > 1 ? 7 : 3;
    reader->working_bytes =
        GF_MAX(reader->working_bytes,
               gf_multiply_sizes(pixels, copies * sizeof(float) * (3 + self->info.num_extra_channels)));
    self->has_ended = frame.is_last;
    if (!self->info.have_animation && !frame.is_last)
        gf_lose(&reader->losses, GF_PART_LAYERS);
    JxlAnimationHeader rate = self->info.animation;
    uint64_t ticks = (uint64_t)frame.duration * rate.tps_denominator;
    return (!frame.duration && !frame.is_last) ||
           gf_reader_add_cel(
               reader, (gf_cel){{(uint32_t)GF_MIN(ticks, UINT32_MAX), GF_MAX(rate.tps_numerator, 1)}}, error);
}

static bool end_box(survey *self, gf_error *error) {
    if (!self->box.size)
        return true;
    gf_reader *reader = self->reader;
    size_t size = self->box.size - gf_libjxl.JxlDecoderReleaseBoxBuffer(self->decoder);
    bool ok = self->box_part == GF_PART_EXIF ? gf_take_boxed_exif(reader, self->box.data, size, error)
                                             : gf_metadata_take(&reader->metadata, GF_PART_XMP,
                                                                self->box.data, size, &reader->losses, error);
    gf_bytes_free(&self->box);
    return ok;
}

static bool grow_box(survey *self, gf_error *error) {
    size_t filled = self->box.size - gf_libjxl.JxlDecoderReleaseBoxBuffer(self->decoder);
    if (filled >= MOST_BOX_BYTES)
        return gf_fail(error, GPUFILTER_LIMIT, "it has EXIF or XMP of over 16 MiB, which is the limit");
    return gf_bytes_append(&self->box, NULL, GF_MAX(self->box.size, 1 << 16), error) &&
           gf_jxl_check(gf_libjxl.JxlDecoderSetBoxBuffer(self->decoder, self->box.data + filled,
                                                         self->box.size - filled),
                        error);
}

// What would rebuild a JPEG is outdated by any change.
static bool begin_box(survey *self, gf_error *error) {
    char type[5] = "";
    if (!end_box(self, error) ||
        !gf_jxl_check(gf_libjxl.JxlDecoderGetBoxType(self->decoder, type, JXL_TRUE), error))
        return false;
    self->was_jpeg |= !strcmp(type, "jbrd");
    self->box_part = !strcmp(type, "Exif") ? GF_PART_EXIF : GF_PART_XMP;
    if (!strcmp(type, "Exif") || !strcmp(type, "xml "))
        return grow_box(self, error);
    if (!strcmp(type, "jhgm"))
        gf_lose(&self->reader->losses, GF_PART_GAIN_MAP);
    else if (strlen(type) < 4 || !strstr("JXL ,ftyp,jxlc,jxlp,jxll,jxli,jbrd,free", type))
        gf_lose_named(&self->reader->losses, GF_PART_OTHER, "a box of no known kind");
    return true;
}

static bool follow_events(survey *self, gf_jxl_stream *stream, JxlColorEncoding *wanted, gf_error *error) {
    for (JxlDecoderStatus event; gf_jxl_next_event(stream, &event, error);) {
        if (event == JXL_DEC_SUCCESS || event == JXL_DEC_NEED_MORE_INPUT)
            return (self->has_ended || gf_fail_truncated(error)) && end_box(self, error);
        if ((event == JXL_DEC_BASIC_INFO && !take_info(self, error)) ||
            (event == JXL_DEC_COLOR_ENCODING && !take_colour(self, wanted, error)) ||
            (event == JXL_DEC_FRAME && !take_frame(self, error)) ||
            (event == JXL_DEC_BOX && !begin_box(self, error)) ||
            (event == JXL_DEC_BOX_NEED_MORE_OUTPUT && !grow_box(self, error)))
            return false;
    }
    return false;
}

bool gf_jxl_read_headers(gf_reader *reader, gf_jxl_stream *stream, JxlColorEncoding *wanted,
                         gf_error *error) {
    if (!gf_jxl_restart(stream, JXL_DEC_BASIC_INFO | JXL_DEC_COLOR_ENCODING | JXL_DEC_FRAME | JXL_DEC_BOX,
                        error))
        return false;
    survey self = {reader, stream->decoder};
    wanted->color_space = JXL_COLOR_SPACE_UNKNOWN;
    gf_libjxl.JxlDecoderSetCoalescing(stream->decoder, JXL_FALSE);
    gf_libjxl.JxlDecoderSetDecompressBoxes(stream->decoder, JXL_TRUE);
    bool ok = follow_events(&self, stream, wanted, error);
    gf_libjxl.JxlDecoderReset(stream->decoder);
    gf_bytes_free(&self.box);
    gf_bytes_free(&stream->piece);
    reader->coding.lossless = self.info.uses_original_profile && !self.was_jpeg;
    if (ok || error->status != GPUFILTER_BAD_FILE || !gf_cel_count(reader))
        return ok;
    return gf_reader_salvage(reader, error);
}
