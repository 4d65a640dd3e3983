// What scans and segmented reductions share: a tile in shared memory, in which each thread owns a
// run of items, and a bit for each item that starts a segment.
//
// A run is an odd number of 16-byte vectors, so that a warp's runs never share a bank. Offsets
// may be anything: every loop here ends, and stays within its arrays.
#ifndef CULVERT_KERNELS_SEGMENTS_CUH
#define CULVERT_KERNELS_SEGMENTS_CUH

#include "indices.cuh"
#include "inputs.cuh"
#include "mail.cuh"

namespace culi {

// The `segments + 1` offsets.
struct boundaries {
    const culi_indices &offsets;
    u64 count;

    // The first boundary at or after `position`. The whole block searches together.
    CUL_FN u64 find(u64 position) const {
        u64 low = 0;
        for (u64 left = position == 0 ? 0 : count; left > 0;) {
            const u64 step = ((left - 1) >> log2_floor(blockDim.x)) + 1;
            const u64 probe = (threadIdx.x + 1) * step - 1;
            const u64 passed =
                step *
                __syncthreads_count(probe < left && read_index(offsets, low + probe) < position);
            low += passed;
            left = cul::min(left - passed, step - 1);
        }
        return low;
    }

    // Sets the bits of the boundaries from `first` on that lie in [start, start + length). The
    // thread that finds the first that does not raises `next` to its index.
    template <int Threads>
    CUL_FN void mark(u32 *heads, u64 first, u64 start, u32 length, u64 *next) const {
        constexpr int batch = 8;
        u64 index = first + threadIdx.x;
        const auto mark_from = [&](const auto *all) {
            using offset = plain<decltype(*all)>;
            // No 32-bit offset reaches a tile beyond 2^32, or wraps around into one across it.
            const offset reach = start > highest<offset>()
                                     ? 0
                                     : offset(cul::min(highest<offset>() - start, length - 1) + 1);
            const auto set = [&](offset place) {
                atomic_or(heads + u32(place) / 32, 1u << u32(place) % 32);
            };
            // Most tiles of long segments have few boundaries, so each thread first reads one.
            const offset outside = offset(start - 1);
            offset place = (index < count ? all[index] : outside) - offset(start);
            offset earlier =
                (threadIdx.x > 0 && index <= count ? all[index - 1] : outside) - offset(start);
            while (place < reach) {
                const offset *mine = all + index;
                const u32 left = u32(cul::min(count - index, batch * Threads + 1));
                offset places[batch];
#pragma unroll
                for (int i = 0; i < batch; ++i) {
                    places[i] = ((i + 1) * Threads < left ? mine[(i + 1) * Threads] : outside) -
                                offset(start);
                }
                u32 passed = 0;
#pragma unroll
                for (int i = 0; i < batch; ++i) {
                    if (place < reach) {
                        set(place);
                        place = places[i];
                        passed += Threads;
                    }
                }
                index += passed;
                if (place >= reach) {
                    earlier = (index <= count ? all[index - 1] : outside) - offset(start);
                }
            }
            if (index == first || earlier < reach) {
                atomic_max(next, index);
            }
        };
        if (offsets.size == 8) {
            mark_from(pointer<const u64>(offsets.address));
        } else {
            mark_from(pointer<const u32>(offsets.address));
        }
    }
};

// The tile and its head bits, in dynamic shared memory.
template <class T, int Threads>
struct tile_layout {
    u32 items_per_thread;

    CUL_FN u32 capacity() const {
        return items_per_thread * Threads;
    }
    CUL_FN T *items() const {
        return dynamic_shared<T>();
    }
    CUL_FN u32 *heads() const {
        return reinterpret_cast<u32 *>(items() + capacity());
    }

    CUL_FN void clear_heads() const {
#pragma unroll 1
        for (u32 i = threadIdx.x; i < capacity() / 128; i += Threads) {
            reinterpret_cast<uint4 *>(heads())[i] = {};
        }
    }
};

// One thread's run. A built-in fold works on the whole of it even where the input has ended, and
// its results there are dropped. A user's operator is kept from those items.
template <class Fold>
struct item_run {
    using item = typename Fold::item;
    using value = typename Fold::value;
    static constexpr int width = vector_size<item>;
    using items_type = vector<item, width>;

    const Fold &fold;
    const culi_fold &start;
    item *items;
    const u32 *heads;
    u32 first;
    int length;
    int count;
    bool has_bits;
    // The input's first item starts a segment, though no bit says so.
    bool opens_input;
    // No run of this warp has a head or needs a guard.
    bool simple;

    template <int Threads>
    CUL_FN item_run(const Fold &op, const culi_fold &initial, tile_layout<item, Threads> tile,
                    u32 tile_count, bool segmented, bool first_tile)
        : fold(op), start(initial), heads(tile.heads()), first(threadIdx.x * tile.items_per_thread),
          length(int(tile.items_per_thread)), count(int(tile_count - first)), has_bits(segmented),
          opens_input(first_tile && threadIdx.x == 0) {
        items = tile.items() + first;
        u32 trouble = opens_input || !exists(length - 1);
        // A warp has as many words of bits as each of its threads has items.
#pragma unroll 1
        for (int i = lane_index(); segmented && i < length; i += warp_size) {
            trouble |= heads[threadIdx.x / warp_size * length + i];
        }
        simple = !warp_any(trouble != 0);
    }

