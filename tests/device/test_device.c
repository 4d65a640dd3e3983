/* Finding, describing, opening and closing GPUs. */
#include "rig/case.h"

SUITE(device)

static cul_device_properties describe(int ordinal) {
    cul_device_properties properties = {.size = sizeof properties};
    CUL_CHECK(cul_device_describe(ordinal, &properties));
    return properties;
}

static int attribute(CUdevice_attribute which) {
    int value;
    CUL_CHECK(cul_cuDeviceGetAttribute(&value, which, 0));
    return value;
}

CASE(device, properties_are_the_drivers) {
    const cul_device_properties described = describe(0);
    cul_device_properties opened = {.size = sizeof opened};
    ASSERT_OK(cul_device_get_properties(gpu, &opened));
    cr_assert_str_eq(opened.name, described.name);
    cr_assert_str_eq(opened.uuid, described.uuid);
    cr_assert(opened.name[0] && strncmp(opened.uuid, "GPU-", 4) == 0 && strlen(opened.uuid) == 40);
    cr_assert(strchr(opened.pci_bus_id, ':'));
    ASSERT_EQUAL(opened.ordinal, 0);
    ASSERT_EQUAL(opened.capability, 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                        attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    ASSERT_EQUAL(opened.multiprocessors, attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    ASSERT_EQUAL(opened.max_shared_per_block,
                 attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
    ASSERT_EQUAL(opened.l2_cache_bytes, attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE));
    cr_assert(opened.warp_size == 32 && opened.max_block[2] == 64 && opened.max_grid[1] == 65535);
    ASSERT_EQUAL(opened.cluster_launch, opened.capability >= 90);

    uint64_t free_bytes, total_bytes;
    ASSERT_OK(cul_device_memory(gpu, &free_bytes, &total_bytes));
    cr_assert(free_bytes > 0 && free_bytes <= total_bytes);
    ASSERT_EQUAL(total_bytes, opened.total_memory);
    ASSERT_OK(cul_device_memory(gpu, NULL, NULL));
    ASSERT_OK(cul_device_check(gpu));
}

CASE(device, structs_of_older_and_newer_programs_work) {
    struct {
        cul_device_properties known;
        uint64_t later;
    } newer;
    memset(&newer, 0xff, sizeof newer);
    newer.known.size = offsetof(cul_device_properties, uuid);
    ASSERT_OK(cul_device_describe(0, &newer.known));
    cr_assert(all_are(newer.known.uuid, sizeof newer.known.uuid, 0xff));
    newer.known.size = sizeof newer;
    ASSERT_OK(cul_device_describe(0, &newer.known));
    cr_assert(newer.known.warp_size == 32 && newer.later == 0);

    struct {
        cul_device_requirements known;
        uint64_t later;
    } wanted = {.known.size = sizeof wanted};
    int32_t ordinal;
    ASSERT_OK(cul_device_choose(&wanted.known, &ordinal));
    wanted.later = 1;
    ASSERT_STATUS(cul_device_choose(&wanted.known, &ordinal), CUL_ERROR_UNSUPPORTED);
}

CASE(device, bad_input_changes_nothing) {
    int32_t count;
    cul_device untouched = {7};
    cul_device_properties unsized = {0};
    ASSERT_OK(cul_device_count(&count));
    ASSERT_OUT_OF_RANGE(cul_device_open(count, &untouched));
    ASSERT_MESSAGE("cul_device_open");
    ASSERT_OUT_OF_RANGE(cul_device_open(-1, &untouched));
    ASSERT_OUT_OF_RANGE(cul_device_describe(INT32_MAX, &(cul_device_properties){.size = 8}));
    ASSERT_EQUAL(untouched.id, 7);
    ASSERT_INVALID(cul_device_describe(0, &unsized));
    ASSERT_MESSAGE("size");
    ASSERT_INVALID(cul_device_count(NULL));
    ASSERT_INVALID(cul_device_describe(0, NULL));
    ASSERT_INVALID(cul_device_choose(NULL, NULL));
    ASSERT_INVALID(cul_device_open(0, NULL));
    ASSERT_INVALID(cul_device_get_properties(gpu, NULL));
    ASSERT_INVALID(cul_device_enter(gpu, NULL));
    ASSERT_INVALID(cul_device_native(gpu, NULL));
    ASSERT_INVALID(cul_device_can_access_peer(gpu, gpu, NULL));
    ASSERT_EQUAL(handles_of(gpu), 1);
}

CASE(device, every_call_refuses_a_bad_handle) {
    const cul_device closed = new_device(0);
    ASSERT_OK(cul_device_close(closed));
    const cul_device successor = new_device(0);
    const cul_device bad[] = {{0}, closed, {stream.id}, {UINT64_MAX}, {gpu.id ^ (1ULL << 40)}};
    for (size_t i = 0; i < COUNT_OF(bad); ++i) {
        ASSERT_DEAD(cul_device_close(bad[i]));
        ASSERT_MESSAGE("device");
        ASSERT_DEAD(cul_device_get_properties(bad[i], &(cul_device_properties){.size = 8}));
        ASSERT_DEAD(cul_device_memory(bad[i], NULL, NULL));
        ASSERT_DEAD(cul_device_check(bad[i]));
        ASSERT_DEAD(cul_device_wait(bad[i]));
        ASSERT_DEAD(cul_device_enter(bad[i], &(cul_device_scope){0}));
        ASSERT_DEAD(cul_device_native(bad[i], &(CUcontext){0}));
        ASSERT_DEAD(cul_device_can_access_peer(gpu, bad[i], &(bool){0}));
        ASSERT_DEAD(cul_device_enable_peer(bad[i], gpu));
        ASSERT_DEAD(cul_stream_create(bad[i], NULL, &(cul_stream){0}));
        ASSERT_DEAD(cul_stream_borrow(bad[i], NULL, &(cul_stream){0}));
        ASSERT_DEAD(cul_event_create(bad[i], NULL, &(cul_event){0}));
        ASSERT_DEAD(cul_buffer_adopt(bad[i], NULL, 0, NULL, NULL, &(cul_buffer){0}));
        ASSERT_DEAD(cul_buffer_register(bad[i], NULL, 0, NULL, NULL, &(cul_buffer){0}));
        ASSERT_DEAD(cul_pool_trim(bad[i], CUL_MEMORY_DEVICE, 0));
        ASSERT_DEAD(cul_pool_set_limit(bad[i], CUL_MEMORY_DEVICE, 0));
        ASSERT_DEAD(cul_pool_set_pressure_hook(bad[i], NULL, NULL, NULL));
    }
    ASSERT_OK(cul_stream_wait(stream));
    ASSERT_OK(cul_device_close(successor));
}

CASE(device, scopes_nest_and_restore_the_context) {
    CUcontext native;
    ASSERT_OK(cul_device_native(gpu, &native));
    const cul_device_scope outer = enter(gpu);
    const cul_device_scope inner = enter(gpu);
    cr_assert(current_context() == native);
    ASSERT_DEAD(cul_device_leave(outer));
    ASSERT_OK(cul_device_leave(inner));
    ASSERT_DEAD(cul_device_leave(inner));
    cr_assert(current_context() == native);
    ASSERT_OK(cul_device_leave(outer));
    cr_assert(current_context() == NULL);
    ASSERT_DEAD(cul_device_leave((cul_device_scope){0}));
}

CASE(device, close_waits_and_ends_only_its_own) {
    const cul_device second = new_device(0);
    const cul_stream its_stream = new_stream(second);
    const cul_event its_event = new_event(second, false);
    const cul_span ours = new_filled(stream, MIB, 1);
    const cul_span theirs = new_filled(its_stream, MIB, 2);
    ASSERT_OK(cul_stream_wait(stream));
    test_gate_open_after(test_gate_close(its_stream), 20);
    ASSERT_OK(cul_copy(its_stream, ours, theirs));
    ASSERT_OK(cul_device_close(second));

    cr_assert(holds(stream, ours, 2));
    ASSERT_DEAD(cul_stream_wait(its_stream));
    ASSERT_MESSAGE("closed");
    ASSERT_DEAD(cul_event_release(its_event));
    ASSERT_DEAD(cul_buffer_release(theirs.buffer));
}

CASE(device, close_waits_for_another_handles_reader) {
    const cul_device second = new_device(0);
    const cul_stream its_stream = new_stream(second);
    const cul_span theirs = new_filled(its_stream, MIB, 2);
    const cul_span ours = new_bytes(stream, MIB);
    ASSERT_OK(cul_stream_wait(its_stream));
    test_gate_open_after(test_gate_close(stream), 20);
    ASSERT_OK(cul_copy(stream, ours, theirs));
    ASSERT_OK(cul_device_close(second));
    cr_assert(holds(stream, ours, 2));
}

CASE(device, wait_covers_every_stream) {
    const cul_stream released = new_stream(gpu);
    const cul_span pinned = new_memory(stream, CUL_MEMORY_PINNED, 2 * KIB);
    test_gate_open_after(test_gate_close(stream), 10);
    test_gate_open_after(test_gate_close(released), 20);
    ASSERT_OK(cul_memset(stream, cul_span_part(pinned, 0, KIB), 5));
    ASSERT_OK(cul_memset(released, cul_span_part(pinned, KIB, KIB), 5));
    ASSERT_OK(cul_stream_release(released));
    ASSERT_OK(cul_device_wait(gpu));
    cr_assert(all_are(pointer_to(pinned), 2 * KIB, 5));
}

CASE(device, leak_report_lists_sizes_and_labels) {
    char label[] = "two\nlines";
    const cul_buffer_options buffer_options = {.size = sizeof buffer_options, .label = label};
    const cul_stream_options stream_options = {.size = sizeof stream_options, .label = "uploads"};
    const cul_event_options event_options = {.size = sizeof event_options, .label = "done"};
    cul_buffer buffer;
    ASSERT_OK(cul_buffer_create(stream, 12345, &buffer_options, &buffer));
    ASSERT_OK(cul_stream_create(gpu, &stream_options, &(cul_stream){0}));
    ASSERT_OK(cul_event_create(gpu, &event_options, &(cul_event){0}));
    label[0] = 'X';

    char text[1024];
    size_t length, count, lines = 0;
    ASSERT_OK(cul_leak_report(gpu, text, sizeof text, &length, &count));
    for (const char *at = text; *at; ++at) {
        lines += *at == '\n';
    }
    cr_assert(count == 4 && lines == 4 && length == strlen(text), "%s", text);
    cr_assert(strstr(text, "12345") && strstr(text, "two") && strstr(text, "uploads") &&
              strstr(text, "done") && !strstr(text, "device"));

    char cut[8];
    size_t whole;
    ASSERT_OK(cul_leak_report(gpu, cut, sizeof cut, &whole, NULL));
    cr_assert(whole == length && strlen(cut) == sizeof cut - 1);

    /* The next buffer takes over this one's place, but not its label. */
    ASSERT_OK(cul_buffer_release(buffer));
    new_bytes(stream, 1);
    ASSERT_OK(cul_leak_report((cul_device){0}, text, sizeof text, NULL, NULL));
    cr_assert(strstr(text, "device") && !strstr(text, "12345") && !strstr(text, "two"));
    ASSERT_DEAD(cul_leak_report((cul_device){stream.id}, NULL, 0, NULL, NULL));
}

LONE_CASE(device, opens_and_closes_at_will) {
    int32_t ordinal;
    ASSERT_OK(cul_device_choose(NULL, &ordinal));
    describe(ordinal);
    for (int round = 0; round < (test_on_fake() ? 50 : 2); ++round) {
        cr_assert(!test_context_is_active(ordinal));
        const cul_device device = new_device(ordinal);
        const cul_stream its = new_stream(device);
        new_memory(its, CUL_MEMORY_PINNED, KIB);
        new_memory(its, CUL_MEMORY_MANAGED, KIB);
        ASSERT_OK(cul_event_record(its, new_event(device, true)));
        cr_assert(holds(its, new_filled(its, 3 * MIB, (uint8_t)round), (uint8_t)round));
        cr_assert(test_context_is_active(ordinal));
        ASSERT_OK(cul_device_close(device));
    }
    cr_assert(!test_context_is_active(ordinal));
    cr_assert(!test_on_fake() || driver_is_clean());
}

static void *close_device(void *device) {
    CUL_CHECK(cul_device_close(*(cul_device *)device));
    return NULL;
}

LONE_FAKE_CASE(device, a_scope_keeps_the_context_of_a_closed_device) {
    cul_device device = new_device(0);
    const cul_device_scope scope = enter(device);
    on_another_thread(close_device, &device);
    ASSERT_OK(cul_cuCtxSynchronize());
    ASSERT_OK(cul_device_leave(scope));
    cr_assert(!test_context_is_active(0));
}

FAKE_CASE(device, a_close_that_waits_holds_up_no_other_device) {
    cul_device second = new_device(0);
    const cul_stream its_stream = new_stream(second);
    const cul_stream reader = new_stream(second);
    const cul_span theirs = new_bytes(its_stream, KIB);
    const test_gate slow = test_gate_close(stream);
    const test_gate quick = test_gate_close(reader);
    ASSERT_OK(cul_memset(stream, theirs, 1));
    ASSERT_OK(cul_memset(reader, theirs, 1));

    const pthread_t closer = start_thread(close_device, &second);
    test_sleep(50);
    test_gate_open(quick);
    test_sleep(50);
    test_gate_open_after(slow, 3000);
    const double start = test_seconds();
    ASSERT_OK(cul_stream_wait(new_stream(gpu)));
    const double seconds = test_seconds() - start;
    test_gate_open(slow);
    pthread_join(closer, NULL);
    cr_assert(seconds < 2, "waiting for an idle stream waited for another thread's close");
}

static cul_status choose(uint64_t gibibytes, int least, int greatest, int32_t *ordinal) {
    const cul_device_requirements wanted = {sizeof wanted, gibibytes << 30, least, greatest};
    return cul_device_choose(&wanted, ordinal);
}

LONE_FAKE_CASE(device, choosing_ranks_by_capability_and_then_memory) {
    int32_t ordinal;
    ASSERT_OK(cul_device_count(&ordinal));
    ASSERT_EQUAL(ordinal, FAKE_DEVICES);
    ASSERT_OK(cul_device_choose(NULL, &ordinal));
    ASSERT_EQUAL(ordinal, FAKE_BEST);
    ASSERT_OK(choose(25, 0, 0, &ordinal));
    ASSERT_EQUAL(ordinal, FAKE_PEER);
    ASSERT_OK(choose(4, 75, 75, &ordinal));
    ASSERT_EQUAL(ordinal, FAKE_OLD);
    ASSERT_STATUS(choose(25, 90, 0, &ordinal), CUL_ERROR_NOT_FOUND);
    ASSERT_MESSAGE("min_capability=90");
    ASSERT_EQUAL(ordinal, FAKE_OLD);
    cr_assert(!describe(FAKE_OLD).virtual_memory && describe(FAKE_MAIN).virtual_memory);
    ASSERT_EQUAL(fake()->calls("cuDevicePrimaryCtxRetain"), 0);
}

LONE_FAKE_CASE(device, no_visible_gpu_is_a_count_of_zero) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    int32_t count = -1;
    ASSERT_OK(cul_device_count(&count));
    ASSERT_EQUAL(count, 0);
    ASSERT_STATUS(cul_device_choose(NULL, &count), CUL_ERROR_NOT_FOUND);
    ASSERT_EQUAL(cul_status_kind(cul_device_open(0, &(cul_device){0})), CUL_KIND_UNAVAILABLE);
}

LONE_FAKE_CASE(device, a_prohibited_gpu_is_not_chosen_and_says_why_it_does_not_open) {
    int32_t ordinal;
    ASSERT_OK(cul_device_choose(NULL, &ordinal));
    ASSERT_EQUAL(ordinal, FAKE_BEST);
    fake()->prohibit(FAKE_BEST);
    ASSERT_OK(cul_device_choose(NULL, &ordinal));
    ASSERT_EQUAL(ordinal, FAKE_MAIN);
    ASSERT_EQUAL(cul_status_kind(cul_device_open(FAKE_BEST, &(cul_device){0})),
                 CUL_KIND_UNAVAILABLE);
    ASSERT_MESSAGE("compute mode");
}
