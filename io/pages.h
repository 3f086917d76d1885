// What readers and writers share about files of several pages. An animation's frames count as pages.
#pragma once
#include "core/frame.h"

// Nearly an hour of video, and far above any scanned book.
enum { GF_MAX_PAGES = 100000 };

// Zeros are for a picture that is no part of the animation, such as an APNG's default image.
typedef struct {
    uint32_t ticks, per_second;
} gf_duration;

static inline double gf_seconds(gf_duration duration) {
    return duration.per_second ? (double)duration.ticks / duration.per_second : 0;
}

// One frame as it is stored. Where a library composites, only the duration is set.
typedef struct {
    gf_duration duration;
    gf_box box;                                       // on the canvas, which it may overhang
    enum { GF_LEAVE, GF_CLEAR, GF_RESTORE } disposal; // what becomes of the box afterwards
    bool blends;                                      // what is under it may show
    int transparent_index;                            // GIF's, if it blends
    uint64_t at;                                      // of its pixels in the file; 0 if they are missing
} gf_cel;

// Lets a reader of pages go on from the last one that it found.
typedef struct {
    int page, pages; // no pages until they have been counted
    uint64_t at;
} gf_bookmark;

// What a writer keeps from one page to the next.
typedef struct {
    int planned, count;    // of pages
    uint64_t plain_bytes;  // of them all, uncompressed
    int plays;             // 0 for ever
    gf_duration duration;  // of the page being written
    gf_shape shape;        // of the first
    uint32_t checksums[3]; // of the first's colour description, EXIF and XMP
    uint64_t end;          // the file's size after the last whole page
    double seconds;        // that those last
    void *state;           // the format's
} gf_book;
