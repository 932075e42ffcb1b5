/* Code that changes, and the program's use of its address space. */
#include "cases.h"

#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define SMALL PAGE
#define LARGE (256 * PAGE)
#define FUNCTION_SIZE 32

static struct thread threads[3];
static struct gate gate, done;
static uint8_t *code;

/* A function that returns `value`, with as many instructions again as `nops`. */
static OPAQUE void write_function(volatile uint8_t *at, uint32_t value, unsigned nops)
{
#ifdef __aarch64__
	volatile uint32_t *word = (volatile uint32_t *)at;

	for (unsigned i = 0; i < nops; i++)
		*word++ = 0xd503201f;
	word[0] = 0x52800000 | (value & 0xffff) << 5; /* movz w0, value */
	word[1] = 0x72a00000 | value >> 16 << 5;      /* movk w0, value >> 16, lsl 16 */
	word[2] = 0xd65f03c0;			      /* ret */
	__builtin___clear_cache((char *)at, (char *)(word + 3));
#else
	for (unsigned i = 0; i < nops; i++)
		*at++ = 0x90;
	*at = 0xb8; /* mov eax, value */
	*(volatile uint32_t *)(at + 1) = value;
	at[5] = 0xc3; /* ret */
#endif
}

static uint32_t call(const void *function)
{
	uint32_t result = ((uint32_t(*)(void))function)();

	__asm__ volatile("" ::: "memory");
	return result;
}

static void rewrite_each_round(uint8_t *writable, const uint8_t *executable)
{
	EACH_ROUND(round) {
		write_function(writable, round, 0);
		CHECK(call(executable) == round);
		write_function(writable, ~round, 5);
		CHECK(call(executable) == ~round);
	}
}

SCALED(small_rwx_mapping_is_rewritten, 300)
{
	code = map(NULL, SMALL, RWX);
	rewrite_each_round(code, code);
}

SCALED(large_rwx_mapping_is_rewritten, 1000)
{
	code = map(NULL, LARGE, RWX);
	rewrite_each_round(code, code);
}

SCALED(reserved_area_grows_and_is_rewritten, 300)
{
	code = map(NULL, LARGE, PROT_NONE);
	for (uint8_t *page = code; page < code + 3 * PAGE; page += PAGE) {
		CHECK(!mprotect(page, PAGE, RWX));
		rewrite_each_round(page, page);
		rewrite_each_round(code, code);
	}
}

SCALED(idle_arguments_point_to_the_code, 300)
{
	static int word;

	code = map(NULL, LARGE, RWX);
	write_function(code, 7, 0);
	CHECK(call(code) == 7);
	CHECK(!syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1, code, code, code));
	CHECK(!syscall(SYS_fstat, STDERR_FILENO, &(struct stat){ 0 }, code, code, code, code));
	CHECK(syscall(SYS_getppid, code, code, code, code, code, code) > 0);
	rewrite_each_round(code, code);
}

#ifdef __x86_64__
SCALED(instruction_across_two_pages_is_rewritten, 300)
{
	code = map(NULL, LARGE, RWX);
	code[PAGE - 3] = 0xb8;
	code[PAGE + 2] = 0xc3;
	EACH_ROUND(round) {
		*(volatile uint16_t *)(code + PAGE) = round;
		CHECK(call(code + PAGE - 3) == round << 16);
	}
}
#endif

/* Each runs for long enough between some of the writes to be guarded again. */
SCALED(pages_are_rewritten_now_and_then, 6000000)
{
	_Alignas(4) uint8_t spare[FUNCTION_SIZE];

	code = map(NULL, LARGE, RWX);
	EACH_ROUND(round) {
		uint8_t *places[] = { spare, code + round / 200000 % 24 * PAGE };
		unsigned age = round % 20000;

		write_function(places[!age], round - age, 0);
		CHECK(call(places[1]) == round - age);
	}
}

