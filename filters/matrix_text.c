#include "filters/matrix_text.h"

#include "core/number.h"
#include "core/text.h"
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 1 << 20 };

#define fail(error, ...) gf_fail(error, GPUFILTER_BAD_ARGUMENT, __VA_ARGS__)

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

// Reads "/DIVISOR" and "+OFFSET" or "-OFFSET", each optional, up to the end of the text.
static bool read_suffix(const char *text, gf_matrix *matrix, gf_error *error) {
    const char *at = text + strspn(text, " \t\n");
    if (*at == '/') {
        at += 1 + strspn(at + 1, " ");
        if (!gf_scan_number(&at, &matrix->divisor) || matrix->divisor == 0)
            return fail(error, "the divisor after / must be a number other than 0");
        at += strspn(at, " \t\n");
    }
    if (*at == '+' || *at == '-') {
        if (!gf_scan_number(&at, &matrix->offset) || fabs(matrix->offset) > 1000)
            return fail(error, "the offset must be a number from -1000 to +1000");
    }
    if (at[strspn(at, " \t\n,;")])
        return fail(error, "'%.*s' is not a suffix such as /16+128; write fractions as decimals",
                    (int)GF_MIN(strcspn(text, "\n"), 20), text);
    return true;
}

// Rewrites a file in place so that only numbers, separators, newlines and stray words are left.
static void simplify(char *text) {
    static const struct {
        const char *from;
        char to;
    } aliases[] = {{"\r\n", '\n'},
                   {"\r", '\n'},
                   {"\xE2\x88\x92", '-'},
                   {"\xE2\x80\x93", '-'},
                   {"\xC2\xA0", ' '},
                   {"\xE2\x80\xAF", ' '},
                   {"\xA0", ' '},
                   {"\x1A", ' '},
                   {"|", ' '},
                   {"[", ' '},
                   {"{", ' '},
                   {"]", '\v'},
                   {"}", '\v'},
                   {"\"", ' '},
                   {"'", ' '}};
    char *out = text;
    for (const char *in = text; *in;) {
        size_t i = 0;
        while (i < GF_COUNT(aliases) && strncmp(in, aliases[i].from, strlen(aliases[i].from)) != 0)
            i++;
        if (*in == '#') {
            in += strcspn(in, "\r\n");
        } else if (i < GF_COUNT(aliases)) {
            in += strlen(aliases[i].from);
            *out++ = aliases[i].to;
        } else {
            *out++ = *in++;
        }
    }
    *out = 0;
}

// How one attempt reads the text. A closing bracket (\v) always ends a row.
typedef struct {
    bool decimal_commas, semicolon_rows, allow_title;
} dialect;

typedef struct {
    const char *at;
    int line, title_line, data_lines;
    int commas, grouping_commas; // decimal commas met, and those that could also be grouping thousands
} reading;

#define SEPARATORS " \t,;"

static bool ends_cell(char c) {
    return !c || strchr(SEPARATORS "\n\v/+-", c);
}

static bool read_cell(dialect how, reading *state, double *value) {
    const char *start = state->at, *end = start;
    if (!gf_scan_number(&end, value))
        return false;
    if (how.decimal_commas && *end == ',' && is_digit(end[1])) {
        char cell[64];
        size_t whole = (size_t)(end - start), length = whole + 1 + strspn(end + 1, "0123456789eE+-");
        if (length >= sizeof cell)
            return false;
        snprintf(cell, sizeof cell, "%.*s", (int)length, start);
        cell[whole] = '.';
        state->commas++;
        state->grouping_commas += length == whole + 4 && *value != 0;
        end = cell;
        if (!gf_scan_number(&end, value))
            return false;
        end = start + (end - cell);
        if (*end == ',' && is_digit(end[1]))
            return false;
    }
    state->at = end;
    return ends_cell(*end);
}

// A line of words, or one that starts with a word. One slip among numbers is a mistake, not a title.
static bool is_title(const char *line) {
    int balance = 0;
    for (bool first = true; line += strspn(line, SEPARATORS "\v"), *line && *line != '\n'; first = false) {
        double value;
        const char *end = line;
        bool number = gf_scan_number(&end, &value) && ends_cell(*end);
        if (first && !number)
            return true;
        balance += number ? -1 : 1;
        line += strcspn(line, SEPARATORS "\v\n");
    }
    return balance >= 0;
}

// A sign that touches the number before it, or any slash, starts the suffix.
static bool at_suffix(const char *at, bool touches_number) {
    return *at == '/' || (touches_number && (*at == '+' || *at == '-'));
}

