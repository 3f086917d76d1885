// The public loader: a batch, and one thread that takes each tensor in turn, sizes it, finds its memory and
// feeds its images to the batch.
#include "engine/batch.h"
#include "engine/calls.h"
#include "engine/tensor/store.h"
#include <math.h>
#include <stdlib.h>

struct gpufilter_loader {
    gpufilter_context *context;
    gpufilter_batch *batch;
    gf_workers feeder;
    gf_store store;
    pthread_mutex_t lock; // guards each tensor's `finished` and `failure`
    pthread_cond_t changed;
};

typedef struct {
    gf_tensor_slot slot;
    gpufilter_tensor *tensor;
    gpufilter_source source;
} entry;

struct gpufilter_tensor {
    gf_task feeding; // first, so that the task is the tensor
    gpufilter_loader *loader;
    const gpufilter_chain *chain;
    gf_tensor_form form;
    atomic_bool cancelled;
    atomic_size_t unfinished; // entries under way, and one for the feeder
    bool finished;
    gf_error failure;

    gf_lease lease;
    gpufilter_tensor_view view;
    gf_error **errors;
    int32_t *sizes;
    size_t count;
    entry entries[];
};

static void fail_whole(gpufilter_tensor *tensor, const gf_error *error) {
    pthread_mutex_lock(&tensor->loader->lock);
    if (!tensor->failure.status)
        tensor->failure = *error;
    tensor->failure.path = NULL;
    tensor->cancelled = true;
    pthread_mutex_unlock(&tensor->loader->lock);
}

// What is no fault of the image's fails them all, or a model would quietly be fed zeros.
static void fail_entry(entry *self, const gf_error *error) {
    gpufilter_tensor *tensor = self->tensor;
    gf_error cause = *error, *kept = NULL;
    if (!gf_is_gpu_failure(cause.status) && cause.status != GPUFILTER_CANCELLED &&
        cause.status != GPUFILTER_NO_MEMORY && !(kept = malloc(sizeof *kept)))
        (void)gf_fail_memory(&cause);
    if (!kept) {
        fail_whole(tensor, &cause);
        return;
    }
    *kept = cause;
    kept->path = self->source.path;
    tensor->errors[self - tensor->entries] = kept;
}

// Part of the image may have been written.
static void clear_entry(const entry *self) {
    gpufilter_tensor *tensor = self->tensor;
    size_t bytes = gf_tensor_bytes(&tensor->form, self->slot.shape);
    gf_error error;
    if (!tensor->cancelled && !gf_store_clear(&tensor->loader->store, self->slot.data, bytes, &error))
        fail_whole(tensor, &error);
}

static void count_down(gpufilter_tensor *tensor) {
    gpufilter_loader *loader = tensor->loader;
    if (--tensor->unfinished)
        return;
    for (size_t i = 0; i < tensor->count; i++)
        tensor->view.failures += tensor->errors[i] != NULL;
    pthread_mutex_lock(&loader->lock);
    tensor->finished = true;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
}

static void end_entry(entry *self, const gf_error *error) {
    if (error) {
        fail_entry(self, error);
        clear_entry(self);
    }
    count_down(self->tensor);
}

static void on_end(void *user, const gpufilter_outcome *outcome) {
    end_entry(user, outcome->error);
}

static gpufilter_branch branch_of(entry *self, gpufilter_options *options) {
    const gpufilter_tensor *tensor = self->tensor;
    *options = (gpufilter_options){sizeof *options, .user = self, .batch_size = tensor->count,
                                   .no_orient = tensor->form.spec.no_orient};
    return (gpufilter_branch){sizeof(gpufilter_branch), tensor->chain, options, GPUFILTER_TO_PIXELS};
}

// It has no size if it fails.
static gf_shape measure(entry *self) {
    gpufilter_tensor *tensor = self->tensor;
    gpufilter_context *context = tensor->loader->context;
    gpufilter_options options;
    gf_shape shape;
    gf_error error;
    if (gf_measure(context, self->source, branch_of(self, &options), &self->slot, &shape, &error) &&
        (tensor->form.spec.layout != GPUFILTER_PATCHES || gf_fit_to_patches(&tensor->form, &shape, &error)) &&
        gf_check_size((uint64_t)shape.width, (uint64_t)shape.height, context->config.max_pixels, &error))
        return shape;
    fail_entry(self, &error);
    return (gf_shape){0};
}

