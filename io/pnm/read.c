// The Netpbm formats, P1 to P7.
#include "io/codec.h"
#include "io/trailer.h"
#include <math.h>
#include <string.h>

typedef struct {
    bool text, bitmap;
    uint32_t max, planes; // a PAM may have more planes than its channels
    bool in_header;
    char comments[16 << 10]; // of the header, each with its # and a newline
    size_t comment_bytes;
} pnm_state;

#define fail_damaged(error, why) gf_fail(error, GPUFILTER_BAD_FILE, "the PNM file is damaged (%s)", why)

static bool is_space(int c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static void note_comment(gf_reader *reader, int c) {
    pnm_state *state = reader->state;
    // The last place is kept for a newline.
    if (state->in_header && state->comment_bytes + (c != '\n') < sizeof state->comments)
        state->comments[state->comment_bytes++] = (char)c;
    else
        gf_lose(&reader->losses, GF_PART_TEXT);
}

// The next character, with a comment read as the newline that ends it.
static int next_char(gf_reader *reader) {
    int c = gf_read_byte(reader->file);
    if (c != '#')
        return c;
    for (; c != '\n' && c != '\r' && c != EOF; c = gf_read_byte(reader->file))
        note_comment(reader, c);
    note_comment(reader, '\n');
    return c;
}

static int next_visible(gf_reader *reader) {
    int c = next_char(reader);
    while (is_space(c))
        c = next_char(reader);
    return c;
}

// Also takes the one white space after the number.
static bool read_number(gf_reader *reader, uint32_t *number, gf_error *error) {
    int c = next_visible(reader);
    if (c == EOF)
        return gf_fail_truncated(error);
    uint64_t value = 0;
    for (; c >= '0' && c <= '9' && value <= UINT32_MAX; c = next_char(reader))
        value = 10 * value + (uint64_t)(c - '0');
    *number = (uint32_t)value;
    return (value <= UINT32_MAX && (is_space(c) || c == EOF)) || fail_damaged(error, "a number was expected");
}

// Reads a word and the one white space after it, which it returns.
static int read_word(gf_reader *reader, char word[32]) {
    size_t length = 0;
    int c = next_visible(reader);
    for (; c != EOF && !is_space(c) && length < 31; c = gf_read_byte(reader->file))
        word[length++] = (char)c;
    word[length] = 0;
    return c;
}

enum { WIDTH, HEIGHT, MAX, CHANNELS, FIELDS };

enum { TYPE_BYTES = 32 };

// Adds the rest of the line. The words of several lines make one type.
static int read_tuple_type(gf_file *file, int c, char type[TYPE_BYTES]) {
    size_t length = strlen(type);
    for (bool gap = true; c != '\n' && c != EOF; gap = is_space(c), c = gf_read_byte(file)) {
        if (is_space(c) || length + 2 >= TYPE_BYTES)
            continue;
        if (gap && length)
            type[length++] = ' ';
        type[length++] = (char)(c > ' ' && c < 0x7F ? c : '?');
    }
    return c;
}

static bool read_pam_header(gf_reader *reader, uint32_t fields[FIELDS], char type[TYPE_BYTES],
                            gf_error *error) {
    static const char *const names[FIELDS] = {"WIDTH", "HEIGHT", "MAXVAL", "DEPTH"};
    for (char word[32];;) {
        int after = read_word(reader, word), field = 0;
        while (field < FIELDS && strcmp(word, names[field]) != 0)
            field++;
        if (field < FIELDS) {
            if (!read_number(reader, &fields[field], error))
                return false;
            continue;
        }
        bool last = !strcmp(word, "ENDHDR");
        if (!last && strcmp(word, "TUPLTYPE") != 0)
            return after == EOF ? gf_fail_truncated(error)
                                : fail_damaged(error, "its header has an unknown line");
        if (!last)
            after = read_tuple_type(reader->file, after, type);
        while (after != '\n' && after != EOF)
            after = gf_read_byte(reader->file);
        if (last)
            return true;
    }
}

// The planes that are colour and alpha. With no type, or one that is not known, the depth decides.
static uint32_t choose_channels(gf_reader *reader, const char *type, uint32_t planes) {
    static const struct {
        const char *name;
        uint32_t channels;
    } known[] = {{"BLACKANDWHITE", 1}, {"BLACKANDWHITE_ALPHA", 2}, {"GRAYSCALE", 1}, {"GRAYSCALE_ALPHA", 2},
                 {"RGB", 3},           {"RGB_ALPHA", 4},           {"CMYK", 4}};
    reader->cmyk = !strcmp(type, "CMYK");
    for (size_t i = 0; i < GF_COUNT(known); i++) {
        if (strcmp(type, known[i].name) != 0 || planes < known[i].channels)
            continue;
        if (planes > known[i].channels)
            gf_lose_named(&reader->losses, GF_PART_BANDS, "%u of %u", planes - known[i].channels, planes);
        return known[i].channels;
    }
    if (*type)
        gf_lose_named(&reader->losses, GF_PART_COLOUR_MODEL, "tuple type %s", type);
    return planes;
}

// Images may be joined end to end.
static void account_for_rest(gf_reader *reader, uint64_t pixels_end) {
    uint8_t magic[2];
    uint64_t next = gf_skip_padding(reader->file, pixels_end, reader->file->size);
    if (gf_read_at(reader->file, next, magic, 2) && magic[0] == 'P' && magic[1] >= '1' && magic[1] <= '7')
        gf_lose(&reader->losses, GF_PART_PAGES);
    else
        gf_account_for_trailer(reader, pixels_end, reader->file->size);
}

static bool open_pnm(gf_reader *reader, gf_error *error) {
    char magic[2];
    if (!gf_new_state(&reader->state, sizeof(pnm_state), error) || !gf_read(reader->file, magic, 2, error))
        return false;
    pnm_state *state = reader->state;
    int kind = magic[1] - '0';
    state->text = kind <= 3;
    state->bitmap = reader->coding.packed = kind == 1 || kind == 4;
    state->in_header = true;
    char type[TYPE_BYTES] = "";
    uint32_t fields[FIELDS] = {[MAX] = state->bitmap, [CHANNELS] = kind == 7 ? 0 : kind % 3 ? 1 : 3};
    if (kind == 7 && !read_pam_header(reader, fields, type, error))
        return false;
    for (int field = WIDTH; kind != 7 && field <= (state->bitmap ? HEIGHT : MAX); field++)
        if (!read_number(reader, &fields[field], error))
            return false;
    state->max = fields[MAX];
    if (state->max < 1 || state->max > 65535)
        return fail_damaged(error, "its largest value is not from 1 to 65535");
    state->planes = fields[CHANNELS];
    uint32_t channels = choose_channels(reader, type, state->planes);
    if (channels < 1 || channels > 4 || state->planes > UINT8_MAX || (reader->cmyk && channels != 4))
        return gf_fail(error, GPUFILTER_UNSUPPORTED, "a PAM of depth %u cannot be read", state->planes);
    if (!gf_reader_set_shape(reader, fields[WIDTH], fields[HEIGHT], (int)channels, state->max > 255 ? 16 : 8,
                             error))
        return false;
    uint64_t row = GF_CEIL_DIV(
        (uint64_t)fields[WIDTH] * state->planes * (uint64_t)(state->bitmap ? 1 : reader->shape.depth), 8);
    if (!state->text)
        account_for_rest(reader, reader->file->position + row * fields[HEIGHT]);
    state->in_header = false;
    gf_native_block comments = {'#', (const uint8_t *)state->comments, state->comment_bytes, GF_IS_TEXT};
    return !comments.size || gf_metadata_add_native(&reader->metadata, comments, &reader->losses, error);
}

// In a bitmap, 1 is black.
static bool read_bitmap_row(gf_reader *reader, bool text, uint8_t *row, gf_error *error) {
    for (int x = 0, c = 0; x < reader->shape.width; x++) {
        if (text || x % 8 == 0)
            c = text ? next_visible(reader) : gf_read_byte(reader->file);
        if (c == EOF)
            return gf_fail_truncated(error);
        if (text && c != '0' && c != '1')
            return fail_damaged(error, "a 0 or 1 was expected");
        row[x] = (text ? c - '0' : c >> (7 - x % 8) & 1) ? 0 : 255;
    }
    return true;
}

static bool read_binary_row(gf_reader *reader, const pnm_state *state, uint8_t *row, gf_error *error) {
    gf_shape shape = reader->shape;
    if (state->planes == (uint32_t)shape.channels)
        return gf_read(reader->file, row, (size_t)gf_row_bytes(shape), error);
    size_t kept = (size_t)gf_pixel_bytes(shape);
    for (size_t x = 0; x < (size_t)shape.width; x++) {
        uint8_t tuple[2 * UINT8_MAX];
        if (!gf_read(reader->file, tuple, state->planes * (size_t)shape.depth / 8, error))
            return false;
        memcpy(row + x * kept, tuple, kept);
    }
    return true;
}

static uint32_t scale_sample(const gf_reader *reader, uint32_t sample, uint32_t max) {
    uint32_t full = gf_max_sample(reader->shape.depth);
    if (!reader->asked.as_pillow)
        return max == full ? sample : (sample * full + max / 2) / max;
    // Pillow takes colour straight to 8 bits, and rounds a half to even.
    uint32_t its_full = reader->shape.channels > 1 ? 255 : full;
    return (uint32_t)rint((double)sample / max * its_full) * (full / its_full);
}

static bool read_row(gf_reader *reader, const pnm_state *state, uint8_t *row, gf_error *error) {
    gf_shape shape = reader->shape;
    if (state->bitmap)
        return read_bitmap_row(reader, state->text, row, error);
    if (!state->text && !read_binary_row(reader, state, row, error))
        return false;
    for (int i = 0; (state->text || state->max != 255) && i < gf_row_samples(shape); i++) {
        uint32_t sample = shape.depth == 8 ? row[i] : gf_get(row + 2 * i, 2, true);
        if (state->text && !read_number(reader, &sample, error))
            return false;
        if (sample > state->max)
            return fail_damaged(error, "a sample is above the largest value");
        gf_store_sample(row, i, shape.depth, scale_sample(reader, sample, state->max));
    }
    return true;
}

static void account_after_text(gf_reader *reader) {
    if (next_visible(reader) != EOF)
        account_for_rest(reader, reader->file->position - 1);
}

static bool read_pnm(gf_reader *reader, gf_strip rows, gf_error *error) {
    for (int y = rows.span.top; y < rows.span.bottom; y++) {
        if (!read_row(reader, reader->state, gf_row(rows, y), error))
            return false;
        reader->any_pixels = true;
    }
    if (rows.span.bottom == reader->shape.height && ((pnm_state *)reader->state)->text)
        account_after_text(reader);
    return true;
}

static void account_for_end(gf_reader *reader) {
    const pnm_state *state = reader->state;
    uint32_t sample;
    gf_error ignored;
    if (!state->text)
        return;
    for (size_t left = gf_pixel_count(reader->shape) * state->planes; left > 0; left--)
        if (state->bitmap ? next_visible(reader) == EOF : !read_number(reader, &sample, &ignored))
            return;
    account_after_text(reader);
}

const gf_reader_ops gf_pnm_reader = {open_pnm, read_pnm, NULL, account_for_end};
