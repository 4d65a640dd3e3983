// How a range's keys are sent to bins: along a line of codes, along a line of values (for floats),
// or down a tree of splitters.
#ifndef CULVERT_KERNELS_SORT_MAP_CUH
#define CULVERT_KERNELS_SORT_MAP_CUH

#include "sort/rows.cuh"

namespace culi::sorting {

template <class Code>
struct code_line {
    Code low, span;
    ruler<Code> stretch;
    u32 scale, bins;

    CUL_FN explicit code_line(const culi_sort_map &map)
        : low(Code(map.low)), span(Code(map.span)), stretch(span), scale(map.scale),
          bins(map.bins) {}

    CUL_FN u32 operator()(Code code) const {
        if constexpr (sizeof(Code) == 4) {
            return __umulhi(stretch(cul::clamp(code, low, low + span) - low), scale);
        } else {
            const u32 inner = __umulhi(stretch(code - low), scale);
            const u32 outer = code < low ? 0 : bins - 1;
            return code - low > span ? outer : inner;
        }
    }
};

// Real floats are far more even by value than by code, which is logarithmic. Rounding never
// reverses an order, and NaNs saturate to where the greatest values are.
template <class Code>
struct value_line {
    using real = conditional<sizeof(Code) == 8, f64, f32>;
    // Adding this leaves a whole number in the low bits.
    static constexpr f32 rounder = 1 << 23;
    real greatest, inverse;
    f32 slope, offset;

    CUL_FN value_line(real greatest, real inverse, u32 bins, bool descending)
        : greatest(greatest), inverse(inverse), slope(descending ? f32(bins - 1) : -f32(bins - 1)),
          offset(descending ? rounder : rounder + f32(bins - 1)) {}

    CUL_FN value_line(const culi_sort_map &map, const culi_sort_order &order)
        : value_line(bit_cast<real>(Code(map.low)), bit_cast<real>(Code(map.span)), map.bins,
                     order.flip != 0) {}

    // The line between two keys, which may not be usable.
    CUL_FN static value_line between(Code one, Code other, u32 bins, bool descending) {
        const real greatest = bit_cast<real>(descending ? one : other);
        const real length = greatest - bit_cast<real>(descending ? other : one);
        return {greatest, real(__fdividef(1, f32(length))), bins, descending};
    }

    CUL_FN bool is_usable() const {
        return inverse > 0 && inverse < real(1e37F);
    }

    CUL_FN u32 operator()(Code key) const {
        const f32 below = __saturatef(f32((greatest - bit_cast<real>(key)) * inverse));
        return bit_cast<u32>(fmaf(below, slope, offset)) - bit_cast<u32>(f32(rounder));
    }
};

// A key's bin is the number of splitters that are not above it. They lie level by level, which
// keeps the first steps free of bank conflicts, and zeros before the first fill the tree up.
template <class Code>
struct splitter_tree {
    Code *nodes;
    u32 depth, bins;

    CUL_FN u32 leaves() const {
        return 1U << depth;
    }

    // The least code of a bin from 1 on; the fillers have the numbers below.
    CUL_FN Code &edge(int bin) const {
        const u32 number = 2 * leaves() - bins + bin;
        return nodes[number >> (trailing_zeros(number) + 1)];
    }

    template <int Size>
    CUL_FN void find(u32 (&found)[Size], const Code (&codes)[Size]) const {
        u32 at[Size];
#pragma unroll
        for (u32 &each : at) {
            each = sizeof(Code);
        }
#pragma unroll 1
        for (u32 level = 0; level < depth; ++level) {
#pragma unroll
            for (int i = 0; i < Size; ++i) {
                const Code node = *at_byte(nodes, at[i]);
                at[i] = opaque(2 * at[i]) + (codes[i] >= node ? u32(sizeof(Code)) : 0);
            }
        }
#pragma unroll
        for (int i = 0; i < Size; ++i) {
            found[i] = at[i] / u32(sizeof(Code)) - (2 * leaves() - bins);
        }
    }
};

// The map of the range that the block works on.
template <class Key, bool Pairs>
struct binner {
    using code = code_of<Key>;
    static constexpr u32 bins = CULI_SORT_BINS(Pairs);
    static constexpr u32 tree_at = CULI_SORT_AFTER_RUNS(CULI_SORT_ROWS(sizeof(Key), Pairs));
    static constexpr u32 end_at = tree_at + bins * sizeof(code);

    CUL_FN static const culi_sort_map &map() {
        return common().range.map;
    }

    CUL_FN static splitter_tree<code> tree() {
        return {shared_at<code>(tree_at), map().depth, map().bins};
    }

    // Where a range keeps its tree between phases.
    CUL_FN static code *stored_tree(const culi_sort_arguments &a) {
        return pointer<code>(a.splitters) +
               u64(common().range.first_tile) * CULI_SORT_TILE_SPLITTERS;
    }

    // Says whether a bin has just one code, and which.
    CUL_FN static bool is_exact(u32 bin, code *only) {
        if (map().kind != CULI_SORT_TREE) {
            *only = code(map().low) + bin;
            return bin >= map().exact_begin && bin < map().exact_end;
        }
        if (bin == 0 || bin >= map().bins) {
            return false;
        }
        *only = tree().edge(int(bin));
        return *only == (bin + 1 == map().bins ? highest<Key>() : tree().edge(int(bin) + 1) - 1);
    }

    // Calls `body(find)`, where `find(bins, keys)` gives the bins of some keys. It is made for this
    // type and map.
    template <int Size, class Body>
    CUL_FN static void with_finder(const culi_sort_order &order, Body body) {
        const coder<Key, Pairs> codec{order};
        const auto by_line = [&](auto bin_of) {
            body([&](u32(&found)[Size], const code *keys) {
#pragma unroll
                for (int i = 0; i < Size; ++i) {
                    found[i] = bin_of(keys[i]);
                }
            });
        };
        const u32 kind = uniform(u32(map().kind));
        if (kind == CULI_SORT_CODE_LINE) {
            const code_line<code> line(map());
            with_flag(codec.is_floating(), [&](auto floating) {
                by_line([&](code key) {
                    return line(codec.template encode_as<decltype(floating)::value>(key));
                });
            });
        } else if (kind == CULI_SORT_TREE) {
            splitter_tree<code> splitters = tree();
            splitters.depth = uniform(splitters.depth);
            body([&](u32(&found)[Size], const code *keys) {
                code codes[Size];
#pragma unroll
                for (int i = 0; i < Size; ++i) {
                    codes[i] = keys[i];
                }
                codec.encode_all(codes);
                splitters.find(found, codes);
            });
        } else if constexpr (sizeof(Key) >= 4) {
            by_line(value_line<code>(map(), order));
        }
    }
};

} // namespace culi::sorting

#endif
