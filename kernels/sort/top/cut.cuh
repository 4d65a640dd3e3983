// Top-k for a large k: puts exactly the top k in the output, with equal keys in the order of their
// indices, for a stable sort to finish. It mostly reads the keys twice.
//
// A sample brackets the k-th code. Each block counts its slice in bins that divide the bracket,
// and one on either side. The bin of the k-th is the next bracket, until it has one code or few
// keys. Then the keys before that bin are moved in order. Of the bin's own, the first are moved
// after them if it has one code; otherwise they are listed, and one block sorts the list.
#ifndef CULVERT_KERNELS_SORT_TOP_CUT_CUH
#define CULVERT_KERNELS_SORT_TOP_CUT_CUH

#include "sort/top/candidates.cuh"

namespace culi::sorting::top {

template <class Key>
class cut {
    using maker = candidates<Key, true>;
    using candidate = typename maker::type;
    // Only the codes of the sample matter, so its indices may lose bits.
    using sampled = candidates<Key, sizeof(Key) == 8>;
    using code = code_of<Key>;
    static constexpr u32 side = CULI_CUT_SIDE;
    static constexpr u32 last_bin = CULI_CUT_BINS - 1;

    struct bracket {
        code low, high;

        // Bin 1 + ((value - low) >> shift) is never the last.
        CUL_FN int shift() const {
            const int bits = cul::max(bit_width(code(high - low)) - bit_width(last_bin), 0);
            return bits + ((high - low) >> bits >= last_bin - 1 ? 1 : 0);
        }
    };

    // A number of keys in all slices, and in those before this block's.
    struct total {
        u64 all, earlier;
    };

    // The bin of the k-th key, with the keys before it and up to its end.
    struct boundary {
        bracket codes;
        total before, through;
    };

    struct memory {
        u32 bins[CULI_CUT_BINS];
    };
    static_assert(ranker_end<candidate> + sizeof(memory) <= CULI_TOP_SHARED_BYTES);
    static_assert(CULI_CUT_GRAIN % chunk<Key, false>::warp_keys == 0);
    static_assert(side == warp_size && CULI_CUT_BINS == 2 * team);

    const culi_cut_arguments &a;
    const maker keys;

    CUL_FN static memory &shared() {
        return *shared_at<memory>(ranker_end<candidate>);
    }
    CUL_FN culi_cut_counts *counts(u32 phase) const {
        return pointer<culi_cut_counts>(a.counts) + phase % 2 * gridDim.x;
    }
    CUL_FN culi_cut_step &step(u32 phase) const {
        return pointer<culi_cut_step>(a.steps)[phase % 2];
    }

    // The place at which a slice starts.
    CUL_FN u64 slice_start(u32 slice) const {
        return cul::min(slice * a.slice, a.task.count + chunk<Key, false>::skew(a.task));
    }

    CUL_FN bracket first_bracket() const {
        const sampler<sampled> sample{a.task, 0};
        if (a.task.groups != 0) {
            sample.sort(a.high_rank);
        }
        return {a.low_rank == 0 ? 0 : sampled::code_in(sample.of_rank(a.low_rank)),
                sampled::code_in(sample.of_rank(a.high_rank))};
    }

    template <bool Ties>
    CUL_FN void count(u32 slice, const bracket &codes, culi_cut_counts &result) const {
        using reader = chunk<Key, false>;
        u32 *bins = shared().bins;
        bins[me()] = bins[team + me()] = 0;
        __syncthreads();
        const int shift = codes.shift();
        const code span = codes.high - codes.low;
        u32 before = 0;
        code least = span;
        code most = 0;
        const u64 end = slice_start(slice + 1);
#pragma unroll 1
        for (u64 first = slice_start(slice) + my_warp() * reader::warp_keys; first < end;
             first += team * reader::size) {
            reader mine;
            mine.load(a.task, first, end);
            with_flag(mine.present == reader::full, [&](auto full) {
#pragma unroll
                for (u32 i = 0; i < reader::size; ++i) {
                    const bool exists = decltype(full)::value || (mine.present >> i & 1) != 0;
                    const code value = keys.template encode_as<Ties>(mine[i]);
                    const code distance = value - codes.low;
                    before += exists && value < codes.low;
                    if (exists && distance <= span) {
                        atomic_add(bins + 1 + u32(distance >> shift), 1);
                        least = cul::min(least, distance);
                        most = cul::max(most, distance);
                    }
                }
            });
        }
        atomic_add(bins, before);
        share_bounds(least, most);
        const u32 own[] = {bins[2 * me()], bins[2 * me() + 1]};
        vector<u32, 2> through;
        through[0] = sum_before(own[0] + own[1]) + own[0];
        through[1] = through[0] + own[1];
        if (me() == team - 1) {
            const u64 begin = cul::max(slice_start(slice), reader::skew(a.task));
            through[1] = u32(end - begin);
            result.least = codes.low + least;
            result.most = codes.low + most;
        }
        store_vector(result.bins + 2 * me(), through);
        if (2 * me() % side == side - 2) {
            result.rows[2 * me() / side] = through[1];
        }
    }

