// What needs the loader or the C++ runtime. `dynamic SUBJECT ROUNDS [LIBRARY...]` prints a sum.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dlfcn.h>

static long sum;
static std::jmp_buf escape;

struct counted {
	~counted()
	{
		sum++;
	}
};

__attribute__((noinline)) static void descend(int depth, bool by_throwing)
{
	if (depth > 0 && by_throwing) {
		counted frame;
		descend(depth - 1, true);
	} else if (depth > 0) {
		descend(depth - 1, false);
	} else if (by_throwing) {
		throw 10;
	} else {
		std::longjmp(escape, 1);
	}
	sum = -1;
}

static void throw_and_catch(char **)
{
	try {
		descend(1, true);
	} catch (int value) {
		sum += value;
	}
}

static void jump_far(char **)
{
	if (!setjmp(escape))
		descend(40, false);
	sum++;
}

// Each library has to land where the last one was.
static void load_in_turn(char **libraries)
{
	static void *place;

	for (; *libraries; libraries++) {
		void *library = dlopen(*libraries, RTLD_LAZY), *work = dlsym(library, "work");

		if (!work || (place && work != place))
			std::exit(1);
		place = work;
		sum = reinterpret_cast<int (*)(int)>(work)(static_cast<int>(sum));
		dlclose(library);
	}
}

static void read_clock(char **)
{
	sum += std::time(nullptr) > 0;
}

int main(int, char **argv)
{
	auto subject = !std::strcmp(argv[1], "throw")	  ? throw_and_catch
		       : !std::strcmp(argv[1], "longjmp") ? jump_far
		       : !std::strcmp(argv[1], "dlopen")  ? load_in_turn
							  : read_clock;

	for (long rounds = std::atol(argv[2]); rounds; rounds--)
		subject(argv + 3);
	std::printf("%ld\n", sum);
}
