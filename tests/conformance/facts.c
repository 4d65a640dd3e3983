/* Single answers of the driver's. Each list runs in order, in a world of its own. */
#include "conformance/conformance.h"

#include <sys/mman.h>

#define GIVES(call, expected) expect_status(__func__, #call, call, expected)
#define WORKS(call) GIVES(call, CUL_OK)
#define IS(value, expected)                                                                        \
    expect_number(__func__, #value, (long long)(value), (long long)(expected))

static void contexts(world *in) {
    int number = 1;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    GIVES(cul_cuInit(1), CODE(INVALID_VALUE));
    GIVES(cul_cuDeviceGet(&(CUdevice){0}, 1000), CODE(INVALID_DEVICE));
    WORKS(cul_cuDeviceCanAccessPeer(&number, 0, 0));
    IS(number, 0);
    GIVES(cul_cuCtxEnablePeerAccess(in->context, 0), CODE(PEER_ACCESS_UNSUPPORTED));
    WORKS(cul_cuDeviceGetAttribute(&number, CU_DEVICE_ATTRIBUTE_MAX_PITCH, 0));
    IS(number, INT32_MAX);
    WORKS(cul_cuCtxSetCurrent(NULL));
    IS(current_context(), NULL);
    GIVES(cul_cuCtxPopCurrent(NULL), CODE(INVALID_CONTEXT));
    GIVES(cul_cuMemGetInfo(&(size_t){0}, &(size_t){0}), CODE(INVALID_CONTEXT));
    GIVES(cul_cuStreamQuery(CU_STREAM_LEGACY), CODE(INVALID_CONTEXT));
    WORKS(cul_cuCtxGetId(in->context, &(unsigned long long){0}));
    WORKS(cul_cuStreamIsCapturing(in->stream, &(CUstreamCaptureStatus){0}));
    WORKS(cul_cuEventRecord(in->event, in->stream));
    WORKS(cul_cuThreadExchangeStreamCaptureMode(&mode));
    IS(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    WORKS(cul_cuThreadExchangeStreamCaptureMode(&mode));
    CUL_CHECK(cul_cuCtxSetCurrent(in->context));
}

static void events(world *in) {
    CUevent fresh;
    CUevent untimed;
    float time;
    GIVES(cul_cuEventCreate(&fresh, CU_EVENT_INTERPROCESS), CODE(INVALID_VALUE));
    WORKS(cul_cuEventCreate(&fresh, 0));
    WORKS(cul_cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
    WORKS(cul_cuEventQuery(fresh));
    WORKS(cul_cuStreamWaitEvent(in->stream, fresh, 0));
    GIVES(cul_cuEventElapsedTime(&time, in->event, fresh), CODE(INVALID_HANDLE));
    WORKS(cul_cuEventRecord(untimed, in->stream));
    WORKS(cul_cuEventSynchronize(untimed));
    GIVES(cul_cuEventElapsedTime(&time, in->event, untimed), CODE(INVALID_HANDLE));
    GIVES(cul_cuStreamWaitEvent(in->stream, fresh, CU_EVENT_WAIT_EXTERNAL), CODE(ILLEGAL_STATE));
    GIVES(cul_cuIpcGetEventHandle(&(CUipcEventHandle){0}, untimed), CODE(INVALID_HANDLE));

    /* A wait keeps the record that it saw, so an awaited event may be used again or destroyed. */
    const test_gate gate = test_gate_close_native(in->other);
    WORKS(cul_cuEventRecord(fresh, in->other));
    GIVES(cul_cuEventQuery(fresh), CODE(NOT_READY));
    GIVES(cul_cuEventElapsedTime(&time, in->event, fresh), CODE(NOT_READY));
    WORKS(cul_cuStreamWaitEvent(in->stream, fresh, 0));
    WORKS(cul_cuEventRecord(in->event, in->stream));
    WORKS(cul_cuEventRecord(fresh, CU_STREAM_PER_THREAD));
    WORKS(cul_cuEventSynchronize(fresh));
    WORKS(cul_cuEventDestroy(fresh));
    GIVES(cul_cuEventQuery(in->event), CODE(NOT_READY));
    test_gate_open(gate);
}

static void default_streams(world *in) {
    const test_gate gate = test_gate_close_native(CU_STREAM_PER_THREAD);
    WORKS(cul_cuEventRecord(in->event, CU_STREAM_LEGACY));
    test_sleep(10);
    GIVES(cul_cuEventQuery(in->event), CODE(NOT_READY));
    GIVES(cul_cuStreamQuery(CU_STREAM_LEGACY), CODE(NOT_READY));
    WORKS(cul_cuStreamSynchronize(in->stream));
    test_gate_open(gate);

    CUstream blocking;
    CUgraph graph;
    CUstreamCaptureStatus status;
    GIVES(cul_cuStreamBeginCapture(CU_STREAM_LEGACY, CU_STREAM_CAPTURE_MODE_RELAXED),
          CODE(STREAM_CAPTURE_UNSUPPORTED));
    WORKS(cul_cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    WORKS(cul_cuStreamBeginCapture(blocking, CU_STREAM_CAPTURE_MODE_RELAXED));
    GIVES(cul_cuStreamIsCapturing(CU_STREAM_LEGACY, &status), CODE(STREAM_CAPTURE_IMPLICIT));
    WORKS(cul_cuStreamIsCapturing(blocking, &status));
    IS(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
    GIVES(cul_cuEventRecord(in->event, CU_STREAM_LEGACY), CODE(STREAM_CAPTURE_IMPLICIT));
    GIVES(cul_cuStreamEndCapture(blocking, &graph), CODE(STREAM_CAPTURE_INVALIDATED));
}

static cul_status begin(CUstream stream) {
    return cul_cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
}

static cul_status end(CUstream stream) {
    CUgraph graph = NULL;
    CUL_TRY(cul_cuStreamEndCapture(stream, &graph));
    return cul_cuGraphDestroy(graph);
}

static CUstreamCaptureStatus status_of(CUstream stream) {
    CUstreamCaptureStatus status;
    CUL_CHECK(cul_cuStreamIsCapturing(stream, &status));
    return status;
}

static void captures(world *in) {
    GIVES(end(in->stream), CODE(ILLEGAL_STATE));
    WORKS(begin(in->stream));
    GIVES(begin(in->stream), CODE(ILLEGAL_STATE));
    WORKS(cul_cuStreamWaitEvent(in->stream, in->event, CU_EVENT_WAIT_EXTERNAL));
    IS(status_of(in->stream), CU_STREAM_CAPTURE_STATUS_ACTIVE);
    GIVES(cul_cuStreamWaitEvent(in->stream, in->event, 0), CODE(STREAM_CAPTURE_ISOLATION));
    IS(status_of(in->stream), CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    GIVES(launch_store(in, 1, 0), CODE(STREAM_CAPTURE_INVALIDATED));
    GIVES(end(in->stream), CODE(STREAM_CAPTURE_INVALIDATED));
    IS(status_of(in->stream), CU_STREAM_CAPTURE_STATUS_NONE);
}

static void captured_events(world *in) {
    WORKS(begin(in->stream));
    WORKS(cul_cuEventRecord(in->event, in->stream));
    GIVES(cul_cuEventQuery(in->event), CODE(CAPTURED_EVENT));
    GIVES(end(in->stream), CODE(STREAM_CAPTURE_INVALIDATED));
    GIVES(cul_cuEventQuery(in->event), CODE(INVALID_VALUE));
    GIVES(cul_cuStreamWaitEvent(in->other, in->event, 0), CODE(INVALID_VALUE));

    /* The cache hands out an event again while the capture that it served goes on. */
    WORKS(begin(in->stream));
    WORKS(cul_cuEventRecord(in->event, in->stream));
    WORKS(cul_cuEventRecord(in->event, in->other));
    WORKS(cul_cuEventSynchronize(in->event));
    WORKS(end(in->stream));
}

static void joined_captures(world *in) {
    WORKS(begin(in->other));
    WORKS(cul_cuEventRecord(in->event, in->other));
    WORKS(cul_cuStreamWaitEvent(in->stream, in->event, 0));
    IS(status_of(in->stream), CU_STREAM_CAPTURE_STATUS_ACTIVE);
    WORKS(launch_store(in, 1, 0));
    GIVES(end(in->other), CODE(STREAM_CAPTURE_UNJOINED));
    IS(status_of(in->other), CU_STREAM_CAPTURE_STATUS_NONE);
    IS(status_of(in->stream), CU_STREAM_CAPTURE_STATUS_NONE);

    WORKS(begin(in->other));
    WORKS(begin(in->stream));
    WORKS(cul_cuEventRecord(in->event, in->other));
    GIVES(cul_cuStreamWaitEvent(in->stream, in->event, 0), CODE(STREAM_CAPTURE_MERGE));
    GIVES(end(in->stream), CODE(STREAM_CAPTURE_INVALIDATED));
    GIVES(end(in->other), CODE(STREAM_CAPTURE_INVALIDATED));
}

static uint64_t attribute_of(CUdeviceptr address, CUpointer_attribute attribute) {
    uint64_t value = 0;
    CUL_CHECK(cul_cuPointerGetAttributes(1, &attribute, &(void *){&value}, address));
    return value;
}

static void pointers(world *in) {
    const struct {
        const char *name;
        CUdeviceptr start;
        int type;
        size_t range;
    } kinds[] = {{"plain", in->plain, CU_MEMORYTYPE_DEVICE, PAGE},
                 {"mapped", in->mapped, CU_MEMORYTYPE_DEVICE, 2 * PAGE},
                 {"managed", in->managed, CU_MEMORYTYPE_DEVICE, PAGE},
                 {"pinned", (uintptr_t)in->pinned, CU_MEMORYTYPE_HOST, PAGE},
                 {"registered", (uintptr_t)in->registered, CU_MEMORYTYPE_HOST, PAGE},
                 {"reserved", in->reservation + PAGE, 0, 0},
                 {"pageable", (uintptr_t)in, 0, 0}};
    for (size_t at = 0; at < COUNT_OF(kinds); at++) {
        const char *name = kinds[at].name;
        const CUdeviceptr inside = kinds[at].start + 8;
        expect_number(name, "type", attribute_of(inside, CU_POINTER_ATTRIBUTE_MEMORY_TYPE),
                      kinds[at].type);
        expect_number(name, "managed", attribute_of(inside, CU_POINTER_ATTRIBUTE_IS_MANAGED),
                      kinds[at].start == in->managed);
        if (kinds[at].type != 0) {
            expect_number(name, "device's address",
                          attribute_of(inside, CU_POINTER_ATTRIBUTE_DEVICE_POINTER), inside);
            expect_number(name, "start",
                          attribute_of(inside, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR),
                          kinds[at].start);
            expect_number(name, "size", attribute_of(inside, CU_POINTER_ATTRIBUTE_RANGE_SIZE),
                          kinds[at].range);
        }
    }
}

static void allocations(world *in) {
    CUdeviceptr address;
    size_t size;
    void *host;
    GIVES(cul_cuMemAlloc(&address, 0), CODE(INVALID_VALUE));
    GIVES(cul_cuMemAllocManaged(&address, 0, CU_MEM_ATTACH_GLOBAL), CODE(INVALID_VALUE));
    WORKS(cul_cuMemAlloc(&address, 1));
    IS(address % 256, 0);
    WORKS(cul_cuMemHostAlloc(&host, 1, 0));
    IS((uintptr_t)host % 256, 0);
    WORKS(cul_cuMemGetAddressRange(&address, &size, in->plain + 8));
    IS(size, PAGE);
    GIVES(cul_cuIpcGetMemHandle(&(CUipcMemHandle){0}, in->mapped), CODE(INVALID_VALUE));
}

static void registrations(world *in) {
    const unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    TEST_ASSERT(pages != MAP_FAILED);
    GIVES(cul_cuMemHostRegister((char *)in->registered + 16, 16, flags),
          CODE(HOST_MEMORY_ALREADY_REGISTERED));
    GIVES(cul_cuMemHostRegister(in->pinned, 16, flags), CODE(INVALID_VALUE));
    GIVES(cul_cuMemHostRegister(pages, 0, flags), CODE(INVALID_VALUE));
    /* Neighbours in one page. */
    WORKS(cul_cuMemHostRegister(pages + 1, 99, flags));
    WORKS(cul_cuMemHostRegister(pages + 100, 100, flags));
    IS(attribute_of((uintptr_t)pages + 1, CU_POINTER_ATTRIBUTE_RANGE_SIZE), 99);
    IS(attribute_of((uintptr_t)pages + 200, CU_POINTER_ATTRIBUTE_MEMORY_TYPE), 0);
    WORKS(cul_cuMemHostUnregister(pages + 1));
    WORKS(cul_cuMemHostUnregister(pages + 100));
    GIVES(cul_cuMemHostUnregister(pages + 100), CODE(HOST_MEMORY_NOT_REGISTERED));
    munmap(pages, 8192);
}

static void mappings(world *in) {
    const CUmemAllocationProp properties = page_properties();
    const CUdeviceptr upper = in->mapped + PAGE;
    size_t granularity;
    WORKS(cul_cuMemGetAllocationGranularity(&granularity, &properties,
                                            CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    IS(granularity, PAGE);
    GIVES(cul_cuMemCreate(&(CUmemGenericAllocationHandle){0}, PAGE / 2, &properties, 0),
          CODE(INVALID_VALUE));
    /* One copy, and one unmapping, may span several mappings. */
    WORKS(map_page(upper));
    WORKS(cul_cuMemcpyAsync(upper - 8, in->plain, 16, in->stream));
    WORKS(cul_cuMemsetD8Async(upper - 8, 0, 16, in->stream));
    WORKS(cul_cuStreamSynchronize(in->stream));
    WORKS(cul_cuMemUnmap(in->mapped, 2 * PAGE));
    in->mapped = 0;
}

static void copies(world *in) {
    CUDA_MEMCPY3D copy = flat_copy(in->plain, in->mapped, 16);
    WORKS(cul_cuMemcpyAsync(in->plain, in->mapped, 0, in->stream));
    WORKS(cul_cuMemsetD8Async(in->plain, 0, 0, in->stream));
    WORKS(cul_cuMemcpy3DAsync(&copy, in->stream));
    copy.Height = 2;
    copy.srcPitch = copy.dstPitch = 15;
    copy.srcHeight = copy.dstHeight = 2;
    GIVES(cul_cuMemcpy3DAsync(&copy, in->stream), CODE(INVALID_VALUE));
    copy.srcPitch = copy.dstPitch = 17;
    WORKS(cul_cuMemcpy3DAsync(&copy, in->stream));
    copy.Depth = 2;
    copy.srcHeight = 1;
    GIVES(cul_cuMemcpy3DAsync(&copy, in->stream), CODE(INVALID_VALUE));
    WORKS(cul_cuMemsetD2D8Async(in->plain + 1, 17, 0, 3, 2, in->stream));
    WORKS(cul_cuMemsetD8Async((uintptr_t)in->pinned, 0, 16, in->stream));
}

static void kernels(world *in) {
    CUdeviceptr address;
    size_t size;
    int number;
    GIVES(cul_cuLibraryGetKernel(&(CUkernel){0}, in->library, "none"), CODE(NOT_FOUND));
    GIVES(cul_cuLibraryGetKernel(&(CUkernel){0}, in->library, "table"), CODE(NOT_FOUND));
    GIVES(cul_cuLibraryGetGlobal(&address, &size, in->library, "none"), CODE(NOT_FOUND));
    GIVES(cul_cuLibraryGetGlobal(&address, &size, in->library, "store"), CODE(INVALID_VALUE));
    GIVES(cul_cuLibraryGetManaged(&address, &size, in->library, "table"), CODE(NOT_FOUND));
#if CUDA_VERSION >= 12040
    GIVES(cul_cuKernelGetParamInfo(in->kernel, 2, &(size_t){0}, &size), CODE(INVALID_VALUE));
#endif
    WORKS(cul_cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_PTX_VERSION, in->function));
    IS(number, 75);
    GIVES(launch_store(in, 0, 0), CODE(INVALID_VALUE));
    GIVES(launch_store(in, 1025, 0), CODE(INVALID_VALUE));
    GIVES(launch_store(in, 1, (48 << 10) + 1), CODE(INVALID_VALUE));
    const CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    WORKS(cul_cuDeviceGetAttribute(&number, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                                   0));
    GIVES(cul_cuFuncSetAttribute(in->function, limit, number + 1), CODE(INVALID_VALUE));
    WORKS(cul_cuFuncSetAttribute(in->function, limit, number));
    WORKS(launch_store(in, 1, (unsigned)number));
}

static void graphs(world *in) {
    CUgraphNode node;
    CUgraphNode twice[2];
    const CUDA_MEMCPY3D no_copy = flat_copy(in->plain, in->mapped, 0);
    const CUDA_MEMSET_NODE_PARAMS no_memset = {in->plain, 0, 0, 1, 0, 1};
    WORKS(cul_cuGraphGetNodes(in->graph, twice, &(size_t){1}));
    twice[1] = twice[0];
    GIVES(cul_cuGraphAddEmptyNode(&node, in->graph, twice, 2), CODE(INVALID_VALUE));
    GIVES(cul_cuGraphAddMemcpyNode(&node, in->graph, NULL, 0, &no_copy, in->context),
          CODE(INVALID_VALUE));
    GIVES(cul_cuGraphAddMemsetNode(&node, in->graph, NULL, 0, &no_memset, in->context),
          CODE(INVALID_VALUE));
    GIVES(cul_cuGraphNodeSetEnabled(in->executable, twice[0], 0), CODE(INVALID_VALUE));
}

void check_facts(void) {
    static void (*const lists[])(world *) = {
        contexts,        events,   default_streams, captures,      captured_events,
        joined_captures, pointers, allocations,     registrations, mappings,
        copies,          kernels,  graphs};
    for (size_t at = 0; at < COUNT_OF(lists); at++) {
        world made = world_make();
        lists[at](&made);
        world_end(&made);
    }
}

void check_reset(void) {
    const world old = world_make();
    unsigned long long ids[2];
    WORKS(cul_cuCtxGetId(old.context, &ids[0]));
    test_reset(0);
    IS(test_context_is_active(0), false);
    GIVES(cul_cuCtxGetId(old.context, &ids[1]), CODE(CONTEXT_IS_DESTROYED));
    /* Mappings and libraries outlive it. */
    WORKS(cul_cuMemUnmap(old.mapped, PAGE));
    WORKS(cul_cuMemAddressFree(old.reservation, 2 * PAGE));
    WORKS(cul_cuLibraryUnload(old.library));
    IS(test_retain(0), old.context);
    WORKS(cul_cuCtxGetId(old.context, &ids[1]));
    IS(ids[0] != ids[1], true);
    IS(attribute_of((uintptr_t)old.registered, CU_POINTER_ATTRIBUTE_MEMORY_TYPE), 0);
    /* The hold from before the reset still counts. */
    WORKS(cul_cuDevicePrimaryCtxRelease(0));
    IS(test_context_is_active(0), true);
}
