#include "module/entry.h"

static culi_entry_header describe(const culi_digest *key, culi_bytes code, culi_bytes names,
                                  culi_bytes log) {
    culi_entry_header header = {.magic = "culvert",
                                .version = CULI_CACHE_VERSION,
                                .key = *key,
                                .code_size = code.size,
                                .names_size = names.size,
                                .log_size = log.size};
    culi_hash hash;
    culi_hash_begin(&hash);
    culi_hash_add(&hash, &header, offsetof(culi_entry_header, checksum));
    culi_hash_add(&hash, code.data, code.size);
    culi_hash_add(&hash, names.data, names.size);
    culi_hash_add(&hash, log.data, log.size);
    header.checksum = culi_hash_end(&hash);
    return header;
}

culi_entry_header culi_entry_describe(const culi_digest *key, const culi_image *image) {
    return describe(key, image->code, image->names, image->log);
}

static bool take(culi_bytes *rest, uint64_t size, culi_bytes *part) {
    if (size > rest->size) {
        return false;
    }
    *part = (culi_bytes){rest->data, size};
    *rest = (culi_bytes){rest->data + size, rest->size - size};
    return true;
}

culi_image *culi_entry_read(const culi_digest *key, culi_bytes entry) {
    culi_entry_header header;
    culi_bytes head;
    culi_bytes code;
    culi_bytes names;
    culi_bytes log;
    if (!take(&entry, sizeof header, &head)) {
        return NULL;
    }
    memcpy(&header, head.data, sizeof header);
    if (!take(&entry, header.code_size, &code) || !take(&entry, header.names_size, &names) ||
        !take(&entry, header.log_size, &log) || entry.size != 0) {
        return NULL;
    }
    const culi_entry_header expected = describe(key, code, names, log);
    culi_image *image;
    return memcmp(&header, &expected, sizeof header) == 0 &&
                   culi_image_assemble(code, names, log, &image) == CUL_OK
               ? image
               : NULL;
}
