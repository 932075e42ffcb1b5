/* Exactly 1,000,000 instructions from the entry point, however it is linked. x86-64. */
	.globl _start
_start:
	mov $499998, %ecx
1:	dec %ecx
	jnz 1b
	mov $231, %eax /* exit_group */
	xor %edi, %edi
	syscall

	.section .note.GNU-stack, "", @progbits
