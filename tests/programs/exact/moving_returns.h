/* Routines that do not return from where they were called, in the ways of V8 and the JVM. */
#pragma once

#include "stack_routines.h"

#ifdef __x86_64__
#define ENTER "push %rbp; mov %rsp, %rbp;"
#define LEAVE "leave;"
#define CALLS(name) "call " #name ";"
#define LEAF_OF_ONE "mov $1, %edi; call leaf;"
#define KEEP_DEPTH "mov %rdi, (%rsp);"
#define UNLESS_DEEPEST "mov (%rsp), %rdi; dec %rdi; js 1f;"
#define ARGUMENTS "push %rax; push %rax;"
#define ADAPT(name) "pop %rcx;" ARGUMENTS "push %rcx; jmp " #name
#define BUILD_FRAME "pop %rcx; sub $32, %rsp; push %rcx; ret"
#define DROP_BY_REGISTER "pop %rcx; mov $32, %eax; add %rax, %rsp; push %rcx; ret"
#define DROP_BY_NUMBER "pop %rcx; add $32, %rsp; push %rcx; ret"
#define DROP_AT_RETURN "ret $32"
#define CONTINUATION "lea 1f(%rip), %rax;"
#define REBUILD "add $24, %rsp; push %rax; ret"
#define UNWIND LEAVE "pop %rcx; jmp *%rax"
#else
#define ENTER "stp x29, x30, [sp, -16]!; mov x29, sp;"
#define LEAVE "mov sp, x29; ldp x29, x30, [sp], 16;"
#define CALLS(name) "bl " #name ";"
#define LEAF_OF_ONE "mov x0, 1; bl leaf;"
#define KEEP_DEPTH "str x0, [sp];"
#define UNLESS_DEEPEST "ldr x0, [sp]; subs x0, x0, 1; b.mi 1f;"
#define ARGUMENTS "sub sp, sp, 16;"
#define ADAPT(name) ARGUMENTS "b " #name
#define BUILD_FRAME "sub sp, sp, 32; ret"
#define DROP_BY_REGISTER "mov x2, 32; add sp, sp, x2; ret"
#define DROP_BY_NUMBER "add sp, sp, 32; ret"
#define DROP_AT_RETURN DROP_BY_NUMBER
#define CONTINUATION "adr x2, 1f;"
#define REBUILD "add sp, sp, 16; mov x30, x2; ret"
#define UNWIND LEAVE "br x2"
#endif

/* It calls itself `depth` times, and `leaf` once after each. An adapter adds to its arguments. */
#define PASSER(name, ending)                                                                       \
	void name(long depth);                                                                     \
	ROUTINE(name, ENTER ARGUMENTS CALLS(name##_adapter) LEAVE "ret");                          \
	ROUTINE(name##_adapter, ADAPT(name##_passer));                                             \
	ROUTINE(name##_passer, ENTER CALLS(build_frame) KEEP_DEPTH UNLESS_DEEPEST ARGUMENTS CALLS( \
				       name##_adapter) "1:" LEAF_OF_ONE LEAVE ending)

ROUTINE(build_frame, BUILD_FRAME);
PASSER(by_register, DROP_BY_REGISTER);
PASSER(by_number, DROP_BY_NUMBER);
PASSER(at_return, DROP_AT_RETURN);

/* As in a deoptimization, its callee changes its frame, and goes back to other code. */
void rebuilt(void);
ROUTINE(rebuild, REBUILD);
ROUTINE(rebuilt,
	ENTER ARGUMENTS ARGUMENTS CONTINUATION CALLS(rebuild) "nop; 1:" LEAF_OF_ONE LEAVE "ret");

/* Two calls end with no return. The stack pointer is loaded from the frame pointer alone. */
void catcher(void);
ROUTINE(unwinder, UNWIND);
ROUTINE(thrower, ENTER CALLS(unwinder) "nop");
ROUTINE(catcher, ENTER CONTINUATION CALLS(thrower) "nop; 1:" LEAF_OF_ONE LEAVE "ret");
