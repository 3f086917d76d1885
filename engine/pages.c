#include "engine/pages.h"

#include "engine/lossless.h"
#include "engine/page.h"

// What pages get when they become frames.
static const gf_duration SLIDE = {1, 10};

static const gf_book_ops *book_ops_of(const gf_branch *branch) {
    return branch->encodes ? gf_codec_of(branch->job.result.format)->writer->pages : NULL;
}

static bool choose_pages(gf_branch *branch, const gf_input *input, gf_error *error) {
    gf_job *job = &branch->job;
    const gpufilter_options *options = &job->options;
    const gf_reader *reader = &input->decoder.reader;
    const gf_book_ops *ops = book_ops_of(branch);
    int *first = &job->reading.page, last = reader->further_pages;
    if (*first > last)
        return gf_fail_no_page(last + 1, error);
    if (options->first_page) {
        last = GF_CLAMP(options->last_page - 1, *first, last);
    } else if (last && !(ops && job->result.format == input->source.format)) {
        gf_lose_named(&branch->losses, GF_PART_PAGES, "--pages all, N or A-B chooses");
        last = 0;
    }
    if (last > *first && !ops)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "%d pages are chosen, and %s holds one; use --name with {page}, or TIFF",
                       last - *first + 1,
                       branch->encodes ? gf_codec_of(job->result.format)->name : "an array");
    // Only APNG has a place for a picture that is not shown.
    if (last > *first && gf_is_animated(reader) && !gf_cel_at(reader, *first)->duration.per_second &&
        ops->animates && job->result.format != GPUFILTER_FORMAT_PNG) {
        gf_lose_named(&branch->losses, GF_PART_ATTACHMENT, "the default image");
        ++*first;
    }
    if (last > *first && gf_is_animated(reader) && !ops->animates)
        gf_lose_named(&branch->losses, GF_PART_OTHER, "the frames' timing");
    branch->last_page = last;
    branch->book =
        (gf_book){.planned = last - *first + 1, .plays = gf_is_animated(reader) ? reader->plays : 0};
    return true;
}

// A frame is made from all those before it. Scanned books are far larger than any animation, so the default
// gives them more.
bool gf_check_total(const gf_job *job, bool animated, uint64_t pixels, gf_error *error) {
    uint64_t limit = job->context->config.max_pixels;
    if (!animated && limit == GF_DEFAULT_MAX_PIXELS)
        limit *= 25;
    return pixels <= limit ||
           gf_fail(error, GPUFILTER_LIMIT,
                   "its %s have over %.10g megapixels together, which is the limit; raise --max-pixels",
                   animated ? "frames" : "pages", (double)limit / 1e6);
}

static uint64_t plain_bytes(const gf_branch *branch) {
    return gf_frame_bytes(branch->program.shape) / (branch->bilevel ? 8 : 1);
}

static uint64_t most_pixels(const gf_branch *branch) {
    return GF_MAX(gf_pixel_count(branch->program.input), gf_pixel_count(branch->program.shape));
}

// Pages have headers of their own, so each is looked at before any is decoded.
static bool survey_later_pages(gf_branch *branch, gf_input *input, bool *changes, gf_error *error) {
    gf_job *job = &branch->job;
    gf_book *book = &branch->book;
    const int first = job->reading.page;
    uint64_t pixels = most_pixels(branch);
    book->plain_bytes = plain_bytes(branch);
    bool page_changes;
    while (gf_turn_page(branch)) {
        if (gf_prepare_page(branch, input, &page_changes, error)) {
            *changes |= page_changes;
            book->plain_bytes += plain_bytes(branch);
            pixels += most_pixels(branch);
            if (!gf_job_check_cancelled(job, error) || !gf_check_total(job, false, pixels, error))
                return false;
        } else if (job->options.salvage && error->status == GPUFILTER_BAD_FILE) {
            gf_lose(&branch->losses, GF_PART_DAMAGED);
            gf_set_error(&branch->warning, error->status, "page %d: %s; wrote the pages before it",
                         job->reading.page + 1, error->message);
            branch->last_page = job->reading.page - 1;
            book->planned = job->reading.page - first;
        } else {
            return false;
        }
    }
    gf_branch_forget_page(branch);
    job->reading.page = first;
    return gf_prepare_page(branch, input, &page_changes, error);
}

