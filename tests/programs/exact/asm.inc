/* What the assembly programs share. They have no libc, so every instruction is in sight. */
#include <asm/unistd.h>

#define SIGILL 4
#define SIGTRAP 5
#define SIGFPE 8
#define SIGSEGV 11
#define SIGALRM 14
#define SA_SIGINFO 0x4
#define SA_RESTORER 0x04000000
#define SA_ONSTACK 0x08000000
#define SA_NODEFER 0x40000000
#define SI_ADDR 16     /* in siginfo_t */
#define UC_REGISTERS 40 /* in ucontext_t: r8 is first and rip is last */
#define UC_RIP 168
#define UC_FLAGS 176
#define STATUS_FLAGS 0x8d5

	.intel_syntax noprefix
	.section .note.GNU-stack, "", @progbits
	.text
	.globl _start

	.macro system number
	mov eax, \number
	syscall
	.endm

	.macro exit status
	mov edi, \status
	system __NR_exit_group
	.endm

	.macro output address, size
	mov edi, 1
	lea rsi, [rip + \address]
	mov edx, \size
	system __NR_write
	.endm

	.macro input address, size
	xor edi, edi
	lea rsi, [rip + \address]
	mov edx, \size
	system __NR_read
	.endm

	.macro on_signal signal, handler, flags=0
	.pushsection .data
action\@:
	.quad \handler, SA_SIGINFO | SA_RESTORER | \flags, restorer\@, 0
	.popsection
	.subsection 1
restorer\@:
	system __NR_rt_sigreturn
	.subsection 0
	mov edi, \signal
	lea rsi, [rip + action\@]
	xor edx, edx
	mov r10d, 8
	system __NR_rt_sigaction
	.endm

/* The address is that of a struct itimerval. */
	.macro set_timer address
	xor edi, edi
	lea rsi, [rip + \address]
	xor edx, edx
	system __NR_setitimer
	.endm

/* Runs 2 * times + 1 instructions, of which `times` are branches. */
	.macro spin times
	mov rcx, \times
1:	dec rcx
	jnz 1b
	.endm

	.macro block_alarms
	.pushsection .data
mask\@:
	.quad 1 << (SIGALRM - 1)
	.popsection
	xor edi, edi
	lea rsi, [rip + mask\@]
	xor edx, edx
	mov r10d, 8
	system __NR_rt_sigprocmask
	.endm
