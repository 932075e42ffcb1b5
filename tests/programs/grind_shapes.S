/* Calls each function three times. Their first instruction is one that ends a block. */
	.macro function name
	.globl \name
	.type \name, @function
\name:
	.endm

	.macro end name
	.size \name, . - \name
	.endm

	.text
	function returns
	ret
	end returns

	function helper
	nop
	ret
	end helper

	function jumps_to_a_return
	jmp returns
	end jumps_to_a_return

	function jumps_by_register
	jmp *%r12
	end jumps_by_register

	function calls
	call helper
	ret
	end calls

	function branches
	jc 1f
1:	ret
	end branches

	function asks_the_cpu
	cpuid
	ret
	end asks_the_cpu

	function asks_the_kernel
	syscall
	ret
	end asks_the_kernel

	.balign 4096
	.skip 4095
	function spans_pages
	rep ret
	end spans_pages

	function _start
	mov $3, %ebp
	lea helper(%rip), %r12
2:	.irp name, returns, jumps_to_a_return, jumps_by_register, calls, branches, asks_the_cpu, asks_the_kernel, spans_pages
	mov $39, %eax /* getpid */
	call \name
	.endr
	dec %ebp
	jnz 2b
	mov $60, %eax
	xor %edi, %edi
	syscall
	end _start

	.data /* without which Valgrind reads no symbols */
	.quad 0

	.section .note.GNU-stack, "", @progbits
