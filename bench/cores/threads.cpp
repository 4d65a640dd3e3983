// Threads that work at once, each on a stream of its own. A figure is wall time over all their
// calls.
#include "rig.h"

#include <pthread.h>

#include <cstdlib>
#include <cstring>

namespace {

constexpr int most_threads = 12;
constexpr size_t largest = 3000001;

struct Lane {
    cul_stream stream;
    CUstream native;
    cul_buffer buffer;
    CUdeviceptr address;
    void *host;
    pthread_t thread;
    cul_status status;
};

using Step = cul_status (*)(Lane &lane, size_t bytes);

struct Case {
    const char *name;
    const char *reference;
    size_t bytes;
    int calls;
    Step ours;
    Step theirs;
};

cul_status upload(Lane &lane, size_t bytes) {
    return cul_upload(lane.stream, cul_span_of(lane.buffer, CUL_U8, 0, bytes), lane.host);
}

cul_status their_upload(Lane &lane, size_t bytes) {
    CUL_TRY(cul_cuMemcpyHtoDAsync(lane.address, lane.host, bytes, lane.native));
    return cul_cuStreamSynchronize(lane.native);
}

cul_status download(Lane &lane, size_t bytes) {
    return cul_download(lane.stream, lane.host, cul_span_of(lane.buffer, CUL_U8, 0, bytes));
}

cul_status their_download(Lane &lane, size_t bytes) {
    CUL_TRY(cul_cuMemcpyDtoHAsync(lane.host, lane.address, bytes, lane.native));
    return cul_cuStreamSynchronize(lane.native);
}

constexpr Case cases[] = {
    {"launch", "cuLaunchKernel", 0, 100, [](Lane &lane, size_t) { return count_on(lane.stream); },
     [](Lane &lane, size_t) { return count_on(lane.native); }},
    {"upload.5000B", "cuMemcpyAsync and a wait", 5000, 50, upload, their_upload},
    {"upload.3MB", "cuMemcpyAsync and a wait", largest, 4, upload, their_upload},
    {"download.5000B", "cuMemcpyAsync and a wait", 5000, 50, download, their_download},
    {"download.3MB", "cuMemcpyAsync and a wait", largest, 4, download, their_download},
    {"event.create_record_release", "cuEventRecord", 0, 300,
     [](Lane &lane, size_t) {
         cul_event event;
         CUL_TRY(cul_event_create(rig.gpu, nullptr, &event));
         CUL_TRY(cul_event_record(lane.stream, event));
         return cul_event_release(event);
     },
     [](Lane &lane, size_t) {
         CUevent event;
         CUL_TRY(cul_cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
         CUL_TRY(cul_cuEventRecord(event, lane.native));
         return cul_cuEventDestroy(event);
     }}};

Lane lanes[most_threads];

// The threads live through a whole sweep, and meet the main one before and after each round.
struct {
    pthread_barrier_t barrier;
    const Case *current;
    bool ours;
} team;

cul_status run_round(Lane &lane) {
    for (int call = 0; call < team.current->calls; call++) {
        CUL_TRY((team.ours ? team.current->ours : team.current->theirs)(lane, team.current->bytes));
    }
    return team.ours ? cul_stream_wait(lane.stream) : cul_cuStreamSynchronize(lane.native);
}

void *serve(void *data) {
    Lane &lane = *static_cast<Lane *>(data);
    CUL_CHECK(cul_cuCtxSetCurrent(rig.context));
    for (;;) {
        pthread_barrier_wait(&team.barrier);
        if (team.current == nullptr) {
            return nullptr;
        }
        lane.status = run_round(lane);
        pthread_barrier_wait(&team.barrier);
    }
}

void sweep_team(int threads) {
    pthread_barrier_init(&team.barrier, nullptr, threads + 1);
    for (int at = 0; at < threads; at++) {
        if (pthread_create(&lanes[at].thread, nullptr, serve, &lanes[at]) != 0) {
            std::abort();
        }
    }
    const auto round = [&](bool ours) -> cul_status {
        team.ours = ours;
        pthread_barrier_wait(&team.barrier);
        pthread_barrier_wait(&team.barrier);
        for (int at = 0; at < threads; at++) {
            CUL_TRY(lanes[at].status);
        }
        return CUL_OK;
    };
    for (const Case &each : cases) {
        team.current = &each;
        compare(
            Name("threads.%d.%s", threads, each.name), each.reference, [&] { return round(true); },
            [&] { return round(false); }, {50, static_cast<double>(threads * each.calls)});
    }
    team.current = nullptr;
    pthread_barrier_wait(&team.barrier);
    for (int at = 0; at < threads; at++) {
        pthread_join(lanes[at].thread, nullptr);
    }
    pthread_barrier_destroy(&team.barrier);
}

} // namespace

void sweep_threads() {
    for (Lane &lane : lanes) {
        lane.stream = new_stream();
        lane.native = new_native_stream();
        CUL_CHECK(cul_buffer_create(lane.stream, largest, nullptr, &lane.buffer));
        lane.address = address_of(lane.buffer);
        if ((lane.host = std::malloc(largest)) == nullptr) {
            std::abort();
        }
        std::memset(lane.host, 1, largest);
    }
    sweep_team(3);
    sweep_team(most_threads);
    for (const Lane &lane : lanes) {
        CUL_CHECK(cul_buffer_release(lane.buffer));
        CUL_CHECK(cul_stream_release(lane.stream));
        CUL_CHECK(cul_cuStreamDestroy(lane.native));
        std::free(lane.host);
    }
}