    // Sums 32 running counts over the slices, and finds the first that reaches k.
    template <class Read>
    CUL_FN u32 find_column(u32 slice, boundary &found, Read read) const {
        total sum = {};
        constexpr u32 batch = 9;
        const u32 lane = my_lane();
#pragma unroll 1
        for (u32 first = my_warp(); first < gridDim.x; first += batch * team_warps) {
            u32 through[batch];
#pragma unroll
            for (u32 i = 0; i < batch; ++i) {
                through[i] = read(cul::min(first + i * team_warps, gridDim.x - 1), lane);
            }
#pragma unroll
            for (u32 i = 0; i < batch; ++i) {
                sum.all += first + i * team_warps < gridDim.x ? through[i] : 0;
                sum.earlier += first + i * team_warps < slice ? through[i] : 0;
            }
        }
        __syncthreads();
        stage<total>()[me()] = sum;
        __syncthreads();
        sum = {};
#pragma unroll 4
        for (u32 warp = 0; warp < team_warps; ++warp) {
            const total part = stage<total>()[warp * side + lane];
            sum = {sum.all + part.all, sum.earlier + part.earlier};
        }
        const int column = warp_votes(sum.all < a.task.k);
        found.through = shuffle(sum, column);
        if (column > 0) {
            found.before = shuffle(sum, column - 1);
        }
        return column;
    }

    CUL_FN boundary find_boundary(u32 slice, const bracket &counted,
                                  const culi_cut_counts *slices) const {
        const u32 mine = cul::min(me(), gridDim.x - 1);
        code least = code(slices[mine].least);
        code most = code(slices[mine].most);
        boundary found = {};
        const u32 row =
            find_column(slice, found, [&](u32 other, u32 i) { return slices[other].rows[i]; });
        const u32 bin = row * side + find_column(slice, found, [&](u32 other, u32 i) {
                            return slices[other].bins[row * side + i];
                        });
        share_bounds(least, most);
        if (bin == 0) {
            found.codes = {0, counted.low - 1};
        } else if (bin == last_bin) {
            found.codes = {counted.high + 1, highest<Key>()};
        } else {
            const code low = counted.low + (code(bin - 1) << counted.shift());
            found.codes = {cul::max(low, least),
                           low + cul::min(low_bits<code>(counted.shift()), code(most - low))};
        }
        return found;
    }

    // Each tile's keys are ranked in order, and then written by whole warps.
    template <bool Ties>
    CUL_FN void move(u32 slice, const boundary &edge) const {
        using reader = chunk<Key, true>;
        constexpr u32 tile = team * reader::size;
        static_assert(tile * sizeof(u16) <= CULI_TOP_STAGE_BYTES);
        u16 *offsets = stage<u16>();
        const bool listed = edge.codes.low != edge.codes.high;
        const u64 earlier_on_edge = edge.through.earlier - edge.before.earlier;
        const u64 wanted = (listed ? edge.through.all : a.task.k) - edge.before.all;
        u32 left_on_edge =
            u32(cul::min(wanted - cul::min(earlier_on_edge, wanted), highest<u32>()));
        u64 next = edge.before.earlier;
        u64 next_on_edge = earlier_on_edge + (listed ? 0 : edge.before.all);
        const u64 end = slice_start(slice + 1);
        const u32 warp_start = my_warp() * reader::warp_keys;
#pragma unroll 1
        for (u64 first = slice_start(slice); first < end; first += tile) {
            reader mine;
            mine.load(a.task, first + warp_start, end);
            const u32 before = mine.where(
                [&](code key) { return keys.template encode_as<Ties>(key) < edge.codes.low; });
            const u32 through = mine.where(
                [&](code key) { return keys.template encode_as<Ties>(key) <= edge.codes.high; });
            const u32 on_edge = left_on_edge != 0 ? through & ~before : 0;
            u32 totals = 0;
            const u32 ranks = sum_before(u32(popcount(on_edge) << 16 | popcount(before)), &totals);
            const u32 count = totals & 0xffff;
            const u32 offset = warp_start + reader::offset(0);
            const auto note = [&](u32 bits, u32 slot) {
#pragma unroll 1
                for (; bits != 0; bits &= bits - 1) {
                    offsets[slot++] = u16(offset + trailing_zeros(bits));
                }
            };
            note(before, ranks & 0xffff);
            note(on_edge, count + (ranks >> 16));
            __syncthreads();
            const u64 origin = first - reader::skew(a.task);
            copy(next, origin, offsets, count);
            const u32 edge_count = cul::min(totals >> 16, left_on_edge);
            if (listed) {
#pragma unroll 1
                for (u32 i = me(); i < edge_count; i += team) {
                    pointer<candidate>(a.list)[next_on_edge + i] =
                        keys.at(origin + offsets[count + i]);
                }
            } else {
                copy(next_on_edge, origin, offsets + count, edge_count);
            }
            next += count;
            next_on_edge += edge_count;
            left_on_edge -= edge_count;
        }
    }

