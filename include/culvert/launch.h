/* Launching kernels. */
#ifndef CULVERT_LAUNCH_H
#define CULVERT_LAUNCH_H

#include <culvert/span.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A zero `y` or `z` means one. */
typedef struct cul_dim3 {
    uint64_t x;
    uint64_t y;
    uint64_t z;
} cul_dim3;

/** Give `items`, or else `grid` and `block`. With no items and a zero `grid.x`, a launch checks its
 *  arguments and runs nothing. */
typedef struct cul_launch_config {
    size_t size;
    /** Runs at least this many threads along x; the kernel must ignore those past the end. Unless
     *  `block` is given, it is the power of two with the best occupancy. */
    uint64_t items;
    /** In blocks. */
    cul_dim3 grid;
    /** In threads. */
    cul_dim3 block;
    /** In blocks. Zeros mean the cluster that the kernel's source demands, or none. */
    cul_dim3 cluster;
    /** Dynamic shared memory for each block, up to all that the device has. */
    uint64_t shared_bytes;
    /** Whether all blocks must run at once, so that the grid can synchronise. */
    bool cooperative;
} cul_launch_config;

typedef enum cul_argument_kind {
    /** The kernel gets these very bytes. Call cul_buffer_use() for buffers that they point into. */
    CUL_ARGUMENT_VALUE = 0,
    /** A cul_buffer, whose address the kernel gets. */
    CUL_ARGUMENT_BUFFER,
    /** A cul_span, which is checked, and whose address the kernel gets. */
    CUL_ARGUMENT_SPAN
} cul_argument_kind;

typedef struct cul_argument {
    /** Points to the value, the cul_buffer or the cul_span. */
    const void *value;
    /** The size of what `value` points to. */
    size_t bytes;
    cul_argument_kind kind;
} cul_argument;

/** Queues a kernel, after checking the shape against its limits, and the number and sizes of the
 *  arguments against its parameters. Does not wait.
 *
 *  The arguments are copied. The work keeps the kernel and the buffers alive, so they may be
 *  released as soon as this returns. Works during a capture. */
CUL_API cul_status cul_launch(cul_stream stream, cul_kernel kernel, const cul_launch_config *config,
                              const cul_argument *arguments, size_t count);

/** Checks a configuration as cul_launch() would, and gives the shape that it would use.
 *  @param[in,out] resolved  The caller sets `size`. Gets a grid and a block, and no items. */
CUL_API cul_status cul_launch_resolve(cul_kernel kernel, const cul_launch_config *config,
                                      cul_launch_config *resolved);

#ifdef __cplusplus
}
#endif

/* The rest is shorthand for C and C++. */

/** `blocks` blocks of `threads` threads. */
static inline cul_launch_config cul_grid(uint64_t blocks, uint64_t threads) {
    const cul_launch_config config = {sizeof config, 0, {blocks, 0, 0}, {threads, 0, 0},
                                      {0, 0, 0},     0, false};
    return config;
}

/** One thread for each item. */
static inline cul_launch_config cul_items(uint64_t items) {
    cul_launch_config config = cul_grid(0, 0);
    config.items = items;
    return config;
}

#ifdef __cplusplus
extern "C++" {

template <class T>
inline cul_argument cul_argument_(const T &value) {
    return {&value, sizeof(T), CUL_ARGUMENT_VALUE};
}

inline cul_argument cul_argument_(const cul_buffer &buffer) {
    return {&buffer, sizeof buffer, CUL_ARGUMENT_BUFFER};
}

inline cul_argument cul_argument_(const cul_span &span) {
    return {&span, sizeof span, CUL_ARGUMENT_SPAN};
}

template <class... T>
inline cul_status cul_launch_(cul_stream stream, cul_kernel kernel, cul_launch_config config,
                              T... values) {
    const cul_argument arguments[sizeof...(T) + 1] = {cul_argument_(values)...};
    return cul_launch(stream, kernel, &config, arguments, sizeof...(T));
}
}

#define CUL_ARGUMENT(x) cul_argument_(x)
#define CUL_LAUNCH(...) cul_launch_(__VA_ARGS__)

#else

/* The comma drops qualifiers and turns an array into a pointer. */
#define CUL_TYPE_(x) __typeof__(((void)0, (x)))

/** One cul_argument, of the kind that x's type implies. It lasts to the end of the block in C, and
 *  of the statement in C++. */
#define CUL_ARGUMENT(x)                                                                            \
    ((cul_argument){(const void *)(CUL_TYPE_(x)[1]){(x)}, sizeof(CUL_TYPE_(x)),                    \
                    _Generic((x),                                                                  \
                        cul_buffer: CUL_ARGUMENT_BUFFER,                                           \
                        cul_span: CUL_ARGUMENT_SPAN,                                               \
                        default: CUL_ARGUMENT_VALUE)})

