#include "harness.cuh"

template <class T>
__global__ void bit_operations() {
    using bits = unsigned_of<sizeof(T)>;
    constexpr int width = bit_count<T>;
    const u32 seed = threadIdx.x;
    const bits raw = seed == 0 ? 0 : bits(u64(scramble(seed)) << 32 | scramble(~seed));
    const T x = T(bits(bits(raw >> seed % 5) << seed % 3));
    const auto bit = [&](int i) { return int(bits(x) >> i & 1); };
    int ones = 0;
    int top = -1;
    int bottom = width;
    for (int i = 0; i < width; ++i) {
        ones += bit(i);
        top = bit(i) != 0 ? i : top;
        bottom = bit(i) != 0 && bottom == width ? i : bottom;
        EXPECT(extract_bits(reverse_bits(x), width - 1 - i, 1) == bit(i));
        EXPECT(extract_bits(rotate_left(x, 3), (i + 3) % width, 1) == bit(i));
        EXPECT(extract_bits(reverse_bytes(x), i ^ (width - 8), 1) == bit(i));
        EXPECT(extract_bits(insert_bits(x, 5, 2, 3), i, 1) == (i < 2 || i > 4 ? bit(i) : i != 3));
        EXPECT(popcount(low_bits<T>(i + 1)) == i + 1);
    }
    EXPECT(popcount(x) == ones);
    EXPECT(leading_zeros(x) == width - 1 - top && bit_width(x) == top + 1);
    EXPECT(trailing_zeros(x) == bottom);
    EXPECT(rotate_left(rotate_left(x, 5), -5) == x && rotate_left(x, 0) == x);
    const T y = T(u64(scramble(seed * 3)) * scramble(seed));
    using wide = conditional<is_signed<T>, __int128, unsigned __int128>;
    EXPECT(multiply_high(x, y) == T(wide(x) * wide(y) >> width));
    EXPECT(saturating_add(x, y) == T(clamp(wide(x) + wide(y), lowest<T>(), highest<T>())));
    EXPECT(distance(x, y) == bits(x < y ? wide(y) - wide(x) : wide(x) - wide(y)));
}

__global__ void scalars() {
    EXPECT(permute_bytes(0x33221100, 0x77665544, 0x1507) == 0x11550077);
    EXPECT(funnel_right(0x33221100, 0x77665544, 8) == 0x44332211);
    EXPECT(nth_set_bit(0x1050, 0) == 4 && nth_set_bit(0x1050, 2) == 12);
    EXPECT(nth_set_bit(0x1050, 3) == -1);
    EXPECT(cul::min(2, -3) == -3 && cul::max(2, -3) == 2);
    EXPECT(div_up(~0u, 2) == 1u << 31 && round_up(9, 4) == 12 && round_down(9, 4) == 8);
    EXPECT(is_power_of_two(64) && !is_power_of_two(0) && !is_power_of_two(6));
    EXPECT(log2_floor(0u) == -1 && log2_floor(9) == 3 && log2_ceil(9) == 4 && log2_ceil(8) == 3);
    EXPECT(next_power_of_two(0) == 1 && next_power_of_two(5000000000ull) == 1ull << 33);
    EXPECT(gcd(84, 36) == 12 && power(3ull, 40) == 12157665459056928801ull && power(-2, 3) == -8);
    EXPECT(sqrt_floor(~0ull) == ~0u && sqrt_floor(0) == 0);
    const u32 root = scramble(threadIdx.x) | 1;
    EXPECT(sqrt_floor(u64(root) * root) == root && sqrt_floor(u64(root) * root - 1) == root - 1);
    const u32 divisor = cul::max(root >> threadIdx.x % 33 % 32, 1);
    for (const u32 value : array<u32, 4>{0, divisor - 1, scramble(root), ~0u}) {
        EXPECT(divider(divisor).quotient(value) == value / divisor);
        EXPECT(divider(divisor).remainder(value) == value % divisor);
    }
    EXPECT(highest<i8>() == 127 && lowest<i16>() == -32768 && highest<u64>() == ~0ull);
    EXPECT(highest<f16>().bits == 0x7c00 && lowest<bf16>().bits == 0xff80 &&
           highest<f64>() > 1e308);
    EXPECT(f16(1.5f).bits == 0x3e00 && f32(f16(2049.0f)) == 2048 && f32(f16(2051.0f)) == 2052);
    EXPECT(f32(bf16(257.0f)) == 256 && f32(bf16(259.0f)) == 260);
    EXPECT(copy_bits<u32>(u8(9)) == 9 && bit_cast<u32>(1.0f) == 0x3f800000);
}

