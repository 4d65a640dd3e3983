#include "harness.cuh"

constexpr u32 untouched = 0xabcd;

// Each block has its own count and alignment, and `memory` has 4096 elements for each.
template <class Group, int Items>
__global__ void loads_and_stores(u16 *memory) {
    constexpr int size = Group::size * Items;
    const int count = int(blockIdx.x);
    const int rank = Group::rank();
    u16 *source = memory + 4096 * count + count % 3 * 4;
    u16 *target = source + 2048 + count % 2;
    for (int i = rank; i < size; i += Group::size) {
        source[i] = u16(i);
    }
    const auto check_target = [&] {
        Group::sync();
        for (int i = rank; i <= size; i += Group::size) {
            EXPECT(target[i] == (i < count ? i : untouched));
        }
        Group::sync();
    };
    const auto reset = [&](u16(&items)[Items]) {
        fill<Group>(target, untouched, size + 1);
        fill<warp<1>>(items, untouched, Items);
        Group::sync();
    };
    u16 items[Items];
    reset(items);
    load_blocked<Group>(items, source, count);
    for (int i = 0; i < Items; ++i) {
        EXPECT(items[i] == (rank * Items + i < count ? rank * Items + i : untouched));
    }
    store_blocked<Group>(target, items, count);
    check_target();
    reset(items);
    load_striped<Group, cache::l2_only>(items, source, count);
    for (int i = 0; i < Items; ++i) {
        EXPECT(items[i] == (i * Group::size + rank < count ? i * Group::size + rank : untouched));
    }
    store_striped<Group, cache::streaming>(target, items, count);
    check_target();
    reset(items);
    copy<Group>(target, source, count);
    check_target();
}

template <class Group, int Items, int Groups>
__global__ void exchanges() {
    constexpr int size = Group::size * Items;
    __shared__ exchanger<Group, u64, Items> exchangers[Groups];
    const int group = thread_index() / Group::size;
    const int rank = Group::rank();
    const u64 tag = u64(group) << 40;
    u64 items[Items];
    int reversed[Items];
    for (int i = 0; i < Items; ++i) {
        items[i] = tag + rank * Items + i;
        reversed[i] = size - 1 - (rank * Items + i);
    }
    exchangers[group].blocked_to_striped(items);
    for (int i = 0; i < Items; ++i) {
        EXPECT(items[i] == tag + i * Group::size + rank);
    }
    exchangers[group].striped_to_blocked(items);
    exchangers[group].scatter_to_blocked(items, reversed);
    for (int i = 0; i < Items; ++i) {
        EXPECT(items[i] == tag + reversed[i]);
        reversed[i] = reversed[i] == 0 ? -1 : reversed[i];
    }
    exchangers[group].scatter_to_striped(items, reversed);
    for (int i = rank == 0; i < Items; ++i) {
        EXPECT(items[i] == tag + i * Group::size + rank);
    }
}

// Few values, so that stability shows; floats also get NaNs.
template <class Key>
__device__ Key key_at(int index) {
    const u32 random = scramble(index + 4096 * blockIdx.x);
    if constexpr (is_float<Key>) {
        return random % 5 == 0 ? bit_cast<f32>(0x7fc00000u) : Key(int(random % 50) - 20);
    } else {
        return Key(blockIdx.x % 2 == 0 ? random % 50 - 20 : u64(random) * random);
    }
}

struct wary_less {
    __device__ bool operator()(i32 a, i32 b) const {
        EXPECT(a != highest<i32>() && b != highest<i32>());
        return a < b;
    }
};

template <class Group, class Key, int Items, class Less, int Groups>
__global__ void sorts(int step) {
    constexpr int size = Group::size * Items;
    __shared__ sorter<Group, Key, Items, u16> sorters[Groups];
    const int count = size - int(blockIdx.x) * step;
    const int first = Group::rank() * Items;
    const Less before = {};
    Key alone[Items];
    Key keys[Items];
    u16 values[Items];
    for (int i = 0; i < Items; ++i) {
        alone[i] = keys[i] = first + i < count ? key_at<Key>(first + i) : highest<Key>();
        values[i] = u16(first + i);
    }
    sorters[thread_index() / Group::size].sort(alone, before, count);
    sorters[thread_index() / Group::size].sort_pairs(keys, values, before, count);
    for (int i = 0; i < Items && first + i < count; ++i) {
        const Key key = key_at<Key>(values[i]);
        int place = 0;
        for (int j = 0; j < count; ++j) {
            place += j < values[i] ? !before(key, key_at<Key>(j)) : before(key_at<Key>(j), key);
        }
        EXPECT(values[i] < count && place == first + i);
        EXPECT(cul::memcmp(&key, keys + i, sizeof key) == 0);
        EXPECT(cul::memcmp(&key, alone + i, sizeof key) == 0);
    }
}

__global__ void in_one_thread() {
    int keys[5] = {4, 1, 3, 2, 0};
    thread_sort(keys, less{}, 4);
    EXPECT(keys[0] == 1 && keys[3] == 4 && keys[4] == 0 && thread_reduce(keys, plus{}, 3) == 6);
    const int other[3] = {2, 2, 9};
    EXPECT(merge_path(keys + 0, 4, other + 0, 3, 3, less{}) == 2);
}

template <class Group, int Items, int Groups = 1>
void move_with() {
    constexpr int size = Group::size * Items;
    launch(loads_and_stores<Group, Items>, size + 1, Group::size, 0,
           device_array<u16>(4096 * (size + 1)));
    launch(exchanges<Group, Items, Groups>, 1, Group::size * Groups, 0);
}

template <class Group, class Key, int Items, class Less, int Groups = 1>
void sort_with() {
    constexpr int size = Group::size * Items;
    const int step = size < 200 ? 1 : size / 7 | 1;
    launch(sorts<Group, Key, Items, Less, Groups>, size / step + 1, Group::size * Groups, 0, step);
}

int main() {
    test_exit_without_driver();
    move_with<warp<>, 4, 2>();
    move_with<warp<8>, 3, 5>();
    move_with<warp<11>, 2>();
    move_with<block<1>, 8>();
    move_with<block<17>, 5>();
    move_with<block<48>, 8>();
    sort_with<warp<>, u32, 1, less, 2>();
    sort_with<warp<>, i64, 4, greater, 2>();
    sort_with<warp<8>, i8, 2, less, 5>();
    sort_with<warp<11>, f32, 3, greater>();
    sort_with<block<1>, u32, 8, less>();
    sort_with<block<17>, i32, 3, wary_less>();
    sort_with<block<33>, f32, 4, less>();
    sort_with<block<48>, i32, 2, wary_less>();
    sort_with<block<256>, u32, 8, less>();
    launch(in_one_thread, 1, 1, 0);
    return verdict();
}
