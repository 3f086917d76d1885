#include "io/tiff/numbers.h"

#include <math.h>

static const char *kind_of(const gf_tiff_numbers *numbers) {
    return numbers->format == SAMPLEFORMAT_IEEEFP ? "float"
           : numbers->format == SAMPLEFORMAT_INT  ? "signed"
                                                  : "unsigned";
}

// It takes gray of these for plain numbers, and clips them at 255.
static bool pillow_reads(const gf_tiff_numbers *numbers, int samples, uint16_t photometric) {
    return samples == 1 && photometric == PHOTOMETRIC_MINISBLACK &&
           (numbers->format == SAMPLEFORMAT_INT
                ? numbers->bits == 16 || numbers->bits == 32
                : numbers->format == SAMPLEFORMAT_IEEEFP && numbers->bits == 32);
}

bool gf_tiff_describe_numbers(gf_reader *reader, uint16_t format, uint16_t bits, int samples,
                              uint16_t photometric, gf_tiff_numbers *numbers, gf_error *error) {
    format = format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format;
    if (format == SAMPLEFORMAT_UINT && bits >= 1 && bits <= 16)
        return true;
    bool whole_bytes = bits == 16 || bits == 32 || bits == 64 || (bits == 8 && format == SAMPLEFORMAT_INT);
    if (format < SAMPLEFORMAT_UINT || format > SAMPLEFORMAT_IEEEFP || !whole_bytes ||
        (photometric > PHOTOMETRIC_RGB && photometric != PHOTOMETRIC_SEPARATED))
        return gf_tiff_refuse("a TIFF with this kind of sample", error);
    const double *range = reader->asked.range;
    bool is_given = range[0] != range[1];
    *numbers = (gf_tiff_numbers){
        format,   bits,     is_given, reader->asked.as_pillow, range[0], is_given ? range[1] : 1,
        INFINITY, -INFINITY};
    gf_lose_named(&reader->losses, GF_PART_DEPTH, "%d-bit %s samples become 16 bits", bits, kind_of(numbers));
    return !numbers->as_pillow || (!is_given && pillow_reads(numbers, samples, photometric)) ||
           gf_fail(error, GPUFILTER_UNSUPPORTED, "%d-bit %s samples cannot be read exactly as Pillow does",
                   bits, kind_of(numbers));
}

static double from_half(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return half >> 15 ? -size : size;
}

// libtiff has put it in the machine's byte order.
static double number_at(const gf_tiff_numbers *numbers, const uint8_t *row, size_t index) {
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
        float f32;
        double f64;
    } stored = {.u64 = 0};
    int bits = numbers->bits;
    memcpy(&stored, row + index * (size_t)(bits / 8), (size_t)(bits / 8));
    if (numbers->format == SAMPLEFORMAT_IEEEFP)
        return bits == 16 ? from_half(stored.u16) : bits == 32 ? stored.f32 : stored.f64;
    if (numbers->format == SAMPLEFORMAT_UINT)
        return bits == 32 ? stored.u32 : (double)stored.u64;
    return bits == 64 ? (double)stored.i64
                      : (double)(bits == 32   ? stored.i32
                                 : bits == 16 ? stored.i16
                                              : stored.i8);
}

// Not-a-number, which marks missing data, becomes black.
uint32_t gf_tiff_scale_number(gf_tiff_numbers *numbers, const uint8_t *row, size_t index, bool is_alpha) {
    double value = number_at(numbers, row, index), share;
    if (numbers->as_pillow)
        return value > 0 ? (uint32_t)GF_MIN(value, 255) : 0;
    if (is_alpha) {
        int magnitude_bits = numbers->bits - (numbers->format == SAMPLEFORMAT_INT);
        share = numbers->format == SAMPLEFORMAT_IEEEFP ? value : value / (ldexp(1, magnitude_bits) - 1);
    } else {
        share = (value - numbers->black) / (numbers->white - numbers->black);
        numbers->least = value < numbers->least && isfinite(value) ? value : numbers->least;
        numbers->greatest = value > numbers->greatest && isfinite(value) ? value : numbers->greatest;
    }
    return share > 0 ? (uint32_t)(GF_MIN(share, 1) * UINT16_MAX + 0.5) : 0;
}

bool gf_tiff_check_range(const gf_tiff_numbers *numbers, gf_error *error) {
    const double rounding = 0.5 / UINT16_MAX;
    double least = numbers->least, greatest = numbers->greatest;
    if (!numbers->format || numbers->is_given || numbers->as_pillow ||
        (numbers->format == SAMPLEFORMAT_IEEEFP && least >= -rounding && greatest <= 1 + rounding))
        return true;
    return gf_fail(error, GPUFILTER_UNSUPPORTED,
                   "its %d-bit %s samples run from %.10g to %.10g; say which are black and white, as with "
                   "--range %.10g,%.10g",
                   numbers->bits, kind_of(numbers), least, greatest, least,
                   greatest > least ? greatest : least + 1);
}
