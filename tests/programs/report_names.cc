// report_names: runs C++ functions, a stub of the PLT and the vDSO.
#include <stdlib.h>
#include <time.h>

namespace shapes
{
template <typename Key, typename Value> struct Table {
	__attribute__((noipa)) int find(int key)
	{
		return key + 1;
	}
};
} // namespace shapes

int main(int argc, char **argv)
{
	shapes::Table<int, char> table;
	timespec now;

	for (int i = 0; i < 100; i++) {
		table.find(i);
		clock_gettime(CLOCK_MONOTONIC, &now);
		srand(argc + !argv);
	}
	return 0;
}
