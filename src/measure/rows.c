#include "measure/rows.h"

#include <stdio.h>

struct place place_of_thread(const struct target_thread *thread)
{
	struct place place = { .id = thread->tid };

	snprintf(place.label, sizeof(place.label), "%.15s-%d", thread->comm, thread->tid);
	return place;
}

void row_set_value(struct row *row, double count)
{
	row->value = count * (row->event ? row->event->scale : 1);
}

static struct cause *copy_cause(const struct cause *cause)
{
	if (!cause || !cause->id)
		return NULL;
	struct cause *copy = NEW(struct cause);
	*copy = *cause;
	return copy;
}

void row_set_cause(struct row *row, const struct cause *cause)
{
	struct cause *copy = copy_cause(cause);

	free((void *)row->reading.cause);
	row->reading.cause = copy;
}

void row_withdraw(struct row *row, const struct cause *cause)
{
	row_set_cause(row, cause);
	row->reading = (struct reading){ .cause = row->reading.cause };
}

char *row_key(const struct row *row)
{
	if (!row->event)
		return must_format("mix %s", row->name);
	return must_format("%zu %u %d %c%s", row->order, row->part, row->place.id,
			   row->region ? '@' : ' ', row->region ? row->region : "");
}

struct row row_copy(const struct row *row)
{
	struct row copy = *row;

	copy.name = must_strdup(row->name);
	copy.region = row->region ? must_strdup(row->region) : NULL;
	copy.reading.cause = copy_cause(row->reading.cause);
	return copy;
}

void row_free(struct row *row)
{
	free(row->name);
	free(row->region);
	row_set_cause(row, NULL);
}

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_rows(const void *left_row, const void *right_row, void *by_place_first)
{
	const struct row *left = left_row, *right = right_row;
	int by_region = COMPARE(left->region_order, right->region_order);
	int by_place = COMPARE(left->place.id, right->place.id);
	int by_event = left->order == right->order ? COMPARE(left->part, right->part)
						   : COMPARE(left->order, right->order);

	if (by_region)
		return by_region;
	return !by_event || (by_place && *(bool *)by_place_first) ? by_place : by_event;
}

void rows_sort(row_list *rows, enum split split)
{
	bool by_place_first = split >= SPLIT_CORE;

	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows,
			&by_place_first);
}

void rows_free(row_list *rows)
{
	VEC_EACH(row, rows)
		row_free(row);
	VEC_FREE(rows);
}
