// The public batch: its queue, its sources and its branches.
#include "tests/host_faults.h"
#include "tests/orders.h"
#include "tests/suites.h"

#include <semaphore.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const gf_shape photo = {45, 31, 3, 8};

static gpufilter_context *open_context(gpufilter_backend backend, int threads) {
    sim_reset((sim_settings){0});
    return make_context(
        (gpufilter_config){.backend = backend, .decode = GPUFILTER_DECODE_GPU, .threads = threads},
        device_under_test);
}

static void close_all(gpufilter_batch *batch, gpufilter_context *context) {
    gpufilter_batch_free(batch);
    gpufilter_context_free(context);
    ck_assert_int_eq(sim_status().leaks, 0);
}

static sem_t go_ahead;

static void end_when_told(void *user, const gpufilter_outcome *outcome) {
    sem_wait(&go_ahead);
    sem_post(&go_ahead);
    note_outcome(user, outcome);
}

START_TEST(a_full_batch_says_so_and_then_has_room) {
    enum { COUNT = 100 };
    static order orders[COUNT];
    gpufilter_context *context = open_context(GPUFILTER_BACKEND_CPU, 1);
    gpufilter_batch *batch;
    sem_init(&go_ahead, 0, 0);
    ck_assert(!gpufilter_batch_new(context, end_when_told, &batch, NULL));
    for (int i = 0; i < COUNT; i++)
        make_order(&orders[i], encode_noise((gf_shape){1 + i, 3, 1, 8}, GPUFILTER_FORMAT_PGM), "invert",
                   GPUFILTER_FORMAT_PNG);
    size_t taken = 0;
    while (taken < COUNT && !submit_as_branches(batch, &orders[taken], 1))
        taken++;
    ck_assert(taken >= 64 && taken < COUNT && !gpufilter_batch_wait(batch, GPUFILTER_UNTIL_ROOM, 0));
    sem_post(&go_ahead);
    submit_orders(batch, orders + taken, COUNT - taken);
    expect_orders_right(batch, orders, COUNT);
    close_all(batch, context);
    free_orders(orders, COUNT);
}
END_TEST

START_TEST(freeing_ends_every_branch_once) {
    enum { COUNT = 30 };
    order orders[COUNT];
    for (int i = 0; i < COUNT; i++)
        make_order(&orders[i], encode_noise(photo, GPUFILTER_FORMAT_JPEG), "flop", GPUFILTER_FORMAT_JPEG);
    gpufilter_context *context = open_context((gpufilter_backend)(1 + _i), 2);
    gpufilter_batch *batch = open_batch(context);
    submit_orders(batch, orders, COUNT);
    close_all(batch, context);
    for (int i = 0; i < COUNT; i++)
        ck_assert(orders[i].ends == 1 &&
                  orders[i].error.status == (orders[i].right ? GPUFILTER_OK : GPUFILTER_CANCELLED));
    free_orders(orders, COUNT);
}
END_TEST

static atomic_int decodings;

static void count_decoding(void *user, const gpufilter_span *span) {
    (void)user;
    decodings += !strcmp(span->stage, "decode") || !strcmp(span->stage, "GPU decode");
}

enum { BRANCHES = 5 };

static void make_branches(order *orders, gf_shape shape, gpufilter_format input) {
    static const char *const chains[BRANCHES] = {"resize 50%", "rotate 90|gray", "crop 900x900+1000+0",
                                                 "equalize", ""};
    static const gpufilter_format formats[BRANCHES] = {GPUFILTER_FORMAT_JPEG, GPUFILTER_FORMAT_PNG,
                                                       GPUFILTER_FORMAT_PNG, GPUFILTER_FORMAT_BMP};
    for (int i = 0; i < BRANCHES; i++)
        make_order(&orders[i], encode_noise(shape, input), chains[i], formats[i]);
    ck_assert(orders[2].expected_status);
}