#ifdef __x86_64__
/* Two pages, one calling the other, go from checked to guarded and back, changed or not. */
SCALED(busy_pages_have_code_and_data_written_in_turn, 40000000)
{
	/* call the next page; add eax, 0; ret */
	static const uint8_t caller[] = { 0xe8, 0xfb, 0x0f, 0, 0, 5, 0, 0, 0, 0, 0xc3 };
	static const uint8_t callee[] = { 0xb8, 0, 0, 0, 0, 0xc3 }; /* mov eax, 0; ret */
	uint8_t spare;

	code = memcpy(map(NULL, LARGE, RWX), caller, sizeof(caller));
	memcpy(code + PAGE, callee, sizeof(callee));
	uint8_t *const targets[] = { code + 99, code + 6, code + PAGE + 99, code + PAGE + 1,
				     code + 6 };
	EACH_ROUND(round) {
		unsigned turn = round / 1000000;
		volatile uint8_t *places[] = { &spare, targets[turn % 5] };

		*places[!(round % 1000000)] = (uint8_t)turn;
		CHECK(call(code) ==
		      (unsigned)*(volatile uint8_t *)targets[1] + *(volatile uint8_t *)targets[3]);
	}
}

static void patch_the_next_instruction(size_t size)
{
	/* mov [rip + 1], edi; mov eax, 0; ret */
	static const uint8_t patcher[] = { 0x89, 0x3d, 1, 0, 0, 0, 0xb8, 0, 0, 0, 0, 0xc3 };

	code = memcpy(map(NULL, size, RWX), patcher, sizeof(patcher));
	EACH_ROUND(round)
		CHECK(((uint32_t(*)(uint32_t))code)(round + 1) == round + 1);
}

SCALED(code_patches_its_next_instruction, 300)
{
	patch_the_next_instruction(SMALL);
	patch_the_next_instruction(LARGE);
}

static void patch_the_caller(uint32_t value)
{
	write_function(code + 4, value, 2);
}

SCALED(callee_rewrites_the_code_that_it_returns_to, 300)
{
	/* push rax; call rsi; pop rax */
	code = memcpy(map(NULL, LARGE, RWX), (uint8_t[]){ 0x50, 0xff, 0xd6, 0x58 }, 4);
	EACH_ROUND(round)
		CHECK(((uint32_t(*)(uint32_t, void *))code)(round, patch_the_caller) == round);
}

SCALED(target_of_a_linked_jump_is_rewritten, 300)
{
	/* jmp to the start of the third page */
	code = memcpy(map(NULL, LARGE, RWX), (uint8_t[]){ 0xe9, 0xfb, 0x1f, 0, 0 }, 5);
	rewrite_each_round(code + 2 * PAGE, code);
}

/* All but the first find the routine translated, on a page that does not share their fate. */
SCALED(many_jumps_lead_to_a_routine_that_is_rewritten, 1000)
{
	code = map(NULL, LARGE, RWX);
	EACH_ROUND(round) {
		uint8_t *jump = code + PAGE + 8 * round;
		int32_t distance = (int32_t)(code - (jump + 5));

		*jump = 0xe9;
		memcpy(jump + 1, &distance, sizeof(distance));
	}
	for (uint32_t value = 1; value <= 2; value++) {
		write_function(code, value, 0);
		EACH_ROUND(round)
			CHECK(call(code + PAGE + 8 * round) == value);
	}
}
#endif

SCALED(data_next_to_code_changes_often, 200000)
{
	code = map(NULL, LARGE, RWX);
	write_function(code, 42, 0);
	EACH_ROUND(round) {
		*(volatile uint32_t *)(code + 256) = round;
		CHECK(call(code) == 42);
	}
}

SCALED(code_is_writable_or_executable_in_turn, 300)
{
	code = map(NULL, LARGE, RW);
	EACH_ROUND(round) {
		write_function(code, round, 1);
		CHECK(!mprotect(code, PAGE, RX) && call(code) == round &&
		      !mprotect(code, PAGE, RW));
	}
}

