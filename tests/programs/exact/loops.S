/* Tight loops as compilers lay them out, to be listed. The mark of each round is its `bswap`. */
#include "asm.inc"

	.macro function name
	.globl \name
	.type \name, @function
\name:
	.endm

/* More than a unit holds, in blocks of two. */
	.macro long_way
	.rept 200
	cmp rsi, 1
	je 9f
	.endr
9:	ret
	.endm

function nested
1:	mov eax, 100
2:	bswap edx
	dec eax
	jnz 2b
	dec edi
	jnz 1b
	long_way

/* Its first part is reached only from its second. */
function rotated
	jmp 2f
1:	bswap edx
2:	sub r10, 1
	jnz 1b
	long_way

/* r10 is used on one of two ways back to the head. */
function two_latches
1:	bswap edx
	dec eax
	js 3f
	test al, 1
	jz 1b
	inc r10
	jmp 1b
3:	long_way

/* A part lies out of line, beyond the return. */
function scattered
1:	bswap edx
	test al, 1
	jz 3f
2:	dec eax
	jnz 1b
	ret
3:	inc r10
	jmp 2b

_start:
	exit 0
