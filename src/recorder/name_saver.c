#include "recorder/name_saver.h"

#include "base/hash.h"
#include "base/intern.h"
#include "base/parse.h"
#include "elf/symbols.h"
#include "recorder/jit_watcher.h"
#include "stream/proc_paths.h"
#include "symbols/generated/kept_code.h"
#include "symbols/modules/kept_names.h"
#include "symbols/modules/kept_sums.h"
#include "symbols/modules/recorded_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define FILES_MAX 256
#define PAGE_BITS 12
#define FILTER_BITS 21

struct placement {
	uint64_t start, size, offset;
};

struct watched {
	char *path; /* NULL if its names are not kept */
	int fd;	    /* -1 if it has to be opened again */
	struct stat status;
	struct interner placements;
};

struct name_saver {
	struct record_sink sink;
	struct jit_watcher *jit_watcher;
	bool runtime_names;
	struct timespec began;
	struct interner identities;
	VEC(struct watched) files; /* by identity */
	size_t open_files;
	/* A bit for each page that a frame fell in, in any process.
	 * A collision keeps a name more. */
	uint8_t sampled[1 << FILTER_BITS >> 3];
};

static uint32_t filter_bit(uint64_t address)
{
	return hash_index(address >> PAGE_BITS, FILTER_BITS);
}

static void mark(struct name_saver *name_saver, uint64_t address)
{
	name_saver->sampled[filter_bit(address) / 8] |= 1 << filter_bit(address) % 8;
}

static bool is_marked(const struct name_saver *name_saver, uint64_t address)
{
	return name_saver->sampled[filter_bit(address) / 8] >> filter_bit(address) % 8 & 1;
}

static void shut(int *fd)
{
	close_guard(fd);
	*fd = -1;
}

/* With no build id, a file that was written since the start may not be the one that was mapped. */
static int open_mapped(const struct name_saver *name_saver, const char *path,
		       const struct record_mmap *mmap, struct stat *status)
{
	int fd = open_regular_file(path);
	struct build_id id = build_id_of_file(fd);

	if (fstat(fd, status) || !build_id_equal(&id, &mmap->build_id) ||
	    (!id.size &&
	     (status->st_ino != mmap->inode || was_written_after(status, name_saver->began))))
		shut(&fd);
	return fd;
}

static bool belongs_to_system(const char *path)
{
	static const char *const folders[] = { "/usr/bin/", "/usr/sbin/", "/usr/lib",
					       "/bin/",	    "/sbin/",	  "/lib" };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (starts_with(path, folders[i]))
			return true;
	return false;
}

/* An open file would keep any other file system of ours from being unmounted. */
static bool stays_mounted(dev_t device)
{
	static const char *const folders[] = { ".", "/", "/tmp" };
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (!stat(folders[i], &status) && status.st_dev == device)
			return true;
	return false;
}

static struct watched watch(struct name_saver *name_saver, const struct record *record)
{
	const struct record_mmap *mmap = &record->mmap;
	struct watched file = { 0 };

	file.fd = open_mapped(name_saver, mmap->path, mmap, &file.status);
	bool is_ours = file.fd >= 0;
	for (enum proc_way way = 0; way < PROC_WAYS && file.fd < 0; way++) {
		AUTO_FREE char *through_proc = proc_path(record, way);

		file.fd = open_mapped(name_saver, through_proc, mmap, &file.status);
	}
	if (file.fd >= 0 && !(is_ours && mmap->build_id.size && belongs_to_system(mmap->path)))
		file.path = must_strdup(mmap->path);
	if (!file.path || name_saver->open_files == FILES_MAX ||
	    (is_ours && !stays_mounted(file.status.st_dev)))
		shut(&file.fd);
	name_saver->open_files += file.fd >= 0;
	return file;
}

static void add_mapping(struct name_saver *name_saver, const struct record *record)
{
	const struct record_mmap *mmap = &record->mmap;
	struct placement placement = { mmap->start, mmap->size, mmap->offset };
	AUTO_FREE char *identity = kept_names_identity(
		&(struct mapped_file){ mmap->path, mmap->device, mmap->inode, mmap->generation,
				       .build_id = mmap->build_id });
	uint32_t index = intern_string(&name_saver->identities, identity);

	if (index == name_saver->files.count)
		VEC_PUSH(&name_saver->files, watch(name_saver, record));
	if (name_saver->files.items[index].path)
		intern(&name_saver->files.items[index].placements, &placement, sizeof(placement));
}

static struct error *put(struct record_sink *sink, const struct record *record)
{
	struct name_saver *name_saver = (struct name_saver *)sink;

	if (record->type == RECORD_MMAP && record->mode == MODE_USER &&
	    record->mmap.protection & PROT_EXEC && record->mmap.path[0] == '/')
		add_mapping(name_saver, record);
	if (record->type != RECORD_SAMPLE) {
		jit_watcher_put(name_saver->jit_watcher, record);
		return NULL;
	}
	mark(name_saver, record->sample.ip);
	for (size_t i = 0; i < record->sample.callchain_size; i++)
		mark(name_saver, record->sample.callchain[i]);
	return NULL;
}

