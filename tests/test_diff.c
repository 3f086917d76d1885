// gpufilter_diff.
#include "tests/host_faults.h"
#include "tests/suites.h"
#include "tests/support.h"
#include <pthread.h>
#include <string.h>

static gpufilter_source source_of(gpufilter_bytes bytes) {
    return (gpufilter_source){sizeof(gpufilter_source), .data = bytes.data, .length = bytes.size};
}

static gpufilter_bytes png_of(const gf_frame *frame) {
    return encode_frame(frame, GPUFILTER_FORMAT_PNG, &(gf_metadata){0});
}

static gf_frame speckled(gf_shape shape, uint32_t seed) {
    gf_frame frame = make_frame(shape, SMOOTH, 1);
    for (int i = 0; i < shape.height; i++)
        set_sample(&frame, (int)(next_random(&seed) % (uint32_t)shape.width),
                   (int)(next_random(&seed) % (uint32_t)shape.height), 0, 77);
    return frame;
}

// Files are compared in bands, and images whole.
START_TEST(bands_give_what_whole_images_do) {
    static const int heights[] = {1, 10, 64, 65, 74, 75, 139, 260};
    gf_frame frames[] = {speckled(shape_of_type(_i, 140, heights[_i]), 1),
                         speckled(shape_of_type(_i ^ _i / 4, 140 + _i % 2, heights[_i] + _i / 6 * 90), 2)};
    gpufilter_image images[] = {gf_image_of(&frames[0]), gf_image_of(&frames[1])};
    gpufilter_bytes files[] = {png_of(&frames[0]), png_of(&frames[1])};
    gpufilter_source a = source_of(files[0]), b = source_of(files[1]);
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_CPU}, &sim_device);
    gpufilter_diff_result banded = {.size = sizeof banded}, whole = {.size = sizeof whole};
    gpufilter_difference plain = {.size = sizeof plain};
    gf_error error;
    ck_assert_ok(gpufilter_compare(&images[0], &images[1], 0, &plain, &error), error);
    ck_assert_ok(gpufilter_diff(context, &a, &b, NULL, &banded, &error), error);
    ck_assert(!banded.same && banded.pixels == plain.pixels && banded.largest == plain.largest);
    ck_assert_double_eq_tol(banded.psnr, plain.psnr, 1e-9);
    ck_assert_double_eq_tol(banded.ssim, plain.ssim, 1e-9);

    gpufilter_diff_rules rules = {sizeof rules, .ignore_antialiasing = true};
    ck_assert_ok(gpufilter_diff(context, &a, &b, &rules, &banded, &error), error);
    ck_assert_ok(gpufilter_diff(context, &(gpufilter_source){sizeof a, .image = &images[0]},
                                &(gpufilter_source){sizeof b, .image = &images[1]}, &rules, &whole, &error),
                 error);
    ck_assert(banded.pixels == whole.pixels && banded.box_count == whole.box_count && whole.box_count > 0);
    ck_assert_mem_eq(banded.boxes, whole.boxes, sizeof whole.boxes);
    gpufilter_context_free(context);
    for (int i = 0; i < 2; i++) {
        gpufilter_free(files[i].data);
        gf_frame_free(&frames[i]);
    }
}
END_TEST

typedef struct {
    gpufilter_context *context;
    gpufilter_bytes files[2];
    gpufilter_source a, b;
} trial;

static trial begin(uint64_t max_memory) {
    trial self = {make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_CPU, .max_memory = max_memory},
                               &sim_device)};
    for (int i = 0; i < 2; i++) {
        gf_frame frame = speckled((gf_shape){400, 300, 3, 8}, (uint32_t)i + 1);
        self.files[i] = png_of(&frame);
        gf_frame_free(&frame);
    }
    self.a = source_of(self.files[0]);
    self.b = source_of(self.files[1]);
    return self;
}

static void end(trial *self) {
    ck_assert_uint_eq(self->context->budget.reserved, 0);
    gpufilter_context_free(self->context);
    gpufilter_free(self->files[0].data);
    gpufilter_free(self->files[1].data);
}

// There is no room for two decoders' rows.
START_TEST(a_copy_is_checked_and_not_compared) {
    trial self = begin(450000);
    gpufilter_diff_result result = {.size = sizeof result};
    gf_error error;
    ck_assert_ok(gpufilter_diff(self.context, &self.a, &self.a, NULL, &result, &error), error);
    ck_assert(result.same && result.same_bytes && result.ssim == 1 && result.heights[1] == 300);
    ck_assert_int_eq(gpufilter_diff(self.context, &self.a, &self.b, NULL, &result, NULL), GPUFILTER_LIMIT);
    ck_assert(!result.same);
    ck_assert_int_eq(gpufilter_diff(self.context, &self.a, NULL, NULL, NULL, NULL), GPUFILTER_BAD_ARGUMENT);
    ck_assert_int_eq(gpufilter_diff(NULL, &self.a, &self.a, NULL, NULL, NULL), GPUFILTER_BAD_ARGUMENT);
    end(&self);
}
END_TEST

START_TEST(each_allocation_of_a_diff_fails_in_turn) {
    trial self = begin(0);
    gpufilter_diff_rules rules = {sizeof rules, .draw = GPUFILTER_DRAW_IF_DIFFERENT};
    int nth = 0;
    for (bool reached = true; reached;) {
        gpufilter_diff_result result = {.size = sizeof result};
        arm_fault(ALLOCATIONS, ++nth);
        gpufilter_status status = gpufilter_diff(self.context, &self.a, &self.b, &rules, &result, NULL);
        reached = fault_was_hit();
        ck_assert(status ? reached && status == GPUFILTER_NO_MEMORY : result.heatmap.width == 400);
        ck_assert(!result.same);
        gpufilter_free(result.heatmap.pixels);
    }
    ck_assert_int_gt(nth, 10);
    end(&self);
}
END_TEST

static void save_map(void *user, const gpufilter_diff_result *result, const gpufilter_image *a,
                     const gpufilter_image *b) {
    gpufilter_bytes bytes;
    gf_error error;
    ck_assert(a->height == 300 && b->height == 300);
    ck_assert_ok(gpufilter_save_bytes(user, NULL, &result->heatmap, &bytes, NULL, NULL, &error), error);
    gpufilter_free(bytes.data);
}

static void *draw_and_save(void *user) {
    trial *self = user;
    gpufilter_diff_rules rules = {sizeof rules, .draw = GPUFILTER_DRAW_ALWAYS, .on_drawn = save_map,
                                  .user = self->context};
    gf_error error;
    ck_assert_ok(gpufilter_diff(self->context, &self->a, &self->b, &rules, NULL, &error), error);
    return NULL;
}

START_TEST(threads_that_save_their_maps_take_turns_at_the_memory) {
    trial self = begin(2500000);
    pthread_t threads[4];
    for (size_t i = 0; i < GF_COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, draw_and_save, &self), 0);
    for (size_t i = 0; i < GF_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    end(&self);
}
END_TEST

void add_diff_tests(Suite *suite) {
    add_slow_test(suite, bands_give_what_whole_images_do, PIXEL_TYPES);
    add_test(suite, a_copy_is_checked_and_not_compared, 1);
    add_test(suite, each_allocation_of_a_diff_fails_in_turn, 1);
    add_test(suite, threads_that_save_their_maps_take_turns_at_the_memory, 1);
}