__global__ void operators() {
    const f32 nan = bit_cast<f32>(0x7fffffffu);
    EXPECT(is_nan(bf16(nan)) && is_nan(f16(nan)) && !is_nan(1));
    EXPECT(plus{}(highest<i32>(), 1) == lowest<i32>() && multiplies{}(u16(65535), u16(65535)) == 1);
    EXPECT(is_nan(minimum{}(1.0f, nan)) && is_nan(minimum{}(nan, 1.0f)) && minimum{}(2, 1) == 1);
    EXPECT(is_nan(maximum{}(1.0f, nan)) && is_nan(maximum{}(nan, 1.0f)) && maximum{}(1, 2) == 2);
    EXPECT(bit_and{}(6, 3) == 2 && bit_or{}(6, 3) == 7 && bit_xor{}(6, 3) == 5);
    EXPECT(less{}(1.0f, nan) && !less{}(nan, 1.0f) && !less{}(nan, nan) && !less{}(-0.0f, 0.0f));
    EXPECT(greater{}(2, 1) && !greater{}(1, 1));
}

__global__ void containers() {
    array<int, 4> numbers = {1, 2, 3, 4};
    cul::swap(numbers[0], numbers[3]);
    const span<int> all = {numbers.begin(), u64(numbers.size())};
    int total = 0;
    for (const int x : all.subspan(2, 9)) {
        total += x;
    }
    EXPECT(total == 4 && all[0] == 4 && all.subspan(5).empty() && all.subspan(1, 2).size() == 2);
    auto record = cul::make_tuple(1, 2.5, 'x');
    get<1>(record) += 1;
    EXPECT(get<0>(record) == 1 && record == cul::make_tuple(1, 3.5, 'x'));
    EXPECT(record < cul::make_tuple(1, 3.5, 'y') && !(record < cul::make_tuple(1, 3.0, 'z')));
}

// For 2 x 3 x 2 blocks of 5 x 4 x 2 threads.
__global__ void indices(u32 *visits) {
    const int thread = int(threadIdx.x + 5 * threadIdx.y + 20 * threadIdx.z);
    const u64 which = blockIdx.x + 2 * blockIdx.y + 6 * blockIdx.z;
    EXPECT(thread_index() == thread && thread_count() == 40);
    EXPECT(lane_index() == thread % 32 && lane_count() == (thread < 32 ? 32 : 8));
    EXPECT(warp_index() == thread / 32 && warp_count() == 2);
    EXPECT(block_index() == which && block_count() == 12);
    EXPECT(grid_thread_index() == which * 40 + thread && grid_thread_count() == 480);
    EXPECT(lane_bit() == 1u << thread % 32 && lanes_below() == lane_bit() - 1);
    EXPECT(lanes_up_to() == ~lanes_above() && lanes_from() == ~lanes_below());
    EXPECT((lanes_up_to() & lanes_from()) == lane_bit() && sm_id() < sm_id_limit());
    for (const u64 i : grid_stride(1000ull)) {
        atomic_add(visits + i, 1);
    }
    for (const u8 i : block_stride(u8(255))) {
        atomic_add(visits + i, 100);
    }
    for (const int i : warp_stride(70)) {
        atomic_add(visits + i, 10000);
    }
    for (const int i : grid_stride(-1)) {
        EXPECT(i < 0);
    }
}

__global__ void check_visits(const u32 *visits) {
    const u32 i = threadIdx.x;
    EXPECT(visits[i] == (i < 1000) + 1200u * (i < 255) + 240000u * (i < 70));
}

__global__ void clocks() {
    wait_for_previous_kernel();
    allow_next_kernel();
    const u64 cycles = clock_cycles();
    const u64 start = clock_nanoseconds();
    sleep_for(200000);
    EXPECT(clock_nanoseconds() - start >= 200000 && clock_cycles() > cycles);
}

template <cache Store, cache Load>
__global__ void hinted(u32 *memory) {
    using odd = array<u16, 3>;
    u32 *mine = memory + 8 * threadIdx.x;
    EXPECT(is_aligned(mine, 32) && !is_aligned(mine + 1, 8));
    const u32 mark = 10 * u32(Store) + u32(Load);
    store_vector<Store>(mine, vector<u32, 4>{{{mark, 2, 3, threadIdx.x}}});
    store<Store>(reinterpret_cast<odd *>(mine + 4), odd{{u16(mark), 5, 6}});
    prefetch(mine);
    const auto loaded = load_vector<4, Load>(mine);
    EXPECT(loaded[0] == mark && loaded[3] == threadIdx.x);
    EXPECT(load<Load>(reinterpret_cast<odd *>(mine + 4))[0] == mark && mine[5] == 6);
}

__global__ void read_only(const u32 *memory) {
    EXPECT(load<cache::read_only>(memory + 8 * threadIdx.x + 3) == threadIdx.x);
}

