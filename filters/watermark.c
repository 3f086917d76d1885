#include "filters/watermark.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PIXELS = 100000000, MOST_KEPT = 16, MOST_KEPT_BYTES = 64 << 20 };

typedef struct {
    gf_frame frame;
    bool linear;
} rendition;

struct gf_watermark {
    gf_frame original; // sRGB with alpha
    bool is_gray;
    // A folder's images come in few sizes. Entries are only ever added.
    pthread_mutex_t lock;
    rendition kept[MOST_KEPT];
    int kept_count;
    size_t kept_bytes;
};

static bool is_gray(const gf_frame *frame) {
    gf_shape shape = frame->shape;
    for (int y = 0; y < shape.height; y++)
        for (int i = 0; i < gf_row_samples(shape); i += 4) {
            const uint8_t *row = gf_row(frame->pixels, y);
            uint32_t green = gf_load_sample(row, i + 1, shape.depth);
            if (gf_load_sample(row, i + 3, shape.depth) && (gf_load_sample(row, i, shape.depth) != green ||
                                                            gf_load_sample(row, i + 2, shape.depth) != green))
                return false;
        }
    return true;
}

bool gf_watermark_load(const char *path, gf_watermark **mark, gf_error *error) {
    const gpufilter_config config = {sizeof config, GPUFILTER_BACKEND_CPU, .threads = 1,
                                     .max_pixels = MOST_PIXELS};
    const gpufilter_options options = {sizeof options, .channels = 4, .strip = true};
    gpufilter_context *context;
    gpufilter_image image;
    if (!(*mark = calloc(1, sizeof **mark)))
        return gf_fail_memory(error);
    pthread_mutex_init(&(*mark)->lock, NULL);
    if (gpufilter_context_new(&config, &context, error))
        return false;
    bool ok = !gpufilter_load_file(context, NULL, strcmp(path, "-") ? path : "./-", &image, &options, NULL,
                                   error) &&
              gf_frame_of(&image, "overlay", &(*mark)->original, error);
    gpufilter_context_free(context);
    if (!ok && error->status == GPUFILTER_LIMIT)
        return gf_fail(error, GPUFILTER_LIMIT, "an overlay may have at most %d megapixels",
                       MOST_PIXELS / 1000000);
    (*mark)->is_gray = ok && is_gray(&(*mark)->original);
    return ok;
}

void gf_watermark_free(gf_watermark *mark) {
    if (!mark)
        return;
    for (int i = 0; i < mark->kept_count; i++)
        gf_frame_free(&mark->kept[i].frame);
    gpufilter_free(mark->original.pixels.data);
    pthread_mutex_destroy(&mark->lock);
    free(mark);
}

static bool render(const gf_watermark *mark, const gf_program *under, rendition *wanted, gf_error *error) {
    gf_shape shape = wanted->frame.shape;
    gf_program program = {.input = mark->original.shape,
                          .shape = mark->original.shape,
                          .max_pixels = UINT64_MAX,
                          .max_table_bytes = under->max_table_bytes};
    if (!gf_check_size((uint64_t)shape.width, (uint64_t)shape.height, under->max_pixels, error) ||
        !gf_check_table_bytes(under, gf_frame_bytes(shape), error))
        return false;
    bool ok = (!wanted->linear || gf_lower_to_linear(&program, error)) &&
              gf_lower_resize(&program, shape.width, shape.height, GF_LANCZOS, error) &&
              gf_lower_type(&program, shape.channels, shape.depth, error) &&
              gf_program_apply(&program, &mark->original, &wanted->frame, error);
    gf_program_free(&program);
    return ok;
}

static bool fetch(gf_watermark *mark, rendition *wanted) {
    pthread_mutex_lock(&mark->lock);
    for (const rendition *kept = mark->kept; kept < mark->kept + mark->kept_count; kept++)
        if (kept->linear == wanted->linear && gf_same_shape(kept->frame.shape, wanted->frame.shape))
            *wanted = *kept;
    pthread_mutex_unlock(&mark->lock);
    return wanted->frame.pixels.data != NULL;
}

static bool keep(gf_watermark *mark, const rendition *made) {
    size_t bytes = gf_frame_bytes(made->frame.shape);
    pthread_mutex_lock(&mark->lock);
    bool fits = mark->kept_count < MOST_KEPT && mark->kept_bytes + bytes <= MOST_KEPT_BYTES;
    for (const rendition *kept = mark->kept; kept < mark->kept + mark->kept_count; kept++)
        fits &= kept->linear != made->linear || !gf_same_shape(kept->frame.shape, made->frame.shape);
    if (fits) {
        mark->kept[mark->kept_count++] = *made;
        mark->kept_bytes += bytes;
    }
    pthread_mutex_unlock(&mark->lock);
    return fits;
}

static int scaled_side(double side) {
    return (int)GF_CLAMP(side + 0.5, 1, GF_MAX_SIDE + 1.0);
}

bool gf_lower_watermark(gf_program *program, gf_watermark *mark, const gf_settings *settings,
                        gf_error *error) {
    gf_shape image = program->shape, own = mark->original.shape;
    if (!mark->is_gray && !gf_lower_type(program, gf_has_alpha(image) ? 4 : 3, image.depth, error))
        return false;
    rendition wanted = {{{own.width, own.height, gf_colours(program->shape) + 1, image.depth}},
                        settings->linear};
    gf_shape *shape = &wanted.frame.shape;
    if (settings->overlay_percent > 0) {
        shape->width = scaled_side(image.width * settings->overlay_percent / 100);
        shape->height = scaled_side((double)own.height * shape->width / own.width);
    }
    bool is_kept = fetch(mark, &wanted);
    if (!is_kept && !render(mark, program, &wanted, error))
        return false;
    is_kept = is_kept || keep(mark, &wanted);
    int left = gf_place_by(settings->gravity[0], image.width - shape->width) -
               settings->gravity[0] * settings->margin,
        top = gf_place_by(settings->gravity[1], image.height - shape->height) -
              settings->gravity[1] * settings->margin;
    bool ok = gf_lower_overlay(program, &wanted.frame, left, top, 1 - settings->transparency, error);
    if (!is_kept)
        gf_frame_free(&wanted.frame);
    return ok;
}
