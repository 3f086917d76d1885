#include "filters/chain.h"

#include "core/number.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

gpufilter_chain *gpufilter_chain_new(void) {
    gpufilter_chain *chain = calloc(1, sizeof *chain);
    if (chain)
        gpufilter_chain_set_background(chain, 255, 255, 255);
    return chain;
}

void gpufilter_chain_free(gpufilter_chain *chain) {
    for (int i = 0; chain && i < chain->count; i++)
        gf_step_free(&chain->steps[i]);
    free(chain);
}

void gpufilter_chain_set_border(gpufilter_chain *chain, gpufilter_border border) {
    chain->border = border;
}

void gpufilter_chain_set_background(gpufilter_chain *chain, uint8_t red, uint8_t green, uint8_t blue) {
    chain->background = (gf_colour){{red, green, blue}};
}

const char *gpufilter_chain_size_name(const gpufilter_chain *chain, int number) {
    return chain && number >= 1 && number <= chain->size_count ? chain->sizes[number - 1].name : NULL;
}

bool gf_parse_parameters(const char *argument, gf_step *step, gf_error *error) {
    const gf_filter *filter = step->filter;
    for (size_t i = 0; i < GF_COUNT(filter->parameters) && filter->parameters[i].name; i++) {
        const gf_parameter *parameter = &filter->parameters[i];
        double *value = &step->values[i];
        *value = parameter->fallback;
        if (!*argument && parameter->optional)
            continue;
        argument += i > 0 && *argument == ',';
        if (!gf_scan_number(&argument, value) || (*argument && *argument != ',') || *value < parameter->min ||
            *value > parameter->max || (parameter->whole && *value != floor(*value)))
            return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "%s must be a %snumber from %.5g to %.5g",
                           parameter->name, parameter->whole ? "whole " : "", parameter->min, parameter->max);
    }
    return !*argument || gf_fail(error, GPUFILTER_BAD_ARGUMENT, "it takes %s",
                                 *filter->info.arguments ? filter->info.arguments : "no value");
}

static bool add(gpufilter_chain *chain, const char *name, const char *argument, gf_error *error) {
    if (!chain || !name)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the chain or the filter's name is NULL");
    if (chain->untrusted && *argument == '@')
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "--%.60s: @FILE is not allowed here%s", name,
                       !strcmp(name, "overlay") || !strcmp(name, "lut") ? ""
                                                                        : "; give the values themselves");
    if (gf_setting_named(name))
        return gf_setting_named(name)(chain, argument, error);
    const gf_filter *filter;
    for (size_t i = 0; (filter = gf_filter_at(i)) && strcmp(filter->info.name, name) != 0;)
        i++;
    if (!filter)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "there is no filter '%.60s'", name);
    if (chain->count == GF_MAX_STEPS)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "a chain holds at most %d filters", GF_MAX_STEPS);
    gf_step step = {.filter = filter, .settings = chain->settings};
    if ((filter->parse ? filter->parse : gf_parse_parameters)(argument, &step, error)) {
        chain->steps[chain->count++] = step;
        return true;
    }
    gf_step_free(&step);
    const char *example = filter->info.example, *quote = strpbrk(example, ";>!^") ? "'" : "";
    if (*argument == '@')
        return gf_fail(error, error->status, "--%s %.200s: %s", name, argument, error->message);
    return gf_fail(error, error->status, "--%s '%.60s': %s; for example --%s %s%s%s", name, argument,
                   error->message, name, quote, example, quote);
}

gpufilter_status gpufilter_chain_add(gpufilter_chain *chain, const char *name, const char *argument,
                                     gpufilter_error *error) {
    gf_error failure;
    return gf_conclude(add(chain, name, argument ? argument : "", &failure), &failure, error);
}

gf_program gf_chain_start(const gpufilter_chain *chain, gf_shape input, const gpufilter_config *limits) {
    return (gf_program){.input = input,
                        .shape = input,
                        .border = chain->border,
                        .background = chain->background,
                        .like = chain->like,
                        .pass_order = chain->like && !chain->pass_order ? GF_PILLOW_13 : chain->pass_order,
                        .max_pixels = limits->max_pixels,
                        .max_table_bytes = limits->max_memory};
}

bool gf_chain_drops_alpha(const gpufilter_chain *chain) {
    return chain->like && !(chain->count && !strcmp(chain->steps->filter->info.name, "flatten"));
}

bool gf_chain_flattens_by_padding(const gpufilter_chain *chain) {
    for (const gf_step *step = chain->steps;
         step < chain->steps + chain->count && strcmp(step->filter->info.name, "flatten") != 0; step++)
        if (!strcmp(step->filter->info.name, "pad"))
            return !chain->background.transparent;
    return false;
}

// A step that adds nothing, or only picks pixels, is spared the rounding of the way there and back.
static bool lower_in_linear_light(const gf_step *step, gf_program *program, gf_error *error) {
    gf_program before = *program;
    if (!gf_lower_to_linear(program, error))
        return false;
    int first = program->count;
    if (!step->filter->lower(step, program, error))
        return false;
    if (program->count > first && step->geometry.method != GF_NEAREST)
        return gf_lower_from_linear(program, before.shape.depth, error);
    gf_program_return_to(program, &before);
    return step->filter->lower(step, program, error);
}

static bool lower_step(const gpufilter_chain *chain, int index, gf_program *program, gf_error *error) {
    gf_step step = chain->steps[index];
    if (step.forks && chain->size_count > 1 && !program->size_number)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "--sizes makes %d outputs; choose one by the options' size_number", chain->size_count);
    if (step.forks)
        step.geometry = chain->sizes[GF_MAX(program->size_number, 1) - 1].geometry;
    if (step.filter->looks && program->viewer) {
        gf_finding **findings = program->viewer->findings;
        if (!*findings && !(*findings = calloc((size_t)chain->count, sizeof **findings)))
            return gf_fail_memory(error);
        program->finding = *findings + index;
    }
    return (step.settings.linear && step.filter->mixes_light ? lower_in_linear_light
                                                             : step.filter->lower)(&step, program, error);
}

bool gf_chain_lower(const gpufilter_chain *chain, gf_program *program, gf_error *error) {
    if (gf_chain_drops_alpha(chain) && !gf_lower_drop_alpha(program, error))
        return false;
    for (int i = 0; i < chain->count; i++)
        if (!lower_step(chain, i, program, error))
            return false;
    return true;
}
