/* The way into every entry point: the lock, call counts, injected failures and violations. */
#include "fake/driver.h"

#include <stdarg.h>

bool fake_initialised;
bool fake_forked;
__thread bool fake_in_host_function;
__thread const char *fake_current_call;

static fake_entry *entries;
static bool deinitialised;
static bool tolerating;
static uint64_t violations;

static struct {
    char name[64];
    uint64_t countdown;
    CUresult result;
    const char *hit;
} failure;

void *fake_resize(void *items, size_t count, size_t size) {
    void *resized = reallocarray(items, count ? count : 1, size);
    if (!resized) {
        abort();
    }
    return resized;
}

void *fake_allocate(size_t bytes) {
    return memset(fake_resize(NULL, bytes, 1), 0, bytes);
}

CUresult fake_violation(CUresult result, const char *format, ...) {
    ++violations;
    if (tolerating) {
        return result;
    }
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fprintf(stderr, "fake driver: violation in %s: %s\n",
            fake_current_call ? fake_current_call : "a stream", cause);
    abort();
}

CUresult fake_enter(fake_entry *entry, const char *symbol, fake_needs needs) {
    if (entry->calls++ == 0) {
        snprintf(entry->name, sizeof entry->name, "%.*s", (int)strcspn(symbol, "_"), symbol);
        entry->next = entries;
        entries = entry;
    }
    fake_current_call = entry->name;
    const bool counts =
        failure.countdown && (!failure.name[0] || strcmp(failure.name, entry->name) == 0);
    failure.countdown -= counts;
    if (counts && failure.countdown == 0) {
        failure.hit = entry->name;
        return failure.result;
    }
    if (deinitialised) {
        return CUDA_ERROR_DEINITIALIZED;
    }
    if (fake_in_host_function) {
        return fake_violation(CUDA_ERROR_NOT_PERMITTED, "a host function may not call CUDA");
    }
    if (needs >= FAKE_INIT && !fake_initialised) {
        return CUDA_ERROR_NOT_INITIALIZED;
    }
    if (needs >= FAKE_CONTEXT) {
        FAKE_TRY(fake_context_check(fake_current()));
    }
    return needs == FAKE_UNSAFE ? fake_capture_check_unsafe() : CUDA_SUCCESS;
}

void fake_fail(const char *name, uint64_t nth, CUresult result) {
    FAKE_LOCK();
    snprintf(failure.name, sizeof failure.name, "%s", name ? name : "");
    failure.countdown = nth;
    failure.result = result;
    failure.hit = NULL;
}

const char *fake_failed(void) {
    FAKE_LOCK();
    return failure.hit;
}

uint64_t fake_calls(const char *name) {
    FAKE_LOCK();
    uint64_t calls = 0;
    for (const fake_entry *entry = entries; entry; entry = entry->next) {
        calls += !name || strcmp(name, entry->name) == 0 ? entry->calls : 0;
    }
    return calls;
}

void fake_tolerate(bool tolerant) {
    FAKE_LOCK();
    tolerating = tolerant;
}

uint64_t fake_violations(void) {
    FAKE_LOCK();
    return violations;
}

static void deinitialise(void) {
    if (!fake_forked) {
        FAKE_LOCK();
        deinitialised = true;
    }
}

static void note_fork(void) {
    fake_forked = true;
}

static void add_device(int index) {
    const fake_hardware hardware = fake_hardware_of(index);
    fake_contexts[fake_device_count] = (struct CUctx_st){.ordinal = fake_device_count,
                                                         .index = index,
                                                         .hardware = hardware,
                                                         .granularity = 2 << 20,
                                                         .total_bytes = hardware.gibibytes << 30};
    ++fake_device_count;
}

/* As in NVIDIA's driver, the list ends at the first entry that names no GPU. */
static void find_devices(void) {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (list = list ? list : "0,1,2,3"; fake_device_count < FAKE_DEVICES;) {
        char *end;
        const long index = strtol(list, &end, 10);
        if (end == list || index < 0 || index >= FAKE_DEVICES) {
            break;
        }
        add_device((int)index);
        list = end + (*end == ',');
    }
}

CUresult cuInit(unsigned flags) {
    FAKE_ENTER(FAKE_NOTHING);
    FAKE_REQUIRE(flags == 0);
    if (fake_initialised) {
        return CUDA_SUCCESS;
    }
    find_devices();
    if (fake_device_count == 0) {
        return CUDA_ERROR_NO_DEVICE;
    }
    fake_initialised = true;
    pthread_atfork(NULL, NULL, note_fork);
    atexit(deinitialise);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    FAKE_ENTER(FAKE_NOTHING);
    FAKE_REQUIRE(version);
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}
