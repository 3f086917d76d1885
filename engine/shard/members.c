// Gathers a shard's members into WebDataset's samples, and sends the images through the batch.
#include "engine/shard/shard.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_MEMBERS = 10000, HEADER_BYTES = 2048 }; // of a sample; and what a member takes besides its data
static const size_t MOST_SAMPLE_BYTES = 1 << 30;
static const uint64_t USUAL_SHARD_BYTES = 1 << 30;

typedef struct {
    gf_shard *shard;
    gf_sample *sample; // that is open, or NULL
    bool is_too_large; // so the rest of its members are passed over
    uint64_t images, bytes;
} feeder;

// Up to the first dot of the name's last part. 0 for a name with no dot, and for a hidden file's.
static size_t key_length(const gf_tar_member *member) {
    const char *slash = strrchr(member->name, '/'), *base = slash ? slash + 1 : member->name,
               *dot = strchr(base, '.');
    return dot && dot > base && member->kind != GF_TAR_OTHER ? (size_t)(dot - member->name) : 0;
}

static size_t most_sample_bytes(const gf_shard *shard) {
    return GF_MIN(MOST_SAMPLE_BYTES, shard->job.context->budget.total / 4);
}

static bool fits(const gf_sample *sample, const gf_tar_member *member) {
    return sample->members < MOST_MEMBERS &&
           member->size <= most_sample_bytes(sample->shard) - sample->stored_bytes;
}

static void close_sample(feeder *self) {
    if (self->sample)
        gf_sample_close(self->sample);
    self->sample = NULL;
    self->is_too_large = false;
}

// A member with no key does not end a sample: macOS puts one before every file.
static bool enter_sample(feeder *self, const gf_tar_member *member, size_t length, gf_error *error) {
    const char *key = self->sample ? self->sample->key : NULL;
    if (key && (length ? !strncmp(key, member->name, length) && !key[length] : fits(self->sample, member)))
        return true;
    close_sample(self);
    if (!gf_shard_await_room(self->shard))
        return gf_fail(error, GPUFILTER_CANCELLED, "cancelled"); // which the first failure outranks
    if (!(self->sample = gf_sample_open(self->shard, error)))
        return false;
    return !length || (self->sample->key = strndup(member->name, length)) || gf_fail_memory(error);
}

static void refuse_as_too_large(feeder *self, const gf_tar_member *member) {
    gf_error cause;
    if (self->sample->members < MOST_MEMBERS &&
        member->size <= MOST_SAMPLE_BYTES - self->sample->stored_bytes)
        gf_set_error(&cause, GPUFILTER_LIMIT,
                     "its sample takes over a quarter of the memory; " GF_RAISE_MEMORY);
    else
        gf_set_error(&cause, GPUFILTER_LIMIT, "a sample may have %d members and 1 GiB", MOST_MEMBERS);
    if (!self->is_too_large)
        gf_sample_refuse(self->sample, member->name, &cause);
    self->is_too_large = true;
}

// As for a file in a folder: by --format, or else by its name, and HEIC becomes JPEG.
static bool name_output(const gf_shard *shard, gf_shard_member *member, gf_error *error) {
    const char *name = member->stored.name;
    gpufilter_format named = member->is_loose ? GPUFILTER_FORMAT_NONE : gpufilter_format_of_path(name),
                     asked = shard->job.options.format;
    member->format = named && asked ? asked : named == GPUFILTER_FORMAT_HEIC ? GPUFILTER_FORMAT_JPEG : named;
    bool keeps = shard->asked.keep_extension;
    if (member->format == named && !(keeps && named && asked))
        return true;
    const char *extension = gpufilter_format_extension(member->format);
    size_t stem = keeps ? strlen(name) : (size_t)(strrchr(name, '.') - name),
           size = stem + strlen(extension) + 2;
    if (!(member->new_name = malloc(size)))
        return gf_fail_memory(error);
    snprintf(member->new_name, size, "%.*s.%s", (int)stem, name, extension);
    return true;
}

static const char *output_name(const gf_shard_member *member) {
    return member->new_name ? member->new_name : member->stored.name;
}

static bool check_image(const gf_shard_member *member, gf_error *cause) {
    if (member->stored.kind == GF_TAR_LINK)
        return gf_fail(cause, GPUFILTER_UNSUPPORTED,
                       "it is a link; make the shard with tar's --dereference and --hard-dereference");
    // WebDataset reads extensions in lower case.
    for (const gf_shard_member *other = member->sample->first; other != member; other = other->next)
        if ((member->new_name || other->new_name) && !strcasecmp(output_name(other), output_name(member)))
            return gf_fail(cause, GPUFILTER_BAD_ARGUMENT,
                           "it would have the same name as %.300s; --keep-extension tells them apart",
                           other->stored.name);
    return true;
}

