/*
 * More steps that run often than the model has room to compile, with two ways into each. Then a new
 * loop is turned away until the room is emptied, and the first steps run again. Some branches turn
 * only after that, when the code that was first compiled for them is gone.
 */
#include "asm.inc"

_start:
	mov r14d, 800
	mov r15d, 2
	mov r13d, 880
round:
	dec r13d
	imul ebx, r14d, 1021
	and ebx, 0x3fff
	.set step, 0
	.rept 14000
	test r14d, 1 << (step % 3)
	jz 1f
	cmp al, [rbx + buffer]
1:
	.if step % 50 == 0
	test r13d, r13d
	jns 2f
	cmp al, [rbx + buffer + 64]
2:
	.endif
	.irp distance, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
	cmp eax, [rbx + buffer + step % 7 * 5000 + \distance * 70]
	.endr
	.set step, step + 1
	.endr
	dec r14d
	jnz round
	spin 20000000
	mov r14d, 100
	dec r15d
	jnz round
	exit 0

	.bss
buffer:	.skip 0x10000
