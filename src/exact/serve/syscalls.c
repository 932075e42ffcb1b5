#include "exact/serve/syscalls.h"

#include "diagnose/sealed.h"
#include "exact/control/alarms.h"
#include "exact/control/awaited.h"
#include "exact/control/forced.h"
#include "exact/control/machine.h"
#include "exact/control/random.h"
#include "exact/control/timeouts.h"
#include "exact/control/transfers.h"
#include "exact/memory/exposure.h"
#include "exact/memory/limits.h"
#include "exact/memory/mappings.h"
#include "exact/memory/outputs.h"
#include "exact/memory/self_served.h"
#include "exact/memory/write_protect.h"
#include "exact/serve/call.h"
#include "exact/serve/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>

#ifdef SYS_arch_prctl
#include <asm/prctl.h>
#endif

#define ARCH_ENABLE_SHADOW_STACK 0x5001
#define PRCTL_SET_SHADOW_STACK 75
#define LARGEST_RANDOM_ANSWER 4096
#define LONGEST_WAKING_NS 200000000
#define REAL_TIME_BITS (32 | 64) /* of a signal's number */
#define SET_MDWE 65
#define FANOTIFY_VETS (FAN_CLASS_CONTENT | FAN_CLASS_PRE_CONTENT)
#define OPEN_TO_WRITE (O_ACCMODE | O_TRUNC)

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_mseal
#define SYS_mseal 462
#endif

static bool give_result(const struct call *call, int64_t result)
{
	machine_set_result(call->task, result);
	return true;
}

static struct range pages(uint64_t start, uint64_t size)
{
	uint64_t end = ALIGN_UP(start + size, page_size());

	return (struct range){ ALIGN_DOWN(start, page_size()), end < start ? UINT64_MAX : end };
}

static bool remap(const struct call *call, struct range range, struct range second)
{
	struct task *task = call->task;
	const struct space *space = task->space;
	bool in_the_way = space_owns(space, range) || space_owns(space, second);

	task->second_range = second;
	/* Other threads may be in system calls, which return into the cache. */
	if (in_the_way && space->task_count + space->expected > 1)
		return refuse(call,
			      "it has threads, and maps over the engine's memory or unmaps it");
	if (in_the_way)
		return request_errand(task, ERRAND_MOVE, range);
	if (code_map_meets(&space->code_map, range) || code_map_meets(&space->code_map, second))
		return request_errand(task, ERRAND_REMAP, range);
	*slot64(task, SLOT_REMAP_START) = range.start;
	*slot64(task, SLOT_REMAP_END) = range.end;
	return allow(call);
}

static bool on_range(const struct call *call)
{
	/* The kernel refuses these at once, however much they claim to cover. */
	if (call->arguments[0] % page_size() && call->number != SYS_remap_file_pages)
		return allow(call);
	return remap(call, pages(call->arguments[0], call->arguments[1]), (struct range){ 0 });
}

/* With PROT_GROWSDOWN the range starts where its mapping does, which guards may have split. */
static bool on_mprotect(const struct call *call)
{
	struct code_map *map = &call->task->space->code_map;
	struct range range = pages(call->arguments[0], call->arguments[1]);
	struct vma vma;

	if (!(call->arguments[2] & PROT_GROWSDOWN) || !maps_find(&map->maps, range.start, &vma))
		return on_range(call);
	const struct code_mapping *mapping = code_map_find(map, range.start);
	range.start = mapping ? MIN(mapping->range.start, vma.range.start) : vma.range.start;
	return remap(call, range, (struct range){ 0 });
}

/* It can unmap code, and it fails with no error. The tracer makes the call, and sees to both. */
static bool on_break(const struct call *call)
{
	struct range lost = { ALIGN_UP(call->arguments[0], page_size()),
			      call->task->space->code_map.heap_code_end };

	if (!call->arguments[0] ||
	    call->arguments[0] >= space_header(call->task->space)->highest_break)
		return allow(call);
	call->task->second_range = (struct range){ 0 };
	return request_errand(call->task, ERRAND_REMAP,
			      lost.start < lost.end ? lost : (struct range){ 0 });
}

