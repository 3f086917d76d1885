#include "filters/cube_text.h"

#include "core/image.h"
#include "core/number.h"
#include "core/text.h"
#include <math.h>
#include <strings.h>

enum { LARGEST_VALUE = 1000000 };

#define fail(error, ...) gf_fail(error, GPUFILTER_BAD_ARGUMENT, __VA_ARGS__)

// With no-break spaces, which come with text that was copied from a page.
static const char *skip_spaces(const char *text) {
    for (text += strspn(text, " \t\f\x1A"); !strncmp(text, "\xC2\xA0", 2);)
        text += 2 + strspn(text + 2, " \t");
    return text;
}

static bool scan_numbers(const char *text, int count, double *values, gf_error *error) {
    if (strchr(text, ','))
        return fail(error, "it has a comma, but numbers here have decimal points, and spaces between them");
    for (int i = 0; i < count; i++) {
        text = skip_spaces(text);
        if (!gf_scan_number(&text, &values[i]) || (*text && skip_spaces(text) == text) ||
            (i + 1 == count && *skip_spaces(text)))
            return fail(error, "expected %d number%s", count, count == 1 ? "" : "s");
        if (fabs(values[i]) > LARGEST_VALUE)
            return fail(error, "a number is beyond %d", LARGEST_VALUE);
    }
    return true;
}

static bool read_size(const char *text, gf_cube_part *part, int most, gf_error *error) {
    double size;
    if (part->size)
        return fail(error, "the size is given twice");
    if (!scan_numbers(text, 1, &size, error) || size < 2 || size > most || size != floor(size))
        return fail(error, "the size must be a whole number from 2 to %d", most);
    part->size = (int)size;
    return true;
}

static bool read_range(const char *text, gf_cube_part *part, gf_error *error) {
    double ends[2] = {0, 0};
    bool ok = scan_numbers(text, 2, ends, error);
    for (int c = 0; c < 3; c++) {
        part->low[c] = ends[0];
        part->high[c] = ends[1];
    }
    return ok;
}

static bool take_keyword(const char **text, const char *keyword) {
    size_t length = strlen(keyword);
    bool found = !strncasecmp(*text, keyword, length) &&
                 (!(*text)[length] || skip_spaces(*text + length) != *text + length);
    *text += found ? length : 0;
    return found;
}

// A domain is that of the first table. Until the end, it stands in `domain`.
static bool read_keyword(const char *line, gf_cube_file *file, gf_cube_part *domain, gf_error *error) {
    if (take_keyword(&line, "LUT_3D_SIZE"))
        return read_size(line, &file->cube, GF_MAX_CUBE_SIDE, error);
    if (take_keyword(&line, "LUT_1D_SIZE"))
        return read_size(line, &file->curves, GF_MAX_CURVE_SIZE, error);
    if (take_keyword(&line, "LUT_3D_INPUT_RANGE"))
        return read_range(line, &file->cube, error);
    if (take_keyword(&line, "LUT_1D_INPUT_RANGE"))
        return read_range(line, &file->curves, error);
    double *end = take_keyword(&line, "DOMAIN_MIN")   ? domain->low
                  : take_keyword(&line, "DOMAIN_MAX") ? domain->high
                                                      : NULL;
    domain->size |= end != NULL;
    if (end)
        return scan_numbers(line, 3, end, error);
    return fail(error, "'%.*s' is not a keyword that can be followed", (int)GF_MIN(strcspn(line, " \t"), 30),
                line);
}

static size_t rows_of(const gf_cube_file *file) {
    size_t side = (size_t)file->cube.size;
    return (size_t)file->curves.size + side * side * side;
}

static bool read_row(const char *line, gf_cube_file *file, size_t index, gf_error *error) {
    double values[3];
    if (!rows_of(file))
        return fail(error, "LUT_3D_SIZE or LUT_1D_SIZE must come before the numbers");
    if (index == rows_of(file))
        return fail(error, "there are more rows than the %zu that the size calls for", index);
    if (!index && !(file->rows = malloc(rows_of(file) * sizeof *file->rows)))
        return gf_fail_memory(error);
    if (!scan_numbers(line, 3, values, error))
        return false;
    for (int c = 0; c < 3; c++)
        file->rows[index][c] = (float)values[c];
    return true;
}

static bool finish(gf_cube_file *file, gf_cube_part domain, size_t count, gf_error *error) {
    if (!rows_of(file))
        return fail(error, "it has no LUT_3D_SIZE or LUT_1D_SIZE, so it is not a .cube table");
    if (count < rows_of(file))
        return fail(error, "it has only %zu of the %zu rows that its size calls for", count, rows_of(file));
    gf_cube_part *first = file->curves.size ? &file->curves : &file->cube;
    if (domain.size) {
        domain.size = first->size;
        *first = domain;
    }
    for (int c = 0; c < 3; c++)
        if (file->curves.low[c] >= file->curves.high[c] || file->cube.low[c] >= file->cube.high[c])
            return fail(error, "its domain must end above where it starts");
    return true;
}

static bool read_lines(char *text, gf_cube_file *file, gf_error *error) {
    gf_cube_part domain = file->cube;
    size_t count = 0;
    for (size_t number = 1; *text; number++) {
        char *start = text, *end = text + strcspn(text, "\r\n");
        text = end + (!strncmp(end, "\r\r\n", 3) ? 3 : !strncmp(end, "\r\n", 2) ? 2 : *end != 0);
        *end = 0;
        start[strcspn(start, "#")] = 0;
        const char *line = skip_spaces(start);
        if (!*line || !strncasecmp(line, "TITLE", 5))
            continue;
        bool is_row = strchr("0123456789+-.", *line) != NULL;
        bool ok = is_row  ? read_row(line, file, count++, error)
                  : count ? fail(error, "expected 3 numbers")
                          : read_keyword(line, file, &domain, error);
        if (!ok)
            return gf_fail(error, error->status, "line %zu: %s", number, error->message);
    }
    return finish(file, domain, count, error);
}

bool gf_cube_from_bytes(const uint8_t *bytes, size_t size, gf_cube_file *file, gf_error *error) {
    *file = (gf_cube_file){.curves.high = {1, 1, 1}, .cube.high = {1, 1, 1}};
    gf_text decoded = gf_decode_text(bytes, size);
    if (!decoded.text)
        return gf_fail_memory(error);
    bool ok = strlen(decoded.text) == decoded.size && !decoded.damaged ? read_lines(decoded.text, file, error)
                                                                       : fail(error, "it is not a text file");
    free(decoded.text);
    return ok;
}
