/*
 * The runtime's ways in and out. It never uses the program's stack. Each `state` line says where
 * the program's registers are from there on, so that a thread can be stopped at any instruction.
 */
#include "exact/runtime/assembly.h"

/* As the vDSO does it: the limit of this segment holds the number of the CPU. */
#define CPU_SEGMENT 0x7b
#define CPU_MASK 0xfff

	.intel_syntax noprefix

#define FROM_CACHE (STATE_STOLEN | STATE_CACHE_R10)
#define IN_LOOKUP (FROM_CACHE | STATE_TEMP | STATE_PC_IN_SCRATCH)
#define IN_REQUEST (FROM_CACHE | STATE_TEMP | STATE_REQUEST)
#define IN_HOOK (FROM_CACHE | STATE_EXIT_IN_SCRATCH)
#define IN_NODE (IN_HOOK | STATE_TEMP | STATE_RAX | STATE_FLAGS)
#define BEFORE_SYSCALL (STATE_STOLEN | STATE_SYSCALL)
#define AT_SYSCALL (BEFORE_SYSCALL | STATE_PC_IN_TARGET | STATE_TEMP | STATE_R10)
#define AFTER_SYSCALL (STATE_STOLEN | STATE_R10 | STATE_PC_IN_TARGET | STATE_SYSCALL_DONE)
#define IN_HEADER(field) [rip + __ehdr_start + ZONE_HEADER - ZONE_ARENA + field]

	.hidden __ehdr_start

/* Frees rax, rdx and the flags, in the state given. */
	.macro save_some base
	mov gs:[SLOT_RAX], rax
	state (\base | STATE_RAX)
	lahf
	seto al
	mov gs:[SLOT_FLAGS], rax
	mov gs:[SLOT_RDX], rdx
	state (\base | STATE_RAX | STATE_FLAGS)
	.endm

/* And rcx. */
	.macro restore_some
	mov rax, gs:[SLOT_FLAGS]
	add al, 127
	sahf
	mov rax, gs:[SLOT_RAX]
	mov rcx, gs:[SLOT_TEMP]
	mov rdx, gs:[SLOT_RDX]
	.endm

/* The cache's r10 is the program's, or the sum. These need rcx. */
	.macro save_r10
	mov ecx, gs:[SLOT_R10_HOME]
	mov gs:[rcx], r10
	.endm

	.macro restore_r10
	mov ecx, gs:[SLOT_R10_HOME]
	mov r10, gs:[rcx]
	.endm

/* All but rdx and r10. */
	.macro save_arguments
	mov gs:[SLOT_ARGUMENTS], rdi
	mov gs:[SLOT_ARGUMENTS + 8], rsi
	mov gs:[SLOT_ARGUMENTS + 32], r8
	mov gs:[SLOT_ARGUMENTS + 40], r9
	.endm

	start_runtime link_without_temp, link_lending, link_lending_without_temp

/* What is noted where no call has noted its landing. */
no_landing:
	state (IN_LOOKUP | STATE_RETURNED)
	mov [rcx], r11
/* An indirect branch found the wrong entry, or none. r11 is its target, and rcx is in its slot. */
miss_return:
	state IN_LOOKUP
	save_some IN_LOOKUP
	imul ecx, r11d, SPARE_LANDING_FACTOR
	shr ecx, 32 - SPARE_LANDING_BITS
	mov rdx, gs:[SLOT_SPARE_LANDINGS + 8 * rcx]
	cmp r11, gs:[SLOT_SPARE_RETURNS + 8 * rcx]
	jne 2f
	mov gs:[SLOT_RESUME], rdx
	restore_some
	jmp gs:[SLOT_RESUME]
2:	restore_some
	state IN_LOOKUP
	mov ecx, REQUEST_RETURN
	jmp lookup

miss_call:
	state (IN_LOOKUP | STATE_CALL_IN_SLOT)
	mov rcx, gs:[SLOT_RETURN]
	mov [rsp], rcx
	mov ecx, REQUEST_CALL
	jmp lookup

