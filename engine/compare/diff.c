// gpufilter_diff: takes two sources through their pages, within the context's memory.
#include "engine/compare/compare.h"
#include "engine/compare/side.h"
#include "engine/pages.h"
#include "engine/request.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    gpufilter_context *context;
    gpufilter_diff_rules rules;
    gf_comparison how;
    gf_side sides[2];
    bool are_identical; // byte for byte, so the first is only checked
    gf_patience patience;
    size_t reserved;

    gpufilter_diff_result result;
    uint64_t pixels_read;
    double mean_square, dissimilarity; // sums over the pages
    bool colours_differ, timing_differs;
    gpufilter_box boxes[GPUFILTER_MAX_BOXES];
} diff;

static bool take_rules(diff *self, const gpufilter_diff_rules *callers, gf_error *error) {
    gpufilter_diff_rules *rules = &self->rules;
    gf_import_struct(rules, sizeof *rules, callers);
    if (!(rules->tolerance >= 0))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the tolerance must be 0 or more");
    if (!(rules->allow_percent >= 0 && rules->allow_percent <= 100))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the share of pixels must be from 0 to 100 percent");
    for (size_t i = 0; i < rules->ignore_count; i++)
        if (!rules->ignore || rules->ignore[i].width < 1 || rules->ignore[i].height < 1)
            return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "a region to ignore needs a width and a height");
    self->how = (gf_comparison){rules->tolerance, false, rules->ignore_antialiasing, rules->ignore,
                                rules->ignore_count};
    return gf_check_range(rules->draw, 0, GPUFILTER_DRAW_ALWAYS, "draw", error);
}

static bool open_sides(diff *self, const gpufilter_source *const *sources, gf_error *error) {
    const gpufilter_diff_rules *rules = &self->rules;
    gpufilter_options options = {.size = sizeof options,
                                 .batch_size = rules->batch_size,
                                 .no_orient = rules->no_orient,
                                 .strip = rules->srgb,
                                 .deadline = rules->deadline,
                                 .range = {rules->range[0], rules->range[1]}};
    for (int i = 0; i < 2; i++) {
        if (!sources[i])
            return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "a source is NULL");
        if (!gf_side_open(&self->sides[i], self->context, sources[i], &options, error))
            return false;
        self->result.pages[i] = self->sides[i].pages;
    }
    return true;
}

static bool have_same_bytes(gf_input *a, gf_input *b) {
    gf_file *first = &a->source.file, *second = &b->source.file;
    bool same = !gf_input_is_picture(a) && !gf_input_is_picture(b) && first->size == second->size;
    uint8_t blocks[2][1 << 14];
    for (uint64_t at = 0; same && at < first->size; at += sizeof *blocks) {
        size_t size = GF_MIN(first->size - at, sizeof *blocks);
        same = !gf_cancelled() && gf_read_at(first, at, blocks[0], size) &&
               gf_read_at(second, at, blocks[1], size) && !memcmp(blocks[0], blocks[1], size);
    }
    return same;
}

static void release(diff *self) {
    if (self->reserved)
        gf_budget_return(&self->context->budget, self->reserved);
    self->reserved = 0;
}

// It is kept from page to page, since an animation's decoder holds memory meanwhile.
static bool reserve(diff *self, size_t bytes, gf_error *error) {
    if (bytes <= self->reserved)
        return true;
    release(self);
    if (!gf_check_host_room(self->context, bytes, error))
        return false;
    if (!gf_budget_reserve(&self->context->budget, bytes, self->patience))
        return gf_check_cancelled(error);
    self->reserved = bytes;
    return true;
}

static gf_shape map_shape(const diff *self) {
    gf_shape a = self->sides[0].rows.shape, b = self->sides[1].rows.shape;
    return (gf_shape){GF_MAX(a.width, b.width), GF_MAX(a.height, b.height), 3, 8};
}

// Frames are all of one size, so their total is known from the start.
static bool check_total(diff *self, gf_error *error) {
    const gf_side *side = self->sides;
    uint64_t pixels = gf_pixel_count(map_shape(self));
    bool animated = gf_is_animated(&side->input.decoder.reader);
    self->pixels_read += pixels;
    return side->pages == 1 ||
           gf_check_total(&side->job, animated,
                          animated ? gf_multiply_sizes(pixels, (size_t)side->pages) : self->pixels_read,
                          error);
}