/* What a mapping grows by has the protection of its lowest page, which must not be a guard. */
static bool on_mmap(const struct call *call)
{
	struct space *space = call->task->space;

	if (call->arguments[3] & MAP_GROWSDOWN) {
		guards_give_up(space);
		if (space->code_map.guards.count)
			return on_end_of_guards(call);
	}
	return call->arguments[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE) ? on_range(call)
								      : allow(call);
}

static bool on_mremap(const struct call *call)
{
	const uint64_t *arguments = call->arguments;

	return remap(call, pages(arguments[0], arguments[1]),
		     arguments[3] & MREMAP_FIXED ? pages(arguments[4], arguments[2])
						 : (struct range){ 0 });
}

/* Any other may change what the pages hold, or fail on a guard. */
static bool is_mere_hint(uint64_t advice)
{
	static const uint32_t hints =
		1 << MADV_NORMAL | 1 << MADV_RANDOM | 1 << MADV_SEQUENTIAL | 1 << MADV_WILLNEED |
		1 << MADV_DONTFORK | 1 << MADV_DOFORK | 1 << MADV_MERGEABLE |
		1 << MADV_UNMERGEABLE | 1 << MADV_HUGEPAGE | 1 << MADV_NOHUGEPAGE |
		1 << MADV_DONTDUMP | 1 << MADV_DODUMP | 1 << MADV_WIPEONFORK |
		1 << MADV_KEEPONFORK | 1 << MADV_COLD | 1 << MADV_PAGEOUT | 1 << MADV_POPULATE_READ;

	return (uint32_t)advice < 32 && hints >> (uint32_t)advice & 1;
}

static bool on_madvise(const struct call *call)
{
	uint64_t advice = call->arguments[2];

	call->task->space->code_map.has_unforked_code |= advice == MADV_DONTFORK;
	return is_mere_hint(advice) ? allow(call) : on_range(call);
}

/* Advice that is more than a hint can only be for the process itself. */
static bool on_process_madvise(const struct call *call)
{
	if (is_mere_hint(call->arguments[3]))
		return allow(call);
	call->task->second_range = (struct range){ 0 };
	return request_errand(call->task, ERRAND_REMAP, ALL_ADDRESSES);
}

static bool on_lock_all(const struct call *call)
{
	uint32_t flags = (uint32_t)call->arguments[0];

	if (!(flags & MCL_CURRENT) || flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT))
		return allow(call);
	if (call->task->confined)
		return refuse(call, "it locks all its memory under a seccomp filter");
	return request_errand(call->task, ERRAND_LOCK_ALL, (struct range){ flags, flags });
}

static bool on_shmat(const struct call *call)
{
	struct shmid_ds segment = { .shm_segsz = page_size() };

	shmctl((int)call->arguments[0], IPC_STAT, &segment);
	return remap(call, pages(call->arguments[1], segment.shm_segsz), (struct range){ 0 });
}

static bool on_shmdt(const struct call *call)
{
	const struct code_mapping *mapping =
		code_map_find(&call->task->space->code_map, call->arguments[0]);

	return mapping ? remap(call, mapping->range, (struct range){ 0 }) : allow(call);
}

/* Reads the name that the call is given, `at` a folder or not, and gives tally's path to it. */
static char *named_file(const struct call *call, bool at, char name[PATH_MAX])
{
	char folder[32] = "cwd";

	space_read_string(call->task->space, call->arguments[at], name, PATH_MAX);
	if (*name == '/')
		strcpy(folder, "root");
	else if (at && (int)call->arguments[0] != AT_FDCWD)
		snprintf(folder, sizeof(folder), "fd/%d", (int)call->arguments[0]);
	return must_format("/proc/%d/%s%s%s", call->task->tid, folder, *name ? "/" : "", name);
}

