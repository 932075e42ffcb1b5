/* Code in a large writable area, whose pages the engine guards once the code has run. */
#pragma once

#include "cases.h"

#include <sys/socket.h>

#define LARGE (256 * PAGE)
#define SIZE 6
#define FUNCTION(value) ((char[SIZE]){ 0xb8, value, 0, 0, 0, 0xc3 }) /* mov $value, %eax; ret */

static struct thread thread;
static char *area, *code;
static int *data, pair[2];

static inline int call(void)
{
	int result = ((int (*)(void))code)();

	__asm__ volatile("" ::: "memory");
	return result;
}

/* The function is at the end of the area, and the data just under it. */
static inline void make_area(void)
{
	area = map(NULL, LARGE, RWX);
	code = memcpy(area + LARGE - 64, FUNCTION(1), SIZE);
	data = (int *)(code - 64);
	CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
}

static inline void run_in_new_area(void)
{
	make_area();
	CHECK(call() == 1);
}

static inline void change_code(void)
{
	code[1] = 9;
	CHECK(call() == 9);
}

static inline void do_nothing(int signal, siginfo_t *info, void *context)
{
}