miss_jump:
	state IN_LOOKUP
	mov ecx, REQUEST_JUMP
lookup:
	mov gs:[SLOT_TARGET], r11
	mov gs:[SLOT_REQUEST], ecx
enter:
	state IN_REQUEST
	save_some IN_REQUEST
	save_r10
enter_with_some_saved:
	state (STATE_STOLEN | STATE_TEMP | STATE_REQUEST | STATE_RAX | STATE_FLAGS | STATE_R10)
	save_arguments
	mov gs:[SLOT_SP], rsp
	mov gs:[SLOT_RBX], rbx
	mov gs:[SLOT_RBP], rbp
	mov gs:[SLOT_R12], r12
	mov gs:[SLOT_R12 + 8], r13
	mov gs:[SLOT_R12 + 16], r14
	mov gs:[SLOT_R12 + 24], r15
	state STATE_IN_C
	mov dword ptr gs:[SLOT_RESUME_LENDS], 0
	mov rdi, gs:[SLOT_SELF]
	lea rsp, [rdi + AREA_STACK_TOP]
	call runtime_main
	mov rsp, gs:[SLOT_SP]
	mov rdi, gs:[SLOT_ARGUMENTS]
	mov rsi, gs:[SLOT_ARGUMENTS + 8]
	restore_r10
	cmp dword ptr gs:[SLOT_RESUME_LENDS], 0
	cmovne r10, gs:[SLOT_R10]
	mov r8, gs:[SLOT_ARGUMENTS + 32]
	mov r9, gs:[SLOT_ARGUMENTS + 40]
	mov rbx, gs:[SLOT_RBX]
	restore_some
	mov r11, gs:[SLOT_RESUME_SCRATCH]
	jmp gs:[SLOT_RESUME]

/* long runtime_syscall(number, first, second, third) */
	label runtime_syscall
	mov rax, rdi
	mov rdi, rsi
	mov rsi, rdx
	mov rdx, rcx
	xor r10d, r10d
	syscall
	ret

	label runtime_cpu
	mov eax, CPU_SEGMENT
	lsl eax, eax
	and eax, CPU_MASK
	ret

	label runtime_ticks
	rdtsc
	shl rdx, 32
	or rax, rdx
	ret

	label runtime_pause
	pause
	ret

/* A direct branch has no target yet. r11 is the address of its stub. */
link:
	state IN_HOOK
	mov gs:[SLOT_TEMP], rcx
link_without_temp:
	state (IN_HOOK | STATE_TEMP)
	mov gs:[SLOT_EXIT], r11
	mov dword ptr gs:[SLOT_REQUEST], REQUEST_LINK
	jmp enter

link_lending:
	state (STATE_STOLEN | STATE_EXIT_IN_SCRATCH)
	mov gs:[SLOT_TEMP], rcx
link_lending_without_temp:
	state (STATE_STOLEN | STATE_EXIT_IN_SCRATCH | STATE_TEMP)
	mov gs:[SLOT_R10], r10
	mov r10, gs:[SLOT_SUM]
	state (IN_HOOK | STATE_TEMP)
	jmp link_without_temp

/* r11 is the address of a struct hook_descriptor. Here and in the next, rcx is in its slot. */
hook:
	state (IN_HOOK | STATE_TEMP)
	mov gs:[SLOT_EXIT], r11
	mov dword ptr gs:[SLOT_REQUEST], REQUEST_HOOK
	jmp enter

/* Moves the context to SLOT_CALLEE's node, as node_get() finds it, and goes on at r11. */
	label runtime_enter_function
	save_some (IN_HOOK | STATE_TEMP)
	mov edx, gs:[SLOT_CONTEXT]
	mov ecx, gs:[SLOT_TOP]
	cmp edx, NODE_PENDING
	jne jumped_to
	cmp ecx, gs:[SLOT_FRAMES_LIMIT]
	jae no_node
	mov edx, gs:[rcx + FRAME_CONTEXT]
	mov rcx, gs:[rcx + FRAME_RETURN]
