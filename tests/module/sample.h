/* A module that both the fake driver and NVIDIA's can load, and a device with it loaded. */
#ifndef CULVERT_TESTS_MODULE_SAMPLE_H
#define CULVERT_TESTS_MODULE_SAMPLE_H

#include <culvert/culvert.h>

/* store(unsigned *out, unsigned value); nothing(); narrow(), for at most 96 threads;
 * ns::twin(int) and ns::twin(float); lone(); and wide(), which takes a struct of 24 bytes. */
static const char sample_ptx[] = ".version 7.0\n"
                                 ".target sm_75\n"
                                 ".address_size 64\n"
                                 ".visible .global .align 4 .b8 table[16];\n"
                                 ".visible .global .align 4 .u32 _ZN2ns7counterE;\n"
                                 ".visible .entry store(.param .u64 out, .param .u32 value) {\n"
                                 "    .reg .b64 %a;\n"
                                 "    .reg .b32 %v;\n"
                                 "    ld.param.u64 %a, [out];\n"
                                 "    ld.param.u32 %v, [value];\n"
                                 "    st.u32 [%a], %v;\n"
                                 "    ret;\n"
                                 "}\n"
                                 ".visible .entry nothing() { ret; }\n"
                                 ".visible .entry narrow() .maxntid 96 { ret; }\n"
                                 ".visible .entry _ZN2ns4twinEi(.param .u32 a) { ret; }\n"
                                 ".visible .entry _ZN2ns4twinEf(.param .f32 a) { ret; }\n"
                                 ".visible .entry _Z4lonev() { ret; }\n"
                                 ".visible .entry wide(.param .align 8 .b8 s[24]) { ret; }\n";

typedef struct sample {
    cul_device device;
    cul_stream stream;
    cul_module module;
} sample;

static inline sample sample_open(void) {
    sample made;
    CUL_CHECK(cul_device_open(0, &made.device));
    CUL_CHECK(cul_stream_create(made.device, NULL, &made.stream));
    CUL_CHECK(cul_module_load(made.device, sample_ptx, sizeof sample_ptx - 1, NULL, &made.module));
    return made;
}

static inline cul_kernel sample_kernel(cul_module module, const char *name) {
    cul_kernel kernel;
    CUL_CHECK(cul_module_get_kernel(module, name, &kernel));
    return kernel;
}

static inline cul_buffer sample_buffer(cul_stream stream, size_t bytes) {
    cul_buffer buffer;
    CUL_CHECK(cul_buffer_create(stream, bytes, NULL, &buffer));
    return buffer;
}

static inline uint32_t sample_word(cul_stream stream, cul_buffer buffer, uint64_t index) {
    uint32_t word;
    CUL_CHECK(cul_download(stream, &word, cul_span_of(buffer, CUL_U32, index, 1)));
    return word;
}

#endif
