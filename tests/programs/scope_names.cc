/* C++ names, markers in inline code, and exceptions. */
#include "scope_work.h"

#include <cstring>
#include <sys/mman.h>
#include <tally.h>

#define KEPT __attribute__((noinline))

static volatile char *page;

static inline __attribute__((always_inline)) void touch(int count)
{
	do_units(page, count);
	page += static_cast<size_t>(count) * PAGE;
}

namespace shop
{
KEPT void add(int count)
{
	touch(count);
}

KEPT void add(double count)
{
	touch(static_cast<int>(count));
}

template <int count> KEPT void fill()
{
	TALLY_REGION_BEGIN("fill");
	touch(count);
	TALLY_REGION_END("fill");
}

KEPT void refuse(int count)
{
	touch(1);
	if (count)
		throw count;
}
} // namespace shop

int main(int argc, char **argv)
{
	const size_t size = 1 << 22;
	void *memory = mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	page = static_cast<char *>(memory);
	shop::add(10 * argc);
	shop::add(200.0 * argc);
	shop::fill<1>();
	shop::fill<2>();
	shop::fill<3>();
	shop::fill<4>();
	shop::fill<5>();
	for (int i = 0; i < 2; i++) {
		try {
			shop::refuse(i == 0 && argc > 1 && !strcmp(argv[1], "throw"));
		} catch (int) {
			touch(100);
		}
	}
}
