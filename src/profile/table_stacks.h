/* The first half of building a table: all but its rows. */
#pragma once

#include "profile/table.h"

/* The table has its profile, event and options, and else zeros. */
void table_take_stacks(struct table *table);
