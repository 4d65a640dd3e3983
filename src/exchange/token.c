#include "exchange/token.h"

#include "module/hash.h"

#define MAGIC "cultoken"

enum { VERSION = 1 };

typedef struct token_content {
    char magic[sizeof MAGIC - 1];
    uint64_t version;
    culi_shared shared;
    char zeros[CUL_TOKEN_SIZE - 16 - sizeof(culi_shared) - sizeof(culi_digest)];
    culi_digest checksum;
} token_content;

_Static_assert(sizeof(token_content) == sizeof(cul_token), "the checksum covers the whole token");

static culi_digest checksum_of(const token_content *content) {
    return culi_digest_of(content, offsetof(token_content, checksum));
}

void culi_token_write(const culi_shared *shared, cul_token *token) {
    token_content content = {.version = VERSION, .shared = *shared};
    memcpy(content.magic, MAGIC, sizeof content.magic);
    content.checksum = checksum_of(&content);
    memcpy(token, &content, sizeof content);
}

cul_status culi_token_read(const cul_token *token, culi_token_kind kind, culi_shared *shared) {
    token_content content;
    memcpy(&content, token, sizeof content);
    if (memcmp(content.magic, MAGIC, sizeof content.magic) != 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "these bytes are no token from cul_buffer_share or cul_event_share");
    }
    const culi_digest checksum = checksum_of(&content);
    if (!culi_digests_equal(&checksum, &content.checksum) ||
        content.shared.gpu_uuid[sizeof content.shared.gpu_uuid - 1] != '\0') {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "the token is damaged; send all of its %d bytes, unchanged",
                         CUL_TOKEN_SIZE);
    }
    static const char zeros[sizeof content.zeros];
    if (content.version != VERSION || memcmp(content.zeros, zeros, sizeof zeros) != 0) {
        return culi_fail(CUL_ERROR_UNSUPPORTED, "the token is from a newer release of Culvert");
    }
    if (content.shared.kind != kind) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "the token names no %s",
                         kind == CULI_TOKEN_BUFFER ? "buffer" : "event");
    }
    *shared = content.shared;
    return CUL_OK;
}
