/* call_fan [deep]: calls `tip` once by each of 2^16 ways; with an argument, below 256 more calls.
 */
#include "stack_routines.h"

#define CALLER(name, first, second)                                                                \
	FUNCTION static void name(void)                                                            \
	{                                                                                          \
		first;                                                                             \
		second;                                                                            \
		KEEP_FRAME();                                                                      \
	}

CALLER(tip, , )

/* Each of these defines `name`, which leads to `next`. */
#define FORK(name, next)                                                                           \
	CALLER(name##_left, next(), )                                                              \
	CALLER(name##_right, next(), )                                                             \
	CALLER(name, name##_left(), name##_right())
#define LINK(name, next) CALLER(name, next(), )
#define FOUR(ONE, name, next)                                                                      \
	ONE(name##_c, next) ONE(name##_b, name##_c) ONE(name##_a, name##_b) ONE(name, name##_a)
#define SIXTEEN(ONE, name, next)                                                                   \
	FOUR(ONE, name##_g, next)                                                                  \
	FOUR(ONE, name##_f, name##_g) FOUR(ONE, name##_e, name##_f) FOUR(ONE, name, name##_e)
#define SIXTY_FOUR(name, next)                                                                     \
	SIXTEEN(LINK, name##_k, next)                                                              \
	SIXTEEN(LINK, name##_j, name##_k)                                                          \
	SIXTEEN(LINK, name##_i, name##_j) SIXTEEN(LINK, name, name##_i)

SIXTEEN(FORK, fan, tip)
SIXTY_FOUR(fourth, fan)
SIXTY_FOUR(third, fourth)
SIXTY_FOUR(second, third)
SIXTY_FOUR(first, second)

int main(int count, char **words)
{
	(void)words;
	(count > 1 ? first : fan)();
	return 0;
}