static bool read_row(dialect how, reading *state, double *row, int *count, gf_error *error) {
    const char *separators = how.semicolon_rows ? " \t," : SEPARATORS;
    for (*count = 0; !at_suffix(state->at, *count > 0); ++*count) {
        state->at += strspn(state->at, separators);
        if (!*state->at || strchr("\n\v;/", *state->at))
            break;
        if (*count == GF_MAX_KERNEL_SIDE)
            return fail(error, "a row has more than %d numbers", GF_MAX_KERNEL_SIDE);
        const char *cell = state->at;
        if (!read_cell(how, state, &row[*count]))
            return fail(error, "'%.*s' is not a number", (int)GF_MIN(strcspn(cell, SEPARATORS "\n\v"), 20),
                        cell);
    }
    return true;
}

static bool read_rows(dialect how, reading *state, gf_matrix *matrix, gf_error *error) {
    matrix->width = matrix->height = 0;
    for (bool line_start = true; *state->at;) {
        if (line_start && how.allow_title && !matrix->height && is_title(state->at)) {
            if (state->at[strspn(state->at, SEPARATORS "\v")] > '\n')
                state->title_line = state->line;
            state->at += strcspn(state->at, "\n");
        }
        double row[GF_MAX_KERNEL_SIDE];
        int count;
        if (!read_row(how, state, row, &count, error))
            return false;
        if (count && matrix->height && count != matrix->width)
            return fail(error, "row %d has %d numbers but the first has %d", matrix->height + 1, count,
                        matrix->width);
        if (count && matrix->height == GF_MAX_KERNEL_SIDE)
            return fail(error, "there are more than %d rows", GF_MAX_KERNEL_SIDE);
        if (count) {
            memcpy(matrix->weights + matrix->height++ * count, row, sizeof *row * (size_t)count);
            matrix->width = count;
            state->data_lines += line_start;
        }
        if (!*state->at || at_suffix(state->at, true))
            break;
        line_start = *state->at++ == '\n';
        state->line += line_start;
    }
    return true;
}

static bool read_matrix(const char *text, dialect how, reading *state, gf_matrix *matrix, gf_error *error) {
    *state = (reading){.at = text, .line = 1};
    if (!read_rows(how, state, matrix, error))
        return how.allow_title ? fail(error, "line %d: %s", state->line, error->message) : false;
    matrix->divisor = matrix->offset = 0;
    if (!read_suffix(state->at, matrix, error))
        return false;
    if (!matrix->height)
        return fail(error, "there are no numbers");
    if (matrix->for_colour && matrix->height == 1 && matrix->width % 3 == 0) {
        matrix->width /= 3;
        matrix->height = 3;
    }
    if (matrix->for_colour ? matrix->height == 3 && (matrix->width == 3 || matrix->width == 4)
                           : matrix->width % 2 && matrix->height % 2)
        return true;
    (void)fail(error, "%s, not %d rows of %d",
               matrix->for_colour ? "there must be 3 rows of 3 or 4 numbers" : "the sides must be odd",
               matrix->height, matrix->width);
    return state->title_line
               ? fail(error, "%s (line %d was taken for a title)", error->message, state->title_line)
               : false;
}

static bool finish(gf_matrix *matrix, gf_error *error) {
    if (matrix->for_colour)
        return true;
    double sum = 0, magnitude = 0;
    for (int i = 0; i < matrix->width * matrix->height; i++) {
        sum += matrix->weights[i];
        magnitude += fabs(matrix->weights[i]);
    }
    // Decimals that cancel on paper leave a trace in binary.
    if (matrix->divisor == 0)
        matrix->divisor = fabs(sum) <= 1e-13 * magnitude ? 1 : sum;
    return gf_check_matrix(matrix, error);
}

// Tries the dialects in turn. A semicolon ends a row only where all the numbers are on one line.
static bool read_file_text(const char *text, gf_matrix *matrix, gf_error *error) {
    reading state;
    if (read_matrix(text, (dialect){.decimal_commas = true, .allow_title = true}, &state, matrix, error) &&
        state.commas) {
        if (state.commas == state.grouping_commas)
            return fail(error,
                        "a comma as in 1,000 may group thousands or start decimals; write 1000 or 1.000");
        return true;
    }
    if (read_matrix(text, (dialect){.semicolon_rows = true, .allow_title = true}, &state, matrix, error) &&
        state.data_lines == 1 && matrix->width > 1)
        return true;
    if (state.commas || !read_matrix(text, (dialect){.allow_title = true}, &state, matrix, error))
        return false;
    // Commas among semicolons are decimal ones, so the first attempt's complaint is the true one.
    for (const char *comma = text; strchr(text, ';') && (comma = strchr(comma, ',')); comma++)
        if (comma > text && is_digit(comma[-1]) && is_digit(comma[1]))
            return read_matrix(text, (dialect){.decimal_commas = true, .allow_title = true}, &state, matrix,
                               error);
    return true;
}