static void compare_descriptions(diff *self, int page) {
    const gf_reader *a = &self->sides[0].input.decoder.reader, *b = &self->sides[1].input.decoder.reader;
    if (!self->colours_differ && !gf_same_colour_description(&a->metadata, &b->metadata))
        self->colours_differ =
            !gf_looks_like_srgb(&a->metadata, a->shape) || !gf_looks_like_srgb(&b->metadata, b->shape);
    if (gf_is_animated(a) && gf_is_animated(b))
        self->timing_differs |= a->plays != b->plays || gf_seconds(gf_cel_at(a, page)->duration) !=
                                                            gf_seconds(gf_cel_at(b, page)->duration);
}

static bool compare_bands(diff *self, gf_difference *found, gf_error *error) {
    gf_side *a = &self->sides[0], *b = &self->sides[1];
    int height = map_shape(self).height;
    for (int top = 0; top < height; top += GF_BAND_ROWS) {
        gf_span rows = {top, GF_MIN(top + GF_BAND_ROWS, height)};
        gf_span reach = {rows.top - GF_COMPARE_REACH, rows.bottom + GF_COMPARE_REACH};
        if (!gf_check_cancelled(error) || !gf_side_fetch(a, reach, error))
            return false;
        if (self->are_identical)
            continue;
        if (!gf_side_fetch(b, reach, error))
            return false;
        gf_compare_rows(&a->rows, &b->rows, &self->how, rows, found);
        if (!gf_add_dissimilarity(&a->rows, &b->rows, &self->how, rows, found, error))
            return false;
    }
    return gf_check_cancelled(error);
}

// The nudge lets a decimal such as 0.29% of 10,000 be 29, as it is on paper.
static bool is_allowed(const gpufilter_diff_rules *rules, gf_shape shape, uint64_t pixels) {
    double share = rules->allow_percent / 100 * (double)gf_pixel_count(shape);
    return pixels <= GF_MAX(rules->allow_pixels, (uint64_t)(share + 1e-6));
}

static void record_page(diff *self, int page, gf_difference *found) {
    gpufilter_diff_result *result = &self->result;
    gf_shape a = self->sides[0].rows.shape, b = self->sides[1].rows.shape;
    bool differs = a.width != b.width || a.height != b.height || !is_allowed(&self->rules, a, found->pixels);
    if (!page || (differs && !result->differing_pages)) {
        result->page = page + 1;
        memcpy(result->widths, (int32_t[]){a.width, b.width}, sizeof result->widths);
        memcpy(result->heights, (int32_t[]){a.height, b.height}, sizeof result->heights);
        gf_clusters_finish(&found->clusters);
        result->box_count = found->clusters.count;
        memcpy(result->boxes, self->boxes, (size_t)result->box_count * sizeof *self->boxes);
    }
    result->differing_pages += differs;
    result->pixels += found->pixels;
    result->largest = GF_MAX(result->largest, found->largest);
    self->mean_square += gf_mean_square(a, b, found);
    self->dissimilarity += found->dissimilarity;
}

static bool compare_page(diff *self, int page, gf_error *error) {
    gf_side *a = &self->sides[0], *b = &self->sides[1];
    if (!gf_side_turn_to(a, page, error) || !gf_side_turn_to(b, page, error) || !check_total(self, error))
        return false;
    compare_descriptions(self, page);
    gf_difference found = {.clusters = {self->boxes}};
    size_t bytes = gf_add_sizes(gf_side_bytes(a, false), self->are_identical ? 0 : gf_side_bytes(b, false));
    if (!reserve(self, bytes, error) || !compare_bands(self, &found, error))
        return false;
    // One that is only checked has not been turned.
    if (self->are_identical)
        a->rows.shape = b->rows.shape;
    record_page(self, page, &found);
    gf_side_rest(a);
    gf_side_rest(b);
    return true;
}

static void warn(diff *self, const gf_side *side, const char *message) {
    gf_error *warning = &self->result.warnings[self->result.warning_count++];
    gf_set_error(warning, GPUFILTER_UNSUPPORTED, "%s", message);
    warning->path = side->from.path;
}

// What was not read could differ, so it keeps a pair from being the same.
static bool account_for_unread(diff *self, gf_error *error) {
    for (gf_part part = 0; part < GF_FIRST_STRIPPED_PART && !self->are_identical; part++)
        for (const gf_side *side = self->sides; side < self->sides + 2; side++) {
            if (!gf_is_lost(&side->losses, part))
                continue;
            gf_set_error(error, GPUFILTER_UNSUPPORTED, "cannot compare its %s%s", gf_part_name(part),
                         self->result.same ? ", though the rest is the same" : "");
            error->path = side->from.path;
            if (!self->result.same)
                warn(self, side, error->message);
            return !self->result.same;
        }
    return true;
}

