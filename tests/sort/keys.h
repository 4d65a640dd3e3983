/* Keys of many distributions, and segment lengths, for the tests on the host and the benchmarks on
 * the GPU. Each key is a function of its index. */
#ifndef CULVERT_TESTS_SORT_KEYS_H
#define CULVERT_TESTS_SORT_KEYS_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define KEYS_FN __host__ __device__ inline
#else
#define KEYS_FN static inline
#endif

typedef enum key_shape {
    KEYS_UNIFORM,
    KEYS_NORMAL,
    KEYS_EXPONENTIAL,
    /* Value v has a chance of about 1/v. */
    KEYS_ZIPF,
    /* The same, with the values scattered over the whole range. */
    KEYS_HASHED_ZIPF,
    KEYS_EQUAL,
    KEYS_16_VALUES,
    KEYS_1000_VALUES,
    KEYS_OUTLIERS,
    KEYS_SORTED,
    KEYS_REVERSED,
    KEYS_NEARLY_SORTED,
    KEYS_NARROW,
    KEYS_BELOW_2_20,
    KEYS_TIMESTAMPS,
    KEYS_LOW_BITS,
    KEYS_HIGH_BITS,
    /* A few groups far apart, each dense. */
    KEYS_CLUSTERS,
    /* Every magnitude is as likely, so each split peels off only a little. */
    KEYS_MAGNITUDES,
    /* Any bits; for floats, that includes NaNs of both signs. */
    KEYS_BITS,
    /* Zeros, infinities, NaNs and extremes of both signs. */
    KEYS_SPECIAL,
    KEYS_DISTRIBUTIONS
} key_shape;

static inline const char *distribution_name(key_shape which) {
    static const char *const names[KEYS_DISTRIBUTIONS] = {
        "uniform",    "normal",   "exponential", "zipf",     "hashed_zipf",   "equal",  "16values",
        "1000values", "outliers", "sorted",      "reversed", "nearly_sorted", "narrow", "below2^20",
        "timestamps", "low_bits", "high_bits",   "clusters", "magnitudes",    "bits",   "special"};
    return names[which];
}

typedef struct key_source {
    key_shape distribution;
    unsigned bits;
    /* The mantissa's bits; zero for integers. */
    unsigned mantissa;
    uint64_t count, seed;
} key_source;

KEYS_FN uint64_t keys_hash(uint64_t value) {
    value *= UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

/* In (0, 1]. */
KEYS_FN double keys_fraction(uint64_t random) {
    return (double)((random >> 11) + 1) * 0x1p-53;
}

/* A float of any format, rounded towards zero; or an integer, with 1 scaled to a 32nd of all. */
KEYS_FN uint64_t keys_from_real(key_source source, double value) {
    if (source.mantissa == 0) {
        return (uint64_t)(int64_t)(fmin(value, 15.0) * 0x1p59) >> (64 - source.bits);
    }
    uint64_t wide = 0;
    memcpy(&wide, &value, sizeof wide);
    const int64_t bias = (INT64_C(1) << (source.bits - source.mantissa - 2)) - 1;
    const int64_t exponent = (int64_t)(wide >> 52 & 0x7ff) - 1023 + bias;
    const uint64_t size =
        (uint64_t)exponent << source.mantissa | wide << 12 >> (64 - source.mantissa);
    return wide >> 63 << (source.bits - 1) | (exponent > 0 ? size : 0);
}

KEYS_FN uint64_t keys_special(key_source source, uint64_t random) {
    const uint64_t sign = UINT64_C(1) << (source.bits - 1);
    const uint64_t infinity = (sign - 1) >> source.mantissa << source.mantissa;
    const uint64_t sizes[] = {0, 0, 1, infinity - 1, infinity, infinity + 1, sign - 1, random >> 8};
    return (sizes[random % 8] & (sign - 1)) | ((random & 8) != 0 ? sign : 0);
}

/* The key is in the low `bits`. */
KEYS_FN uint64_t key_at(key_source source, uint64_t index) {
    const uint64_t random = keys_hash(index + (source.seed << 40));
    const uint64_t constant = keys_hash(source.seed + 1);
    const unsigned unused = 64 - source.bits;
    const uint64_t step = (UINT64_MAX >> (source.mantissa != 0 ? 2 : 0)) / source.count;
    switch (source.distribution) {
    case KEYS_UNIFORM:
        return source.mantissa != 0 ? keys_from_real(source, keys_fraction(random)) : random;
    case KEYS_NORMAL:
        return keys_from_real(source,
                              sqrt(-2 * log(keys_fraction(random))) *
                                  cos(6.283185307179586 * keys_fraction(keys_hash(random))));
    case KEYS_EXPONENTIAL:
        return keys_from_real(source, -log(keys_fraction(random)));
    case KEYS_ZIPF:
        return (uint64_t)pow((double)source.count, keys_fraction(random));
    case KEYS_HASHED_ZIPF:
        return keys_hash((uint64_t)pow((double)source.count, keys_fraction(random)));
    case KEYS_EQUAL:
        return constant;
    case KEYS_16_VALUES:
        return keys_hash(constant + random % 16);
    case KEYS_1000_VALUES:
        return keys_hash(constant + random % 1000);
    case KEYS_OUTLIERS:
        return random % 1000 == 0 ? keys_hash(random) : constant;
    case KEYS_SORTED:
        return index * step >> unused;
    case KEYS_REVERSED:
        return (source.count - 1 - index) * step >> unused;
    case KEYS_NEARLY_SORTED:
        return (random % 100 == 0 ? keys_hash(random) % source.count : index) * step >> unused;
    case KEYS_NARROW:
        return constant + random % 50000;
    case KEYS_BELOW_2_20:
        return random % (1 << 20);
    case KEYS_TIMESTAMPS: /* Microseconds or seconds since 1970, a little out of order. */
        return source.bits == 64 ? UINT64_C(1700000000000000) + 1000 * index + random % 1000000
                                 : 1700000000 + index / 16 + random % 600;
    case KEYS_LOW_BITS:
        return constant << 8 | (random & 0xff);
    case KEYS_HIGH_BITS:
        return random << (source.bits - source.bits / 4) | constant >> (unused + source.bits / 4);
    case KEYS_CLUSTERS:
        return keys_hash(constant + random % 5) + (random >> (64 - source.bits / 2));
    case KEYS_MAGNITUDES:
        return keys_hash(random) >> (unused + random % source.bits);
    case KEYS_SPECIAL:
        return keys_special(source, random);
    default:
        return random;
    }
}

/* Uniform from 1 to 2 * mean - 1. A mean of zero stands for a Pareto distribution from 4 up. */
static inline uint64_t segment_length(uint64_t mean, uint64_t number) {
    const uint64_t random = keys_hash(~number);
    return mean == 0 ? (uint64_t)(4 / keys_fraction(random)) : 1 + random % (2 * mean - 1);
}

#endif
