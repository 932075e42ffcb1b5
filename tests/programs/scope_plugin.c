/* With -DPLUGIN a library, whose function does 50 units of work; else a program that loads it. */
#include "scope_work.h"

#include <dlfcn.h>
#include <stddef.h>
#include <sys/mman.h>
#include <tally.h>

void plugin_work(volatile char *memory);

#ifdef PLUGIN
void plugin_work(volatile char *memory)
{
	TALLY_REGION_BEGIN("plugin");
	do_units(memory, 50);
	TALLY_REGION_END("plugin");
}
#else
static char *fresh_pages(void)
{
	return mmap(NULL, (size_t)50 * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char **argv)
{
#ifdef LINKED
	plugin_work(fresh_pages());
#endif
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_NOW);
		__typeof__(plugin_work) *work = dlsym(plugin, "plugin_work");

		work(fresh_pages());
		dlclose(plugin);
	}
	return 0;
}
#endif