static bool conclude(diff *self, int pages, gf_error *error) {
    gpufilter_diff_result *result = &self->result;
    result->same = !result->differing_pages && result->pages[0] == result->pages[1];
    result->same_bytes = self->are_identical;
    result->psnr = gf_psnr(self->mean_square / pages);
    result->ssim = 1 - self->dissimilarity / pages;
    for (const gf_side *side = self->sides; side < self->sides + 2; side++)
        if (side->warning.status)
            warn(self, side, side->warning.message);
    if (self->colours_differ)
        warn(self, &self->sides[1], "the two colour descriptions differ; --srgb compares them as displayed");
    if (self->timing_differs)
        warn(self, &self->sides[1], "the two animations differ in timing, which is not counted");
    return account_for_unread(self, error);
}

// There is room for `on_drawn` to encode a picture.
static bool draw(diff *self, gf_error *error) {
    for (gf_side *side = self->sides; side < self->sides + 2; side++) {
        gf_decoder_close(&side->input.decoder);
        side->job.reading.only_checks = false;
        if (!gf_side_turn_to(side, self->result.page - 1, error))
            return false;
    }
    gf_side *a = &self->sides[0], *b = &self->sides[1];
    size_t bytes = gf_multiply_sizes(gf_frame_bytes(map_shape(self)), self->rules.on_drawn ? 2 : 1);
    bytes = gf_add_sizes(bytes, gf_add_sizes(gf_side_bytes(a, true), gf_side_bytes(b, true)));
    gf_span all = {0, GF_MAX_SIDE};
    gf_frame map = {0};
    if (!reserve(self, bytes, error) || !gf_side_fetch(a, all, error) || !gf_side_fetch(b, all, error) ||
        !gf_draw_heatmap(&a->rows, &b->rows, self->how, 1, &map, error))
        return false;
    self->result.heatmap = gf_image_of(&map);
    if (!self->rules.on_drawn)
        return true;
    gpufilter_image pages[] = {gf_image_of(&a->rows), gf_image_of(&b->rows)};
    self->rules.on_drawn(self->rules.user, &self->result, &pages[0], &pages[1]);
    gf_frame_free(&map);
    self->result.heatmap = (gpufilter_image){0};
    return true;
}

static bool compare_sides(diff *self, gf_error *error) {
    gf_side *a = &self->sides[0], *b = &self->sides[1];
    a->job.reading.only_checks = self->are_identical = have_same_bytes(&a->input, &b->input);
    int pages = GF_MIN(a->pages, b->pages);
    for (int page = 0; page < pages; page++)
        if (!compare_page(self, page, error))
            return false;
    if (!conclude(self, pages, error))
        return false;
    gpufilter_draw when = self->rules.draw;
    return !when || (when == GPUFILTER_DRAW_IF_DIFFERENT && self->result.same) || draw(self, error);
}

gpufilter_status gpufilter_diff(gpufilter_context *context, const gpufilter_source *a,
                                const gpufilter_source *b, const gpufilter_diff_rules *rules,
                                gpufilter_diff_result *result, gpufilter_error *error) {
    gf_error failure;
    gf_export_struct(result, &(gpufilter_diff_result){0}, sizeof *result);
    diff *self = calloc(1, sizeof *self);
    if (!self)
        return gf_conclude(gf_fail_memory(&failure), &failure, error);
    self->context = context;
    self->result.size = sizeof self->result;
    self->patience = gf_enter_request() ? GF_OVERDRAW : GF_WAIT_FOR_ROOM;
    bool ok =
        take_rules(self, rules, &failure) && open_sides(self, (const gpufilter_source *[]){a, b}, &failure);
    if (ok) {
        gf_watch watch;
        gf_job_watch(&self->sides->job, &watch);
        gf_watch_begin(&watch);
        ok = compare_sides(self, &failure);
        gf_watch_end(&watch);
    }
    gf_side_close(&self->sides[0]);
    gf_side_close(&self->sides[1]);
    release(self);
    gf_leave_request();
    if (ok)
        gf_export_struct(result, &self->result, sizeof self->result);
    if (!result)
        gpufilter_free(self->result.heatmap.pixels);
    free(self);
    return gf_conclude(ok, &failure, error);
}
