// The native side of gpufilter.Native. The library's threads never enter the JVM: they leave ended tasks in a
// list, and a Java thread takes them from there.
#include <gpufilter.h>
#include <jni.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define METHOD(type, name, ...)                                                                            \
    JNIEXPORT type JNICALL Java_gpufilter_Native_##name(JNIEnv *env, jclass class, __VA_ARGS__);           \
    JNIEXPORT type JNICALL Java_gpufilter_Native_##name(JNIEnv *env, jclass class __attribute__((unused)), \
                                                        __VA_ARGS__)

// As in Options.Setting.
enum {
    QUALITY,
    SUBSAMPLING,
    DEPTH,
    CHANNELS,
    LOSSLESS,
    BEST_COMPRESSION,
    STRIP,
    NO_ORIENT,
    SALVAGE,
    FIRST_PAGE,
    LAST_PAGE,
    EFFORT,
    PROGRESSIVE,
    MAX_BYTES,
    COLORS,
    STRIP_GPS,
    KEEP,
    DPI,
    SETTINGS
};
// As in Native.layoutOf.
enum { OFFSET, LENGTH, WIDTH, HEIGHT, PIXEL_CHANNELS, LAYOUT };
// Some JVMs keep an array's header within its largest length.
enum { LONGEST_ARRAY = INT32_MAX - 8 };

typedef struct task task;

typedef struct {
    gpufilter_context *context;
    gpufilter_batch *batch;
    pthread_mutex_t lock; // guards the list
    pthread_cond_t has_ended;
    task *first_ended, *last_ended;
} session;

struct task {
    session *owner;
    task *next;
    gpufilter_chain *chain;
    gpufilter_options options;
    gpufilter_bytes input, output;
    gpufilter_result result;
    gpufilter_error error;
    atomic_bool cancelled;
    double timeout, deadline; // in seconds; 0 for none, and until work begins
    bool timed_out;
    FILE *notes; // a part and a message for each, both ended by NUL; a warning's part is empty
    char *note_text;
    size_t note_size;
};

static void *pointer_of(jlong handle) {
    return (void *)(intptr_t)handle; // NOLINT(performance-no-int-to-ptr): Java has no pointers
}

// ---- Crossing over. Whatever returns NULL or false leaves an exception pending. ----

static jbyteArray array_of(JNIEnv *env, const void *data, size_t size) {
    jbyteArray array = (*env)->NewByteArray(env, (jsize)size);
    if (array && size)
        (*env)->SetByteArrayRegion(env, array, 0, (jsize)size, data);
    return array;
}

static bool fail(JNIEnv *env, gpufilter_status status, const char *message) {
    jclass type = (*env)->FindClass(env, "gpufilter/GpuFilterException");
    jmethodID factory =
        type ? (*env)->GetStaticMethodID(env, type, "of", "(I[B)Lgpufilter/GpuFilterException;") : NULL;
    jbyteArray text = factory ? array_of(env, message, strlen(message)) : NULL;
    jobject exception = text ? (*env)->CallStaticObjectMethod(env, type, factory, (jint)status, text) : NULL;
    if (!(*env)->ExceptionCheck(env))
        (*env)->Throw(env, exception);
    return false;
}

static bool succeeded(JNIEnv *env, gpufilter_status status, const gpufilter_error *error) {
    return status == GPUFILTER_OK || fail(env, status, error->message);
}

static void *allocated(JNIEnv *env, void *memory) {
    if (!memory)
        fail(env, GPUFILTER_NO_MEMORY, "out of memory");
    return memory;
}

// With a NUL after it. Critical access would hold up the collector, and let other threads change what a
// decoder has checked.
static char *copy_of_range(JNIEnv *env, jbyteArray array, jint offset, jint length) {
    char *copy = allocated(env, malloc((size_t)length + 1));
    if (!copy)
        return NULL;
    copy[length] = '\0';
    (*env)->GetByteArrayRegion(env, array, offset, length, (jbyte *)copy);
    if (!(*env)->ExceptionCheck(env))
        return copy;
    free(copy);
    return NULL;
}

