#include "algorithms/plan.h"

#include <culvert/histogram.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

__extension__ typedef __int128 wide;
__extension__ typedef unsigned __int128 unsigned_wide;

enum {
    /* Bounds for integers are taken to this many binary places, which leaves room for 2^65. */
    BOUND_PLACES = 60,
    /* With more bins than this and few samples, clearing and flushing shared counters would cost
     * more than counting in global memory. */
    FEW_BINS = 8192,
    FEW_SAMPLES_PER_BIN = 16,
    /* One for each value and lane. */
    BYTE_COUNTERS = 256 * 32,
    STATIC_SHARED_BYTES = 128
};

typedef struct histogram {
    culi_array counts;
    culi_array samples;
    bool accumulate;
    culi_histogram_arguments arguments;
} histogram;

static cul_status begin(culi_op *op, histogram *h, cul_span counts, cul_span samples,
                        const cul_histogram_options *options) {
    cul_histogram_options ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, options));
    CUL_TRY(culi_array_get(op, samples, "samples", &h->samples));
    CUL_TRY(culi_check_number(&h->samples, NULL));
    CUL_TRY(culi_array_get_indices(op, counts, "counts", samples.count, &h->counts));
    if (counts.count == 0 || counts.count > INT32_MAX) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "counts has %" PRIu64 " bins, but must have from 1 to 2^31 - 1",
                         counts.count);
    }
    h->accumulate = ours.accumulate;
    h->arguments = (culi_histogram_arguments){.input = {h->samples.address, samples.count},
                                              .counts = culi_indices_of(&h->counts),
                                              .bins = (unsigned)counts.count,
                                              .include_upper = ours.include_upper};
    return culi_check_apart(&h->counts, &h->samples);
}

static cul_status clear(culi_op *op, const histogram *h) {
    return h->accumulate ? CUL_OK : culi_fill(op, &h->counts, &(uint64_t){0});
}

/* Chooses where to count, and returns the shared memory that takes. */
static size_t choose_storage(culi_histogram_arguments *arguments, size_t room) {
    const size_t bins = arguments->bins;
    if (bins <= FEW_BINS || arguments->input.count >= FEW_SAMPLES_PER_BIN * bins) {
        /* One more counter takes the samples that have no bin. */
        if (4 * (bins + 1) <= room) {
            arguments->storage = CULI_COUNT_SHARED;
            return 4 * (bins + 1);
        }
        if (2 * (bins + 1) <= room) {
            arguments->storage = CULI_COUNT_PACKED;
            return 2 * (bins + 1);
        }
    }
    arguments->storage = CULI_COUNT_GLOBAL;
    return 2 * sizeof(uint32_t) << CULI_HOT_BIN_BITS;
}

static cul_status launch(culi_op *op, histogram *h, const char *binner) {
    if (h->samples.count == 0) {
        return clear(op, h);
    }
    culi_instance instance;
    CUL_TRY(culi_instance_find(op, &instance, NULL, "histogram.cuh", "histogram<%s<%s>>", binner,
                               culi_storage_name(h->samples.type)));
    culi_histogram_arguments *arguments = &h->arguments;
    const culi_target target = culi_target_of(op->device);
    const size_t room = target.shared_per_block - STATIC_SHARED_BYTES;
    const size_t counters =
        h->samples.size == 1 ? BYTE_COUNTERS * sizeof(uint32_t) : choose_storage(arguments, room);
    arguments->counter_bytes = (unsigned)culi_div_up(counters, 16) * 16;
    const size_t with_edges = arguments->counter_bytes + (h->counts.count + 1) * h->samples.size;
    arguments->shared_edges = arguments->edges != 0 && with_edges <= room;
    const size_t shared = arguments->shared_edges ? with_edges : arguments->counter_bytes;
    /* One block of the kernel zeroes a few bins faster than another launch would. */
    if (arguments->bins > FEW_BINS) {
        CUL_TRY(clear(op, h));
    } else if (!h->accumulate) {
        culi_mail mail;
        CUL_TRY(culi_mail_take(op, 0, &mail));
        arguments->counters = mail.counters;
        arguments->clear = true;
    }
    /* A block should have more to count than to flush. */
    const uint64_t per_block =
        culi_max(CULI_HISTOGRAM_THREADS * CULI_VECTOR_SIZE(h->samples.size), counters / 8);
    /* No block sees 2^32 samples, so its counters cannot overflow. */
    const uint64_t most =
        culi_max(target.multiprocessors, culi_div_up(h->samples.count, INT32_MAX));
    return culi_instance_launch(op, &instance,
                                culi_min(culi_div_up(h->samples.count, per_block), most),
                                CULI_HISTOGRAM_THREADS, shared, arguments);
}

/* One step of long division: doubles the remainder, adds `more`, and gives the quotient's digit. */
static unsigned divide_step(unsigned_wide *remainder, unsigned_wide more, unsigned_wide divisor) {
    unsigned digit = 0;
    for (*remainder = 2 * *remainder + more; *remainder >= divisor; *remainder -= divisor) {
        digit++;
    }
    return digit;
}

/* `numerator * factor / divisor`, rounded up. The divisor is at most 2^126. */
static culi_fixed ratio(unsigned_wide numerator, unsigned factor, unsigned_wide divisor) {
    const unsigned_wide part = numerator % divisor;
    unsigned_wide remainder = 0;
    unsigned whole = 0;
    for (int bit = 31; bit >= 0; bit--) {
        whole = 2 * whole + divide_step(&remainder, (factor >> bit & 1) != 0 ? part : 0, divisor);
    }
    unsigned_wide fraction = 0;
    for (int place = 127; place >= 0 && remainder != 0; place--) {
        fraction |= (unsigned_wide)divide_step(&remainder, 0, divisor) << place;
    }
    fraction += remainder != 0;
    return (culi_fixed){{(unsigned)fraction, (unsigned)(fraction >> 32), (unsigned)(fraction >> 64),
                         (unsigned)(fraction >> 96)},
                        whole + (unsigned)(numerator / divisor) * factor};
}