char *image_objection(const char *path, const char *name)
{
	const char *rights = geteuid() ? diagnose_rights_of_file(path) : NULL;

	return rights ? must_format("%s %s, and would lose its privileges under ptrace", name,
				    rights)
		      : NULL;
}

static bool on_exec(const struct call *call)
{
	char name[PATH_MAX];
	AUTO_FREE char *path = named_file(call, call->number == SYS_execveat, name);
	AUTO_FREE char *objection = image_objection(path, name);

	note_lingering_in_exec(call->task);
	return objection ? refuse(call, objection) : allow(call);
}

static bool on_clone(const struct call *call)
{
	uint64_t flags = call->arguments[0];

	if (call->number == SYS_clone3 &&
	    !space_read(call->task->space, flags, &flags, sizeof(flags)))
		flags = 0;
	return flags & CLONE_UNTRACED
		       ? refuse(call, "it makes a task with CLONE_UNTRACED, as LeakSanitizer does")
		       : allow(call);
}

/* The arena is far larger than what a process uses of it, and would take up a low limit. */
static bool on_memory_limit(const struct call *call)
{
	const uint64_t *arguments = call->arguments + (call->number == SYS_prlimit64);
	const struct space *space = call->task->space;
	struct rlimit limit;

	if (!space_read(space, arguments[1], &limit, sizeof(limit)))
		return allow(call);
	limits_note(space, limit.rlim_cur);
	if ((uint32_t)arguments[0] != RLIMIT_AS)
		return allow(call);
	uint64_t reach = arena_reach_under(space->arena, limit.rlim_cur);
	return reach < space->arena_reach
		       ? request_errand(call->task, ERRAND_SHRINK, (struct range){ reach, reach })
		       : allow(call);
}

static bool on_ptrace(const struct call *call)
{
	return refuse(call, "it uses ptrace itself");
}

static bool on_fanotify(const struct call *call)
{
	return call->arguments[0] & FANOTIFY_VETS ? refuse(call, VETS_FILES) : allow(call);
}

static bool confine(const struct call *call, bool strictly)
{
	EACH_TASK_IN(task, call->task->space)
		task->confined = true;
	if (!strictly && seccomp_new_filter_is_harmless(call->task, call->arguments[2]))
		return allow(call);
	return refuse(call, "it confines itself with seccomp, against calls that the engine needs");
}

static bool on_seccomp(const struct call *call)
{
	uint32_t operation = (uint32_t)call->arguments[0];

	/* Strict mode takes no flags, and libseccomp probes the kernel by giving it one. */
	if (operation == SECCOMP_SET_MODE_STRICT && !call->arguments[1])
		return confine(call, true);
	return operation == SECCOMP_SET_MODE_FILTER ? confine(call, false) : allow(call);
}

static bool on_prctl(const struct call *call)
{
	if (call->arguments[0] == PR_SET_SECCOMP)
		return confine(call, call->arguments[1] == SECCOMP_MODE_STRICT);
	if (call->arguments[0] == SET_MDWE)
		return on_end_of_guards(call);
	if (call->arguments[0] == PR_SET_SYSCALL_USER_DISPATCH && call->arguments[1])
		return refuse(call, "it intercepts its own system calls by their address");
	if (call->arguments[0] == PRCTL_SET_SHADOW_STACK && call->arguments[1] & 1)
		return refuse(call, "it turns on a guarded control stack");
	unsigned modelled = call->task->exact->arena_config.mode.vector_size;
	if (call->arguments[0] == PR_SVE_SET_VL && modelled &&
	    (call->arguments[1] & PR_SVE_VL_LEN_MASK) != modelled)
		return refuse(call,
			      "it changes the length of SVE vectors, which the model keeps fixed");
	return allow(call);
}

