#include "filters/matrix_text.h"

#include "core/number.h"
#include "core/text.h"
#include "filters/matrix_labels.h"
#include "filters/matrix_notation.h"
#include "filters/text_file.h"
#include <math.h>
#include <stdio.h>
#include <unistd.h>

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

// How one attempt reads the text. A closing bracket (\v) always ends a row.
typedef struct {
    bool decimal_commas, semicolon_rows, allow_title;
} dialect;

// Where a row's numbers stand among its separators.
typedef struct {
    int indent;        // commas or semicolons before the first number
    int tabs;          // in all
    unsigned tab_hash; // of the count before each number
} row_layout;

typedef struct {
    const char *at;
    int line, title_line, data_lines;
    int commas, grouping_commas; // decimal commas met, and those that could also be grouping thousands
    row_layout first_row;
    bool tab_cells_move, tab_counts_differ;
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
    }
    // Bare commas cannot both start decimals and separate numbers.
    if (how.decimal_commas && *end == ',' && (is_digit(end[1]) || end[1] == '-'))
        return false;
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

#define fail_on_empty_cell(error) fail(error, "a cell is empty; write 0 in it, or remove its column")

static bool read_row(dialect how, reading *state, double *row, int *count, row_layout *layout,
                     gf_error *error) {
    const char *separators = how.semicolon_rows ? " \t," : SEPARATORS;
    *layout = (row_layout){0};
    for (*count = 0; !at_suffix(state->at, *count > 0); ++*count) {
        int marks = 0;
        for (; *state->at && strchr(separators, *state->at); state->at++) {
            marks += *state->at == ',' || *state->at == ';';
            layout->tabs += *state->at == '\t';
        }
        if (!*state->at || strchr("\n\v;/", *state->at))
            break;
        if (*count && marks > 1)
            return fail_on_empty_cell(error);
        layout->indent = *count ? layout->indent : marks;
        layout->tab_hash = 131 * layout->tab_hash + (unsigned)layout->tabs;
        if (*count == GF_MAX_KERNEL_SIDE)
            return fail(error, "a row has more than %d numbers", GF_MAX_KERNEL_SIDE);
        const char *cell = state->at;
        if (!read_cell(how, state, &row[*count]))
            return fail(error, "'%.*s' is not a number", (int)GF_MIN(strcspn(cell, SEPARATORS "\n\v"), 20),
                        cell);
    }
    return true;
}

