#include "memory/span.h"

#include <inttypes.h>

/* The offset of a view whose making went out of range. */
#define OUT_OF_RANGE UINT64_MAX

static const struct {
    const char *name;
    uint32_t size;
} types[] = {[0] = {"no type", 0},   [CUL_I8] = {"i8", 1},        [CUL_U8] = {"u8", 1},
             [CUL_I16] = {"i16", 2}, [CUL_U16] = {"u16", 2},      [CUL_I32] = {"i32", 4},
             [CUL_U32] = {"u32", 4}, [CUL_I64] = {"i64", 8},      [CUL_U64] = {"u64", 8},
             [CUL_F16] = {"f16", 2}, [CUL_BF16] = {"bf16", 2},    [CUL_F32] = {"f32", 4},
             [CUL_F64] = {"f64", 8}, [CUL_STRUCT] = {"struct", 0}};

uint32_t cul_type_size(cul_type type) {
    return types[(unsigned)type <= CUL_STRUCT ? type : 0].size;
}

const char *cul_type_name(cul_type type) {
    return types[(unsigned)type <= CUL_STRUCT ? type : 0].name;
}

static uint64_t advance(uint64_t offset, uint64_t steps, uint64_t stride) {
    uint64_t bytes;
    return __builtin_mul_overflow(steps, stride, &bytes) ||
                   __builtin_add_overflow(offset, bytes, &offset)
               ? OUT_OF_RANGE
               : offset;
}

static bool is_within(uint64_t first, uint64_t count, uint64_t total) {
    return first <= total && count <= total - first;
}

cul_span cul_span_of(cul_buffer buffer, cul_type type, uint64_t first, uint64_t count) {
    cul_span span = cul_span_of_structs(buffer, cul_type_size(type), first, count);
    span.type = type;
    return span;
}

cul_span cul_span_of_structs(cul_buffer buffer, uint32_t element_size, uint64_t first,
                             uint64_t count) {
    return (cul_span){.buffer = buffer,
                      .offset = advance(0, first, element_size),
                      .count = count,
                      .type = CUL_STRUCT,
                      .element_size = element_size};
}

cul_span cul_span_at(void *address, cul_type type, uint64_t count) {
    return (cul_span){
        .address = address, .count = count, .type = type, .element_size = cul_type_size(type)};
}

cul_span cul_span_at_structs(void *address, uint32_t element_size, uint64_t count) {
    return (cul_span){
        .address = address, .count = count, .type = CUL_STRUCT, .element_size = element_size};
}

cul_span cul_span_part(cul_span span, uint64_t first, uint64_t count) {
    span.offset = is_within(first, count, span.count)
                      ? advance(span.offset, first, span.element_size)
                      : OUT_OF_RANGE;
    span.count = count;
    return span;
}

cul_pitched cul_pitched_part(cul_pitched array, cul_extent origin, cul_extent extent) {
    array.row = cul_span_part(array.row, origin.columns, extent.columns);
    array.row.offset = is_within(origin.rows, extent.rows, array.rows) &&
                               is_within(origin.slices, extent.slices, array.slices)
                           ? advance(advance(array.row.offset, origin.rows, array.row_pitch),
                                     origin.slices, array.slice_pitch)
                           : OUT_OF_RANGE;
    array.rows = extent.rows;
    array.slices = extent.slices;
    return array;
}

static cul_status check_form(cul_span span, const char *name) {
    if (span.element_size == 0 ||
        (span.type != CUL_STRUCT && span.element_size != cul_type_size(span.type))) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%s has type %d (%s) with elements of %" PRIu32
                         " bytes; make spans with cul_span_of and its kin",
                         name, span.type, cul_type_name(span.type), span.element_size);
    }
    if (span.buffer.id != 0 && span.address != NULL) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%s has both a buffer and an address", name);
    }
    if (span.offset == OUT_OF_RANGE) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "%s reaches outside the view or buffer that it was made from", name);
    }
    return CUL_OK;
}

cul_status culi_span_resolve_bytes(cul_span span, uint64_t bytes, const char *name,
                                   culi_range *range) {
    CUL_TRY(check_form(span, name));
    uint64_t base = (uintptr_t)span.address;
    if (advance(advance(base, 1, span.offset), 1, bytes) == OUT_OF_RANGE) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "the size of %s overflows", name);
    }
    culi_buffer *buffer = NULL;
    if (span.address == NULL && (span.buffer.id != 0 || bytes != 0)) {
        cul_status status = culi_buffer_get(span.buffer, &buffer);
        if (CULI_UNLIKELY(status != CUL_OK)) {
            return culi_fail(status, "%s: %s", name, culi_draft());
        }
        if (CULI_UNLIKELY(!is_within(span.offset, bytes, buffer->bytes))) {
            const char *label = buffer->resource.object.label;
            status = culi_fail(CUL_ERROR_OUT_OF_RANGE,
                               "%s covers bytes %" PRIu64 " to %" PRIu64
                               ", but its buffer%s%s has %" PRIu64,
                               name, span.offset, span.offset + bytes, label != NULL ? " " : "",
                               label != NULL ? label : "", buffer->bytes);
            culi_buffer_unref(buffer);
            return status;
        }
        base = buffer->address;
    }
    *range = (culi_range){base + span.offset, bytes, buffer};
    return CUL_OK;
}

cul_status culi_span_resolve(cul_span span, const char *name, culi_range *range) {
    return culi_span_resolve_bytes(span, advance(0, span.count, span.element_size), name, range);
}

cul_status culi_span_resolve_on(culi_device *device, cul_span span, const char *name,
                                culi_range *range) {
    CUL_TRY(culi_span_resolve(span, name, range));
    cul_status status =
        range->buffer != NULL ? culi_buffer_check_reach(range->buffer, device, name) : CUL_OK;
    if (status == CUL_OK && span.type != CUL_STRUCT &&
        (range->address & (span.element_size - 1)) != 0) {
        status = culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%s, at 0x%llx, is not aligned for %s", name,
                           range->address, cul_type_name(span.type));
    }
    if (status != CUL_OK) {
        culi_buffer_unref(range->buffer);
    }
    return status;
}

cul_status culi_op_span(culi_op *op, cul_span span, const char *name, culi_range *range) {
    CUL_TRY(culi_span_resolve_on(op->device, span, name, range));
    return range->buffer != NULL ? culi_op_hold(op, &range->buffer->resource) : CUL_OK;
}

static cul_status address_of(cul_span span, void **address) {
    CULI_REQUIRE(address);
    culi_range range;
    CUL_TRY(culi_span_resolve(span, "the span", &range));
    const cul_status status =
        range.buffer != NULL ? culi_device_verify(range.buffer->resource.device) : CUL_OK;
    culi_buffer_unref(range.buffer);
    if (status == CUL_OK) {
        *address = (void *)(uintptr_t)range.address;
    }
    return status;
}

cul_status cul_span_address(cul_span span, void **address) {
    return CULI_CALL(address_of(span, address));
}
