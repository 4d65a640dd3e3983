// Sorts a few thousand elements by comparing all with all, on many multiprocessors at once. That is
// quicker than one block could be, and takes the same time for any keys.
//
// A block places one row of 32 elements. Its half warps share out the rows that those are compared
// with, and each lane compares two elements, since reading shared memory is what takes the time.
#ifndef CULVERT_KERNELS_SORT_SMALL_CUH
#define CULVERT_KERNELS_SORT_SMALL_CUH

#include "indices.cuh"
#include "sort/lists.cuh"

namespace culi::sorting {

template <class Key>
struct small {
    using arguments = culi_sort_arguments;
    using code = code_of<Key>;
    static constexpr int threads = block_size;
    static constexpr int blocks = 2;

    // For each of the block's elements: its segment, and its place there. The codes follow.
    struct memory {
        u32 begins[warp_size], ends[warp_size], ranks[warp_size];
    };
    static_assert(sizeof(memory) <= CULI_SORT_COMMON_BYTES);

    CUL_FN static memory &shared() {
        return *shared_at<memory>(0);
    }
    CUL_FN static code *codes() {
        return shared_at<code>(CULI_SORT_COMMON_BYTES);
    }
    CUL_FN static u32 first() {
        return blockIdx.x * warp_size;
    }

    // Notes the segments of the block's elements, and says whether the offsets are good.
    CUL_FN static bool find_segments(const arguments &a) {
        bool good = read_index(a.offsets, a.segments) <= a.count;
#pragma unroll 2
        for (u32 segment = me(); segment < a.segments; segment += block_size) {
            const u64 begin = read_index(a.offsets, segment);
            const u64 end = read_index(a.offsets, segment + 1);
            good = good && begin <= end;
#pragma unroll 1
            for (u64 i = cul::max(begin, first()); i < cul::min(end, first() + warp_size); ++i) {
                atomic_min(shared().begins + i % warp_size, u32(begin));
                atomic_max(shared().ends + i % warp_size, u32(end));
            }
        }
        return block_all(good);
    }

    // For each of two codes, a bit for the row's codes that pass `test(other, mine)`. Floats
    // collect them, since their pipeline is idle.
    template <class Test>
    CUL_FN static vector<u32, 2> where(u32 row, const code (&mine)[2], Test test) {
        constexpr int width = vector_size<code>;
        f32 halves[2][2] = {};
#pragma unroll
        for (int i = 0; i < warp_size; i += width) {
            const auto others = load_vector<width>(codes() + row + i);
#pragma unroll
            for (int j = i; j < i + width; ++j) {
                add_if(test(others[j - i], mine[0]), halves[0][j / 16], f32(1 << j % 16));
                add_if(test(others[j - i], mine[1]), halves[1][j / 16], f32(1 << j % 16));
            }
        }
        return {{{u32(halves[0][0]) | u32(halves[0][1]) << 16, u32(halves[1][0]) | u32(halves[1][1])
                                                                                       << 16}}};
    }

    // A bit for each of the row's elements that comes before `index`.
    CUL_FN static u32 before(u32 row, u32 index) {
        return low_bits(cul::min(index - cul::min(index, row), warp_size));
    }

    // Adds this warp's share to the ranks. Each lane gives the segment of its own element.
    CUL_FN static void compare(u32 first_row, u32 reach, u32 begin, u32 end) {
        constexpr u32 half = warp_size / 2;
        const u32 lanes[2] = {my_lane() % half, my_lane() % half + half};
        const code mine[2] = {codes()[first() + lanes[0]], codes()[first() + lanes[1]]};
        const u32 begins[2] = {shuffle(begin, int(lanes[0])), shuffle(begin, int(lanes[1]))};
        const u32 ends[2] = {shuffle(end, int(lanes[0])), shuffle(end, int(lanes[1]))};
        u32 ranks[2] = {};
#pragma unroll 1
        for (u32 rows = first_row + uniform(my_warp()) * 2 * warp_size; rows < reach;
             rows += 2 * block_size) {
            const u32 row = rows + my_lane() / half * warp_size;
            if (rows <= first()) {
                const auto above = where(row, mine, greater{});
#pragma unroll
                for (int i = 0; i < 2; ++i) {
                    ranks[i] += popcount(~above[i] & before(row, first() + lanes[i]) &
                                         ~before(row, begins[i]));
                }
            }
            if (rows + warp_size >= first()) {
                const auto below = where(row, mine, less{});
#pragma unroll
                for (int i = 0; i < 2; ++i) {
                    ranks[i] += popcount(below[i] & before(row, ends[i]) &
                                         ~before(row, first() + lanes[i] + 1));
                }
            }
        }
        atomic_add(shared().ranks + lanes[0], ranks[0]);
        atomic_add(shared().ranks + lanes[1], ranks[1]);
    }

    CUL_FN static void run(const arguments &a, user_state) {
        const u32 count = u32(a.count);
        const u32 lane = my_lane();
        const u32 index = first() + lane;
        if (my_warp() == 0) {
            shared().begins[lane] = index;
            shared().ends[lane] = index + 1;
            shared().ranks[lane] = 0;
        }
        u32 begin = 0;
        u32 end = count;
        if (has_segments(a)) {
            __syncthreads();
            const bool good = find_segments(a);
            begin = good ? shared().begins[lane] : index;
            end = good ? shared().ends[lane] : index + 1;
        }
        const u32 first_row = round_down(across_warp(begin, minimum{}), warp_size);
        const u32 reach = cul::min(across_warp(end, maximum{}), count);
        const Key *keys = pointer<const Key>(a.columns[0].places[CULI_SORT_INPUT]);
        const culi_sort_column &values = a.columns[1];
#pragma unroll 8
        for (u32 i = first_row + me(); i < reach; i += block_size) {
            codes()[i] = values.size != 0 ? coder<Key, true>{a.order}.encode(keys[i])
                                          : coder<Key, false>{a.order}.encode(keys[i]);
        }
        __syncthreads();
        compare(first_row, reach, begin, end);
        __syncthreads();
        const culi_sort_column &column = a.columns[my_warp() % 2];
        if (my_warp() < 2 && index < count && column.size != 0 && column.unwanted == 0) {
            with_word(column.size, [&](auto word) {
                using Word = decltype(word);
                const u64 source = column.places[CULI_SORT_INPUT];
                pointer<Word>(column.places[CULI_SORT_OUTPUT])[begin + shared().ranks[lane]] =
                    source != 0 ? pointer<const Word>(source)[index] : Word(index);
            });
        }
    }
};

} // namespace culi::sorting

#endif