#ifdef SYS_arch_prctl
static bool on_arch_prctl(const struct call *call)
{
	if (call->arguments[0] == ARCH_SET_GS || call->arguments[0] == ARCH_GET_GS)
		return request_errand(call->task, ERRAND_OWN_CALL, (struct range){ 0 });
	if (call->arguments[0] == ARCH_ENABLE_SHADOW_STACK)
		return refuse(call, "it turns on a CET shadow stack");
	return allow(call);
}
#endif

static bool is_to_ignore(const struct call *call)
{
	uint64_t handler;

	return space_read(call->task->space, call->arguments[1], &handler, sizeof(handler)) &&
	       handler == (uintptr_t)SIG_IGN;
}

/* To ignore SIGSEGV again after a guard's fault would drop one that is pending. */
static bool on_fault_action(const struct call *call)
{
	struct task *task = call->task;

	if (call->arguments[3] != sizeof(uint64_t))
		return allow(call);
	if (is_to_ignore(call)) {
		guards_give_up(task->space);
		if (task->space->code_map.guards.count)
			return on_end_of_guards(call);
	}
	if (forced_is_shared(task))
		return request_errand(task, ERRAND_FAULT_ACTION, (struct range){ 0 });
	forced_note_action(task, call->arguments[1]);
	return allow(call);
}

/*
 * The kernel would look for a restartable sequence at the program's addresses, and miss it. But
 * once one thread is registered, glibc aborts if another cannot be.
 */
static bool on_rseq(const struct call *call)
{
	return call->task->attached ? allow(call) : give_result(call, -ENOSYS);
}

static bool on_getrandom(const struct call *call)
{
	uint8_t bytes[LARGEST_RANDOM_ANSWER];
	size_t done = 0, wanted = MIN(call->arguments[1], INT_MAX);

	if (!call->task->exact->options.reproducible)
		return allow(call);
	for (size_t size; done < wanted; done += size) {
		size = MIN(wanted - done, sizeof(bytes));
		random_fill(&call->task->random_state, bytes, size);
		if (!space_write(call->task->space, call->arguments[0] + done, bytes, size))
			return give_result(call, done ? (int64_t)done : -EFAULT);
	}
	return give_result(call, (int64_t)done);
}

