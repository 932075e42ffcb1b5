/* A growable array. All zeros is an empty one. Growth moves the items. */
#pragma once

#include "base/alloc.h"

#include <stdbool.h>
#include <stddef.h>

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Makes room for `more` further items; false when memory runs out. */
#define VEC_TRY_RESERVE(vec, more)                                                                 \
	((vec)->capacity - (vec)->count >= (more) ||                                               \
	 vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count + (more), sizeof(*(vec)->items)))
#define VEC_RESERVE(vec, more) (VEC_TRY_RESERVE(vec, more) ? (void)0 : out_of_memory())

/* Appends a value, which must not point into the vector, and gives its address. */
#define VEC_PUSH(vec, ...)                                                                         \
	({                                                                                         \
		VEC_RESERVE(vec, 1);                                                               \
		(vec)->items[(vec)->count] = (__VA_ARGS__);                                        \
		&(vec)->items[(vec)->count++];                                                     \
	})
#define VEC_POP(vec) ((vec)->items[--(vec)->count])
#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])
#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
#define VEC_SORT(vec, compare)                                                                     \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* `item` points to each item in turn. */
#define VEC_EACH(item, vec)                                                                        \
	for (__typeof__(*(vec)->items) *item = (vec)->items;                                       \
	     item && item < (vec)->items + (vec)->count; item++)

bool vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* For AUTO(vec_guard) on any vector. */
void vec_guard(void *vec);
