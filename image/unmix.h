/* One pixel of an edge is alpha * subject + (1 - alpha) * background. This takes it apart. */
#pragma once

#include <math.h>

#include "image/local_colours.h"
#include "image/vector.h"

/* Like a bell curve at `distance` from its middle, with wider tails, up to a constant factor. */
static inline float likelihood(float distance, float variance) {
    float falloff = variance / (variance + distance * distance * (1 / 8.0F));
    falloff *= falloff;
    return falloff * falloff / sqrtf(variance);
}

static inline float unit_clamp(float value) {
    value = MAX(value, 0);
    return MIN(value, 1);
}

/* The alpha to expect, given that the pixel is of the subject, of the background or a blend, with
 * odds that `prior` sets. If its colour could be any of them, or none, that is just `masked`. */
static inline float unmix_alpha(const contrast *c, const uint8_t *pixel, float masked,
                                float prior) {
    /* How far a blend strays from the prior, and how likely one is where the prior is unsure. */
    const float blend_variance = 0.1F, blend_odds = 4;
    float mix = 0, stray = 0;
    for (size_t i = 0; i < 3; i++)
        mix += c->axis[i] * ((float)pixel[i] - c->back[i]);
    float within = unit_clamp(mix);
    for (size_t i = 0; i < 3; i++) {
        float off = (float)pixel[i] - c->back[i] - within * (c->front[i] - c->back[i]);
        stray += off * off;
    }

    float doubt = c->back_doubt + within * (c->front_doubt - c->back_doubt);
    float front = prior * likelihood(MIN(mix, 1) - 1, c->front_doubt);
    float back = (1 - prior) * likelihood(MAX(mix, 0), c->back_doubt);
    float blend =
        blend_odds * prior * (1 - prior) * likelihood(mix - prior, blend_variance + doubt);
    float blended = unit_clamp(prior + (mix - prior) * blend_variance / (blend_variance + doubt));
    float alpha = (front + blend * blended) / (front + back + blend + 1e-30F);

    float strangeness = stray / (6 * (c->front_spread + c->back_spread));
    float vagueness = 2 * (c->front_doubt + c->back_doubt);
    return masked + (alpha - masked) / (1 + strangeness * strangeness + vagueness * vagueness);
}

/* Replaces the pixel's colour with the subject's. What the two means leave unexplained is shared
 * between the sides by how much of each is there and how much each varies. */
static inline void unmix_colour(const contrast *c, float alpha, uint8_t *pixel) {
    float front = alpha * c->front_spread, back = (1 - alpha) * c->back_spread;
    float unsure = c->front_spread / 10; /* alpha is only an estimate, and errors in it grow */
    float gain = front / (alpha * front + (1 - alpha) * (back + unsure));
    for (size_t i = 0; i < 3; i++) {
        float expected = c->back[i] + alpha * (c->front[i] - c->back[i]);
        pixel[i] = byte_of(c->front[i] + gain * ((float)pixel[i] - expected));
    }
}
