// A pair's pictures for the report, as JSON with data URLs.
#include "app/diff.h"

#include <math.h>
#include <stdlib.h>

enum {
    PICTURES = 3,              // A, B and the heat map
    WORST = 25,                // so many pairs may take
    WORST_BYTES = 2000000,     // this much for each picture,
    REST_BYTES = 100000000,    // and the rest share this
    MOST_PIXELS = 40000000,    // that a browser shows with ease
    PHOTO_PIXELS_PER_BYTE = 3, // in a JPEG
    CLOSE_UP_WIDTH = 160,      // three of these fit a laptop's screen at twice their size
    CLOSE_UP_HEIGHT = 72,
    CLOSE_UP_MARGIN = 14,
};

static const char *const picture_names[PICTURES] = {"a", "b", "map"};

static int least(int a, int b) {
    return a < b ? a : b;
}

static void print_data_url(FILE *to, gpufilter_bytes picture) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *bytes = picture.data;
    putc('"', to);
    if (picture.size)
        fprintf(to, "data:image/%s;base64,", *bytes == 0xFF ? "jpeg" : "png");
    for (size_t at = 0; at < picture.size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < picture.size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(at + i <= picture.size ? digits[group >> (18 - 6 * i) & 63] : '=', to);
    }
    putc('"', to);
}

// A smaller heat map keeps every difference, which is brighter than what surrounds it. Empty after a failure.
static gpufilter_bytes encode(const comparison *all, const gpufilter_image *image, bool is_map, int shrink,
                              gpufilter_format format) {
    int width = (image->width + shrink - 1) / shrink, height = (image->height + shrink - 1) / shrink;
    char *text = shrink == 1 ? formatted("%s", "")
                 : is_map    ? formatted("--dilate %d --resize %dx%d!,nearest", shrink / 2, width, height)
                             : formatted("--resize %dx%d!,box", width, height);
    gpufilter_options options = {
        .size = sizeof options, .batch_size = all->count, .depth = 8, .format = format, .subsampling = 444};
    gpufilter_chain *chain;
    gpufilter_bytes bytes = {0};
    if (!gpufilter_chain_parse(text, &chain, NULL))
        gpufilter_save_bytes(all->context, chain, image, &bytes, &options, NULL, NULL);
    gpufilter_chain_free(chain);
    free(text);
    return bytes;
}

// Whole and lossless, unless that would swell the page. Returns whether it is.
static bool print_picture(FILE *to, const comparison *all, const gpufilter_image *image, bool is_map,
                          size_t allowance) {
    double pixels = (double)image->width * image->height;
    gpufilter_bytes bytes = {0};
    if (pixels <= MOST_PIXELS)
        bytes = encode(all, image, is_map, 1, GPUFILTER_FORMAT_PNG);
    bool is_exact = bytes.size && bytes.size <= allowance;
    if (!is_exact) {
        bool is_opaque = image->channels % 2;
        double room = is_opaque ? (double)allowance * PHOTO_PIXELS_PER_BYTE : (double)allowance / 2;
        gpufilter_free(bytes.data);
        bytes = encode(all, image, is_map, (int)ceil(sqrt(pixels / room)),
                       is_opaque ? GPUFILTER_FORMAT_JPEG : GPUFILTER_FORMAT_PNG);
    }
    print_data_url(to, bytes);
    gpufilter_free(bytes.data);
    return is_exact;
}

static uint8_t *pixel_at(const gpufilter_image *image, int x, int y) {
    return (uint8_t *)image->pixels + (size_t)y * image->stride +
           (size_t)x * (size_t)(image->channels * image->depth / 8);
}

// Starts `margin` before `start`, and stays within the image.
static void place(int start, int wanted, int side, int32_t *at, int32_t *length) {
    *length = least(wanted, side);
    *at = least(start > CLOSE_UP_MARGIN ? start - CLOSE_UP_MARGIN : 0, side - *length);
}

// Of a large box it shows the part where its top row first differs, since its corner may not.
static gpufilter_box close_up_of(gpufilter_box box, const gpufilter_image *map) {
    int width = least(box.width + 2 * CLOSE_UP_MARGIN, CLOSE_UP_WIDTH), left = box.x;
    int last_left = box.x + box.width + 2 * CLOSE_UP_MARGIN - width;
    while (left < last_left && *pixel_at(map, left, box.y) != 255)
        left++;
    gpufilter_box view;
    place(left, width, map->width, &view.x, &view.width);
    place(box.y, least(box.height + 2 * CLOSE_UP_MARGIN, CLOSE_UP_HEIGHT), map->height, &view.y,
          &view.height);
    return view;
}

// Returns the bytes that it took.
static size_t print_crops(FILE *to, const comparison *all, const gpufilter_image *const *images,
                          gpufilter_box view) {
    size_t size = 0;
    for (int i = 0; i < PICTURES; i++) {
        gpufilter_image part = *images[i];
        part.width = least(view.width, part.width - view.x);
        part.height = least(view.height, part.height - view.y);
        gpufilter_bytes bytes = {0};
        if (part.width > 0 && part.height > 0) {
            part.pixels = pixel_at(images[i], view.x, view.y);
            bytes = encode(all, &part, false, 1, GPUFILTER_FORMAT_PNG);
        }
        fprintf(to, ",\"%s\":", picture_names[i]);
        print_data_url(to, bytes);
        size += bytes.size;
        gpufilter_free(bytes.data);
    }
    return size;
}

char *draw_preview(const comparison *all, size_t rank, size_t count, const gpufilter_diff_result *result,
                   const gpufilter_image *a, const gpufilter_image *b) {
    const gpufilter_image *images[PICTURES] = {a, b, &result->heatmap};
    size_t share = REST_BYTES / PICTURES / count, size;
    size_t allowance = rank < WORST || share > WORST_BYTES ? WORST_BYTES : share + 1;
    char *text;
    FILE *to = open_memory(&text, &size);
    bool is_exact = true;
    for (int i = 0; i < (result->same ? 1 : PICTURES); i++) {
        fprintf(to, "%s\"%s\":", i ? "," : "{", picture_names[i]);
        is_exact &= print_picture(to, all, images[i], i == PICTURES - 1, allowance);
    }
    fprintf(to, ",\"exact\":%s,\"size\":[%d,%d],\"close_ups\":[", is_exact ? "true" : "false",
            result->heatmap.width, result->heatmap.height);
    size_t cropped = 0;
    for (int i = 0; i < result->box_count; i++) {
        gpufilter_box view = close_up_of(result->boxes[i], &result->heatmap);
        fprintf(to, "%s{\"view\":[%d,%d,%d,%d]", i ? "," : "", view.x, view.y, view.width, view.height);
        if (!is_exact && cropped < PICTURES * allowance)
            cropped += print_crops(to, all, images, view);
        putc('}', to);
    }
    fputs("]}", to);
    fclose(to);
    return text;
}
