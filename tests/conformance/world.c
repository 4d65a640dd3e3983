#include "conformance/conformance.h"
#include "module/sample.h"

CUmemAllocationProp page_properties(void) {
    return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
}

cul_status map_page(CUdeviceptr address) {
    const CUmemAllocationProp properties = page_properties();
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle page;
    CUL_TRY(cul_cuMemCreate(&page, PAGE, &properties, 0));
    CUL_TRY(cul_cuMemMap(address, PAGE, 0, page, 0));
    CUL_TRY(cul_cuMemRelease(page));
    return cul_cuMemSetAccess(address, PAGE, &access, 1);
}

cul_status launch_store(const world *in, unsigned threads, unsigned shared_bytes) {
    const CUlaunchConfig config = {1, 1, 1, threads, 1, 1, shared_bytes, in->stream, NULL, 0};
    void *arguments[] = {(void *)&in->plain, &(unsigned){1}};
    return cul_cuLaunchKernelEx(&config, in->function, arguments, NULL);
}

CUDA_MEMCPY3D flat_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = from,
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = to,
                           .WidthInBytes = bytes,
                           .Height = 1,
                           .Depth = 1};
}

static void make_memory(world *made) {
    static _Alignas(4096) char host[PAGE];
    CUL_CHECK(cul_cuMemAlloc(&made->plain, PAGE));
    CUL_CHECK(cul_cuMemAddressReserve(&made->reservation, 2 * PAGE, 0, 0, 0));
    CUL_CHECK(map_page(made->mapped = made->reservation));
    CUL_CHECK(cul_cuMemAllocManaged(&made->managed, PAGE, CU_MEM_ATTACH_GLOBAL));
    CUL_CHECK(cul_cuMemHostAlloc(&made->pinned, PAGE, CU_MEMHOSTALLOC_DEVICEMAP));
    CUL_CHECK(cul_cuMemHostRegister(made->registered = host, PAGE, CU_MEMHOSTREGISTER_DEVICEMAP));
}

world world_make(void) {
    world made = {.context = current_context()};
    CUgraphNode node;
    make_memory(&made);
    CUL_CHECK(cul_cuStreamCreate(&made.stream, CU_STREAM_NON_BLOCKING));
    CUL_CHECK(cul_cuStreamCreate(&made.other, CU_STREAM_NON_BLOCKING));
    CUL_CHECK(cul_cuLibraryLoadData(&made.library, sample_ptx, NULL, NULL, 0, NULL, NULL, 0));
    CUL_CHECK(cul_cuLibraryGetKernel(&made.kernel, made.library, "store"));
    CUL_CHECK(cul_cuKernelGetFunction(&made.function, made.kernel));
    CUL_CHECK(cul_cuGraphCreate(&made.graph, 0));
    CUL_CHECK(cul_cuGraphAddEmptyNode(&node, made.graph, NULL, 0));
    CUL_CHECK(cul_cuGraphInstantiateWithFlags(&made.executable, made.graph, 0));
    /* The driver loads its own kernel for a memset at the first one. */
    CUL_CHECK(cul_cuMemsetD8Async(made.plain, 0, 16, made.stream));
    CUL_CHECK(launch_store(&made, 1, 0));
    CUL_CHECK(cul_cuEventCreate(&made.event, 0));
    CUL_CHECK(cul_cuEventRecord(made.event, made.stream));
    CUL_CHECK(cul_cuEventSynchronize(made.event));
    return made;
}

void world_end(const world *ended) {
    CUL_CHECK(cul_cuCtxSynchronize());
    CUL_CHECK(ended->executable ? cul_cuGraphExecDestroy(ended->executable) : CUL_OK);
    CUL_CHECK(ended->graph ? cul_cuGraphDestroy(ended->graph) : CUL_OK);
    CUL_CHECK(ended->library ? cul_cuLibraryUnload(ended->library) : CUL_OK);
    CUL_CHECK(ended->event ? cul_cuEventDestroy(ended->event) : CUL_OK);
    CUL_CHECK(ended->registered ? cul_cuMemHostUnregister(ended->registered) : CUL_OK);
    CUL_CHECK(ended->pinned ? cul_cuMemFreeHost(ended->pinned) : CUL_OK);
    CUL_CHECK(ended->managed ? cul_cuMemFree(ended->managed) : CUL_OK);
    CUL_CHECK(ended->plain ? cul_cuMemFree(ended->plain) : CUL_OK);
    CUL_CHECK(ended->mapped ? cul_cuMemUnmap(ended->mapped, PAGE) : CUL_OK);
    CUL_CHECK(cul_cuMemAddressFree(ended->reservation, 2 * PAGE));
    CUL_CHECK(cul_cuStreamDestroy(ended->stream));
    CUL_CHECK(cul_cuStreamDestroy(ended->other));
}
