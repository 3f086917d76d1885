#include "engine/compare/side.h"

#include "engine/compare/compare.h"
#include "engine/lowering.h"
#include "filters/lower.h"
#include <stdlib.h>
#include <string.h>

static bool name_failure(const gf_side *side, bool ok, gf_error *error) {
    if (ok)
        return true;
    char *advice = strstr(error->message, "; --salvage"); // which would compare what is not there
    if (advice)
        *advice = 0;
    if (side->pages > 1 && error->status == GPUFILTER_BAD_FILE)
        gf_set_error(error, error->status, "page %d: %s", side->job.reading.page + 1, error->message);
    error->path = side->from.path;
    return false;
}

bool gf_side_open(gf_side *side, gpufilter_context *context, const gpufilter_source *from,
                  const gpufilter_options *options, gf_error *error) {
    gf_input *input = &side->input;
    bool ok = gf_job_init(&side->job, context, NULL, options, error) &&
              gf_input_describe(input, &side->from, from, error) &&
              (gf_input_is_picture(input) || gf_source_open(&input->source, &side->from, error)) &&
              gf_input_rewind(input, &side->job, error);
    side->pages = 1 + input->decoder.reader.further_pages;
    side->job.reading.picks_page = side->pages > 1;
    input->lingers = true;
    return name_failure(side, ok, error);
}

bool gf_side_turn_to(gf_side *side, int page, gf_error *error) {
    gf_input *input = &side->input;
    gf_program *program = &side->program;
    side->job.reading.page = page;
    gf_program_free(program);
    if (!gf_input_rewind(input, &side->job, error))
        return name_failure(side, false, error);
    *program = gf_job_program(&side->job, input->shape);
    int orientation = gf_turns_upright(&side->job, input) ? input->decoder.reader.metadata.orientation : 1;
    bool ok = side->job.reading.only_checks || (gf_lower_to_srgb(program, &input->decoder.transform, error) &&
                                                gf_lower_orientation(program, orientation, error));
    side->rows = gf_input_is_picture(input) ? input->picture.frame : (gf_frame){program->shape};
    return name_failure(side, ok, error);
}

// Decoding goes by whole bands, so the reach below one takes all of the next.
static gf_shape room_for(const gf_side *side, bool whole) {
    gf_shape shape = side->input.shape;
    if (!whole && !side->program.count)
        shape.height = GF_MIN(shape.height, GF_COMPARE_REACH + 2 * GF_BAND_ROWS);
    return shape;
}

size_t gf_side_bytes(const gf_side *side, bool whole) {
    if (gf_input_is_picture(&side->input))
        return 0;
    size_t room = gf_frame_bytes(room_for(side, whole));
    // A program holds its input, and two frames of its own.
    size_t made = side->program.count ? 2 * GF_MAX(room, gf_frame_bytes(side->program.shape)) : 0;
    return gf_add_sizes(gf_decoder_bytes(&side->input.decoder), room + made);
}

static bool fetch_by_program(gf_side *side, gf_error *error) {
    gf_frame stored;
    bool ok = gf_frame_new(&stored, side->input.shape, error) &&
              gf_decoder_read(&side->input.decoder, stored.pixels, error) &&
              gf_program_apply(&side->program, &stored, &side->rows, error);
    gf_frame_free(&stored);
    return ok;
}

static bool slide(gf_side *side, gf_span wanted, gf_error *error) {
    gf_strip *held = &side->rows.pixels;
    gf_shape shape = side->rows.shape;
    if (!held->data) {
        void *room = malloc(gf_frame_bytes(room_for(side, wanted.bottom >= shape.height)));
        if (!room)
            return gf_fail_memory(error);
        *held = gf_strip_at(room, shape, (gf_span){0, 0});
    }
    gf_span fresh = {held->span.bottom, GF_MIN(GF_ROUND_UP(wanted.bottom, GF_BAND_ROWS), shape.height)};
    gf_span kept = {GF_CLAMP(wanted.top, 0, fresh.top), fresh.top};
    gf_strip next = {held->data, held->pitch, {kept.top, fresh.bottom}};
    gf_copy_rows(next, *held, kept, shape);
    *held = next;
    return gf_decoder_read(&side->input.decoder, gf_substrip(next, fresh), error);
}

bool gf_side_fetch(gf_side *side, gf_span wanted, gf_error *error) {
    wanted.bottom = GF_MIN(wanted.bottom, side->rows.shape.height);
    return side->rows.pixels.span.bottom >= wanted.bottom ||
           name_failure(
               side, side->program.count ? fetch_by_program(side, error) : slide(side, wanted, error), error);
}

void gf_side_rest(gf_side *side) {
    const gf_reader *reader = &side->input.decoder.reader;
    gf_add_losses(&side->losses, &reader->losses);
    if (reader->warning.status)
        side->warning = reader->warning;
    if (!gf_input_is_picture(&side->input))
        gf_frame_free(&side->rows);
    gf_input_rest(&side->input);
}

void gf_side_close(gf_side *side) {
    gf_side_rest(side);
    gf_program_free(&side->program);
    gf_input_close(&side->input);
}
