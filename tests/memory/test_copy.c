/* Copies and memsets, flat and pitched. */
#include "rig/case.h"

SUITE(copy)

ALLOCATOR_CASE(copy, goes_between_every_two_kinds_of_memory) {
    enum { BYTES = 70001 };
    uint8_t *sent = random_bytes(BYTES, 1), *back = random_bytes(BYTES, 2);
    for (int pair = 0; pair < 9; ++pair) {
        const cul_span from = cul_span_part(new_memory(stream, pair / 3, BYTES + 1), 1, BYTES);
        const cul_span whole = new_memory(stream, pair % 3, BYTES + 6);
        const cul_span to = cul_span_part(whole, 3, BYTES);
        sent[0] = (uint8_t)pair;
        ASSERT_OK(cul_memset(stream, whole, 9));
        ASSERT_OK(cul_upload(stream, from, sent));
        ASSERT_OK(cul_copy(stream, to, from));
        ASSERT_OK(cul_download(stream, back, to));
        cr_assert(memcmp(sent, back, BYTES) == 0, "from kind %d to %d", pair / 3, pair % 3);
        cr_assert(holds(stream, cul_span_part(whole, 0, 3), 9));
        cr_assert(holds(stream, cul_span_part(whole, BYTES + 3, 3), 9));
    }
    free(sent);
    free(back);
}

CASE(copy, nothing_is_a_valid_amount) {
    const cul_span empty = new_bytes(stream, 0);
    ASSERT_OK(cul_copy(stream, empty, cul_span_at(NULL, CUL_U8, 0)));
    ASSERT_OK(cul_memset(stream, empty, 1));
    ASSERT_OK(cul_upload(stream, empty, NULL));
    ASSERT_OK(cul_download(stream, NULL, empty));
}

CASE(copy, mismatches_and_overlaps_change_nothing) {
    const cul_span span = new_filled(stream, KIB, 1);
    const cul_span low = cul_span_part(span, 0, 512), high = cul_span_part(span, 512, 512);
    ASSERT_OK(cul_memset(stream, high, 2));
    ASSERT_OK(cul_copy(stream, span, span));
    ASSERT_INVALID(cul_copy(stream, low, cul_span_part(span, 511, 512)));
    ASSERT_MESSAGE("overlap");
    ASSERT_INVALID(cul_copy(stream, cul_span_at(pointer_to(span), CUL_U8, 513),
                            cul_span_part(span, 511, 513)));
    ASSERT_INVALID(cul_copy(stream, low, cul_span_part(high, 0, 511)));
    ASSERT_MESSAGE("511");
    ASSERT_INVALID(cul_copy(stream, cul_span_of(span.buffer, CUL_F32, 0, 128),
                            cul_span_of(span.buffer, CUL_I32, 128, 128)));
    ASSERT_MESSAGE("f32");
    ASSERT_INVALID(cul_copy(stream, cul_span_of_structs(span.buffer, 3, 0, 9),
                            cul_span_of_structs(span.buffer, 5, 120, 9)));
    ASSERT_INVALID(cul_upload(stream, span, NULL));
    ASSERT_INVALID(cul_download(stream, NULL, span));
    cr_assert(holds(stream, low, 1) && holds(stream, high, 2));
    ASSERT_OK(cul_copy(stream, low, high));
    cr_assert(holds(stream, span, 2));
}

CASE(copy, an_upload_follows_earlier_work) {
    const cul_span span = new_bytes(stream, KIB);
    const cul_span pinned = new_memory(stream, CUL_MEMORY_PINNED, KIB);
    memset(pointer_to(pinned), 0, KIB);
    test_gate_open_after(test_gate_close(stream), 10);
    ASSERT_OK(cul_memset(stream, span, 1));
    ASSERT_OK(cul_memset(stream, pinned, 2));
    ASSERT_OK(cul_upload(stream, span, pointer_to(pinned)));
    memset(pointer_to(pinned), 3, KIB);
    cr_assert(holds(stream, span, 2));
}

static void fill_with_twos(void *host) {
    memset(host, 2, KIB);
}

