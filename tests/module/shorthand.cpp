// The launch macros mean the same in C++ as in C.
#include "module/sample.h"
#include "support/test.h"

int main() {
    test_exit_without_driver();
    const sample at = sample_open();
    const cul_kernel store = sample_kernel(at.module, "store");
    const cul_buffer buffer = sample_buffer(at.stream, 8);
    const cul_span second = cul_span_of(buffer, CUL_U32, 1, 1);
    TEST_ASSERT(CUL_ARGUMENT(buffer).kind == CUL_ARGUMENT_BUFFER);
    TEST_ASSERT(CUL_ARGUMENT(second).kind == CUL_ARGUMENT_SPAN);
    TEST_ASSERT(CUL_ARGUMENT(1.0F).kind == CUL_ARGUMENT_VALUE);

    CUL_CHECK(CUL_LAUNCH(at.stream, sample_kernel(at.module, "nothing"), cul_grid(1, 1)));
    CUL_CHECK(CUL_LAUNCH(at.stream, store, cul_items(1), second, 7));
    TEST_ASSERT(sample_word(at.stream, buffer, 1) == 7 || test_on_fake());
    TEST_ASSERT(CUL_LAUNCH(at.stream, store, cul_items(1), buffer, 7.0) ==
                CUL_ERROR_INVALID_ARGUMENT);
    CUL_CHECK(cul_device_close(at.device));
    return 0;
}