static struct error *put_run(struct record_sink *sink, const struct sample_run *run)
{
	for (size_t i = 0; i < run->count; i++)
		if (!i || (run->sums[i].ip ^ run->sums[i - 1].ip) >> PAGE_BITS)
			mark((struct name_saver *)sink, run->sums[i].ip);
	return NULL;
}

static struct error *put_calls(struct record_sink *sink, const struct call_run *run)
{
	for (size_t i = 0; i < run->count; i++) {
		mark((struct name_saver *)sink, run->calls[i].callee);
		mark((struct name_saver *)sink, run->calls[i].site);
	}
	return NULL;
}

struct name_saver *name_saver_create(bool runtime_names)
{
	struct name_saver *name_saver = NEW(struct name_saver);

	name_saver->sink = (struct record_sink){ put, put_run, put_calls };
	name_saver->jit_watcher = jit_watcher_create();
	name_saver->runtime_names = runtime_names;
	clock_gettime(CLOCK_REALTIME, &name_saver->began);
	return name_saver;
}

void name_saver_destroy(struct name_saver *name_saver)
{
	if (!name_saver)
		return;
	VEC_EACH(file, &name_saver->files) {
		close_guard(&file->fd);
		free(file->path);
		interner_free(&file->placements);
	}
	jit_watcher_destroy(name_saver->jit_watcher);
	VEC_FREE(&name_saver->files);
	interner_free(&name_saver->identities);
	free(name_saver);
}

struct record_sink *name_saver_sink(struct name_saver *name_saver)
{
	return &name_saver->sink;
}

bool name_saver_has_code_list(struct name_saver *name_saver, pid_t pid)
{
	return jit_watcher_has_list(name_saver->jit_watcher, pid);
}

/* The keys are the numbers of pages in the file. */
static void find_sampled_pages(const struct name_saver *name_saver, const struct watched *file,
			       struct map *pages)
{
	VEC_EACH(entry, &file->placements.entries) {
		const struct placement *placed = entry->bytes;
		uint64_t size = MIN(placed->size, (uint64_t)file->status.st_size);

		for (uint64_t at = 0; at < size; at += 1 << PAGE_BITS)
			if (is_marked(name_saver, placed->start + at))
				map_slot(pages, (placed->offset + at) >> PAGE_BITS);
	}
}

/* The end counts too: it is the return address of a call that ends the function. */
static bool touches(const struct map *pages, uint64_t offset, uint64_t size)
{
	for (uint64_t page = offset >> PAGE_BITS; page <= (offset + size) >> PAGE_BITS; page++)
		if (map_find(pages, page))
			return true;
	return false;
}

static struct image *open_unchanged(const struct watched *file)
{
	AUTO(elf_file_close) struct elf_file opened;
	bool readable = file->fd < 0 ? elf_file_open(&opened, file->path)
				     : elf_file_read(&opened, file->fd, file->path);

	return readable && is_same_version(&opened.status, &file->status)
		       ? image_create(&opened, NULL)
		       : NULL;
}

static void write_file(const struct name_saver *name_saver, size_t index, byte_list kept[])
{
	const char *identity = name_saver->identities.entries.items[index].bytes;
	const struct watched *file = &name_saver->files.items[index];
	AUTO(symtab_free) struct symtab all = { 0 }, sampled = { 0 };
	AUTO(map_free) struct map pages = { 0 };
	uint64_t offset;

	find_sampled_pages(name_saver, file, &pages);
	struct image *image = pages.count ? open_unchanged(file) : NULL;
	if (!image)
		return;
	elf_symbols_load(image, &all);
	VEC_EACH(symbol, &all.symbols)
		if (elf_file_offset(&image->file, symbol->start, &offset) &&
		    touches(&pages, offset, MIN(symbol->size, image->file.size)))
			symtab_add(&sampled,
				   (struct symbol){ offset, symbol->size, .name = symbol->name });
	kept_names_add(&kept[KEPT_FILE_NAMES], identity, &sampled);
	kept_sums_add(&kept[KEPT_FILE_SUMS], identity, file_sum(&image->file));
	image_close(image);
}

void name_saver_write(const struct name_saver *name_saver, byte_list kept[KEPT_KIND_COUNT])
{
	for (size_t i = 0; i < name_saver->files.count; i++)
		write_file(name_saver, i, kept);
	kept_code_begin(&kept[KEPT_GENERATED_CODE],
			name_saver->runtime_names ? KEPT_CODE_RUNTIME_NAMES : 0);
	jit_watcher_finish(name_saver->jit_watcher, &kept[KEPT_GENERATED_CODE]);
}
