#include "filters/resample_weights.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_KEPT = 256 << 10 };

bool gf_axis_cache_fetch(gf_axis_cache *cache, gf_axis axis, void *table, size_t bytes) {
    if (!cache)
        return false;
    bool found = false;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < GF_COUNT(cache->entries) && !found; i++) {
        gf_axis kept = cache->entries[i].axis;
        found = kept.from == axis.from && kept.to == axis.to && kept.method == axis.method &&
                kept.exact_sum == axis.exact_sum;
        if (found)
            memcpy(table, cache->entries[i].table, bytes);
    }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

void gf_axis_cache_keep(gf_axis_cache *cache, gf_axis axis, const void *table, size_t bytes) {
    void *copy = cache && bytes <= LARGEST_KEPT ? malloc(bytes) : NULL;
    if (!copy)
        return;
    memcpy(copy, table, bytes);
    pthread_mutex_lock(&cache->lock);
    size_t oldest = cache->next++ % GF_COUNT(cache->entries);
    free(cache->entries[oldest].table);
    cache->entries[oldest].axis = axis;
    cache->entries[oldest].table = copy;
    pthread_mutex_unlock(&cache->lock);
}

void gf_axis_cache_free(gf_axis_cache *cache) {
    for (size_t i = 0; i < GF_COUNT(cache->entries); i++)
        free(cache->entries[i].table);
}
