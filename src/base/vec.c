#include "base/vec.h"

#include <string.h>

bool vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t wanted = MAX(needed, MAX(*capacity * 2, 8));
	void *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, wanted, item_size);
	if (!memory)
		return false;
	memcpy(items, &memory, sizeof(memory));
	*capacity = wanted;
	return true;
}

void vec_guard(void *vec)
{
	void *items;

	memcpy(&items, vec, sizeof(items));
	free(items);
}
