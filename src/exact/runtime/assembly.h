/* What each architecture's part of the runtime begins and ends with. For the assembler. */
#pragma once

#include "exact/runtime/layout.h"

#include <asm/errno.h>
#include <asm/unistd.h>

#define SIGSTOP 19
#define MAX_ERRNO 4095

/* clang-format off */
	.macro label name
	.globl \name
	.hidden \name
\name:
	.endm

	.macro state flags
999:	.subsection 1
	.long 999b - runtime_labels, \flags
	.subsection 0
	.endm

	.macro start_runtime further_gates:vararg
	.text
	.subsection 1
	.balign 4
states:
	.subsection 0

/* The file's entry point. In the order of the LABEL_ numbers. */
	label runtime_labels
	.irp name, miss_jump, miss_call, miss_return, link, system_call, hook, runtime_enter_function, \
		\further_gates no_landing, runtime_syscall_allowed, syscall_done, routine, routine_end, assembly_end, states, states_end
	.long \name - runtime_labels
	.endr
	.endm

	.macro end_runtime
assembly_end:

	.subsection 1
states_end:

	.section .note.GNU-stack, "", %progbits
	.endm
/* clang-format on */
