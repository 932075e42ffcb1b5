/*
 * Copies bytes from input to output, and spins after reading each. It is at rest in `read`, where
 * its count is known: ECHO_START and ECHO_ROUND in tests/exact/test_lifecycle.py.
 */
#include "asm.inc"

_start:
	input character, 1
	cmp rax, 1
	jne 2f
	spin 500000
	output character, 1
	jmp _start
2:	exit eax

	.data
character:
	.byte 0

#ifdef RESTARTABLE
	.section __rseq_cs, "aw"
	.zero 32
#endif