static void set_shape(gpufilter_tensor *tensor, gf_shape each) {
    const gpufilter_tensor_spec *spec = &tensor->form.spec;
    gpufilter_tensor_view *view = &tensor->view;
    int64_t count = (int64_t)tensor->count,
            row = (int64_t)spec->channels * spec->frames * spec->patch * spec->patch;
    view->dimensions = spec->layout == GPUFILTER_PATCHES ? 2 : 4;
    if (spec->layout == GPUFILTER_NCHW)
        memcpy(view->shape, (int64_t[4]){count, spec->channels, each.height, each.width}, sizeof view->shape);
    else if (spec->layout == GPUFILTER_NHWC)
        memcpy(view->shape, (int64_t[4]){count, each.height, each.width, spec->channels}, sizeof view->shape);
    else
        memcpy(view->shape, (int64_t[4]){(int64_t)view->bytes / tensor->form.element_bytes / row, row},
               sizeof view->shape);
}

// So that one odd or damaged image fails alone, even if it comes first. The vote is Boyer and Moore's.
static gf_shape usual_shape(gpufilter_tensor *tensor) {
    gf_shape first = {0}, leader = {0};
    size_t lead = 0, votes = 0, voters = 0;
    for (entry *each = tensor->entries; each < tensor->entries + tensor->count && !tensor->cancelled;
         each++) {
        gf_shape shape = measure(each);
        each->slot.shape = (gf_shape){shape.width, shape.height};
        if (!shape.width)
            continue;
        first = voters++ ? first : shape;
        leader = lead ? leader : each->slot.shape;
        lead = gf_same_shape(leader, each->slot.shape) ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; i < tensor->count; i++)
        votes += gf_same_shape(leader, tensor->entries[i].slot.shape);
    return 2 * votes > voters ? leader : first;
}

static void size_entries(gpufilter_tensor *tensor) {
    const gpufilter_tensor_spec *spec = &tensor->form.spec;
    bool ragged = spec->layout == GPUFILTER_PATCHES;
    gf_shape shape = ragged || spec->width ? (gf_shape){spec->width, spec->height} : usual_shape(tensor);
    for (size_t i = 0; i < tensor->count && !tensor->cancelled; i++) {
        shape = ragged ? measure(&tensor->entries[i]) : shape;
        tensor->entries[i].slot.shape = (gf_shape){shape.width, shape.height, spec->channels, 8};
        tensor->sizes[2 * i] = shape.width;
        tensor->sizes[2 * i + 1] = shape.height;
        tensor->view.bytes = gf_add_sizes(tensor->view.bytes, gf_tensor_bytes(&tensor->form, shape));
    }
    set_shape(tensor, shape);
}

// The form's elements follow the images.
static bool place_entries(gpufilter_tensor *tensor, gf_error *error) {
    const gf_tensor_form *form = &tensor->form;
    gf_store *store = &tensor->loader->store;
    if (tensor->view.bytes > SIZE_MAX / 4)
        return gf_fail_memory(error);
    size_t offset = GF_ROUND_UP(tensor->view.bytes, 16);
    if (!gf_store_take(store, &tensor->lease, offset + sizeof form->elements, &tensor->view.data, error))
        return false;
    uint8_t *data = tensor->view.data, *elements = data + offset;
    for (entry *each = tensor->entries; each < tensor->entries + tensor->count; each++) {
        each->slot.data = data;
        each->slot.elements = elements;
        data += gf_tensor_bytes(form, each->slot.shape);
    }
    return gf_store_write(store, elements, form->elements, sizeof form->elements, error);
}

