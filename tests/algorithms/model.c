#include "model.h"

#include <math.h>

typedef struct half_format {
    int places;
    int bias;
} half_format;

static half_format format_of(cul_type type) {
    return type == CUL_F16 ? (half_format){10, 15} : (half_format){7, 127};
}

static double from_half(unsigned bits, half_format format) {
    const int exponent = (int)((bits & 0x7fff) >> format.places);
    const unsigned fraction = bits & ((1U << format.places) - 1);
    double magnitude = fraction != 0 ? NAN : INFINITY;
    if (exponent <= 2 * format.bias) {
        magnitude = ldexp(fraction + (exponent > 0 ? 1U << format.places : 0),
                          (exponent > 0 ? exponent : 1) - format.bias - format.places);
    }
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

static unsigned to_half(double value, half_format format) {
    const unsigned infinity = (unsigned)(2 * format.bias + 1) << format.places;
    unsigned bits = isnan(value) ? 0x7fff : infinity;
    if (isfinite(value)) {
        const int least = 1 - format.bias;
        const int exponent = value == 0 || ilogb(value) < least ? least : ilogb(value);
        bits = ((unsigned)(exponent - least) << format.places) +
               (unsigned)rint(ldexp(fabs(value), format.places - exponent));
        bits = bits < infinity ? bits : infinity;
    }
    return bits | (signbit(value) ? 0x8000 : 0);
}

static uint64_t bits_at(array from, uint64_t index) {
    uint64_t bits = 0;
    memcpy(&bits, element(from, index), from.span.element_size);
    return bits;
}

number get(array from, uint64_t index) {
    const cul_type type = from.span.type;
    if (type == CUL_F64) {
        return (number){0, ((const double *)from.data)[index]};
    }
    if (type == CUL_F32) {
        return (number){0, ((const float *)from.data)[index]};
    }
    const uint64_t bits = bits_at(from, index);
    if (is_float(type)) {
        return (number){0, from_half((unsigned)bits, format_of(type))};
    }
    const wide sign = is_signed(type) ? (wide)1 << (8 * from.span.element_size - 1) : 0;
    return (number){(bits ^ sign) - sign, 0};
}

void put(array to, uint64_t index, number value) {
    const cul_type type = to.span.type;
    if (type == CUL_F64) {
        ((double *)to.data)[index] = value.real;
    } else if (type == CUL_F32) {
        ((float *)to.data)[index] = (float)value.real;
    } else {
        const uint64_t bits =
            is_float(type) ? to_half(value.real, format_of(type)) : (uint64_t)value.whole;
        memcpy(element(to, index), &bits, to.span.element_size);
    }
}

bool comes_before(cul_type type, number a, number b) {
    return is_float(type) ? !isnan(a.real) && !(a.real >= b.real) : a.whole < b.whole;
}

uint64_t count_before(array sorted, number value, bool or_equal) {
    const cul_type type = sorted.span.type;
    uint64_t low = 0;
    for (uint64_t high = sorted.span.count; low < high;) {
        const uint64_t middle = (low + high) / 2;
        const number x = get(sorted, middle);
        if (or_equal ? !comes_before(type, value, x) : comes_before(type, x, value)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

number apply(cul_op op, cul_type type, number a, number b) {
    switch (op) {
    case CUL_OP_SUM:
        return (number){a.whole + b.whole, a.real + b.real};
    case CUL_OP_PRODUCT:
        return (number){(wide)((uint64_t)a.whole * (uint64_t)b.whole), a.real * b.real};
    case CUL_OP_MIN:
        return !isnan(a.real) && (isnan(b.real) || comes_before(type, b, a)) ? b : a;
    case CUL_OP_MAX:
        return comes_before(type, a, b) ? b : a;
    case CUL_OP_AND:
        return (number){a.whole & b.whole, 0};
    case CUL_OP_OR:
        return (number){a.whole | b.whole, 0};
    default:
        return (number){a.whole ^ b.whole, 0};
    }
}

number identity(cul_op op, cul_type type) {
    const wide values = (wide)1 << 8 * cul_type_size(type);
    const wide least = is_signed(type) ? -values / 2 : 0;
    switch (op) {
    case CUL_OP_PRODUCT:
        return whole(1);
    case CUL_OP_MIN:
        return (number){least + values - 1, INFINITY};
    case CUL_OP_MAX:
        return (number){least, -INFINITY};
    case CUL_OP_AND:
        return whole(-1);
    default:
        return whole(0);
    }
}

static number random_for(cul_op op, cul_type type, uint64_t count) {
    const uint64_t bits = test_random(&seed);
    const bool rare = random_below(count) < 3;
    const uint64_t one_bit = UINT64_C(1) << bits % (8 * cul_type_size(type));
    switch (op) {
    case CUL_OP_SUM:
        return is_float(type) ? whole((int)(bits % 9) - 4) : whole(bits);
    case CUL_OP_PRODUCT:
        return is_float(type) ? whole((bits % 2 == 0 ? 1 : -1) * (1 + rare)) : whole(bits | 1);
    case CUL_OP_MIN:
    case CUL_OP_MAX:
        return (number){bits, (double)(int16_t)bits + 0.5};
    case CUL_OP_AND:
        return whole(rare ? ~one_bit : UINT64_MAX);
    case CUL_OP_OR:
        return whole(rare ? one_bit : 0);
    default:
        return whole(bits);
    }
}

void fill_for(array values, cul_op op) {
    for (uint64_t i = 0; i < values.span.count; i++) {
        put(values, i, random_for(op, values.span.type, values.span.count));
    }
}

void fill_with_anything(array values) {
    const cul_type type = values.span.type;
    for (size_t i = 0; i < values.span.count * values.span.element_size; i++) {
        ((unsigned char *)values.data)[i] = (unsigned char)test_random(&seed);
    }
    if (type == CUL_STRUCT) {
        return;
    }
    const number specials[] = {identity(CUL_OP_MIN, type),
                               identity(CUL_OP_MAX, type),
                               whole(0),
                               {-1, -0.0},
                               {1, NAN},
                               {2, -NAN},
                               whole(3)};
    for (uint64_t i = 0; i < values.span.count; i += 1 + random_below(4)) {
        put(values, i, specials[random_below(LENGTH(specials))]);
    }
}

static uint64_t random_length(uint64_t mix, uint64_t count) {
    switch (mix) {
    case 0:
        return random_below(3);
    case 1:
        return random_below(70);
    case 2:
        return 1024 * random_below(3);
    case 3:
        return random_below(count + 2);
    default:
        return random_below(4) != 0 ? 0 : 40000 / (1 + random_below(10000));
    }
}

array random_offsets(uint64_t count, bool whole_input) {
    const uint64_t mix = random_below(5);
    const uint64_t first = whole_input || random_below(2) == 0 ? 0 : random_below(count / 3 + 1);
    const uint64_t last =
        whole_input || random_below(2) == 0 ? count : count - random_below(count / 3 + 1);
    /* Many empty segments at the end make the average short, which takes another kernel. */
    uint64_t segments = random_below(3) == 0 ? 5000 + count / 128 : 2;
    const uint64_t replay = seed;
    for (uint64_t at = first; at < last; segments++) {
        at += random_length(mix, count);
    }
    const array offsets = new_array(random_index_type(), segments + 1);
    seed = replay;
    for (uint64_t i = 0, at = first; i <= segments; i++, at += random_length(mix, count)) {
        put(offsets, i, whole(at < last ? at : last));
    }
    return offsets;
}

cul_type random_sum_type(cul_type input) {
    for (;;) {
        const cul_type type = (cul_type)(CUL_I8 + random_below(CUL_F64));
        if (type == input ||
            (cul_type_size(type) > cul_type_size(input) && is_float(type) == is_float(input) &&
             is_signed(type) >= is_signed(input))) {
            return type;
        }
    }
}

number fold(array input, uint64_t first, uint64_t last, cul_op op, cul_type type,
            const number *initial) {
    number total = initial != NULL ? *initial : identity(op, type);
    for (uint64_t i = first; i < last; i++) {
        total = apply(op, type, total, get(input, i));
    }
    return total;
}