/** `CUL_LAUNCH(stream, kernel, config, argument...)` is cul_launch() with the configuration by
 *  value and up to 24 arguments, each evaluated once. */
#define CUL_LAUNCH(stream, kernel, ...)                                                            \
    CUL_LAUNCH_COUNTED_(stream, kernel, CUL_COUNT_(__VA_ARGS__), __VA_ARGS__, ~)
#define CUL_LAUNCH_COUNTED_(...) CUL_LAUNCH_LIST_(__VA_ARGS__)
#define CUL_LAUNCH_LIST_(stream, kernel, count, config, ...)                                       \
    cul_launch((stream), (kernel), (const cul_launch_config[1]){(config)},                         \
               (const cul_argument[]){CUL_EACH_##count##_(__VA_ARGS__)}, count)

#define CUL_COUNT_(...)                                                                            \
    CUL_PICK_(__VA_ARGS__, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, \
              5, 4, 3, 2, 1, 0, ~)
#define CUL_PICK_(a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17,  \
                  a18, a19, a20, a21, a22, a23, a24, count, ...)                                   \
    count
#define CUL_EACH_0_(...) {NULL, 0, CUL_ARGUMENT_VALUE}
#define CUL_EACH_1_(a, ...) CUL_ARGUMENT(a)
#define CUL_EACH_2_(a, ...) CUL_ARGUMENT(a), CUL_EACH_1_(__VA_ARGS__)
#define CUL_EACH_3_(a, ...) CUL_ARGUMENT(a), CUL_EACH_2_(__VA_ARGS__)
#define CUL_EACH_4_(a, ...) CUL_ARGUMENT(a), CUL_EACH_3_(__VA_ARGS__)
#define CUL_EACH_5_(a, ...) CUL_ARGUMENT(a), CUL_EACH_4_(__VA_ARGS__)
#define CUL_EACH_6_(a, ...) CUL_ARGUMENT(a), CUL_EACH_5_(__VA_ARGS__)
#define CUL_EACH_7_(a, ...) CUL_ARGUMENT(a), CUL_EACH_6_(__VA_ARGS__)
#define CUL_EACH_8_(a, ...) CUL_ARGUMENT(a), CUL_EACH_7_(__VA_ARGS__)
#define CUL_EACH_9_(a, ...) CUL_ARGUMENT(a), CUL_EACH_8_(__VA_ARGS__)
#define CUL_EACH_10_(a, ...) CUL_ARGUMENT(a), CUL_EACH_9_(__VA_ARGS__)
#define CUL_EACH_11_(a, ...) CUL_ARGUMENT(a), CUL_EACH_10_(__VA_ARGS__)
#define CUL_EACH_12_(a, ...) CUL_ARGUMENT(a), CUL_EACH_11_(__VA_ARGS__)
#define CUL_EACH_13_(a, ...) CUL_ARGUMENT(a), CUL_EACH_12_(__VA_ARGS__)
#define CUL_EACH_14_(a, ...) CUL_ARGUMENT(a), CUL_EACH_13_(__VA_ARGS__)
#define CUL_EACH_15_(a, ...) CUL_ARGUMENT(a), CUL_EACH_14_(__VA_ARGS__)
#define CUL_EACH_16_(a, ...) CUL_ARGUMENT(a), CUL_EACH_15_(__VA_ARGS__)
#define CUL_EACH_17_(a, ...) CUL_ARGUMENT(a), CUL_EACH_16_(__VA_ARGS__)
#define CUL_EACH_18_(a, ...) CUL_ARGUMENT(a), CUL_EACH_17_(__VA_ARGS__)
#define CUL_EACH_19_(a, ...) CUL_ARGUMENT(a), CUL_EACH_18_(__VA_ARGS__)
#define CUL_EACH_20_(a, ...) CUL_ARGUMENT(a), CUL_EACH_19_(__VA_ARGS__)
#define CUL_EACH_21_(a, ...) CUL_ARGUMENT(a), CUL_EACH_20_(__VA_ARGS__)
#define CUL_EACH_22_(a, ...) CUL_ARGUMENT(a), CUL_EACH_21_(__VA_ARGS__)
#define CUL_EACH_23_(a, ...) CUL_ARGUMENT(a), CUL_EACH_22_(__VA_ARGS__)
#define CUL_EACH_24_(a, ...) CUL_ARGUMENT(a), CUL_EACH_23_(__VA_ARGS__)

#endif

#endif