    CUL_FN void copy(u64 rank, u64 origin, const u16 *offsets, u32 count) const {
        constexpr u32 batch = 4;
#pragma unroll 1
        for (u32 first = me(); first < count; first += batch * team) {
            Key held[batch];
#pragma unroll
            for (u32 row = 0; row < batch; ++row) {
                held[row] = keys.key_at(origin + offsets[cul::min(first + row * team, count - 1)]);
            }
#pragma unroll
            for (u32 row = 0; row < batch; ++row) {
                const u32 i = first + row * team;
                if (i < count) {
                    keys.write(rank + i, held[row], origin + offsets[i]);
                }
            }
        }
    }

    CUL_FN void finish(const culi_cut_step &moved) const {
#pragma unroll 1
        for (u32 i = me(); i < moved.listed; i += team) {
            stage<candidate>()[i] = pointer<const candidate>(a.list)[i];
        }
        __syncthreads();
        keys.write_staged(moved.moved, u32(moved.listed));
    }

    template <class Body>
    CUL_FN void with_ties(Body body) const {
        if constexpr (sizeof(Key) == 1) {
            body(flag<false>{});
        } else {
            with_flag(a.task.ties != 0, body);
        }
    }

    // Returns whether another phase follows.
    CUL_FN bool run_phase(u32 phase, u32 slice) const {
        const u32 first_count = a.task.draws > CULI_TOP_PARTS ? 1 : 0;
        if (phase < first_count) {
            sampler<sampled>{a.task, 0}.draw_parts(slice);
            return true;
        }
        boundary edge = {};
        bool settled = false;
        if (phase == first_count) {
            edge.codes = first_bracket();
        } else {
            const culi_cut_step last = step(phase - 1);
            if (last.listed != 0) {
                if (slice == 0) {
                    finish(last);
                }
                return false;
            }
            edge = find_boundary(slice, {code(last.low), code(last.high)}, counts(phase - 1));
            settled = edge.codes.low == edge.codes.high ||
                      edge.through.all - edge.before.all <= a.task.capacity;
        }
        edge = uniform(edge);
        settled = warp_any(settled);
        if (slice == 0 && me() == 0) {
            step(phase) = {edge.codes.low, edge.codes.high, edge.before.all,
                           settled ? edge.through.all - edge.before.all : 0};
        }
        with_ties([&](auto ties) {
            if (settled) {
                move<decltype(ties)::value>(slice, edge);
            } else {
                count<decltype(ties)::value>(slice, edge.codes, counts(phase)[slice]);
            }
        });
        return !settled || edge.codes.low != edge.codes.high;
    }

    CUL_FN explicit cut(const culi_cut_arguments &a) : a(a), keys{a.task} {}

  public:
    using arguments = culi_cut_arguments;
    static constexpr int threads = team;
    static constexpr int blocks = 2;

    CUL_FN static void run(const arguments &a, user_state) {
        const phases work{pointer<culi_sort_tickets>(a.task.control)};
        work.begin();
#pragma unroll 1
        while (cut(a).run_phase(my_phase(), my_task())) {
            work.advance();
        }
        work.leave(sizeof(culi_sort_tickets));
    }
};

} // namespace culi::sorting::top

#endif