find_node:	/* edx is the caller's node, and rcx the site */
	mov eax, gs:[SLOT_CALLEE]
	lea eax, [rax + 2 * rcx]
	imul eax, eax, NODE_HASH_FACTOR
	shr eax, 32 - NODE_HASH_BITS
	or ax, gs:[rdx + NODE_IGNORED]
	mov edx, gs:[rdx + NODE_CONTEXT]
	shl eax, NODE_BUCKET_SHIFT
	add eax, edx
	shr eax, NODE_BUCKET_SHIFT - 2
	and eax, 4 * (NODE_BUCKETS - 1)
	add eax, gs:[SLOT_BUCKETS]
	mov eax, gs:[rax]
try_node:
	test eax, eax
	jz no_node
	cmp rcx, gs:[rax + NODE_SITE]
	jne next_node
	cmp edx, gs:[rax + NODE_PARENT]
	jne next_node
	mov rcx, gs:[SLOT_CALLEE]
	cmp rcx, gs:[rax + NODE_CALLEE]
	jne other_callee
	mov gs:[SLOT_CONTEXT], eax
	state (IN_NODE | STATE_UNCOUNTED)
	inc qword ptr gs:[rax + NODE_CALLS]
	state IN_NODE
entered:
	restore_some
	jmp r11
other_callee:
	mov rcx, gs:[rax + NODE_SITE]
next_node:
	mov eax, gs:[rax + NODE_SIBLING]
	jmp try_node
jumped_to:
	mov rax, gs:[rcx + FRAME_ADDRESS]
	mov rcx, gs:[rdx + NODE_CALLEE]
	cmp rcx, gs:[SLOT_CALLEE]
	je entered
	inc rcx
	sub rax, FRAME_GAP
	cmp rax, rsp
	je find_node
no_node:
	restore_some
	mov gs:[SLOT_EXIT], r11
	mov dword ptr gs:[SLOT_REQUEST], REQUEST_NODE
	jmp enter

/*
 * A system call, counted already. r11 is the address after it. For one that has no test among the
 * rules, in a process with no guards, this does all that runtime_allow_call() would.
 */
system_call:
	state (BEFORE_SYSCALL | STATE_PC_IN_SCRATCH | STATE_CACHE_R10)
	mov gs:[SLOT_TARGET], r11
	mov gs:[SLOT_TEMP], rcx
	state (BEFORE_SYSCALL | STATE_PC_IN_TARGET | STATE_TEMP | STATE_CACHE_R10)
	save_r10
	state AT_SYSCALL
	save_some AT_SYSCALL
	save_arguments
	mov ecx, REQUEST_SYSCALL
	xchg ecx, gs:[SLOT_REQUEST]	/* a fence: a server sees this call, or we see its watch */
	mov ecx, gs:[SLOT_SYSCALL_NUMBER]
	cmp ecx, CALL_NUMBERS
	jae enter_with_some_saved
	lea rax, [rip + __ehdr_start + ARENA_RULES]
	movzx ecx, byte ptr [rax + rcx]
	mov rax, IN_HEADER(HEADER_WATCHED_COUNT)	/* and `no_ticks` */
	test rax, rax
	jnz enter_with_some_saved
	mov gs:[SLOT_NEXT_PARKED], ecx
	cmp ecx, PARKED
	jb enter_with_some_saved
	je 1f
	rdtsc
	shl rdx, 32
	or rax, rdx
	mov gs:[SLOT_CALL_TICKS], rax
1:	restore_some
	label runtime_syscall_allowed
	state AT_SYSCALL
	mov r10, gs:[SLOT_R10]
	mov gs:[SLOT_RETURN], rax
	mov ecx, gs:[SLOT_NEXT_PARKED]
	mov gs:[SLOT_PARKED], ecx
	syscall
