/*
 * The runtime's ways in and out. It never uses the program's stack. Each `state` line says where
 * the program's registers are from there on, so that a thread can be stopped at any instruction.
 */
#include "exact/runtime/assembly.h"

#define FROM_CACHE (STATE_STOLEN | STATE_CACHE_X14)
#define FROM_C (STATE_STOLEN | STATE_X14_AT_HOME)
#define IN_LOOKUP (FROM_CACHE | STATE_PC_IN_SCRATCH)
#define BEFORE_SYSCALL (FROM_C | STATE_SYSCALL | STATE_PC_IN_TARGET)
#define IN_HOOK (FROM_CACHE | STATE_EXIT_IN_SCRATCH)
#define IN_NODE (IN_HOOK | STATE_TEMP_MOST | 1 << STATE_TEMP_SHIFT)
#define PREDICATES 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define VECTORS PREDICATES, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

	.arch_extension sve

	.macro request number, way=enter
	mov w16, \number
	str w16, [x18, SLOT_REQUEST]
	b \way
	.endm

	.macro on_arguments_and_temporaries operation
	\operation x0, x1, [x16]
	\operation x2, x3, [x16, 8 * 2]
	\operation x4, x5, [x16, 8 * 4]
	\operation x6, x7, [x16, 8 * 6]
	\operation x8, x9, [x16, 8 * 8]
	\operation x10, x11, [x16, 8 * 10]
	\operation x12, x13, [x16, 8 * 12]
	.endm

/* Points x16 at the saved vectors, and x17 at the predicates. */
	.macro find_vectors
	mov x16, SLOT_VECTORS
	add x16, x18, x16
	addvl x17, x16, 16
	addvl x17, x17, 16
	.endm

	.macro on_vectors operation
	.irp n, VECTORS
	\operation z\n, [x16, \n, mul vl]
	.endr
	.irp n, PREDICATES
	\operation p\n, [x17, \n, mul vl]
	.endr
	.endm

	start_runtime

/* An indirect branch found the wrong entry, or none. */
no_landing:
miss_return:
	state (FROM_CACHE | STATE_PC_IN_LINK)
	mov x17, x30
	mov w16, REQUEST_RETURN
	b lookup

miss_call:
	state (IN_LOOKUP | STATE_CALL_IN_SLOT)
	ldr x30, [x18, SLOT_RETURN]
	mov w16, REQUEST_CALL
	b lookup

miss_jump:
	state IN_LOOKUP
	mov w16, REQUEST_JUMP
lookup:
	str x17, [x18, SLOT_TARGET]
	str w16, [x18, SLOT_REQUEST]
enter:
	state (FROM_CACHE | STATE_REQUEST)
	stp x14, x15, [x18, SLOT_SUM]
enter_with_sum_saved:
	state (FROM_C | STATE_REQUEST)
	mrs x17, nzcv
	str x17, [x18, SLOT_FLAGS]
	add x16, x18, SLOT_REGISTERS
	on_arguments_and_temporaries stp
	stp x19, x20, [x16, 8 * 19]
	stp x21, x22, [x16, 8 * 21]
	stp x23, x24, [x16, 8 * 23]
	stp x25, x26, [x16, 8 * 25]
	stp x27, x28, [x16, 8 * 27]
	stp x29, x30, [x16, 8 * 29]
	mov x17, sp
	str x17, [x18, SLOT_SP]
	state STATE_IN_C
	add sp, x18, AREA_STACK_TOP
	mov x0, x18
	bl runtime_main
	mov x0, x18
	bl runtime_copy_masks
	ldr x16, [x18, SLOT_VECTORS_SAVED]
	cbz x16, 1f
	find_vectors
	ldr p0, [x17, 16, mul vl]
	wrffr p0.b
	on_vectors ldr
	str xzr, [x18, SLOT_VECTORS_SAVED]
1:	add x16, x18, SLOT_REGISTERS
	on_arguments_and_temporaries ldp
	ldp x14, x15, [x18, SLOT_SUM]
	ldp x30, x17, [x16, 8 * 30]
	mov sp, x17
	ldr x17, [x18, SLOT_FLAGS]
	msr nzcv, x17
	ldp x16, x17, [x18, SLOT_RESUME]
	isb	/* a CPU has to synchronise its context before it runs code that another has written */
	br x16

