/* Which changes the driver takes to the copy and memset nodes of an executable. */
#include "conformance/conformance.h"

typedef enum place { PLAIN, MAPPED, MANAGED, PINNED, PLACES } place;

typedef struct target {
    place where;
    size_t offset;
    size_t bytes;
} target;

static const char *const place_names[] = {"plain", "mapped", "managed", "pinned"};

static CUdeviceptr address_in(const world *in, target of) {
    const CUdeviceptr starts[] = {in->plain, in->mapped, in->managed, (uintptr_t)in->pinned};
    return starts[of.where] + of.offset;
}

static void check_update(const world *in, bool is_copy, target first, target then, bool works) {
    const target targets[] = {first, then};
    CUDA_MEMCPY3D copies[2];
    CUDA_MEMSET_NODE_PARAMS sets[2];
    for (int at = 0; at < 2; at++) {
        const CUdeviceptr to = address_in(in, targets[at]);
        copies[at] = flat_copy(to, in->plain + PAGE / 2, targets[at].bytes);
        copies[at].dstMemoryType =
            targets[at].where == MANAGED ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_UNIFIED;
        sets[at] = (CUDA_MEMSET_NODE_PARAMS){to, 0, 0, 1, targets[at].bytes, 1};
    }
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec executable;
    CUL_CHECK(cul_cuGraphCreate(&graph, 0));
    CUL_CHECK(is_copy ? cul_cuGraphAddMemcpyNode(&node, graph, NULL, 0, copies, in->context)
                      : cul_cuGraphAddMemsetNode(&node, graph, NULL, 0, sets, in->context));
    CUL_CHECK(cul_cuGraphInstantiateWithFlags(&executable, graph, 0));
    char change[128];
    snprintf(change, sizeof change, "from %zu at %s + %zu to %zu at %s + %zu", first.bytes,
             place_names[first.where], first.offset, then.bytes, place_names[then.where],
             then.offset);
    expect_status(
        is_copy ? "a copy" : "a memset", change,
        is_copy ? cul_cuGraphExecMemcpyNodeSetParams(executable, node, &copies[1], in->context)
                : cul_cuGraphExecMemsetNodeSetParams(executable, node, &sets[1], in->context),
        works ? CUL_OK : CODE(INVALID_VALUE));
    CUL_CHECK(cul_cuGraphExecDestroy(executable));
    CUL_CHECK(cul_cuGraphDestroy(graph));
}

void check_updates(void) {
    static const target sizes[] = {
        {PLAIN, 0, 1}, {PLAIN, 0, 16}, {PLAIN, 3, 1001}, {PLAIN, 0, PAGE / 2}};
    /* A copy has to stay in its family. */
    static const int families[] = {[PLAIN] = 0, [PINNED] = 0, [MAPPED] = 1, [MANAGED] = 2};
    const world made = world_make();
    for (int is_copy = 0; is_copy < 2; is_copy++) {
        for (place first = 0; first < PLACES; first++) {
            for (place then = 0; then < PLACES; then++) {
                check_update(&made, is_copy, (target){first, 0, 16}, (target){then, 64, 16},
                             !is_copy || families[first] == families[then]);
            }
        }
        for (size_t first = 0; first < COUNT_OF(sizes); first++) {
            for (size_t then = 0; then < COUNT_OF(sizes); then++) {
                check_update(&made, is_copy, sizes[first], sizes[then], true);
            }
        }
    }
    world_end(&made);
}
