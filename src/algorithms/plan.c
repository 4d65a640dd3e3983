#include "algorithms/plan.h"

#include "memory/scratch.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    /* The counters have a cache line to themselves. */
    COUNTER_BYTES = 128,
    /* Up to here a kernel zeroes its own boxes, which saves a memset and its launch. */
    MOST_ZEROED_BYTES = 256 << 10,
    /* A kernel's static shared memory, and what the driver keeps for each block. */
    BLOCK_OVERHEAD = 1792,
    /* For each thread. Smaller tiles cost more in talk between blocks than they save. */
    LEAST_BYTES = 32
};

cul_status culi_source_get(culi_op *op, culi_users *users, cul_span span, const char *name,
                           const cul_operator *expression, culi_source *source) {
    const uint64_t count = span.count;
    source->expression = NULL;
    if (expression != NULL) {
        if (span.buffer.id != 0 || span.address != NULL) {
            return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                             "%s has memory, but an expression stands in for it; pass "
                             "cul_span_at(NULL, type, count)",
                             name);
        }
        span.count = 0;
        CUL_TRY(culi_users_add(op, users, expression, 1, "options.input", &source->expression));
    }
    CUL_TRY(culi_array_get(op, span, name, &source->array));
    source->array.count = count;
    if (count > CULI_MAX_COUNT) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "%s has %" PRIu64 " elements, but the limit is 2^40", name, count);
    }
    return culi_check_element_size(&source->array);
}

culi_name culi_source_argument(const culi_source *source, const char *item) {
    culi_name name;
    name.text[0] = '\0';
    if (source->expression != NULL) {
        snprintf(name.text, sizeof name.text, ",computed<%s,%s,%s>", item,
                 culi_element_name(&source->array, 0).text, source->expression);
    }
    return name;
}

cul_status culi_plan_tiles(const culi_op *op, uint64_t elements, uint32_t element_size,
                           culi_tiling tiling, culi_tiles *tiles) {
    const unsigned threads = CULI_TILE_THREADS(element_size);
    const uint64_t unit = tiling.step != 0 ? tiling.step : CULI_VECTOR_SIZE(element_size);
    const uint64_t unit_bits = unit * (8 * element_size + tiling.extra_bits);

    const culi_target target = culi_target_of(op->device);
    const size_t room = target.shared_per_multiprocessor / tiling.resident - BLOCK_OVERHEAD;
    const uint64_t odd = tiling.step == 0;
    const uint64_t fitting =
        culi_min(tiling.most_bytes / (unit * element_size), room * 8 / threads / unit_bits);
    const uint64_t most = ((culi_max(fitting, 1) - odd) | odd);
    /* Large tiles wait least in all, but each multiprocessor should get as many as the next. */
    const uint64_t total = culi_div_up(elements, unit * threads);
    const uint64_t rounds = culi_div_up(total, most * target.multiprocessors);
    const uint64_t even = culi_div_up(total, rounds * target.multiprocessors);
    const uint64_t least = culi_min(LEAST_BYTES / (unit * element_size), total);
    const uint64_t units = culi_max(culi_min(culi_max(even, least) | odd, most), 1);
    *tiles = (culi_tiles){threads, (unsigned)(units * unit), culi_div_up(total, units),
                          units * unit_bits * threads / 8};
    /* A launch that overlaps the one before crowds onto the multiprocessors that come free first,
     * unless they have room for no more than their share. */
    const uint64_t share = culi_div_up(tiles->count, target.multiprocessors);
    if (share > 1) {
        tiles->shared_bytes =
            culi_max(tiles->shared_bytes, target.shared_per_multiprocessor / (share + 1));
    }
    if (tiles->count > UINT64_C(1) << 5 * CULI_TREE_LEVELS) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "%" PRIu64 " elements are more than one call can take on this GPU",
                         elements);
    }
    return CUL_OK;
}

cul_status culi_mail_take(culi_op *op, uint64_t words, culi_mail *mail) {
    const size_t bytes = COUNTER_BYTES + 8 * words;
    const culi_buffer *held = (const culi_buffer *)op->zeroed;
    CUdeviceptr address;
    if (held != NULL && held->bytes >= bytes) {
        address = held->address;
    } else if (held == NULL && bytes <= MOST_ZEROED_BYTES) {
        CUL_TRY(culi_op_zeroed(op, bytes, &address));
    } else {
        CUL_TRY(culi_op_scratch(op, bytes, &address));
        CUL_TRY(cul_cuMemsetD8Async(address, 0, bytes, op->native));
        words = 0;
    }
    *mail = (culi_mail){address, address + COUNTER_BYTES, (unsigned)words};
    return CUL_OK;
}

cul_status culi_mail_take_tree(culi_op *op, uint64_t blocks, uint32_t words, culi_mail *mail) {
    if (blocks == 1) {
        *mail = (culi_mail){0};
        return CUL_OK;
    }
    uint64_t boxes = 0;
    for (uint64_t level = blocks; level > 0; level /= 32) {
        boxes += level;
    }
    return culi_mail_take(op, boxes * words, mail);
}