static bool survey(gf_branch *branch, gf_input *input, bool *changes, gf_error *error) {
    const gf_reader *reader = &input->decoder.reader;
    if (!gf_input_rewind(input, &branch->job, error) || !choose_pages(branch, input, error))
        return false;
    if (!gf_prepare_page(branch, input, changes, error))
        return false;
    if (!gf_is_animated(reader))
        return !gf_writes_book(branch) || survey_later_pages(branch, input, changes, error);
    branch->book.plain_bytes = gf_multiply_sizes(plain_bytes(branch), (size_t)branch->book.planned);
    uint64_t read = gf_multiply_sizes(gf_pixel_count(input->shape), (size_t)branch->last_page + 1),
             made = gf_multiply_sizes(most_pixels(branch), (size_t)branch->book.planned);
    return gf_check_total(&branch->job, true, GF_MAX(read, made), error);
}

static void leave_unchanged(gpufilter_result *result, const gf_source *source) {
    result->unchanged = true;
    result->bytes = source->file.size;
    result->backend = GPUFILTER_BACKEND_CPU;
    snprintf(result->reason, sizeof result->reason, "nothing would change");
}

static bool check_without_decoding(gf_branch *branch, gf_input *input, gf_error *error) {
    gf_decoder *decoder = &input->decoder;
    if (decoder->ops && decoder->ops->account_for_end && !branch->slot)
        decoder->ops->account_for_end(&decoder->reader);
    input->touched = true;
    gf_branch_take_notes(branch, &decoder->reader);
    if (!gf_branch_may_go_on(branch, error))
        return false;
    gf_branch_report(branch);
    return true;
}

bool gf_prepare_branch(gf_branch *branch, gf_input *input, bool *finished, gf_error *error) {
    gf_job *job = &branch->job;
    const gf_reader *reader = &input->decoder.reader;
    bool changes, is_first = !branch->book.planned;
    if (!(is_first ? survey : gf_prepare_page)(branch, input, &changes, error))
        return false;
    job->result.pages = branch->book.planned;
    job->pages_done = branch->book.count;
    branch->book.duration = gf_is_animated(reader) ? gf_cel_at(reader, job->reading.page)->duration : SLIDE;
    branch->prepared = true;
    *finished = is_first && (!changes || job->options.check_only);
    if (is_first && !changes) {
        leave_unchanged(&job->result, &input->source);
        return true;
    }
    if (*finished)
        return check_without_decoding(branch, input, error);
    *finished = branch->transcodes;
    return gf_branch_may_go_on(branch, error) &&
           (!branch->transcodes || gf_transcode_branch(branch, input, error));
}

bool gf_turn_page(gf_branch *branch) {
    if (branch->job.reading.page >= branch->last_page)
        return false;
    gf_branch_forget_page(branch);
    branch->job.reading.page++;
    return true;
}

void gf_name_page(const gf_branch *branch, gf_error *error) {
    int page = branch->job.reading.page;
    bool about_a_page = error->status == GPUFILTER_BAD_FILE || error->status == GPUFILTER_MISMATCH ||
                        (branch->book.count < branch->book.planned &&
                         (error->status == GPUFILTER_UNSUPPORTED || error->status == GPUFILTER_LIMIT));
    if (!about_a_page || !(page || (gf_writes_book(branch) && branch->job.result.backend)))
        return;
    const char *path = error->path;
    gf_set_error(error, error->status, "page %d: %s", page + 1, error->message);
    error->path = path;
}
