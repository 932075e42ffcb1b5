#include "perfdata/order.h"

#include "perfdata/format.h"

#include <string.h>

void order_free(struct order *order)
{
	for (size_t i = order->taken; i < order->entries.count; i++)
		free(order->entries.items[i].item);
	VEC_FREE(&order->entries);
}

static int compare_entries(const void *left, const void *right)
{
	const struct order_entry *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return a->sequence < b->sequence ? -1 : 1;
}

static void sort(struct order *order)
{
	if (order->unsorted)
		VEC_SORT(&order->entries, compare_entries);
	order->unsorted = false;
}

void order_release_until(struct order *order, uint64_t time)
{
	sort(order);
	while (order->ready < order->entries.count &&
	       order->entries.items[order->ready].time <= time)
		order->ready++;
}

void order_add(struct order *order, uint64_t time, void *item, size_t bytes)
{
	order->unsorted |= order->entries.count && time < VEC_LAST(&order->entries).time;
	VEC_PUSH(&order->entries, (struct order_entry){ time, order->sequence++, item, bytes });
	order->newest = MAX(order->newest, time);
	order->bytes += bytes;
	if (order->bytes > SORT_WINDOW_BYTES) {
		sort(order);
		order->ready = (order->entries.count + 1) / 2;
	} else if (!order->newest) { /* a file with no times needs no holding back */
		order->ready = order->entries.count;
	}
}

void order_end_round(struct order *order)
{
	order_release_until(order, order->newest_of_last_round);
	order->newest_of_last_round = order->newest;
}

void order_end(struct order *order)
{
	order_release_until(order, UINT64_MAX);
}

static void drop_taken(struct order *order)
{
	order->entries.count -= order->taken;
	memmove(order->entries.items, order->entries.items + order->taken,
		order->entries.count * sizeof(*order->entries.items));
	order->taken = order->ready = 0;
}

void *order_take(struct order *order)
{
	if (order->taken == order->ready)
		return NULL;
	struct order_entry entry = order->entries.items[order->taken++];
	order->bytes -= entry.bytes;
	order->late += entry.time && entry.time < order->last_taken;
	order->last_taken = MAX(order->last_taken, entry.time);
	if (order->taken == order->ready)
		drop_taken(order);
	return entry.item;
}