// One of them cannot be done.
START_TEST(branches_share_one_decoding) {
    order orders[BRANCHES];
    bool is_jpeg = _i / 3;
    gpufilter_backend backend = (gpufilter_backend)(1 + _i % 3);
    make_branches(orders, photo, is_jpeg ? GPUFILTER_FORMAT_JPEG : GPUFILTER_FORMAT_PAM);
    gpufilter_context *context = open_context(backend, 1);
    gpufilter_batch *batch = open_batch(context);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < BRANCHES; i++)
            orders[i].options.on_span = round ? count_decoding : NULL;
        orders[1].options.strip = round == 2; // converting colour is part of decoding
        orders[3].options.verify = round == 0;
        decodings = 0;
        ck_assert(!submit_as_branches(batch, orders, BRANCHES));
        expect_orders_right(batch, orders, BRANCHES);
        ck_assert_int_eq(decodings, round);
        ck_assert(orders[4].result.backend == backend &&
                  orders[0].result.encoded_on_gpu == (backend == GPUFILTER_BACKEND_GPU));
        ck_assert(orders[4].result.decoded_on_gpu ==
                  (backend == GPUFILTER_BACKEND_GPU && is_jpeg && has_large_codecs()));
    }
    close_all(batch, context);
    free_orders(orders, BRANCHES);
}
END_TEST

START_TEST(branches_stream_alone_where_a_picture_does_not_fit) {
    order orders[2];
    for (int i = 0; i < 2; i++)
        make_order(&orders[i], encode_noise((gf_shape){100, 1000, 3, 8}, GPUFILTER_FORMAT_PPM),
                   i ? "flop" : "gray", GPUFILTER_FORMAT_PAM);
    sim_reset((sim_settings){0});
    gpufilter_context *context = make_context(
        (gpufilter_config){.backend = (gpufilter_backend)(1 + _i), .tile_rows = 50, .max_memory = 200 << 10},
        device_under_test);
    gpufilter_batch *batch = open_batch(context);
    ck_assert(!submit_as_branches(batch, orders, 2));
    expect_orders_right(batch, orders, 2);
    close_all(batch, context);
    free_orders(orders, 2);
}
END_TEST

START_TEST(a_damaged_source_fails_each_branch_that_does_not_salvage) {
    order orders[3];
    for (int i = 0; i < 3; i++) {
        gpufilter_bytes jpeg = encode_noise(photo, GPUFILTER_FORMAT_JPEG);
        make_order(&orders[i], (gpufilter_bytes){jpeg.data, jpeg.size - 80}, "flop", GPUFILTER_FORMAT_PNG);
    }
    orders[1].options.salvage = true;
    expect_from_reference(&orders[1]);
    ck_assert(orders[0].expected_status == GPUFILTER_BAD_FILE && !orders[1].expected_status);
    gpufilter_context *context = open_context((gpufilter_backend)(1 + _i), 2);
    gpufilter_batch *batch = open_batch(context);
    ck_assert(!submit_as_branches(batch, orders, 3));
    expect_orders_right(batch, orders, 3);
    close_all(batch, context);
    free_orders(orders, 3);
}
END_TEST

// Under AUTO, for each call of the device. Otherwise for each allocation, or each thread.
START_TEST(branches_outlive_each_fault_or_end_with_it) {
    order orders[BRANCHES];
    make_branches(orders, (gf_shape){12, 9, 3, 8}, GPUFILTER_FORMAT_JPEG);
    int nth = 0;
    for (bool reached = true; reached; nth++) {
        sim_reset((sim_settings){.fail_call = _i ? 0 : nth + 1, .memory = {SIM_SMALL_MEMORY}});
        gpufilter_context *context =
            make_context((gpufilter_config){.decode = GPUFILTER_DECODE_GPU, .threads = 2}, &sim_device);
        context->gpus->memory.exact = context->gpus->pinned.exact = false;
        gpufilter_batch *batch = open_batch(context);
        arm_fault(_i == 1 ? ALLOCATIONS : THREADS, _i ? nth + 1 : 0);
        gpufilter_status status = submit_as_branches(batch, orders, BRANCHES);
        bool done = gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, 120);
        reached = fault_was_hit() || sim_status().fault_injected;
        ck_assert(done && (!status || (_i == 1 && status == GPUFILTER_NO_MEMORY)));
        for (const order *each = orders; each < orders + BRANCHES; each++)
            ck_assert_msg(each->ends == !status &&
                              (status || (each->right && each->error.status == each->expected_status) ||
                               (_i == 1 && each->error.status == GPUFILTER_NO_MEMORY)),
                          "fault %d: %s", nth + 1, each->error.message);
        close_all(batch, context);
    }
    ck_assert_int_gt(nth, _i == 2 ? 2 : 20);
    free_orders(orders, BRANCHES);
}
END_TEST