static wide round_up(double value) {
    const wide whole = (wide)value;
    return whole + ((double)whole < value);
}

/* False if no integer of the type lies in any bin. */
static bool plan_integer_bins(culi_histogram_arguments *arguments, const culi_array *samples,
                              double lower, double upper) {
    const wide sign = culi_sign_bit(samples->size);
    const wide least = culi_type_is_signed(samples->type) ? -sign : 0;
    const wide most = least + 2 * sign - 1;
    wide first = round_up(lower);
    wide last = arguments->include_upper ? -round_up(-upper) : round_up(upper) - 1;
    first = first > least ? first : least;
    last = last < most ? last : most;
    if (first > last) {
        return false;
    }
    const wide one = (wide)1 << BOUND_PLACES;
    const wide start = round_up(lower * (double)one);
    const wide end = round_up(upper * (double)one);
    const unsigned_wide width = end > start ? (unsigned_wide)(end - start) : 1;
    arguments->first = (uint64_t)first;
    arguments->extent = (uint64_t)(last - first);
    arguments->slope = ratio((unsigned_wide)one, arguments->bins, width);
    arguments->offset = ratio((unsigned_wide)(first * one - start), arguments->bins, width);
    return true;
}

/* Samples often lie on the edges where the bounds are round numbers: multiples of a power of two,
 * and so few of it that f32 holds each edge times the number of bins. */
static void plan_round_edges(culi_histogram_arguments *arguments, double reach) {
    const double lower = arguments->lower;
    const double upper = arguments->upper;
    int exponent;
    frexp(reach * arguments->bins, &exponent);
    const double unit = ldexp(1, exponent - 22);
    if (abs(exponent) > 60 || fmod(lower, unit) != 0 || fmod(upper, unit) != 0) {
        return;
    }
    arguments->edge_step = (float)(upper - lower);
    arguments->edge_base = (float)(lower * arguments->bins);
    arguments->closing_sample = arguments->include_upper ? (float)upper : NAN;
    /* The least sample whose distance from `lower`, rounded to f64, is that of zero. */
    if (lower < 0 && upper > 0) {
        arguments->zero_edge = (float)((-lower - nextafter(-lower, 0)) / -2 * arguments->bins);
    }
}

static void plan_float_bins(culi_histogram_arguments *arguments, double lower, double upper) {
    const double reach = -lower > upper ? -lower : upper;
    arguments->lower = lower;
    arguments->upper = upper;
    /* A power of two that keeps the kernel's products and quotients finite. */
    arguments->shrink = reach > 0x1p900 ? 0x1p-100 : reach < 0x1p-900 ? 0x1p200 : 1;
    arguments->width = upper * arguments->shrink - lower * arguments->shrink;
    arguments->scale = arguments->bins / arguments->width;
    /* The f32 estimate has three roundings, which together stay below this. */
    const double error = (reach * arguments->scale + 1) * 0x1p-22;
    if (arguments->shrink == 1 && error < 0.25 && arguments->scale > 0x1p-100 &&
        arguments->scale < 0x1p100) {
        arguments->quick_scale = (float)arguments->scale;
        arguments->quick_offset = (float)(-lower * arguments->scale - 0.5);
        arguments->quick_margin = (float)(0.5 - error);
        plan_round_edges(arguments, reach);
    }
}

static cul_status count_even(culi_op *op, cul_span counts, cul_span samples, double lower,
                             double upper, const cul_histogram_options *options) {
    histogram h;
    CUL_TRY(begin(op, &h, counts, samples, options));
    if (!isfinite(lower) || !isfinite(upper) || lower >= upper) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "lower is %g and upper is %g, but they must be finite and ascending",
                         lower, upper);
    }
    if (culi_type_is_float(samples.type)) {
        plan_float_bins(&h.arguments, lower, upper);
        return launch(op, &h, "float_bins");
    }
    if (lower < -0x1p65 || upper > 0x1p65) {
        return culi_fail(
            CUL_ERROR_OUT_OF_RANGE,
            "lower is %g and upper is %g, but bounds for integers lie within 2^65 of zero", lower,
            upper);
    }
    return plan_integer_bins(&h.arguments, &h.samples, lower, upper)
               ? launch(op, &h, "integer_bins")
               : clear(op, &h);
}

static cul_status count_between(culi_op *op, cul_span counts, cul_span samples, cul_span edges,
                                const cul_histogram_options *options) {
    histogram h;
    CUL_TRY(begin(op, &h, counts, samples, options));
    culi_array given;
    CUL_TRY(culi_array_get(op, edges, "edges", &given));
    CUL_TRY(culi_check_same_type(&given, &h.samples));
    CUL_TRY(culi_check_count(&given, counts.count + 1));
    CUL_TRY(culi_check_apart(&h.counts, &given));
    h.arguments.edges = given.address;
    h.arguments.sign_bit = culi_type_is_signed(given.type) ? culi_sign_bit(given.size) : 0;
    return launch(op, &h, "edge_bins");
}

cul_status cul_histogram_even(cul_stream stream, cul_span counts, cul_span samples, double lower,
                              double upper, const cul_histogram_options *options) {
    return CULI_QUEUE(stream, count_even(&scope, counts, samples, lower, upper, options));
}

cul_status cul_histogram_edges(cul_stream stream, cul_span counts, cul_span samples, cul_span edges,
                               const cul_histogram_options *options) {
    return CULI_QUEUE(stream, count_between(&scope, counts, samples, edges, options));
}
