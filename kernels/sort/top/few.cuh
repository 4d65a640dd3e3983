// Top-k for a k that the blocks can sort between them, in one launch that reads the keys once.
//
// A sample gives a threshold that a few more than k candidates pass, and splitters that cut those
// into bins. Each block keeps what passes among its keys, and lists that by bin. Then each block
// gathers one bin, sorts it, and writes it in its place. If too few or too many passed, all starts
// again with a new sample; that has the same small chance on every input.
//
// Few keys need no list: each block picks its bin from all of them.
#ifndef CULVERT_KERNELS_SORT_TOP_FEW_CUH
#define CULVERT_KERNELS_SORT_TOP_FEW_CUH

#include "sort/top/candidates.cuh"

namespace culi::sorting::top {

template <class Key, bool Wide>
class few {
    using maker = candidates<Key, Wide>;
    using candidate = typename maker::type;
    using code = code_of<Key>;

    struct memory {
        candidate splitters[team];
        // Where each bin starts in this block's piece, or each task's part of this block's bin.
        u32 starts[team];
        // What takes an element of the bin to its place in the list, for each task's part.
        u32 shifts[team];
        u32 staged, earlier;
        u64 piece;
    };
    static_assert(ranker_end<candidate> + sizeof(memory) <= CULI_TOP_SHARED_BYTES);

    const culi_top_arguments &a;
    const maker keys;

    CUL_FN static memory &shared() {
        return *shared_at<memory>(ranker_end<candidate>);
    }
    CUL_FN candidate *list() const {
        return pointer<candidate>(a.list);
    }
    CUL_FN u32 &start(u32 bin, u32 task) const {
        return pointer<u32>(a.starts)[bin * gridDim.x + task];
    }

    // Bin b ends before splitter b. One more bin has all that do not pass the threshold.
    CUL_FN void choose_splitters(u32 attempt) const {
        const sampler<maker> sample{a.task, attempt};
        if (a.task.groups != 0) {
            sample.sort(a.reach);
        }
        if (me() <= a.bins) {
            shared().splitters[me()] =
                me() < a.bins ? sample.of_rank((me() + 1) * a.reach / a.bins) : maker::last();
        }
        shared().starts[me()] = 0;
        if (me() == 0) {
            shared().staged = 0;
        }
        __syncthreads();
    }

    // While a block filters, its stage holds indices.
    CUL_FN static u64 &noted(u32 slot) {
        return *reinterpret_cast<u64 *>(stage<candidate>() + slot);
    }

    CUL_FN void spill(u64 index, culi_top_tally &tally) const {
        const candidate item = keys.at(index);
        if (item < shared().splitters[a.bins - 1]) {
            const u64 slot = atomic_add(&tally.spilled, 1);
            if (slot < a.room) {
                list()[a.room - 1 - slot] = item;
            }
        }
    }

    // Neighbouring chunks go to different blocks, since the top keys may be neighbours. The
    // test is quick and lets a little too much through: it ignores ties, and most of the index.
    CUL_FN void filter(u32 task, culi_top_tally &tally) const {
        using reader = chunk<Key, false>;
        const candidate threshold = shared().splitters[a.bins - 1];
        const code limit = maker::code_in(threshold);
        const code with_equals = limit == highest<Key>() || keys.is_tied_nan(limit)
                                     ? highest<Key>()
                                     : limit + a.task.ties;
        const u32 skew = reader::skew(a.task);
        const u64 equals_end = maker::index_in(threshold);
        const u64 end = a.task.count + skew;
        const u32 stride = team_warps * reader::warp_keys * gridDim.x;
#pragma unroll 1
        for (u64 first = (my_warp() * gridDim.x + task) * reader::warp_keys; first < end;
             first += stride) {
            const bool equals_pass = first < skew || first - skew < equals_end;
            if (!equals_pass && limit == 0) {
                break;
            }
            const code bound = equals_pass ? with_equals : limit - 1;
            reader mine;
            mine.load(a.task, first, end);
            u32 bits =
                mine.where([&](code key) { return keys.template encode_as<false>(key) <= bound; });
            if (bits != 0) {
                const u64 origin = first - skew + reader::offset(0);
                u32 slot = atomic_add(&shared().staged, popcount(bits));
#pragma unroll 1
                for (; bits != 0 && slot < a.task.capacity; bits &= bits - 1) {
                    noted(slot++) = origin + reader::distance(trailing_zeros(bits));
                }
#pragma unroll 1
                for (; bits != 0; bits &= bits - 1) {
                    spill(origin + reader::distance(trailing_zeros(bits)), tally);
                }
            }
        }
        __syncthreads();
    }