static gpufilter_status run_one(gpufilter_batch *batch, gpufilter_source source, order *wanted,
                                const char *path) {
    gpufilter_branch branch = branch_of(wanted);
    source.size = sizeof source;
    branch.path = path;
    branch.target = path ? GPUFILTER_TO_FILE : branch.target;
    gpufilter_status status = gpufilter_batch_submit(batch, &source, &branch, 1, NULL);
    ck_assert(gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, -1) && wanted->ends == !status);
    return status ? status : wanted->error.status;
}

START_TEST(a_source_may_be_part_of_a_file_which_is_then_never_replaced) {
    enum { BEFORE = 513, AFTER = 77 };
    enter_scratch_folder();
    order wanted;
    make_order(&wanted, encode_noise(photo, GPUFILTER_FORMAT_JPEG), "flop", GPUFILTER_FORMAT_JPEG);
    size_t size = wanted.input.size, total = BEFORE + size + AFTER;
    uint8_t *archive = memset(malloc(total), 'x', total);
    memcpy(archive + BEFORE, wanted.input.data, size);
    write_whole("archive.dng", archive, total);
    gpufilter_context *context = open_context((gpufilter_backend)(1 + _i), 2);
    gpufilter_batch *batch = open_batch(context);
    gpufilter_source part = {.path = "archive.dng", .offset = BEFORE, .length = size};
    ck_assert(!run_one(batch, part, &wanted, NULL) && wanted.right);
    ck_assert(!run_one(batch, (gpufilter_source){.data = archive, .offset = BEFORE, .length = size}, &wanted,
                       NULL) &&
              wanted.right);
    wanted.options.in_place = wanted.options.allow_loss = true;
    ck_assert_int_eq(run_one(batch, part, &wanted, "archive.dng"), GPUFILTER_BAD_ARGUMENT);
    part.length = size - 50;
    ck_assert_int_eq(run_one(batch, part, &wanted, NULL), GPUFILTER_BAD_FILE);
    part.length = UINT64_MAX;
    ck_assert(run_one(batch, part, &wanted, NULL) == GPUFILTER_BAD_FILE &&
              strstr(wanted.error.message, "past the end"));
    gf_bytes after = read_whole("archive.dng");
    ck_assert(after.size == total && !memcmp(after.data, archive, total) && files_in_folder() == 1);
    gf_bytes_free(&after);
    free(archive);
    close_all(batch, context);
    free_orders(&wanted, 1);
    leave_scratch_folder();
}
END_TEST

START_TEST(branches_spare_their_source_and_each_other) {
    enter_scratch_folder();
    order orders[2];
    for (int i = 0; i < 2; i++) {
        make_order(&orders[i], encode_noise(photo, GPUFILTER_FORMAT_PNG), "flop", GPUFILTER_FORMAT_PNG);
        orders[i].target = GPUFILTER_TO_FILE;
        orders[i].options.in_place = true;
    }
    write_whole("in.png", orders->input.data, orders->input.size);
    gpufilter_context *context = open_context(GPUFILTER_BACKEND_CPU, 2);
    gpufilter_batch *batch = open_batch(context);
    gpufilter_source source = {sizeof source, "in.png"};
    gpufilter_branch branches[] = {branch_of(&orders[0]), branch_of(&orders[1])};
    branches[0].path = "./out.png";
    branches[1].path = "out.png";
    ck_assert(!gpufilter_batch_submit(batch, &source, branches, 2, NULL) &&
              gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, -1));
    ck_assert(!orders[0].error.status && orders[1].error.status == GPUFILTER_BAD_ARGUMENT &&
              unlink("out.png") == 0);
    orders[0].ends = 0;
    gf_error error;
    ck_assert(gpufilter_batch_submit(batch, &(gpufilter_source){0, "in.png"}, branches, 2, &error) &&
              strstr(error.message, "`size`"));
    ck_assert_int_eq(gpufilter_batch_submit(batch, &source, branches, 0, NULL), GPUFILTER_BAD_ARGUMENT);
    char path[] = "in.png";
    branches[0].path = path;
    ck_assert(!gpufilter_batch_submit(batch, &source, branches, 2, NULL));
    path[0] = 'x';
    ck_assert(gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, -1));
    ck_assert(orders[0].ends == 1 && orders[0].error.status == GPUFILTER_BAD_ARGUMENT &&
              !orders[1].error.status);
    gf_bytes in = read_whole("in.png"), out = read_whole("out.png");
    ck_assert(in.size == orders->input.size && !memcmp(in.data, orders->input.data, in.size));
    ck_assert(out.size == orders[1].expected.size && !memcmp(out.data, orders[1].expected.data, out.size));
    gf_bytes_free(&in);
    gf_bytes_free(&out);
    close_all(batch, context);
    free_orders(orders, 2);
    leave_scratch_folder();
}
END_TEST

