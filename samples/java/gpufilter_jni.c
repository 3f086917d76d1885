// The native side of gpufilter.GpuFilter, which has checked sizes and terminated the text.
#include <gpufilter.h>
#include <jni.h>
#include <stdint.h>
#include <string.h>

#define METHOD(type, name, ...)                                                                     \
    JNIEXPORT type JNICALL Java_gpufilter_GpuFilter_##name(JNIEnv *env, jclass class, __VA_ARGS__); \
    JNIEXPORT type JNICALL Java_gpufilter_GpuFilter_##name(JNIEnv *env, jclass class, __VA_ARGS__)

static gpufilter_context *context_of(jlong handle) {
    return (gpufilter_context *)(intptr_t)handle; // NOLINT(performance-no-int-to-ptr): Java has no pointers
}

// NULL, with an exception pending, when out of memory.
static jbyteArray array_of(JNIEnv *env, const void *data, size_t size) {
    jbyteArray array = (*env)->NewByteArray(env, size < INT32_MAX ? (jsize)size : INT32_MAX);
    if (array)
        (*env)->SetByteArrayRegion(env, array, 0, (jsize)size, data);
    return array;
}

static bool succeeded(JNIEnv *env, gpufilter_status status, const gpufilter_error *error) {
    if (status == GPUFILTER_OK)
        return true;
    jclass type = (*env)->FindClass(env, "gpufilter/GpuFilterException");
    jmethodID factory =
        type ? (*env)->GetStaticMethodID(env, type, "of", "(I[B)Lgpufilter/GpuFilterException;") : NULL;
    jbyteArray text = factory ? array_of(env, error->message, strlen(error->message)) : NULL;
    jobject exception = text ? (*env)->CallStaticObjectMethod(env, type, factory, (jint)status, text) : NULL;
    if (!(*env)->ExceptionCheck(env))
        (*env)->Throw(env, exception);
    return false;
}

// A direct buffer's memory, or an array's elements. Critical access would hold up the collector for a whole
// run.
typedef struct {
    jbyteArray array;
    jbyte *bytes;
} borrowed;

static bool borrow(JNIEnv *env, jobject memory, borrowed *loan) {
    *loan = (borrowed){NULL, (*env)->GetDirectBufferAddress(env, memory)};
    if (!loan->bytes)
        *loan = (borrowed){memory, (*env)->GetByteArrayElements(env, memory, NULL)};
    return loan->bytes != NULL;
}

static void give_back(JNIEnv *env, borrowed loan) {
    if (loan.array && loan.bytes)
        (*env)->ReleaseByteArrayElements(env, loan.array, loan.bytes, JNI_ABORT);
}

static bool parse_chain(JNIEnv *env, jbyteArray text, gpufilter_chain **chain) {
    borrowed loan;
    gpufilter_error error;
    bool ok = borrow(env, text, &loan) &&
              succeeded(env, gpufilter_chain_parse((const char *)loan.bytes, chain, &error), &error);
    give_back(env, loan);
    return ok;
}

static gpufilter_image image_of(JNIEnv *env, borrowed loan, jintArray layout) {
    jint values[4];
    (*env)->GetIntArrayRegion(env, layout, 0, 4, values);
    return (gpufilter_image){
        loan.bytes + values[0], (size_t)values[1] * (size_t)values[3], values[1], values[2], values[3], 8};
}

METHOD(jlong, open, jint backend) {
    (void)class;
    gpufilter_config config = {.size = sizeof config, .backend = (gpufilter_backend)backend};
    gpufilter_context *context;
    gpufilter_error error;
    succeeded(env, gpufilter_context_new(&config, &context, &error), &error);
    return (jlong)(intptr_t)context;
}

METHOD(void, free, jlong handle) {
    (void)env, (void)class;
    gpufilter_context_free(context_of(handle));
}

METHOD(jint, runPixels, jlong handle, jbyteArray text, jobject in, jintArray in_layout, jobject out,
       jintArray out_layout) {
    (void)class;
    gpufilter_chain *chain = NULL;
    gpufilter_result result = {.size = sizeof result};
    gpufilter_error error;
    borrowed from = {0}, to = {0};
    bool ok = parse_chain(env, text, &chain) && borrow(env, in, &from) && borrow(env, out, &to);
    if (ok) {
        gpufilter_image input = image_of(env, from, in_layout), output = image_of(env, to, out_layout);
        ok = succeeded(
            env, gpufilter_run_pixels(context_of(handle), chain, &input, &output, NULL, &result, &error),
            &error);
        // Only the image goes back, since other threads may be writing to the rest of the array.
        if (ok && to.array)
            (*env)->SetByteArrayRegion(env, to.array, (jsize)((jbyte *)output.pixels - to.bytes),
                                       (jsize)output.stride * output.height, output.pixels);
    }
    give_back(env, from);
    give_back(env, to);
    gpufilter_chain_free(chain);
    return (jint)result.backend;
}

METHOD(jbyteArray, runBytes, jlong handle, jbyteArray text, jbyteArray file, jint size, jbyteArray format) {
    (void)class;
    gpufilter_chain *chain = NULL;
    gpufilter_options options = {.size = sizeof options};
    gpufilter_bytes encoded = {0};
    gpufilter_error error;
    borrowed from = {0}, name = {0};
    jbyteArray array = NULL;
    if (parse_chain(env, text, &chain) && borrow(env, file, &from) && borrow(env, format, &name)) {
        options.format = gpufilter_format_named((const char *)name.bytes);
        if (succeeded(env, gpufilter_format_check(options.format, true, &error), &error) &&
            succeeded(env,
                      gpufilter_run_bytes(context_of(handle), chain, from.bytes, (size_t)size, &encoded,
                                          &options, NULL, &error),
                      &error))
            array = array_of(env, encoded.data, encoded.size);
    }
    give_back(env, from);
    give_back(env, name);
    gpufilter_free(encoded.data);
    gpufilter_chain_free(chain);
    return array;
}
