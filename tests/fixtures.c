#include "tests/fixtures.h"

#include "tests/support.h"
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct {
    const char *name;
    gf_shape picture;
    const char *header;
    int rows;
    double low, high;
} fixtures[] = {
    {"@logo.png", {23, 11, 4, 8}},
    {"@gray.png", {9, 7, 2, 16}},
    {"@wide.png", {301, 40, 4, 8}},
    {"@look.cube", .header = "LUT_3D_SIZE 5", 125, 0, 1},
    {"@fine.cube", .header = "LUT_3D_SIZE 33", 35937, 0, 1},
    {"@beyond.cube", .header = "LUT_3D_SIZE 2", 8, -0.45, 1.44},
    {"@shaped.cube", .header = "LUT_1D_SIZE 4\nLUT_3D_SIZE 3\nLUT_3D_INPUT_RANGE -1 2", 31, -2, 3}};

static int make_fixture(size_t index) {
    int file = memfd_create("fixture", 0);
    if (!fixtures[index].header) {
        gf_frame frame = make_frame(fixtures[index].picture, index == 2 ? CUTOUT : NOISE, 5);
        gpufilter_bytes bytes = encode_frame(&frame, GPUFILTER_FORMAT_PAM, &(gf_metadata){0});
        ck_assert(write(file, bytes.data, bytes.size) == (ssize_t)bytes.size);
        gpufilter_free(bytes.data);
        gf_frame_free(&frame);
        return file;
    }
    FILE *text = fdopen(dup(file), "w");
    uint32_t seed = 7;
    fputs(fixtures[index].header, text);
    for (int i = 0; i < 3 * fixtures[index].rows; i++)
        fprintf(text, "%c%f", i % 3 ? ' ' : '\n',
                fixtures[index].low +
                    (fixtures[index].high - fixtures[index].low) * (next_random(&seed) % 101) / 100);
    fclose(text);
    return file;
}

const char *with_fixture(const char *argument) {
    static char paths[GF_COUNT(fixtures)][32];
    for (size_t i = 0; argument && i < GF_COUNT(fixtures); i++)
        if (!strcmp(argument, fixtures[i].name)) {
            if (!*paths[i])
                snprintf(paths[i], sizeof paths[i], "@/proc/self/fd/%d", make_fixture(i));
            return paths[i];
        }
    return argument;
}
