/* The user's operators that one kernel calls, and the source that joins them to it. */
#ifndef CULVERT_ALGORITHMS_USERS_H
#define CULVERT_ALGORITHMS_USERS_H

#include "stream/stream.h"

#include <culvert/operator.h>

enum { CULI_MAX_USERS = 2 };

/* Start from {0}. */
typedef struct culi_users {
    int count;
    struct {
        cul_operator op;
        int operands;
        size_t state_offset;
    } list[CULI_MAX_USERS];
    /* The states lie one after the other, each at a multiple of 16 bytes. */
    size_t state_size;
} culi_users;

/* Checks the operator, which messages call `name`, and holds its buffers.
 * `type` gets its name in an instance: "user0", and then "user1". */
cul_status culi_users_add(culi_op *op, culi_users *users, const cul_operator *given, int operands,
                          const char *name, const char **type);

/* The source of one kernel, culi_entry. It includes each user's source by the name that
 * culi_user_file() gives. Free it with free(). */
cul_status culi_users_source(const culi_users *users, const char *file, const char *instance,
                             char **source);

const char *culi_user_file(int index);

#endif
