/* An intrusive, circular, doubly linked list. */
#ifndef CULVERT_BASE_LIST_H
#define CULVERT_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define CULI_CONTAINER(pointer, type, member)                                                      \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

typedef struct culi_link {
    struct culi_link *previous;
    struct culi_link *next;
} culi_link;

#define CULI_EACH(link, list)                                                                      \
    for (culi_link * (link) = (list)->next; (link) != (list); (link) = (link)->next)

static inline void culi_list_init(culi_link *list) {
    list->previous = list->next = list;
}

static inline bool culi_list_empty(const culi_link *list) {
    return list->next == list;
}

static inline void culi_list_append(culi_link *list, culi_link *link) {
    link->previous = list->previous;
    link->next = list;
    list->previous->next = link;
    list->previous = link;
}

static inline void culi_list_remove(culi_link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    culi_list_init(link);
}

/* Takes out the first link, or gives NULL. */
static inline culi_link *culi_list_pop(culi_link *list) {
    if (culi_list_empty(list)) {
        return NULL;
    }
    culi_link *first = list->next;
    list->next = first->next;
    list->next->previous = list;
    culi_list_init(first);
    return first;
}

#endif
