/* Sums numbers that are spread over many GPUs, on one machine or several. Each rank reduces its
 * own share, and NCCL then adds up the ranks' sums. MPI only starts and introduces the ranks.
 *
 *     mpirun -n RANKS example_allreduce      with one rank for each GPU
 */
#include <culvert/culvert.h>
#include <culvert/nccl.h>

#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>

enum { SHARE = 1 << 24 };

/* A rank's place among those on its machine, which picks its GPU. */
static int local_rank(void) {
    MPI_Comm machine;
    int rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank);
    MPI_Comm_free(&machine);
    return rank;
}

/* NCCL takes the GPU that is current on the thread. */
static cul_status join(int rank, int ranks, ncclComm_t *comm) {
    ncclUniqueId id;
    if (rank == 0) {
        CUL_TRY(cul_ncclGetUniqueId(&id));
    }
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    return cul_ncclCommInitRank(comm, ranks, id, rank);
}

/* Every rank gets the sum of 0, 1, 2 and so on, of which it holds SHARE. */
static cul_status sum_shares(cul_stream stream, ncclComm_t comm, int rank, int64_t *total) {
    cul_buffer buffer;
    CUL_TRY(cul_buffer_create(stream, (SHARE + 1) * sizeof(int64_t), NULL, &buffer));
    const cul_span share = cul_span_of(buffer, CUL_I64, 0, SHARE);
    const cul_span sum = cul_span_of(buffer, CUL_I64, SHARE, 1);
    const int64_t first = (int64_t)rank * SHARE;
    CUL_TRY(cul_sequence(stream, share, &first, NULL));
    CUL_TRY(cul_reduce(stream, sum, share, CUL_OP_SUM, NULL));

    void *address;
    cudaStream_t native;
    CUL_TRY(cul_span_address(sum, &address));
    CUL_TRY(cul_stream_native(stream, &native));
    CUL_TRY(cul_ncclAllReduce(address, address, 1, ncclInt64, ncclSum, comm, native));
    CUL_TRY(cul_download(stream, total, sum));
    return cul_buffer_release(buffer);
}

static cul_status run(int rank, int ranks, int64_t *total) {
    cul_device gpu;
    cul_device_scope scope;
    cul_stream stream;
    ncclComm_t comm;
    CUL_TRY(cul_device_open(local_rank(), &gpu));
    CUL_TRY(cul_stream_create(gpu, NULL, &stream));
    CUL_TRY(cul_device_enter(gpu, &scope));
    CUL_TRY(join(rank, ranks, &comm));
    CUL_TRY(sum_shares(stream, comm, rank, total));
    CUL_TRY(cul_ncclCommDestroy(comm));
    CUL_TRY(cul_device_leave(scope));
    return cul_device_close(gpu);
}

int main(int argc, char **argv) {
    int rank;
    int ranks;
    int64_t total = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (run(rank, ranks, &total) != CUL_OK) {
        char message[CUL_MESSAGE_SIZE];
        cul_last_message(message, sizeof message);
        fprintf(stderr, "rank %d: %s\n", rank, message);
        /* The others would wait for this rank for ever. */
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    const int64_t count = (int64_t)ranks * SHARE;
    const bool right = total == count / 2 * (count - 1);
    printf("rank %d of %d: the sum of %" PRId64 " numbers is %" PRId64 ", which is %s\n", rank,
           ranks, count, total, right ? "right" : "WRONG");
    MPI_Finalize();
    return right ? 0 : 1;
}
