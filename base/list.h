/* An intrusive ring. One `list` is the head, and each member embeds another. */
#pragma once

#include "base/util.h"

typedef struct list {
    struct list *prev, *next;
} list;

static inline void list_init(list *l) {
    l->prev = l->next = l;
}

static inline bool list_empty(const list *l) {
    return l->next == l;
}

static inline void list_insert_before(list *place, list *link) {
    *link = (list){place->prev, place};
    link->prev->next = place->prev = link;
}

static inline void list_append(list *l, list *link) {
    list_insert_before(l, link);
}

/* Leaves `link` an empty ring, so removing it again is harmless. */
static inline void list_remove(list *link) {
    link->prev->next = link->next;
    link->next->prev = link->prev;
    list_init(link);
}

/* Moves all of `from` to the front of `l`, in order. */
static inline void list_splice(list *l, list *from) {
    if (list_empty(from)) return;
    from->prev->next = l->next;
    l->next->prev = from->prev;
    from->next->prev = l;
    l->next = from->next;
    list_init(from);
}

static inline void *list_owner(const list *head, list *link, size_t offset) {
    return link == head ? NULL : (char *)link - offset;
}

/* NULL if the list is empty. */
#define LIST_FIRST(head, type, member)                                                             \
    ((type *)list_owner(head, (head)->next, offsetof(type, member)))

/* The body may remove `item`, but no other member. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name to declare
#define LIST_EACH(head, type, member, item)                                                        \
    for (type *item = list_owner(head, (head)->next, offsetof(type, member)), *item##_next = NULL; \
         item &&                                                                                   \
         (item##_next = list_owner(head, item->member.next, offsetof(type, member)), true);        \
         item = item##_next)
// NOLINTEND(bugprone-macro-parentheses)
