/*
 * Most processes open tally's files through /proc, and map them in one run of the runtime's
 * routine. One that cannot, for its user, namespaces or seccomp filter, makes the files itself, a
 * call at a time, and tally opens those. After an execve it then has an arena of its own.
 */
#include "exact/memory/install.h"
#include "exact/account/logged.h"
#include "exact/account/stacks.h"

#include "exact/control/machine.h"
#include "exact/images/huge_pages.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define FIRST_AREAS 2
#define PATH_SIZE 40

static int64_t call(struct task *task, const struct space *space, long number,
		    const uint64_t *arguments)
{
	return machine_call(task, space->syscall_pc, number, arguments);
}

static void add(struct orders *orders, struct order order)
{
	orders->list[orders->count++] = order;
}

static void add_mapping(struct orders *orders, struct window window, int prot, uint64_t offset)
{
	add(orders, (struct order){ SYS_mmap,
				    { window.address, window.size, (uint64_t)prot,
				      MAP_SHARED | MAP_FIXED_NOREPLACE, 0, offset },
				    ORDER_TAKES_DESCRIPTOR(4) });
}

static void add_close(struct orders *orders)
{
	add(orders, (struct order){ SYS_close, .descriptor = ORDER_TAKES_DESCRIPTOR(0) });
}

static void add_open(struct orders *orders, int fd, int access)
{
	uint64_t path = orders->address + offsetof(struct orders, text) + orders->text_size;

	snprintf(orders->text + orders->text_size, PATH_SIZE, "/proc/%d/fd/%d", getpid(), fd);
	orders->text_size += PATH_SIZE;
	add(orders, (struct order){ SYS_openat,
				    { (uint64_t)AT_FDCWD, path, (uint64_t)access | O_CLOEXEC },
				    ORDER_GIVES_DESCRIPTOR });
}

static struct window arena_window(const struct space *space, uint64_t zone)
{
	return (struct window){ .address = zone + ZONE_ARENA, .size = space->arena_reach };
}

static struct window doorbell_window(uint64_t zone)
{
	return (struct window){ .address = zone, .size = DOORBELL_SIZE };
}

static struct window tables_window(const struct arena_config *config)
{
	return (struct window){ .address = config->mode.tables - TABLE_STATE_SIZE,
				.size = TABLE_STATE_SIZE + TABLES_SIZE };
}

static void add_arena(struct orders *orders, const struct space *space)
{
	add_mapping(orders, arena_window(space, space->arena->config.zone), PROT_READ | PROT_EXEC,
		    0);
	add_close(orders);
}

static void add_doorbell_and_tables(struct orders *orders, const struct space *space)
{
	struct window tables = tables_window(&space->arena->config);

	add_mapping(orders, doorbell_window(space->arena->config.zone), PROT_READ | PROT_WRITE, 0);
	add_close(orders);
	add(orders,
	    (struct order){ SYS_mmap,
			    { tables.address, tables.size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
			      (uint64_t)-1 },
			    0 });
}

/* A child gets windows of its own, so it must not inherit these. */
static void add_own_windows(struct orders *orders, const struct space *space)
{
	const struct window *code = &space->code, *data = &space->data;

	add_mapping(orders, *code, PROT_READ | PROT_EXEC, 0);
	add_mapping(orders, *data, PROT_READ | PROT_WRITE, code->size);
	add_close(orders);
	add(orders, (struct order){ SYS_madvise, { code->address, code->size, MADV_DONTFORK }, 0 });
	add(orders, (struct order){ SYS_madvise, { data->address, data->size, MADV_DONTFORK }, 0 });
}

/* Takes back the orders that were carried out. */
static void undo(struct task *task, const struct space *space, const struct orders *orders)
{
	for (const struct order *order = orders->list; order < orders->list + orders->done; order++)
		if (order->number == SYS_mmap)
			call(task, space, SYS_munmap, order->arguments);
	if (orders->done < orders->count &&
	    orders->list[orders->done].descriptor > ORDER_GIVES_DESCRIPTOR)
		call(task, space, SYS_close, (uint64_t[6]){ orders->descriptor });
}

