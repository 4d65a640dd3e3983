/* Finding a GPU that no other process uses. */
#include "rig/case.h"

#include <culvert/nvml.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

static char folder[] = "/tmp/culvert-processes-XXXXXX";

static void set_busy(int index, int process, bool busy) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.%d", folder, index, process);
    if (busy) {
        close(creat(path, 0600));
    } else {
        unlink(path);
    }
}

enum { CROWD = 40 };

static void remove_folder(void) {
    for (int i = 0; i < FAKE_DEVICES * CROWD; ++i) {
        set_busy(i / CROWD, i % CROWD, false);
    }
    rmdir(folder);
}

static void use_fake_nvml(void) {
    const char *driver = getenv("CULVERT_CUDA_LIBRARY");
    char path[PATH_MAX];
    TEST_ASSERT(driver && mkdtemp(folder));
    snprintf(path, sizeof path, "%.*snvml.so", (int)(strlen(driver) - strlen("cuda.so")), driver);
    setenv("CULVERT_NVML_LIBRARY", path, 1);
    setenv(FAKE_PROCESS_FOLDER, folder, 1);
    atexit(remove_folder);
}

static int find_now(void) {
    int32_t ordinal;
    CUL_CHECK(cul_device_find_unused(NULL, 0, &ordinal));
    return ordinal;
}

LONE_FAKE_CASE(unused, gives_the_best_that_is_free) {
    use_fake_nvml();
    ASSERT_EQUAL(find_now(), FAKE_BEST);
    for (int process = 0; process < CROWD; ++process) {
        set_busy(FAKE_BEST, process, true);
    }
    ASSERT_EQUAL(find_now(), FAKE_MAIN);
    ASSERT_EQUAL(fake()->calls("cuDevicePrimaryCtxRetain"), 0);

    const cul_device ours = new_device(FAKE_MAIN);
    ASSERT_EQUAL(find_now(), FAKE_MAIN);
    set_busy(FAKE_MAIN, 1, true);
    ASSERT_EQUAL(find_now(), FAKE_PEER);
    ASSERT_OK(cul_device_close(ours));

    const cul_device_requirements impossible = {.size = sizeof impossible, .min_capability = 999};
    ASSERT_STATUS(cul_device_find_unused(&impossible, CUL_FOREVER, &(int32_t){0}),
                  CUL_ERROR_NOT_FOUND);
    ASSERT_INVALID(cul_device_find_unused(NULL, 0, NULL));
}

LONE_FAKE_CASE(unused, minds_the_visible_devices) {
    use_fake_nvml();
    setenv("CUDA_VISIBLE_DEVICES", "2,0", 1);
    ASSERT_EQUAL(find_now(), 1);
    set_busy(FAKE_MAIN, 1, true);
    ASSERT_EQUAL(find_now(), 0);
    set_busy(FAKE_OLD, 1, true);
    ASSERT_STATUS(cul_device_find_unused(NULL, 0, &(int32_t){0}), CUL_TIMED_OUT);
}

static void *leave_later(void *unused) {
    test_sleep(50);
    set_busy(FAKE_OLD, 1, false);
    return unused;
}

LONE_FAKE_CASE(unused, waits_for_one_to_come_free) {
    use_fake_nvml();
    for (int index = 0; index < FAKE_DEVICES; ++index) {
        set_busy(index, 1, true);
    }
    int32_t ordinal = -1;
    const double start = test_seconds();
    ASSERT_STATUS(cul_device_find_unused(NULL, 30 * MILLISECOND, &ordinal), CUL_TIMED_OUT);
    cr_assert(ordinal == -1 && test_seconds() - start >= 0.03);
    const pthread_t other = start_thread(leave_later, NULL);
    ASSERT_OK(cul_device_find_unused(NULL, CUL_FOREVER, &ordinal));
    ASSERT_EQUAL(ordinal, FAKE_OLD);
    pthread_join(other, NULL);
}

LONE_FAKE_CASE(unused, nvml_is_optional) {
    setenv("CULVERT_NVML_LIBRARY", "/nowhere/libnvidia-ml.so", 1);
    ASSERT_STATUS(cul_device_find_unused(NULL, 0, &(int32_t){0}), CUL_ERROR_LIBRARY_NOT_FOUND);
    ASSERT_MESSAGE("/nowhere");
    ASSERT_OK(cul_device_close(new_device(0)));
}

/* NVML's list is what every other process sees. */
static bool is_listed(nvmlDevice_t device) {
    nvmlProcessInfo_t processes[256];
    unsigned count = COUNT_OF(processes);
    CUL_CHECK(cul_nvmlDeviceGetComputeRunningProcesses(device, &count, processes));
    while (count > 0 && processes[count - 1].pid != (unsigned)getpid()) {
        --count;
    }
    return count > 0;
}

LONE_CASE(unused, a_closed_gpu_is_free_for_other_processes) {
    if (test_on_fake()) {
        use_fake_nvml();
    }
    gpu = new_device(0);
    new_filled(new_stream(gpu), MIB, 1);
    cul_device_properties properties = {.size = sizeof properties};
    nvmlDevice_t monitored;
    ASSERT_OK(cul_device_get_properties(gpu, &properties));
    ASSERT_OK(cul_nvmlInit());
    ASSERT_OK(cul_nvmlDeviceGetHandleByUUID(properties.uuid, &monitored));
    const cul_status found = cul_device_find_unused(NULL, 0, &(int32_t){0});
    cr_assert(found == CUL_OK || found == CUL_TIMED_OUT, "%s", test_message());
    SKIP_UNLESS(is_listed(monitored), "NVML has other process ids than this container");
    ASSERT_OK(cul_device_close(gpu));
    cr_assert(!is_listed(monitored));
}