static void submit(entry *self) {
    gpufilter_batch *batch = self->tensor->loader->batch;
    gpufilter_options options;
    gpufilter_branch branch = branch_of(self, &options);
    gf_error error;
    self->tensor->unfinished++;
    while (!gf_batch_submit(batch, &self->source, &branch, 1, &self->slot, &error)) {
        if (error.status != GPUFILTER_BUSY) {
            end_entry(self, &error);
            return;
        }
        gpufilter_batch_wait(batch, GPUFILTER_UNTIL_ROOM, -1);
    }
}

static void feed(gf_task *task) {
    gpufilter_tensor *tensor = (gpufilter_tensor *)task;
    gf_error error;
    size_entries(tensor);
    if (!tensor->cancelled && !place_entries(tensor, &error))
        fail_whole(tensor, &error);
    for (size_t i = 0; i < tensor->count && !tensor->cancelled; i++)
        if (tensor->errors[i])
            clear_entry(&tensor->entries[i]);
        else
            submit(&tensor->entries[i]);
    gf_batch_work_if_unmanned(tensor->loader->batch);
    count_down(tensor);
}

gpufilter_status gpufilter_loader_new(gpufilter_context *context, bool on_device, gpufilter_loader **made,
                                      gpufilter_error *error) {
    gf_error failure;
    *made = NULL;
    if (!gf_context_check(context, &failure) || (on_device && !gf_gpu_start(context->gpus, &failure)))
        return gf_conclude(false, &failure, error);
    gpufilter_loader *loader = calloc(1, sizeof *loader);
    if (!loader)
        return gf_conclude(gf_fail_memory(&failure), &failure, error);
    gpufilter_status status = gpufilter_batch_new(context, on_end, &loader->batch, error);
    if (status) {
        free(loader);
        return status;
    }
    loader->context = context;
    gf_workers_init(&loader->feeder, 1);
    gf_store_init(&loader->store, on_device ? context->gpus : NULL);
    pthread_mutex_init(&loader->lock, NULL);
    gf_condition_init(&loader->changed);
    *made = loader;
    return GPUFILTER_OK;
}

static bool is_usable(const gpufilter_loader *loader) {
    gf_error inherited;
    return loader && gf_context_check(loader->context, &inherited);
}

void gpufilter_loader_free(gpufilter_loader *loader) {
    if (!is_usable(loader))
        return;
    gf_workers_destroy(&loader->feeder);
    gpufilter_batch_free(loader->batch);
    gf_store_destroy(&loader->store);
    free(loader);
}

static void free_tensor(gpufilter_tensor *tensor) {
    for (size_t i = 0; i < tensor->count; i++)
        free(tensor->errors[i]);
    free(tensor->errors);
    free(tensor->sizes);
    free(tensor);
}

static void add_entry(gpufilter_tensor *tensor, const void *callers) {
    gpufilter_item item;
    gf_import_struct(&item, sizeof item, callers);
    entry *self = &tensor->entries[tensor->count++];
    *self = (entry){{.form = &tensor->form,
                     .cancelled = &tensor->cancelled,
                     .flop = item.flop,
                     .on_device = tensor->loader->store.gpu != NULL},
                    tensor,
                    {sizeof self->source, item.path, item.data, .length = item.data ? item.length : 0}};
    memcpy(self->slot.box, item.box, sizeof item.box);
}

static bool make_tensor(gpufilter_loader *loader, const gpufilter_tensor_spec *spec,
                        const gpufilter_item *items, size_t count, gpufilter_tensor **made, gf_error *error) {
    gpufilter_tensor *tensor = *made =
        calloc(1, gf_add_sizes(sizeof *tensor, gf_multiply_sizes(count, sizeof(entry))));
    if (!tensor)
        return gf_fail_memory(error);
    tensor->loader = loader;
    tensor->errors = calloc(count + 1, sizeof(gf_error *));
    tensor->sizes = calloc(count + 1, 2 * sizeof *tensor->sizes);
    if (!tensor->errors || !tensor->sizes)
        return gf_fail_memory(error);
    tensor->view =
        (gpufilter_tensor_view){.errors = (const gf_error *const *)tensor->errors, .sizes = tensor->sizes};
    for (size_t i = 0; i < count;
         i++) // the caller's struct may be of another version, and so of another size
        add_entry(tensor, (const char *)items + i * items->size);
    const gpufilter_tensor_spec *checked = &tensor->form.spec;
    return gf_tensor_form_init(&tensor->form, spec, error) &&
           (!checked->width || gf_check_size((uint64_t)checked->width, (uint64_t)checked->height,
                                             loader->context->config.max_pixels, error));
}

