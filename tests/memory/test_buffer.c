/* Making buffers of each kind, and views of them. */
#include "rig/case.h"

SUITE(buffer)

static cul_buffer_info info_of(cul_buffer buffer) {
    cul_buffer_info info = {.size = sizeof info};
    CUL_CHECK(cul_buffer_get_info(buffer, &info));
    return info;
}

ALLOCATOR_CASE(buffer, each_kind_and_size_works) {
    const size_t sizes[] = {0, 1, 255, 256, 257, 2 * MIB - 1, 2 * MIB + 1};
    for (int kind = 0; kind <= CUL_MEMORY_MANAGED; ++kind) {
        cul_span spans[COUNT_OF(sizes)];
        for (size_t i = 0; i < COUNT_OF(sizes); ++i) {
            spans[i] = new_memory(stream, kind, sizes[i]);
            const cul_buffer_info info = info_of(spans[i].buffer);
            cr_assert(info.bytes == sizes[i] && (int)info.memory == kind &&
                      info.device.id == gpu.id);
            cr_assert((uintptr_t)info.address % 256 == 0 && !info.address == !sizes[i]);
            cr_assert(info.host_address == (kind == CUL_MEMORY_DEVICE ? NULL : info.address));
            void *address;
            ASSERT_OK(cul_buffer_address(spans[i].buffer, &address));
            cr_assert(address == info.address);
            ASSERT_OK(cul_memset(stream, spans[i], (uint8_t)(i + 1)));
        }
        for (size_t i = 0; i < COUNT_OF(sizes); ++i) {
            cr_assert(holds(stream, spans[i], (uint8_t)(i + 1)));
            cr_assert(kind == CUL_MEMORY_DEVICE ||
                      all_are(pointer_to(spans[i]), sizes[i], (uint8_t)(i + 1)));
            ASSERT_OK(cul_buffer_release(spans[i].buffer));
        }
    }
}

CASE(buffer, offsets_past_four_gibibytes_work) {
    const cul_span huge = new_bytes(stream, 4100 * MIB);
    const cul_span low = cul_span_part(huge, 0, KIB), high = cul_span_part(huge, 4096 * MIB, KIB);
    ASSERT_OK(cul_memset(stream, low, 1));
    ASSERT_OK(cul_memset(stream, high, 2));
    cr_assert(holds(stream, low, 1) && holds(stream, high, 2));
}

ALLOCATOR_CASE(buffer, bad_requests_change_nothing) {
    cul_buffer untouched = {7};
    cul_buffer_options options = {.size = sizeof options};
    const size_t sizes[] = {SIZE_MAX, SIZE_MAX - 255, SIZE_MAX / 2 + 1, (size_t)1 << 48};
    new_bytes(stream, 1);
    const uint64_t reserved = statistics_of(gpu, CUL_MEMORY_DEVICE).reserved_bytes;
    for (options.memory = 0; options.memory <= CUL_MEMORY_MANAGED; ++options.memory) {
        for (size_t i = 0; i < COUNT_OF(sizes); ++i) {
            ASSERT_STATUS(cul_buffer_create(stream, sizes[i], &options, &untouched),
                          CUL_ERROR_OUT_OF_MEMORY);
        }
    }
    ASSERT_MESSAGE("281474976710656 bytes");
    ASSERT_INVALID(cul_buffer_create(stream, 1, &options, &untouched));
    options = (cul_buffer_options){sizeof options, CUL_MEMORY_PINNED, true, NULL};
    ASSERT_INVALID(cul_buffer_create(stream, 1, &options, &untouched));
    ASSERT_INVALID(cul_buffer_create(stream, 1, &(cul_buffer_options){0}, &untouched));
    ASSERT_INVALID(cul_buffer_create(stream, 1, NULL, NULL));
    ASSERT_EQUAL(untouched.id, 7);
    ASSERT_EQUAL(handles_of(gpu), 2);
    ASSERT_EQUAL(statistics_of(gpu, CUL_MEMORY_DEVICE).reserved_bytes, reserved);
}

ALLOCATOR_CASE(buffer, a_released_handle_never_names_its_successor) {
    const cul_buffer released = new_bytes(stream, KIB).buffer;
    ASSERT_OK(cul_buffer_release(released));
    const cul_span successor = new_filled(stream, KIB, 1);
    const cul_buffer bad[] = {{0}, released, {stream.id}, {UINT64_MAX}};
    for (size_t i = 0; i < COUNT_OF(bad); ++i) {
        const cul_span span = cul_span_of(bad[i], CUL_U8, 0, KIB);
        ASSERT_DEAD(cul_buffer_release(bad[i]));
        ASSERT_MESSAGE("buffer");
        ASSERT_DEAD(cul_buffer_use(stream, bad[i]));
        ASSERT_DEAD(cul_buffer_address(bad[i], &(void *){0}));
        ASSERT_DEAD(cul_buffer_get_info(bad[i], &(cul_buffer_info){.size = 8}));
        ASSERT_DEAD(cul_span_address(span, &(void *){0}));
        ASSERT_DEAD(cul_memset(stream, span, 2));
        ASSERT_DEAD(cul_copy(stream, successor, span));
        ASSERT_MESSAGE("source");
        ASSERT_DEAD(cul_copy(stream, span, successor));
        ASSERT_MESSAGE("destination");
    }
    ASSERT_INVALID(cul_buffer_address(successor.buffer, NULL));
    ASSERT_INVALID(cul_buffer_get_info(successor.buffer, NULL));
    ASSERT_INVALID(cul_span_address(successor, NULL));
    cr_assert(holds(stream, successor, 1));
}