CASE(copy, a_pageable_upload_follows_the_work_that_fills_its_source) {
    const cul_span span = new_bytes(stream, KIB);
    static uint8_t host[KIB];
    test_gate_open_after(test_gate_close(stream), 10);
    ASSERT_OK(cul_launch_host(stream, fill_with_twos, host, NULL));
    ASSERT_OK(cul_upload(stream, span, host));
    cr_assert(holds(stream, span, 2));
}

/* A box of bytes somewhere in a run of memory. */
typedef struct layout {
    size_t offset, row_pitch, slice_pitch, bytes;
} layout;

static layout any_layout(cul_extent extent, uint64_t *seed) {
    layout made = {.offset = test_random(seed) % 100};
    made.row_pitch = extent.columns + (test_random(seed) % 2 ? 0 : test_random(seed) % 70);
    const size_t gaps[] = {0, made.row_pitch * 2, 13};
    made.slice_pitch = made.row_pitch * extent.rows + gaps[test_random(seed) % 3];
    made.bytes = made.offset + made.slice_pitch * extent.slices;
    return made;
}

static cul_pitched array_in(cul_span span, layout where, cul_extent extent) {
    return (cul_pitched){cul_span_part(span, where.offset, extent.columns), extent.rows,
                         extent.slices, where.row_pitch, where.slice_pitch};
}

/* With no source, sets the box to 0x5a. */
static void copy_by_hand(uint8_t *to, layout there, const uint8_t *from, layout here,
                         cul_extent extent) {
    for (size_t slice = 0; slice < extent.slices; ++slice) {
        for (size_t row = 0; row < extent.rows; ++row) {
            uint8_t *target = to + there.offset + slice * there.slice_pitch + row * there.row_pitch;
            memset(target, 0x5a, extent.columns);
            if (from) {
                memcpy(target, from + here.offset + slice * here.slice_pitch + row * here.row_pitch,
                       extent.columns);
            }
        }
    }
}

static bool equals(cul_span span, const uint8_t *expected) {
    uint8_t *found = malloc(span.count);
    CUL_CHECK(cul_download(stream, found, span));
    const bool same = memcmp(found, expected, span.count) == 0;
    free(found);
    return same;
}

/* Host, device, device, host: four layouts, and every gap must stay as it was. */
static bool pitched_trip_works(cul_extent extent, uint64_t *seed) {
    layout at[4];
    uint8_t *host[4];
    for (int i = 0; i < 4; ++i) {
        at[i] = any_layout(extent, seed);
        host[i] = random_bytes(at[i].bytes, test_random(seed));
    }
    const cul_span first = new_bytes(stream, at[1].bytes), second = new_bytes(stream, at[2].bytes);
    const cul_pitched one = array_in(first, at[1], extent), two = array_in(second, at[2], extent);
    uint8_t *back = memcpy(random_bytes(at[3].bytes, 0), host[3], at[3].bytes);
    CUL_CHECK(cul_upload(stream, first, host[1]));
    CUL_CHECK(cul_upload(stream, second, host[2]));
    CUL_CHECK(cul_upload_pitched(stream, one, host[0] + at[0].offset, at[0].row_pitch,
                                 at[0].slice_pitch));
    CUL_CHECK(cul_copy_pitched(stream, two, one));
    CUL_CHECK(cul_memset_pitched(stream, one, 0x5a));
    CUL_CHECK(
        cul_download_pitched(stream, back + at[3].offset, at[3].row_pitch, at[3].slice_pitch, two));

    for (int i = 1; i < 4; ++i) {
        copy_by_hand(host[i], at[i], i == 1 ? NULL : host[0], at[0], extent);
    }
    const bool right = equals(first, host[1]) && equals(second, host[2]) &&
                       memcmp(back, host[3], at[3].bytes) == 0;
    CUL_CHECK(cul_buffer_release(first.buffer));
    CUL_CHECK(cul_buffer_release(second.buffer));
    for (int i = 0; i < 4; ++i) {
        free(host[i]);
    }
    free(back);
    return right;
}