static gpufilter_bytes copy_of(JNIEnv *env, jbyteArray array) {
    jint length = (*env)->GetArrayLength(env, array);
    return (gpufilter_bytes){copy_of_range(env, array, 0, length), (size_t)length};
}

static bool parse_chain(JNIEnv *env, jbyteArray array, bool allow_files, gpufilter_chain **chain) {
    char *text = copy_of(env, array).data;
    gpufilter_error error;
    bool ok = text && succeeded(env,
                                (allow_files ? gpufilter_chain_parse
                                             : gpufilter_chain_parse_untrusted)(text, chain, &error),
                                &error);
    free(text);
    return ok;
}

static bool parse_format(JNIEnv *env, jbyteArray array, gpufilter_format *format) {
    char *name = copy_of(env, array).data;
    if (!name)
        return false;
    *format = gpufilter_format_named(name);
    free(name);
    gpufilter_error error;
    bool writable = gpufilter_format_check(*format, true, &error) == GPUFILTER_OK;
    return succeeded(env, error.status = writable ? GPUFILTER_OK : GPUFILTER_BAD_ARGUMENT, &error);
}

static jstring name_of(JNIEnv *env, gpufilter_format format) {
    return (*env)->NewStringUTF(env, format == GPUFILTER_FORMAT_JPEG ? "jpeg"
                                                                     : gpufilter_format_extension(format));
}

// ---- The library's callbacks ----

static void on_loss(void *user, const char *part, const char *message) {
    fprintf(((task *)user)->notes, "%s%c%s%c", part, '\0', message, '\0'); // stdio takes the lock
}

static void on_warning(void *user, const char *message) {
    on_loss(user, "", message);
}

// The clock starts here, so that time in the queue behind a slow image fails no other.
static bool on_progress(void *user, double share) {
    (void)share;
    task *self = user;
    if (self->timeout > 0) {
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
        if (self->deadline == 0)
            self->deadline = now + self->timeout;
        self->timed_out = now >= self->deadline;
    }
    return !self->cancelled && !self->timed_out;
}

static void on_end(void *user, const gpufilter_outcome *outcome) {
    task *self = user;
    if (outcome->error) {
        self->error = *outcome->error;
    } else {
        self->result = *outcome->result;
        self->output = outcome->bytes;
    }
    session *owner = self->owner;
    pthread_mutex_lock(&owner->lock);
    *(owner->first_ended ? &owner->last_ended->next : &owner->first_ended) = self;
    owner->last_ended = self;
    pthread_cond_signal(&owner->has_ended);
    pthread_mutex_unlock(&owner->lock);
}

// ---- Sessions ----

static void free_session(session *self) {
    gpufilter_batch_free(self->batch);
    gpufilter_context_free(self->context);
    free(self);
}

METHOD(jlong, open, jint backend, jint threads, jlong max_pixels, jlong max_memory) {
    session *self = allocated(env, malloc(sizeof *self));
    if (!self)
        return 0;
    *self = (session){.lock = PTHREAD_MUTEX_INITIALIZER, .has_ended = PTHREAD_COND_INITIALIZER};
    gpufilter_config config = {.size = sizeof config,
                               .backend = (gpufilter_backend)backend,
                               .threads = threads,
                               .max_pixels = (uint64_t)max_pixels,
                               .max_memory = (uint64_t)max_memory};
    gpufilter_error error;
    if (succeeded(env, gpufilter_context_new(&config, &self->context, &error), &error) &&
        succeeded(env, gpufilter_batch_new(self->context, on_end, &self->batch, &error), &error))
        return (jlong)(intptr_t)self;
    free_session(self);
    return 0;
}

METHOD(void, free, jlong handle) {
    (void)env;
    free_session(pointer_of(handle));
}

METHOD(jint, threads, jlong handle) {
    (void)env;
    return gpufilter_context_threads(((session *)pointer_of(handle))->context);
}

// ---- Probing and pixels ----

