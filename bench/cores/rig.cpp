#include "rig.h"

#include <cstdarg>
#include <cstdio>

Rig rig;

const char kernel_source[] = R"(
#define X4(name) int *name##0, int *name##1, int *name##2, int *name##3
#define X16(name) X4(name##0), X4(name##1), X4(name##2), X4(name##3)
#define X64(name) X16(name##0), X16(name##1), X16(name##2), X16(name##3)
struct large { char bytes[3001]; };
extern "C" {
__device__ int table[100];
__global__ void count(unsigned *n) { ++*n; }
__global__ void linger(unsigned *) { for (long long start = clock64(); clock64() - start < 400000;) {} }
__global__ void take0() {}
__global__ void take4(X4(a)) {}
__global__ void take17(X16(a), int *b) {}
__global__ void take64(X64(a)) {}
__global__ void take192(X64(a), X64(b), X64(c)) {}
__global__ void take_large(large a) {}
})";

Name::Name(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
}

Kernel kernel_named(const char *name) {
    Kernel kernel;
    CUL_CHECK(cul_module_get_kernel(rig.module, name, &kernel.ours));
    CUL_CHECK(cul_kernel_native(kernel.ours, &kernel.theirs));
    return kernel;
}

CUdeviceptr address_of(cul_buffer buffer) {
    void *address;
    CUL_CHECK(cul_buffer_address(buffer, &address));
    return reinterpret_cast<CUdeviceptr>(address);
}

CUstream new_native_stream() {
    CUstream stream;
    CUL_CHECK(cul_cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

cul_stream new_stream() {
    cul_stream stream;
    CUL_CHECK(cul_stream_create(rig.gpu, nullptr, &stream));
    return stream;
}

void rig_open() {
    CUL_CHECK(cul_device_open(0, &rig.gpu));
    CUL_CHECK(cul_device_native(rig.gpu, &rig.context));
    CUL_CHECK(cul_cuCtxSetCurrent(rig.context));
    rig.stream = new_stream();
    rig.native = new_native_stream();

    cul_device_properties properties = {};
    properties.size = sizeof properties;
    CUL_CHECK(cul_device_get_properties(rig.gpu, &properties));
    cul_compile_options options = {};
    options.size = sizeof options;
    options.capability = properties.capability;
    CUL_CHECK(cul_image_compile(kernel_source, &options, &rig.image, nullptr));
    CUL_CHECK(cul_module_load_image(rig.gpu, rig.image, nullptr, &rig.module));
    rig.count = kernel_named("count");

    cul_buffer buffer;
    CUL_CHECK(cul_buffer_create(rig.stream, sizeof(uint32_t), nullptr, &buffer));
    rig.counter = cul_span_of(buffer, CUL_U32, 0, 1);
    rig.counter_address = address_of(buffer);
}

void rig_close() {
    CUL_CHECK(cul_image_release(rig.image));
    CUL_CHECK(cul_cuStreamDestroy(rig.native));
    CUL_CHECK(cul_device_close(rig.gpu));
}

void expect(bool good, const char *cell, const char *problem) {
    if (!good) {
        std::fprintf(stderr, "%s: %s\n", cell, problem);
        rig.failed = true;
    }
}

bool compare(const char *cell, const char *reference, Call ours, Call theirs, Timing timing) {
    if (!bench_wanted(cell)) {
        return false;
    }
    bool good = true;
    const auto note = [&](cul_status status) { good &= status == CUL_OK; };
    const auto wait = [&] {
        note(cul_stream_wait(rig.stream));
        note(cul_cuStreamSynchronize(rig.native));
    };
    auto our_side = bench_side_of([&] { note(ours()); }, wait);
    auto their_side = bench_side_of([&] { note(theirs()); }, wait);
    const bench_side sides[] = {our_side, their_side};
    double us[2];
    bench_turns(timing.budget_ms, 2, sides, us);
    if (good) {
        bench_report(cell, us[0] / timing.operations, us[1] / timing.operations, reference);
    } else {
        char message[256];
        cul_last_message(message, sizeof message);
        expect(false, cell, message);
    }
    return good;
}
