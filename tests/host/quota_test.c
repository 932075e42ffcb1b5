/* CPU quotas, from folders that are laid out as the kernel's are. */
#include "base/alloc.h"
#include "compare/scratch.h"
#include "host/quota.h"
#include "unit.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define FILES(...) ((const char *[]){ __VA_ARGS__, NULL })

static void put(const char *root, const char *name, const char *text)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", root, name);
	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, S_IRWXU);
	}
	AUTO_FREE char *line = must_format("%s\n", text);
	assert_ok(scratch_write(path, line));
}

/* `files` has names under /sys/fs/cgroup, each followed by its text. */
static uint32_t quota_with(const char *memberships, const char **files)
{
	AUTO(scratch_remove) char *root = NULL;
	char name[256];

	assert_ok(scratch_create(&root));
	put(root, "proc/self/cgroup", memberships);
	for (; *files; files += 2) {
		snprintf(name, sizeof(name), "sys/fs/cgroup/%s", files[0]);
		put(root, name, files[1]);
	}
	return host_cpu_quota(root);
}

TEST(a_containers_quota_counts_in_whole_cpus)
{
	assert_int_equal(quota_with("0::/", FILES("cpu.max", "250000 100000")), 2);
	assert_int_equal(quota_with("0::/", FILES("cpu.max", "50000 100000")), 0);
}

TEST(the_tightest_quota_on_the_way_up_counts)
{
	assert_int_equal(
		quota_with("0::/ci.slice/job:1/step",
			   FILES("ci.slice/cpu.max", "800000 100000", "ci.slice/job:1/cpu.max",
				 "300000 100000", "ci.slice/job:1/step/cpu.max", "max 100000",
				 "ci.slice/other/cpu.max", "100000 100000")),
		3);
}

TEST(the_older_hierarchy_is_found_by_its_controller)
{
	const char *memberships = "5:cpuset:/pinned\n4:cpu,cpuacct:/docker/1f\n0::/";

	assert_int_equal(quota_with(memberships, FILES("cpu/docker/1f/cpu.cfs_quota_us", "100000",
						       "cpu/docker/1f/cpu.cfs_period_us", "50000")),
			 2);
	/* As it looks from inside, with no namespace for groups. */
	assert_int_equal(quota_with(memberships, FILES("cpu/cpu.cfs_quota_us", "400000",
						       "cpu/cpu.cfs_period_us", "100000")),
			 4);
}

TEST(no_quota_is_no_limit)
{
	assert_int_equal(quota_with("0::/", FILES("cpu.max", "max 100000")), UINT32_MAX);
	assert_int_equal(quota_with("1:cpu:/", FILES("cpu/cpu.cfs_quota_us", "-1",
						     "cpu/cpu.cfs_period_us", "100000")),
			 UINT32_MAX);
	assert_int_equal(host_cpu_quota("/nonexistent"), UINT32_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_containers_quota_counts_in_whole_cpus),
		cmocka_unit_test(the_tightest_quota_on_the_way_up_counts),
		cmocka_unit_test(the_older_hierarchy_is_found_by_its_controller),
		cmocka_unit_test(no_quota_is_no_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
