// Devices, streams, events and callbacks.
#include "rig.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace {

constexpr int many = 300;

void sweep_devices() {
    compare(
        "device.open_close.second_handle", "cuDevicePrimaryCtxRetain and Release",
        [] {
            cul_device gpu;
            CUL_TRY(cul_device_open(0, &gpu));
            return cul_device_close(gpu);
        },
        [] {
            CUcontext context;
            CUL_TRY(cul_cuDevicePrimaryCtxRetain(&context, 0));
            return cul_cuDevicePrimaryCtxRelease(0);
        });
    compare(
        "device.enter_leave", "cuCtxPushCurrent and Pop",
        [] {
            cul_device_scope scope;
            CUL_TRY(cul_device_enter(rig.gpu, &scope));
            return cul_device_leave(scope);
        },
        [] {
            CUcontext popped;
            CUL_TRY(cul_cuCtxPushCurrent(rig.context));
            return cul_cuCtxPopCurrent(&popped);
        });
    uint64_t free_bytes;
    size_t sizes[2];
    compare(
        "device.memory", "cuMemGetInfo",
        [&] { return cul_device_memory(rig.gpu, &free_bytes, nullptr); },
        [&] { return cul_cuMemGetInfo(&sizes[0], &sizes[1]); });
}

void compare_device_wait(const char *cell, const Kernel &kernel) {
    compare(
        cell, "cuCtxSynchronize",
        [&] {
            CUL_TRY(launch_on(rig.stream, kernel));
            return cul_device_wait(rig.gpu);
        },
        [&] {
            CUL_TRY(launch_on(rig.native, kernel));
            return cul_cuCtxSynchronize();
        });
}

void sweep_lives() {
    for (int work = 0; work < 2; work++) {
        const cul_stream_options options = {sizeof options, -1, nullptr};
        compare(
            work ? "stream.create_launch_release" : "stream.create_release.priority",
            "cuStreamCreate and cuStreamDestroy",
            [&] {
                cul_stream stream;
                CUL_TRY(cul_stream_create(rig.gpu, &options, &stream));
                CUL_TRY(work ? count_on(stream) : CUL_OK);
                return cul_stream_release(stream);
            },
            [&] {
                CUstream stream;
                CUL_TRY(cul_cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1));
                CUL_TRY(work ? count_on(stream) : CUL_OK);
                return cul_cuStreamDestroy(stream);
            },
            {20});
    }
    CUL_CHECK(cul_device_wait(rig.gpu));
}

void sweep_waits() {
    compare(
        "stream.wait.idle", "cuStreamSynchronize", [] { return cul_stream_wait(rig.stream); },
        [] { return cul_cuStreamSynchronize(rig.native); });
    compare(
        "stream.query.idle", "cuStreamQuery", [] { return cul_stream_query(rig.stream); },
        [] { return cul_cuStreamQuery(rig.native); });
    for (int timed = 0; timed < 2; timed++) {
        compare(
            timed ? "stream.wait_timeout.after_launch" : "stream.wait.after_launch",
            "cuStreamSynchronize",
            [&] {
                CUL_TRY(count_on(rig.stream));
                return timed ? cul_stream_wait_timeout(rig.stream, 10000000000)
                             : cul_stream_wait(rig.stream);
            },
            [] {
                CUL_TRY(count_on(rig.native));
                return cul_cuStreamSynchronize(rig.native);
            });
    }
    compare_device_wait("device.wait.after_launch", rig.count);
    compare_device_wait("device.wait.after_long_kernel", kernel_named("linger"));
}

void sweep_events(bool timing) {
    const char *kind = timing ? ".timing" : "";
    const cul_event_options options = {sizeof options, timing, false, nullptr};
    const unsigned flags = timing ? 0 : CU_EVENT_DISABLE_TIMING;
    cul_event ours[2];
    CUevent theirs[2];
    compare(
        Name("event.create_release%s", kind), "cuEventCreate and cuEventDestroy",
        [&] {
            CUL_TRY(cul_event_create(rig.gpu, &options, ours));
            return cul_event_release(ours[0]);
        },
        [&] {
            CUL_TRY(cul_cuEventCreate(theirs, flags));
            return cul_cuEventDestroy(theirs[0]);
        });
    for (int at = 0; at < 2; at++) {
        CUL_CHECK(cul_event_create(rig.gpu, &options, &ours[at]));
        CUL_CHECK(cul_cuEventCreate(&theirs[at], flags));
    }
    compare(
        Name("event.record%s", kind), "cuEventRecord",
        [&] { return cul_event_record(rig.stream, ours[0]); },
        [&] { return cul_cuEventRecord(theirs[0], rig.native); });
    compare(
        Name("event.query%s", kind), "cuEventQuery", [&] { return cul_event_query(ours[0]); },
        [&] { return cul_cuEventQuery(theirs[0]); });
    compare(
        Name("event.%s.after_launch", timing ? "elapsed" : "wait"),
        timing ? "cuEventElapsedTime" : "cuEventSynchronize",
        [&] {
            double seconds;
            CUL_TRY(timing ? cul_event_record(rig.stream, ours[0]) : CUL_OK);
            CUL_TRY(count_on(rig.stream));
            CUL_TRY(cul_event_record(rig.stream, ours[1]));
            return timing ? cul_event_elapsed(ours[0], ours[1], &seconds) : cul_event_wait(ours[1]);
        },
        [&] {
            float milliseconds;
            CUL_TRY(timing ? cul_cuEventRecord(theirs[0], rig.native) : CUL_OK);
            CUL_TRY(count_on(rig.native));
            CUL_TRY(cul_cuEventRecord(theirs[1], rig.native));
            CUL_TRY(cul_cuEventSynchronize(theirs[1]));
            return timing ? cul_cuEventElapsedTime(&milliseconds, theirs[0], theirs[1]) : CUL_OK;
        });
    for (int at = 0; at < 2; at++) {
        CUL_CHECK(cul_event_release(ours[at]));
        CUL_CHECK(cul_cuEventDestroy(theirs[at]));
    }
}