SCALED(code_can_be_executed_and_not_read, 50)
{
	code = map(NULL, SMALL, RW);
	EACH_ROUND(round) {
		write_function(code, round, 1);
		CHECK(!mprotect(code, PAGE, PROT_EXEC) && call(code) == round);
		CHECK(!mprotect(code, PAGE, RW));
	}
}

#ifdef __aarch64__
__asm__(".pushsection .text; .balign 65536; own_page: mov w0, 1; ret; .balign 65536; .popsection");
#else
__asm__(".pushsection .text; .balign 4096; own_page: mov $1, %eax; ret; .balign 4096; .popsection");
#endif
extern uint8_t own_page[];

SCALED(program_patches_its_own_text, 100)
{
	CHECK(call(own_page) == 1 && !mprotect(own_page, PAGE, RWX));
	rewrite_each_round(own_page, own_page);
}

static void rewrite_through_second_mapping(int fd, int sharing)
{
	CHECK(!ftruncate(fd, LARGE));
	code = mmap(NULL, LARGE, RX, sharing, fd, 0);
	rewrite_each_round(mmap(NULL, LARGE, RW, MAP_SHARED, fd, 0), code);
}

static int scratch_file(void)
{
	return fileno(tmpfile());
}

SCALED(dual_mappings, 200)
{
	rewrite_through_second_mapping(memfd_create("code", 0), MAP_SHARED);
	rewrite_through_second_mapping(memfd_create("code", 0), MAP_PRIVATE);
	rewrite_through_second_mapping(scratch_file(), MAP_SHARED);
	rewrite_through_second_mapping(scratch_file(), MAP_PRIVATE);
}

SCALED(dual_mapping_is_made_after_the_code_has_run, 50)
{
	_Alignas(4) uint8_t bytes[FUNCTION_SIZE] = { 0 };
	int fd = scratch_file();

	write_function(bytes, 9, 0);
	CHECK(write(fd, bytes, sizeof(bytes)) == sizeof(bytes));
	code = mmap(NULL, PAGE, RX, MAP_PRIVATE, fd, 0);
	CHECK(call(code) == 9);
	rewrite_each_round(mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0), code);
}

SCALED(dual_mapping_of_system_v_memory, 100)
{
	int id = shmget(IPC_PRIVATE, PAGE, 0700);
	uint8_t *writable = shmat(id, NULL, 0);

	code = shmat(id, NULL, SHM_EXEC | SHM_RDONLY);
	CHECK(!shmctl(id, IPC_RMID, NULL));
	rewrite_each_round(writable, code);
}

static void rewrite_by(void (*copy)(const uint8_t *bytes))
{
	_Alignas(4) uint8_t bytes[FUNCTION_SIZE] = { 0 };

	EACH_ROUND(round) {
		write_function(bytes, round, 0);
		copy(bytes);
		__builtin___clear_cache(code, code + FUNCTION_SIZE);
		CHECK(call(code) == round);
		write_function(bytes, ~round, 3);
		copy(bytes);
		__builtin___clear_cache(code, code + FUNCTION_SIZE);
		CHECK(call(code) == ~round);
	}
}

static void copy_by_read(const uint8_t *bytes)
{
	CHECK(write(gate.ends[1], bytes, FUNCTION_SIZE) == FUNCTION_SIZE);
	CHECK(read(gate.ends[0], code, FUNCTION_SIZE) == FUNCTION_SIZE);
}

static void copy_by_readv(const uint8_t *bytes)
{
	CHECK(write(gate.ends[1], bytes, FUNCTION_SIZE) == FUNCTION_SIZE);
	CHECK(readv(gate.ends[0], &(struct iovec){ code, FUNCTION_SIZE }, 1) == FUNCTION_SIZE);
}

static void copy_through_proc(const uint8_t *bytes)
{
	int fd = open("/proc/self/mem", O_RDWR);

	CHECK(pwrite(fd, bytes, FUNCTION_SIZE, (off_t)code) == FUNCTION_SIZE && !close(fd));
}