    // Lists the noted keys that do pass as this task's piece, bin after bin.
    CUL_FN void group(u32 task, culi_top_tally &tally) const {
        const u32 count = cul::min(shared().staged, a.task.capacity);
        const auto bin_of = [&](const candidate &item) {
            return place_among(shared().splitters, a.bins + 1, item);
        };
#pragma unroll 1
        for (u32 i = me(); i < count; i += team) {
            const candidate item = keys.at(noted(i));
            stage<candidate>()[i] = item;
            atomic_add(shared().starts + bin_of(item), 1);
        }
        __syncthreads();
        const u32 passed = count - shared().starts[a.bins];
        const u64 reserved = me() == team - 1 ? atomic_add(&tally.grouped, passed) : 0;
        const u32 before = sum_before(shared().starts[me()]);
        shared().starts[me()] = before;
        if (me() == team - 1) {
            shared().piece = reserved;
        }
        __syncthreads();
        const u64 piece = shared().piece;
        if (me() <= a.bins) {
            start(me(), task) = u32(piece) + before;
        }
        if (task == 0 && me() < a.bins) {
            pointer<candidate>(a.splitters)[me()] = shared().splitters[me()];
        }
#pragma unroll 1
        for (u32 i = me(); i < count && piece + passed <= a.room; i += team) {
            const candidate item = stage<candidate>()[i];
            const u32 bin = bin_of(item);
            if (bin < a.bins) {
                list()[piece + atomic_add(shared().starts + bin, 1)] = item;
            }
        }
    }

    // Stages those of `count` candidates that are from `low` up to `high`, and counts the earlier.
    template <u32 Batch, class Read>
    CUL_FN u32 pick(u32 count, const candidate &low, const candidate &high, Read read) const {
        u32 earlier = 0;
#pragma unroll 1
        for (u32 first = me(); first < count; first += Batch * team) {
            candidate items[Batch];
#pragma unroll
            for (u32 row = 0; row < Batch; ++row) {
                items[row] = read(cul::min(first + row * team, count - 1));
            }
#pragma unroll
            for (u32 row = 0; row < Batch; ++row) {
                if (first + row * team < count) {
                    earlier += items[row] < low;
                    if (!(items[row] < low) && items[row] < high) {
                        const u32 slot = atomic_add(&shared().staged, 1);
                        if (slot < a.task.capacity) {
                            stage<candidate>()[slot] = items[row];
                        }
                    }
                }
            }
        }
        return earlier;
    }

    // An end for a bin that did not fit, about halfway. It leaves out at least itself, and leaves
    // in at least one. This ends with a barrier.
    CUL_FN candidate lower_end() const {
        const candidate drawn = stage<candidate>()[my_lane() * (a.task.capacity / warp_size)];
        u32 rank = 0;
#pragma unroll 1
        for (int lane = 0; lane < warp_size; ++lane) {
            rank += shuffle(drawn, lane) < drawn;
        }
        __syncthreads();
        return shuffle(drawn, trailing_zeros(warp_ballot(rank == warp_size / 2)));
    }

