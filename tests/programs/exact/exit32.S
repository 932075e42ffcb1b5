/* A 32-bit program that exits with 0. */
	.section .note.GNU-stack, "", @progbits
	.text
	.globl _start
_start:
	mov $1, %eax
	xor %ebx, %ebx
	int $0x80
