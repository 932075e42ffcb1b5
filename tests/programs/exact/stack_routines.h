/* Routines that load the stack pointer, in each way that runtimes do. */
#pragma once

#define FUNCTION __attribute__((noipa))
#define KEEP_FRAME() __asm__ volatile("")
#define ROUTINE(name, code)                                                                        \
	__asm__(".text\n.globl " #name "\n.type " #name ", %function\n" #name ":" code             \
		"\n.size " #name ", . - " #name)

/* The second argument points to the top of a stack, and to room for a stack pointer. */
#ifdef __x86_64__
#define SAVE "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15; push %rax;"
#define RESTORE "pop %rax; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret"
#define NOTE "mov %rsp, %rbp; mov %rsp, %r12; mov %rsi, %rbx; mov %rsp, 8(%rsi);"
#define TO_MEMORY "mov (%rsi), %rsp;"
#define TO_REGISTER "mov (%rsi), %rax; mov %rax, %rdx; mov %rdx, %rsp;"
#define CALL "call *%rdi;"
#define CALL_WITH_ROOM "sub $1024, %rsp;" CALL "add $1024, %rsp;"
#define JUMP "jmp 1f; ud2; 1:"
#define BACK_MEMORY "mov 8(%rbx), %rsp;"
#define BACK_REGISTER "mov %r12, %rsp;" BRANCH
#define BACK_FRAME "mov %rbp, %rsp;"
#define BRANCH "test %rsp, %rsp; jz .;"
#define NOTE_OWN "mov %rsp, (%rdi);"
#define CATCH                                                                                      \
	SAVE "lea 1f(%rip), %rax; push %rax; push (%rsi); mov %rsp, (%rsi);" CALL "ud2; 1:" RESTORE
#define THROW "mov (%rdi), %rsp; pop (%rdi); ret"
#define LEAF "dec %rdi; jnz leaf; ret"
#else
#define SAVE                                                                                       \
	"stp x29, x30, [sp, -96]!; stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32];"                \
	"stp x23, x24, [sp, 48]; stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80];"
#define RESTORE                                                                                    \
	"ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48];"                  \
	"ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]; ldp x29, x30, [sp], 96; ret"
#define NOTE "mov x29, sp; mov x20, sp; mov x19, x1; str x20, [x1, 8];"
#define TO_MEMORY "ldr x2, [x1]; mov sp, x2;"
#define TO_REGISTER "ldr x2, [x1]; mov x3, x2; mov sp, x3;"
#define CALL "blr x0;"
#define CALL_WITH_ROOM "sub sp, sp, 1024;" CALL "add sp, sp, 1024;"
#define JUMP "b 1f; udf 0; 1:"
#define BACK_MEMORY "ldr x2, [x19, 8]; mov sp, x2;"
#define BACK_REGISTER "mov sp, x20;" BRANCH
#define BACK_FRAME "mov sp, x29;"
#define BRANCH "cmp sp, 0; b.eq .;"
#define NOTE_OWN "mov x2, sp; str x2, [x0];"
#define CATCH                                                                                      \
	SAVE "adr x2, 1f; ldr x3, [x1]; stp x3, x2, [sp, -16]!; mov x2, sp; str x2, [x1];" CALL    \
	     "udf 0; 1:" RESTORE
#define THROW "ldr x2, [x0]; mov sp, x2; ldp x3, x2, [sp], 16; str x3, [x0]; br x2"
#define LEAF "subs x0, x0, 1; b.ne leaf; ret"
#endif

typedef void borrower(void (*call)(void), void **stacks);
typedef void switcher(void **own, void **other);
borrower memory_memory, memory_register, memory_frame;
borrower register_memory, register_register, register_frame;
switcher switch_by_memory, switch_by_register;
/* As OCaml does it. `handler` leads a chain of them on the stack. */
void try_call(void (*call)(void), void **handler), throw_to(void **handler);
/* Runs 2 * turns + 1 instructions. Its loop goes back to its entry, which is no call. */
void leaf(long turns);

ROUTINE(leaf, LEAF);
ROUTINE(memory_memory, SAVE NOTE TO_MEMORY CALL_WITH_ROOM BRANCH BACK_MEMORY RESTORE);
ROUTINE(memory_register, SAVE NOTE TO_MEMORY CALL_WITH_ROOM BACK_REGISTER RESTORE);
ROUTINE(memory_frame, SAVE NOTE TO_MEMORY JUMP CALL BACK_FRAME RESTORE);
ROUTINE(register_memory, SAVE NOTE TO_REGISTER CALL BACK_MEMORY RESTORE);
ROUTINE(register_register, SAVE NOTE TO_REGISTER CALL BACK_REGISTER RESTORE);
ROUTINE(register_frame, SAVE NOTE TO_REGISTER CALL BACK_FRAME RESTORE);
ROUTINE(try_call, CATCH);
ROUTINE(throw_to, THROW);
ROUTINE(switch_by_memory, SAVE NOTE_OWN TO_MEMORY RESTORE);
ROUTINE(switch_by_register, SAVE NOTE_OWN TO_REGISTER BRANCH RESTORE);
