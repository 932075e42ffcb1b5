/* Exactly 1,000,000 instructions, of which 499,998 are branches. */
#include "asm.inc"

_start:
	spin 499998
	exit 0
