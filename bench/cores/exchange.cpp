// DLPack, adopted memory, and handles that processes share.
#include "rig.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

namespace {

constexpr char open_cell[] = "exchange.open_buffer";

struct Shared {
    cul_buffer buffer;
    cul_token token;
    CUipcMemHandle handle;
};

int sharer = -1;

Shared share(cul_stream stream) {
    const cul_buffer_options options = {sizeof options, CUL_MEMORY_DEVICE, true, nullptr};
    Shared shared = {};
    CUL_CHECK(cul_buffer_create(stream, 3000001, &options, &shared.buffer));
    CUL_CHECK(cul_buffer_share(shared.buffer, &shared.token));
    CUL_CHECK(cul_cuIpcGetMemHandle(&shared.handle, address_of(shared.buffer)));
    return shared;
}

// Shares a buffer when it is asked to, and keeps it until the socket closes.
[[noreturn]] void serve(int socket) {
    char byte;
    if (read(socket, &byte, 1) == 1) {
        cul_device_scope scope;
        CUL_CHECK(cul_device_open(0, &rig.gpu));
        CUL_CHECK(cul_device_enter(rig.gpu, &scope));
        const Shared shared = share(new_stream());
        _exit(write(socket, &shared, sizeof shared) < 0 || read(socket, &byte, 1) < 0);
    }
    _exit(0);
}

void compare_open() {
    Shared shared;
    if (write(sharer, "", 1) != 1 || read(sharer, &shared, sizeof shared) != sizeof shared) {
        expect(false, open_cell, "the other process shared nothing");
        return;
    }
    compare(
        open_cell, "cuIpcOpenMemHandle",
        [&] {
            cul_buffer buffer;
            CUL_TRY(cul_buffer_open(rig.gpu, &shared.token, &buffer));
            CUL_TRY(cul_buffer_release(buffer));
            return cul_device_wait(rig.gpu);
        },
        [&] {
            CUdeviceptr address;
            CUL_TRY(cul_cuIpcOpenMemHandle(&address, shared.handle,
                                           CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
            return cul_cuIpcCloseMemHandle(address);
        },
        {30});
    close(sharer);
    wait(nullptr);
}

void sweep_tensors() {
    CUevent event;
    CUL_CHECK(cul_cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CUstream consumer = new_native_stream();
    cul_tensor tensor = {};
    tensor.size = sizeof tensor;
    CUL_CHECK(cul_tensor_from_span(rig.counter, &tensor));
    const auto order = [&] {
        CUL_TRY(cul_cuEventRecord(event, rig.native));
        return cul_cuStreamWaitEvent(consumer, event, 0);
    };
    const auto describe = [] {
        CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
        int ordinal;
        void *value = &ordinal;
        return cul_cuPointerGetAttributes(1, &attribute, &value, rig.counter_address);
    };
    DLManagedTensorVersioned *managed;
    const auto give = [&] {
        return cul_dlpack_export(rig.stream, &tensor, reinterpret_cast<int64_t>(consumer),
                                 &managed);
    };
    compare(
        "exchange.dlpack.export", "floor: ordering two streams",
        [&] {
            CUL_TRY(give());
            cul_dlpack_delete(managed);
            return cul_status{CUL_OK};
        },
        order);
    compare(
        "exchange.dlpack.export_import", "floor: ordering two streams and a look at the pointer",
        [&] {
            cul_tensor taken;
            taken.size = sizeof taken;
            CUL_TRY(give());
            CUL_TRY(cul_dlpack_import(rig.stream, managed, &taken));
            return cul_buffer_release(taken.span.buffer);
        },
        [&] {
            CUL_TRY(order());
            return describe();
        });
    compare(
        "exchange.adopt", "floor: a look at the pointer",
        [] {
            cul_buffer buffer;
            CUL_TRY(cul_buffer_adopt(rig.gpu, reinterpret_cast<void *>(rig.counter_address), 4,
                                     nullptr, nullptr, &buffer));
            return cul_buffer_release(buffer);
        },
        describe);
    CUL_CHECK(cul_device_wait(rig.gpu));
    CUL_CHECK(cul_cuStreamDestroy(consumer));
    CUL_CHECK(cul_cuEventDestroy(event));
}

} // namespace

void start_sharer() {
    int ends[2];
    if (!bench_wanted(open_cell)) {
        return;
    }
    const pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0 ? fork() : -1;
    if (child < 0) {
        std::abort();
    }
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0) {
        serve(ends[1]);
    }
    sharer = ends[0];
}

void sweep_exchange() {
    sweep_tensors();
    Shared shared = share(rig.stream);
    const CUdeviceptr address = address_of(shared.buffer);
    compare(
        "exchange.share_buffer", "cuIpcGetMemHandle",
        [&] { return cul_buffer_share(shared.buffer, &shared.token); },
        [&] { return cul_cuIpcGetMemHandle(&shared.handle, address); });
    CUL_CHECK(cul_buffer_release(shared.buffer));
    if (sharer >= 0) {
        compare_open();
    }
}
