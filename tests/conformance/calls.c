/* Each call in each situation that the cores have to get through: beside a busy stream, beside a
 * capture, on a capturing stream, and after a fault. What a row makes lasts until the reset. */
#include "conformance/conformance.h"
#include "module/sample.h"

typedef struct row {
    const char *name;
    cul_status (*call)(world *in);
    /* Which of the world's objects a success ends, or zero. */
    size_t ends;
    /* It waits for the work on another stream. */
    bool waits;
    /* It fails beside a capture in global mode, and breaks that, unless the thread is relaxed. */
    bool unsafe;
    /* It does so even then. */
    bool never_safe;
    /* It fails on a capturing stream, and breaks the capture. */
    bool uncapturable;
    bool outlives_a_fault;
    struct row *next;
} row;

static row *rows;
static row **last_row = &rows;

#define ROW(label, expression, ...)                                                                \
    static cul_status call_##label(__attribute__((unused)) world *in) {                            \
        return (expression);                                                                       \
    }                                                                                              \
    __attribute__((constructor)) static void add_##label(void) {                                   \
        static row added = {.name = #label, .call = call_##label, __VA_ARGS__};                    \
        *last_row = &added;                                                                        \
        last_row = &added.next;                                                                    \
    }

#define ENDS(object) .ends = offsetof(world, object)

static void CUDA_CB no_host_work(void *data) {
    (void)data;
}

static void CUDA_CB no_callback(CUstream stream, CUresult result, void *data) {
    (void)stream, (void)result, (void)data;
}

static cul_status push_and_pop(const world *in) {
    CUL_TRY(cul_cuCtxPushCurrent(in->context));
    return cul_cuCtxPopCurrent(NULL);
}

static cul_status retain_and_release(void) {
    CUL_TRY(cul_cuDevicePrimaryCtxRetain(&(CUcontext){0}, 0));
    return cul_cuDevicePrimaryCtxRelease(0);
}

static cul_status reserve_and_free(void) {
    CUdeviceptr address;
    CUL_TRY(cul_cuMemAddressReserve(&address, PAGE, 0, 0, 0));
    return cul_cuMemAddressFree(address, PAGE);
}

/* The way in which the cores wait for the whole GPU. */
static cul_status free_a_new_byte(void) {
    CUdeviceptr address;
    CUL_TRY(cul_cuMemAlloc(&address, 1));
    return cul_cuMemFree(address);
}

static cul_status map_and_unmap(const world *in) {
    CUL_TRY(map_page(in->reservation + PAGE));
    return cul_cuMemUnmap(in->reservation + PAGE, PAGE);
}

static cul_status load_for_this_context(void) {
    CUlibrary library;
    CUL_TRY(cul_cuLibraryLoadData(&library, sample_ptx, NULL, NULL, 0, NULL, NULL, 0));
    return cul_cuLibraryGetModule(&(CUmodule){0}, library);
}

// clang-format off
ROW(cuCtxGetId, cul_cuCtxGetId(in->context, &(unsigned long long){0}), .outlives_a_fault = true)
ROW(cuCtxPushCurrent, push_and_pop(in), .outlives_a_fault = true)
ROW(cuDevicePrimaryCtxRetain, retain_and_release(), .outlives_a_fault = true)
ROW(cuCtxSynchronize, cul_cuCtxSynchronize(),
    .waits = true, .unsafe = true, .never_safe = true, .uncapturable = true)
ROW(cuMemGetInfo, cul_cuMemGetInfo(&(size_t){0}, &(size_t){0}), )
ROW(cuPointerGetAttributes,
    cul_cuPointerGetAttributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
                               &(void *){&(unsigned){0}}, in->plain), .outlives_a_fault = true)

ROW(cuStreamCreate, cul_cuStreamCreateWithPriority(&(CUstream){0}, CU_STREAM_NON_BLOCKING, 0), )
ROW(cuStreamGetCtx, cul_cuStreamGetCtx(in->stream, &(CUcontext){0}), )
ROW(cuStreamGetId, cul_cuStreamGetId(in->stream, &(unsigned long long){0}), .uncapturable = true)
ROW(cuStreamIsCapturing, cul_cuStreamIsCapturing(in->stream, &(CUstreamCaptureStatus){0}), )
ROW(cuStreamQuery, cul_cuStreamQuery(in->stream), .unsafe = true, .uncapturable = true)
ROW(cuStreamSynchronize, cul_cuStreamSynchronize(in->stream), .unsafe = true, .uncapturable = true)
ROW(cuStreamAddCallback, cul_cuStreamAddCallback(in->stream, no_callback, NULL, 0),
    .uncapturable = true)
ROW(cuLaunchHostFunc, cul_cuLaunchHostFunc(in->stream, no_host_work, NULL), )

ROW(cuEventCreate, cul_cuEventCreate(&(CUevent){0}, CU_EVENT_DISABLE_TIMING), )
ROW(cuEventRecord, cul_cuEventRecord(in->event, in->stream), )
ROW(cuEventQuery, cul_cuEventQuery(in->event), .unsafe = true)
ROW(cuEventSynchronize, cul_cuEventSynchronize(in->event), .unsafe = true)
ROW(cuEventElapsedTime, cul_cuEventElapsedTime(&(float){0}, in->event, in->event), )
ROW(cuEventDestroy, cul_cuEventDestroy(in->event), ENDS(event))

