#include "arrays.h"

#include "model.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

enum { GUARD = 64, FILLER = 0xa5, MOST_ARRAYS = 16, MOST_FAILURES = 12, MOST_SAMPLED = 1 << 20 };

cul_device gpu;
cul_stream stream;
uint64_t seed = 1;

static struct held {
    cul_span device, host;
    unsigned char *bytes;
    size_t front;
} held[MOST_ARRAYS];
static size_t held_count;
static char label[256];

void open_gpu(void) {
    REQUIRE_DRIVER();
    ASSERT_OK(cul_device_open(0, &gpu));
    ASSERT_OK(cul_stream_create(gpu, NULL, &stream));
}

bool begin_case(uint64_t count, const char *format, ...) {
    for (; held_count > 0; held_count--) {
        const struct held *last = &held[held_count - 1];
        if (last->device.count == 0) {
            free(last->bytes);
        } else {
            ASSERT_OK(cul_buffer_release(last->device.buffer));
            ASSERT_OK(cul_buffer_release(last->host.buffer));
        }
    }
    const int length = snprintf(label, sizeof label, "%" PRIu64 " elements, ", count);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label + length, sizeof label - (size_t)length, format, arguments);
    va_end(arguments);
    static unsigned long cases;
    const char *sample = getenv("CULVERT_TEST_SAMPLE");
    return sample == NULL || (count <= MOST_SAMPLED && cases++ % strtoul(sample, NULL, 10) == 0);
}

uint64_t size_at(size_t index, uint32_t size) {
    static const uint64_t small[] = {0, 1, 2, 3, 31, 33, 257, 1000};
    /* A warp's row, the smallest tiles, a step of a reduction, and 32 and 120 tiles. */
    static const uint64_t edges[] = {512, 8192, 12288, 16384, 32 * 12288, 120 * 12288};
    if (index < LENGTH(small)) {
        return small[index];
    }
    index -= LENGTH(small);
    return edges[index / 3] / size + index % 3 - 1;
}

static array make(cul_span shape, uint32_t alignment) {
    cr_assert(held_count < MOST_ARRAYS);
    struct held *h = &held[held_count++];
    h->front = GUARD + (random_below(2) == 0 ? 0 : random_below(16) * alignment % 32);
    const size_t bytes = h->front + shape.count * shape.element_size + GUARD;
    const cul_buffer_options pinned = {.size = sizeof pinned, .memory = CUL_MEMORY_PINNED};
    cul_buffer host;
    ASSERT_OK(cul_buffer_create(stream, bytes, NULL, &shape.buffer));
    ASSERT_OK(cul_buffer_create(stream, bytes, &pinned, &host));
    ASSERT_OK(cul_buffer_address(host, (void **)&h->bytes));
    h->device = cul_span_of(shape.buffer, CUL_U8, 0, bytes);
    h->host = cul_span_of(host, CUL_U8, 0, bytes);
    memset(h->bytes, FILLER, bytes);
    shape.offset = h->front;
    return (array){shape, h->bytes + h->front};
}

array new_array(cul_type type, uint64_t count) {
    return make(cul_span_at(NULL, type, count), cul_type_size(type));
}

array new_structs(uint32_t size, uint32_t alignment, uint64_t count) {
    return make(cul_span_at_structs(NULL, size, count), alignment);
}

cul_type random_index_type(void) {
    return (cul_type)(CUL_I32 + random_below(4));
}

array new_model(array like) {
    cr_assert(held_count < MOST_ARRAYS);
    const size_t bytes = like.span.count * like.span.element_size;
    held[held_count] = (struct held){.bytes = malloc(bytes + 1)};
    cr_assert(held[held_count].bytes != NULL);
    return (array){like.span, memcpy(held[held_count++].bytes, like.data, bytes)};
}

void *element(array of, uint64_t index) {
    return (char *)of.data + index * of.span.element_size;
}

void send_arrays(void) {
    for (size_t i = 0; i < held_count; i++) {
        if (held[i].device.count != 0) {
            ASSERT_OK(cul_copy(stream, held[i].device, held[i].host));
        }
    }
}

static void fail_case(const char *what) {
    static int failures;
    cr_expect_fail("%s: %s", label, what);
    cr_assert(++failures < MOST_FAILURES, "giving up");
}

void fetch_arrays(void) {
    for (size_t i = 0; i < held_count; i++) {
        if (held[i].device.count != 0) {
            ASSERT_OK(cul_copy(stream, held[i].host, held[i].device));
        }
    }
    cr_assert(cul_stream_wait(stream) == CUL_OK, "%s: %s", label, test_message());
    for (size_t i = 0; i < held_count; i++) {
        const struct held *h = &held[i];
        for (size_t at = 0; h->device.count != 0 && at < GUARD; at++) {
            if (h->bytes[h->front - 1 - at] != FILLER ||
                h->bytes[h->device.count - 1 - at] != FILLER) {
                fail_case("a guard byte changed");
                break;
            }
        }
    }
}

void expect_same(array got, array wanted) {
    const uint32_t size = got.span.element_size;
    if (memcmp(got.data, wanted.data, got.span.count * size) == 0) {
        return;
    }
    for (uint64_t i = 0; i < got.span.count; i++) {
        const bool both_nan =
            is_float(got.span.type) && isnan(get(got, i).real) && isnan(get(wanted, i).real);
        if (!both_nan && memcmp(element(got, i), element(wanted, i), size) != 0) {
            uint64_t bits[2] = {0};
            memcpy(&bits[0], element(got, i), size < 8 ? size : 8);
            memcpy(&bits[1], element(wanted, i), size < 8 ? size : 8);
            char what[128];
            snprintf(what, sizeof what,
                     "%s element %" PRIu64 " of %" PRIu64 " is %#" PRIx64 ", not %#" PRIx64,
                     cul_type_name(got.span.type), i, got.span.count, bits[0], bits[1]);
            fail_case(what);
            return;
        }
    }
}

void expect_count(array got, uint64_t wanted) {
    const array model = new_model(got);
    put(model, 0, whole(wanted));
    expect_same(got, model);
}
