#include "exact/memory/modules.h"

#include "exact/control/machine.h"
#include "exact/memory/writers.h"
#include "scope/mapped_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#define LARGEST_OFFSET (1u << 30) /* see `base_slot` */
#define LARGEST_VDSO (16 * CODE_PAGE_SIZE)
/* Of an entry of /proc/PID/pagemap. */
#define PAGE_IS_THERE (3ull << 62) /* present or swapped */
#define PAGE_IS_FILES (1ull << 61)
#define ENTRIES_AT_ONCE 2048

/* A page that has been written, by whatever means, is the process's own from then on. */
static bool shows_file(const struct space *space, struct range range)
{
	uint64_t entries[ENTRIES_AT_ONCE];
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/pagemap", space->asker);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	for (uint64_t page = range.start / page_size(), count; page < range.end / page_size();
	     page += count) {
		count = MIN(range.end / page_size() - page, ENTRIES_AT_ONCE);
		if (pread(fd, entries, 8 * count, (off_t)(8 * page)) != (ssize_t)(8 * count))
			return false;
		for (size_t i = 0; i < count; i++)
			if (entries[i] & PAGE_IS_THERE && !(entries[i] & PAGE_IS_FILES))
				return false;
	}
	return true;
}

static bool open_vdso(const struct space *space, const struct vma *vma, struct code_file *file)
{
	uint8_t bytes[LARGEST_VDSO];
	size_t size = vma->range.end - vma->range.start;

	if (size > sizeof(bytes) || vma->offset ||
	    !space_read(space, vma->range.start, bytes, size))
		return false;
	file->identity.inode = file->stamp = code_hash(bytes, size);
	file->fd = memfd_create("tally-vdso", MFD_CLOEXEC);
	return write(file->fd, bytes, size) == (ssize_t)size;
}

static bool open_file(const struct space *space, const struct vma *vma, struct code_file *file)
{
	AUTO(error_guard) struct error *error = mapped_file_open(space->asker, vma, &file->fd);

	return file->fd >= 0 && code_file_describe(file);
}

static bool uses_image(const struct space *space, const struct code_image *image)
{
	VEC_EACH(cache, &space->caches)
		if (cache->image == image)
			return true;
	return false;
}

static struct cache take_image(struct space *space, const struct vma *vma, struct code_file *file,
			       const address_list *watches, const place_list *places)
{
	AUTO(vec_guard) address_list pcs = { 0 };
	AUTO(vec_guard) place_list in_file = { 0 };
	/* Only a program that is not position-independent lies this low,
	 * and always at one place. */
	uint64_t base = vma->range.end <= INT32_MAX ? 0 : vma->range.start - vma->offset;

	VEC_EACH(watch, watches)
		VEC_PUSH(&pcs, *watch - base);
	VEC_EACH(place, places)
		VEC_PUSH(&in_file, *place)->pc -= base;
	file->identity.offset = vma->offset;
	file->identity.size = vma->range.end - vma->range.start;
	file->identity.address = vma->range.end <= INT32_MAX ? vma->range.start : 0;
	file->identity.watches = code_hash(pcs.items, pcs.count * sizeof(*pcs.items)) ^
				 code_hash(in_file.items, in_file.count * sizeof(*in_file.items))
					 << 1;
	file->places = in_file.items;
	file->place_count = in_file.count;
	file->watches = pcs.items;
	file->watch_count = pcs.count;
	struct code_image *image = arena_take_image(space->arena, file, space->arena_reach);
	/* A process has one base for each image, and may map a file twice. */
	if (image && uses_image(space, image))
		arena_drop_image(space->arena, TAKE(image));
	return image ? (struct cache){ image->translator, image, base } : (struct cache){ 0 };
}

struct cache module_open(struct space *space, const struct vma *vma, const address_list *watches,
			 const place_list *places, struct code_mapping *mapping)
{
	struct code_file file = { .fd = -1 };
	bool is_vdso = !vma->inode && !strcmp(vma->path, "[vdso]");
	bool opened =
		is_vdso ? open_vdso(space, vma, &file) : vma->inode && open_file(space, vma, &file);

	mapping->file = vma->inode ? writers_admit(space, vma, &file) : 0;
	if (!mapping->file && !is_vdso)
		mapping->trust = TRUST_CHECKED;
	if (opened && watches && mapping->trust == TRUST_FIXED &&
	    vma->offset + (vma->range.end - vma->range.start) < LARGEST_OFFSET &&
	    (is_vdso || shows_file(space, vma->range)))
		return take_image(space, vma, &file, watches, places);
	close_guard(&file.fd);
	return (struct cache){ 0 };
}

static void publish(struct space *space, const struct cache *cache, uint32_t index)
{
	const struct translator_config *config = &cache->image->config;
	struct header *header = space_header(space);
	struct range range = module_range(cache);

	header->bases[cache->image->slot][0] = cache->base;
	header->bases[cache->image->slot][1] = -cache->base;
	header->modules[index] = (struct module){ range.start, range.end, cache->base,
						  config->code.address, config->buckets - 1 };
	__atomic_store_n(&header->module_count, index + 1, __ATOMIC_SEQ_CST);
}

void module_add(struct space *space, struct cache cache)
{
	publish(space, &cache, (uint32_t)space->caches.count - !!space->own);
	VEC_PUSH(&space->caches, cache);
	EACH_TASK_IN(task, space)
		machine_show_base(task, &cache);
}

void modules_publish(struct space *space)
{
	uint32_t count = 0;

	space_header(space)->module_count = 0;
	VEC_EACH(cache, &space->caches)
		if (cache->image)
			publish(space, cache, count++);
}

void module_remove(struct space *space, struct cache cache)
{
	for (size_t i = space->caches.count; i--;)
		if (space->caches.items[i].image == cache.image)
			space->caches.items[i] = space->caches.items[--space->caches.count];
	modules_publish(space);
	space_header(space)->stale_tables = 1;
	space_forget_returns(space);
	arena_drop_image(space->arena, cache.image);
}