CASE(buffer, types_have_sizes_and_names) {
    const uint32_t sizes[] = {0, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 0, 0};
    for (size_t type = 0; type < COUNT_OF(sizes); ++type) {
        ASSERT_EQUAL(cul_type_size(type), sizes[type]);
        cr_assert(cul_type_name(type));
    }
    cr_assert_str_eq(cul_type_name(CUL_BF16), "bf16");
}

CASE(buffer, views_address_the_right_bytes) {
    const cul_span whole = new_bytes(stream, 1200);
    const CUdeviceptr base = address_of(whole);
    const cul_span doubles = cul_span_of(whole.buffer, CUL_F64, 10, 140);
    ASSERT_EQUAL(address_of(doubles), base + 80);
    ASSERT_EQUAL(address_of(cul_span_part(cul_span_part(doubles, 5, 20), 1, 19)), base + 128);
    ASSERT_EQUAL(address_of(cul_span_part(doubles, 140, 0)), base + 1200);
    ASSERT_EQUAL(address_of(cul_span_of_structs(whole.buffer, 12, 99, 1)), base + 1188);
    ASSERT_EQUAL(address_of(cul_span_part(cul_span_at((void *)base, CUL_I16, 9), 4, 1)), base + 8);
    ASSERT_EQUAL(address_of(cul_span_part(cul_span_at_structs((void *)base, 7, 9), 2, 1)),
                 base + 14);
}

CASE(buffer, views_out_of_bounds_are_refused) {
    const cul_buffer_options options = {.size = sizeof options, .label = "weights"};
    cul_buffer buffer;
    ASSERT_OK(cul_buffer_create(stream, 1000, &options, &buffer));
    const cul_span whole = cul_span_of(buffer, CUL_U8, 0, 1000);
    const cul_span some = cul_span_of(buffer, CUL_U32, 10, 10);
    ASSERT_OK(cul_memset(stream, whole, 1));
    const cul_span bad[] = {
        cul_span_of(buffer, CUL_U64, UINT64_C(1) << 61, 1),
        cul_span_of(buffer, CUL_U64, 0, (UINT64_C(1) << 61) + 1),
        cul_span_of(buffer, CUL_U8, UINT64_MAX - 1, 3),
        cul_span_of(buffer, CUL_U8, 1001, 0),
        cul_span_part(some, 5, 6),
        cul_span_part(some, UINT64_MAX, 2),
        cul_span_part(cul_span_part(some, 11, 5), 0, 1),
        cul_span_at(pointer_to(whole), CUL_U64, UINT64_MAX / 8),
        cul_span_of(buffer, CUL_U8, 0, 1001),
    };
    for (size_t i = 0; i < COUNT_OF(bad); ++i) {
        ASSERT_OUT_OF_RANGE(cul_span_address(bad[i], &(void *){0}));
        ASSERT_OUT_OF_RANGE(cul_upload(stream, bad[i], &options));
        ASSERT_OUT_OF_RANGE(cul_memset(stream, bad[i], 2));
    }
    ASSERT_MESSAGE("weights");
    ASSERT_INVALID(cul_memset(stream, cul_span_of(buffer, CUL_STRUCT, 0, 1), 2));
    ASSERT_INVALID(cul_memset(stream, cul_span_of_structs(buffer, 0, 0, 1), 2));
    ASSERT_INVALID(cul_memset(stream, (cul_span){0}, 2));
    cr_assert(cul_memset(stream, cul_span_at(NULL, CUL_U8, 1), 2) != CUL_OK);
    cr_assert(holds(stream, whole, 1));
}

