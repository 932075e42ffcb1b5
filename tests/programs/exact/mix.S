/* 1,000 rounds of instructions whose kinds tests/exact/test_options.py lists. */
#include "asm.inc"

_start:
	mov ebx, 1000
round:
	mov rax, [rip + cell]		/* a load */
	mov [rip + cell], rax		/* a store */
	add [rip + cell], rbx		/* both */
	lea rax, [rip + cell]		/* neither */
	nop dword ptr [rax]		/* neither */
	paddq xmm0, [rax]		/* a load, of SSE2 */
	addps xmm1, xmm1		/* SSE */
	fld1				/* x87 */
	fstp st(0)			/* x87 */
	call function			/* a store, and then a load */
	test bl, 3
	jnz 1f				/* taken 750 times */
	system __NR_getpid
1:	dec ebx
	jnz round			/* taken 999 times */
	exit 0

function:
	ret

	.data
	.balign 16
cell:	.zero 16
