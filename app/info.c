#include "app/info.h"

#include "app/walk.h"
#include <string.h>

typedef struct {
    const command *parsed;
    size_t found, failed;
} listing;

static void print_json(const char *path, const gpufilter_info *info, const char *problem) {
    fputs("{\"input\":", stdout);
    print_json_string(stdout, path);
    if (problem) {
        fputs(",\"error\":", stdout);
        print_json_string(stdout, problem);
    } else {
        printf(",\"format\":\"%s\",\"width\":%d,\"height\":%d,\"channels\":%d,\"depth\":%d,\"pages\":%d",
               gpufilter_format_extension(info->format), info->width, info->height, info->channels,
               info->depth, info->pages);
    }
    puts("}");
}

static void print_line(const char *path, const gpufilter_info *info) {
    static const char *const types[] = {"gray", "gray with alpha", "RGB", "RGBA"};
    print_visibly(stdout, path);
    printf(": %s, %dx%d, %d-bit %s", gpufilter_format_extension(info->format), info->width, info->height,
           info->depth, types[info->channels - 1]);
    printf(info->pages > 1 ? ", %d pages\n" : "\n", info->pages);
}

static void describe(void *user, const char *path, const char *name, file_id id, int failure) {
    (void)name, (void)id;
    listing *all = user;
    gpufilter_info info = {sizeof info};
    gpufilter_error error;
    const char *problem = failure                                     ? system_message(failure)
                          : gpufilter_probe_file(path, &info, &error) ? error.message
                                                                      : NULL;
    all->found++;
    all->failed += problem != NULL;
    if (problem)
        say("%s: %s", strcmp(path, "-") ? path : "standard input", problem);
    if (all->parsed->json)
        print_json(path, &info, problem);
    else if (!problem)
        print_line(path, &info);
}

int describe_files(const command *parsed) {
    listing all = {parsed};
    walker walk = {describe, &all};
    for (size_t i = 0; i < parsed->operand_count; i++)
        if (strcmp(parsed->operands[i], "-") != 0 && is_folder(parsed->operands[i]))
            walk_folder(&walk, parsed->operands[i]);
        else
            describe(&all, parsed->operands[i], NULL, (file_id){0}, 0);
    if (!all.found)
        say(parsed->operand_count ? "no images found" : "info needs files or folders");
    return !all.found ? EXIT_NOT_STARTED : all.failed ? EXIT_FAILED : EXIT_DONE;
}