static int most_descriptors;

static void count_descriptors(void *user, const gpufilter_span *span) {
    (void)user, (void)span;
    int lowest_free = dup(STDERR_FILENO);
    most_descriptors = GF_MAX(most_descriptors, lowest_free);
    close(lowest_free);
}

// The queue counts branches, and a branch has its file open only in its turn.
START_TEST(many_branches_take_little_room_and_few_descriptors) {
    enum { COUNT = 64 };
    enter_scratch_folder();
    order wanted;
    make_order(&wanted, encode_noise(photo, GPUFILTER_FORMAT_PPM), "flop", GPUFILTER_FORMAT_PPM);
    wanted.options.on_span = count_descriptors;
    gpufilter_source source = {sizeof source, .data = wanted.input.data, .length = wanted.input.size};
    gpufilter_branch branches[COUNT];
    char paths[COUNT][16];
    for (int i = 0; i < COUNT; i++) {
        snprintf(paths[i], sizeof paths[i], "%d.ppm", i);
        branches[i] =
            (gpufilter_branch){sizeof *branches, wanted.chain, &wanted.options, GPUFILTER_TO_FILE, paths[i]};
    }
    most_descriptors = 0;
    count_descriptors(NULL, NULL);
    int before = most_descriptors, taken = 0;
    gpufilter_context *context = open_context(GPUFILTER_BACKEND_CPU, 1);
    gpufilter_batch *batch;
    sem_init(&go_ahead, 0, 0);
    ck_assert(!gpufilter_batch_new(context, end_when_told, &batch, NULL));
    while (!gpufilter_batch_submit(batch, &source, branches, COUNT, NULL))
        taken++;
    sem_post(&go_ahead);
    ck_assert(gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, -1));
    ck_assert(taken <= 2 && wanted.ends == taken * COUNT && files_in_folder() == COUNT);
    ck_assert(device_under_test != &sim_device ||
              most_descriptors <= before + 1); // CUDA leaves gaps among them
    close_all(batch, context);
    free_orders(&wanted, 1);
    leave_scratch_folder();
}
END_TEST

static struct {
    gpufilter_context *context;
    gpufilter_batch *batch;
    order orders[2];
    int failures;
} nested;
enum { FOLLOWERS = 100 };

static void run_without_memory(void *user, const gpufilter_span *span) {
    (void)user, (void)span;
    const order *next = &nested.orders[1];
    gpufilter_bytes bytes;
    gf_budget_overdraw(&nested.context->budget, nested.context->budget.total);
    nested.failures += gpufilter_run_bytes(nested.context, NULL, next->input.data, next->input.size, &bytes,
                                           NULL, NULL, NULL) != GPUFILTER_OK;
    gf_budget_return(&nested.context->budget, nested.context->budget.total);
    gpufilter_free(bytes.data);
}

static void submit_more(void *user, const gpufilter_outcome *outcome) {
    note_outcome(user, outcome);
    if (user != nested.orders)
        return;
    run_without_memory(NULL, NULL);
    for (int i = 0; i < FOLLOWERS; i++)
        nested.failures += submit_as_branches(nested.batch, &nested.orders[1], 1) != GPUFILTER_OK;
}

START_TEST(callbacks_may_run_and_submit_though_there_is_no_room) {
    for (int i = 0; i < 2; i++)
        make_order(&nested.orders[i], encode_noise((gf_shape){9, 7, 3, 8}, GPUFILTER_FORMAT_PPM), "flop",
                   GPUFILTER_FORMAT_PPM);
    nested.orders->options.on_span = run_without_memory;
    nested.context = open_context(GPUFILTER_BACKEND_GPU, 1);
    ck_assert(!gpufilter_batch_new(nested.context, submit_more, &nested.batch, NULL));
    submit_orders(nested.batch, nested.orders, 1);
    expect_orders_right(nested.batch, nested.orders, 1);
    ck_assert(!nested.failures && nested.orders[1].ends == FOLLOWERS && nested.orders[1].right);
    close_all(nested.batch, nested.context);
    free_orders(nested.orders, 2);
}
END_TEST

