// The HTML report: one file, with the pictures inside it as text that the page decodes only when shown.
#include "app/diff.h"
#include "app/side_files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

__asm__(".pushsection .rodata\npage_template: .incbin \"app/diff_page.html\"\n.byte 0\n.popsection");
extern const char page_template[];

typedef struct {
    const comparison *all;
    image_pair **ranked;
    size_t count;
} page;

typedef struct {
    const page *report;
    size_t rank;
} entry;

static double share_differing(const image_pair *pair) {
    return (double)pair->pixels / fmax((double)pair->widths[0] * pair->heights[0], 1);
}

static int worst_first(const void *a, const void *b) {
    const image_pair *first = *(image_pair *const *)a, *second = *(image_pair *const *)b;
    if (first->verdict != second->verdict)
        return first->verdict < second->verdict ? -1 : 1;
    double gap = share_differing(second) - share_differing(first);
    if (gap == 0)
        gap = first->ssim - second->ssim;
    return gap != 0 ? (gap > 0) - (gap < 0) : strcmp(first->name, second->name);
}

static void keep_preview(void *user, const gpufilter_diff_result *result, const gpufilter_image *a,
                         const gpufilter_image *b) {
    const entry *own = user;
    const page *report = own->report;
    report->ranked[own->rank]->preview = draw_preview(report->all, own->rank, report->count, result, a, b);
}

// How large a pair's pictures may be depends on its rank, so it is read again for them.
static void preview_pair(void *user, size_t rank) {
    const page *report = user;
    image_pair *pair = report->ranked[rank];
    gpufilter_diff_rules rules = rules_of(report->all);
    rules.draw = GPUFILTER_DRAW_ALWAYS;
    rules.on_drawn = keep_preview;
    rules.user = &(entry){report, rank};
    gpufilter_error error;
    if (pair->verdict == TROUBLE || pair->preview || diff_pair(report->all, pair, &rules, NULL, &error))
        return;
    if (!report->all->parsed->quiet)
        say("%s: warning: the report lacks its pictures: %s", pair->name, error.message);
}

static void print_page(FILE *to, const comparison *all) {
    page report = {all, resize(NULL, all->count, sizeof(image_pair *))};
    for (size_t i = 0; i < all->count; i++)
        if (all->pairs[i].verdict != SAME)
            report.ranked[report.count++] = &all->pairs[i];
    qsort(report.ranked, report.count, sizeof(image_pair *), worst_first);
    share_out(gpufilter_context_threads(all->context), report.count, preview_pair, &report);

    const char *gap = strstr(page_template, "<!-- results -->");
    fwrite(page_template, 1, (size_t)(gap - page_template), to);
    fputs("<script type=\"application/json\" id=\"results\">{\"a\":", to);
    print_json_string(to, all->parsed->operands[0]);
    fputs(",\"b\":", to);
    print_json_string(to, all->parsed->operands[1]);
    fprintf(to, ",\"same\":%zu,\"pairs\":[", all->count - report.count);
    for (size_t i = 0; i < report.count; i++) {
        fputs(i ? ",\n" : "", to);
        print_pair_json(to, report.ranked[i]);
    }
    fputs("]}</script>\n", to);
    for (size_t i = 0; i < report.count; i++) {
        char **preview = &report.ranked[i]->preview;
        fprintf(to, "<script type=\"application/json\" class=\"pictures\">%s</script>\n",
                *preview ? *preview : "{}");
        free(*preview);
        *preview = NULL;
    }
    fputs(gap, to);
    free(report.ranked);
}

bool write_page(const comparison *all) {
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memory(&text, &size);
    print_page(memory, all);
    return write_side_output(all->parsed->report, memory, &text, &size);
}