ALLOCATOR_CASE(buffer, pitched_rows_are_aligned) {
    for (uint64_t columns = 127; columns <= 129; ++columns) {
        cul_pitched array;
        new_bytes(stream, 256);
        ASSERT_OK(
            cul_buffer_create_pitched(stream, CUL_F32, (cul_extent){columns, 3, 2}, NULL, &array));
        cr_assert(address_of(array.row) % 512 == 0 && array.row.count == columns);
        ASSERT_EQUAL(array.row_pitch, columns <= 128 ? 512 : 1024);
        ASSERT_EQUAL(array.slice_pitch, 3 * array.row_pitch);
        ASSERT_OK(cul_memset_pitched(stream, array, 1));
    }
    cul_pitched array;
    ASSERT_OK(cul_buffer_create_pitched(stream, CUL_U8, (cul_extent){5, 0, 1}, NULL, &array));
    ASSERT_OK(cul_memset_pitched(stream, array, 1));
    const cul_extent overflowing[] = {
        {UINT64_MAX, 1, 1}, {1, UINT64_C(1) << 55, 1}, {1, 1 << 30, 1 << 30}};
    for (size_t i = 0; i < COUNT_OF(overflowing); ++i) {
        ASSERT_OUT_OF_RANGE(
            cul_buffer_create_pitched(stream, CUL_U8, overflowing[i], NULL, &array));
    }
    ASSERT_INVALID(
        cul_buffer_create_pitched(stream, CUL_STRUCT, (cul_extent){1, 1, 1}, NULL, &array));
    ASSERT_INVALID(cul_buffer_create_pitched(stream, CUL_U8, (cul_extent){1, 1, 1}, NULL, NULL));
}

static int range_attribute(cul_span span, CUmem_range_attribute attribute) {
    int value;
    const cul_device_scope scope = enter(gpu);
    CUL_CHECK(
        cul_cuMemRangeGetAttribute(&value, sizeof value, attribute, address_of(span), span.count));
    CUL_CHECK(cul_device_leave(scope));
    return value;
}

CASE(buffer, managed_memory_takes_prefetches_and_advice) {
    const cul_span span = new_memory(stream, CUL_MEMORY_MANAGED, MIB);
    memset(pointer_to(span), 6, MIB);
    const struct {
        cul_advice set, unset;
        CUmem_range_attribute attribute;
    } hints[] = {
        {CUL_ADVICE_PREFERRED_LOCATION, CUL_ADVICE_UNSET_PREFERRED_LOCATION,
         CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION},
        {CUL_ADVICE_ACCESSED_BY, CUL_ADVICE_UNSET_ACCESSED_BY, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY}};
    for (int location = CUL_LOCATION_DEVICE; location <= CUL_LOCATION_HOST; ++location) {
        const int native = location == CUL_LOCATION_HOST ? CU_DEVICE_CPU : 0;
        ASSERT_OK(cul_prefetch(stream, span, location));
        cr_assert(holds(stream, span, 6));
        ASSERT_EQUAL(range_attribute(span, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION), native);
        for (size_t i = 0; i < COUNT_OF(hints); ++i) {
            ASSERT_OK(cul_advise(stream, span, hints[i].set, location));
            ASSERT_EQUAL(range_attribute(span, hints[i].attribute), native);
            ASSERT_OK(cul_advise(stream, span, hints[i].unset, location));
            ASSERT_EQUAL(range_attribute(span, hints[i].attribute), CU_DEVICE_INVALID);
        }
    }
    ASSERT_OK(cul_advise(stream, span, CUL_ADVICE_READ_MOSTLY, CUL_LOCATION_DEVICE));
    ASSERT_EQUAL(range_attribute(span, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY), 1);
    ASSERT_OK(cul_advise(stream, span, CUL_ADVICE_UNSET_READ_MOSTLY, CUL_LOCATION_DEVICE));
    ASSERT_EQUAL(range_attribute(span, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY), 0);

    ASSERT_OK(cul_prefetch(stream, cul_span_part(span, 0, 0), CUL_LOCATION_HOST));
    ASSERT_OUT_OF_RANGE(cul_prefetch(stream, cul_span_part(span, 1, MIB), CUL_LOCATION_HOST));
    ASSERT_INVALID(cul_prefetch(stream, span, 2));
    ASSERT_INVALID(cul_advise(stream, span, 0, CUL_LOCATION_HOST));
    ASSERT_INVALID(cul_prefetch(stream, new_bytes(stream, KIB), CUL_LOCATION_HOST));
    ASSERT_MESSAGE("managed");
}

FAKE_CASE(buffer, an_old_gpu_says_that_it_cannot_prefetch) {
    const cul_device old = new_device(FAKE_OLD);
    const cul_stream its = new_stream(old);
    ASSERT_STATUS(cul_prefetch(its, new_memory(its, CUL_MEMORY_MANAGED, KIB), CUL_LOCATION_DEVICE),
                  CUL_ERROR_UNSUPPORTED);
    ASSERT_OK(cul_device_close(old));
}

FAKE_CASE(buffer, released_managed_memory_does_not_pile_up) {
    for (int i = 0; i < 200; ++i) {
        const cul_span span = new_memory(stream, CUL_MEMORY_MANAGED, MIB);
        ASSERT_OK(cul_memset(stream, cul_span_part(span, 0, 1), 1));
        ASSERT_OK(cul_buffer_release(span.buffer));
        fake()->settle();
    }
    cr_assert(fake()->counts(0).allocations <= 4);
}
