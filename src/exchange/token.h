/* What a cul_token holds. Calls no driver. */
#ifndef CULVERT_EXCHANGE_TOKEN_H
#define CULVERT_EXCHANGE_TOKEN_H

#include "base/error.h"

#include <culvert/share.h>

typedef enum culi_token_kind { CULI_TOKEN_BUFFER = 1, CULI_TOKEN_EVENT } culi_token_kind;

/* Has no padding, so a token holds no stray bytes of its maker's. */
typedef struct culi_shared {
    uint32_t kind;
    uint32_t process;
    uint64_t bytes;
    /* Ordinals differ between processes. Terminated. */
    char gpu_uuid[48];
    char driver_handle[64];
} culi_shared;

void culi_token_write(const culi_shared *shared, cul_token *token);

cul_status culi_token_read(const cul_token *token, culi_token_kind kind, culi_shared *shared);

#endif