CASE(copy, pitched_copies_match_a_plain_loop) {
    uint64_t seed = 1;
    for (int i = 0; i < 300; ++i) {
        cul_extent extent = {1 + test_random(&seed) % 300, 1, 1};
        extent.rows += test_random(&seed) % 5;
        extent.slices += test_random(&seed) % 3;
        cr_assert(pitched_trip_works(extent, &seed), "round %d", i);
    }
    const cul_extent large[] = {{1001, 3001, 1}, {700, 400, 7}, {300001, 3, 3}, {3, 100000, 2},
                                {513, 17, 300},  {12, 3, 9000}, {90, 2, 170}};
    for (size_t i = 0; i < 3 * COUNT_OF(large); ++i) {
        cr_assert(pitched_trip_works(large[i / 3], &seed), "large round %zu", i);
    }
}

CASE(copy, parts_of_one_array_may_interleave_but_not_overlap) {
    uint16_t values[2][3][8], back[2][3][8];
    for (uint16_t i = 0; i < 48; ++i) {
        values[i / 24][i / 8 % 3][i % 8] = i;
    }
    cul_pitched array;
    const cul_extent half = {4, 3, 2};
    ASSERT_OK(cul_buffer_create_pitched(stream, CUL_U16, (cul_extent){8, 3, 2}, NULL, &array));
    ASSERT_OK(cul_upload_pitched(stream, array, values, 0, 0));
    const cul_pitched left = cul_pitched_part(array, (cul_extent){0, 0, 0}, half);
    const cul_pitched right = cul_pitched_part(array, (cul_extent){4, 0, 0}, half);
    ASSERT_INVALID(
        cul_copy_pitched(stream, left, cul_pitched_part(array, (cul_extent){3, 0, 0}, half)));
    ASSERT_INVALID(cul_copy_pitched(stream, left, array));
    ASSERT_INVALID(cul_upload_pitched(stream, array, values, 15, 0));
    ASSERT_INVALID(cul_download_pitched(stream, back, 16, 47, array));
    ASSERT_OUT_OF_RANGE(cul_download_pitched(stream, back, 16, SIZE_MAX - 1, array));
    const cul_extent outside[] = {{5, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, UINT64_MAX, 0}};
    for (size_t i = 0; i < COUNT_OF(outside); ++i) {
        ASSERT_OUT_OF_RANGE(
            cul_memset_pitched(stream, cul_pitched_part(array, outside[i], half), 0));
    }
    cul_pitched taller = array;
    taller.slices = 3;
    ASSERT_OUT_OF_RANGE(cul_memset_pitched(stream, taller, 0));

    ASSERT_OK(cul_copy_pitched(stream, left, right));
    ASSERT_OK(cul_download_pitched(stream, back, 0, 0, array));
    for (int i = 0; i < 48; ++i) {
        ASSERT_EQUAL(back[i / 24][i / 8 % 3][i % 8], i | 4);
    }
    ASSERT_OK(cul_download_pitched(
        stream, back, 0, 0, cul_pitched_part(array, (cul_extent){5, 2, 1}, (cul_extent){1, 1, 1})));
    ASSERT_EQUAL(back[0][0][0], values[1][2][5]);
}

FAKE_CASE(copy, a_pitch_may_exceed_the_drivers_limit) {
    const uint64_t pitch = 2049 * MIB;
    const cul_span span = new_bytes(stream, pitch + KIB);
    const cul_pitched array = {cul_span_part(span, 0, 4), 2, 1, pitch, 0};
    char back[8];
    ASSERT_OK(cul_upload_pitched(stream, array, "abcdefgh", 0, 0));
    ASSERT_OK(cul_download(stream, back, cul_span_part(span, pitch, 4)));
    cr_assert(memcmp(back, "efgh", 4) == 0);
    ASSERT_OK(cul_memset_pitched(stream, array, 1));
    ASSERT_OK(cul_download_pitched(stream, back, 0, 0, array));
    cr_assert(all_are(back, sizeof back, 1));
}
