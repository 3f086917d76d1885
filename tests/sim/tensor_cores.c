// Built without sanitizers, for speed.
#include "tests/sim/block.h"

enum { WARP = 32 };

bool sim_uses_tensor_cores;

bool sim_multiply_add(int *sums, const uint32_t *fragments, bool signed_right) {
    // In two sets, since a thread may hand in its next operands before the others have read these.
    static struct { int16_t left[16][32], right[8][32]; } sets[2];
    static bool turns[WARP];
    if (!sim_uses_tensor_cores)
        return false;
    size_t lane = sim_thread.x % WARP, quad = lane / 4, member = lane % 4, set = turns[lane] = !turns[lane];
    const uint8_t *bytes = (const uint8_t *)fragments;
    for (size_t i = 0; i < 16; i++)
        sets[set].left[quad + i / 4 % 2 * 8][i / 8 * 16 + 4 * member + i % 4] = bytes[i];
    for (size_t i = 0; i < 8; i++)
        sets[set].right[quad][i / 4 * 16 + 4 * member + i % 4] =
            (int16_t)(bytes[16 + i] - (signed_right && bytes[16 + i] > INT8_MAX ? 256 : 0));
    sim_barrier(-__LINE__);
    for (size_t i = 0; i < 4; i++) {
        int sum = 0;
        for (size_t k = 0; k < 32; k++)
            sum += sets[set].left[quad + i / 2 * 8][k] * sets[set].right[2 * member + i % 2][k];
        sums[i] = (int)((uint32_t)sums[i] + (uint32_t)sum);
    }
    return true;
}
