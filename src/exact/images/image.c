#include "exact/images/image.h"

#include "base/thread.h"
#include "base/vec.h"
#include "exact/images/huge_pages.h"
#include "exact/images/image_file.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define CACHED_PAGES 512
#define PAGES_AT_ONCE 16
#define PAGES_WORTH_A_THREAD 512
/* A page that is written through a shared mapping moves the file's times once per write-back. */
#define SETTLING_S 60
/* To save an image costs about as much as to translate this share of it again. */
#define LEAST_GROWTH 64
#define LEAST_NEW_CODE 2048

struct file_page {
	uint64_t offset; /* plus 1, so that 0 is none */
	uint8_t bytes[CODE_PAGE_SIZE];
};

uint64_t code_hash(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size) | 1;
}

bool code_file_describe(struct code_file *file)
{
	struct statfs system;
	struct stat status;

	if (fstatfs(file->fd, &system) || system.f_type == FUSE_SUPER_MAGIC ||
	    fstat(file->fd, &status) || !S_ISREG(status.st_mode))
		return false;
	const int64_t state[] = { status.st_ctim.tv_sec, status.st_ctim.tv_nsec, status.st_size };
	bool settled = system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC &&
		       system.f_type != HUGETLBFS_MAGIC &&
		       status.st_ctim.tv_sec < time(NULL) - SETTLING_S;
	file->identity.device = status.st_dev;
	file->identity.inode = status.st_ino;
	file->stamp = settled ? code_hash(state, sizeof(state)) : 0;
	return true;
}

/* As a mapping shows them: the last page of the file is filled with zeros. */
static bool read_pages(int fd, uint64_t offset, uint8_t *bytes, size_t count)
{
	ssize_t length = pread(fd, bytes, count * CODE_PAGE_SIZE, (off_t)offset);

	if (length <= (ssize_t)((count - 1) * CODE_PAGE_SIZE))
		return false;
	memset(bytes + length, 0, count * CODE_PAGE_SIZE - (size_t)length);
	return true;
}

static const uint8_t *file_page(struct code_image *image, uint64_t offset)
{
	if (!image->pages)
		image->pages = must_calloc(CACHED_PAGES, sizeof(*image->pages));
	struct file_page *page = &image->pages[offset / CODE_PAGE_SIZE % CACHED_PAGES];

	if (page->offset == offset + 1)
		return page->bytes;
	page->offset = 0;
	if (!read_pages(image->fd, offset, page->bytes, 1))
		return NULL;
	uint64_t *known = map_slot(&image->hashes, offset);
	uint64_t hash = code_hash(page->bytes, CODE_PAGE_SIZE);
	if (*known && *known != hash)
		image->retired = true;
	*known = hash;
	page->offset = offset + 1;
	return page->bytes;
}

static enum verdict give_page(struct code_source *source, uint64_t address, struct code_page *page)
{
	struct code_image *image = (struct code_image *)source;
	uint64_t distance = address - code_image_start(image);

	if (distance >= image->identity.size)
		return VERDICT_ELSEWHERE;
	*page = (struct code_page){ .bytes = file_page(image, image->identity.offset + distance),
				    .trust = TRUST_FIXED };
	return page->bytes ? VERDICT_READY : VERDICT_NOT_CODE;
}