static bool read_bytes(const uint8_t *bytes, size_t size, gf_matrix *matrix, gf_error *error) {
    char *text = gf_decode_text(bytes, &size);
    if (!text)
        return gf_fail_memory(error);
    bool ok = strlen(text) == size || fail(error, "it is not a text file");
    simplify(text);
    ok = ok && read_file_text(text, matrix, error);
    free(text);
    return ok;
}

bool gf_matrix_from_bytes(const uint8_t *bytes, size_t size, gf_matrix *matrix, gf_error *error) {
    return read_bytes(bytes, size, matrix, error) && finish(matrix, error);
}

static bool read_file(const char *path, gf_matrix *matrix, gf_error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return gf_fail_system(error, errno, "open it");
    uint8_t *bytes = malloc(MAX_FILE_BYTES + 1);
    size_t size = bytes ? fread(bytes, 1, MAX_FILE_BYTES + 1, file) : 0;
    bool ok = !bytes                  ? gf_fail_memory(error)
              : ferror(file)          ? gf_fail_system(error, errno, "read it")
              : size > MAX_FILE_BYTES ? fail(error, "it is over 1 MiB, too large for a kernel")
                                      : read_bytes(bytes, size, matrix, error);
    free(bytes);
    fclose(file);
    return ok;
}

// The file is the longest start of `text` that exists and is followed by a suffix or nothing.
static bool read_file_with_suffix(const char *text, gf_matrix *matrix, gf_error *error) {
    char path[4096];
    size_t length = strlen(text);
    if (length >= sizeof path)
        return fail(error, "the file name is too long");
    for (size_t end = length; end > 0; end--) {
        snprintf(path, sizeof path, "%.*s", (int)end, text);
        if ((end == length || at_suffix(text + end, true)) && access(path, F_OK) == 0 &&
            read_suffix(text + end, matrix, error))
            return read_file(path, matrix, error) && read_suffix(text + end, matrix, error);
    }
    return read_file(text, matrix, error);
}

bool gf_matrix_from_argument(const char *argument, gf_matrix *matrix, gf_error *error) {
    static const struct {
        const char *name, *rows;
    } named[] = {{"sharpen", "0,-1,0;-1,5,-1;0,-1,0"},
                 {"emboss", "-2,-1,0;-1,1,1;0,1,2"},
                 {"edge", "-1,-1,-1;-1,8,-1;-1,-1,-1"},
                 {"laplacian", "0,1,0;1,-4,1;0,1,0"}};
    if (*argument == '@')
        return read_file_with_suffix(argument + 1, matrix, error) && finish(matrix, error);
    const char *rows = argument, *suffix = "";
    size_t length = strcspn(argument, "/+-");
    for (size_t i = 0; i < GF_COUNT(named) && !matrix->for_colour; i++)
        if (strlen(named[i].name) == length && !strncmp(argument, named[i].name, length)) {
            rows = named[i].rows;
            suffix = argument + length;
        }
    if (!matrix->for_colour && rows == argument && (*argument | 0x20) >= 'a' && (*argument | 0x20) <= 'z')
        return fail(error, "the named kernels are sharpen, emboss, edge and laplacian, and a file is @FILE");
    reading state;
    return read_matrix(rows, (dialect){.semicolon_rows = true}, &state, matrix, error) &&
           read_suffix(suffix, matrix, error) && finish(matrix, error);
}

bool gf_colour_rows_from_argument(const char *argument, double rows[3][4], gf_error *error) {
    gf_matrix matrix = {.for_colour = true};
    if (!gf_matrix_from_argument(argument, &matrix, error))
        return false;
    for (int c = 0; c < 3; c++)
        for (int k = 0; k < 4; k++) {
            double given = k < matrix.width ? matrix.weights[c * matrix.width + k] : 0;
            rows[c][k] = k == 3                ? given + matrix.offset
                         : matrix.divisor != 0 ? given / matrix.divisor
                                               : given;
            if (fabs(rows[c][k]) > (k == 3 ? 1000 : GF_MAX_COLOUR_WEIGHT))
                return fail(error, "weights must be from -%d to %d, and offsets from -1000 to 1000",
                            GF_MAX_COLOUR_WEIGHT, GF_MAX_COLOUR_WEIGHT);
        }
    return true;
}
