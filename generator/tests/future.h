/* Appended to a copy of cuda.h: C that today's headers do not use, but the next may. */
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#define CU_FUTURE_NEGATIVE (-5)
#define CU_FUTURE_BIG 0xffffffffffffffffULL
#define CU_FUTURE_RATIO 0.25f
#define CU_FUTURE_INFINITE __builtin_inf()
#define CU_FUTURE_TEXT "a \"b\" {é};"
#define CU_FUTURE_STREAM ((CUstream)0x3)
#define CU_FUTURE_SIZE sizeof(CUfuture)
#define CU_FUTURE_INITIALISER {0}
#define CU_FUTURE_TWICE(x, ...) ((x) * 2)

enum { CU_FUTURE_LOOSE = 7 };
typedef enum { CU_FUTURE_DOWN = -1, CU_FUTURE_UP = 1, CU_FUTURE_ALSO_UP = 1 } CUfutureWay;
typedef enum CUfutureWide_enum { CU_FUTURE_WIDE = 1ULL << 63 } CUfutureWide;
typedef float CUfutureVector __attribute__((vector_size(16)));
typedef int CUfutureAligned __attribute__((aligned(32)));
typedef struct {
    int inside;
} *CUfutureNameless;
typedef CUresult CUfutureFunction(int level);

typedef struct CUfuture_st {
    unsigned low : 3;
    unsigned : 2;
    int high : 7;
    union {
        double real;
        struct {
            short x, y;
        };
    };
    struct {
        char tag;
    } cells[2][3];
    enum { CU_FUTURE_INNER = 4 } inner;
    void (*callbacks[2])(const struct CUfuture_st *self, int (*)[4]);
    _Atomic(int) counter;
    long double wide;
    _Complex float wave;
    const volatile int *const *__restrict chain;
    CUfutureVector vector;
    char rest[];
} CUfuture;

typedef struct __attribute__((packed)) {
    char a;
    int b;
} CUfuturePacked;
typedef union {
    int number;
    float real;
} CUfutureEither;

_Static_assert(sizeof(CUfuturePacked) == 5, "packed");
extern const int cuFutureGlobal;
static const int cuFutureLimit = 12;

/**
 * \param[in,out] both - text
 * \param[out] result - text
 * \return ::CUDA_SUCCESS, ::CUDA_ERROR_NOT_FOUND
 * \deprecated
 */
#if 1
CUresult cuFutureDocumented(int *both, int *result, int *mystery);
#endif
CUresult cuFutureValues(bool flag, float ratio, CUfutureWay way, CUfutureWide wide,
                        CUfuturePacked packed, CUfutureEither either, CUfutureVector vector);
CUresult cuFutureArrays(const int fixed[3], char open[], int (*rows)[4], const char *const names[]);
CUresult cuFutureCallbacks(void (*done)(void *data), int plain(int), FILE *log, va_list rest);
CUresult cuFutureUnnamed(int, const char *);
CUresult cuFutureFormat(const char *format, ...);
CUresult cuFutureLabelled(int value) __asm__("cuFutureLabelled_other");
CUresult cuFutureOldStyle();
CUfutureFunction cuFutureThroughTypedef;
__attribute__((deprecated)) CUresult cuFutureRetired(void);
void cuFutureNothing(int value);
size_t cuFutureCount(int result);
void (*cuFutureHandler(int signal))(int);

#define cuFutureRenamed cuFutureRenamed_v7
CUresult cuFutureRenamed(CUfuture *future);

static inline int cuFutureDouble(int value) {
    return 2 * value;
}
