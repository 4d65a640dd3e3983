// Finds the runs of equal keys in one pass, and gives each a total. Reads each key once, and writes
// each run's first key and total.
//
// Each warp votes on its part of the keys. A head writes the total of the run before it, so one
// more head is made up after the last key. Two look-backs follow: a tile posts its number of heads
// at once, and the total of its unfinished run when it has that.
#ifndef CULVERT_KERNELS_RUNS_CUH
#define CULVERT_KERNELS_RUNS_CUH

#include "segments.cuh"
#include "votes.cuh"

namespace culi {

// A tile of keys in dynamic shared memory, whose size is known only at run time. One kernel thus
// serves every type of key.
class key_tile {
    const culi_input &input;
    u8 *bytes;

  public:
    // The key before the tile has the 16 bytes before `room`.
    CUL_FN key_tile(const culi_input &keys, u8 *room)
        : input(keys), bytes(room + skew_of(keys.address)) {}

    CUL_FN void stage(stager &mover, u64 start, u32 count, bool ends) const {
        const u32 size = input.stored_size;
        const u8 *source = pointer<const u8>(input.address);
        mover.start(bytes, source + (size == 0 ? start / 8 : start * size),
                    size == 0 ? div_up(count, 8) : count * size);
        copy_neighbour<1>(bytes - size, input.address, cul::max(start, 1) - 1, size, start == 0);
        if (ends) {
            copy_neighbour<2>(bytes + count * size, input.address, input.count - 1, size, true);
        }
    }

    // `end` is the place after the last key.
    template <class Part>
    CUL_FN void vote(const Part &part, u64 infinity, int end) const {
        if (input.stored_size == 0) {
#pragma unroll 1
            for (int row = lane_index(); row * warp_size < part.count; row += warp_size) {
                const int at = part.first + row * warp_size;
                part.ballots[row] = reinterpret_cast<const u32 *>(bytes)[at / warp_size] |
                                    (end - at < warp_size ? 1u << (end - at) : 0);
            }
        } else {
            as_words([&](const auto *keys) { vote_on_run_heads(part, keys, infinity); });
        }
    }

    // Calls `work` with the keys as words of their size.
    template <class Work>
    CUL_FN void as_words(Work work) const {
        if (input.stored_size == 4) {
            work(reinterpret_cast<const u32 *>(bytes));
        } else if (input.stored_size == 8) {
            work(reinterpret_cast<const u64 *>(bytes));
        } else if (input.stored_size == 2) {
            work(reinterpret_cast<const u16 *>(bytes));
        } else {
            work(static_cast<const u8 *>(bytes));
        }
    }
};

// A look-back for the run that enters a tile. That run mostly begins in the tile just before, and
// then there is no need to wait for the slowest of all the others.
template <class T, int Threads>
class run_carrier {
    look_back<T, Threads> tree;
    uninitialized<partial<T>> nearest;

  public:
    // Posts the tile's total, and gives what precedes the calling warp in it. A barrier.
    template <class Join>
    CUL_FN partial<T> post(const culi_mail &mail, u32 tile, const partial<T> &warp_total,
                           Join join) {
        tree.gather(warp_total);
        const partial<T> totals = tree.scan_warps({}, join);
        if (threadIdx.x == Threads / warp_size) {
            tree.post(mail, tile, totals);
        }
        return shuffle(totals, threadIdx.x / warp_size);
    }

    // What precedes the tile. A barrier.
    template <class Join>
    CUL_FN partial<T> receive(const culi_mail &mail, u32 tile, Join join) {
        if (tile == 0) {
            return {};
        }
        bool is_open = false;
        if (threadIdx.x == 0) {
            mailbox<T> box = {pointer<u64>(mail.boxes) + u64(tile - 1) * mailbox<T>::size};
            box.peek();
            nearest.get() = box.await();
            is_open = nearest.get().kind != closed;
        }
        // The last child of a node has that node's total to post.
        if (!__syncthreads_or(is_open || tile % warp_size == warp_size - 1)) {
            return nearest.get();
        }
        tree.collect(mail, tile, join);
        // Perhaps no tile reads that total, and it must land before the boxes are cleared.
        fence();
        __syncthreads();
        return tree.before_tile(tile, join);
    }
};

// Totals has a tile of its own, with `item_bytes` for each key, and says what a `value` of a run so
// far is. Each warp makes a Totals::part from its votes.
template <class Totals>
struct runs {
    using arguments = culi_runs_arguments;
    using value = typename Totals::value;
    using votes_type = warp_part<Totals::batch>;
    static constexpr int threads = CULI_TILE_THREADS(Totals::item_bytes);
    static constexpr int blocks = Totals::item_bytes <= 8 ? 4 : 1;

    // The boxes for totals follow those for counts.
    CUL_FN static culi_mail mail_for_totals(culi_mail mail) {
#pragma unroll 1
        for (u32 boxes = gridDim.x; boxes > 0; boxes /= warp_size) {
            mail.boxes += boxes * sizeof(u64);
        }
        return mail;
    }

    CUL_FN static void prepare(const arguments &a) {
        prefetch_tile(a.keys, a.items_per_thread * threads);
        prefetch_tile(a.values, a.items_per_thread * threads);
    }

