#include "engine/tensor/slot.h"

enum { FLOP_ORIENTATION = 2 };

bool gf_lower_box_of(const gf_tensor_slot *slot, gf_program *program, gf_error *error) {
    int x = slot->box[0], y = slot->box[1], width = slot->box[2], height = slot->box[3];
    gf_shape shape = program->shape;
    if (!(x | y | width | height))
        return true;
    if (x < 0 || y < 0 || width < 1 || height < 1 || x > shape.width - width || y > shape.height - height)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "the box of width %d and height %d at x %d, y %d is not inside the %dx%d image", width,
                       height, x, y, shape.width, shape.height);
    return gf_lower_crop(program, x, y, width, height, error);
}

bool gf_lower_into(const gf_tensor_slot *slot, gf_program *program, gf_error *error) {
    gf_shape wanted = slot->shape;
    if (!wanted.width)
        return true;
    if (slot->form->stretches &&
        !gf_lower_resize(program, wanted.width, wanted.height, slot->form->method, error))
        return false;
    if (program->shape.width != wanted.width || program->shape.height != wanted.height)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "it comes out as %dx%d, and the tensor's images are %dx%d; resize or crop to one size",
                       program->shape.width, program->shape.height, wanted.width, wanted.height);
    return (!slot->flop || gf_lower_orientation(program, FLOP_ORIENTATION, error)) &&
           gf_lower_type(program, wanted.channels, wanted.depth, error);
}

GF_INLINE void store_run(const uint32_t *restrict elements, const uint8_t *restrict samples, int channels,
                         int count, void *restrict out, size_t step, int bytes) {
    for (int i = 0; i < count; i++)
        gf_store_element(out, (size_t)i * step, bytes, elements[samples[i * channels]]);
}

// Along a patch, or else a row, one channel's elements lie evenly apart.
GF_INLINE void store_row(const gf_tensor_slot *slot, const uint8_t *row, int y, int bytes) {
    gf_shape shape = slot->shape;
    gf_tensor_params params = gf_tensor_layout(slot->form, shape);
    int run = params.patch ? params.patch : shape.width;
    for (int x = 0; x < shape.width; x += run) {
        size_t offset = gf_tensor_offset(&params, shape, x, y);
        for (int c = 0; c < shape.channels; c++, offset += params.channel_step)
            for (size_t frame = 0; frame < (size_t)params.frames; frame++)
                store_run(slot->form->elements[c], row + x * shape.channels + c, shape.channels, run,
                          (uint8_t *)slot->data + (offset + frame * params.frame_step) * (size_t)bytes,
                          (size_t)params.pixel_step, bytes);
    }
}

static bool store_rows(void *user, gf_strip rows, gf_error *error) {
    (void)error;
    const gf_tensor_slot *slot = user;
    for (int y = rows.span.top; y < rows.span.bottom; y++)
        if (slot->form->element_bytes == 1)
            store_row(slot, gf_row(rows, y), y, 1);
        else if (slot->form->element_bytes == 2)
            store_row(slot, gf_row(rows, y), y, 2);
        else
            store_row(slot, gf_row(rows, y), y, 4);
    return true;
}

static bool queue_kernel(gf_gpu_codec *codec, gf_codec_site *site, gf_error *error) {
    const gf_tensor_slot *slot = (gf_tensor_slot *)codec;
    gf_work work = {.from = slot->shape,
                    .to = slot->shape,
                    .tensor = gf_tensor_layout(slot->form, slot->shape),
                    .table = slot->elements,
                    .in = site->frame,
                    .out = {slot->data, 0, site->frame.span}};
    gf_launch launch =
        gf_cover(&work, GF_KERNEL_tensor, slot->shape.width, GF_LANES, GF_LANE_ROWS * GF_TENSOR_ROWS, 0);
    return gf_queue_launch(site->queue, &launch, &work, error);
}

gf_port gf_tensor_port(gf_tensor_slot *slot) {
    slot->codec = (gf_gpu_codec){"tensor", .begin = queue_kernel};
    return slot->on_device ? (gf_port){.on_device = true, .codec = &slot->codec}
                           : (gf_port){store_rows, slot};
}
