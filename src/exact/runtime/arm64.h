/*
 * The registers' part of layout.h.
 *
 * Three registers are the engine's. x18 points to the thread's own area, and the program's x18 is
 * in a slot. x16 and x17 are "stolen" in most of the cache, and are then free for scratch. Where a
 * state speaks of the scratch register, that is x17. A mode that sums takes x14 and x15 as well,
 * for the counts of instructions and branches.
 */
#pragma once

#define SLOT_STOLEN 0 /* x16, x17 */
#define SLOT_X18 16
#define SLOT_RETURN 24 /* an indirect call's return address; a signal frame's pc */
#define SLOT_TEMP 32   /* borrowed registers, for the length of one sequence */
#define SLOT_FLAGS 72
#define SLOT_LOOKUP 80	  /* for each indirect arrival: a mask of indexes, and the table */
#define SLOT_SUM 128	  /* where the runtime keeps the cache's x14 and x15, whatever they hold */
#define SLOT_X14 144	  /* the program's, and its x15, while the sum has them */
#define SLOT_X14_HOME 160 /* where the program's are in the runtime: SLOT_X14 or SLOT_SUM */
#define SLOT_FRAME_X18 184
#define SLOT_CALL_ARGUMENT 192 /* a system call's first, which its result replaces */
#define SLOT_CALL_NUMBER 200
#define SLOT_RESERVED 208   /* the one or two values that a load-exclusive gave */
#define SLOT_RESERVING 224  /* not 0 while they count */
#define SLOT_LOG_CURSOR 232 /* see isa/log.h */
#define SLOT_HAS_SVE 240
#define SLOT_VECTORS_SAVED 248 /* 0, or one of these */
#define SAVED_BUT_FFR 1
#define SAVED_WITH_FFR 2

/* These come between the runtime's stack and the counters. */
#define SLOT_REGISTERS AREA_STACK_TOP	  /* x0 to x30 and sp, but for x16 to x18 */
#define SLOT_GATES (SLOT_REGISTERS + 256) /* the addresses of up to eight */
#define SLOT_BASES (SLOT_GATES + 64)	  /* a copy of the header's, which is out of reach */
#define SLOT_VECTORS (SLOT_BASES + 4096)  /* SVE's registers, in the order of their regset */
#define CLOSES_LIVE_CODE 0 /* of running code, only branches and no-ops may be replaced */
#define LAST_TABLE REQUEST_RETURN
#define GATE_COUNT 7
#define MACHINE_SLOTS_SIZE (256 + 64 + 4096 + 32 * 256 + 17 * 32)

#define SLOT_ARGUMENTS SLOT_REGISTERS
#define SLOT_LINK (SLOT_REGISTERS + 240)
#define SLOT_SP (SLOT_REGISTERS + 248)
#define SLOT_SYSCALL_NUMBER (SLOT_REGISTERS + 64)
#define SLOT_SYSCALL_RESULT SLOT_REGISTERS

#define MOST_BORROWED 5

/* Where the program's state is, at a given address in the cache. */
#define STATE_STOLEN 0x1
#define STATE_DETOUR                                                                               \
	0x2 /* the mark's pc is the offset in the unit of the code that tells the rest */
#define STATE_PC_IN_SCRATCH 0x4
#define STATE_CALL_IN_SCRATCH 0x8 /* x30 should be x17; or if that has the pc, SLOT_RETURN */
#define STATE_CALL_IN_SLOT (STATE_CALL_IN_SCRATCH | STATE_PC_IN_SCRATCH)
#define STATE_IN_RECORD 0x10 /* the log's last record is open */
#define STATE_PC_IN_LINK 0x20
#define STATE_X18 0x40	      /* the register has the program's value, and its slot does not */
#define STATE_RUN 0x80	      /* copied instructions follow, one for one */
#define STATE_OWED 0x100      /* a branch was not taken, and that is not counted yet */
#define STATE_TEMP 0	      /* no mode takes a register of that kind */
#define STATE_TEMP_MOST 0x200 /* not one register but MOST_BORROWED, in a row */
#define STATE_PREPAID                                                                              \
	0x400 /* the context has been charged for the block, and its counter has not */
/* A mode that sums has no contexts and no log, so these two take their bits. */
#define STATE_SUMMING 0x400 /* x14 and x15 are the sum, and the program's are in SLOT_X14 */
#define STATE_SWAPPING 0x10 /* both are in their slots: an unfinished load can leave any value */
#define STATE_TEMP_SHIFT 11 /* 0, or 1 + the number of the register that is in SLOT_TEMP */
/* These occur only in the runtime. */
#define STATE_EXIT_IN_SCRATCH 0x10000
#define STATE_REQUEST 0x20000	 /* SLOT_REQUEST, and SLOT_TARGET or SLOT_EXIT, give the pc */
#define STATE_AT_SYSCALL 0x40000 /* at the svc, which may have been made and interrupted */
#define STATE_UNCOUNTED 0x100000 /* the context's call is still to be counted */
#define STATE_SAVED 0x200000	 /* the flags and all other registers are in their slots */
#define STATE_SYSCALL 0x400000	 /* the pc given is the one after a system call still to make */
#define STATE_PC_IN_TARGET 0x800000
#define STATE_SYSCALL_DONE 0x1000000 /* x8 should be SLOT_CALL_NUMBER */
#define STATE_FRAME 0x2000000	     /* the frame should have SLOT_RETURN and SLOT_FRAME_X18 */
#define STATE_PC_IN_RETURN 0x4000000
#define STATE_X18_FROM_FRAME 0x8000000
#define STATE_CACHE_X14 0x10000000   /* STATE_SUMMING, if the mode sums */
#define STATE_X14_AT_HOME 0x20000000 /* and the sum is in its slot */

#define STATE_IN_C (STATE_STOLEN | STATE_REQUEST | STATE_X14_AT_HOME | STATE_SAVED)

/* From the stack pointer at a function's entry or return to its frame address. */
#define FRAME_GAP 0

/* In a signal frame, from the stack pointer at the handler's entry and at rt_sigreturn. */
#define FRAME_STACK 144
#define FRAME_MASK 168
#define FRAME_FAULT_ADDRESS 304
#define FRAME_X0 312
#define FRAME_X8 (FRAME_X0 + 8 * 8)
#define FRAME_X18 (FRAME_X0 + 8 * 18)
#define FRAME_SP (FRAME_X0 + 8 * 31)
#define FRAME_PC (FRAME_X0 + 8 * 32)

#define TABLE_UNUSED_BITS(arrival) ((void)(arrival), 2)
#define OTHER_UNUSED_BITS(bits) (bits) /* translated code has the shift built in */
/* Go's linker starts far lower than GNU ld, and a heap reaches this last. */
#define TABLES_ADDRESS 0xffc00000
#define LARGEST_WINDOW (120 << 20) /* with an image's tables, all within the reach of b */
#define ADDRESS_BITS 63		   /* a branch completes wherever it leads */