METHOD(jobject, probe, jbyteArray file) {
    gpufilter_bytes copy = copy_of(env, file);
    gpufilter_info info = {.size = sizeof info};
    gpufilter_error error;
    bool ok = copy.data && succeeded(env, gpufilter_probe_bytes(copy.data, copy.size, &info, &error), &error);
    free(copy.data);
    jclass type = ok ? (*env)->FindClass(env, "gpufilter/Info") : NULL;
    jmethodID make = type ? (*env)->GetMethodID(env, type, "<init>", "(Ljava/lang/String;IIIIII)V") : NULL;
    jstring format = make ? name_of(env, info.format) : NULL;
    return format ? (*env)->NewObject(env, type, make, format, info.width, info.height, info.channels,
                                      info.depth, info.orientation, info.pages)
                  : NULL;
}

// A direct buffer's memory, or a copy of part of an array.
typedef struct {
    jint layout[LAYOUT];
    char *copy;
    gpufilter_image image;
} loan;

static bool borrow(JNIEnv *env, jobject memory, jintArray layout_array, loan *self) {
    const jint *layout = self->layout;
    (*env)->GetIntArrayRegion(env, layout_array, 0, LAYOUT, self->layout);
    self->image = (gpufilter_image){NULL,
                                    (size_t)layout[WIDTH] * (size_t)layout[PIXEL_CHANNELS],
                                    layout[WIDTH],
                                    layout[HEIGHT],
                                    layout[PIXEL_CHANNELS],
                                    8};
    if ((*env)->GetDirectBufferCapacity(env, memory) < 0) {
        self->image.pixels = self->copy = copy_of_range(env, memory, layout[OFFSET], layout[LENGTH]);
        return self->copy != NULL;
    }
    char *start = (*env)->GetDirectBufferAddress(env, memory);
    self->image.pixels = start ? start + layout[OFFSET] : NULL;
    return true;
}

METHOD(jint, runPixels, jlong handle, jbyteArray text, jboolean allow_files, jobject in, jintArray in_layout,
       jobject out, jintArray out_layout) {
    gpufilter_context *context = ((session *)pointer_of(handle))->context;
    gpufilter_chain *chain = NULL;
    gpufilter_result result = {.size = sizeof result};
    gpufilter_error error;
    loan from = {0}, to = {0};
    bool ok =
        parse_chain(env, text, allow_files, &chain) && borrow(env, in, in_layout, &from) &&
        borrow(env, out, out_layout, &to) &&
        succeeded(env, gpufilter_run_pixels(context, chain, &from.image, &to.image, NULL, &result, &error),
                  &error);
    if (ok && to.copy)
        (*env)->SetByteArrayRegion(env, out, to.layout[OFFSET], to.layout[LENGTH], (jbyte *)to.copy);
    free(from.copy);
    free(to.copy);
    gpufilter_chain_free(chain);
    return (jint)result.backend;
}

// ---- Tasks ----

static void free_task(task *self) {
    if (self->notes)
        fclose(self->notes);
    free(self->note_text);
    free(self->input.data);
    gpufilter_free(self->output.data);
    gpufilter_chain_free(self->chain);
    free(self);
}

METHOD(jlong, newTask, jbyteArray text, jboolean allow_files, jbyteArray file, jbyteArray format,
       jintArray setting_array, jdouble timeout) {
    task *self = allocated(env, calloc(1, sizeof *self));
    if (!self)
        return 0;
    jint settings[SETTINGS];
    (*env)->GetIntArrayRegion(env, setting_array, 0, SETTINGS, settings);
    self->timeout = timeout;
    self->options = (gpufilter_options){.size = sizeof self->options,
                                        .on_warning = on_warning,
                                        .on_loss = on_loss,
                                        .on_progress = on_progress,
                                        .user = self,
                                        .quality = settings[QUALITY],
                                        .subsampling = settings[SUBSAMPLING],
                                        .depth = settings[DEPTH],
                                        .channels = settings[CHANNELS],
                                        .lossless = settings[LOSSLESS],
                                        .best_compression = settings[BEST_COMPRESSION],
                                        .strip = settings[STRIP],
                                        .no_orient = settings[NO_ORIENT],
                                        .salvage = settings[SALVAGE],
                                        .first_page = settings[FIRST_PAGE],
                                        .last_page = settings[LAST_PAGE],
                                        .effort = settings[EFFORT],
                                        .progressive = settings[PROGRESSIVE],
                                        .max_bytes = (uint64_t)settings[MAX_BYTES],
                                        .colors = settings[COLORS],
                                        .strip_gps = settings[STRIP_GPS],
                                        .keep = (unsigned)settings[KEEP],
                                        .dpi = settings[DPI]};
    self->notes = allocated(env, open_memstream(&self->note_text, &self->note_size));
    if (self->notes && parse_chain(env, text, allow_files, &self->chain) &&
        (!format || parse_format(env, format, &self->options.format)))
        self->input = copy_of(env, file);
    if (self->input.data)
        return (jlong)(intptr_t)self;
    free_task(self);
    return 0;
}

