// Buffers of each kind. bench_pools holds device memory against other libraries' pools as well.
#include "rig.h"

#include <cstdlib>
#include <cstring>

namespace {

struct Size {
    const char *name;
    size_t bytes;
};

cul_status pair(size_t bytes, cul_memory_kind memory, bool shareable = false) {
    const cul_buffer_options options = {sizeof options, memory, shareable, nullptr};
    cul_buffer buffer;
    CUL_TRY(cul_buffer_create(rig.stream, bytes, &options, &buffer));
    return cul_buffer_release(buffer);
}

cul_status their_pair(size_t bytes) {
    CUdeviceptr address;
    CUL_TRY(cul_cuMemAllocAsync(&address, bytes, rig.native));
    return cul_cuMemFreeAsync(address, rig.native);
}

void sweep_kinds(const Size &size) {
    const size_t bytes = size.bytes;
    CUdeviceptr address;
    // The driver is slower to make a process's only managed allocation. Culvert frees late, so
    // without this one the peer alone would never pay for that.
    CUdeviceptr other;
    CUL_CHECK(cul_cuMemAllocManaged(&other, 1, CU_MEM_ATTACH_GLOBAL));
    compare(
        Name("alloc.device.%s", size.name), "cuMemAllocAsync",
        [&] { return pair(bytes, CUL_MEMORY_DEVICE); }, [&] { return their_pair(bytes); });
    compare(
        Name("alloc.pinned.%s", size.name), "cuMemHostAlloc",
        [&] { return pair(bytes, CUL_MEMORY_PINNED); },
        [&] {
            void *host;
            CUL_TRY(cul_cuMemHostAlloc(&host, bytes, CU_MEMHOSTALLOC_PORTABLE));
            return cul_cuMemFreeHost(host);
        });
    compare(
        Name("alloc.managed.%s", size.name), "cuMemAllocManaged",
        [&] { return pair(bytes, CUL_MEMORY_MANAGED); },
        [&] {
            CUL_TRY(cul_cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
            return cul_cuMemFree(address);
        },
        {20});
    compare(
        Name("alloc.shareable.%s", size.name), "cuMemAlloc",
        [&] { return pair(bytes, CUL_MEMORY_DEVICE, true); },
        [&] {
            CUL_TRY(cul_cuMemAlloc(&address, bytes));
            return cul_cuMemFree(address);
        },
        {20});
    void *host = std::malloc(bytes);
    if (host == nullptr) {
        std::abort();
    }
    std::memset(host, 1, bytes);
    compare(
        Name("alloc.register.%s", size.name), "cuMemHostRegister",
        [&] {
            cul_buffer buffer;
            CUL_TRY(cul_buffer_register(rig.gpu, host, bytes, nullptr, nullptr, &buffer));
            return cul_buffer_release(buffer);
        },
        [&] {
            CUL_TRY(cul_cuMemHostRegister(host, bytes, CU_MEMHOSTREGISTER_PORTABLE));
            return cul_cuMemHostUnregister(host);
        },
        {20});
    std::free(host);
    CUL_CHECK(cul_cuMemFree(other));
    CUL_CHECK(cul_device_wait(rig.gpu));
}

// A producer stream fills each buffer, and hands it to the consumer, which is its last user.
void compare_handover(const Size &size) {
    const cul_stream producer = new_stream();
    CUstream their_producer = new_native_stream();
    CUevent event;
    CUL_CHECK(cul_cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    compare(
        Name("alloc.across_streams.%s", size.name), "cuMemAllocAsync",
        [&] {
            cul_buffer buffer;
            CUL_TRY(cul_buffer_create(producer, size.bytes, nullptr, &buffer));
            const cul_span first = cul_span_of(buffer, CUL_U8, 0, 1);
            CUL_TRY(cul_memset(producer, first, 1));
            CUL_TRY(cul_stream_wait_stream(rig.stream, producer));
            CUL_TRY(cul_memset(rig.stream, first, 2));
            return cul_buffer_release(buffer);
        },
        [&] {
            CUdeviceptr address;
            CUL_TRY(cul_cuMemAllocAsync(&address, size.bytes, their_producer));
            CUL_TRY(cul_cuMemsetD8Async(address, 1, 1, their_producer));
            CUL_TRY(cul_cuEventRecord(event, their_producer));
            CUL_TRY(cul_cuStreamWaitEvent(rig.native, event, 0));
            CUL_TRY(cul_cuMemsetD8Async(address, 2, 1, rig.native));
            return cul_cuMemFreeAsync(address, rig.native);
        },
        {30});
    CUL_CHECK(cul_stream_release(producer));
    CUL_CHECK(cul_cuStreamDestroy(their_producer));
    CUL_CHECK(cul_cuEventDestroy(event));
}

void compare_growth(const Size &size, CUmemoryPool pool) {
    compare(
        Name("alloc.grow_trim.%s", size.name), "cuMemAllocAsync and cuMemPoolTrimTo",
        [&] {
            CUL_TRY(pair(size.bytes, CUL_MEMORY_DEVICE));
            return cul_pool_trim(rig.gpu, CUL_MEMORY_DEVICE, 0);
        },
        [&] {
            CUL_TRY(their_pair(size.bytes));
            CUL_TRY(cul_cuStreamSynchronize(rig.native));
            return cul_cuMemPoolTrimTo(pool, 0);
        });
}

cul_status their_prefetch(CUdeviceptr address, size_t bytes, bool to_host) {
#if CUDA_VERSION >= 13000
    CUmemLocation location = {};
    location.type = to_host ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE;
    return cul_cuMemPrefetchAsync(address, bytes, location, 0, rig.native);
#else
    return cul_cuMemPrefetchAsync(address, bytes, to_host ? CU_DEVICE_CPU : 0, rig.native);
#endif
}

void sweep_others() {
    compare(
        "alloc.pitched.33x65x129", "cuMemAllocAsync",
        [] {
            cul_pitched array;
            CUL_TRY(cul_buffer_create_pitched(rig.stream, CUL_F32, {129, 65, 33}, nullptr, &array));
            return cul_buffer_release(array.row.buffer);
        },
        [] { return their_pair(1024 * 65 * 33); });

    constexpr size_t bytes = 300001;
    const cul_buffer_options options = {sizeof options, CUL_MEMORY_MANAGED, false, nullptr};
    cul_buffer buffer;
    CUL_CHECK(cul_buffer_create(rig.stream, bytes, &options, &buffer));
    const cul_span span = cul_span_of(buffer, CUL_U8, 0, bytes);
    const CUdeviceptr address = address_of(buffer);
    compare(
        "copy.prefetch_there_and_back.300kB", "cuMemPrefetchAsync",
        [&] {
            CUL_TRY(cul_prefetch(rig.stream, span, CUL_LOCATION_DEVICE));
            return cul_prefetch(rig.stream, span, CUL_LOCATION_HOST);
        },
        [&] {
            CUL_TRY(their_prefetch(address, bytes, false));
            return their_prefetch(address, bytes, true);
        },
        {20});
    CUL_CHECK(cul_buffer_release(buffer));
}

} // namespace

void sweep_buffers() {
    CUmemoryPool pool = nullptr;
    cuuint64_t keep_all = UINT64_MAX;
    expect(cul_cuDeviceGetDefaultMemPool(&pool, 0) == CUL_OK &&
               cul_cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all) ==
                   CUL_OK,
           "alloc", "the driver has no pool");
    const Size sizes[] = {{"1B", 1}, {"70kB", 70001}, {"13MB", 13000001}};
    for (const Size &size : sizes) {
        sweep_kinds(size);
        compare_handover(size);
    }
    sweep_others();
    const Size growths[] = {{"13MB", 13000001}, {"200MB", 200000001}, {"1GB", 1000000001}};
    for (const Size &size : growths) {
        compare_growth(size, pool);
    }
}
