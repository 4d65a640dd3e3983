// What both kernels of top-k stand on. A candidate is a key's code with its index, so no two tie,
// and the k least are the result.
#ifndef CULVERT_KERNELS_SORT_TOP_CANDIDATES_CUH
#define CULVERT_KERNELS_SORT_TOP_CANDIDATES_CUH

#include "indices.cuh"
#include "sort/phases.cuh"
#include "sort/top/ranker.cuh"

namespace culi::sorting::top {

struct alignas(16) wide_candidate {
    u64 code, index;

    CUL_FN bool operator<(const wide_candidate &other) const {
        return (code < other.code) | ((code == other.code) & (index < other.index));
    }
};

// Makes candidates, of one word unless `Wide`, and turns them into results.
template <class Key, bool Wide>
struct candidates {
    using code = code_of<Key>;
    using type = conditional<Wide, wide_candidate, u64>;
    static constexpr int index_bits = sizeof(Key) < 4 ? 40 : 32;
    const culi_top_task &task;

    CUL_FN static type make(code value, u64 index) {
        if constexpr (Wide) {
            return {value, index};
        } else {
            return u64(value) << index_bits | (sizeof(Key) == 4 ? u32(index) : index);
        }
    }
    CUL_FN static code code_in(const type &candidate) {
        if constexpr (Wide) {
            return code(candidate.code);
        } else {
            return code(candidate >> index_bits);
        }
    }
    CUL_FN static u64 index_in(const type &candidate) {
        if constexpr (Wide) {
            return candidate.index;
        } else {
            return candidate & low_bits<u64>(index_bits);
        }
    }
    // Follows every real one.
    CUL_FN static type last() {
        return make(highest<Key>(), Wide ? ~0ULL : low_bits<u64>(index_bits));
    }

    template <bool Ties>
    CUL_FN code encode_as(code key) const {
        return coder<Key, Ties>{task.order}.template encode_as<(sizeof(Key) > 1)>(key);
    }
    CUL_FN code encode(code key) const {
        return task.ties != 0 ? encode_as<true>(key) : encode_as<false>(key);
    }
    // The key itself, unless it is a zero or a NaN that ties.
    CUL_FN Key decode(code value) const {
        return coder<Key, false>{task.order}.decode(value);
    }
    CUL_FN bool is_tied_nan(code value) const {
        return task.ties != 0 && Key(decode(value) & task.order.magnitude) > task.order.infinity;
    }

    CUL_FN Key key_at(u64 index) const {
        return pointer<const Key>(task.input)[index];
    }
    CUL_FN type at(u64 index) const {
        return make(encode(key_at(index)), index);
    }

    CUL_FN void write(u64 rank, Key key, u64 index) const {
        if (task.keys != 0) {
            pointer<Key>(task.keys)[rank] = key;
        }
        if (task.indices.address != 0) {
            write_index(task.indices, rank, index);
        }
    }

    // Ranks the staged candidates, and writes them from `first` on, as far as k.
    CUL_FN void write_staged(u64 first, u32 count) const {
        const u32 wanted = u32(cul::min(task.k - first, count));
        shared_ranker<type>().rank(count, wanted, u32(task.seed), [&](u32 rank, const type &item) {
            const code value = code_in(item);
            const bool lost = is_tied_nan(value) || (task.ties != 0 && decode(value) == 0);
            write(first + rank, lost ? key_at(index_in(item)) : decode(value), index_in(item));
        });
    }
};

// The least of each group of random draws. The number of groups whose least is among the top k
// follows the same binomial law on every input, so a rank in the sorted sample bounds that key.
template <class Maker>
struct sampler {
    using T = typename Maker::type;
    const culi_top_task &task;
    u32 attempt;

    CUL_FN static T *sorted() {
        static_assert(2 * CULI_TOP_MOST_GROUPS * sizeof(T) <= CULI_TOP_STAGE_BYTES);
        return stage<T>() + CULI_TOP_MOST_GROUPS;
    }

    CUL_FN T draw(u32 group, u32 number) const {
        const u64 turn = u64(attempt * CULI_TOP_MOST_GROUPS + group) * task.draws + number;
        return Maker{task}.at(random_below(task.count, task.seed + turn));
    }

    // The phase that comes first where a group has more draws than parts.
    CUL_FN void draw_parts(u32 slice) const {
        constexpr u32 stride = CULI_TOP_PARTS * warp_size;
        constexpr u32 batch = 4;
#pragma unroll 1
        for (u32 part = my_warp() * gridDim.x + slice; part < task.groups * CULI_TOP_PARTS;
             part += team_warps * gridDim.x) {
            const u32 group = part / CULI_TOP_PARTS;
            const u32 mine = my_lane() * CULI_TOP_PARTS + part % CULI_TOP_PARTS;
            T least{};
#pragma unroll 1
            for (u32 done = 0; done < task.draws; done += batch * stride) {
                T drawn[batch];
#pragma unroll
                for (u32 i = 0; i < batch; ++i) {
                    drawn[i] = draw(group, cul::min(done + i * stride + mine, task.draws - 1));
                }
                const T best = thread_reduce(drawn, minimum{});
                least = done == 0 ? best : cul::min(least, best);
            }
            least = warp_reduce(least, minimum{});
            if (my_lane() == 0) {
                pointer<T>(task.parts)[part] = least;
            }
        }
    }

