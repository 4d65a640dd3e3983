/* Random programs over several streams, whose work ends in a random order.
 *
 * Each buffer is stamped with its own value at a few places, on any streams, and those places are
 * copied to a log just before its release. If two live or busy blocks ever overlap, some log entry
 * is another buffer's. The fake also aborts if memory is unmapped while it is busy. */
#include "rig/case.h"

SUITE(model)

enum { STREAMS = 5, BUFFERS = 40, STAMP = 256, STAMPS = 6, ENTRIES = 4096 };

typedef struct tracked {
    cul_span span;
    CUdeviceptr address;
    uint8_t value;
    /* Passed once the stamps are written. */
    cul_event written;
} tracked;

static struct {
    uint64_t seed;
    /* A tight limit makes the streams take each other's memory. */
    bool limited;
    /* The GPU keeps up with the host in some runs, and falls far behind in others. */
    size_t pace;
    cul_stream streams[STREAMS];
    CUstream loans[STREAMS];
    tracked buffers[BUFFERS];
    cul_span log;
    uint8_t expected[ENTRIES];
    size_t entries;
    uint8_t last_value;
} model;

static size_t below(size_t bound) {
    return test_random(&model.seed) % bound;
}

static cul_stream any_stream(void) {
    return model.streams[below(STREAMS)];
}

/* Sizes are multiples of a stamp, and small buffers are stamped all over. */
static cul_span stamp_of(const tracked *buffer, size_t index) {
    const size_t last = buffer->span.count / STAMP - 1;
    return cul_span_part(buffer->span, last * index / (STAMPS - 1) * STAMP, STAMP);
}

static void create(tracked *buffer) {
    const size_t units = below(3) ? 1 + below(STAMPS) : (size_t)(1 + below(3)) << (10 + below(5));
    const bool pinned = below(8) == 0;
    const cul_stream home = any_stream();
    const cul_buffer_options options = {.size = sizeof options,
                                        .memory = pinned ? CUL_MEMORY_PINNED : CUL_MEMORY_DEVICE};
    cul_buffer made;
    const cul_status status = cul_buffer_create(home, units * STAMP, &options, &made);
    if (status == CUL_ERROR_OUT_OF_MEMORY && model.limited) {
        return;
    }
    ASSERT_OK(status);
    buffer->span = cul_span_of(made, CUL_U8, 0, units * STAMP);
    buffer->address = address_of(buffer->span);
    buffer->value = ++model.last_value;
    cr_assert(!pinned || !test_on_fake() || !fake()->busy(buffer->address, buffer->span.count));
    for (const tracked *other = model.buffers; other < model.buffers + BUFFERS; ++other) {
        cr_assert(other == buffer || other->address + other->span.count <= buffer->address ||
                  buffer->address + buffer->span.count <= other->address);
    }
    const cul_stream writer = below(2) ? home : any_stream();
    for (size_t i = 0; i < STAMPS; ++i) {
        ASSERT_OK(cul_memset(writer, stamp_of(buffer, i), buffer->value));
    }
    ASSERT_OK(cul_event_record(writer, buffer->written));
}

static void log_and_release(tracked *buffer) {
    for (size_t readers = below(3); readers > 0 && model.entries < ENTRIES; --readers) {
        const cul_stream reader = any_stream();
        ASSERT_OK(cul_stream_wait_event(reader, buffer->written));
        ASSERT_OK(cul_copy(reader, cul_span_part(model.log, model.entries * STAMP, STAMP),
                           stamp_of(buffer, below(STAMPS))));
        model.expected[model.entries++] = buffer->value;
    }
    ASSERT_OK(cul_buffer_release(buffer->span.buffer));
    *buffer = (tracked){.written = buffer->written};
}

static void end_stream(size_t index) {
    CUL_CHECK(cul_stream_release(model.streams[index]));
    CUL_CHECK(model.loans[index] ? cul_cuStreamDestroy(model.loans[index]) : CUL_OK);
}

static void begin_stream(size_t index) {
    const size_t kind = below(8);
    model.loans[index] = kind < 2 ? new_native_stream(gpu) : NULL;
    model.streams[index] = kind < 3    ? borrowed(gpu, model.loans[index])
                           : kind == 3 ? borrowed(gpu, CU_STREAM_PER_THREAD)
                                       : new_stream(gpu);
    if (kind == 4) {
        test_native(model.streams[index]);
    }
}

static void step(void) {
    const size_t choice = below(200);
    if (choice < 150) {
        tracked *buffer = &model.buffers[below(BUFFERS)];
        (buffer->address ? log_and_release : create)(buffer);
    } else if (choice < 156) {
        const size_t index = below(STREAMS);
        end_stream(index);
        begin_stream(index);
    } else if (choice < 158) {
        ASSERT_OK(cul_stream_wait(any_stream()));
    } else if (choice < 159) {
        ASSERT_OK(cul_stream_wait_stream(any_stream(), any_stream()));
    } else if (test_on_fake()) {
        fake()->step(below(model.pace));
    }
}

static void run(uint64_t seed, int steps) {
    memset(&model, 0, sizeof model);
    model.seed = seed;
    model.pace = seed % 4 < 2 ? 4 : 40;
    model.limited = seed % 2 == 0;
    ASSERT_OK(cul_pool_set_limit(gpu, CUL_MEMORY_DEVICE, model.limited ? 24 * MIB : UINT64_MAX));
    model.log = new_bytes(stream, ENTRIES * STAMP);
    for (size_t i = 0; i < STREAMS; ++i) {
        begin_stream(i);
    }
    for (size_t i = 0; i < BUFFERS; ++i) {
        model.buffers[i].written = new_event(gpu, false);
    }
    for (int i = 0; i < steps; ++i) {
        step();
        if (i % 500 == 499) {
            ASSERT_OK(cul_pool_trim(gpu, below(2), below(32) * MIB));
        }
    }
    for (size_t i = 0; i < BUFFERS; ++i) {
        if (model.buffers[i].address) {
            log_and_release(&model.buffers[i]);
        }
        ASSERT_OK(cul_event_release(model.buffers[i].written));
    }
    for (size_t i = 0; i < STREAMS; ++i) {
        end_stream(i);
    }
    ASSERT_OK(cul_device_wait(gpu));
    static uint8_t log[ENTRIES][STAMP];
    ASSERT_OK(cul_download(stream, log, model.log));
    cr_assert(model.entries > 100);
    for (size_t i = 0; i < model.entries; ++i) {
        cr_assert(all_are(log[i], STAMP, model.expected[i]), "seed %d, entry %zu", (int)seed, i);
    }
    ASSERT_OK(cul_buffer_release(model.log.buffer));
    ASSERT_OK(cul_pool_trim(gpu, CUL_MEMORY_DEVICE, 0));
    ASSERT_EQUAL(statistics_of(gpu, CUL_MEMORY_DEVICE).reserved_bytes, 0);
}

ALLOCATOR_CASE(model, no_two_live_or_busy_blocks_overlap) {
    for (uint64_t seed = 1; seed <= (test_on_fake() ? 12 : 2); ++seed) {
        if (test_on_fake()) {
            fake()->seed(seed);
            fake()->pause(true);
        }
        run(seed, test_on_fake() ? 3000 : 700);
    }
}
