// gpufilter diff: pairs up two files or two trees, compares them, and reports.
#pragma once

#include "app/arguments.h"
#include "app/paths.h"
#include "app/share_out.h"

// From the worst to the best.
typedef enum { TROUBLE, ONLY_IN_A, ONLY_IN_B, DIFFERENT, SAME, VERDICTS } verdict;

typedef struct {
    char *name;     // below the roots
    char *paths[2]; // NULL on a side that lacks it
    verdict verdict;
    char *problem; // for TROUBLE
    char *preview; // its pictures for the report, once they are drawn

    // From gpufilter_diff_result, which is too large to keep for every pair.
    int pages[2], differing_pages, page, widths[2], heights[2], box_count;
    uint64_t pixels;
    double largest, psnr, ssim;
    gpufilter_box *boxes;
} image_pair;

typedef struct {
    const command *parsed;
    gpufilter_context *context;
    bool trees;
    image_pair *pairs; // by name
    size_t count;
    file_id *inputs; // sorted
    size_t input_count;
} comparison;

// Returns the exit status.
int compare_images(const command *parsed);

// On failure it has said why. Free the pairs either way.
bool find_pairs(comparison *all);
void free_pairs(comparison *all);
// False, having said why, if `path` is one of the images.
bool check_spares_inputs(const comparison *all, const char *path);

// The command's own rules.
gpufilter_diff_rules rules_of(const comparison *all);
// A file on one side only is held against itself.
bool diff_pair(const comparison *all, const image_pair *pair, const gpufilter_diff_rules *rules,
               gpufilter_diff_result *result, gpufilter_error *error);

static inline bool passes(const comparison *all, const image_pair *pair) {
    return pair->verdict == SAME || (pair->verdict == ONLY_IN_B && all->parsed->allow_added);
}

// Its verdict in one line, for the caller to free.
char *describe_pair(const comparison *all, const image_pair *pair);
void print_pair_json(FILE *to, const image_pair *pair);
void print_verdicts(const comparison *all);

// JSON for the caller to free. The pair is the report's `rank`th worst of `count`, from 0.
char *draw_preview(const comparison *all, size_t rank, size_t count, const gpufilter_diff_result *result,
                   const gpufilter_image *a, const gpufilter_image *b);
// On failure they have said why.
bool write_page(const comparison *all);
bool write_junit(const comparison *all);