static const struct {
	struct rule when;
	bool (*answer)(const struct call *call);
} rules[] = {
	{ { SYS_mmap, RULE_RANGE, 3, MAP_FIXED | MAP_FIXED_NOREPLACE }, on_mmap },
	{ { SYS_mmap, RULE_BITS, 3, MAP_GROWSDOWN }, on_mmap },
	{ { SYS_munmap, RULE_RANGE, 0, 0 }, on_range },
	{ { SYS_mprotect, RULE_RANGE, 0, 0 }, on_mprotect },
	{ { SYS_mprotect, RULE_BITS, 2, PROT_GROWSDOWN }, on_mprotect },
	{ { SYS_pkey_mprotect, RULE_RANGE, 0, 0 }, on_mprotect },
	{ { SYS_pkey_mprotect, RULE_BITS, 2, PROT_GROWSDOWN }, on_mprotect },
	{ { SYS_brk, RULE_BREAK, 0, 0 }, on_break },
	{ { SYS_remap_file_pages, RULE_RANGE, 0, 0 }, on_range },
	{ { SYS_mremap, RULE_RANGE, 0, 0 }, on_mremap },
	{ { SYS_mremap, RULE_BITS, 3, MREMAP_FIXED }, on_mremap },
	{ { SYS_madvise, RULE_RANGE, 0, 0 }, on_madvise },
	{ { SYS_shmat, RULE_BITS, 2, SHM_REMAP }, on_shmat },
	{ { SYS_shmdt, RULE_ALWAYS, 0, 0 }, on_shmdt },
#ifdef SYS_open
	{ { SYS_open, RULE_OPENS, 0, OPEN_TO_WRITE }, on_open_for_writing },
	{ { SYS_creat, RULE_OPENS, 0, 0 }, on_open_for_writing },
#endif
	{ { SYS_openat, RULE_OPENS, 1, OPEN_TO_WRITE }, on_open_for_writing },
	{ { SYS_openat2, RULE_OPENS, 1, 0 }, on_open_for_writing },
	{ { SYS_truncate, RULE_OPENS, 0, 0 }, on_open_for_writing },
	{ { SYS_fcntl, RULE_EQUALS, 1, F_SETLEASE }, on_lease },
	{ { SYS_process_madvise, RULE_ALWAYS, 0, 0 }, on_process_madvise },
	{ { SYS_process_vm_writev, RULE_ALWAYS, 0, 0 }, on_write_to_process },
	{ { SYS_sigaltstack, RULE_BITS, 0, UINT32_MAX }, on_signal_stack },
	{ { SYS_exit, RULE_BITS, 0, 0 }, on_exit_of_thread }, /* asks only where there are guards */
	{ { SYS_mseal, RULE_RANGE, 0, 0 }, on_seal },
	{ { SYS_io_submit, RULE_GUARDABLE, 1, 0 }, on_end_of_guards },
	{ { SYS_ioctl, RULE_EQUALS, 1, UFFDIO_API }, on_end_of_guards },
	{ { SYS_io_uring_setup, RULE_GUARDABLE, 0, 0 }, on_uring },
	{ { SYS_io_uring_enter, RULE_GUARDABLE, 1, 0 }, on_uring },
	{ { SYS_io_uring_register, RULE_ALWAYS, 0, 0 }, on_uring },
	{ { SYS_mlockall, RULE_BITS, 0, MCL_CURRENT }, on_lock_all },
	{ { SYS_prctl, RULE_EQUALS, 0, SET_MDWE }, on_prctl },
	{ { SYS_execve, RULE_ALWAYS, 0, 0 }, on_exec },
	{ { SYS_execveat, RULE_ALWAYS, 0, 0 }, on_exec },
	{ { SYS_clone, RULE_BITS, 0, CLONE_UNTRACED }, on_clone },
	{ { SYS_clone3, RULE_ALWAYS, 0, 0 }, on_clone },
	{ { SYS_setrlimit, RULE_EQUALS, 0, RLIMIT_AS }, on_memory_limit },
	{ { SYS_setrlimit, RULE_EQUALS, 0, RLIMIT_DATA }, on_memory_limit },
	{ { SYS_prlimit64, RULE_EQUALS, 1, RLIMIT_AS }, on_memory_limit },
	{ { SYS_prlimit64, RULE_EQUALS, 1, RLIMIT_DATA }, on_memory_limit },
	{ { SYS_ptrace, RULE_ALWAYS, 0, 0 }, on_ptrace },
	{ { SYS_fanotify_init, RULE_BITS, 0, FANOTIFY_VETS }, on_fanotify },
	{ { SYS_seccomp, RULE_ALWAYS, 0, 0 }, on_seccomp },
	{ { SYS_prctl, RULE_EQUALS, 0, PR_SET_SECCOMP }, on_prctl },
	{ { SYS_prctl, RULE_EQUALS, 0, PR_SET_SYSCALL_USER_DISPATCH }, on_prctl },
	{ { SYS_prctl, RULE_EQUALS, 0, PRCTL_SET_SHADOW_STACK }, on_prctl },
	{ { SYS_prctl, RULE_EQUALS, 0, PR_SVE_SET_VL }, on_prctl },
#ifdef SYS_arch_prctl
	{ { SYS_arch_prctl, RULE_EQUALS, 0, ARCH_SET_GS }, on_arch_prctl },
	{ { SYS_arch_prctl, RULE_EQUALS, 0, ARCH_GET_GS }, on_arch_prctl },
	{ { SYS_arch_prctl, RULE_EQUALS, 0, ARCH_ENABLE_SHADOW_STACK }, on_arch_prctl },
#endif
	{ { SYS_rt_sigaction, RULE_EQUALS, 0, SIGSEGV }, on_fault_action },
	{ { SYS_rt_sigprocmask, RULE_MASK, 0, 0 }, allow },
	{ { SYS_rt_sigaction, RULE_ALARM, 0, 0 }, allow },
	{ { SYS_rt_sigprocmask, RULE_ALARM, 0, 0 }, allow },
	{ { SYS_rt_sigtimedwait, RULE_AWAITS, 0, 0 }, allow },
	{ { SYS_signalfd4, RULE_ALWAYS, 0, 0 }, on_signalfd },
	{ { SYS_read, RULE_SIGNALFD, 0, 0 }, on_wait_for_input },
	{ { SYS_readv, RULE_SIGNALFD, 0, 0 }, on_wait_for_input },
	{ { SYS_preadv2, RULE_SIGNALFD, 0, 0 }, on_wait_for_input },
	{ { SYS_ppoll, RULE_SIGNALFD, 0, 0 }, on_wait_for_input },
	{ { SYS_pselect6, RULE_SIGNALFD, 0, 0 }, on_wait_for_input },
	{ { SYS_epoll_pwait, RULE_SIGNALFD, 0, 0 }, on_wait_for_input },
	{ { SYS_epoll_pwait2, RULE_SIGNALFD, 0, 0 }, on_wait_for_input },
	{ { SYS_setsockopt, RULE_EQUALS, 2, SO_LINGER }, on_linger_option },
	{ { SYS_close, RULE_LINGER, 0, 0 }, on_close },
	{ { SYS_close_range, RULE_LINGER, 0, 0 }, on_close },
	{ { SYS_dup3, RULE_LINGER, 0, 0 }, on_close },
	{ { SYS_execve, RULE_LINGER, 0, 0 }, on_exec },
	{ { SYS_execveat, RULE_LINGER, 0, 0 }, on_exec },
	{ { SYS_tkill, RULE_BITS, 1, REAL_TIME_BITS }, on_queued_signal },
	{ { SYS_tgkill, RULE_BITS, 2, REAL_TIME_BITS }, on_queued_signal },
	{ { SYS_rt_sigqueueinfo, RULE_BITS, 1, REAL_TIME_BITS }, on_queued_signal },
	{ { SYS_rt_tgsigqueueinfo, RULE_BITS, 2, REAL_TIME_BITS }, on_queued_signal },
	{ { SYS_getitimer, RULE_EQUALS, 0, ITIMER_REAL }, on_alarm },
	{ { SYS_setitimer, RULE_EQUALS, 0, ITIMER_REAL }, on_alarm },
#ifdef SYS_poll
	{ { SYS_signalfd, RULE_ALWAYS, 0, 0 }, on_signalfd },
	{ { SYS_poll, RULE_SIGNALFD, 0, 0 }, on_wait_for_input },
	{ { SYS_select, RULE_SIGNALFD, 0, 0 }, on_wait_for_input },
	{ { SYS_epoll_wait, RULE_SIGNALFD, 0, 0 }, on_wait_for_input },
	{ { SYS_dup2, RULE_LINGER, 0, 0 }, on_close },
	{ { SYS_alarm, RULE_ALWAYS, 0, 0 }, on_alarm },
#endif
	{ { SYS_rseq, RULE_ALWAYS, 0, 0 }, on_rseq },
	{ { SYS_getrandom, RULE_ALWAYS, 0, 0 }, on_getrandom },
};