METHOD(void, start, jlong session_handle, jlong task_handle) {
    (void)env;
    task *self = pointer_of(task_handle);
    self->owner = pointer_of(session_handle);
    gpufilter_batch *batch = self->owner->batch;
    gpufilter_source source = {.size = sizeof source, .data = self->input.data, .length = self->input.size};
    gpufilter_branch branch = {sizeof branch, self->chain, &self->options, GPUFILTER_TO_BYTES};
    gpufilter_error error;
    gpufilter_status status;
    while ((status = gpufilter_batch_submit(batch, &source, &branch, 1, &error)) == GPUFILTER_BUSY)
        gpufilter_batch_wait(batch, GPUFILTER_UNTIL_ROOM, -1);
    if (status != GPUFILTER_OK)
        on_end(self, &(gpufilter_outcome){.error = &error});
}

METHOD(void, cancel, jlong handle) {
    (void)env;
    ((task *)pointer_of(handle))->cancelled = true;
}

METHOD(jlong, takeEnded, jlong handle) {
    (void)env;
    session *self = pointer_of(handle);
    pthread_mutex_lock(&self->lock);
    while (!self->first_ended)
        pthread_cond_wait(&self->has_ended, &self->lock);
    task *ended = self->first_ended;
    self->first_ended = ended->next;
    pthread_mutex_unlock(&self->lock);
    return (jlong)(intptr_t)ended;
}

static bool check_outcome(JNIEnv *env, task *self) {
    if (self->error.status == GPUFILTER_CANCELLED && self->timed_out) {
        char message[80];
        snprintf(message, sizeof message, "it took over %g s; raise the timeout", self->timeout);
        return fail(env, GPUFILTER_TIMEOUT, message);
    }
    if (self->output.size > LONGEST_ARRAY)
        return fail(env, GPUFILTER_LIMIT, "the output is over 2 GiB, which an array cannot hold");
    if (!succeeded(env, self->error.status, &self->error))
        return false;
    return (fflush(self->notes) == 0 && !ferror(self->notes)) || allocated(env, NULL);
}

METHOD(jobject, resultOf, jlong handle) {
    task *self = pointer_of(handle);
    const gpufilter_result *result = &self->result;
    jclass type = check_outcome(env, self) ? (*env)->FindClass(env, "gpufilter/Result") : NULL;
    jmethodID factory =
        type ? (*env)->GetStaticMethodID(env, type, "of", "([BLjava/lang/String;IIIII[B)Lgpufilter/Result;")
             : NULL;
    jstring format = factory ? name_of(env, result->format) : NULL;
    jbyteArray notes = format ? array_of(env, self->note_text, self->note_size) : NULL;
    jbyteArray bytes = notes ? array_of(env, self->output.data, self->output.size) : NULL;
    return bytes ? (*env)->CallStaticObjectMethod(env, type, factory, bytes, format, result->width,
                                                  result->height, result->channels, result->depth,
                                                  (jint)result->backend, notes)
                 : NULL;
}

METHOD(void, freeTask, jlong handle) {
    (void)env;
    free_task(pointer_of(handle));
}
