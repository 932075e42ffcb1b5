/*
 * Threads and their address maps, as they stand at one moment of a recording. Apply each record in
 * time order, and look a sample up before applying the next.
 */
#pragma once

#include "stream/record.h"

struct tasks;

/* One for each distinct path and identity. It lives as long as the tasks do. */
struct mapped_file {
	const char *path;
	dev_t device;
	uint64_t inode, generation;
	struct build_id build_id;
	bool kernel;	 /* the kernel's image, a module or a BPF program */
	pid_t pid;	 /* the first process that mapped it; anonymous memory is never shared */
	bool is_private; /* see path_is_private() */
	void *user;	 /* NULL at first; for whoever resolves symbols */
};

/* Memory with no file behind it, whose contents differ from one process to the next. */
bool path_is_private(const char *path);

/* The address `start` holds the byte at `offset` in the file. */
struct mapping {
	uint64_t start, end, offset;
	uint32_t protection;
	struct mapped_file *file;
};

struct address_space;

struct thread {
	pid_t pid, tid;
	/* ":TID" if unknown. Equal names are one pointer, which lives as long as the tasks do. */
	const char *comm;
	struct address_space *space; /* shared by the threads of a process */
	/* Only the leader of a process has these. */
	bool is_new;	   /* it was forked or executed during the recording */
	pid_t forked_from; /* the process whose memory it has a copy of, or 0 */
	uint64_t forked_at;
};

struct tasks *tasks_create(void);
void tasks_destroy(struct tasks *tasks);

/* Takes in mmap, comm, fork and exit records, and ignores the others. */
void tasks_apply(struct tasks *tasks, const struct record *record);

/* A thread that no record has announced is created. Valid until the next tasks_apply(). */
const struct thread *tasks_thread(struct tasks *tasks, pid_t pid, pid_t tid)
	__attribute__((returns_nonnull));
const struct address_space *tasks_kernel_space(const struct tasks *tasks);

/* NULL if nothing is mapped there. Mappings are valid until the next tasks_apply(). */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
/* The lowest mapping that ends after the address, or NULL. Mappings never overlap. */
const struct mapping *address_space_next(const struct address_space *space, uint64_t address);
/* Spaces with the same version, which is never 0, have the same mappings: a key for caches. */
uint64_t address_space_version(const struct address_space *space);