void sweep_orders() {
    const cul_stream other = new_stream();
    CUstream their_other = new_native_stream();
    cul_event event;
    CUevent their_event;
    CUL_CHECK(cul_event_create(rig.gpu, nullptr, &event));
    CUL_CHECK(cul_cuEventCreate(&their_event, CU_EVENT_DISABLE_TIMING));
    const auto theirs = [&] {
        CUL_TRY(count_on(their_other));
        CUL_TRY(cul_cuEventRecord(their_event, their_other));
        return cul_cuStreamWaitEvent(rig.native, their_event, 0);
    };
    compare(
        "stream.wait_stream.after_launch", "cuStreamWaitEvent",
        [&] {
            CUL_TRY(count_on(other));
            return cul_stream_wait_stream(rig.stream, other);
        },
        theirs);
    compare(
        "stream.wait_event.after_launch", "cuStreamWaitEvent",
        [&] {
            CUL_TRY(count_on(other));
            CUL_TRY(cul_event_record(other, event));
            return cul_stream_wait_event(rig.stream, event);
        },
        theirs);
    compare(
        "stream.borrow_launch_release", "cuLaunchKernel",
        [&] {
            cul_stream borrowed;
            CUL_TRY(cul_stream_borrow(rig.gpu, rig.native, &borrowed));
            CUL_TRY(count_on(borrowed));
            return cul_stream_release(borrowed);
        },
        [] { return count_on(rig.native); });
    CUL_CHECK(cul_event_release(event));
    CUL_CHECK(cul_stream_release(other));
    CUL_CHECK(cul_cuEventDestroy(their_event));
    CUL_CHECK(cul_cuStreamDestroy(their_other));
}

void do_nothing(void *) {}

cul_status poll_and_close(int fd) {
    pollfd watched = {fd, POLLIN, 0};
    const int ready = poll(&watched, 1, 10000);
    close(fd);
    return ready == 1 ? CUL_OK : CUL_TIMED_OUT;
}

void sweep_callbacks() {
    const auto theirs = [](int count) {
        for (int at = 0; at < count; at++) {
            CUL_TRY(cul_cuLaunchHostFunc(rig.native, do_nothing, nullptr));
        }
        return cul_cuStreamSynchronize(rig.native);
    };
    for (int count = 1; count <= 30; count *= 30) {
        const Timing timing = {30, static_cast<double>(count)};
        compare(
            Name("callback.stream.%d", count), "cuLaunchHostFunc",
            [&] {
                for (int at = 0; at < count; at++) {
                    CUL_TRY(cul_stream_callback(
                        rig.stream, [](cul_status, void *) {}, nullptr, nullptr));
                }
                CUL_TRY(cul_stream_wait(rig.stream));
                return cul_callbacks_wait(CUL_FOREVER);
            },
            [&] { return theirs(count); }, timing);
        compare(
            Name("callback.host_function.%d", count), "cuLaunchHostFunc",
            [&] {
                for (int at = 0; at < count; at++) {
                    CUL_TRY(cul_launch_host(rig.stream, do_nothing, nullptr, nullptr));
                }
                return cul_stream_wait(rig.stream);
            },
            [&] { return theirs(count); }, timing);
    }
    compare(
        "callback.descriptor", "cuLaunchHostFunc and an eventfd",
        [] {
            int32_t fd;
            CUL_TRY(cul_stream_completion_fd(rig.stream, &fd));
            return poll_and_close(fd);
        },
        [] {
            static int fd;
            fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
            CUL_TRY(
                cul_cuLaunchHostFunc(rig.native, [](void *) { eventfd_write(fd, 1); }, nullptr));
            return poll_and_close(fd);
        },
        {30});
}

void sweep_many() {
    cul_stream ours[many];
    CUstream theirs[many];
    const auto make_ours = [&] {
        for (cul_stream &stream : ours) {
            stream = new_stream();
        }
    };
    const auto make_theirs = [&] {
        for (CUstream &stream : theirs) {
            stream = new_native_stream();
        }
    };
    const auto each = [](auto &streams, auto action) -> cul_status {
        for (auto stream : streams) {
            CUL_TRY(action(stream));
        }
        return CUL_OK;
    };
    const auto launch = [](auto stream) { return count_on(stream); };
    compare(
        Name("stream.create_release.%d_at_once", many), "cuStreamCreate and cuStreamDestroy",
        [&] {
            make_ours();
            return each(ours, cul_stream_release);
        },
        [&] {
            make_theirs();
            return each(theirs, cul_cuStreamDestroy);
        },
        {20, many});
    make_ours();
    make_theirs();
    compare(
        Name("launch.over_%d_streams", many), "cuLaunchKernel",
        [&] {
            CUL_TRY(each(ours, launch));
            return each(ours, cul_stream_wait);
        },
        [&] {
            CUL_TRY(each(theirs, launch));
            return each(theirs, cul_cuStreamSynchronize);
        },
        {30, many});
    compare_device_wait(Name("device.wait.%d_idle_streams", many), rig.count);
    CUL_CHECK(each(ours, cul_stream_release));
    CUL_CHECK(each(theirs, cul_cuStreamDestroy));
}

} // namespace

void sweep_streams() {
    sweep_devices();
    sweep_waits();
    sweep_events(false);
    sweep_events(true);
    sweep_orders();
    sweep_callbacks();
    sweep_lives();
    sweep_many();
}
