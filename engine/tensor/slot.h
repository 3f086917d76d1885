// One image's place in a tensor, as a branch's target.
#pragma once
#include "engine/gpu/codec.h"
#include "engine/tensor/form.h"

typedef struct gf_tensor_slot {
    gf_gpu_codec codec; // first, so that the codec is the slot
    const gf_tensor_form *form;
    const atomic_bool *cancelled;
    int32_t box[4];
    bool flop;
    bool on_device;
    gf_shape shape; // with no width while the image is only being measured
    void *data;
    const void *elements; // the form's, where `data` is
} gf_tensor_slot;

// These two go before the job's own stages, and after them.
bool gf_lower_box_of(const gf_tensor_slot *slot, gf_program *program, gf_error *error);
bool gf_lower_into(const gf_tensor_slot *slot, gf_program *program, gf_error *error);

gf_port gf_tensor_port(gf_tensor_slot *slot);
