#include "exact/images/huge_pages.h"

#include "base/util.h"

#include <string.h>
#include <sys/mman.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1; it works whatever the machine's policy for huge pages is */
#endif

#define GROWN (768 * 1024)
#define LEAD (128 * 1024) /* the next page is made before code is written to it */

void *huge_pages_map(int fd, uint64_t offset, size_t size)
{
	uint8_t *room =
		mmap(NULL, size + HUGE_PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (room == MAP_FAILED)
		return NULL;
	size_t skipped = (offset - (uintptr_t)room) % HUGE_PAGE_SIZE;
	void *mapped = mmap(room + skipped, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			    fd, (off_t)offset);
	if (mapped == MAP_FAILED) {
		munmap(room, size + HUGE_PAGE_SIZE);
		return NULL;
	}
	if (skipped)
		munmap(room, skipped);
	munmap(room + skipped + size, HUGE_PAGE_SIZE - skipped);
	return mapped;
}

/* The kernel wants one small page to start from. A failure only costs speed. */
static void collapse(uint8_t *start)
{
	(void)*(volatile uint8_t *)start;
	madvise(start, HUGE_PAGE_SIZE, MADV_COLLAPSE);
}

void huge_pages_follow(const struct translator *translator, uint64_t *covered)
{
	uint64_t used;
	struct window code = translator_code(translator, &used);

	if (used < GROWN || code.address % HUGE_PAGE_SIZE)
		return;
	for (; *covered <= used + LEAD && *covered + HUGE_PAGE_SIZE <= code.size;
	     *covered += HUGE_PAGE_SIZE)
		collapse(code.local + *covered);
}

void huge_pages_ahead(const volatile void *at, const void *end)
{
	uintptr_t start = ALIGN_UP((uintptr_t)at, HUGE_PAGE_SIZE);

	if (start + HUGE_PAGE_SIZE <= (uintptr_t)end)
		collapse((uint8_t *)start);
}

void huge_pages_prepare(void *start, size_t size)
{
	uintptr_t page = (uintptr_t)getpagesize(), first = ALIGN_UP((uintptr_t)start, page);

	if (size < 16 * page)
		return;
	size = ALIGN_DOWN((uintptr_t)start + size, page) - first;
	madvise((void *)first, size, MADV_POPULATE_WRITE);
}

/* A file that is sealed against writing can have no hole punched in it. */
void huge_pages_zero(struct window window)
{
	if (madvise(window.local, window.size, MADV_REMOVE))
		memset(window.local, 0, window.size);
}