// Numbers that stand in other columns than the first row's have empty cells beside them. In source code,
// separators may lead a line; and tabs may only align, unless every row has as many, as from a spreadsheet.
static bool check_layout(reading *state, row_layout layout, bool is_first, gf_error *error) {
    if (is_first)
        state->first_row = layout;
    state->tab_cells_move |= layout.tab_hash != state->first_row.tab_hash;
    state->tab_counts_differ |= layout.tabs != state->first_row.tabs;
    return layout.indent == state->first_row.indent || strchr(state->at, '\v') || fail_on_empty_cell(error);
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
        row_layout layout;
        if (!read_row(how, state, row, &count, &layout, error))
            return false;
        if (count && line_start && !check_layout(state, layout, !matrix->height, error))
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
    return !state->tab_cells_move || state->tab_counts_differ || fail_on_empty_cell(error);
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

// One that only ends a line is MATLAB's or C's, and says nothing about commas.
static bool has_semicolon_between_numbers(const char *text) {
    for (; (text = strchr(text, ';')); text++) {
        text += strspn(text + 1, SEPARATORS "\v");
        if (text[1] && text[1] != '\n')
            return true;
    }
    return false;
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
    bool semicolons = has_semicolon_between_numbers(text);
    for (const char *comma = text; semicolons && (comma = strchr(comma, ',')); comma++)
        if (comma > text && is_digit(comma[-1]) && is_digit(comma[1]))
            return read_matrix(text, (dialect){.decimal_commas = true, .allow_title = true}, &state, matrix,
                               error);
    return true;
}

typedef enum { NO_HEADER, READ, FAILED } verdict;

#define refuse(error, ...) (gf_set_error(error, GPUFILTER_BAD_ARGUMENT, __VA_ARGS__), FAILED)

// Reads the rows below a line that may be a header. `plain` says that the text also reads without labels.
static verdict read_below_header(const char *text, const char *line, bool plain, gf_matrix *matrix,
                                 gf_error *error) {
    gf_matrix_header header;
    if (!gf_read_matrix_header(line, &header))
        return NO_HEADER;
    const char *colours = header.colours;
    bool names_colours =
        header.names <= 5 && strchr(colours, 'r') && strchr(colours, 'g') && strchr(colours, 'b');
    if (matrix->for_colour && names_colours && !strstr(colours, "rgb"))
        return refuse(error, "the columns must be in the order red, green, blue");
    char *copy = strdup(text);
    if (!copy) {
        (void)gf_fail_memory(error);
        return FAILED;
    }
    char *rows = copy + (line - text) + strcspn(line, "\n");
    for (char *at = copy; at < rows; at++)
        *at = *at == '\n' ? '\n' : ' ';
    // Column numbers alone, as pandas writes them with index=False.
    bool ok = !plain && header.numbered && read_file_text(copy, matrix, error) &&
              matrix->width == header.names && (matrix->for_colour || matrix->height == matrix->width);
    bool labelled = !ok && gf_blank_row_labels(rows, header.separator);
    if (labelled)
        ok = read_file_text(copy, matrix, error);
    free(copy);
    if (!labelled)
        return ok ? READ : NO_HEADER;
    if (header.blank_corner && (header.names == matrix->width || header.names + 1 == header.row_cells)) {
        if (ok && header.names != matrix->width)
            return refuse(error, "the header names %d columns, which the rows do not fit", header.names);
        return ok ? READ : FAILED;
    }
    bool names_corner = header.names == matrix->width + 1;
    if (!ok || (!names_corner && header.names != matrix->width))
        return NO_HEADER;
    // Only a colour matrix reads both ways: as 3x3 with row numbers, or as 3x4.
    if (!plain || !strcmp(colours, "rgb") || !strcmp(colours, "-rgb"))
        return READ;
    if (*colours == 'r')
        return NO_HEADER;
    return refuse(error, "the first column may be row numbers or weights; remove it, or else the header");
}

static bool read_table(const char *text, gf_matrix *matrix, gf_error *error) {
    enum { MOST_TITLES = 20 };
    bool plain = read_file_text(text, matrix, error);
    const char *line = text;
    for (int i = 0; i < MOST_TITLES && *line; i++) {
        gf_matrix labelled = {.for_colour = matrix->for_colour};
        gf_error failure;
        verdict found = read_below_header(text, line, plain, &labelled, &failure);
        if (found == FAILED)
            *error = failure;
        if (found == READ)
            *matrix = labelled;
        if (found != NO_HEADER)
            return found == READ;
        if (!is_title(line))
            break;
        line += strcspn(line, "\n");
        line += *line == '\n';
    }
    return plain;
}

static double sum_of(const gf_matrix *matrix) {
    double sum = 0;
    for (int i = 0; i < matrix->width * matrix->height; i++)
        sum += matrix->weights[i];
    return sum;
}

// A title such as "Gaussian, 1/32" is ignored only if the result is the same as if it were obeyed.
static bool check_titles(const char *text, const gf_matrix *matrix, gf_error *error) {
    const char *end = text;
    while (*end && is_title(end)) {
        end += strcspn(end, "\n");
        end += *end == '\n';
    }
    double divisor = matrix->for_colour ? 1 : sum_of(matrix);
    for (const char *at = text; matrix->divisor == 0 && (at = strstr(at, "1/")) && at < end; at++) {
        const char *after = at + 2;
        double below;
        bool is_fraction =
            (at == text || strchr(" \t\n,;(=:*", at[-1])) && gf_scan_number(&after, &below) && *after != '/';
        if (is_fraction && fabs(below - divisor) > 1e-9 * fabs(below))
            return fail(
                error,
                "%.*s in the title may be a factor; put '%.*s *' on a line of its own, or # before the title",
                (int)(after - at), at, (int)(after - at), at);
    }
    return true;
}

static bool read_bytes(const uint8_t *bytes, size_t size, gf_matrix *matrix, gf_error *error) {
    gf_text decoded = gf_decode_text(bytes, size);
    if (!decoded.text)
        return gf_fail_memory(error);
    bool ok = strlen(decoded.text) == decoded.size || fail(error, "it is not a text file");
    double divisor = gf_simplify_matrix_text(decoded.text);
    ok = ok && read_table(decoded.text, matrix, error);
    if (ok && divisor != 0)
        matrix->divisor = matrix->divisor != 0 ? matrix->divisor * divisor : divisor;
    if (ok && !isfinite(matrix->divisor))
        ok = fail(error, "the factor is too small");
    ok = ok && check_titles(decoded.text, matrix, error);
    free(decoded.text);
    return ok;
}

bool gf_matrix_from_bytes(const uint8_t *bytes, size_t size, gf_matrix *matrix, gf_error *error) {
    return read_bytes(bytes, size, matrix, error) && finish(matrix, error);
}

static bool read_file(const char *path, gf_matrix *matrix, gf_error *error) {
    uint8_t *bytes;
    size_t size;
    bool ok = gf_read_text_file(path, 1, "a kernel", &bytes, &size, error) &&
              read_bytes(bytes, size, matrix, error);
    free(bytes);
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