static bool is_needed(const struct rule *rule, const struct exact_options *options)
{
	if (rule->number == SYS_execve || rule->number == SYS_execveat)
		return (rule->test == RULE_ALWAYS) == (geteuid() != 0);
	return rule->number != SYS_getrandom || options->reproducible;
}

static int by_low_byte(const void *a, const void *b)
{
	return (uint8_t)((const struct rule *)a)->number -
	       (uint8_t)((const struct rule *)b)->number;
}

/* The runtime has a way of its own for rt_sigreturn. */
static void mark_untested(struct rules *listed)
{
	memset(listed->untested, PARKED, sizeof(listed->untested));
	listed->untested[SYS_rt_sigreturn] = 0;
	for (const struct rule *rule = listed->list; rule->test != RULE_END; rule++)
		if (listed->untested[rule->number] && rule->test != RULE_SIGNALFD &&
		    rule->test != RULE_LINGER)
			listed->untested[rule->number] =
				rule->test == RULE_STAMP ? PARKED_IN_DOUBT : 0;
}

void syscalls_list_rules(const struct exact_options *options, struct rules *listed)
{
	struct rule *list = listed->list;
	size_t count = 0;

	_Static_assert(ARRAY_SIZE(rules) < ARRAY_SIZE(listed->list) - 32, "the stamps fit too");
	outputs_describe(listed->outputs);
	for (size_t i = 0; timeout_call_number(i) >= 0; i++)
		list[count++] = (struct rule){ (uint16_t)timeout_call_number(i), RULE_STAMP, 0, 0 };
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (is_needed(&rules[i].when, options))
			list[count++] = rules[i].when;
	qsort(list, count, sizeof(*list), by_low_byte);
	for (; count; count--)
		listed->filter[(uint8_t)list[count - 1].number] = (uint8_t)count;
	mark_untested(listed);
}

