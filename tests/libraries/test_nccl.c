#include "libraries/setting.h"

#include <culvert/nccl.h>

#include <stdlib.h>

static void keep_to_loopback(void) {
    setenv("NCCL_SOCKET_IFNAME", "=lo", 1);
    setenv("NCCL_NET", "Socket", 1);
    setenv("NCCL_NET_PLUGIN", "none", 1);
    setenv("NCCL_IB_DISABLE", "1", 1);
    setenv("NCCL_RAS_ENABLE", "0", 1);
    unsetenv("NCCL_COMM_ID");
}

TestSuite(nccl, .init = keep_to_loopback);

Test(nccl, has_its_own_domain_without_being_loaded) {
    const cul_status status = CUL_STATUS(CUL_DOMAIN_NCCL, ncclInProgress);
    cr_assert_str_eq(cul_status_name(status), "ncclInProgress");
    cr_assert(cul_status_is_answer(status));
    cr_assert_eq(cul_nvidia_library_built_version("nccl"), CUL_NCCL_HEADER_VERSION);
    cr_assert_eq(cul_nvidia_library_built_version("cuda"), cul_built_cuda_version());
    cr_assert_eq(cul_nvidia_library_built_version("absent"), 0);
    cr_assert_not(is_loaded("libnccl", NCCL_MAJOR));
}

Test(nccl, fails_alone_where_it_is_missing) {
    setenv("CULVERT_NCCL_LIBRARY", "/absent/libnccl.so", 1);
    int version;
    ASSERT_STATUS(cul_ncclGetVersion(&version), CUL_ERROR_LIBRARY_NOT_FOUND);
    ASSERT_MESSAGE("ncclGetVersion: CULVERT_NCCL_LIBRARY names");
}

Test(nccl, is_loaded_by_its_first_call) {
    REQUIRE_LIBRARY("nccl");
    int version = 0;
    ASSERT_OK(cul_ncclGetVersion(&version));
    cr_assert_eq(version / 10000, NCCL_MAJOR);
    cr_assert(is_loaded("libnccl", NCCL_MAJOR));
    ASSERT_STATUS(cul_ncclGetVersion(NULL), CUL_STATUS(CUL_DOMAIN_NCCL, ncclInvalidArgument));
}

Test(nccl, sums_our_buffers_on_every_gpu) {
    REQUIRE_GPU();
    enum { MAX_RANKS = 16, N = 1000 };
    int32_t ranks;
    ASSERT_OK(cul_device_count(&ranks));
    ranks = ranks < MAX_RANKS ? ranks : MAX_RANKS;
    ncclComm_t comms[MAX_RANKS];
    setting at[MAX_RANKS];
    cul_span sums[MAX_RANKS];
    float values[N];
    for (int i = 0; i < N; i++) {
        values[i] = (float)i;
    }
    ASSERT_OK(cul_ncclCommInitAll(comms, ranks, NULL));

    ASSERT_OK(cul_ncclGroupStart());
    for (int32_t rank = 0; rank < ranks; rank++) {
        at[rank] = setting_open(rank);
        sums[rank] = new_floats(at[rank], N);
        ASSERT_OK(cul_ncclAllReduce(address_of(late_floats(at[rank], values, N)),
                                    address_of(sums[rank]), N, ncclFloat32, ncclSum, comms[rank],
                                    at[rank].native));
    }
    ASSERT_OK(cul_ncclGroupEnd());

    for (int32_t rank = 0; rank < ranks; rank++) {
        ASSERT_OK(cul_download(at[rank].stream, values, sums[rank]));
        for (int i = 0; i < N; i++) {
            cr_assert_eq(values[i], (float)(i * ranks), "element %d of rank %d", i, rank);
        }
    }
    for (int32_t rank = ranks - 1; rank >= 0; rank--) {
        ASSERT_OK(cul_ncclCommDestroy(comms[rank]));
        setting_close(at[rank]);
    }
}