    // Sorts the sample, which is the same in every block, as far as rank `wanted`.
    CUL_FN void sort(u32 wanted) const {
#pragma unroll 2
        for (u32 group = me(); group < task.groups; group += team) {
            vector<T, CULI_TOP_PARTS> parts;
            if (task.draws > CULI_TOP_PARTS) {
                parts = load_vector<CULI_TOP_PARTS>(pointer<const T>(task.parts) +
                                                    group * CULI_TOP_PARTS);
            } else {
#pragma unroll
                for (u32 i = 0; i < CULI_TOP_PARTS; ++i) {
                    parts[i] = draw(group, cul::min(i, task.draws - 1));
                }
            }
            stage<T>()[group] = thread_reduce(parts.items, minimum{});
            sorted()[group] = Maker::last();
        }
        __syncthreads();
        shared_ranker<T>().rank(task.groups, wanted, u32(task.seed),
                                [](u32 rank, const T &item) { sorted()[rank] = item; });
        __syncthreads();
    }

    // Counted from 1. A key that was drawn twice leaves a gap after it.
    CUL_FN T of_rank(u32 rank) const {
        if (rank > task.groups) {
            return Maker::last();
        }
        while (!(sorted()[rank - 1] < Maker::last())) {
            --rank;
        }
        return sorted()[rank - 1];
    }
};

// A thread's share of the keys that a warp reads at once, in aligned vectors. Those are side by
// side if `Adjacent`, and otherwise a warp's width apart. A place is an index plus the skew.
template <class Key, bool Adjacent>
struct chunk {
    static constexpr u32 width = 16 / sizeof(Key);
    static constexpr u32 rows = sizeof(Key) == 1 ? 2 : 4;
    static constexpr u32 size = rows * width;
    static constexpr u32 warp_keys = warp_size * size;
    static constexpr u32 step = Adjacent ? width : warp_size * width;
    static constexpr u32 full = low_bits(size);
    using word = code_of<Key>;
    static constexpr u32 packed = sizeof(word) / sizeof(Key);
    using words = vector<word, width / packed>;
    words vectors[rows];
    // A bit for each key that exists.
    u32 present;

    CUL_FN static u32 skew(const culi_top_task &task) {
        return u32(task.input % 16 / sizeof(Key));
    }
    // Of a thread's key `i`: from its first, and from the warp's first.
    CUL_FN static u32 distance(u32 i) {
        return i / width * step + i % width;
    }
    CUL_FN static u32 offset(u32 i) {
        return my_lane() * (Adjacent ? size : width) + distance(i);
    }

    CUL_FN void load(const culi_top_task &task, u64 first, u64 end) {
        const Key *keys = pointer<const Key>(round_down(task.input, 16)) + first + offset(0);
        present = full;
        if (first >= skew(task) && first + warp_keys <= end) {
#pragma unroll
            for (u32 row = 0; row < rows; ++row) {
                vectors[row] =
                    load_vector<width / packed>(reinterpret_cast<const word *>(keys + row * step));
            }
            return;
        }
        present = 0;
        const int begin = int((first == 0 ? skew(task) : 0) - offset(0));
        const int length = int(u32(cul::min(end - cul::min(first, end), warp_keys)) - offset(0));
#pragma unroll
        for (u32 row = 0; row < rows; ++row) {
            const int from = clamp(begin - int(row * step), 0, int(width));
            const int to = clamp(length - int(row * step), from, int(width));
            vectors[row] = load_part(keys + row * step, from, to);
            present |= ((1U << to) - (1U << from)) << row * width;
        }
    }

    CUL_FN static words load_part(const Key *keys, int from, int to) {
        if (to - from == width) {
            return load_vector<width / packed>(reinterpret_cast<const word *>(keys));
        }
        u64 low = 0;
        u64 high = 0;
#pragma unroll 1
        for (int i = from; i < to; ++i) {
            const u64 shifted = u64(keys[i]) << i * bit_count<Key> % 64;
            low |= i < int(width / 2) ? shifted : 0;
            high |= i < int(width / 2) ? 0 : shifted;
        }
        return bit_cast<words>(array<u64, 2>{{low, high}});
    }

    CUL_FN word operator[](u32 i) const {
        return Key(vectors[i / width][i % width / packed] >> i % packed * bit_count<Key>);
    }

    // A bit for each key that exists and passes.
    template <class Test>
    CUL_FN u32 where(Test test) const {
        u32 bits = 0;
#pragma unroll
        for (u32 i = 0; i < size; ++i) {
            bits |= test((*this)[i]) ? 1U << i : 0;
        }
        return bits & present;
    }
};

} // namespace culi::sorting::top

#endif
