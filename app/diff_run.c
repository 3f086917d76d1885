// Hands a pair to the library.
#include "app/diff.h"

gpufilter_diff_rules rules_of(const comparison *all) {
    const gpufilter_options *options = &all->parsed->options;
    gpufilter_diff_rules rules = all->parsed->rules;
    rules.size = sizeof rules;
    rules.no_orient = options->no_orient;
    rules.range[0] = options->range[0];
    rules.range[1] = options->range[1];
    rules.batch_size = all->count;
    return rules;
}

bool diff_pair(const comparison *all, const image_pair *pair, const gpufilter_diff_rules *rules,
               gpufilter_diff_result *result, gpufilter_error *error) {
    gpufilter_source a = {sizeof a, pair->paths[!pair->paths[0]]},
                     b = {sizeof b, pair->paths[!!pair->paths[1]]};
    return !gpufilter_diff(all->context, &a, &b, rules, result, error);
}
