// Huffman tables from counts, by T.81's annex K.2. Ties go to the higher symbol, as they do in libjpeg.
#include "io/jpeg/jpeg.h"

enum { SYMBOLS = 257, LONGEST = 16 }; // the last symbol keeps the code of all ones out of use

static int rarest(const uint64_t *counts, const int *live, int count, int except) {
    int best = -1;
    for (int i = 0; i < count; i++)
        if (counts[live[i]] && live[i] != except && (best < 0 || counts[live[i]] <= counts[best]))
            best = live[i];
    return best;
}

// Two leaves of the longest length give way to their parent, and one of them joins a shorter leaf.
static void limit_lengths(int *of_length) {
    for (int length = SYMBOLS - 1; length > LONGEST; length--)
        while (of_length[length]) {
            int shorter = length - 2;
            while (!of_length[shorter])
                shorter--;
            of_length[length] -= 2;
            of_length[length - 1]++;
            of_length[shorter + 1] += 2;
            of_length[shorter]--;
        }
}

void gf_jpeg_optimal_table(const uint32_t *seen, int symbols, JHUFF_TBL *table) {
    uint64_t counts[SYMBOLS] = {0};
    int live[SYMBOLS], count = 0, trees[SYMBOLS], lengths[SYMBOLS] = {0}, of_length[SYMBOLS] = {0};
    for (int symbol = 0; symbol < SYMBOLS; symbol++) {
        counts[symbol] = symbol < symbols ? seen[symbol] : symbol == SYMBOLS - 1;
        trees[symbol] = live[count] = symbol;
        count += counts[symbol] > 0;
    }
    for (int joins = 1; joins < count; joins++) {
        int first = rarest(counts, live, count, -1), second = rarest(counts, live, count, first);
        counts[first] += counts[second];
        counts[second] = 0;
        for (int i = 0; i < count; i++)
            if (trees[live[i]] == first || trees[live[i]] == second) {
                trees[live[i]] = first;
                lengths[live[i]]++;
            }
    }
    int listed = 0;
    for (int length = 1; length < count; length++)
        for (int i = 0; i < count; i++) {
            of_length[length] += lengths[live[i]] == length;
            if (lengths[live[i]] == length && i < count - 1)
                table->huffval[listed++] = (UINT8)live[i];
        }
    limit_lengths(of_length);
    for (int length = LONGEST, reserved = 1; length > 0; length--) {
        table->bits[length] = (UINT8)(of_length[length] ? of_length[length] - reserved : 0);
        reserved &= !of_length[length];
    }
}