template <class T>
__global__ void message(T *flag, u32 *data) {
    if (threadIdx.x == 32) {
        *data = 42;
        store_release(flag, T(3));
    } else if (threadIdx.x == 0) {
        while (load_acquire(flag) != T(3)) {
        }
        EXPECT(*data == 42);
    }
}

// Neighbouring cells share a word where T is narrow.
template <class T>
__global__ void atomics(T *global) {
    __shared__ shared_array<T, 16> shared;
    const i64 t = threadIdx.x;
    for (T *cells : array<T *, 2>{global, shared.data()}) {
        fill<block<64>>(cells, T(1), 16);
        __syncthreads();
        EXPECT(atomic_add(cells, T(1)) <= T(64));
        atomic_min(cells + 1, T(is_integer<T> && !is_signed<T> ? t : t - 30));
        atomic_max(cells + 2, T(t));
        atomic_update(cells + 3, [](T old) { return T(old + 1); });
        atomic_apply(cells + 4, T(t < 5 ? 2 : 1), multiplies{});
        atomic_add(cells + 6, atomic_exchange(cells + 5, T(t % 2)));
        EXPECT(block_votes(atomic_compare_exchange(cells + 7, T(1), T(t + 2)) == T(1)) == 1);
        EXPECT(cells[0] == T(65) && cells[1] == T(is_integer<T> && !is_signed<T> ? 0 : -30));
        EXPECT(cells[2] == T(63) && cells[3] == T(65) && cells[4] == T(32));
        EXPECT(cells[5] + cells[6] == 34);
        if constexpr (is_integer<T>) {
            atomic_or(cells + 8, T(1LL << t % 6));
            atomic_and(cells + 9, T(t == 9 ? 2 : 3));
            atomic_xor(cells + 10, T(t + 1));
            __syncthreads();
            EXPECT(cells[8] == 63 && cells[9] == 0 && cells[10] == 65);
        }
    }
}

__global__ void shared_memory(const u32 *source) {
    EXPECT(dynamic_shared_bytes() == 2048 && shared_address(dynamic_shared()) % 128 == 0);
    bulk_prefetch(source, 1024);
    shared_arena arena;
    EXPECT(arena.take<u8>(3) == dynamic_shared());
    u32 *staged = reinterpret_cast<u32 *>(arena.take<uint4>(64));
    EXPECT(staged == dynamic_shared<u32>() + 4 && arena.used == 1040);
    async_copy(staged + 4 * threadIdx.x, source + 4 * threadIdx.x);
    if (threadIdx.x == 0) {
        async_copy<4>(staged - 1, source + 11);
    }
    async_commit();
    async_wait();
    __syncthreads();
    EXPECT(staged[255 - threadIdx.x] == source[255 - threadIdx.x] && staged[-1] == 1);
#if CUL_HAS_BULK_COPY
    __shared__ bulk_loader loader;
    if (threadIdx.x == 0) {
        loader.init();
    }
    for (u32 round = 0; round < 3; ++round) {
        __syncthreads();
        if (threadIdx.x == 0) {
            loader.start(staged, source + 100 * round, 1024);
        }
        loader.wait(round);
        EXPECT(staged[threadIdx.x] == source[100 * round + threadIdx.x]);
    }
#endif
}

template <class... Types>
void each_integer() {
    (launch(bit_operations<Types>, 1, 256, 0), ...);
}

template <class... Types>
void each_number() {
    (launch(atomics<Types>, 1, 64, 0, device_array<Types>(16)), ...);
    (launch(message<Types>, 1, 64, 0, device_array<Types>(1), device_array<u32>(1)), ...);
}

int main() {
    test_exit_without_driver();
    each_integer<i8, u8, i16, u16, i32, u32, i64, u64, long>();
    launch(scalars, 1, 256, 0);
    launch(operators, 1, 1, 0);
    launch(containers, 1, 1, 0);
    u32 *visits = device_array<u32>(1024);
    launch(indices, dim3(2, 3, 2), dim3(5, 4, 2), 0, visits);
    launch(check_visits, 1, 1024, 0, visits);
    launch(clocks, 1, 1, 0);
    u32 *memory = device_array<u32>(1024);
    launch(hinted<cache::normal, cache::normal>, 1, 64, 0, memory);
    launch(hinted<cache::l2_only, cache::l2_only>, 1, 64, 0, memory);
    launch(hinted<cache::streaming, cache::streaming>, 1, 64, 0, memory);
    launch(hinted<cache::uncached, cache::uncached>, 1, 64, 0, memory);
    launch(read_only, 1, 64, 0, memory);
    each_number<i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64>();
    launch(shared_memory, 1, 64, 2048, memory);
    return verdict();
}
