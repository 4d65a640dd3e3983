/* Cubins, fatbins, PTX and LTO-IR, and the symbols in them. */
#include "fuzz/fuzz.h"
#include "module/symbols.h"

static void check_symbol(culi_bytes symbol, bool is_kernel, void *input) {
    (void)is_kernel;
    TEST_ASSERT(symbol.size != 0 && lies_in(symbol, *(culi_bytes *)input));
    char *text = text_of(symbol);
    char plain[24];
    TEST_ASSERT(!culi_plain_name(text, plain, sizeof plain) || strlen(plain) < sizeof plain);
    free(text);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    culi_bytes input = {data, size};
    culi_bytes code = input;
    culi_format format;
    culi_image *image;
    const cul_status status =
        culi_format_read(&code, &(culi_symbol_visitor){check_symbol, &input}, &format);
    TEST_ASSERT(status == CUL_OK || status == CUL_ERROR_INVALID_IMAGE);
    TEST_ASSERT(culi_image_create(input, (culi_bytes){0}, (culi_bytes){0}, &image) == status);
    if (status != CUL_OK) {
        return 0;
    }
    TEST_ASSERT(lies_in(code, input) && strlen(format.targets) < sizeof format.targets);
    /* A module reads its image again to list the symbols. */
    culi_format again;
    code = image->code;
    TEST_ASSERT(culi_format_read(&code, NULL, &again) == CUL_OK && code.size == image->code.size);
    TEST_ASSERT(again.kind == format.kind && again.capability == format.capability);
    culi_image_unref(image);
    return 0;
}
