#include "app/side_files.h"

#include "app/journal_format.h"
#include "app/paths.h"
#include <stdlib.h>
#include <string.h>

char *kernel_file_of(const chain_step *step) {
    if (!step->value || *step->value != '@')
        return NULL;
    char *path = formatted("%s", step->value + 1);
    for (size_t end = strlen(path); end > 0; end--) {
        if (path[end] && !strchr("/+-", path[end]))
            continue;
        path[end] = 0;
        if (is_regular_file(path))
            return path;
    }
    free(path);
    return NULL;
}

const char *text_input_at(const command *parsed, const char *path) {
    const char *list = parsed->files_from;
    if (list && is_regular_file(path) && same_place(path, strcmp(list, "-") ? list : "/dev/stdin"))
        return "the list of inputs";
    for (size_t i = 0; i < parsed->step_count; i++) {
        char *kernel = kernel_file_of(&parsed->steps[i]);
        bool same = kernel && same_place(path, kernel);
        free(kernel);
        if (same)
            return !strcmp(parsed->steps[i].name, "overlay") ? "the overlay"
                   : !strcmp(parsed->steps[i].name, "lut")   ? "a colour table"
                                                             : "a kernel file";
    }
    return parsed->journal && same_place(path, parsed->journal) ? "the journal" : NULL;
}

bool check_side_output(const command *parsed, const char *option, const char *path, const char *example) {
    const char *role = text_input_at(parsed, path);
    if (gpufilter_format_of_path(path) || gpufilter_format_of_file(path))
        role = "an image's name";
    else if (!role && is_journal(path))
        role = "a journal";
    if (role)
        return complain("--%s %s: that is %s; use a name such as %s", option, path, role, example);
    gpufilter_error error;
    return !gpufilter_write_file(path, NULL, 0, &error) || complain("%s: %s", path, error.message);
}

bool write_side_output(const char *path, FILE *memory, char **text, const size_t *size) {
    bool whole = !ferror(memory);
    whole &= fclose(memory) == 0 && *text;
    gpufilter_error error = {.message = "out of memory"};
    bool ok = whole && !gpufilter_write_file(path, *text, *size, &error);
    free(*text);
    return ok || complain("%s: %s", path, error.message);
}
