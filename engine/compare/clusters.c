// Gathers differing pixels into boxes as they come, in a fixed amount of memory.
#include "engine/compare/compare.h"

#include <stdlib.h>

// Joins the letters of a word and the words of a line, but not the lines of most pages.
enum { FIRST_GAP = 8, MOST_CLUSTERS = GPUFILTER_MAX_BOXES - 2 };

static bool are_near(gpufilter_box a, gpufilter_box b, int gap) {
    return a.y - (b.y + b.height) <= gap && b.y - (a.y + a.height) <= gap && a.x - (b.x + b.width) <= gap &&
           b.x - (a.x + a.width) <= gap;
}

static gpufilter_box around(gpufilter_box a, gpufilter_box b) {
    int x = GF_MIN(a.x, b.x), y = GF_MIN(a.y, b.y);
    return (gpufilter_box){x, y, GF_MAX(a.x + a.width, b.x + b.width) - x,
                           GF_MAX(a.y + a.height, b.y + b.height) - y};
}

// A box that has grown may reach those that it was already held against.
static void absorb(gf_clusters *clusters, gpufilter_box box) {
    for (int i = clusters->count - 1; i >= 0; i--) {
        gpufilter_box other = clusters->boxes[i];
        if (!are_near(box, other, clusters->gap))
            continue;
        box = around(box, other);
        clusters->boxes[i] = clusters->boxes[--clusters->count];
        if (box.width == other.width && box.height == other.height)
            break;
        i = clusters->count;
    }
    clusters->boxes[clusters->count++] = box;
}

void gf_clusters_add(gf_clusters *clusters, gpufilter_box run) {
    if (!clusters->boxes)
        return;
    clusters->gap = GF_MAX(clusters->gap, FIRST_GAP);
    while (clusters->count == MOST_CLUSTERS) {
        clusters->gap *= 2;
        clusters->count = 0;
        for (int i = 0; i < MOST_CLUSTERS; i++)
            absorb(clusters, clusters->boxes[i]);
    }
    absorb(clusters, run);
}

void gf_clusters_add_to_strip(gf_clusters *clusters, bool below, gpufilter_box run) {
    gpufilter_box *strip = &clusters->strips[below];
    *strip = strip->width ? around(*strip, run) : run;
}

static int in_reading_order(const void *a, const void *b) {
    const gpufilter_box *first = a, *second = b;
    return first->y != second->y ? first->y - second->y : first->x - second->x;
}

void gf_clusters_finish(gf_clusters *clusters) {
    for (size_t i = 0; i < GF_COUNT(clusters->strips); i++)
        if (clusters->strips[i].width)
            clusters->boxes[clusters->count++] = clusters->strips[i];
    qsort(clusters->boxes, (size_t)clusters->count, sizeof *clusters->boxes, in_reading_order);
}