static void on_loss(void *user, const char *part, const char *message) {
    const gf_shard_member *member = user;
    gf_shard_notify(member->sample->shard,
                    (gpufilter_notice){.member = member->stored.name, .message = message, .lost_part = part});
}

static void on_warning(void *user, const char *message) {
    on_loss(user, NULL, message);
}

static void on_span(void *user, const gpufilter_span *span) {
    const gpufilter_options *options = &((gf_shard_member *)user)->sample->shard->job.options;
    options->on_span(options->user, span);
}

void gf_shard_take_image(void *user, const gpufilter_outcome *outcome) {
    gf_shard_member *member = user;
    gf_tar_member *stored = &member->stored;
    size_t input_bytes = stored->size;
    free(stored->data);
    stored->data = outcome->bytes.data;
    stored->size = outcome->bytes.size;
    if (!outcome->error) {
        member->filtered_on_gpu = outcome->result->backend == GPUFILTER_BACKEND_GPU;
        member->decoded_on_gpu = outcome->result->decoded_on_gpu;
        member->encoded_on_gpu = outcome->result->encoded_on_gpu;
    } else {
        gf_sample_refuse(member->sample, stored->name, outcome->error);
    }
    gf_sample_end_image(member->sample, input_bytes, stored->size);
}

// From the images so far, for the choice of backend.
static size_t likely_images(const feeder *self) {
    const struct stat *file = &self->shard->reader.identity;
    uint64_t size = S_ISREG(file->st_mode) ? (uint64_t)file->st_size : USUAL_SHARD_BYTES;
    return gf_multiply_sizes(GF_MAX(size / (self->bytes / self->images), self->images),
                             GF_MAX(self->shard->job.options.batch_size, 1));
}

static void submit(feeder *self, gf_shard_member *member) {
    gf_shard *shard = self->shard;
    self->images++;
    gpufilter_options options = shard->job.options;
    options.on_warning = on_warning;
    options.on_loss = on_loss;
    options.on_span = options.on_span ? on_span : NULL;
    options.on_progress = NULL;
    options.user = member;
    options.format = member->format;
    options.batch_size = likely_images(self);
    gpufilter_source source = {sizeof source, .data = member->stored.data, .length = member->stored.size};
    gpufilter_branch branch = {sizeof branch, shard->job.chain, &options, GPUFILTER_TO_BYTES};
    gf_sample_begin_image(member->sample);
    gf_error error;
    while (gpufilter_batch_submit(shard->batch, &source, &branch, 1, &error) == GPUFILTER_BUSY)
        gpufilter_batch_wait(shard->batch, GPUFILTER_UNTIL_ROOM, -1);
    if (error.status)
        gf_shard_take_image(member, &(gpufilter_outcome){.error = &error});
}

// It takes `stored` over, unless it fails or passes the member by.
static bool add_member(feeder *self, gf_tar_member *stored, gf_error *error) {
    size_t length = key_length(stored);
    self->bytes += stored->size + 1024;
    if (!enter_sample(self, stored, length, error))
        return false;
    gf_sample *sample = self->sample;
    if ((self->is_too_large && length) || !fits(sample, stored)) {
        refuse_as_too_large(self, stored);
        return true;
    }
    gf_shard_member *member = calloc(1, sizeof *member);
    if (!member)
        return gf_fail_memory(error);
    *member = (gf_shard_member){*stored, sample, .is_loose = !length};
    *stored = (gf_tar_member){0};
    *(sample->first ? &sample->last->next : &sample->first) = member;
    sample->last = member;
    sample->members++;
    sample->stored_bytes += member->stored.size;
    gf_sample_hold(sample, member->stored.size + strlen(member->stored.name) + HEADER_BYTES);
    if (!gf_tar_read(&self->shard->reader, &member->stored, error) ||
        !name_output(self->shard, member, error))
        return false;
    gf_error cause;
    if (member->format && !check_image(member, &cause))
        gf_sample_refuse(sample, member->stored.name, &cause);
    else if (member->format)
        submit(self, member);
    return true;
}

void gf_shard_feed(gf_shard *shard) {
    feeder self = {shard};
    gf_error error;
    bool ok = true;
    for (bool more = true; ok && more;) {
        gf_tar_member stored = {0};
        ok = gf_check_cancelled(&error) && gf_tar_next(&shard->reader, &stored, &error);
        more = stored.header != NULL;
        if (ok && more)
            ok = add_member(&self, &stored, &error);
        gf_tar_free(&stored);
    }
    if (!ok) {
        error.path = shard->asked.input;
        gf_shard_fail(shard, &error);
    }
    close_sample(&self);
    gf_shard_await_end(shard);
}
