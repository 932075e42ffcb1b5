#include "exact/images/image_file.h"

#include "base/thread.h"
#include "exact/images/huge_pages.h"

#include <string.h>
#include <sys/stat.h>

/* Small enough to be hashed while it is still in the CPU's cache. */
#define PIECE_SIZE (256 << 10)
#define WORTH_A_THREAD (1 << 20)
#define CODE_PART (2 + SAVED_CODE)

/* Each part has a hash of its own, so that they can be read side by side. */
static uint64_t hash_of_header(const struct iovec *header)
{
	return XXH3_64bits((const char *)header->iov_base + sizeof(uint64_t),
			   header->iov_len - sizeof(uint64_t));
}

uint64_t image_file_checksum(const struct iovec parts[IMAGE_FILE_PARTS])
{
	uint64_t hashes[IMAGE_FILE_PARTS] = { hash_of_header(parts) };

	for (size_t i = 1; i < IMAGE_FILE_PARTS; i++)
		hashes[i] = XXH3_64bits(parts[i].iov_base, parts[i].iov_len);
	return XXH3_64bits(hashes, sizeof(hashes));
}

static void point_at_own_parts(struct image_file_contents *contents)
{
	contents->parts[0] = (struct iovec){ &contents->header, sizeof(contents->header) };
	contents->parts[1] = (struct iovec){ contents->pages.items,
					     contents->pages.count * sizeof(struct map_entry) };
}

void image_file_gather(struct image_file_contents *contents, struct kept_name name,
		       struct translator *translator, const struct map *hashes)
{
	*contents = (struct image_file_contents){ .header = { .name = name,
							      .page_count = hashes->count } };
	MAP_EACH(page, hashes)
		VEC_PUSH(&contents->pages, *page);
	point_at_own_parts(contents);
	translator_save(translator, &contents->header.summary, contents->parts + 2);
	contents->header.checksum = image_file_checksum(contents->parts);
}

void image_file_free(struct image_file_contents *contents)
{
	VEC_FREE(&contents->pages);
}

struct image_reader {
	int fd;
	const struct iovec *parts;
	struct translator *translator;
	uint64_t *in_huge_pages;
	uint64_t offsets[IMAGE_FILE_PARTS + 1], hashes[IMAGE_FILE_PARTS];
	bool has_code;
};

static bool read_part(struct image_reader *reader, size_t index)
{
	struct iovec part = reader->parts[index];
	XXH3_state_t state;

	XXH3_INITSTATE(&state);
	XXH3_64bits_reset(&state);
	huge_pages_prepare(part.iov_base, part.iov_len);
	for (size_t done = 0, size; done < part.iov_len; done += size) {
		char *piece = (char *)part.iov_base + done;

		size = MIN(part.iov_len - done, PIECE_SIZE);
		if (pread(reader->fd, piece, size, (off_t)(reader->offsets[index] + done)) !=
		    (ssize_t)size)
			return false;
		XXH3_64bits_update(&state, piece, size);
	}
	reader->hashes[index] = XXH3_64bits_digest(&state);
	return true;
}

static void *read_code(void *argument)
{
	struct image_reader *reader = argument;

	huge_pages_follow(reader->translator, reader->in_huge_pages);
	reader->has_code = read_part(reader, CODE_PART);
	return NULL;
}

/* The program waits meanwhile, so its CPU is free to read the code, which is half of the file. */
static bool read_parts(struct image_reader *reader, uint64_t file_size)
{
	bool has_rest = true;

	for (size_t i = 0; i < IMAGE_FILE_PARTS; i++)
		reader->offsets[i + 1] = reader->offsets[i] + reader->parts[i].iov_len;
	if (reader->offsets[IMAGE_FILE_PARTS] != file_size)
		return false;
	struct side_job job = side_job_start(read_code, reader, file_size > WORTH_A_THREAD);
	reader->hashes[0] = hash_of_header(reader->parts);
	for (size_t i = 1; i < IMAGE_FILE_PARTS && has_rest; i++)
		has_rest = i == CODE_PART || read_part(reader, i);
	side_job_finish(&job);
	return has_rest && reader->has_code;
}

bool image_file_read(int fd, struct kept_name name, struct translator *translator,
		     struct saved_summary *summary, struct map *hashes, uint64_t *in_huge_pages)
{
	AUTO(image_file_free) struct image_file_contents contents = { 0 };
	const struct image_file_header *header = &contents.header;
	struct stat file;

	if (fstat(fd, &file) || file.st_size > LARGEST_IMAGE_FILE ||
	    read(fd, &contents.header, sizeof(*header)) != sizeof(*header) ||
	    memcmp(&header->name, &name, sizeof(name)) != 0 ||
	    header->page_count > (uint64_t)file.st_size / sizeof(struct map_entry) ||
	    !translator_expect(translator, &header->summary, (uint64_t)file.st_size,
			       contents.parts + 2))
		return false;
	VEC_RESERVE(&contents.pages, header->page_count);
	contents.pages.count = header->page_count;
	point_at_own_parts(&contents);
	struct image_reader reader = { .fd = fd,
				       .parts = contents.parts,
				       .translator = translator,
				       .in_huge_pages = in_huge_pages };
	if (!read_parts(&reader, (uint64_t)file.st_size) ||
	    XXH3_64bits(reader.hashes, sizeof(reader.hashes)) != header->checksum)
		return false;
	*summary = header->summary;
	map_reserve(hashes, contents.pages.count);
	VEC_EACH(page, &contents.pages)
		*map_slot(hashes, page->key) = page->value;
	return true;
}
