/* Has a stopped task run the runtime's routine, which makes many system calls for one stop. */
#include "exact/control/machine.h"
#include "exact/control/pause.h"
#include "exact/control/registers.h"
#include "exact/control/wait.h"
#include "exact/runtime/runtime.h"

#include <fcntl.h>
#include <string.h>

#define ROUTINE_ROOM 256

static uint64_t vdso_address(const struct task *task)
{
	Elf64_auxv_t entries[64];
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/auxv", task->tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, entries, sizeof(entries));
	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*entries); i++)
		if (entries[i].a_type == AT_SYSINFO_EHDR)
			return entries[i].a_un.a_val;
	return 0;
}

/* A new program has no runtime yet, so the vDSO's first page is borrowed:
 * it is always in memory. */
bool machine_place_orders(const struct task *task, const struct space *space, struct orders *orders)
{
	orders->borrowed = space->arena ? 0 : vdso_address(task);
	orders->address = space->arena ? space->arena->config.mode.tables + TABLE_ORDERS
				       : orders->borrowed + ROUTINE_ROOM;
	return space->arena || orders->borrowed;
}

/* With signals blocked, only job control, a stale interrupt or death can come between. */
static bool run_to_end(struct task *task, uint64_t end, struct user_regs_struct *registers)
{
	struct trace_event event;

	for (int signal = 0;;) {
		if (!trace_resume(task->tid, RESUME_RUN, signal) || !task_wait(task, &event))
			return false;
		enum trace_stop stop = trace_stop_of(event.status);

		task->in_exec = false;
		signal = trace_signal_of(event.status);
		if (signal && !registers_get(task, registers))
			return false;
		if (signal && (signal != SIGSTOP || PC_OF(registers) == end))
			return true;
		task->disturbed |= signal || stop == TRACE_GROUP_STOP;
	}
}

static void run(struct task *task, uint64_t routine, struct orders *orders)
{
	uint64_t end = routine + runtime_label(LABEL_ROUTINE_END) - runtime_label(LABEL_ROUTINE);
	struct user_regs_struct registers = task->registers;
	uint64_t mask, all = UINT64_MAX;

	if (ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(mask), &mask))
		return;
	registers_divert(&registers, routine);
	ORDER_OF(&registers) = orders->address;
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(all), &all);
	if (registers_set(task, &registers) && run_to_end(task, end, &registers)) {
		orders->done =
			MIN((ORDER_OF(&registers) - orders->address) / ORDER_SIZE, orders->count);
		orders->descriptor = DESCRIPTOR_OF(&registers);
	}
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(mask), &mask);
}

bool machine_run_orders(struct task *task, const struct space *space, struct orders *orders)
{
	uint8_t saved[ROUTINE_ROOM + ORDERS_SHARED_SIZE], loaded[sizeof(saved)];

	orders->list[orders->count].number = -1;
	if (!orders->borrowed) {
		if (space_write(space, orders->address, orders, ORDERS_SHARED_SIZE))
			run(task, space_runtime_address(space, LABEL_ROUTINE), orders);
		return orders->done == orders->count;
	}
	memcpy(loaded, runtime_file + runtime_label(LABEL_ROUTINE), ROUTINE_ROOM);
	memcpy(loaded + ROUTINE_ROOM, orders, ORDERS_SHARED_SIZE);
	if (!space_read(space, orders->borrowed, saved, sizeof(saved)) ||
	    !space_write(space, orders->borrowed, loaded, sizeof(loaded)))
		return false;
	run(task, orders->borrowed, orders);
	space_write(space, orders->borrowed, saved, sizeof(saved));
	return orders->done == orders->count;
}
