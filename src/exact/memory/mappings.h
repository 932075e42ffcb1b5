/* The mappings of a space that have been executed, and copies of their pages. */
#pragma once

#include "exact/state/space.h"

typedef VEC(struct code_mapping *) mapping_list;

struct code_mapping *code_map_find(const struct code_map *map, uint64_t address);
/* Any one that meets the range, or NULL. */
struct code_mapping *code_map_meets(const struct code_map *map, struct range range);
/* All that do, by address. The caller frees the list. */
mapping_list code_map_list(const struct code_map *map, struct range range);

struct code_mapping *code_map_add(struct code_map *map, struct code_mapping mapping);
void code_map_remove(struct code_map *map, struct code_mapping *mapping);

/* NULL if it cannot be read. A `stable` page is kept; any other is valid until the next call. */
const uint8_t *code_map_read_page(struct space *space, uint64_t address, bool stable);
/* Drops a range's translations from the space's own translator. The space is paused. */
void code_map_forget(struct space *space, struct range range);
/* The same for a watched page that is checked from now on. It gets back any checked code. */
void code_map_open_page(struct space *space, struct range page);
