/* Cache entries: as they come, and with a right checksum over whatever they hold. */
#include "fuzz/fuzz.h"
#include "module/entry.h"

static bool is_read(culi_bytes entry) {
    culi_image *image = culi_entry_read(&fuzz_key, entry);
    const char *instantiation;
    const char *symbol;
    for (size_t at = 0; culi_image_next_name(image, &at, &instantiation, &symbol);) {
        TEST_ASSERT(lies_in(culi_bytes_of(symbol), image->names));
        TEST_ASSERT(at > 4096 || culi_image_symbol(image, instantiation) != NULL);
    }
    const bool read = image != NULL;
    culi_image_unref(image);
    return read;
}

static culi_bytes take(culi_bytes *rest, uint64_t size) {
    const culi_bytes part = {rest->data, size < rest->size ? size : rest->size};
    *rest = (culi_bytes){rest->data + part.size, rest->size - part.size};
    return part;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    culi_bytes rest = {data, size};
    culi_entry_header header;
    const bool read = is_read(rest);
    if (!culi_bytes_read(take(&rest, sizeof header), 0, &header, sizeof header)) {
        TEST_ASSERT(!read);
        return 0;
    }
    culi_image parts = {.code = take(&rest, header.code_size)};
    parts.names = take(&rest, header.names_size);
    parts.log = rest;
    header = culi_entry_describe(&fuzz_key, &parts);
    TEST_ASSERT(!read || memcmp(data, &header, sizeof header) == 0);

    char *sealed = memcpy(exact_copy(data, size), &header, sizeof header);
    const bool sound =
        parts.code.size == 0 || culi_format_read(&parts.code, NULL, &(culi_format){0}) == CUL_OK;
    TEST_ASSERT(is_read((culi_bytes){sealed, size}) == sound);
    sealed[header.checksum.words[0] % size] ^= 1;
    TEST_ASSERT(!is_read((culi_bytes){sealed, size}));
    free(sealed);
    return 0;
}
