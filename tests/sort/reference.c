#include "reference.h"

#include <inttypes.h>
#include <stdarg.h>

enum { GUARD = 0xa5, GUARD_ELEMENTS = 3 };

cul_device gpu;
cul_stream stream;
static char case_name[200];

void open_gpu(void) {
    REQUIRE_GPU();
    ASSERT_OK(cul_device_open(0, &gpu));
    ASSERT_OK(cul_stream_create(gpu, NULL, &stream));
}

bool affordable(uint64_t count) {
    const char *limit = getenv("CULVERT_TEST_MAX_COUNT");
    return limit == NULL || count <= strtoull(limit, NULL, 0);
}

bool is_tried(uint64_t count) {
    static unsigned long cases;
    const char *sample = getenv("CULVERT_TEST_SAMPLE");
    return affordable(count) && (sample == NULL || cases++ % strtoul(sample, NULL, 10) == 0);
}

void name_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(case_name, sizeof case_name, format, arguments);
    va_end(arguments);
}

static void *allocate(size_t bytes) {
    void *memory = calloc(bytes + 1, 1);
    TEST_ASSERT(memory != NULL);
    return memory;
}

static void require(cul_status status) {
    if (status != CUL_OK) {
        cr_assert_fail("%s: %s", case_name, test_message());
    }
}

array new_array(cul_type type, uint32_t size, uint64_t count) {
    size = type == CUL_STRUCT ? size : cul_type_size(type);
    const size_t bytes = (count + 2 * (uint64_t)GUARD_ELEMENTS) * size;
    cul_buffer buffer;
    require(cul_buffer_create(stream, bytes, NULL, &buffer));
    require(cul_memset(stream, cul_span_of(buffer, CUL_U8, 0, bytes), GUARD));
    return (array){type == CUL_STRUCT ? cul_span_of_structs(buffer, size, GUARD_ELEMENTS, count)
                                      : cul_span_of(buffer, type, GUARD_ELEMENTS, count),
                   allocate(count * size)};
}

array new_array_like(array like) {
    return new_array(like.span.type, like.span.element_size, like.span.count);
}

static unsigned mantissa_of(cul_type type) {
    return type == CUL_F16    ? 10
           : type == CUL_BF16 ? 7
           : type == CUL_F32  ? 23
           : type == CUL_F64  ? 52
                              : 0;
}

array new_keys(cul_type type, key_shape distribution, uint64_t count, uint64_t seed) {
    const array keys = new_array(type, 0, count);
    const key_source source = {distribution, 8 * cul_type_size(type), mantissa_of(type), count,
                               seed};
    for (uint64_t i = 0; i < count; i++) {
        set_number(keys, i, key_at(source, i));
    }
    upload(keys);
    return keys;
}

array new_values(uint32_t size, uint64_t count) {
    const array values = new_array(CUL_STRUCT, size, count);
    const uint64_t bytes = count * size;
    for (uint64_t i = 0; i < bytes; i += 8) {
        const uint64_t random = keys_hash(i + size);
        memcpy(values.host + i, &random, bytes - i < 8 ? bytes - i : 8);
    }
    upload(values);
    return values;
}

void upload(array elements) {
    require(cul_upload(stream, elements.span, elements.host));
}

static unsigned char *download(cul_span span) {
    unsigned char *bytes = allocate(span.count * span.element_size);
    require(cul_download(stream, bytes, span));
    return bytes;
}

void free_array(array elements) {
    const cul_span span = elements.span;
    const uint64_t starts[] = {0, span.offset + span.count * span.element_size};
    for (int side = 0; side < 2; side++) {
        unsigned char *guard =
            download(cul_span_of(span.buffer, CUL_U8, starts[side], span.offset));
        if (guard[0] != GUARD || memcmp(guard, guard + 1, span.offset - 1) != 0) {
            cr_expect_fail("%s: wrote %s an array", case_name, side == 0 ? "before" : "after");
        }
        free(guard);
    }
    require(cul_buffer_release(span.buffer));
    free(elements.host);
}

uint64_t number_at(array elements, uint64_t index) {
    uint64_t value = 0;
    const size_t size = elements.span.element_size;
    memcpy(&value, elements.host + index * size, size < 8 ? size : 8);
    return value;
}

void set_number(array elements, uint64_t index, uint64_t value) {
    memcpy(elements.host + index * elements.span.element_size, &value, elements.span.element_size);
}

