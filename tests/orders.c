#include "tests/orders.h"

#include <stdlib.h>
#include <unistd.h>

gpufilter_bytes encode_noise(gf_shape shape, gpufilter_format format) {
    gpufilter_context *context = make_context(
        (gpufilter_config){.backend = GPUFILTER_BACKEND_CPU, .threads = 1, .max_memory = 1 << 30},
        &sim_device);
    gf_frame frame = make_frame(shape, SMOOTH, (uint32_t)shape.width);
    gpufilter_image image = gf_image_of(&frame);
    gpufilter_options options = {.size = sizeof options, .format = format};
    gpufilter_bytes bytes;
    gf_error error;
    ck_assert_ok(gpufilter_save_bytes(context, NULL, &image, &bytes, &options, NULL, &error), error);
    gf_frame_free(&frame);
    gpufilter_context_free(context);
    return bytes;
}

// Closes up the rows where they are.
static gpufilter_bytes rows_of(gpufilter_image image) {
    size_t row = (size_t)(image.width * image.channels * image.depth / 8);
    for (size_t y = 0; y < (size_t)image.height; y++)
        memmove((uint8_t *)image.pixels + y * row, (uint8_t *)image.pixels + y * image.stride, row);
    return (gpufilter_bytes){image.pixels, row * (size_t)image.height};
}

void expect_from_reference(order *wanted) {
    gpufilter_context *context = make_context(
        (gpufilter_config){.backend = GPUFILTER_BACKEND_REFERENCE, .threads = 1, .max_memory = 1 << 30},
        &sim_device);
    gpufilter_bytes input = wanted->input;
    gpufilter_image image;
    gpufilter_free(wanted->expected.data);
    if (wanted->target == GPUFILTER_TO_PIXELS) {
        wanted->expected_status = gpufilter_load_bytes(context, wanted->chain, input.data, input.size, &image,
                                                       &wanted->options, NULL, NULL);
        wanted->expected = rows_of(image);
    } else {
        wanted->expected_status = gpufilter_run_bytes(context, wanted->chain, input.data, input.size,
                                                      &wanted->expected, &wanted->options, NULL, NULL);
    }
    gpufilter_context_free(context);
}

void make_order(order *made, gpufilter_bytes input, const char *chain, gpufilter_format format) {
    *made = (order){input,
                    make_chain(chain, GPUFILTER_BORDER_MIRROR),
                    {.size = sizeof made->options, .user = made, .batch_size = 1000, .format = format},
                    format ? GPUFILTER_TO_BYTES : GPUFILTER_TO_PIXELS};
    expect_from_reference(made);
}

void free_orders(order *orders, size_t count) {
    for (order *each = orders; each < orders + count; each++) {
        gpufilter_free(each->input.data);
        gpufilter_free(each->expected.data);
        gpufilter_chain_free(each->chain);
    }
}

void note_outcome(void *user, const gpufilter_outcome *outcome) {
    order *wanted = user;
    gpufilter_bytes made = outcome->image.pixels ? rows_of(outcome->image) : outcome->bytes;
    wanted->error = outcome->error ? *outcome->error : (gpufilter_error){0};
    wanted->result = *outcome->result;
    wanted->right = made.size == wanted->expected.size &&
                    (!made.size || !memcmp(made.data, wanted->expected.data, made.size));
    gpufilter_free(made.data);
    wanted->ends++;
}

gpufilter_batch *open_batch(gpufilter_context *context) {
    gpufilter_batch *batch;
    gf_error error;
    ck_assert_ok(gpufilter_batch_new(context, note_outcome, &batch, &error), error);
    return batch;
}

gpufilter_branch branch_of(order *wanted) {
    wanted->ends = 0;
    return (gpufilter_branch){sizeof(gpufilter_branch), wanted->chain, &wanted->options, wanted->target};
}

gpufilter_status submit_as_branches(gpufilter_batch *batch, order *orders, size_t count) {
    gpufilter_source source = {sizeof source, .data = orders->input.data, .length = orders->input.size};
    gpufilter_branch branches[8];
    for (size_t i = 0; i < count; i++)
        branches[i] = branch_of(&orders[i]);
    return gpufilter_batch_submit(batch, &source, branches, count, NULL);
}

void submit_orders(gpufilter_batch *batch, order *orders, size_t count) {
    for (order *each = orders; each < orders + count; each++) {
        gpufilter_status status;
        while ((status = submit_as_branches(batch, each, 1)) == GPUFILTER_BUSY)
            ck_assert(gpufilter_batch_wait(batch, GPUFILTER_UNTIL_ROOM, 120));
        ck_assert_int_eq(status, GPUFILTER_OK);
    }
}

void expect_orders_right(gpufilter_batch *batch, const order *orders, size_t count) {
    ck_assert_msg(gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, 120), "the batch is stuck");
    for (const order *each = orders; each < orders + count; each++)
        ck_assert_msg(each->ends == 1 && each->error.status == each->expected_status && each->right,
                      "order %td ended %d times, with status %d and the %s output: %s", each - orders,
                      (int)each->ends, each->error.status, each->right ? "right" : "wrong",
                      each->error.message);
}

void set_busy_lanes(gpufilter_context *context, int change) {
    pthread_mutex_lock(&context->gpus->waves.lock);
    context->gpus->waves.busy_lanes += change;
    pthread_mutex_unlock(&context->gpus->waves.lock);
}

size_t count_waiting_or_ended(gpufilter_context *context, const order *orders, size_t count) {
    size_t found = 0;
    pthread_mutex_lock(&context->gpus->waves.lock);
    for (int line = 0; line < 2; line++)
        for (const gf_member *member = context->gpus->waves.lines[line].first; member; member = member->next)
            found++;
    pthread_mutex_unlock(&context->gpus->waves.lock);
    for (size_t i = 0; i < count; i++)
        found += (size_t)orders[i].ends;
    return found;
}

void gather(gpufilter_context *context, gpufilter_batch *batch, order *orders, size_t count) {
    set_busy_lanes(context, GF_LANE_COUNT);
    submit_orders(batch, orders, count);
    while (count_waiting_or_ended(context, orders, count) < count)
        usleep(200);
}

void release(gpufilter_context *context) {
    set_busy_lanes(context, -GF_LANE_COUNT);
    gf_wave_ride(context->gpus, &(gf_member){0});
}

void run_gathered(gpufilter_context *context, const order *orders, size_t count) {
    gf_waves *waves = &context->gpus->waves;
    gf_member *members[GF_COUNT(waves->lines)];
    for (size_t line = 0; line < GF_COUNT(members); line++) {
        members[line] = waves->lines[line].first;
        waves->lines[line].first = NULL;
        waves->lines[line].weight = 0;
    }
    for (size_t line = 0; line < GF_COUNT(members); line++) {
        if (members[line])
            gf_wave_run(context->gpus, members[line]);
        for (gf_member *member = members[line], *next; member; member = next) {
            next = member->next;
            member->on_return(member->owner);
        }
    }
    while (count_waiting_or_ended(context, orders, count) < count)
        usleep(200);
}

void run_in_step(gpufilter_context *context, gpufilter_batch *batch, order *orders, size_t count) {
    gather(context, batch, orders, count);
    while (context->gpus->waves.lines[0].first || context->gpus->waves.lines[1].first)
        run_gathered(context, orders, count);
    set_busy_lanes(context, -GF_LANE_COUNT);
    expect_orders_right(batch, orders, count);
}
