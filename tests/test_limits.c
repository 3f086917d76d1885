// Forking, cancelling and the memory budget.
#include "core/errand.h"
#include "tests/suites.h"
#include "tests/support.h"
#include <semaphore.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static gpufilter_context *open_context(gpufilter_config config) {
    sim_reset((sim_settings){0});
    config.backend = config.backend ? config.backend : GPUFILTER_BACKEND_CPU;
    gpufilter_context *context = make_context(config, &sim_device);
    context->report_seconds = 0; // every check reports, whatever the clock says
    return context;
}

static gpufilter_status copy_pixels(gpufilter_context *context, const gpufilter_options *options,
                                    gf_error *error) {
    static uint8_t from[64], to[64];
    return gpufilter_run_pixels(context, NULL, &(gpufilter_image){from, 8, 8, 8, 1, 8},
                                &(gpufilter_image){to, 8, 8, 8, 1, 8}, options, NULL, error);
}

// Returns the number of the step that went wrong, or 0.
static int act_as_child(gpufilter_context *inherited) {
    gf_error error;
    void *memory;
    if (copy_pixels(inherited, NULL, &error) != GPUFILTER_BAD_ARGUMENT || !strstr(error.message, "fork"))
        return 1;
    if (gpufilter_run_file(inherited, NULL, "a.png", "b.png", NULL, NULL, NULL) != GPUFILTER_BAD_ARGUMENT)
        return 2;
    if (gpufilter_pinned_new(inherited, 1, &memory, NULL) != GPUFILTER_BAD_ARGUMENT)
        return 3;
    gpufilter_context_cancel(inherited);
    gpufilter_context_free(inherited);
    gpufilter_context *own;
    // One thread, because ThreadSanitizer allows no more after a fork.
    gpufilter_config config = {sizeof config, GPUFILTER_BACKEND_CPU, .threads = 1};
    if (gpufilter_context_new(&config, &own, NULL) || copy_pixels(own, NULL, NULL))
        return 4;
    gpufilter_context_free(own);
    return 0;
}