    CUL_FN bool exists(int at) const {
        return Fold::is_builtin || at < count;
    }

    CUL_FN u32 heads_at(int at) const {
        const u32 bits = has_bits ? heads[(first + at) / 32] >> (first + at) % 32 : 0;
        return (bits & low_bits(width)) | (at == 0 && opens_input);
    }

    // The running total after the item `x` at `at`. A fresh total owes nothing to the old.
    CUL_FN value advance(const value &total, const item &x, int at, bool is_head,
                         bool fresh) const {
        if (!exists(at)) {
            return total;
        }
        const value lifted = fold.lift(x);
        return !fresh ? fold(total, lifted) : is_head ? from_initial(fold, start, lifted) : lifted;
    }

    // The fold of the run's last segment. If `Stores`, and the warp has a head, each item is
    // replaced by the total before it. `note(at, heads, totals)` sees those totals for each vector.
    template <bool Stores, class Note>
    CUL_FN partial<value> fold_last(Note note) const {
        if (simple) {
            value total = fold_items(fold, load_vector<width>(items));
#pragma unroll 2
            for (int at = width; at < length; at += width) {
                total = fold(total, fold_items(fold, load_vector<width>(items + at)));
            }
            return {total, open};
        }
        value total = {};
        u32 seen = !exists(0);
#pragma unroll 1
        for (int at = 0; at < length; at += width) {
            items_type loaded = load_vector<width>(items + at);
            const u32 bits = heads_at(at);
            const u32 fresh = bits | (at == 0);
            value totals[width];
#pragma unroll
            for (int i = 0; i < width; ++i) {
                totals[i] = total;
                total =
                    advance(total, loaded[i], at + i, (bits >> i & 1) != 0, (fresh >> i & 1) != 0);
                loaded[i] = fold.lower(totals[i]);
            }
            if constexpr (Stores) {
                store_vector(items + at, loaded);
            }
            note(at, bits, totals);
            seen |= bits;
        }
        return {total, seen != 0 ? closed : open};
    }

    // Replaces the items by their scan, which goes on from `total`.
    template <bool Exclusive>
    CUL_FN void scan(value total) const {
        if (simple) {
#pragma unroll 2
            for (int at = 0; at < length; at += width) {
                items_type loaded = load_vector<width>(items + at);
                scan_items<Exclusive>(fold, total, loaded);
                store_vector(items + at, loaded);
            }
            return;
        }
#pragma unroll 1
        for (int at = 0; at < length; at += width) {
            items_type loaded = load_vector<width>(items + at);
            const u32 bits = heads_at(at);
#pragma unroll
            for (int i = 0; i < width; ++i) {
                const bool is_head = (bits >> i & 1) != 0;
                const item before = is_head ? initial_of<item>(start) : fold.lower(total);
                total = advance(total, loaded[i], at + i, is_head, is_head);
                loaded[i] = Exclusive ? before : fold.lower(total);
            }
            store_vector(items + at, loaded);
        }
    }
};

// A thread's run after it has left at each head the result of the segment that ends there. The
// first of those began in an earlier thread, and is not finished yet.
template <class Fold>
struct closed_run {
    using item = typename Fold::item;
    using value = typename Fold::value;
    // The tile would round a total that is not finished.
    static constexpr bool rounds = is_one_of<item, f16, bf16> && !is_same<item, value>;

    // The warp's inclusive scan of its threads' last segments.
    partial<value> scanned;
    value leading = {};
    int first_head = -1;

    CUL_FN explicit closed_run(const item_run<Fold> &run) {
        const auto note = [&](int at, u32 heads, const auto &totals) {
            if (first_head < 0 && heads != 0) {
                first_head = at + trailing_zeros(heads);
#pragma unroll
                for (int i = 0; rounds && i < run.width; ++i) {
                    leading = at + i == first_head ? totals[i] : leading;
                }
            }
        };
        scanned = scan_partials(run.template fold_last<true>(note), joiner<Fold>{run.fold});
    }

    // With a first head: puts `before` in front of the result there, and returns that.
    CUL_FN partial<value> finish(const item_run<Fold> &run, const partial<value> &before) const {
        const partial<value> own = {rounds ? leading : run.fold.lift(run.items[first_head]),
                                    first_head > 0 ? open : nothing};
        const partial<value> total = joiner<Fold>{run.fold}(before, own);
        run.items[first_head] = run.fold.lower(total.value);
        return total;
    }
};

// What precedes this thread, given what precedes its warp and the warp's inclusive scan.
template <class T, class Join>
CUL_FN partial<T> before_thread(const partial<T> &before_warp, const partial<T> &scanned,
                                Join join) {
    partial<T> within = shuffle_up(scanned, 1);
    within.kind = lane_index() == 0 ? nothing : within.kind;
    return join(before_warp, within);
}

} // namespace culi

#endif
