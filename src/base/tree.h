/* For the search trees of <search.h>. An empty one is NULL. */
#ifndef CULVERT_BASE_TREE_H
#define CULVERT_BASE_TREE_H

#include <search.h>
#include <string.h>

static inline int culi_by_text(const void *one, const void *other) {
    return strcmp(one, other);
}

static inline void culi_leave_item(void *item) {
    (void)item;
}

/* Frees a tree that does not own its items. */
static inline void culi_tree_free(void *tree) {
    tdestroy(tree, culi_leave_item);
}

#endif
