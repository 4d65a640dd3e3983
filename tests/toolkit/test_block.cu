#include "harness.cuh"

// Block b has b + 1 values. No barrier separates the calls, since none should be needed.
template <class Piece, int Threads>
__global__ void __launch_bounds__(Threads) one_each() {
    __shared__ block_reducer<Piece, Threads> reducer;
    __shared__ block_scanner<Piece, Threads> scanner;
    const int t = thread_index();
    const int count = int(blockIdx.x) + 1;
    const Piece mine = t < count ? Piece::of(t, t) : Piece{};
    const Piece total = reducer.reduce(mine, concatenate{}, count);
    EXPECT(t > 0 || total.is(0, count - 1));
    EXPECT(reducer.all_reduce(mine, concatenate{}, count).is(0, count - 1));
    Piece all;
    const Piece inclusive = scanner.inclusive_scan(mine, concatenate{}, count, &all);
    EXPECT(all.is(0, count - 1) && (t >= count || inclusive.is(0, t)));
    const Piece before =
        scanner.exclusive_scan(mine, Piece::of(-3, -1), concatenate{}, count, &all);
    EXPECT(all.is(-3, count - 1) && (t >= count || before.is(-3, t - 1)));
}

template <class Piece, int Threads>
__global__ void __launch_bounds__(Threads) tiles(int step) {
    constexpr int items = 3;
    __shared__ block_reducer<Piece, Threads> reducer;
    __shared__ block_scanner<Piece, Threads> scanner;
    const int first = thread_index() * items;
    const int count = Threads * items - int(blockIdx.x) * step;
    Piece inclusive[items];
    Piece exclusive[items];
    for (int i = 0; i < items; ++i) {
        inclusive[i] = exclusive[i] = first + i < count ? Piece::of(first + i, first + i) : Piece{};
    }
    const Piece total = reducer.reduce(inclusive, concatenate{}, count);
    EXPECT(first > 0 || total.is(0, count - 1));
    scanner.inclusive_scan(inclusive, concatenate{}, count);
    scanner.exclusive_scan(exclusive, Piece::of(-1, -1), concatenate{}, count);
    for (int i = 0; i < items && first + i < count; ++i) {
        EXPECT(inclusive[i].is(0, first + i) && exclusive[i].is(-1, first + i - 1));
    }
}

template <int Threads>
__global__ void __launch_bounds__(Threads) builtins(u32 *list, u64 *length) {
    __shared__ block_reducer<f32, Threads> reducer;
    __shared__ block_scanner<u32, Threads> scanner;
    __shared__ block_broadcaster<stretch<u64>> broadcaster;
    __shared__ block_appender<Threads> appender;
    const int t = thread_index();
    EXPECT(block_any(t == Threads - 1) && !block_any(false));
    EXPECT(block_all(true) && !block_all(t != Threads - 1));
    EXPECT(block_votes(t % 2 == 0) == (Threads + 1) / 2 && block_votes(block_is_leader()) == 1);
    EXPECT(broadcaster.broadcast(stretch<u64>::of(t, t), Threads - 1).is(Threads - 1, Threads - 1));
    EXPECT(broadcaster.broadcast(stretch<u64>::of(t, t)).is(0, 0));
    EXPECT(reducer.all_reduce(f32(t), plus{}) == f32(Threads) * (Threads - 1) / 2);
    EXPECT(scanner.exclusive_scan(u32(t), 5u, plus{}) == u32(5 + t * (t - 1) / 2));
    constexpr int kept = (Threads + 1) / 2;
    for (int round = 0; round < 3; ++round) {
        appender.append(span<u32>{list, 2 * kept}, length, u32(t + 1), t % 2 == 0);
    }
    __syncthreads();
    EXPECT(*length == 3 * kept && list[t] == u32(t % kept * 2 + 1) && list[2 * kept] == 0);
}

template <int Threads>
void all(dim3 shape = Threads) {
    launch(one_each<stretch<u32>, Threads>, Threads, shape, 0);
    launch(one_each<stretch<u64>, Threads>, Threads, shape, 0);
    const int step = Threads < 100 ? 1 : 37;
    launch(tiles<stretch<u16>, Threads>, div_up(3 * Threads, step), shape, 0, step);
    launch(tiles<stretch<u64>, Threads>, div_up(3 * Threads, step), shape, 0, step);
    launch(builtins<Threads>, 1, shape, 0, device_array<u32>(2 * Threads + 4),
           device_array<u64>(1));
}

int main() {
    test_exit_without_driver();
    all<1>();
    all<17>();
    all<33>();
    all<48>(dim3(4, 4, 3));
    all<256>();
    all<1000>();
    return verdict();
}