/* The call is made again once the engine's memory has gone. */
static bool give_way(struct task *task)
{
	machine_repeat_syscall(task);
	return refuse(&(struct call){ .task = task }, NO_ROOM);
}

/* If a guard may be what the kernel met, the call is made again without any. */
static bool answer_fault(struct task *task)
{
	struct system_call call = { .number = machine_parked_call(task),
				    .result = (int64_t)*slot64(task, SLOT_SYSCALL_RESULT) };
	bool may_have_met_guard = call.result == -EFAULT && task->space->code_map.guards.count &&
				  !outputs_are_known(task, (uint64_t)call.number);

	memcpy(call.arguments, slot64(task, SLOT_ARGUMENTS), sizeof(call.arguments));
	bool lacks_room = limits_made_call_fail(task, &call);

	if (monotonic_ns() - task->space->resumed_ns > LONGEST_WAKING_NS)
		space_header(task->space)->has_resumed = false;
	call.arguments[0] = *slot64(task, SLOT_CALL_ARGUMENT);
	/* No handler has run, or the task would have left the runtime: see restart.c. */
	if (call.result == -EINTR || awaited_is_spurious(task, &call) ||
	    transfer_continue(task, &call))
		return request_errand(task, ERRAND_RESTART, (struct range){ 0 });
	if (lacks_room)
		return give_way(task);
	if (!may_have_met_guard) {
		machine_resume_program(task, machine_pc_after_syscall(task));
		return true;
	}
	machine_repeat_syscall(task);
	return request_errand(task, ERRAND_UNGUARD, (struct range){ 0, UINT64_MAX });
}

/* A call can have asked for another reason than its rule's. */
static bool is_for(const struct rule *rule, const struct call *call)
{
	return rule->number == call->number &&
	       (rule->test != RULE_EQUALS ||
		(uint32_t)call->arguments[rule->argument] == rule->value);
}

bool syscalls_answer(struct task *task, bool faulted)
{
	struct call call = { task, (uint32_t)*slot64(task, SLOT_SYSCALL_NUMBER), { 0 } };

	if (faulted)
		return answer_fault(task);
	if (space_header(task->space)->has_overdue_alarm && alarm_is_overdue(task))
		return request_errand(task, ERRAND_ALARM, (struct range){ 0 });
	if (!exposure_admit_call(task))
		return false;
	memcpy(call.arguments, slot64(task, SLOT_ARGUMENTS), sizeof(call.arguments));
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (is_for(&rules[i].when, &call))
			return rules[i].answer(&call);
	return allow(&call);
}
