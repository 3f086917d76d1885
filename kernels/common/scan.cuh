// Sums over a block's threads. Every thread must call them.
#pragma once

#include "kernels/common/prelude.cuh"

template <typename Sum> struct scanned_sums { Sum before, total; };
using scanned = scanned_sums<uint32_t>;

// Each thread sums those before it in its group, and then the groups before that. `values` is shared memory
// for GF_SCAN_SUMS. It is a barrier.
template <typename Sum> GF_DEVICE scanned_sums<Sum> scan_block(Sum value, Sum *values) {
    const int group = GF_SCAN_GROUP, thread = thread_index();
    Sum *groups = values + GF_BLOCK;
    values[thread] = value;
    __syncthreads();
    scanned_sums<Sum> sums = {0, 0};
    GF_UNROLL
    for (int i = 0; i < group - 1; i++)
        sums.before += i < thread % group ? values[thread - thread % group + i] : 0;
    if (thread % group == group - 1)
        groups[thread / group] = sums.before + value;
    __syncthreads();
    GF_UNROLL
    for (int i = 0; i < GF_BLOCK / group; i++) {
        sums.before += i < thread / group ? groups[i] : 0;
        sums.total += groups[i];
    }
    return sums;
}

// In the first GF_SCAN_SHARED bytes of shared memory.
GF_DEVICE scanned scan_block(uint32_t value) {
    return scan_block(value, (uint32_t *)shared_memory());
}

// The sum of term(0) to term(count - 1).
template <typename Term> GF_DEVICE uint32_t sum_over(int count, Term term) {
    uint32_t sum = 0;
    for (int i = thread_index(); i < count; i += GF_BLOCK)
        sum += term(i);
    return scan_block(sum).total;
}

// Visits 0 to count - 1, and is then a barrier.
template <typename Visit> GF_DEVICE void share_out(int count, Visit visit) {
    for (int i = thread_index(); i < count; i += GF_BLOCK)
        visit(i);
    __syncthreads();
}

GF_DEVICE uint8_t *shared_after_scan() {
    return shared_memory() + GF_SCAN_SHARED;
}