    // Writes the warp's `heads`, of which the last may be the one after the keys.
    template <class Part>
    CUL_FN static void write(const arguments &a, const key_tile &keys, const votes_type &votes,
                             const Part &totals, u64 before, u32 heads, bool has_end) {
        const u32 first_room = room_for(heads - has_end, before, a.first_room);
        // The very first head ends no run.
        const u32 skipped = before == 0;
        const u32 total_room = room_for(heads - skipped, before + skipped - 1, a.total_room);
        // The shuffles keep the compiler from working these addresses out again for each head.
        const u64 first_total = shuffle(a.totals.address + (before - 1) * a.totals.size, 0);
        const u64 first_key = shuffle(a.firsts + before * a.keys.stored_size, 0);
        keys.as_words([&](const auto *words) {
            votes.visit_kept(heads, [&](u32 place, int at, int previous) {
                using key = plain<decltype(*words)>;
                const auto total = totals.at(place, at, previous);
                if (place < first_room) {
                    store<cache::streaming>(pointer<key>(first_key) + place, words[at]);
                }
                if (place - skipped < total_room) {
                    totals.write(first_total, place, total);
                }
            });
        });
        if (has_end && lane_index() == 0) {
            write_index(a.run_count, 0, before + heads - 1);
        }
    }

    CUL_FN static void run(const arguments &a, user_state state) {
        __shared__ look_back<tally, threads> tree;
        __shared__ run_carrier<value, threads> carrier;
        __shared__ bulk_loader loaders[2];
        const u32 capacity = a.items_per_thread * threads;
        // Where a tile of values has its head bits.
        u32 *ballots = reinterpret_cast<u32 *>(dynamic_shared() + capacity * Totals::item_bytes);
        const key_tile keys(a.keys,
                            reinterpret_cast<u8 *>(ballots + 2 * capacity / warp_size) + 16);
        const Totals totals(a, state);
        stager key_mover(&loaders[0], 3);
        stager value_mover(&loaders[1]);

        const u32 index = tree.draw_tile(a.mail);
        const u64 start = u64(index) * capacity;
        const int count = int(cul::min(a.keys.count - start, capacity));
        const bool ends = index + 1 == gridDim.x;
        totals.stage(value_mover, start, count);
        keys.stage(key_mover, start, count, ends);
        key_mover.wait();
        value_mover.wait();
        __syncthreads();

        const auto votes =
            votes_type::template in<threads>(ballots, a.items_per_thread, count + ends);
        keys.vote(votes, a.infinity, count);
        const u32 heads = votes.count_votes();
        tree.gather({tally(heads), open});
        const auto counts = tree.scan_warps({}, joiner<plus>{});
        if (threadIdx.x == threads / warp_size) {
            tree.post(a.mail, index, counts);
        }

        const auto join = totals.join();
        const culi_mail carrier_mail = mail_for_totals(a.mail);
        typename Totals::part mine(totals, votes, count);
        const partial<value> within =
            carrier.post(carrier_mail, index, mine.unfinished(heads), join);
        tree.collect(a.mail, index, joiner<plus>{});
        const partial<value> entering = carrier.receive(carrier_mail, index, join);
        const mail_sweeper sweeper(a.mail);
        if (heads != 0) {
            const auto earlier = joiner<plus>{}(tree.before_tile(index, joiner<plus>{}),
                                                shuffle(counts, threadIdx.x / warp_size));
            mine.follow(join(entering, within));
            write(a, keys, votes, mine, earlier.kind == nothing ? 0 : u64(earlier.value), heads,
                  ends && votes.has(count));
        }
        sweeper.finish(a.mail);
    }
};

// Lengths need no tile, since they are the distances between heads.
struct lengths_of_runs {
    using value = tally;
    static constexpr int item_bytes = 0;
    static constexpr int batch = CULI_SELECT_BATCH(0);
    u32 length_size;

    CUL_FN lengths_of_runs(const culi_runs_arguments &a, user_state) : length_size(a.totals.size) {}
    CUL_FN void stage(stager &, u64, u32) const {}
    CUL_FN static joiner<plus> join() {
        return {};
    }

    class part {
        u32 length_size;
        const warp_part<batch> &votes;
        // How much of the run that enters this warp lies before it.
        u64 entered = 0;

      public:
        CUL_FN part(const lengths_of_runs &totals, const warp_part<batch> &warp_votes, u32)
            : length_size(totals.length_size), votes(warp_votes) {}

        CUL_FN partial<tally> unfinished(u32 heads) const {
            int last = 0;
#pragma unroll 1
            for (int row = lane_index(); row < votes.rows; row += warp_size) {
                const u32 ballot = votes.ballots[row];
                last = ballot != 0 ? row * warp_size + log2_floor(ballot) : last;
            }
            return {tally(votes.count - warp_all_reduce(last, maximum{})),
                    heads != 0 ? closed : open};
        }

        CUL_FN void follow(const partial<tally> &earlier) {
            entered = earlier.value;
        }

        CUL_FN u64 at(u32 place, int head, int previous) const {
            return place == 0 ? entered + (head - votes.first) : u32(head - previous);
        }

        CUL_FN void write(u64 address, u32 place, u64 length) const {
            write_index({address, length_size}, place, length);
        }
    };
};

using run_lengths = runs<lengths_of_runs>;

} // namespace culi

#endif
