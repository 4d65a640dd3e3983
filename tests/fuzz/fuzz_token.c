/* Shared handles: as they come, and with a right checksum over whatever they hold. */
#include "exchange/token.h"
#include "fuzz/fuzz.h"

static bool is_read(const cul_token *token, culi_token_kind kind) {
    culi_shared shared;
    if (culi_token_read(token, kind, &shared) != CUL_OK) {
        return false;
    }
    cul_token again;
    culi_token_write(&shared, &again);
    TEST_ASSERT(shared.kind == kind && strlen(shared.gpu_uuid) < sizeof shared.gpu_uuid);
    TEST_ASSERT(memcmp(&again, token, sizeof again) == 0);
    return true;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    enum { CONTENT = 16 };
    cul_token token = {0};
    culi_shared shared;
    memcpy(&token, data, size < sizeof token ? size : sizeof token);
    memcpy(&shared, (char *)&token + CONTENT, sizeof shared);
    for (culi_token_kind kind = CULI_TOKEN_BUFFER; kind <= CULI_TOKEN_EVENT; kind++) {
        cul_token sealed;
        is_read(&token, kind);
        culi_token_write(&shared, &sealed);
        TEST_ASSERT(is_read(&sealed, kind) ==
                    (shared.kind == kind && shared.gpu_uuid[sizeof shared.gpu_uuid - 1] == '\0'));
        ((char *)&sealed)[shared.process % sizeof sealed] ^= 1;
        TEST_ASSERT(!is_read(&sealed, kind));
    }
    return 0;
}