    // Writes the results from `low` up to `end`. `gather(low, high)` picks those, and `rank` counts
    // the earlier ones that it does not see. A bin that does not fit is taken in parts.
    template <class Gather>
    CUL_FN void finish(candidate low, const candidate &end, u32 rank, Gather gather) const {
#pragma unroll 1
        for (candidate high = end;;) {
            if (me() == 0) {
                shared().staged = shared().earlier = 0;
            }
            __syncthreads();
            const u32 earlier = across_warp(gather(low, high), plus{});
            if (my_lane() == 0 && earlier != 0) {
                atomic_add(&shared().earlier, earlier);
            }
            __syncthreads();
            const u32 first = rank + shared().earlier;
            const u32 count = shared().staged;
            if (first >= a.task.k) {
                return;
            }
            if (count > a.task.capacity) {
                high = lower_end();
                continue;
            }
            keys.write_staged(first, count);
            if (!(high < end)) {
                return;
            }
            low = high;
            high = end;
            __syncthreads();
        }
    }

    CUL_FN void finish_listed(u32 bin, u32 spilled) const {
        const candidate *splitters = pointer<const candidate>(a.splitters);
        const candidate low = bin == 0 ? candidate{} : splitters[bin - 1];
        const candidate end = splitters[bin];
        const bool has_part = me() < gridDim.x;
        const u32 begin = has_part ? start(bin, me()) : 0;
        const u32 size = has_part ? start(bin + 1, me()) - begin : 0;
        const u32 earlier = has_part ? begin - start(0, me()) : 0;
        u64 totals = 0;
        const u32 before = u32(sum_before(u64(earlier) << 32 | size, &totals));
        shared().starts[me()] = before;
        shared().shifts[me()] = begin - before;
        const auto in_bin = [&](u32 i) {
            return list()[i + shared().shifts[place_among(shared().starts + 1, gridDim.x, i)]];
        };
        finish(low, end, u32(totals >> 32), [&](const candidate &from, const candidate &to) {
            return pick<2>(u32(totals), from, to, in_bin) +
                   pick<2>(spilled, from, to, [&](u32 i) { return list()[a.room - 1 - i]; });
        });
    }

    CUL_FN void run_without_list() const {
        choose_splitters(0);
        const u32 bin = blockIdx.x;
        finish(bin == 0 ? candidate{} : shared().splitters[bin - 1], shared().splitters[bin], 0,
               [&](const candidate &from, const candidate &to) {
                   return pick<8>(u32(a.task.count), from, to, [&](u32 i) { return keys.at(i); });
               });
    }

    CUL_FN void run_with_list() const {
        culi_top_control &control = *pointer<culi_top_control>(a.task.control);
        const phases work{&control.tickets};
        const u32 draws_first = a.task.draws > CULI_TOP_PARTS ? 1 : 0;
#pragma unroll 1
        for (work.begin();; work.advance()) {
            const u32 task = my_task();
            const u32 attempt = my_phase() >> draws_first;
            const bool begins = (my_phase() & draws_first) == 0;
            if (begins && attempt > 0) {
                const culi_top_tally last = control.tallies[(attempt - 1) % 3];
                const u64 found = last.grouped + last.spilled;
                if (found >= a.task.k && found <= a.room) {
                    if (task < a.bins) {
                        finish_listed(task, u32(last.spilled));
                    }
                    break;
                }
                if (task == 0 && me() == 0) {
                    control.tallies[(attempt + 1) % 3] = {};
                }
            }
            if (begins && draws_first != 0) {
                sampler<maker>{a.task, attempt}.draw_parts(task);
            } else {
                choose_splitters(attempt);
                filter(task, control.tallies[attempt % 3]);
                group(task, control.tallies[attempt % 3]);
            }
        }
        work.leave(sizeof control);
    }

    CUL_FN explicit few(const culi_top_arguments &a) : a(a), keys{a.task} {}

  public:
    using arguments = culi_top_arguments;
    static constexpr int threads = team;
    static constexpr int blocks = 2;

    CUL_FN static void run(const arguments &a, user_state) {
        if (a.list == 0) {
            few(a).run_without_list();
        } else {
            few(a).run_with_list();
        }
    }
};

} // namespace culi::sorting::top

#endif
