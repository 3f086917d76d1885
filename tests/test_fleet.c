// Several GPUs in one context.
#include "tests/orders.h"
#include "tests/suites.h"
#include <stdlib.h>
#include <string.h>

enum { COUNT = 90, CARDS = 3 };

typedef struct {
    order orders[COUNT];
    int on_card[CARDS], on_cpu;
} trial;

static atomic_int warnings;

static void count_warning(void *user, const char *message) {
    (void)user;
    ck_assert_msg(!strncmp(message, "GPU ", 4) && strstr(message, "; using the "), "%s", message);
    warnings++;
}

static void fill(trial *self) {
    *self = (trial){0};
    warnings = 0;
    for (int i = 0; i < COUNT; i++) {
        make_order(&self->orders[i], encode_noise((gf_shape){20 + i % 7, 9, 3, 8}, GPUFILTER_FORMAT_PPM),
                   "median 1|flop", GPUFILTER_FORMAT_PPM);
        self->orders[i].options.on_warning = count_warning;
        self->orders[i].options.batch_size = 1000000;
    }
}

// A few at a time, so that later ones are routed by what became of the earlier.
static void run_all(trial *self, gpufilter_context *context) {
    enum { AT_ONCE = 6 };
    gpufilter_batch *batch = open_batch(context);
    for (int first = 0; first < COUNT; first += AT_ONCE) {
        submit_orders(batch, self->orders + first, AT_ONCE);
        expect_orders_right(batch, self->orders + first, AT_ONCE);
    }
    gpufilter_batch_free(batch);
    for (const order *done = self->orders; done < self->orders + COUNT; done++)
        ++*(done->result.backend == GPUFILTER_BACKEND_GPU ? &self->on_card[done->result.gpu] : &self->on_cpu);
    free_orders(self->orders, COUNT);
}

static trial *run_on(sim_settings settings, gpufilter_config config) {
    static trial self;
    fill(&self);
    settings.device_count = CARDS;
    for (int i = 0; i < CARDS; i++)
        settings.memory[i] = settings.memory[i] ? settings.memory[i] : SIM_SMALL_MEMORY;
    sim_reset(settings);
    config.threads = 3;
    gpufilter_context *context = make_context(config, &sim_device);
    // As outside tests, since freeing would wait for a card that hangs.
    context->gpus->memory.exact = context->gpus->pinned.exact = false;
    run_all(&self, context);
    for (int i = 0; i < context->gpu_count; i++)
        ck_assert_int_eq(context->gpus[i].requests, 0);
    gpufilter_context_free(context);
    ck_assert_int_eq(sim_status().leaks, 0);
    return &self;
}

static const gpufilter_config all_gpus = {.backend = GPUFILTER_BACKEND_GPU, .all_gpus = true};

START_TEST(every_card_that_is_asked_for_takes_a_share) {
    sim_settings even = {
        .cards = {{.delay_microseconds = 3000}, {.delay_microseconds = 3000}, {.delay_microseconds = 3000}}};
    const trial *done = run_on(even, all_gpus);
    ck_assert(done->on_card[0] && done->on_card[1] && done->on_card[2] && !done->on_cpu && !warnings);
    done = run_on(
        even, (gpufilter_config){.backend = GPUFILTER_BACKEND_GPU, .gpus = (int[]){2, 0}, .gpu_count = 2});
    ck_assert(done->on_card[0] && !done->on_card[1] && done->on_card[2]);
}
END_TEST

START_TEST(a_card_that_fails_hands_its_work_to_the_others) {
    static const sim_quirks quirks[] = {
        {.fails_to_start = true}, {.last_wait = 1}, {.last_wait = 1, .hangs = true}};
    sim_settings settings = {
        .cards = {{.delay_microseconds = 3000}, {.delay_microseconds = 3000}, {.delay_microseconds = 3000}}};
    settings.cards[_i % 2] = quirks[_i / 2];
    const trial *done = run_on(settings, all_gpus);
    ck_assert_int_eq(done->on_card[_i % 2] + done->on_cpu, 0);
    ck_assert_int_eq(warnings, 1);
}
END_TEST

