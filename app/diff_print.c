// The verdicts as text and as JSON.
#include "app/diff.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool has_pages(const image_pair *pair) {
    return pair->pages[0] > 1 || pair->pages[1] > 1;
}

static void print_findings_json(FILE *to, const image_pair *pair) {
    fprintf(to,
            ",\"size_a\":[%d,%d],\"size_b\":[%d,%d],\"pixels\":%" PRIu64 ",\"largest\":%.6g,\"ssim\":%.8f,",
            pair->widths[0], pair->heights[0], pair->widths[1], pair->heights[1], pair->pixels, pair->largest,
            pair->ssim);
    fprintf(to, isinf(pair->psnr) ? "\"psnr\":null" : "\"psnr\":%.4f", pair->psnr);
    if (has_pages(pair))
        fprintf(to, ",\"pages_a\":%d,\"pages_b\":%d,\"differing_pages\":%d,\"page\":%d", pair->pages[0],
                pair->pages[1], pair->differing_pages, pair->page);
    fputs(",\"boxes\":[", to);
    for (int i = 0; i < pair->box_count; i++) {
        gpufilter_box box = pair->boxes[i];
        fprintf(to, "%s[%d,%d,%d,%d]", i ? "," : "", box.x, box.y, box.width, box.height);
    }
    fputs("]", to);
}

void print_pair_json(FILE *to, const image_pair *pair) {
    static const char *const verdicts[VERDICTS] = {"failed", "missing", "added", "different", "same"};
    const char *const fields[][2] = {
        {"name", pair->name}, {"a", pair->paths[0]}, {"b", pair->paths[1]}, {"error", pair->problem}};
    fprintf(to, "{\"status\":\"%s\"", verdicts[pair->verdict]);
    for (size_t i = 0; i < COUNT(fields); i++)
        if (fields[i][1]) {
            fprintf(to, ",\"%s\":", fields[i][0]);
            print_json_string(to, fields[i][1]);
        }
    if (pair->verdict >= DIFFERENT)
        print_findings_json(to, pair);
    fputs("}", to);
}

char *describe_pair(const comparison *all, const image_pair *pair) {
    if (pair->verdict == TROUBLE)
        return formatted("%s", pair->problem);
    if (pair->verdict < DIFFERENT)
        return formatted("only in %s", all->parsed->operands[pair->verdict == ONLY_IN_B]);
    char *text;
    size_t size;
    FILE *to = open_memory(&text, &size);
    fputs(pair->verdict == SAME ? "same: " : "different: ", to);
    if (pair->pages[0] != pair->pages[1])
        fprintf(to, "%d page%s against %d, ", pair->pages[0], pair->pages[0] > 1 ? "s" : "", pair->pages[1]);
    if (has_pages(pair) && pair->differing_pages)
        fprintf(to, pair->differing_pages > 1 ? "page %d and %d more, " : "page %d, ", pair->page,
                pair->differing_pages - 1);
    if (pair->widths[0] != pair->widths[1] || pair->heights[0] != pair->heights[1])
        fprintf(to, "%dx%d against %dx%d, ", pair->widths[0], pair->heights[0], pair->widths[1],
                pair->heights[1]);
    fprintf(to, "%" PRIu64 " pixel%s, largest difference %.4g, PSNR %.2f dB, SSIM %.6f", pair->pixels,
            pair->pixels == 1 ? " differs" : "s differ", pair->largest, pair->psnr, pair->ssim);
    fclose(to);
    return text;
}

static void print_pair(const comparison *all, const image_pair *pair) {
    if (all->trees) {
        print_visibly(stdout, pair->name);
        fputs(": ", stdout);
    }
    char *line = describe_pair(all, pair);
    print_visibly(stdout, line);
    puts("");
    free(line);
}

void print_verdicts(const comparison *all) {
    const command *parsed = all->parsed;
    size_t counts[VERDICTS] = {0};
    for (const image_pair *pair = all->pairs; pair < all->pairs + all->count; pair++) {
        counts[pair->verdict]++;
        if (pair->problem)
            say("%s", pair->problem);
        if (parsed->json) {
            print_pair_json(stdout, pair);
            puts("");
        } else if (!pair->problem && !parsed->quiet &&
                   (pair->verdict != SAME || !all->trees || parsed->verbose)) {
            print_pair(all, pair);
        }
    }
    fflush(stdout);
    if (all->trees && !parsed->quiet)
        say("%zu same, %zu different, %zu missing, %zu added, %zu failed", counts[SAME], counts[DIFFERENT],
            counts[ONLY_IN_A], counts[ONLY_IN_B], counts[TROUBLE]);
}
