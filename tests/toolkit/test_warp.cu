#include "harness.cuh"

// Its size is no multiple of a word.
using odd_bytes = array<u8, 7>;

__device__ odd_bytes bytes_of(int lane) {
    return {{u8(lane), 1, 2, 3, u8(2 * lane), 5, u8(3 * lane)}};
}

__device__ bool is_from(const odd_bytes &bytes, int lane) {
    const odd_bytes wanted = bytes_of(lane);
    return cul::memcmp(&bytes, &wanted, sizeof bytes) == 0;
}

__global__ void shuffles() {
    const int lane = lane_index();
    const odd_bytes mine = bytes_of(lane);
    EXPECT(is_from(shuffle(mine, 31 - lane), 31 - lane));
    EXPECT(is_from(shuffle(mine, 1, all_lanes, 8), lane / 8 * 8 + 1));
    EXPECT(is_from(shuffle_up(mine, 3), lane < 3 ? lane : lane - 3));
    EXPECT(is_from(shuffle_down(mine, 3), lane > 28 ? lane : lane + 3));
    EXPECT(is_from(shuffle_xor(mine, 5), lane ^ 5));
    EXPECT(warp_is_leader() == (lane == 0) && warp_is_leader(0x50) == (lane == 4));
}

template <int Width>
__global__ void collectives(int lanes) {
    using piece = stretch<u16>;
    const int rank = warp<Width>::rank();
    const int base = thread_index() - rank;
    const piece mine = rank < lanes ? piece::of(base + rank, base + rank) : piece{999, 999};
    const u32 votes = warp_ballot<Width>(rank % 3 == 0, lanes);
    const bool any = warp_any<Width>(rank == lanes - 1, lanes);
    const bool all = warp_all<Width>(rank < lanes, lanes);
    const bool not_all = warp_all<Width>(rank != 0, lanes);
    const int count = warp_votes<Width>(rank % 2 == 0, lanes);
    const u32 same = warp_match<Width>(u64(rank % 2) << 40, lanes);
    const piece last = warp_broadcast<Width>(mine, lanes - 1, lanes);
    const piece total = warp_reduce<Width>(mine, concatenate{}, lanes);
    const piece shared = warp_all_reduce<Width>(mine, concatenate{}, lanes);
    const piece inclusive = warp_inclusive_scan<Width>(mine, concatenate{}, lanes);
    const piece exclusive =
        warp_exclusive_scan<Width>(mine, piece::of(base - 1, base - 1), concatenate{}, lanes);
    const int sum = warp_all_reduce<Width>(rank + 1, plus{}, lanes);
    const i8 least = warp_all_reduce<Width>(i8(5 - rank), minimum{}, lanes);
    const u32 most = warp_all_reduce<Width>(u32(rank), maximum{}, lanes);
    const f32 real = warp_all_reduce<Width>(0.5f, plus{}, lanes);
    const int before = warp_exclusive_scan<Width>(2, 10, plus{}, lanes);
    if (rank < lanes) {
        EXPECT(votes == (0x49249249u & low_bits(lanes)) && any && all && !not_all);
        EXPECT(count == (lanes + 1) / 2 && same == (0x55555555u << rank % 2 & low_bits(lanes)));
        EXPECT(last.is(base + lanes - 1, base + lanes - 1));
        EXPECT(rank > 0 || total.is(base, base + lanes - 1));
        EXPECT(shared.is(base, base + lanes - 1));
        EXPECT(inclusive.is(base, base + rank) && exclusive.is(base - 1, base + rank - 1));
        EXPECT(sum == lanes * (lanes + 1) / 2 && least == 6 - lanes && most == u32(lanes - 1));
        EXPECT(real == 0.5f * lanes && before == 10 + 2 * rank);
    }
}

// For a block of 48 threads, of which 16 append, to a list with room for `room`.
__global__ void appends(u32 *list, u32 *length, u32 room) {
    const u32 t = threadIdx.x;
    warp_append(span<u32>{list, room}, length, t + 1, t % 3 == 0, lane_count());
    warp_append(span<u32>{list, room}, length, t, false, lane_count());
    __syncthreads();
    EXPECT(*length == 16 && (t < cul::min(room, 16) ? list[t] % 3 == 1 : list[t] == 0));
    EXPECT(room < 16 || t % 3 != 0 || cul::memchr(list, int(t + 1), 64) != nullptr);
}

template <int Width>
void every_count() {
    for (int lanes = 1; lanes <= Width; ++lanes) {
        launch(collectives<Width>, 1, 64, 0, lanes);
        launch(collectives<Width>, 1, lanes, 0, lanes);
    }
}

int main() {
    test_exit_without_driver();
    launch(shuffles, 1, 64, 0);
    every_count<32>();
    every_count<8>();
    every_count<1>();
    every_count<11>();
    launch(appends, 1, 48, 0, device_array<u32>(48), device_array<u32>(1), 48);
    launch(appends, 1, 48, 0, device_array<u32>(48), device_array<u32>(1), 5);
    return verdict();
}