START_TEST(a_card_with_no_room_is_passed_over) {
    const trial *done = run_on((sim_settings){.memory = {64}}, all_gpus);
    ck_assert_int_eq(done->on_card[0] + done->on_cpu, 0);
}
END_TEST

START_TEST(the_cpu_takes_over_from_the_last) {
    sim_settings settings = {.cards = {{.last_wait = 1}, {.fails_to_start = true}, {.last_wait = 1}}};
    const trial *done =
        run_on(settings, (gpufilter_config){.all_gpus = true, .decode = GPUFILTER_DECODE_GPU});
    ck_assert_int_eq(done->on_cpu, COUNT);
    ck_assert(warnings > 0);
}
END_TEST

// By the figures that the choice goes by, since a test must not depend on the clock.
START_TEST(a_slow_busy_or_full_card_gets_less) {
    sim_reset((sim_settings){.device_count = CARDS});
    gpufilter_context *context = make_context(all_gpus, &sim_device);
    gf_gpu *gpus = context->gpus;
    for (int i = 0; i < CARDS; i++)
        gpus[i].waves.mean_seconds = i == 0 ? 0.099 : 0.009;
    for (int i = 0; i < 210; i++)
        gf_fleet_pick(gpus, CARDS, 0)->requests++;
    ck_assert(abs(gpus[0].requests - 10) <= 1 && abs(gpus[1].requests - 100) <= 1);
    ck_assert(gf_fleet_pick(gpus, CARDS, 6) == gpus && !gf_fleet_pick(gpus, CARDS, 7));
    for (int i = 1; i < CARDS; i++)
        gpus[i].budget.demand = gpus[i].budget.total;
    gpus[0].requests = 500;
    ck_assert(gf_fleet_pick(gpus, CARDS, 0) == gpus);
    gpufilter_context_free(context);
}
END_TEST

START_TEST(a_wrong_list_is_refused) {
    sim_reset((sim_settings){.device_count = 2});
    const gpufilter_config wrong[] = {{.gpus = (int[]){0, 2}, .gpu_count = 2},
                                      {.gpus = (int[]){-1}, .gpu_count = 1},
                                      {.gpu_count = 1},
                                      {.all_gpus = true, .use_gpu_index = true}};
    gpufilter_config config = wrong[_i];
    config.size = sizeof config;
    config.backend = GPUFILTER_BACKEND_GPU;
    gpufilter_context *context;
    gf_error error;
    ck_assert(!gf_context_new(&config, &sim_device, &context, &error) &&
              error.status == GPUFILTER_BAD_ARGUMENT);
    ck_assert_int_eq(sim_status().leaks, 0);
}
END_TEST

// Each entry has pools, streams and waves of its own, so one real card can stand for two.
START_TEST(one_card_may_be_listed_twice) {
    static trial self;
    fill(&self);
    sim_reset((sim_settings){.cards = {{.delay_microseconds = 3000}}});
    gpufilter_config config = {
        .backend = GPUFILTER_BACKEND_GPU, .threads = 3, .gpus = (int[]){0, 0}, .gpu_count = 2};
    gpufilter_context *context = make_context(config, device_under_test);
    run_all(&self, context);
    ck_assert_int_eq(self.on_card[0], COUNT);
    ck_assert(context->gpus[0].waves.mean_seconds > 0 && context->gpus[1].waves.mean_seconds > 0);
    gpufilter_context_free(context);
}
END_TEST

void add_fleet_tests(Suite *suite) {
    add_test(suite, every_card_that_is_asked_for_takes_a_share, 1);
    add_test(suite, a_card_that_fails_hands_its_work_to_the_others, 6);
    add_test(suite, a_card_with_no_room_is_passed_over, 1);
    add_test(suite, the_cpu_takes_over_from_the_last, 1);
    add_test(suite, a_slow_busy_or_full_card_gets_less, 1);
    add_test(suite, a_wrong_list_is_refused, 4);
    add_test(suite, one_card_may_be_listed_twice, 1);
}
