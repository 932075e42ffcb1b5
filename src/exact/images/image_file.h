/*
 * An image as a file: a header, the hashes of the pages that it came from, and the translator's
 * parts as they are in memory. Only the build of tally that wrote a file ever looks for it.
 */
#pragma once

#include "base/vec.h"
#include "exact/images/folder.h"
#include "exact/translate/saved.h"

#include "base/map.h"

#define IMAGE_FILE_PARTS (2 + SAVED_PARTS)
#define LARGEST_IMAGE_FILE (512u << 20)

struct image_file_header {
	uint64_t checksum; /* of all that follows */
	struct kept_name name;
	uint64_t page_count;
	struct saved_summary summary;
};

struct image_file_contents {
	struct image_file_header header;
	VEC(struct map_entry) pages;
	struct iovec parts[IMAGE_FILE_PARTS];
};

/* The parts are valid until the translator changes. */
void image_file_gather(struct image_file_contents *contents, struct kept_name name,
		       struct translator *translator, const struct map *hashes);
void image_file_free(struct image_file_contents *contents);
uint64_t image_file_checksum(const struct iovec parts[IMAGE_FILE_PARTS]);

/*
 * Into a new translator, which then needs translator_restore() with the summary. False for a file
 * that is damaged or another's: see translator_expect().
 */
bool image_file_read(int fd, struct kept_name name, struct translator *translator,
		     struct saved_summary *summary, struct map *hashes, uint64_t *in_huge_pages);