static int code_file;

static void copy_to_file(const uint8_t *bytes)
{
	CHECK(pwrite(code_file, bytes, FUNCTION_SIZE, 0) == FUNCTION_SIZE);
}

SCALED(code_is_written_to_its_file, 50)
{
	code_file = scratch_file();
	code = mmap(NULL, PAGE, RX, MAP_PRIVATE, code_file, 0);
	rewrite_by(copy_to_file);
}

UNSTEPPED(file_is_opened_for_writing_after_its_code_has_run)
{
	_Alignas(4) uint8_t bytes[FUNCTION_SIZE] = { 0 };
	char path[] = "/tmp/tally-code-XXXXXX";

	code_file = mkstemp(path);
	code = mmap(NULL, PAGE, RX, MAP_PRIVATE, code_file, 0);
	write_function(bytes, 9, 0);
	copy_to_file(bytes);
	CHECK(!close(code_file) && call(code) == 9);
	code_file = open(path, O_WRONLY);
	CHECK(!unlink(path));
	write_function(bytes, 10, 0);
	copy_to_file(bytes);
	CHECK(call(code) == 10);
}

static void copy_to_new_mapping(const uint8_t *bytes)
{
	CHECK(!munmap(code, LARGE));
	memcpy(map(code, LARGE, RWX), bytes, FUNCTION_SIZE);
}

static void copy_by_mapping_over(const uint8_t *bytes)
{
	memcpy(map(code, LARGE, RWX), bytes, FUNCTION_SIZE);
}

