#include "app/names.h"

#include "app/paths.h"
#include <stdlib.h>
#include <string.h>

enum { STEM, SIZE, PAGE, EXTENSION, FIELDS };
static const char *const fields[FIELDS] = {"{stem}", "{size}", "{page}", "{ext}"};

static int field_at(const char *text) {
    int field = 0;
    while (field < FIELDS && strncmp(text, fields[field], strlen(fields[field])) != 0)
        field++;
    return field;
}

const char *fault_in_template(const char *template) {
    for (const char *at = template; (at = strpbrk(at, "{}")); at = strchr(at, '}') + 1)
        if (field_at(at) == FIELDS)
            return "only {stem}, {size}, {page} and {ext} can be in braces";
    for (const char *part = template;; part += strcspn(part, "/") + 1) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length)
            return "it must name a file inside the output folder, such as {stem}-{page}.{ext}";
        if (!part[length])
            return NULL;
    }
}

bool names_pages(const command *parsed) {
    return parsed->name && strstr(parsed->name, fields[PAGE]);
}

bool forks(const command *parsed) {
    return parsed->format_count > 1 || gpufilter_chain_size_name(parsed->chain, 2);
}

// No value can make a part of the path that leads upwards.
static void expand(FILE *to, const char *template, const char *stem, const char *extension, const char *size,
                   int page, int pages) {
    for (int field; *template; template += field == FIELDS ? 1 : strlen(fields[field])) {
        field = field_at(template);
        if (field == STEM)
            fputs(stem[strspn(stem, ".")] ? stem : "_", to);
        else if (field == SIZE)
            fputs(size, to);
        else if (field == PAGE)
            fprintf(to, "%0*d", snprintf(NULL, 0, "%d", pages), page);
        else if (field == EXTENSION)
            fputs(*extension ? extension : "_", to);
        else
            fputc(*template, to);
    }
}

// Only an image's extension is replaced: "scan.2024" keeps its tail.
char *output_name(const command *parsed, const char *path, gpufilter_format format, bool keep_extension,
                  int size_number, int page, int pages) {
    const char *size_name = gpufilter_chain_size_name(parsed->chain, size_number);
    gpufilter_format named = gpufilter_format_of_path(path);
    const char *name = base_name(path), *end = name + strlen(name), *dot = named ? strrchr(path, '.') : end;
    bool renames = format && (named != format || keep_extension);
    const char *extension = renames ? gpufilter_format_extension(format) : dot + (dot < end);
    char *stem = formatted("%.*s", (int)((renames && keep_extension ? end : dot) - name), name), *text;
    size_t size;
    FILE *to = open_memory(&text, &size);
    fprintf(to, "%.*s", (int)(name - path), path);
    if (parsed->name)
        expand(to, parsed->name, stem, extension, size_name, page, pages);
    else
        fprintf(to, "%s%s%s%s%s", stem, size_name ? "-" : "", size_name ? size_name : "",
                *extension ? "." : "", extension);
    fclose(to);
    free(stem);
    return text;
}
