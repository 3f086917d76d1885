#include "tests/png_recipes.h"

#include "io/png/chunks.h"
#include <zlib.h>

const png_storage png_storages[PNG_STORAGES] = {
    {GRAY, 8, 1},        {GRAY, 16, 1},      {RGB, 8, 3},           {RGB, 16, 3},       {GRAY_ALPHA, 8, 2},
    {GRAY_ALPHA, 16, 2}, {RGBA, 8, 4},       {RGBA, 16, 4},         {PALETTE, 1, 1},    {PALETTE, 2, 1, true},
    {PALETTE, 4, 1},     {PALETTE, 8, 1},    {PALETTE, 8, 1, true}, {GRAY, 1, 1},       {GRAY, 2, 1},
    {GRAY, 4, 1},        {GRAY, 1, 1, true}, {GRAY, 4, 1, true},    {GRAY, 8, 1, true}, {GRAY, 16, 1, true},
    {RGB, 8, 3, true},   {RGB, 16, 3, true}};

// Any bytes are some picture. Small ones make Paeth's ties common, and repeats make matches.
static gf_bytes filtered_rows(png_recipe how) {
    size_t row = 1 + (size_t)GF_CEIL_DIV(how.width * how.as.channels * how.as.depth, 8);
    gf_bytes rows = {0};
    gf_error error;
    ck_assert(gf_bytes_append(&rows, NULL, row * (size_t)how.height, &error));
    uint32_t range = how.seed % 2 ? 256 : 3;
    for (size_t i = 0; i < rows.size; i++) {
        uint32_t random = next_random(&how.seed);
        if (i % row == 0)
            rows.data[i] = (uint8_t)(how.filter == ANY_FILTER ? random % ANY_FILTER : (uint32_t)how.filter);
        else if (how.is_flat)
            rows.data[i] = 0;
        else if (i >= 3 * row && i / 40 % 3 == 0)
            rows.data[i] = rows.data[i - 3 * row];
        else
            rows.data[i] = (uint8_t)(random % range - 1);
    }
    return rows;
}

static gf_bytes deflated(png_recipe how, gf_bytes rows) {
    z_stream stream = {.next_in = rows.data};
    gf_bytes packed = {0};
    gf_error error;
    ck_assert(deflateInit2(&stream, how.level, Z_DEFLATED, how.window_bits ? how.window_bits : 15, 8,
                           how.strategy) == Z_OK &&
              gf_bytes_append(&packed, NULL, (how.flush_bytes ? 20 : 2) * rows.size + 100, &error));
    stream.next_out = packed.data;
    stream.avail_out = (uInt)packed.size;
    for (int i = 0; how.flush_bytes && stream.total_in + how.flush_bytes < rows.size; i++) {
        stream.avail_in = how.flush_bytes;
        ck_assert_int_eq(deflate(&stream, (int[]){Z_SYNC_FLUSH, Z_BLOCK, Z_PARTIAL_FLUSH}[i % 3]), Z_OK);
    }
    stream.avail_in = (uInt)(rows.size - stream.total_in);
    ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
    packed.size = stream.total_out;
    deflateEnd(&stream);
    gf_bytes_free(&rows);
    return packed;
}

// The palette is short, so that some indices are past its end. A key is a colour that often occurs.
gpufilter_bytes wrap_png(png_recipe how, gf_bytes stream) {
    uint8_t header[13] = {[8] = (uint8_t)how.as.depth, (uint8_t)how.as.type}, palette[3 * 256];
    gf_put(header, 4, true, (uint32_t)how.width);
    gf_put(header + 4, 4, true, (uint32_t)how.height);
    for (size_t i = 0; i < sizeof palette; i++)
        palette[i] = (uint8_t)next_random(&how.seed);
    size_t colours = ((size_t)7 << how.as.depth) / 8,
           key = how.as.type == PALETTE ? colours - 1 : 2 * (size_t)how.as.channels;
    const uint8_t high = how.as.depth == 16, black[6] = {0}, ones[6] = {high, 1, high, 1, high, 1};
    gf_file file = {0};
    gf_error error;
    bool ok = gf_write(&file, "\x89PNG\r\n\x1A\n", 8, &error) &&
              gf_png_write_chunk(&file, "IHDR", header, 13, &error);
    if (how.as.type == PALETTE)
        ok &= gf_png_write_chunk(&file, "PLTE", palette, 3 * colours, &error);
    if (how.as.transparency)
        ok &= gf_png_write_chunk(&file, "tRNS",
                                 how.as.type == PALETTE ? palette + 9
                                 : how.seed % 2         ? black
                                                        : ones,
                                 key, &error);
    for (size_t at = 0; at < stream.size; at += how.chunk_bytes) {
        ok &= gf_png_write_chunk(&file, "IDAT", stream.data + at, GF_MIN(how.chunk_bytes, stream.size - at),
                                 &error);
        if (how.chunk_bytes == 7)
            ok &= gf_png_write_chunk(&file, "IDAT", "", 0, &error);
    }
    ck_assert(ok && gf_png_write_chunk(&file, "IEND", "", 0, &error));
    gf_bytes_free(&stream);
    return gf_file_take(&file);
}

png_recipe vary_png(png_storage as, uint32_t seed) {
    uint32_t state = seed + 1;
    return (png_recipe){
        as,
        1 + (int)(next_random(&state) % (seed % 8 ? 40 : 700)),
        1 + (int)(next_random(&state) % 35),
        (int)GF_MIN(seed % 9, ANY_FILTER),
        (int)(seed % 11) - 1,
        (int[]){Z_DEFAULT_STRATEGY, Z_FILTERED, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED}[next_random(&state) % 5],
        .chunk_bytes = (size_t[]){1, 7, 100, 8192, 1 << 30}[next_random(&state) % 5],
        .seed = state};
}

gpufilter_bytes make_png(png_recipe how) {
    return wrap_png(how, deflated(how, filtered_rows(how)));
}

gpufilter_bytes make_damaged_png(png_recipe how, int damage) {
    uint32_t random = next_random(&how.seed);
    uint8_t bit = (uint8_t)(1 << next_random(&how.seed) % 8);
    gf_bytes rows = filtered_rows(how);
    if (damage == 0)
        rows.data[random % (uint32_t)how.height * (rows.size / (size_t)how.height)] = ANY_FILTER + bit;
    gf_bytes stream = deflated(how, rows);
    if (damage == 1)
        stream.data[random % stream.size] ^= bit;
    if (damage == 2)
        stream.size -= 1 + random % GF_MIN(stream.size, how.seed % 2 ? 6 : SIZE_MAX);
    if (damage == 3)
        how.height += how.height > 1 && random % 2 ? -1 : 1;
    gpufilter_bytes file = wrap_png(how, stream);
    if (damage == 4)
        ((uint8_t *)file.data)[file.size - 13 - random % (file.size - 45)] ^= bit;
    if (damage == 5)
        file.size -= 13 + random % (file.size - 45);
    return file;
}
