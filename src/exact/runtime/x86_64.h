/*
 * The registers' part of layout.h.
 *
 * Two registers are the engine's. GS points to the thread's own area. R11 is "stolen" in most of
 * the cache: the program's value is then in SLOT_STOLEN, and the register is free for scratch.
 * A mode that sums takes R10 as well, for the count of instructions. One with no hooks and no log
 * takes RCX in the way that it takes R11, and the others borrow that.
 */
#pragma once

#define SLOT_STOLEN 0
#define SLOT_TEMP 8    /* rcx; or another, for the length of one sequence */
#define SLOT_RETURN 16 /* an indirect call's return address; a system call's number */
#define SLOT_FLAGS 24  /* as lahf and seto give them */
#define SLOT_RAX 32
#define SLOT_ARGUMENTS 40 /* rdi, rsi, rdx, r10, r8, r9: a system call's order */
#define SLOT_RDX (SLOT_ARGUMENTS + 16)
#define SLOT_R10 (SLOT_ARGUMENTS + 24)
#define SLOT_SP 88
#define SLOT_RBX 96
#define SLOT_RBP 104
#define SLOT_R12 112	  /* to r15 */
#define SLOT_R10_HOME 144 /* where the runtime keeps the cache's r10: SLOT_R10 or SLOT_SUM */
#define SLOT_SUM 152
#define SLOT_LOG_CURSOR SLOT_SUM /* no mode has both. See isa/log.h */
#define SLOT_PROGRAM_GS 248	 /* its base */

#define LAST_TABLE REQUEST_CALL /* returns have SLOT_LANDINGS instead */
#define CLOSES_LIVE_CODE 1	/* an instruction can be replaced by a jump while threads run it */
#define MACHINE_SLOTS_SIZE (8 * LANDINGS + 16 * SPARE_LANDINGS)

#define GATE_LINK_WITHOUT_TEMP 7 /* rcx is in its slot already */
#define GATE_LINK_LENDING 8	 /* r10 is the program's */
#define GATE_LINK_LENDING_WITHOUT_TEMP 9
#define GATE_COUNT 10

#define SLOT_CALL_ARGUMENT SLOT_ARGUMENTS /* the first, after the call too */
#define SLOT_CALL_NUMBER SLOT_RETURN	  /* likewise */
#define SLOT_SYSCALL_NUMBER SLOT_RAX
#define SLOT_SYSCALL_RESULT SLOT_RAX

/* Where the program's state is, at a given address in the cache. */
#define STATE_STOLEN 0x1
#define STATE_TEMP 0x2 /* a register is in SLOT_TEMP */
#define STATE_PC_IN_SCRATCH 0x4
/* The top of the stack should be r11; or if that has the pc, SLOT_RETURN. */
#define STATE_CALL_IN_SCRATCH 0x8
#define STATE_CALL_IN_SLOT (STATE_CALL_IN_SCRATCH | STATE_PC_IN_SCRATCH)
#define STATE_CHECKING 0x10   /* rax is in rcx; and once seto has run, the flags are in ax */
#define STATE_RETURNED 0x20   /* the word at rcx should be the pc */
#define STATE_RETURNING 0x40  /* a `ret` is ahead: see finish_return() */
#define STATE_RUN 0x80	      /* copied instructions follow, one for one */
#define STATE_OWED 0x100      /* a branch was not taken, and that is not counted yet */
#define STATE_LEA 0x200	      /* the lea here completes an instruction that counts as done */
#define STATE_IN_RECORD 0x400 /* the log's last record is open */
#define STATE_PREPAID 0x800   /* the block is charged to the context, and not its counter */
#define STATE_SUMMING 0x800   /* no mode has both. r10 is the sum, and the program's is SLOT_R10 */
#define STATE_DETOUR 0x8000   /* see locate_in_detour() */
#define STATE_TEMP_SHIFT 12   /* which register, as its number xor rcx's */
/* These occur only in the runtime. */
#define STATE_EXIT_IN_SCRATCH 0x10000
#define STATE_REQUEST 0x20000 /* SLOT_REQUEST, and SLOT_TARGET or SLOT_EXIT, give the pc */
#define STATE_RAX 0x40000
#define STATE_FLAGS 0x80000	 /* and rdx */
#define STATE_UNCOUNTED 0x100000 /* the context's call is still to be counted */
#define STATE_SAVED 0x200000	 /* the flags and all other registers are in their slots */
#define STATE_SYSCALL 0x400000	 /* the pc given is the one after a system call still to make */
#define STATE_PC_IN_TARGET 0x800000
#define STATE_SYSCALL_DONE 0x1000000 /* rcx should be the pc */
#define STATE_FRAME 0x2000000	     /* the signal frame's pc should be SLOT_RETURN */
#define STATE_PC_IN_RETURN 0x4000000
#define STATE_CACHE_R10 0x8000000 /* STATE_SUMMING, if the mode sums */
#define STATE_R10 0x10000000	  /* the program's is in its slot, and so is the sum */

#define STATE_IN_C (STATE_STOLEN | STATE_TEMP | STATE_REQUEST | STATE_RAX | STATE_R10 | STATE_SAVED)

/* From the stack pointer at a function's entry or return to its frame address. */
#define FRAME_GAP 8

/* Of the saved stack pointer, pc and mask, from the stack pointer at rt_sigreturn. */
#define FRAME_SP 160
#define FRAME_PC 168
#define FRAME_MASK 296
/* From the one at a handler's entry: the error code and trap number, and cr2. */
#define FRAME_FAULT_KIND 200
#define FRAME_FAULT_ADDRESS 224

/* The low bits of an address that do not index a table, at first. Functions are aligned. */
#define TABLE_UNUSED_BITS(arrival) ((arrival) == REQUEST_CALL ? 3 : 2)
#define OTHER_UNUSED_BITS(bits) (((bits) + 1) % 5)
/* Under the address that GNU ld gives executables, and so clear of every heap. */
#define TABLES_ADDRESS 0x200000
#define LARGEST_WINDOW (ZONE_HEADER - ZONE_CODE)
#define ADDRESS_BITS 47 /* a branch to beyond them faults before it completes */
