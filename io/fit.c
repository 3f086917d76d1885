#include "io/fit.h"

#include "core/image.h"
#include <math.h>

// A JPEG's size goes about as this power of its quantisers. Other formats' qualities imitate JPEG's, and the
// guesses only decide how many trials it takes.
static const double USUAL_SLOPE = -0.6;
enum { MOST_GUESSES = 6 }; // and then it halves the range

static double log_scale(int quality) {
    return log(quality < 50 ? 5000.0 / quality : 201.0 - 2 * quality);
}

static int guess(const gf_fit *fit, uint64_t limit) {
    gf_trial low = fit->fitting, high = fit->too_large;
    double slope = low.quality ? log((double)high.bytes / (double)low.bytes) /
                                     (log_scale(high.quality) - log_scale(low.quality))
                               : USUAL_SLOPE;
    double wanted = log_scale(high.quality) + log((double)limit / (double)high.bytes) / slope;
    int quality = high.quality - 1;
    while (quality > low.quality + 1 && log_scale(quality) < wanted)
        quality--;
    return quality;
}

int gf_fit_next(gf_fit *fit, gf_trial trial, uint64_t limit) {
    *(trial.bytes <= limit ? &fit->fitting : &fit->too_large) = trial;
    if (fit->too_large.quality <= fit->fitting.quality + 1)
        return fit->fitting.quality;
    return ++fit->trials <= MOST_GUESSES ? guess(fit, limit)
                                         : (fit->fitting.quality + fit->too_large.quality) / 2;
}