gpufilter_status gpufilter_loader_start(gpufilter_loader *loader, const gpufilter_chain *chain,
                                        const gpufilter_tensor_spec *spec, const gpufilter_item *items,
                                        size_t count, gpufilter_tensor **made, gpufilter_error *error) {
    gf_error failure;
    gpufilter_tensor *tensor = *made = NULL;
    bool ok = (loader && (!count || (items && items->size))) ||
              gf_fail(&failure, GPUFILTER_BAD_ARGUMENT,
                      "the loader or the items are NULL, or their `size` is not set");
    ok = ok && gf_context_check(loader->context, &failure) &&
         make_tensor(loader, spec, items, count, &tensor, &failure);
    if (!ok) {
        if (tensor)
            free_tensor(tensor);
        return gf_conclude(false, &failure, error);
    }
    tensor->chain = chain;
    tensor->unfinished = 1;
    tensor->feeding.run = feed;
    *made = tensor;
    gf_workers_submit(&loader->feeder, &tensor->feeding);
    return gf_conclude(true, NULL, error);
}

bool gpufilter_tensor_wait(gpufilter_tensor *tensor, double seconds) {
    if (!tensor || !is_usable(tensor->loader))
        return true;
    gpufilter_loader *loader = tensor->loader;
    double deadline = seconds < 0 ? INFINITY : gf_now() + seconds;
    pthread_mutex_lock(&loader->lock);
    while (!tensor->finished && gf_wait_until(&loader->changed, &loader->lock, deadline))
        continue;
    bool finished = tensor->finished;
    pthread_mutex_unlock(&loader->lock);
    return finished;
}

static bool conclude(gpufilter_tensor *tensor, gf_error *error) {
    if (!tensor)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the tensor is NULL");
    if (!gf_context_check(tensor->loader->context, error))
        return false;
    gpufilter_tensor_wait(tensor, -1);
    *error = tensor->failure;
    return !error->status;
}

gpufilter_status gpufilter_tensor_get(gpufilter_tensor *tensor, gpufilter_tensor_view *view,
                                      gpufilter_error *error) {
    gf_error failure;
    bool ok = conclude(tensor, &failure);
    gf_export_struct(view, ok ? &tensor->view : &(gpufilter_tensor_view){0}, sizeof *view);
    return gf_conclude(ok, &failure, error);
}

gpufilter_status gpufilter_tensor_copy(gpufilter_tensor *tensor, void *to, gpufilter_error *error) {
    gf_error failure;
    bool ok = conclude(tensor, &failure) &&
              (to || gf_fail(&failure, GPUFILTER_BAD_ARGUMENT, "the output is NULL")) &&
              gf_store_read(&tensor->loader->store, to, tensor->view.data, tensor->view.bytes, &failure);
    return gf_conclude(ok, &failure, error);
}

void gpufilter_tensor_cancel(gpufilter_tensor *tensor) {
    if (!tensor || !is_usable(tensor->loader))
        return;
    gpufilter_loader *loader = tensor->loader;
    pthread_mutex_lock(&loader->lock);
    if (!tensor->finished && !tensor->failure.status)
        gf_set_error(&tensor->failure, GPUFILTER_CANCELLED, "cancelled");
    tensor->cancelled = true;
    pthread_mutex_unlock(&loader->lock);
    if (gf_workers_withdraw(&loader->feeder, &tensor->feeding))
        count_down(tensor);
    gpufilter_tensor_wait(tensor, -1);
}

void gpufilter_tensor_free(gpufilter_tensor *tensor, bool other_streams) {
    if (!tensor || !is_usable(tensor->loader))
        return;
    gpufilter_tensor_cancel(tensor);
    gf_store_give_back(&tensor->loader->store, &tensor->lease, other_streams);
    free_tensor(tensor);
}