static void copy_by_mremap(const uint8_t *bytes)
{
	void *fresh = memcpy(map(NULL, LARGE, RWX), bytes, FUNCTION_SIZE);

	call(fresh);
	CHECK(mremap(fresh, LARGE, LARGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code);
}

static void copy_after_discarding(const uint8_t *bytes)
{
	CHECK(!madvise(code, LARGE, MADV_DONTNEED) && !*code);
	memcpy(code, bytes, FUNCTION_SIZE);
}

SCALED(kernel_writes_to_code, 30)
{
	gate = gate_create();
	code = map(NULL, LARGE, RWX);
	rewrite_by(copy_by_read);
	code = map(NULL, LARGE, RWX);
	rewrite_by(copy_by_readv);
}

SCALED(read_only_code_is_written_through_proc, 30)
{
	code = own_page;
	CHECK(call(code) == 1);
	rewrite_by(copy_through_proc);
}

SCALED(address_of_code_is_used_again, 30)
{
	code = map(NULL, LARGE, RWX);
	rewrite_by(copy_to_new_mapping);
	rewrite_by(copy_by_mapping_over);
	rewrite_by(copy_by_mremap);
	rewrite_by(copy_after_discarding);
}

static void rewrite_own_copy(void)
{
	rewrite_each_round(code, code);
}

SCALED(forked_child_rewrites_its_own_copy, 30)
{
	code = map(NULL, LARGE, RWX);
	write_function(code, 77, 0);
	CHECK(call(code) == 77 && status_of(in_child(rewrite_own_copy)) == 0 && call(code) == 77);
}

static int call_when_told(void *unused)
{
	EACH_ROUND(round) {
		gate_pass(&gate);
		CHECK(call(code) == round);
		gate_open(&done);
	}
	return 0;
}

static int call_neighbour(void *unused)
{
	EACH_ROUND(round)
		for (int i = 0; i < 20; i++)
			CHECK(call(code + 512) == 5);
	return 0;
}

SCALED(one_thread_rewrites_what_others_run, 500)
{
	code = map(NULL, LARGE, RWX);
	gate = gate_create();
	done = gate_create();
	write_function(code + 512, 5, 0);
	start(&threads[0], call_when_told, NULL);
	start(&threads[1], call_neighbour, NULL);
	EACH_ROUND(round) {
		write_function(code, round, 0);
		gate_open(&gate);
		gate_pass(&done);
	}
	join(&threads[0]);
	join(&threads[1]);
}

static int call_code(void *unused)
{
	return (int)call(code);
}

#ifdef __x86_64__
UNSTEPPED(thread_is_patched_out_of_an_endless_loop)
{
	for (size_t size = SMALL; size <= LARGE; size *= LARGE / SMALL) {
		/* jmp .; ret */
		code = memcpy(map(NULL, size, RWX), (uint8_t[]){ 0xeb, 0xfe, 0xc3 }, 3);
		start(threads, call_code, NULL);
		usleep(20000);
		*(volatile uint8_t *)(code + 1) = 0;
		join(threads);
	}
}

static int copy_constant_to(void *place)
{
	return ((int (*)(void *))code)(place);
}

/* One thread's heat gets the page a guard, while the others are still in its checked code. */
UNSTEPPED(threads_in_a_busy_loop_see_each_of_its_changes)
{
	/* 1: mov al, 1; mov [rdi], al; test al, al; jnz 1b; ret */
	static const uint8_t loop[] = { 0xb0, 1, 0x88, 0x07, 0x84, 0xc0, 0x75, 0xf8, 0xc3 };
	static volatile uint8_t seen[3][64];

	code = memcpy(map(NULL, LARGE, RWX), loop, sizeof(loop));
	for (int i = 0; i < 3; i++)
		start(&threads[i], copy_constant_to, (void *)seen[i]);
	for (int value = 60; value--;) {
		usleep(value % 4 * 3000);
		*(volatile uint8_t *)(code + 99) = (uint8_t)value;
		usleep(value % 3 * 3000);
		*(volatile uint8_t *)(code + 1) = (uint8_t)value;
		for (int i = 0; i < 3; i++)
			while (seen[i][0] != value)
				usleep(100);
	}
	for (int i = 0; i < 3; i++)
		join(&threads[i]);
}

static void make_executable(int signal, siginfo_t *info, void *context)
{
	CHECK(info->si_addr == code + PAGE && SAVED(context, RIP) == (long)code + PAGE - 2);
	CHECK(!mprotect(code + PAGE, PAGE, RX));
}

SCALED(execution_runs_into_a_page_that_is_not_executable_yet, 50)
{
	code = map(NULL, 2 * PAGE, RWX);
	write_function(code + PAGE - 5, 8, 3);
	handle(SIGSEGV, make_executable, 0);
	EACH_ROUND(round)
		CHECK(!mprotect(code + PAGE, PAGE, RW) && call(code + PAGE - 5) == 8);
}

SCALED(rip_relative_data_is_reached_from_anywhere, 1000)
{
	/* inc dword ptr [rip + 0xffa]; mov eax, [rip + 0xff4]; ret: both mean the next page. */
	static const uint8_t counter[] = { 0xff, 5,    0xfa, 0x0f, 0, 0,   0x8b,
					   5,	 0xf4, 0x0f, 0,	   0, 0xc3 };
	static const uintptr_t places[] = { 0x20000000, 0xfffff000, 0x100000000000,
					    0x7e0000000000 };

	for (int i = 0; i < 4; i++) {
		code = memcpy(map((void *)places[i], 2 * PAGE, RW), counter, sizeof(counter));
		CHECK(!mprotect(code, PAGE, RX));
		EACH_ROUND(round)
			CHECK(call(code) == round + 1);
	}
}
#endif

STEPPED(heap_has_room_to_grow)
{
	for (int step = 0; step < 12; step++)
		CHECK(sbrk(128 << 20) != (void *)-1);
}

#ifdef __x86_64__
SCALED(code_runs_with_no_stack_at_all, 1000)
{
	long left = rounds;

	__asm__ volatile("mov %%rsp, %%rbx; xor %%esp, %%esp; 1: lea 2f(%%rip), %%rax; jmp *%%rax;"
			 "2: mov %1, %%eax; syscall; dec %0; jnz 1b; mov %%rbx, %%rsp"
			 : "+r"(left)
			 : "i"(SYS_getpid)
			 : "rax", "rbx", "rcx", "r11", "cc");
}

/* The engine's tables try all their ways to tell two functions apart, and their system calls. */
SCALED(targets_differ_only_in_high_bits, 100000)
{
	static const uint8_t call_kernel[] = { 0xb8, SYS_getpid, 0, 0, 0, 0x0f, 0x05 };
	const size_t apart = 16 << 20;

	code = map(NULL, apart + PAGE, RW);
	for (unsigned i = 0; i < 2; i++)
		write_function(mempcpy(code + i * apart, call_kernel, sizeof(call_kernel)), i, i);
	CHECK(!mprotect(code, apart + PAGE, RX));
	EACH_ROUND(round)
		CHECK(call(code) == 0 && call(code + apart) == 1);
}

static OPAQUE int seven(void)
{
	return 7;
}

SCALED(generated_code_calls_the_program_from_many_places, 1000)
{
	uint8_t *at = code = map((void *)0x20000000, LARGE, RW);

	EACH_ROUND(round) {
		int32_t distance = (int32_t)((uintptr_t)seven - (uintptr_t)(at + 5));

		*at = 0xe8; /* call */
		at = mempcpy(at + 1, &distance, sizeof(distance));
	}
	*at = 0xc3; /* ret */
	CHECK(!mprotect(code, LARGE, RX) && call(code) == 7);
}
#endif

static void rewrite_a_few_times(void)
{
	rewrite_each_round(code, code);
}

/* As Valgrind does. */
UNSTEPPED(program_unmaps_the_vdso)
{
	char *low, *high;

	if (find_mapping("r-xp", "[vdso]", &low, &high))
		munmap(low, high - low);
	code = map(NULL, LARGE, RWX);
	rewrite_a_few_times();
	CHECK(status_of(in_child(rewrite_a_few_times)) == 0);
}

/* Natively there is no cache, and any address will do. */
static void map_over(const char *permissions)
{
	char *low = map(NULL, PAGE, RW), *high = low + PAGE;

	find_mapping(permissions, "memfd:", &low, &high);
	code = map(low, high - low, RWX);
	write_function(code, 3, 0);
	CHECK(call(code) == 3);
}

UNSTEPPED(program_maps_over_the_cache)
{
	map_over("r-xs");
	map_over("rw-s");
	map_over("rw-s");
}

REFUSED(program_with_threads_maps_over_the_cache, "maps over")
{
	gate = gate_create();
	done = gate_create();
	start(threads, call_when_told, NULL);
	map_over("r-xs");
	map_over("rw-s");
	write_function(code, 0, 0);
	gate_open(&gate);
	join(threads);
}

SCALED(program_takes_fixed_addresses_that_are_free_natively, 1000)
{
	static const uintptr_t ranges[][2] = { { 0x10000, 0x300000 },
					       { 0x70000000, 0x80000000 },
					       { 0x550000000000, 0x555555550000 } };

	for (int i = 0; i < 3; i++) {
		void *start = (void *)ranges[i][0];

		CHECK(mmap(start, ranges[i][1] - ranges[i][0], PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == start);
		EACH_ROUND(round)
			spin(10);
	}
}

#ifdef __x86_64__
/* As threaded code does: each return takes the next address from a table. */
STEPPED(returns_on_a_read_only_stack)
{
	extern char counted_link[], popping_link[], last_link[];
	char **chain = map(NULL, PAGE, RW);
	long links = 0;

	chain[0] = chain[1] = counted_link;
	chain[2] = popping_link;
	chain[3] = last_link;
	CHECK(!mprotect(chain, PAGE, PROT_READ));
	__asm__ volatile("mov %%rsp, %%rbx; mov %1, %%rsp; ret; counted_link: inc %0; ret;"
			 "popping_link: ret $64; last_link: mov %%rbx, %%rsp"
			 : "+r"(links)
			 : "r"(chain)
			 : "rbx", "memory");
	CHECK(links == 2);
}
#endif
