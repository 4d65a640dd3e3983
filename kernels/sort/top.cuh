// Top-k, in one launch that reads the keys once.
//
// A candidate is a code with its index, so no two tie. A round draws a random sample, takes from it
// a threshold that about 2k candidates pass, and keeps those. If too few or too many did, it is
// drawn again; that has the same small chance on every input. The few that remain are ranked by
// comparing all with all.
#ifndef CULVERT_KERNELS_SORT_TOP_CUH
#define CULVERT_KERNELS_SORT_TOP_CUH

#include "indices.cuh"
#include "sort/phases.cuh"

namespace culi::sorting {

using candidate = culi_top_candidate;

CUL_FN bool precedes(const candidate &one, const candidate &other) {
    return (one.code < other.code) | ((one.code == other.code) & (one.index < other.index));
}

template <class Key>
class top_round {
    using code = code_of<Key>;
    static constexpr candidate last_possible = {~0ULL, ~0ULL};
    static constexpr u32 groups = CULI_TOP_GROUPS;
    const culi_top_arguments &a;
    coder<Key, true> codec;
    u64 count, list;

    CUL_FN culi_top_state &state() const {
        return *pointer<culi_top_state>(a.state);
    }
    CUL_FN const Key *input() const {
        return pointer<const Key>(a.input);
    }
    CUL_FN static vector<candidate, 1> *staged() {
        return shared_at<vector<candidate, 1>>(CULI_SORT_COMMON_BYTES);
    }

    CUL_FN candidate read(u64 at) const {
        return list == 0 ? candidate{codec.encode(input()[at]), at}
                         : load_vector<1>(pointer<const candidate>(a.lists[list - 1]) + at)[0];
    }

    // Enough that about a quarter of the groups hit one of the top k.
    CUL_FN u32 group_samples() const {
        return u32(clamp(f32(count) / f32(4 * a.k) + 0.5F, 1.0F, f32(CULI_TOP_GROUP_SAMPLES)));
    }

    // The best of a group lies outside the top k unless the group hit it. So take the best of the
    // group whose rank is 3.5 standard deviations above the expected number of hits.
    CUL_FN candidate threshold() const {
        const f32 chance = -expm1f(f32(group_samples()) * log1pf(-f32(a.k) / f32(count)));
        const f32 hits = groups * chance;
        const u32 rank = u32(hits + 3.5F * sqrtf(hits * (1 - chance)) + 2);
        if (threadIdx.x < groups) {
            staged()[threadIdx.x][0] = state().bests[threadIdx.x];
        }
        __syncthreads();
        constexpr u32 helpers = block_size / groups;
        const u32 group = threadIdx.x / helpers;
        const candidate mine = staged()[group][0];
        u32 earlier = 0;
#pragma unroll 8
        for (u32 i = threadIdx.x % helpers; i < groups; i += helpers) {
            const candidate other = staged()[i][0];
            earlier += precedes(other, mine) | ((other.index == mine.index) & (i < group));
        }
        if (warp_reduce<helpers>(earlier, plus{}) == rank && threadIdx.x % helpers == 0) {
            staged()[groups][0] = mine;
        }
        __syncthreads();
        return staged()[groups][0];
    }

    // Appends the candidates of this thread's rows that are set in `rows`.
    CUL_FN void keep(u32 rows, u64 first, u64 *found) const {
        if (!warp_any(rows != 0)) {
            return;
        }
        const u32 through = warp_inclusive_scan(u32(popcount(rows)), plus{});
        const u64 base = my_lane() == warp_size - 1 ? atomic_add(found, through) : 0;
        u64 slot = shuffle(base, warp_size - 1) + through - popcount(rows);
        candidate *target = pointer<candidate>(a.lists[list % 2]);
#pragma unroll 1
        for (; rows != 0 && slot < a.room; rows &= rows - 1, ++slot) {
            const candidate kept = read(first + trailing_zeros(rows) * block_size + threadIdx.x);
            store_vector(target + slot, vector<candidate, 1>{{{kept}}});
        }
    }

    // Those of this thread's rows of a tile of the input that do not follow `limit`.
    CUL_FN u32 test_input(u64 first, u32 length, const candidate &limit) const {
        code codes[max_rows];
        load_rows(codes, input() + first, length);
        codec.encode_all(codes);
        u32 rows = 0;
        if (thread_reduce(codes, minimum{}) <= limit.code) {
            const u64 ties = limit.index < first ? 0 : limit.index - first + 1;
            const u32 tie_end = u32(cul::min(ties, length));
            for_rows(length, [&](int row, u32 i, bool exists) {
                const bool passes = codes[row] < code(limit.code) ||
                                    (codes[row] == code(limit.code) && i < tie_end);
                rows |= exists && passes ? 1U << row : 0;
            });
        }
        return rows;
    }

  public:
    CUL_FN top_round(const culi_top_arguments &a, u64 count, u64 list)
        : a(a), codec{a.order}, count(count), list(list) {}

    CUL_FN void sample(u32 round, u32 task) const {
        const u32 samples = group_samples();
#pragma unroll 1
        for (u32 group = task; group < groups; group += gridDim.x) {
            const u64 seed = a.seed + (u64(round) * groups + group) * CULI_TOP_GROUP_SAMPLES;
            candidate best = last_possible;
            for_rows<CULI_TOP_GROUP_SAMPLES / block_size>(samples, [&](int, u32 i, bool) {
                const candidate drawn = read(random_below(count, seed + cul::min(i, samples - 1)));
                best = precedes(drawn, best) ? drawn : best;
            });
            u64 least = best.code;
            u64 unused = 0;
            share_bounds(least, unused);
            u64 index = best.code == least ? best.index : ~0ULL;
            __syncthreads();
            share_bounds(index, unused);
            if (threadIdx.x == 0) {
                state().bests[group] = {least, index};
            }
            __syncthreads();
        }
    }

