// The trace is in Chrome's Trace Event format: one process for the host and one for the GPU.
#include "app/timeline.h"

#include "app/side_files.h"
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HOST = 1, GPU = 2, LANES_PER_WORKER = 64 };

void open_timeline(timeline *line, const char *trace_path) {
    *line = (timeline){.lock = PTHREAD_MUTEX_INITIALIZER, .origin = seconds_now(), .trace_path = trace_path};
    if (!trace_path)
        return;
    line->trace = open_memory(&line->text, &line->size);
    fprintf(line->trace,
            "[{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"CPU\"}},\n"
            "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"GPU\"}}",
            HOST, GPU);
}

// Each image numbers its own streams, and a thread has one image at a time.
static int number_this_thread(timeline *line) {
    static _Thread_local int number = -1;
    if (number < 0) {
        line->named_lanes = with_room(line->named_lanes, line->threads, sizeof *line->named_lanes);
        line->named_lanes[line->threads] = 0;
        number = (int)line->threads++;
    }
    return number;
}

static void write_span(timeline *line, const char *input, const gpufilter_span *span) {
    bool on_gpu = span->stream >= 0;
    int worker = number_this_thread(line),
        lane = on_gpu ? 1 + worker * LANES_PER_WORKER + span->stream : (int)syscall(SYS_gettid);
    if (on_gpu && !(line->named_lanes[worker] >> span->stream & 1)) {
        line->named_lanes[worker] |= (uint64_t)1 << span->stream;
        fprintf(line->trace,
                ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":\"stream "
                "%d.%d\"}}",
                GPU, lane, worker, span->stream);
    }
    fprintf(line->trace,
            ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,\"ts\":%.1f,\"dur\":%.1f,\"args\":{"
            "\"input\":",
            span->stage, on_gpu ? GPU : HOST, lane, 1e6 * (span->start - line->origin),
            1e6 * (span->end - span->start));
    print_json_string(line->trace, input);
    fputs("}}", line->trace);
}

void record_span(timeline *line, const char *input, const gpufilter_span *span) {
    pthread_mutex_lock(&line->lock);
    size_t i = 0;
    while (i < line->stage_count && strcmp(line->totals[i].stage, span->stage) != 0)
        i++;
    if (i < COUNT(line->totals)) {
        line->stage_count += i == line->stage_count;
        line->totals[i] = (stage_total){span->stage, line->totals[i].count + 1,
                                        line->totals[i].seconds + span->end - span->start};
    }
    if (line->trace)
        write_span(line, input, span);
    pthread_mutex_unlock(&line->lock);
}

// getrusage would count what the parent held when it forked.
static double peak_memory_mib(void) {
    FILE *status = fopen("/proc/self/status", "re");
    double kib = 0;
    for (char text[256]; status && fgets(text, sizeof text, status);)
        if (!strncmp(text, "VmHWM:", 6))
            kib = strtod(text + 6, NULL);
    if (status)
        fclose(status);
    return kib / 1024;
}

void print_stats(timeline *line) {
    pthread_mutex_lock(&line->lock);
    fprintf(stderr, "%-14s %8s %12s\n", "stage", "pieces", "total ms");
    for (const stage_total *total = line->totals; total < line->totals + line->stage_count; total++)
        fprintf(stderr, "%-14s %8zu %12.2f\n", total->stage, total->count, 1e3 * total->seconds);
    fprintf(stderr, "%-14s %8s %12.2f   (stages overlap)\npeak memory    %.0f MiB\n", "elapsed", "",
            1e3 * (seconds_now() - line->origin), peak_memory_mib());
    fflush(stderr);
    pthread_mutex_unlock(&line->lock);
}

bool close_timeline(timeline *line) {
    pthread_mutex_lock(&line->lock);
    FILE *trace = line->trace;
    line->trace = NULL; // after a signal, spans may still arrive
    pthread_mutex_unlock(&line->lock);
    free(line->named_lanes);
    if (!trace)
        return true;
    fputs("]\n", trace);
    return write_side_output(line->trace_path, trace, &line->text, &line->size);
}
