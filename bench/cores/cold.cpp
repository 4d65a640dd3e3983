// The first call of each kind in a new process.
#include "rig.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

namespace {

constexpr int processes = 3;
constexpr size_t small = 5000;
constexpr size_t large = 7000001;

const struct {
    const char *cell;
    const char *reference;
} steps[] = {{"first_call.device", "cuInit and cuDevicePrimaryCtxRetain"},
             {"first_call.stream", "cuStreamCreate"},
             {"first_call.alloc.7MB", "cuMemAlloc"},
             {"first_call.upload.5000B", "cuMemcpyAsync and a wait"},
             {"first_call.download.5000B", "cuMemcpyAsync and a wait"},
             {"first_call.upload.7MB", "cuMemcpyAsync and a wait"},
             {"first_call.download.7MB", "cuMemcpyAsync and a wait"}};

constexpr size_t step_count = sizeof steps / sizeof *steps;
char host[large];

struct Laps {
    double *next;
    double start = bench_now_us();

    void operator()(cul_status status) {
        CUL_CHECK(status);
        const double now = bench_now_us();
        *next = now - start;
        next += processes;
        start = now;
    }
};

void run_ours(Laps lap) {
    cul_device gpu;
    cul_stream stream;
    cul_buffer buffer;
    lap(cul_device_open(0, &gpu));
    lap(cul_stream_create(gpu, nullptr, &stream));
    lap(cul_buffer_create(stream, large, nullptr, &buffer));
    const size_t sizes[] = {small, large};
    for (const size_t bytes : sizes) {
        lap(cul_upload(stream, cul_span_of(buffer, CUL_U8, 0, bytes), host));
        lap(cul_download(stream, host, cul_span_of(buffer, CUL_U8, 0, bytes)));
    }
}

void run_theirs(Laps lap) {
    CUcontext context;
    CUstream stream;
    CUdeviceptr address;
    CUL_CHECK(cul_cuInit(0));
    CUL_CHECK(cul_cuDevicePrimaryCtxRetain(&context, 0));
    lap(cul_cuCtxSetCurrent(context));
    lap(cul_cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    lap(cul_cuMemAlloc(&address, large));
    const size_t sizes[] = {small, large};
    for (const size_t bytes : sizes) {
        CUL_CHECK(cul_cuMemcpyHtoDAsync(address, host, bytes, stream));
        lap(cul_cuStreamSynchronize(stream));
        CUL_CHECK(cul_cuMemcpyDtoHAsync(host, address, bytes, stream));
        lap(cul_cuStreamSynchronize(stream));
    }
}

bool run_in_child(void (*run)(Laps), double *times) {
    const pid_t child = fork();
    if (child == 0) {
        std::memset(host, 1, sizeof host);
        run({times});
        _exit(0);
    }
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

} // namespace

void sweep_cold() {
    bool wanted = false;
    for (const auto &step : steps) {
        wanted |= bench_wanted(step.cell);
    }
    if (!wanted) {
        return;
    }
    using Times = double[2][step_count][processes];
    void *shared =
        mmap(nullptr, sizeof(Times), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Times &times = *static_cast<Times *>(shared);
    bool good = shared != MAP_FAILED;
    for (int at = 0; good && at < processes; at++) {
        good =
            run_in_child(run_theirs, &times[1][0][at]) && run_in_child(run_ours, &times[0][0][at]);
    }
    expect(good, "first_call", "a process failed");
    for (size_t at = 0; good && at < step_count; at++) {
        if (bench_wanted(steps[at].cell)) {
            bench_report(steps[at].cell, bench_median(times[0][at], processes),
                         bench_median(times[1][at], processes), steps[at].reference);
        }
    }
    munmap(shared, sizeof(Times));
}