ROW(cuMemcpyAsync, cul_cuMemcpyAsync(in->plain, (uintptr_t)in->pinned, 16, in->stream), )
ROW(cuMemsetD8Async, cul_cuMemsetD8Async(in->plain, 0, 16, in->stream), )
ROW(cuLaunchKernelEx, launch_store(in, 1, 0), )
ROW(cuGraphLaunch, cul_cuGraphLaunch(in->executable, in->stream), .uncapturable = true)
ROW(cuGraphInstantiate, cul_cuGraphInstantiateWithFlags(&(CUgraphExec){0}, in->graph, 0),
    .unsafe = true)
ROW(cuGraphExecDestroy, cul_cuGraphExecDestroy(in->executable), ENDS(executable),
    .unsafe = true, .outlives_a_fault = true)
ROW(cuGraphDestroy, cul_cuGraphDestroy(in->graph), ENDS(graph), .outlives_a_fault = true)

ROW(cuMemAlloc, cul_cuMemAlloc(&(CUdeviceptr){0}, PAGE), .unsafe = true)
ROW(cuMemAllocManaged, cul_cuMemAllocManaged(&(CUdeviceptr){0}, 16, CU_MEM_ATTACH_GLOBAL),
    .unsafe = true)
ROW(cuMemHostAlloc, cul_cuMemHostAlloc(&(void *){0}, PAGE, 0), .unsafe = true)
ROW(cuMemFree, cul_cuMemFree(in->plain), ENDS(plain), .waits = true, .unsafe = true)
ROW(cuMemFree_of_a_new_byte, free_a_new_byte(), .waits = true, .unsafe = true)
ROW(cuMemFreeHost, cul_cuMemFreeHost(in->pinned), ENDS(pinned), .waits = true, .unsafe = true)
ROW(cuMemHostUnregister, cul_cuMemHostUnregister(in->registered), ENDS(registered),
    .waits = true, .unsafe = true)
ROW(cuMemMap, map_and_unmap(in), .outlives_a_fault = true)
ROW(cuMemAddressReserve, reserve_and_free(), .outlives_a_fault = true)
ROW(cuMemUnmap, cul_cuMemUnmap(in->mapped, PAGE), ENDS(mapped), .outlives_a_fault = true)

ROW(cuLibraryGetModule, load_for_this_context(), .waits = true)
ROW(cuFuncSetAttribute,
    cul_cuFuncSetAttribute(in->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 0), )
ROW(cuLibraryUnload, cul_cuLibraryUnload(in->library), ENDS(library), .waits = true,
    .unsafe = true, .outlives_a_fault = true)
// clang-format on

static cul_status make_call(const row *one, world *in) {
    const cul_status status = one->call(in);
    if (status == CUL_OK && one->ends != 0) {
        memset((char *)in + one->ends, 0, sizeof(void *));
    }
    return status;
}

static void check_beside_work(const row *one) {
    world made = world_make();
    const test_gate gate = test_gate_close_native(made.other);
    test_gate_open_after(gate, one->waits ? 30 : 1500);
    expect_status(one->name, "beside work", make_call(one, &made), CUL_OK);
    expect_number(one->name, "whether it waits", cul_cuStreamQuery(made.other) == CUL_OK,
                  one->waits);
    test_gate_open(gate);
    world_end(&made);
}

static void check_in_capture(const row *one, const char *column, bool on_its_stream,
                             CUstreamCaptureMode thread_mode, bool breaks) {
    world made = world_make();
    CUstream capturing = on_its_stream ? made.stream : made.other;
    CUgraph graph = NULL;
    CUL_CHECK(cul_cuStreamBeginCapture(capturing, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUL_CHECK(cul_cuThreadExchangeStreamCaptureMode(&thread_mode));
    expect_status(one->name, column, make_call(one, &made),
                  breaks ? CODE(STREAM_CAPTURE_UNSUPPORTED) : CUL_OK);
    CUL_CHECK(cul_cuThreadExchangeStreamCaptureMode(&thread_mode));
    expect_status(one->name, column, cul_cuStreamEndCapture(capturing, &graph),
                  breaks ? CODE(STREAM_CAPTURE_INVALIDATED) : CUL_OK);
    CUL_CHECK(graph != NULL ? cul_cuGraphDestroy(graph) : CUL_OK);
    world_end(&made);
}

void check_calls(void) {
    for (const row *one = rows; one != NULL; one = one->next) {
        check_beside_work(one);
        check_in_capture(one, "beside a capture", false, CU_STREAM_CAPTURE_MODE_GLOBAL,
                         one->unsafe);
        check_in_capture(one, "relaxed, beside a capture", false, CU_STREAM_CAPTURE_MODE_RELAXED,
                         one->never_safe);
        check_in_capture(one, "relaxed, in a capture", true, CU_STREAM_CAPTURE_MODE_RELAXED,
                         one->uncapturable);
    }
}

void check_calls_after_a_fault(void) {
    world made = world_make();
    const cul_stream stream = new_stream(new_device(0));
    test_fault(stream);
    /* Any query meets the fault, even that of an event that was reached before. */
    cul_status status = CUL_OK;
    cul_status other = CUL_OK;
    for (int turn = 0; turn < 5000 && status == CUL_OK && other == CUL_OK; turn++) {
        test_sleep(1);
        other = cul_cuStreamIsCapturing(made.stream, &(CUstreamCaptureStatus){0});
        status = cul_cuEventQuery(made.event);
    }
    expect_status("a trap", "before a query has met it", other, CUL_OK);
    expect_status("a trap", "in a query", status, CODE(LAUNCH_FAILED));
    for (const row *one = rows; one != NULL; one = one->next) {
        expect_status(one->name, "after a fault", make_call(one, &made),
                      one->outlives_a_fault ? CUL_OK : CODE(LAUNCH_FAILED));
    }
}