START_TEST(a_forked_child_is_refused_and_leaves_the_parent_alone) {
    enter_scratch_folder();
    gpufilter_context *context = open_context((gpufilter_config){.threads = 4, .tile_rows = 1});
    gf_error error;
    ck_assert_ok(copy_pixels(context, NULL, &error), error);
    context->outputs.avoid_unnamed = true;
    gf_output output;
    ck_assert(gf_output_examine(&output, &context->outputs, "out.png", NULL, &error));
    ck_assert(gf_output_create(&output, &error));
    pid_t child = fork();
    if (!child) {
        alarm(20);
        _exit(act_as_child(context));
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ck_assert_int_eq(files_in_folder(), 1);
    gf_output_close(&output);
    ck_assert_ok(copy_pixels(context, NULL, &error), error);
    gpufilter_context_free(context);
    leave_scratch_folder();
}
END_TEST

typedef struct {
    pthread_t thread;
    gpufilter_context *to_cancel; // or NULL to return false
    const uint8_t *awaited;       // cancels once this has been written; NULL for at once
    int cancels;
} canceller;

static bool cancel(void *user, double share) {
    (void)share;
    canceller *self = user;
    ck_assert(pthread_equal(self->thread, pthread_self()));
    if (self->awaited && !*self->awaited)
        return true;
    ck_assert_int_eq(self->cancels++, 0);
    if (self->to_cancel)
        gpufilter_context_cancel(self->to_cancel);
    return self->to_cancel != NULL;
}

static const char *const filters[] = {"bilateral 2,50", "median 1", "median 6",       "blur 2", "blur 60",
                                      "box 3",          "erode 2",  "convolve 1,2,1", "sobel",  "sepia",
                                      "gray",           "gamma 2",  "resize 90%",     "flop",   "sharpen 1"};

// The image is one tile, and the cancel comes as soon as its first row is there.
START_TEST(a_cancel_stops_a_filter_within_its_tile) {
    int variant = _i / (int)GF_COUNT(filters);
    gpufilter_context *context = open_context((gpufilter_config){.threads = 1, .tile_rows = INT32_MAX});
    gpufilter_chain *chain = make_chain(filters[_i % (int)GF_COUNT(filters)], GPUFILTER_BORDER_CLAMP);
    gf_frame input = make_frame((gf_shape){40, 600, 3, variant ? 16 : 8}, NOISE, 1), output;
    gf_error error;
    ck_assert(gf_frame_new(&output, output_shape(chain, input.shape), &error));
    canceller how = {pthread_self(), variant ? context : NULL, output.pixels.data};
    gpufilter_options options = {.size = sizeof options, .on_progress = cancel, .user = &how};
    gpufilter_image in = gf_image_of(&input), out = gf_image_of(&output);
    ck_assert_int_eq(gpufilter_run_pixels(context, chain, &in, &out, &options, NULL, NULL),
                     GPUFILTER_CANCELLED);
    int rows_made = 0;
    for (int y = 0; y < out.height; y++)
        rows_made += sample_at(&output, 0, y, 0) != 0;
    ck_assert_int_le(rows_made, 128);
    gf_frame_free(&input);
    gf_frame_free(&output);
    gpufilter_chain_free(chain);
    gpufilter_context_free(context);
}
END_TEST

// It would wait for ever otherwise.
START_TEST(a_cancel_ends_the_wait_for_a_budget) {
    bool gpu = _i / 2;
    gpufilter_context *context = open_context(
        (gpufilter_config){.backend = gpu ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_REFERENCE});
    gf_budget *budget = gpu ? &context->gpus->budget : &context->budget;
    gf_budget_overdraw(budget, budget->total);
    canceller how = {pthread_self(), _i % 2 ? context : NULL};
    gpufilter_options options = {.size = sizeof options, .on_progress = cancel, .user = &how};
    ck_assert_int_eq(copy_pixels(context, &options, NULL), GPUFILTER_CANCELLED);
    gf_budget_return(budget, budget->total);
    ck_assert_uint_eq(budget->demand, 0);
    ck_assert_int_eq(copy_pixels(context, NULL, NULL), _i % 2 ? GPUFILTER_CANCELLED : GPUFILTER_OK);
    gpufilter_context_free(context);
}
END_TEST

static sem_t go_ahead;

static void block_worker(gf_task *task) {
    (void)task;
    sem_wait(&go_ahead);
}

static bool cancel_when_all_are_queued(void *user, double share) {
    const gf_workers *workers = user;
    (void)share;
    return workers->unfinished < 4;
}

START_TEST(a_cancelled_run_does_not_wait_behind_other_runs) {
    gpufilter_context *context = open_context((gpufilter_config){.threads = 2, .tile_rows = 4});
    gf_task others[2] = {{block_worker}, {block_worker}};
    sem_init(&go_ahead, 0, 0);
    for (int i = 0; i < 2; i++)
        gf_workers_submit(&context->workers, &others[i]);
    gpufilter_options options = {
        .size = sizeof options, .on_progress = cancel_when_all_are_queued, .user = &context->workers};
    ck_assert_int_eq(copy_pixels(context, &options, NULL), GPUFILTER_CANCELLED);
    for (int i = 0; i < 2; i++)
        sem_post(&go_ahead);
    for (int i = 0; i < 2; i++)
        gf_workers_wait(&context->workers, &others[i]);
    ck_assert_int_eq(copy_pixels(context, NULL, NULL), GPUFILTER_OK);
    gpufilter_context_free(context);
}
END_TEST

static bool discarded;

static void block_errand(gf_errand *errand) {
    sem_wait(&go_ahead);
    ck_assert(errand->abandoned);
}

static void note_discarded(gf_errand *errand) {
    (void)errand;
    discarded = true;
}

START_TEST(an_abandoned_errand_holds_its_memory_until_it_ends) {
    gpufilter_context *context = open_context((gpufilter_config){0});
    gf_errand errand = {block_errand, note_discarded, 1000};
    gf_watch watch;
    gf_error error;
    sem_init(&go_ahead, 0, 0);
    discarded = false;
    gf_job_watch(&(gf_job){.context = context}, &watch);
    gf_watch_begin(&watch);
    watch.cancelled = true;
    ck_assert(!gf_errand_run(&errand, &error) && error.status == GPUFILTER_CANCELLED);
    gf_watch_end(&watch);
    ck_assert_uint_eq(context->budget.demand, 1000);
    sem_post(&go_ahead);
    gpufilter_context_free(context);
    ck_assert(discarded);
}
END_TEST

static bool count_down(void *user, double share) {
    (void)share;
    return --*(int *)user > 0;
}

// Each check in turn cancels, until there are none left. A run never succeeds once it has been cancelled.
START_TEST(a_cancel_at_any_check_fails_the_run_cleanly) {
    static const gpufilter_format formats[] = {GPUFILTER_FORMAT_PNG, GPUFILTER_FORMAT_JPEG,
                                               GPUFILTER_FORMAT_WEBP, GPUFILTER_FORMAT_TIFF};
    gpufilter_context *context = open_context((gpufilter_config){.threads = 1});
    gpufilter_chain *chain = make_chain("rotate 90 | equalize", GPUFILTER_BORDER_CLAMP);
    gf_frame input = make_frame((gf_shape){6, 5, 3, 8}, NOISE, 1);
    gpufilter_image image = gf_image_of(&input);
    gpufilter_bytes file = {0}, made;
    gpufilter_options options = {
        .size = sizeof options, .format = formats[_i], .best_compression = true, .verify = true};
    if (!gpufilter_format_check(formats[_i], true, NULL))
        ck_assert(!gpufilter_save_bytes(context, NULL, &image, &file, &options, NULL, NULL));
    options.on_progress = count_down;
    for (int allowed = 1, left = 0; file.data && !left; allowed++) {
        left = allowed;
        options.user = &left;
        gpufilter_status status =
            gpufilter_run_bytes(context, chain, file.data, file.size, &made, &options, NULL, NULL);
        ck_assert_int_eq(status, left ? GPUFILTER_OK : GPUFILTER_CANCELLED);
        ck_assert_uint_eq(context->heap.held_bytes + context->budget.demand, 0);
        gpufilter_free(made.data);
    }
    gpufilter_free(file.data);
    gf_frame_free(&input);
    gpufilter_chain_free(chain);
    gpufilter_context_free(context);
}
END_TEST

START_TEST(idle_blocks_go_only_when_the_limit_comes_near) {
    gpufilter_context *context = open_context((gpufilter_config){.max_memory = 1 << 20});
    context->heap.exact = false;
    gf_lease lease = {&context->heap};
    gf_error error;
    void *memory;
    ck_assert(gf_lease_take(&lease, 5000, &memory, &error));
    gf_lease_end(&lease);
    for (int near = 0; near < 2; near++) {
        size_t bytes = near ? 900 << 10 : 100 << 10;
        ck_assert(gf_budget_reserve(&context->budget, bytes, GF_WAIT_FOR_ROOM));
        ck_assert_int_eq(context->heap.idle == NULL, near);
        gf_budget_return(&context->budget, bytes);
    }
    gpufilter_context_free(context);
}
END_TEST

void add_limits_tests(Suite *suite) {
    add_test(suite, a_forked_child_is_refused_and_leaves_the_parent_alone, 1);
    add_test(suite, a_cancel_stops_a_filter_within_its_tile, 2 * GF_COUNT(filters));
    add_test(suite, a_cancel_ends_the_wait_for_a_budget, 4);
    add_test(suite, a_cancelled_run_does_not_wait_behind_other_runs, 1);
    add_test(suite, an_abandoned_errand_holds_its_memory_until_it_ends, 1);
    add_test(suite, a_cancel_at_any_check_fails_the_run_cleanly, 4);
    add_test(suite, idle_blocks_go_only_when_the_limit_comes_near, 1);
}
