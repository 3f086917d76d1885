// Takes the stuffed zeros and restart markers out of a JPEG scan, and finds where each interval ends.
#include "kernels/jpeg/scratch.cuh"

enum { FIRST_RESTART = 0xD0, END_OF_IMAGE = 0xD9, NO_MARKER = 0x100 };

// Calls `keep` and `restart` for a thread's 16 bytes. Stops at any other marker, and returns it, with its
// place among the 16 from bit 16 up. The host has put one after the file's last byte.
template <typename Keep, typename Restart>
GF_DEVICE uint32_t walk_bytes(const gf_work &work, Keep keep, Restart restart) {
    const uint8_t *scan = scratch_at<uint8_t>(work, sizeof(gf_jpeg_decode_tables));
    uint32_t first = block_x() * (uint32_t)GF_UNSTUFF_BYTES + 16 * thread_index();
    if (first >= work.decode.jpeg.scan_bytes)
        return NO_MARKER;
    uint4 chunk = *(const uint4 *)(scan + first);
    const uint32_t words[5] = {chunk.x, chunk.y, chunk.z, chunk.w, scan[first + 16]};
    bool skipping = first && scan[first - 1] == 255;
    GF_UNROLL
    for (int i = 0; i < 16; i++) {
        uint32_t byte = byte_of(words[i / 4], i % 4), next = byte_of(words[(i + 1) / 4], (i + 1) % 4);
        if (byte == 255 && next) {
            if (next / 8 != FIRST_RESTART / 8)
                return next | i << 16;
            restart(next);
        } else if (!skipping) {
            keep(byte);
        }
        skipping = byte == 255;
    }
    return NO_MARKER;
}

// Bytes in the low half and restarts in the high one. Threads after the scan's end count nothing.
struct counted {
    scanned place;
    bool live, ends;
};

GF_DEVICE counted count_bytes(const gf_work &work) {
    uint32_t count = 0, marker = walk_bytes(
                            work, [&](uint32_t) { count++; }, [&](uint32_t) { count += 1 << 16; });
    scanned ends = scan_block(marker != NO_MARKER);
    return {scan_block(ends.before ? 0 : count), !ends.before, ends.total != 0};
}

// Also clears the coefficients.
GF_KERNEL(jpeg_count_bytes) {
    uint32_t first = block_x() * (uint32_t)GF_CLEAR_BLOCKS,
             blocks = work.decode.jpeg.units * blocks_in_unit(work);
    for (uint32_t i = 8 * first + thread_index(); i < 8 * GF_MIN(first + GF_CLEAR_BLOCKS, blocks);
         i += GF_BLOCK)
        ((uint4 *)coefficients_of(work, 0))[i] = uint4{0, 0, 0, 0};
    if (block_x() * (uint32_t)GF_UNSTUFF_BYTES >= work.decode.jpeg.scan_bytes)
        return;
    counted found = count_bytes(work);
    if (thread_index() == 0)
        scratch_at<gf_byte_tally>(work, work.decode.jpeg.byte_tallies)[block_x()] = {
            found.place.total & 0xFFFF, found.place.total >> 16, found.ends, 0};
}

// The stream is stored so that each word's highest bit comes first.
GF_KERNEL(jpeg_unstuff) {
    const gf_byte_tally *tallies = scratch_at<gf_byte_tally>(work, work.decode.jpeg.byte_tallies);
    if (sum_over(block_x(), [&](int i) { return tallies[i].ends; }))
        return;
    uint32_t at = sum_over(block_x(), [&](int i) { return tallies[i].bytes; });
    uint32_t interval = sum_over(block_x(), [&](int i) { return tallies[i].restarts; });
    counted found = count_bytes(work);
    if (!found.live)
        return;
    at += found.place.before & 0xFFFF;
    interval += found.place.before >> 16;
    uint32_t *ends = scratch_at<uint32_t>(work, work.decode.jpeg.interval_ends),
             last = work.decode.jpeg.intervals - 1;
    uint8_t *stream = scratch_at<uint8_t>(work, work.decode.jpeg.stream);
    uint32_t marker = walk_bytes(
        work, [&](uint32_t byte) { stream[at++ ^ 3] = (uint8_t)byte; },
        [&](uint32_t restart) {
            if (restart % 8 != interval % 8)
                leave_to_the_cpu(work);
            if (interval < last)
                ends[interval] = 8 * at;
            interval++;
        });
    if (marker % (1 << 16) == END_OF_IMAGE && interval == last) {
        tables_of(work).stream_bits = ends[last] = 8 * at;
        work.decode.report->end_marker =
            block_x() * (uint32_t)GF_UNSTUFF_BYTES + 16 * thread_index() + (marker >> 16);
    }
}