syscall_done:
	state (STATE_PC_IN_TARGET | STATE_SYSCALL_DONE)
	mov gs:[SLOT_STOLEN], r11
	mov gs:[SLOT_R10], r10
	state AFTER_SYSCALL
	mov r11, gs:[SLOT_TARGET]
	mov gs:[SLOT_TEMP], r11
	mov qword ptr gs:[SLOT_REMAP_END], 0
	mov ecx, 0
	xchg ecx, gs:[SLOT_PARKED]	/* a fence: the supervisor sees this, or we see `closed` */
	save_some AFTER_SYSCALL
	mov rax, gs:[SLOT_SYSCALL_RESULT]
	.irp error, EFAULT, ENOMEM, EINTR
	cmp rax, -\error
	je 2f
	.endr
	cmp ecx, PARKED_IN_DOUBT
	jne 1f
	cmp rax, rdx
	je 1f
	cmp dword ptr IN_HEADER(HEADER_HAS_RESUMED), 0
	jne 2f
1:	mov dword ptr gs:[SLOT_REQUEST], REQUEST_JUMP
	cmp qword ptr IN_HEADER(0), 0	/* `closed` and `stale_tables` */
	jne enter_with_some_saved
	mov rax, IN_HEADER(HEADER_TABLES)
	mov rdx, [rax + TABLE_STATE + 8 * REQUEST_JUMP]
	bsf ecx, edx
	and rdx, r11
	shr rdx, cl
	mov rax, [rax + JUMP_TABLE + 8 * rdx]
	mov gs:[SLOT_RESUME], rax
	restore_r10
	restore_some
	jmp gs:[SLOT_RESUME]
2:	mov dword ptr gs:[SLOT_REQUEST], REQUEST_FAULTED
	jmp enter_with_some_saved

/* The frame holds a program address, which the handler may have changed. Come back here instead. */
	label runtime_sigreturn
	state AT_SYSCALL
	mov r10, gs:[SLOT_R10]
	mov r11, [rsp + FRAME_PC]
	mov gs:[SLOT_RETURN], r11
	lea r11, [rip + 1f]
	mov [rsp + FRAME_PC], r11
	state (AT_SYSCALL | STATE_FRAME)
	syscall
	state STATE_PC_IN_RETURN
1:	mov gs:[SLOT_STOLEN], r11
	mov gs:[SLOT_TEMP], rcx
	mov gs:[SLOT_R10], r10
	state (STATE_PC_IN_RETURN | STATE_STOLEN | STATE_TEMP | STATE_R10)
	restore_r10
	mov r11, gs:[SLOT_RETURN]
	state IN_LOOKUP
	jmp miss_jump

/*
 * Makes the system calls listed at rbx, up to the first that fails, and stops for the tracer with
 * rbx at that one and r12 its result. It runs from any address, and writes no memory.
 */
routine:
	mov rax, [rbx]
	test rax, rax
	js 2f
	mov rdi, [rbx + ORDER_ARGUMENTS]
	mov rsi, [rbx + ORDER_ARGUMENTS + 8]
	mov rdx, [rbx + ORDER_ARGUMENTS + 16]
	mov r10, [rbx + ORDER_ARGUMENTS + 24]
	mov r8, [rbx + ORDER_ARGUMENTS + 32]
	mov r9, [rbx + ORDER_ARGUMENTS + 40]
	mov r13, [rbx + ORDER_DESCRIPTOR]
	cmp r13, 2
	cmove rdi, rbp
	cmp r13, 6
	cmove r8, rbp
	syscall
	mov r12, rax
	cmp rax, -MAX_ERRNO
	jae 2f
	cmp r13, 1
	cmove rbp, rax
	add rbx, ORDER_SIZE
	jmp routine
2:	mov eax, __NR_gettid
	syscall
	mov edi, eax
	mov esi, SIGSTOP
	mov eax, __NR_tkill
	syscall
routine_end:
	ud2

	end_runtime