START_TEST(probing_reads_the_headers_alone) {
    static const char sideways[] = "\xFF\xD8\xFF\xE1\0\x22"
                                   "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    enter_scratch_folder();
    gpufilter_bytes jpeg = encode_noise(photo, GPUFILTER_FORMAT_JPEG),
                    png = encode_noise((gf_shape){7, 5, 2, 16}, GPUFILTER_FORMAT_PNG);
    gf_bytes cut = {0};
    gf_error error;
    gpufilter_info info = {sizeof info};
    ck_assert(gf_bytes_append(&cut, sideways, sizeof sideways - 1, &error) &&
              gf_bytes_append(&cut, (uint8_t *)jpeg.data + 2, jpeg.size - 100, &error));
    write_whole("cut.png", cut.data, cut.size);
    ck_assert_ok(gpufilter_probe_file("cut.png", &info, &error), error);
    ck_assert(info.format == GPUFILTER_FORMAT_JPEG && info.width == 31 && info.height == 45 &&
              info.channels == 3 && info.depth == 8 && info.orientation == 6);
    ck_assert_ok(gpufilter_probe_bytes(png.data, png.size, &info, &error), error);
    ck_assert(info.format == GPUFILTER_FORMAT_PNG && info.width == 7 && info.height == 5 &&
              info.channels == 2 && info.depth == 16 && info.orientation == 1);
    ck_assert(!gpufilter_probe_bytes("P5 500000 500000 255 ", 21, &info, NULL) && info.width == 500000);
    ck_assert(gpufilter_probe_bytes("GIF89a", 6, &info, NULL) && info.format == GPUFILTER_FORMAT_GIF &&
              !info.width);
    ck_assert_int_eq(gpufilter_probe_bytes(png.data, 20, &info, NULL), GPUFILTER_BAD_FILE);
    ck_assert_int_eq(gpufilter_probe_bytes(NULL, 0, &info, NULL), GPUFILTER_BAD_ARGUMENT);
    ck_assert(gpufilter_probe_file("missing", &info, &error) == GPUFILTER_IO &&
              !strcmp(error.path, "missing"));
    gf_bytes_free(&cut);
    gpufilter_free(jpeg.data);
    gpufilter_free(png.data);
    leave_scratch_folder();
}
END_TEST

// Opening the pipe would never return.
START_TEST(an_untrusted_chain_opens_no_file) {
    enter_scratch_folder();
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    gpufilter_chain *chain;
    gf_error error;
    const gpufilter_filter_info *filter;
    for (size_t i = 0; (filter = gpufilter_filter_at(i)); i++)
        for (size_t form = 0; form < 4; form++) {
            char text[200];
            snprintf(text, sizeof text,
                     (const char *[]){"--%s @pipe", "--%s=@pipe", "--gray --%s ''\"@\"pipe/2",
                                      "--%s ' @pipe'"}[form],
                     filter->name);
            ck_assert_msg(gpufilter_chain_parse_untrusted(text, &chain, &error) == GPUFILTER_BAD_ARGUMENT &&
                              !chain,
                          "%s", text);
        }
    ck_assert_ok(gpufilter_chain_parse_untrusted("--convolve 1,2,1 --blur 2", &chain, &error), error);
    ck_assert(gpufilter_chain_add(chain, "convolve", "@pipe", &error) &&
              strstr(error.message, "@FILE is not allowed"));
    gpufilter_chain_free(chain);
    leave_scratch_folder();
}
END_TEST

void add_batch_tests(Suite *suite) {
    add_test(suite, a_full_batch_says_so_and_then_has_room, 1);
    add_test(suite, freeing_ends_every_branch_once, 2);
    add_test(suite, branches_share_one_decoding, 6);
    add_test(suite, branches_stream_alone_where_a_picture_does_not_fit, 2);
    add_test(suite, a_damaged_source_fails_each_branch_that_does_not_salvage, 2);
    add_test(suite, branches_outlive_each_fault_or_end_with_it, 3);
    add_test(suite, a_source_may_be_part_of_a_file_which_is_then_never_replaced, 2);
    add_test(suite, branches_spare_their_source_and_each_other, 1);
    add_test(suite, many_branches_take_little_room_and_few_descriptors, 1);
    add_test(suite, callbacks_may_run_and_submit_though_there_is_no_room, 1);
    add_test(suite, probing_reads_the_headers_alone, 1);
    add_test(suite, an_untrusted_chain_opens_no_file, 1);
}
