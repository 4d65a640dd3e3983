#include "algorithms/check.h"

#include <inttypes.h>
#include <stdio.h>

cul_status culi_array_get(culi_op *op, cul_span span, const char *name, culi_array *array) {
    culi_range range;
    CUL_TRY(culi_op_span(op, span, name, &range));
    *array = (culi_array){name, range.address, span.count, span.type, span.element_size};
    return CUL_OK;
}

cul_status culi_array_get_indices(culi_op *op, cul_span span, const char *name, uint64_t largest,
                                  culi_array *array) {
    CUL_TRY(culi_array_get(op, span, name, array));
    if (span.type < CUL_I32 || span.type > CUL_U64) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%s has type %s, but must be i32, u32, i64 or u64", name,
                         cul_type_name(span.type));
    }
    if (array->size == 4 && largest > (span.type == CUL_I32 ? INT32_MAX : UINT32_MAX)) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "%s has type %s, which cannot hold %" PRIu64 "; use a 64-bit type", name,
                         cul_type_name(span.type), largest);
    }
    return CUL_OK;
}

cul_status culi_check_same_type(const culi_array *one, const culi_array *other) {
    if (one->type != other->type) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%s has type %s, but %s has type %s",
                         one->name, cul_type_name(one->type), other->name,
                         cul_type_name(other->type));
    }
    if (one->size != other->size) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%s has elements of %u bytes, but %s has elements of %u", one->name,
                         one->size, other->name, other->size);
    }
    return CUL_OK;
}

cul_status culi_check_same_count(const culi_array *one, const culi_array *other) {
    if (one->count != other->count) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%s has %" PRIu64 " elements, but %s has %" PRIu64, one->name, one->count,
                         other->name, other->count);
    }
    return CUL_OK;
}

cul_status culi_check_count(const culi_array *array, uint64_t count) {
    if (array->count != count) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%s has %" PRIu64 " elements, but must have %" PRIu64, array->name,
                         array->count, count);
    }
    return CUL_OK;
}

cul_status culi_check_number(const culi_array *array, const char *instead) {
    if (array->type == CUL_STRUCT) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%s holds structs, and not numbers%s%s",
                         array->name, instead ? "; " : "", instead ? instead : "");
    }
    return CUL_OK;
}

cul_status culi_check_element_size(const culi_array *array) {
    if (array->size > CULI_MAX_ELEMENT) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "%s has elements of %u bytes, but the limit is %d",
                         array->name, array->size, CULI_MAX_ELEMENT);
    }
    return CUL_OK;
}

static bool overlap(const culi_array *one, const culi_array *other) {
    return one->address != 0 && other->address != 0 &&
           culi_ranges_overlap((culi_range){one->address, one->count * one->size, NULL},
                               (culi_range){other->address, other->count * other->size, NULL});
}

cul_status culi_check_apart(const culi_array *one, const culi_array *other) {
    if (overlap(one, other)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%s overlaps %s", one->name, other->name);
    }
    return CUL_OK;
}

cul_status culi_check_in_place_or_apart(const culi_array *one, const culi_array *other) {
    if (overlap(one, other) && (one->address != other->address || one->size != other->size)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%s partly overlaps %s; make them the same span, or keep them apart",
                         one->name, other->name);
    }
    return CUL_OK;
}

uint64_t culi_type_infinity(cul_type type) {
    switch (type) {
    case CUL_F16:
        return 0x7c00;
    case CUL_BF16:
        return 0x7f80;
    case CUL_F32:
        return 0x7f800000;
    case CUL_F64:
        return UINT64_C(0x7ff) << 52;
    default:
        return 0;
    }
}

const char *culi_unsigned_name(uint32_t size) {
    return size == 1 ? "u8" : size == 2 ? "u16" : size == 4 ? "u32" : "u64";
}

const char *culi_storage_name(cul_type type) {
    return culi_type_is_float(type) ? cul_type_name(type) : culi_unsigned_name(cul_type_size(type));
}

culi_type_text culi_element_name(const culi_array *array, uint64_t addresses) {
    culi_type_text name;
    if (array->type == CUL_STRUCT) {
        snprintf(name.text, sizeof name.text, "blob<%u,%u>", array->size,
                 culi_alignment_of(array->size | array->address | addresses));
    } else {
        snprintf(name.text, sizeof name.text, "%s", cul_type_name(array->type));
    }
    return name;
}
