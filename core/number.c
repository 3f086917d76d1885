#include "core/number.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool gf_scan_number(const char **text, double *value) {
    // Copied, so that strtod cannot read the "0x10" of a geometry as hexadecimal.
    char digits[64] = {0}, *end = digits;
    for (size_t i = 0; i + 1 < sizeof digits && (*text)[i] && strchr("0123456789.+-eE", (*text)[i]); i++)
        digits[i] = (*text)[i];
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    *value = strtod_l(digits, &end, plain);
    freelocale(plain);
    if (end == digits || end == digits + sizeof digits - 1 || !isfinite(*value))
        return false;
    *text += end - digits;
    return true;
}
