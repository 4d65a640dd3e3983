#include "rig/rig.h"

#include "fake/fake.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { GATES = 4096 };

static const char kernels[] = ".version 7.0\n"
                              ".target sm_75\n"
                              ".address_size 64\n"
                              ".visible .entry gate(.param .u64 flag) {\n"
                              "    .reg .u64 %address, %deadline, %now;\n"
                              "    .reg .u32 %open;\n"
                              "    .reg .pred %stay;\n"
                              "    ld.param.u64 %address, [flag];\n"
                              "    mov.u64 %deadline, %globaltimer;\n"
                              "    add.u64 %deadline, %deadline, 3000000000;\n"
                              "again:\n"
                              "    nanosleep.u32 1000;\n"
                              "    ld.volatile.global.u32 %open, [%address];\n"
                              "    mov.u64 %now, %globaltimer;\n"
                              "    setp.eq.u32 %stay, %open, 0;\n"
                              "    setp.lt.and.u64 %stay, %now, %deadline, %stay;\n"
                              "    @%stay bra again;\n"
                              "    ret;\n"
                              "}\n"
                              ".visible .entry fault() {\n"
                              "    trap;\n"
                              "}\n";

static atomic_uint gate_count;
static _Atomic uint64_t holds[GATES];
/* Registered, and not allocated by the driver, so that it outlives a reset. */
static _Alignas(4096) atomic_uint flags[GATES];

/* For a real GPU. Both kernels load at once, since loading one behind a gate would never end. */
static void launch(CUstream stream, bool trap, unsigned gate) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static unsigned long long loaded_in;
    static bool loaded;
    static CUfunction functions[2];
    static CUdeviceptr device_flags;

    CUcontext context;
    unsigned long long id;
    CUL_CHECK(cul_cuStreamGetCtx(stream, &context));
    CUL_CHECK(cul_cuCtxGetId(context, &id));
    CUL_CHECK(cul_cuCtxPushCurrent(context));
    pthread_mutex_lock(&lock);
    if (!loaded || loaded_in != id) {
        CUmodule module;
        CUL_CHECK(cul_cuModuleLoadData(&module, kernels));
        CUL_CHECK(cul_cuModuleGetFunction(&functions[0], module, "gate"));
        CUL_CHECK(cul_cuModuleGetFunction(&functions[1], module, "fault"));
        CUL_CHECK(cul_cuMemHostRegister(flags, sizeof flags, CU_MEMHOSTREGISTER_DEVICEMAP));
        CUL_CHECK(cul_cuMemHostGetDevicePointer(&device_flags, flags, 0));
        loaded = true;
        loaded_in = id;
    }
    CUdeviceptr flag = device_flags + gate * sizeof *flags;
    void *arguments[] = {&flag};
    CUL_CHECK(cul_cuLaunchKernel(functions[trap], 1, 1, 1, 1, 1, 1, 0, stream,
                                 trap ? NULL : arguments, NULL));
    pthread_mutex_unlock(&lock);
    CUL_CHECK(cul_cuCtxPopCurrent(NULL));
}

test_gate test_gate_close_native(CUstream stream) {
    const test_gate gate = {gate_count++};
    TEST_ASSERT(gate.index < GATES);
    if (test_on_fake()) {
        holds[gate.index] = fake()->hold(stream);
    } else {
        launch(stream, false, gate.index);
    }
    return gate;
}

test_gate test_gate_close(cul_stream stream) {
    cul_device device;
    cul_stream helper;
    CUL_CHECK(cul_stream_device(stream, &device));
    CUL_CHECK(cul_stream_create(device, NULL, &helper));
    const test_gate gate = test_gate_close_native(test_native(helper));
    CUL_CHECK(cul_stream_wait_stream(stream, helper));
    CUL_CHECK(cul_stream_release(helper));
    return gate;
}

void test_gate_open(test_gate gate) {
    if (test_on_fake()) {
        fake()->let_go(holds[gate.index]);
    } else {
        flags[gate.index] = 1;
    }
}

static void *open_later(void *packed) {
    test_sleep((int)((uintptr_t)packed / GATES));
    test_gate_open((test_gate){(unsigned)((uintptr_t)packed % GATES)});
    return NULL;
}

void test_gate_open_after(test_gate gate, int milliseconds) {
    pthread_t thread;
    void *packed = (void *)((uintptr_t)milliseconds * GATES + gate.index);
    TEST_ASSERT(pthread_create(&thread, NULL, open_later, packed) == 0);
    pthread_detach(thread);
}

void test_gates_open_all(void) {
    for (unsigned i = 0; i < gate_count; ++i) {
        test_gate_open((test_gate){i});
    }
}

void test_fault(cul_stream stream) {
    if (test_on_fake()) {
        fake()->fault(test_native(stream));
    } else {
        launch(test_native(stream), true, 0);
    }
}

static CUdevice device_at(int ordinal) {
    CUdevice device;
    CUL_CHECK(cul_cuInit(0));
    CUL_CHECK(cul_cuDeviceGet(&device, ordinal));
    return device;
}

void test_reset(int ordinal) {
    CUL_CHECK(cul_cuDevicePrimaryCtxReset(device_at(ordinal)));
}

CUcontext test_retain(int ordinal) {
    CUcontext context;
    CUL_CHECK(cul_cuDevicePrimaryCtxRetain(&context, device_at(ordinal)));
    return context;
}

bool test_context_is_active(int ordinal) {
    unsigned context_flags;
    int active;
    CUL_CHECK(cul_cuDevicePrimaryCtxGetState(device_at(ordinal), &context_flags, &active));
    return active;
}

CUstream test_native(cul_stream stream) {
    CUstream native;
    CUL_CHECK(cul_stream_native(stream, &native));
    return native;
}

bool test_is_readable(int fd, int milliseconds) {
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    return poll(&watched, 1, milliseconds) == 1 && watched.revents & POLLIN;
}

void test_sleep(int milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}

double test_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