static size_t counters_size(const struct space *space)
{
	switch (space->exact->counting) {
	case COUNT_BLOCKS:
		return 8 * ((space->arena_reach + space->code.size) / BYTES_PER_BLOCK);
	case COUNT_DOWN:
		return sizeof(struct countdown);
	default:
		return 8ull * TOTAL_COUNTERS;
	}
}

/* Under a limit on the address space, it takes no more than the arena. */
static uint64_t code_size_for(const struct space *space)
{
	uint64_t least = ALIGN_UP(translator_least_size(PRIVATE_BUCKETS), RUNTIME_SIZE);

	return MIN(space->exact->code_size, MAX(space->arena_reach, least));
}

/* Only a call tree gets huge pages, and to align for them slows every short process. */
static void *map_data(const struct space *space, int fd)
{
	if (space->exact->arena_config.mode.hooks & HOOKS_CONTEXTS)
		return huge_pages_map(fd, space->code.size, space->data.size);
	void *local = mmap(NULL, space->data.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			   (off_t)space->code.size);

	return local == MAP_FAILED ? NULL : local;
}

/* Sizes the space's empty file, and maps it in tally. Gives 0 or -errno. */
static int64_t map_here(struct space *space, int fd)
{
	struct window *code = &space->code, *data = &space->data;

	if (code->local)
		munmap(TAKE(code->local), code->size);
	if (data->local)
		munmap(TAKE(data->local), data->size);
	code->address = space->arena->config.zone + ZONE_CODE;
	code->size = code_size_for(space);
	space->parts = frames_plan_area(space->exact, counters_size(space));
	space->area_size =
		ALIGN_UP(logged_area_size(space->exact, space->parts.end), (size_t)getpagesize());
	data->address = space->arena->config.zone + ZONE_HEADER;
	data->size = HEADER_SIZE + FIRST_AREAS * space->area_size;
	space->file_size = size_shared_file(fd, code->size + data->size, code->size + AREAS_REACH);
	if (!space->file_size || !(code->local = huge_pages_map(fd, 0, code->size)))
		return -errno;
	close_guard(&space->file);
	if (space->exact->counting == COUNT_BLOCKS &&
	    (space->file = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return -errno;
	data->local = map_data(space, fd);
	return data->local ? 0 : -errno;
}

static int new_file(const char *name)
{
	return memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

/* In another pid namespace, the same path could lead to any file. */
static bool sees_tally(const struct task *task, int fd)
{
	struct stat ours, theirs;
	char path[2 * PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/root/proc/%d/fd/%d", task->tid, getpid(), fd);
	return !task->confined && !fstat(fd, &ours) && !stat(path, &theirs) &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static void join_arena(struct space *space, struct arena *arena)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	prlimit(space->pid, RLIMIT_AS, NULL, &limit);
	space->arena = arena;
	space->arena_reach = arena_reach_under(arena, limit.rlim_cur);
	arena->spaces++;
}

static void leave_arena(struct space *space)
{
	if (space->arena)
		TAKE(space->arena)->spaces--;
}

static struct arena *add_arena_to_run(struct exact *exact, const struct arena_config *config,
				      int fd, int doorbell_fd)
{
	struct arena *arena = arena_create(config, fd, doorbell_fd);

	if (arena)
		VEC_PUSH(&exact->arenas, arena);
	return arena;
}

static struct arena *shared_arena(struct exact *exact)
{
	if (!exact->shared_arena)
		exact->shared_arena =
			add_arena_to_run(exact, &exact->arena_config, new_file("tally-arena"),
					 new_file("tally-doorbell"));
	return exact->shared_arena;
}

static bool run_quickly(struct space *space, struct task *task, struct orders *orders, int fd)
{
	add_open(orders, fd, O_RDWR);
	add_own_windows(orders, space);
	if (machine_run_orders(task, space, orders))
		return true;
	if (!space->syscall_pc)
		space->syscall_pc = placement_find_syscall(space);
	undo(task, space, orders);
	return false;
}

static bool install_quickly(struct space *space, struct task *task)
{
	AUTO_CLOSE int fd = new_file("tally");
	struct orders orders = { 0 };

	if (fd < 0 || !sees_tally(task, fd))
		return false;
	if (space->arena)
		return machine_place_orders(task, space, &orders) && !map_here(space, fd) &&
		       run_quickly(space, task, &orders, fd);
	if (!task->fresh_image || !shared_arena(space->exact) ||
	    !machine_place_orders(task, space, &orders))
		return false;
	join_arena(space, space->exact->shared_arena);
	if (!map_here(space, fd)) {
		add_open(&orders, space->arena->fd, O_RDONLY);
		add_arena(&orders, space);
		add_open(&orders, space->arena->doorbell_fd, O_RDWR);
		add_doorbell_and_tables(&orders, space);
		if (run_quickly(space, task, &orders, fd))
			return true;
	}
	leave_arena(space);
	return false;
}

static int64_t create_remote_file(struct task *task, const struct space *space)
{
	uint64_t name = ALIGN_DOWN(space->syscall_pc, CODE_PAGE_SIZE);
	struct rlimit usual;
	char byte;

	while (space_read(space, name, &byte, 1) && byte)
		name++;
	const uint64_t arguments[6] = { name, MFD_CLOEXEC | MFD_ALLOW_SEALING };
	int64_t fd = call(task, space, SYS_memfd_create, arguments);
	if (fd != -EMFILE || prlimit(task->pid, RLIMIT_NOFILE, NULL, &usual))
		return fd;
	prlimit(task->pid, RLIMIT_NOFILE, &(struct rlimit){ usual.rlim_max, usual.rlim_max }, NULL);
	fd = call(task, space, SYS_memfd_create, arguments);
	prlimit(task->pid, RLIMIT_NOFILE, &usual, NULL);
	return fd;
}

/* The process makes a file for the orders to map. Gives tally's descriptor of it, or -errno. */
static int make_remote_file(struct task *task, const struct space *space, struct orders *orders)
{
	int64_t remote = create_remote_file(task, space);
	char path[PATH_SIZE];

	if (remote < 0)
		return (int)remote;
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", task->tid, (int)remote);
	int fd = open(path, O_RDWR | O_CLOEXEC), number = errno;
	orders->descriptor = (uint64_t)remote;
	if (fd < 0)
		call(task, space, SYS_close, (uint64_t[6]){ orders->descriptor });
	return fd < 0 ? -number : fd;
}

static void close_remote_file(struct task *task, const struct space *space,
			      const struct orders *orders)
{
	call(task, space, SYS_close, (uint64_t[6]){ orders->descriptor });
}

/* Gives 0 or -errno. */
static int64_t run_slowly(struct task *task, const struct space *space, struct orders *orders)
{
	for (; orders->done < orders->count; orders->done++) {
		struct order order = orders->list[orders->done];

		if (order.descriptor)
			order.arguments[order.descriptor - ORDER_TAKES_DESCRIPTOR(0)] =
				orders->descriptor;
		int64_t result = call(task, space, order.number, order.arguments);
		if (result < 0) {
			undo(task, space, orders);
			return result;
		}
	}
	return 0;
}

static int64_t make_own_arena(struct space *space, struct task *task, struct orders *for_arena,
			      struct orders *for_doorbell)
{
	struct arena_config config = space->exact->arena_config;

	if (!placement_choose(space, task, &config))
		return -ENOMEM;
	int fd = make_remote_file(task, space, for_arena);
	if (fd < 0)
		return fd;
	int doorbell_fd = make_remote_file(task, space, for_doorbell);
	struct arena *arena = add_arena_to_run(space->exact, &config, fd, doorbell_fd);
	if (!arena) {
		int error = doorbell_fd < 0 ? doorbell_fd : -errno;

		close_remote_file(task, space, for_arena);
		if (doorbell_fd >= 0)
			close_remote_file(task, space, for_doorbell);
		return error;
	}
	/* The process's descriptor is for writing, but no mapping of it may ever be. */
	if (fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE))
		arena->config.folder = NULL;
	join_arena(space, arena);
	return 0;
}

static int64_t install_own_arena(struct space *space, struct task *task)
{
	struct orders for_arena = { 0 }, for_doorbell = { 0 };
	int64_t error = make_own_arena(space, task, &for_arena, &for_doorbell);

	if (error)
		return error;
	add_arena(&for_arena, space);
	add_doorbell_and_tables(&for_doorbell, space);
	if ((error = run_slowly(task, space, &for_arena)))
		close_remote_file(task, space, &for_doorbell);
	else if ((error = run_slowly(task, space, &for_doorbell)))
		undo(task, space, &for_arena);
	if (error)
		leave_arena(space);
	return error;
}

static int64_t install_slowly(struct space *space, struct task *task)
{
	struct orders orders = { 0 };
	int64_t error = space->arena ? 0 : install_own_arena(space, task);

	if (error)
		return error;
	AUTO_CLOSE int fd = make_remote_file(task, space, &orders);
	if (fd < 0)
		return fd;
	if ((error = map_here(space, fd))) {
		close_remote_file(task, space, &orders);
		return error;
	}
	add_own_windows(&orders, space);
	return run_slowly(task, space, &orders);
}

static void write_header(struct space *space)
{
	const struct translation_mode *mode = &space->arena->config.mode;
	struct header *header = space_header(space);

	header->tables = mode->tables;
	header->fixed_tables = mode->fixed_tables;
	header->zone_end = space->data.address + AREAS_REACH;
}

bool space_install(struct space *space, struct task *task)
{
	int64_t error = 0;

	if (!install_quickly(space, task)) {
		if (!space->syscall_pc)
			space->syscall_pc = placement_find_syscall(space);
		error = space->syscall_pc ? install_slowly(space, task) : -ENOSYS;
	}
	if (error) {
		task_refuse_with(task,
				 space->syscall_pc ? "the code cache cannot be mapped in it"
						   : "it has no code that makes a system call",
				 (int)-error);
		space_uninstall(space, task);
		return false;
	}
	write_header(space);
	space->syscall_pc = machine_runtime_syscall(space);
	return true;
}

static void unmap(struct task *task, const struct space *space, struct window window)
{
	call(task, space, SYS_munmap, (uint64_t[6]){ window.address, window.size });
}

/* The arena comes last, because it holds the instruction that unmaps them. */
void space_uninstall(struct space *space, struct task *task)
{
	if (!space->arena)
		return;
	if (space->installed) {
		unmap(task, space, space->code);
		unmap(task, space, space->data);
	}
	unmap(task, space, tables_window(&space->arena->config));
	unmap(task, space, doorbell_window(space->arena->config.zone));
	unmap(task, space, arena_window(space, space->arena->config.zone));
	space->syscall_pc = 0;
}

/* A task can be killed between its call and the result, while others go on in the same memory. */
static bool has_grown_unseen(const struct task *task, uint64_t address, uint64_t size)
{
	AUTO(maps_close) struct maps maps;
	struct vma vma;

	return maps_open(&maps, task->tid) && maps_find(&maps, address, &vma) &&
	       vma.range.end == address + size;
}

bool space_grow_areas(struct space *space, struct task *task)
{
	struct window *data = &space->data;
	uint64_t areas = (data->size - HEADER_SIZE) / space->area_size;
	uint64_t most = (space->file_size - space->code.size - HEADER_SIZE) / space->area_size;
	uint64_t size = HEADER_SIZE + MAX(MIN(2 * areas, most), areas + 1) * space->area_size;
	int64_t result = -EFBIG;

	if (space->code.size + size <= space->file_size)
		result = call(task, space, SYS_mremap,
			      (uint64_t[6]){ data->address, data->size, size });
	if (result < 0 && !has_grown_unseen(task, data->address, size)) {
		task_refuse_with(task, "there is no room for another thread's counters",
				 (int)-result);
		return false;
	}
	logged_rest(space);
	data->local = mremap(data->local, data->size, size, MREMAP_MAYMOVE);
	if (data->local == MAP_FAILED)
		out_of_memory();
	data->size = size;
	return true;
}

void space_shrink_arena(struct space *space, struct task *task, uint64_t reach)
{
	if (reach >= space->arena_reach)
		return;
	unmap(task, space,
	      (struct window){ .address = space->arena->window.address + reach,
			       .size = space->arena_reach - reach });
	space->arena_reach = reach;
}