/* long runtime_syscall(number, first, second, third). A system call discards SVE's registers. */
	label runtime_syscall
	ldp x16, x17, [x18, SLOT_HAS_SVE]
	cbz x16, 1f
	cbnz x17, 1f
	find_vectors
	on_vectors str
	mov x16, SAVED_BUT_FFR
	str x16, [x18, SLOT_VECTORS_SAVED]
	rdffr p0.b
	str p0, [x17, 16, mul vl]
	mov x16, SAVED_WITH_FFR
	str x16, [x18, SLOT_VECTORS_SAVED]
1:	mov x8, x0
	mov x0, x1
	mov x1, x2
	mov x2, x3
	mov x3, 0
	svc 0
	ret

	label runtime_ticks
	mrs x0, cntvct_el0
	ret

	label runtime_pause
	isb	/* yield takes no time on most cores */
	ret

/* A direct branch has no target yet. x17 is the address of its stub. */
link:
	state IN_HOOK
	str x17, [x18, SLOT_EXIT]
	request REQUEST_LINK

/* x17 is the address of a hook's descriptor. */
hook:
	str x17, [x18, SLOT_EXIT]
	request REQUEST_HOOK

	.macro on_borrowed pair, single
	\pair x0, x1, [x18, SLOT_TEMP]
	\pair x2, x3, [x18, SLOT_TEMP + 16]
	\single x4, [x18, SLOT_TEMP + 32]
	.endm

/* Moves the context to SLOT_CALLEE's node, as node_get() finds it, and goes on at x17. */
	label runtime_enter_function
	state IN_HOOK
	on_borrowed stp, str
	state IN_NODE
	ldr w2, [x18, SLOT_CONTEXT]
	ldr w1, [x18, SLOT_TOP]
	ldr x3, [x18, SLOT_CALLEE]
	add x4, x18, x1
	sub x16, x2, NODE_PENDING
	cbnz x16, jumped_to
	ldr w16, [x18, SLOT_FRAMES_LIMIT]
	sub x16, x1, x16
	tbz x16, 63, no_node
	ldr w2, [x4, FRAME_CONTEXT]
	ldr x1, [x4, FRAME_RETURN]
find_node:	/* x2 is the caller's node, x1 the site and x3 the callee */
	add x2, x18, x2
	add w0, w3, w1, lsl 1
	mov w16, NODE_HASH_FACTOR & 0xffff
	movk w16, NODE_HASH_FACTOR >> 16, lsl 16
	mul w0, w0, w16
	ldrh w16, [x2, NODE_IGNORED]
	ldr w2, [x2, NODE_CONTEXT]
	orr w0, w16, w0, lsr 32 - NODE_HASH_BITS
	add w0, w0, w2, lsr NODE_BUCKET_SHIFT
	and w0, w0, NODE_BUCKETS - 1
	ldr w16, [x18, SLOT_BUCKETS]
	add x16, x18, x16
	ldr w0, [x16, x0, lsl 2]
try_node:
	cbz w0, no_node
	add x4, x18, x0
	ldr x16, [x4, NODE_SITE]
	eor x16, x16, x1
	cbnz x16, next_node
	ldr w16, [x4, NODE_PARENT]
	eor w16, w16, w2
	cbnz w16, next_node
	ldr x16, [x4, NODE_CALLEE]
	eor x16, x16, x3
	cbnz x16, next_node
	ldr x16, [x4, NODE_CALLS]
	add x16, x16, 1
	str w0, [x18, SLOT_CONTEXT]
	state (IN_NODE | STATE_UNCOUNTED)
	str x16, [x4, NODE_CALLS]
	state IN_NODE
entered:
	on_borrowed ldp, ldr
	br x17
next_node:
	ldr w0, [x4, NODE_SIBLING]
	b try_node
jumped_to:
	add x16, x18, x2
	ldr x1, [x16, NODE_CALLEE]
	eor x16, x1, x3
	cbz x16, entered
	add x1, x1, 1
	ldr x16, [x4, FRAME_ADDRESS]
	sub x16, sp, x16
	cbz x16, find_node
no_node:
	on_borrowed ldp, ldr
	state IN_HOOK
	str x17, [x18, SLOT_EXIT]
	request REQUEST_NODE

