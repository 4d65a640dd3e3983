/* Keeps a deleted export's memory from reuse until the consumer's work is over.
 *
 * DLPack's deleter does not say which streams used the tensor, and the one that the export named
 * may have been destroyed by then. So the memory waits for the whole GPU. One such wait serves all
 * the exports deleted before it, and is made only inside a call that may wait. */
#ifndef CULVERT_EXCHANGE_RECLAIM_H
#define CULVERT_EXCHANGE_RECLAIM_H

#include "memory/buffer.h"

/* The start of an export. Dropping its last reference is the deleter. */
typedef struct culi_loan {
    culi_object object;
    culi_buffer *buffer;
    struct culi_reclaimer *reclaimer;
    culi_link link;
} culi_loan;

/* Allocates `size` bytes that begin with a loan, and adds a reference to the buffer. Waits for the
 * GPU if deleted exports hold too much. */
cul_status culi_loan_create(culi_buffer *buffer, size_t size, culi_loan **loan);

#endif