    CUL_FN void filter(u32 task, u64 *found) const {
        const u64 slice = round_up(div_up(count, gridDim.x), block_size);
        const u64 end = cul::min((task + 1) * slice, count);
        if (list == 0 && task * slice < end) {
            prefetch_bytes(a.input + task * slice * sizeof(Key),
                           u32(cul::min(end - task * slice, CULI_SORT_TILE) * sizeof(Key)));
        }
        const candidate limit = threshold();
#pragma unroll 1
        for (u64 first = task * slice; first < end; first += CULI_SORT_TILE) {
            const u32 length = u32(cul::min(end - first, CULI_SORT_TILE));
            u32 rows = 0;
            if (list == 0) {
                rows = test_input(first, length, limit);
            } else {
#pragma unroll 2
                for (u32 i = threadIdx.x; i < length; i += block_size) {
                    rows |= precedes(limit, read(first + i)) ? 0 : 1U << i / block_size;
                }
            }
            keep(rows, first, found);
        }
    }

    // A block takes 16 candidates at a time, and 32 threads compare each with all the others.
    CUL_FN void rank(u32 task) const {
        constexpr u32 batch = 16;
        constexpr u32 stage_size = CULI_TOP_STAGED;
        u32 *ranks = common().crowds;
#pragma unroll 1
        for (u32 first = task * batch; first < count; first += gridDim.x * batch) {
            const u32 at = first + threadIdx.x % batch;
            const candidate mine = at < count ? read(at) : last_possible;
            if (threadIdx.x < batch) {
                ranks[threadIdx.x] = 0;
            }
            u32 earlier = 0;
#pragma unroll 1
            for (u32 done = 0; done < count; done += stage_size) {
                const u32 length = cul::min(u32(count) - done, stage_size);
                __syncthreads();
                for_rows<stage_size / block_size>(length, [&](int, u32 i, bool) {
                    staged()[i][0] = read(done + cul::min(i, length - 1));
                });
                __syncthreads();
#pragma unroll 4
                for (u32 i = threadIdx.x / batch; i < length; i += block_size / batch) {
                    const vector<candidate, 1> other = staged()[i];
                    earlier += precedes({code(other[0].code), other[0].index},
                                        {code(mine.code), mine.index});
                }
            }
            atomic_add(ranks + threadIdx.x % batch, earlier);
            __syncthreads();
            if (threadIdx.x < batch && at < count && ranks[threadIdx.x] < a.k) {
                if (a.keys != 0) {
                    pointer<Key>(a.keys)[ranks[threadIdx.x]] =
                        codec.is_lossless() ? codec.decode(code(mine.code)) : input()[mine.index];
                }
                if (a.indices.address != 0) {
                    write_index(a.indices, ranks[threadIdx.x], mine.index);
                }
            }
        }
    }

    CUL_FN void list_indices(u32 task) const {
        for (u64 i = u64(task) * block_size + threadIdx.x; i < a.enough;
             i += gridDim.x * block_size) {
            write_index(a.indices, i, i < count ? read(i).index : ~0ULL);
        }
    }
};

template <class Key>
struct top {
    using arguments = culi_top_arguments;
    static constexpr int threads = block_size;
    static constexpr int blocks = 2;

    // What the round with this number reads: the last one's result, if that is usable.
    CUL_FN static culi_top_round input_of(const arguments &a, u32 number) {
        if (number == 0) {
            return {a.count, 0, 0};
        }
        const culi_top_round last =
            uniform(pointer<culi_top_state>(a.state)->rounds[(number - 1) % 2]);
        const bool usable = last.found >= a.k && last.found <= a.room;
        return {usable ? last.found : last.count, 0, usable ? last.list % 2 + 1 : last.list};
    }

    CUL_FN static void run(const arguments &a, user_state) {
        const phases work{pointer<culi_sort_tickets>(a.tickets)};
        culi_top_round round = input_of(a, 0);
        const bool has_rounds = a.count > a.enough;
        if (has_rounds) {
#pragma unroll 1
            for (work.begin();; work.advance()) {
                const u32 number = my_phase() / 2;
                round = input_of(a, number);
                if (round.count <= a.enough) {
                    break;
                }
                const top_round<Key> step(a, round.count, round.list);
                culi_top_round &stored = pointer<culi_top_state>(a.state)->rounds[number % 2];
                if (my_phase() % 2 != 0) {
                    step.filter(my_task(), &stored.found);
                    continue;
                }
                if (my_task() == 0 && threadIdx.x == 0) {
                    stored = round;
                }
                step.sample(number, my_task());
            }
        }
        const top_round<Key> step(a, round.count, round.list);
        const u32 task = has_rounds ? my_task() : blockIdx.x;
        if (a.ranked != 0) {
            step.rank(task);
        } else {
            step.list_indices(task);
        }
        if (has_rounds) {
            work.leave(sizeof(culi_sort_tickets));
        }
    }
};

// Fetches the keys of the `enough` listed indices. Padding gets a key that sorts last.
template <class Key>
struct fetch_listed {
    using arguments = culi_top_arguments;
    static constexpr int threads = CULI_THREADS;
    static constexpr int blocks = 4;

    CUL_FN static void run(const arguments &a, user_state) {
        const coder<Key, false> codec{a.order};
        for (const u64 i : grid_stride(a.enough)) {
            const u64 index = read_index(a.indices, i);
            pointer<Key>(a.keys)[i] =
                index < a.count ? pointer<const Key>(a.input)[index] : codec.decode(highest<Key>());
        }
    }
};

} // namespace culi::sorting

#endif