static bool run_is_unchanged(const struct code_image *image, int fd, uint64_t offset, size_t count)
{
	uint8_t bytes[PAGES_AT_ONCE][CODE_PAGE_SIZE];

	if (!read_pages(fd, offset, bytes[0], count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (*map_find(&image->hashes, offset + i * CODE_PAGE_SIZE) !=
		    code_hash(bytes[i], CODE_PAGE_SIZE))
			return false;
	return true;
}

static bool file_is_unchanged(const struct code_image *image, int fd)
{
	uint64_t end = image->identity.offset + image->identity.size;

	for (uint64_t offset = image->identity.offset; offset < end;) {
		size_t count = 0;

		while (count < PAGES_AT_ONCE &&
		       map_find(&image->hashes, offset + count * CODE_PAGE_SIZE))
			count++;
		if (count && !run_is_unchanged(image, fd, offset, count))
			return false;
		offset += MAX(count, 1) * CODE_PAGE_SIZE;
	}
	return true;
}

/* By contents and not by inode, so that a folder serves other containers and machines too. */
static struct kept_name name_of(const struct code_image *image, int fd)
{
	struct {
		struct code_identity identity;
		struct translation_mode mode;
		uint64_t window_size;
		uint8_t first_page[CODE_PAGE_SIZE], first_code[CODE_PAGE_SIZE];
	} key;

	memset(&key, 0, sizeof(key));
	key.identity = image->identity;
	key.identity.device = key.identity.inode = 0;
	memcpy(&key.mode, &image->config.mode, sizeof(key.mode));
	key.window_size = image->config.code.size;
	read_pages(fd, 0, key.first_page, 1);
	read_pages(fd, image->identity.offset, key.first_code, 1);
	return code_folder_name(image->folder, &key, sizeof(key));
}

static uint64_t code_size(const struct code_image *image)
{
	uint64_t used;

	translator_code(image->translator, &used);
	return used;
}

struct file_check {
	const struct code_image *image;
	int fd;
	bool is_unchanged;
};

static void *check_file(void *argument)
{
	struct file_check *check = argument;

	check->is_unchanged = file_is_unchanged(check->image, check->fd);
	return NULL;
}

/* The program waits meanwhile, so its CPU is free to check the file. */
static bool restore(struct code_image *image, const struct saved_summary *summary, int file)
{
	struct file_check check = { image, file, false };
	struct side_job job =
		side_job_start(check_file, &check, image->hashes.count > PAGES_WORTH_A_THREAD);
	bool is_sound = translator_restore(image->translator, summary);

	side_job_finish(&job);
	return is_sound && check.is_unchanged;
}

static void load(struct code_image *image, int file)
{
	image->name = name_of(image, file);
	AUTO_CLOSE int fd = code_folder_open(image->folder, image->name);
	struct saved_summary summary;

	if (fd < 0)
		return;
	TIME_WORK(code_folder_times(image->folder), WORK_LOADING);
	if (image_file_read(fd, image->name, image->translator, &summary, &image->hashes,
			    &image->in_huge_pages) &&
	    restore(image, &summary, file)) {
		image->kept_size = code_size(image);
		return;
	}
	code_folder_remove(image->folder, image->name);
	translator_destroy(image->translator);
	map_free(&image->hashes);
	huge_pages_zero(image->config.code);
	image->in_huge_pages = 0;
	image->translator = translator_create(&image->config);
}

static void start(struct code_image *image, const struct code_file *file)
{
	image->translator = translator_create(&image->config);
	if (image->folder)
		load(image, file->fd);
	translator_add_places(image->translator, file->places, file->place_count);
	for (size_t i = 0; i < file->watch_count; i++)
		translator_watch(image->translator, file->watches[i], false);
}

bool code_image_open(struct code_image *image, struct code_file *file)
{
	pthread_mutex_lock(&image->lock);
	if (!image->translator)
		start(image, file);
	else if ((!file->stamp || file->stamp != image->stamp) &&
		 !file_is_unchanged(image, file->fd))
		image->retired = true;
	bool usable = !image->retired;
	if (usable)
		image->stamp = file->stamp;
	if (usable && image->fd < 0) {
		image->fd = file->fd;
		file->fd = -1;
	}
	pthread_mutex_unlock(&image->lock);
	return usable;
}

/* An open file would keep its file system from being unmounted. */
void code_image_close(struct code_image *image)
{
	close_guard(&image->fd);
	image->fd = -1;
	free(TAKE(image->pages));
}

void code_image_discard(struct code_image *image)
{
	if (image->folder && !image->retired)
		code_folder_remove(image->folder, image->name);
	image->retired = true;
}

struct code_image *code_image_create(const struct translator_config *config,
				     const struct code_identity *identity, uint32_t slot,
				     struct code_folder *folder)
{
	struct code_image *image = NEW(struct code_image);

	image->source.page = give_page;
	image->config = *config;
	image->config.source = &image->source;
	image->identity = *identity;
	image->slot = slot;
	image->folder = folder;
	image->fd = -1;
	pthread_mutex_init(&image->lock, NULL);
	return image;
}

uint64_t code_image_growth(const struct code_image *image)
{
	return image->folder && image->translator && !image->retired
		       ? code_size(image) - image->kept_size
		       : 0;
}

void code_image_destroy(struct code_image *image)
{
	struct image_file_contents contents;

	if (code_image_growth(image) > image->kept_size / LEAST_GROWTH + LEAST_NEW_CODE) {
		TIME_WORK(code_folder_times(image->folder), WORK_SAVING);

		image_file_gather(&contents, image->name, image->translator, &image->hashes);
		code_folder_store(image->folder, image->name, contents.parts, IMAGE_FILE_PARTS);
		image_file_free(&contents);
	}
	code_image_close(image);
	translator_destroy(image->translator);
	map_free(&image->hashes);
	pthread_mutex_destroy(&image->lock);
	free(image);
}