/* A system call, counted already. x17 is the address after it. */
system_call:
	state (IN_LOOKUP | STATE_SYSCALL)
	str x17, [x18, SLOT_TARGET]
	request REQUEST_SYSCALL
	label runtime_syscall_allowed
	state BEFORE_SYSCALL
	stp x0, x8, [x18, SLOT_CALL_ARGUMENT]
	add x17, x18, SLOT_PARKED
	ldr w16, [x18, SLOT_NEXT_PARKED]
	stlr w16, [x17]	/* whoever sees it parked sees its counters too */
	state (BEFORE_SYSCALL | STATE_AT_SYSCALL)
	svc 0
syscall_done:
	state (FROM_C | STATE_PC_IN_TARGET | STATE_SYSCALL_DONE)
	ldr x8, [x18, SLOT_CALL_NUMBER]	/* to restart a sleep, the kernel changes it */
	str xzr, [x18, SLOT_REMAP_END]
	ldr w16, [x18, SLOT_PARKED]
	str wzr, [x18, SLOT_PARKED]
	dmb ish	/* the supervisor sees this, or we see `closed` */
	sub w16, w16, PARKED_IN_DOUBT
	cbz w16, 1f
	add x16, x0, EFAULT
	cbz x16, 1f
	add x16, x0, ENOMEM
	cbz x16, 1f
	add x16, x0, EINTR
	cbz x16, 1f
	str wzr, [x18, SLOT_REQUEST]
	ldr x17, [x18, SLOT_TARGET]
	adrp x16, __ehdr_start + ZONE_HEADER - ZONE_ARENA
	ldar x16, [x16]	/* `closed` and `stale_tables` */
	cbnz x16, enter_with_sum_saved
	ldp x14, x15, [x18, SLOT_SUM]
	ldr x16, [x18, SLOT_LOOKUP]
	and x16, x16, x17, lsr 2
	ldr x17, [x18, SLOT_LOOKUP + 8]
	ldr x16, [x17, x16, lsl 3]
	ldr x17, [x18, SLOT_TARGET]
	br x16
1:	request REQUEST_FAULTED, enter_with_sum_saved

/* The frame has the program's pc and x18, which the handler may have changed. It gets ours. */
	label runtime_sigreturn
	state BEFORE_SYSCALL
	ldr x16, [sp, FRAME_PC]
	ldr x17, [sp, FRAME_X18]
	str x16, [x18, SLOT_RETURN]
	str x17, [x18, SLOT_FRAME_X18]
	state (BEFORE_SYSCALL | STATE_FRAME)
	adr x16, 1f
	str x16, [sp, FRAME_PC]
	str x18, [sp, FRAME_X18]
	svc 0
	state (STATE_PC_IN_RETURN | STATE_X18_FROM_FRAME)
1:	stp x16, x17, [x18, SLOT_STOLEN]
	state (STATE_PC_IN_RETURN | STATE_X18_FROM_FRAME | STATE_STOLEN)
	ldr x16, [x18, SLOT_FRAME_X18]
	str x16, [x18, SLOT_X18]
	str xzr, [x18, SLOT_RESERVING]
	ldr x16, [x18, SLOT_X14_HOME]
	add x16, x18, x16
	stp x14, x15, [x16]
	state (FROM_C | STATE_PC_IN_RETURN)
	ldp x14, x15, [x18, SLOT_SUM]
	ldr x17, [x18, SLOT_RETURN]
	b miss_jump

/*
 * Makes the system calls listed at x19, up to the first that fails, and stops for the tracer with
 * x19 at that one and x20 the latest descriptor. It runs from any address, and writes no memory.
 */
routine:
	ldr x8, [x19]
	tbnz x8, 63, 1f
	ldp x0, x1, [x19, ORDER_ARGUMENTS]
	ldp x2, x3, [x19, ORDER_ARGUMENTS + 16]
	ldp x4, x5, [x19, ORDER_ARGUMENTS + 32]
	ldr x21, [x19, ORDER_DESCRIPTOR]
	cmp x21, 2
	csel x0, x20, x0, eq
	cmp x21, 6
	csel x4, x20, x4, eq
	svc 0
	cmn x0, MAX_ERRNO
	b.hs 1f
	cmp x21, 1
	csel x20, x0, x20, eq
	add x19, x19, ORDER_SIZE
	b routine
1:	mov x8, __NR_gettid
	svc 0
	mov x1, SIGSTOP
	mov x8, __NR_tkill
	svc 0
routine_end:
	udf 0

	end_runtime
