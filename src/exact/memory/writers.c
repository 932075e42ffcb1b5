#include "exact/memory/writers.h"

#include "base/parse.h"
#include "exact/control/descriptors.h"
#include "target/task.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* What the run knows of a file. */
enum {
	FILE_OPENED = 1, /* for writing */
	FILE_ADMITTED = 2,
	FILE_DISTRUSTED = 4,
};

static bool has_shared_twin(struct maps *maps, dev_t device, uint64_t inode)
{
	struct vma vma;

	maps_rewind(maps);
	while (maps_next(maps, &vma))
		if (vma.shared && vma.prot & PROT_WRITE && vma.inode == inode &&
		    vma.device == device)
			return true;
	return false;
}

uint64_t file_key(uint64_t device, uint64_t inode)
{
	return code_hash((uint64_t[]){ device, inode }, 2 * sizeof(uint64_t));
}

/* Gives what was known before. */
static uint64_t learn(struct exact *exact, uint64_t key, uint64_t fact)
{
	AUTO(results_unlock) struct exact *locked = results_lock(exact);
	uint64_t *known = map_slot(&exact->files, key), before = *known;

	*known |= fact;
	return before;
}

bool writers_note(struct exact *exact, uint64_t key)
{
	return (learn(exact, key, FILE_OPENED) & (FILE_ADMITTED | FILE_DISTRUSTED)) ==
	       FILE_ADMITTED;
}

bool writers_have_admitted(struct exact *exact, uint64_t key)
{
	return learn(exact, key, 0) & FILE_ADMITTED;
}

void writers_distrust(struct exact *exact, uint64_t key)
{
	learn(exact, key, FILE_DISTRUSTED);
}

void writers_note_inherited(struct exact *exact)
{
	AUTO(vec_guard) pid_list descriptors = { 0 };
	struct stat file;

	task_list_ids("/proc/self/fd", &descriptors);
	VEC_EACH(fd, &descriptors)
		if (fcntl(*fd, F_GETFL) & O_ACCMODE && !fstat(*fd, &file) && S_ISREG(file.st_mode))
			writers_note(exact, file_key(file.st_dev, file.st_ino));
}

/* Code in any other file is some program's own product, which it may well rewrite. */
static bool is_program_file(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       (!memcmp(magic, ELFMAG, SELFMAG) || !memcmp(magic, "MZ", 2));
}

/* Package managers replace these by a rename, and tally should not stand in anyone's way there. */
static bool is_system_file(const struct stat *file, const char *path)
{
	return !file->st_uid && (starts_with(path, "/usr/") || starts_with(path, "/lib"));
}

/* Network file systems refuse a lease for reasons of their own. */
static bool may_lease(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) && system.f_type != NFS_SUPER_MAGIC &&
	       system.f_type != FUSE_SUPER_MAGIC && system.f_type != (long)SMB2_SUPER_MAGIC &&
	       system.f_type != (long)CIFS_SUPER_MAGIC && !fcntl(fd, F_SETSIG, LEASE_SIGNAL);
}

uint64_t writers_admit(struct space *space, const struct vma *vma, const struct code_file *file)
{
	struct stat status = { .st_dev = vma->device, .st_ino = vma->inode };
	bool is_open = file->fd >= 0 && !fstat(file->fd, &status);
	bool is_system = is_system_file(&status, vma->path);
	uint64_t key = file_key(status.st_dev, status.st_ino);
	uint64_t known = learn(space->exact, key, FILE_ADMITTED);

	if (known & FILE_DISTRUSTED || (is_open && !is_system && !is_program_file(file->fd)))
		return 0;
	if (is_open && !is_system && may_lease(file->fd)) {
		if (!fcntl(file->fd, F_SETLEASE, F_RDLCK))
			return key;
		if (errno == EAGAIN)
			return 0;
		fcntl(file->fd, F_SETSIG, 0);
	}
	/* This is slow, and not needed for a file that has not changed lately and was
	 * never opened. */
	if (file->stamp && !(known & FILE_OPENED) && target_is_command(space->exact->target))
		return key;
	return descriptor_is_open(space->pid, vma->path, S_IWUSR) ||
			       has_shared_twin(&space->code_map.maps, vma->device, vma->inode)
		       ? 0
		       : key;
}

/* The signal that was set for a descriptor says that it had a lease. */
static bool has_lost_lease(int fd)
{
	return fcntl(fd, F_GETSIG) == LEASE_SIGNAL && fcntl(fd, F_GETLEASE) == F_UNLCK;
}

uint64_t writers_waiting(struct exact *exact)
{
	uint64_t key = 0;

	VEC_EACH(arena, &exact->arenas) {
		pthread_mutex_lock(&(*arena)->lock);
		VEC_EACH(image, &(*arena)->images)
			if ((*image)->users && has_lost_lease((*image)->fd))
				key = file_key((*image)->identity.device, (*image)->identity.inode);
		pthread_mutex_unlock(&(*arena)->lock);
	}
	return key;
}
