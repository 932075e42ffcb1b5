/* No-ops after two calls: before a loop, and at the end of a function. 2,009 instructions. */
#include "asm.inc"

	.p2align 4
_start:
	mov ecx, 1000
	call returns
	.p2align 4
1:	dec ecx
	jnz 1b
	call never_returns

	.p2align 4
	.globl never_returns
	.type never_returns, @function
never_returns:
	call ends

	.nops 11, 11
unrelated:
	fsin
returns:
	ret

ends:
	exit 0
