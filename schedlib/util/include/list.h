/* SPDX-License-Identifier: MIT */
/* Arrays that grow: any structure with a pointer "at" and a size_t "count". All zeros is empty. */
#ifndef LIST_H
#define LIST_H

#include <stdlib.h>
#include <string.h>

#define DECLARE_LIST(type, name)	struct { typeof(type) *at; size_t count; } name

/* Make room for item @count. Room is taken by doubling, so it need not be stored. */
static inline void *list_grow(void *at, size_t count, size_t size)
{
	if (count & (count - 1))
		return at;
	return reallocarray(at, count ? 2 * count : 1, size);
}

/*
 * The rest of the arguments initialise the new item. Returns its address, or NULL
 * if there is no memory, and then the list is as it was.
 */
#define list_try_add(list, ...) ({							\
	typeof(*(list)->at) item_ = __VA_ARGS__;					\
	typeof((list)->at) at_ = list_grow((list)->at, (list)->count, sizeof(typeof(item_)));	\
											\
	if (at_) {									\
		(list)->at = at_;							\
		at_ += (list)->count++;							\
		*at_ = item_;								\
	}										\
	at_;										\
})

/* For the command, which has die() in message.h. */
#define list_add(list, ...) do {							\
	if (!list_try_add(list, __VA_ARGS__))						\
		die("out of memory");							\
} while (0)

/* Add the first @n items of @from. */
#define list_append(list, from, n) do {							\
	for (size_t i_ = 0; i_ < (n); i_++)						\
		list_add(list, (from)->at[i_]);						\
} while (0)

#define list_for_each(item, list) \
	for (__auto_type(item) = (list)->at;						\
	     (item) && (item) < (list)->at + (list)->count; (item)++)

#define list_last(list)		(&(list)->at[(list)->count - 1])

#define list_sort(list, compare) do {							\
	if ((list)->count)								\
		qsort((list)->at, (list)->count, sizeof(typeof(*(list)->at)), compare);	\
} while (0)

/* In a sorted list. */
#define list_search(list, key, compare) \
	(!(list)->count ? NULL :							\
	 bsearch(key, (list)->at, (list)->count, sizeof(*(list)->at), compare))

#define list_free(list) do {								\
	free((list)->at);								\
	(list)->at = NULL;								\
	(list)->count = 0;								\
} while (0)

/* For qsort(). */
#define COMPARE(a, b)		(((a) > (b)) - ((a) < (b)))

#endif /* LIST_H */