static uint64_t rank_of(cul_span span, uint64_t bits) {
    const uint64_t sign = UINT64_C(1) << (8 * span.element_size - 1);
    const unsigned mantissa = mantissa_of(span.type);
    if (mantissa != 0) {
        const uint64_t size = bits & (sign - 1);
        const bool is_nan = size > (sign - 1) >> mantissa << mantissa;
        return is_nan ? sign + (sign - 1) : bits >= sign ? sign - size : sign + size;
    }
    const cul_type type = span.type;
    const bool is_signed = type == CUL_I8 || type == CUL_I16 || type == CUL_I32 || type == CUL_I64;
    return is_signed ? bits ^ sign : bits;
}

uint64_t *ranks_of(array keys, bool descending) {
    uint64_t *ranks = allocate(keys.span.count * sizeof *ranks);
    for (uint64_t i = 0; i < keys.span.count; i++) {
        const uint64_t rank = rank_of(keys.span, number_at(keys, i));
        ranks[i] = descending ? ~rank : rank;
    }
    return ranks;
}

uint64_t *identity(uint64_t count) {
    uint64_t *indices = allocate(count * sizeof *indices);
    for (uint64_t i = 0; i < count; i++) {
        indices[i] = i;
    }
    return indices;
}

typedef struct ranked {
    uint64_t rank, index;
} ranked;

void reference_sort(uint64_t *indices, uint64_t count, const uint64_t *ranks) {
    ranked *memory = allocate(2 * (count + 1) * sizeof *memory);
    ranked *from = memory;
    ranked *to = memory + count + 1;
    for (uint64_t i = 0; i < count; i++) {
        from[i] = (ranked){ranks[indices[i]], indices[i]};
    }
    for (uint64_t run = 1; run < count; run *= 2) {
        for (uint64_t start = 0; start < count; start += 2 * run) {
            const uint64_t middle = start + run < count ? start + run : count;
            const uint64_t end = middle + run < count ? middle + run : count;
            for (uint64_t i = start, left = start, right = middle; i < end; i++) {
                const bool take_right =
                    (right < end) & ((left == middle) | (from[right].rank < from[left].rank));
                to[i] = from[take_right ? right : left];
                right += take_right;
                left += !take_right;
            }
        }
        ranked *merged = to;
        to = from;
        from = merged;
    }
    for (uint64_t i = 0; i < count; i++) {
        indices[i] = from[i].index;
    }
    free(memory);
}

uint64_t *reference_order(array keys, bool descending) {
    uint64_t *ranks = ranks_of(keys, descending);
    uint64_t *order = identity(keys.span.count);
    reference_sort(order, keys.span.count, ranks);
    free(ranks);
    return order;
}

typedef struct errors {
    uint64_t count, first, last, got, wanted;
} errors;

static void note_error(errors *found, uint64_t index, uint64_t got, uint64_t wanted) {
    if (found->count++ == 0) {
        *found = (errors){1, index, index, got, wanted};
    }
    found->last = index;
}

static void expect_no_errors(const char *what, errors found) {
    cr_expect(found.count == 0,
              "%s: %" PRIu64 " wrong %s from %" PRIu64 " to %" PRIu64 "; the first is %" PRIx64
              ", not %" PRIx64,
              case_name, found.count, what, found.first, found.last, found.got, found.wanted);
}

void expect_moved(array out, array in, const uint64_t *order) {
    const array got = {out.span, download(out.span)};
    const size_t size = out.span.element_size;
    errors found = {0};
    for (uint64_t i = 0; i < out.span.count; i++) {
        if (memcmp(got.host + i * size, in.host + order[i] * size, size) != 0) {
            note_error(&found, i, number_at(got, i), number_at(in, order[i]));
        }
    }
    expect_no_errors("elements", found);
    free(got.host);
}

void expect_keys(array out, array in, const uint64_t *order) {
    const array got = {out.span, download(out.span)};
    errors found = {0};
    uint64_t balance = 0;
    for (uint64_t i = 0; i < out.span.count; i++) {
        const uint64_t key = number_at(got, i);
        const uint64_t wanted = number_at(in, order[i]);
        if (key != wanted) {
            balance += keys_hash(key) - keys_hash(wanted);
            if (rank_of(in.span, key) != rank_of(in.span, wanted)) {
                note_error(&found, i, key, wanted);
            }
        }
    }
    expect_no_errors("keys", found);
    cr_expect(balance == 0, "%s: the keys' bits are not a permutation", case_name);
    free(got.host);
}

void expect_indices(array out, const uint64_t *order) {
    const array got = {out.span, download(out.span)};
    errors found = {0};
    for (uint64_t i = 0; i < out.span.count; i++) {
        if (number_at(got, i) != order[i]) {
            note_error(&found, i, number_at(got, i), order[i]);
        }
    }
    expect_no_errors("indices", found);
    free(got.host);
}
