/*
 * The input is a few changes, then machine code. The code is translated and saved, and the file is
 * changed. It has to be dropped. With its checksum mended it may load, and must then be safe to
 * use.
 */
#include "base/alloc.h"
#include "exact/images/image_file.h"
#include "exact/translate/locate.h"
#include "fuzz.h"

#include <string.h>

#define CODE_ADDRESS 0x70000000
#define PROGRAM_ADDRESS 0x1000
#define BUCKETS 16
#define BYTES_LOCATED 64
#define STUBS_TRIED 256 /* bytes of them */

struct changes {
	struct {
		uint8_t part, bits;
		uint16_t at;
	} each[2];
};

static uint8_t program[CODE_PAGE_SIZE];

static enum verdict give_page(struct code_source *source, uint64_t address, struct code_page *page)
{
	(void)source;
	*page = (struct code_page){ .bytes = program, .trust = TRUST_FIXED };
	return address == PROGRAM_ADDRESS ? VERDICT_READY : VERDICT_ELSEWHERE;
}

/* At another place each time, so that loading has to relocate. */
static struct translator *create_translator(uint32_t place)
{
	static struct code_source source = { give_page };
	static uint8_t *code;
	size_t size = translator_least_size(BUCKETS);

	code = code ? memset(code, 0, size) : must_calloc(1, size);
	return translator_create(&(struct translator_config){
		.mode.counting = COUNT_BLOCKS,
		.code = { code, CODE_ADDRESS, size },
		.source = &source,
		.buckets = BUCKETS,
		.base_slot = CODE_ADDRESS - 16 * place,
		.permanent = true,
		.first_block = place,
		.most_blocks = (uint32_t)size,
	});
}

static void use(struct translator *translator, uint64_t pc)
{
	const struct counted_block *blocks;
	struct translation result;
	struct location location;
	uint64_t used, code = translator_code(translator, &used).address;

	translator_enter(translator, pc, ARRIVE_BY_CALL, &result);
	for (uint64_t i = 0; i < BYTES_LOCATED; i++)
		translator_locate(translator, code + i * (used / BYTES_LOCATED + 1), &location);
	for (uint64_t stub = CODE_ADDRESS; stub < code; stub += CODE_PAGE_SIZE)
		for (uint64_t at = 0; at < STUBS_TRIED; at += STUBS_TRIED / 4)
			translator_link(translator, stub + at, &result);
	for (size_t i = translator_blocks(translator, &blocks); i--;)
		fuzz_touch(translator_facts(translator, &blocks[i]),
			   blocks[i].length * sizeof(struct facts));
}

static bool loads(const struct iovec *parts)
{
	AUTO(vec_guard) VEC(uint8_t) file = { 0 };
	struct saved_summary summary;
	uint64_t in_huge_pages = 0;
	struct map hashes = { 0 };

	for (size_t i = 0; i < IMAGE_FILE_PARTS; i++)
		for (size_t j = 0; j < parts[i].iov_len; j++)
			VEC_PUSH(&file, ((const uint8_t *)parts[i].iov_base)[j]);
	AUTO_CLOSE int fd = fuzz_file(file.items, file.count);
	struct translator *translator = create_translator(2);
	lseek(fd, 0, SEEK_SET);
	bool loaded = image_file_read(fd, (struct kept_name){ 0 }, translator, &summary, &hashes,
				      &in_huge_pages) &&
		      translator_restore(translator, &summary);
	if (loaded)
		use(translator, PROGRAM_ADDRESS + 7);
	translator_destroy(translator);
	map_free(&hashes);
	return loaded;
}

static void save(struct iovec *parts)
{
	AUTO(image_file_free) struct image_file_contents contents;
	struct translator *translator = create_translator(1);

	use(translator, PROGRAM_ADDRESS);
	image_file_gather(&contents, (struct kept_name){ 0 }, translator, &(struct map){ 0 });
	for (size_t i = 0; i < IMAGE_FILE_PARTS; i++) {
		size_t size = contents.parts[i].iov_len;

		parts[i] = (struct iovec){ must_calloc(size + 1, 1), size };
		if (size)
			memcpy(parts[i].iov_base, contents.parts[i].iov_base, size);
	}
	translator_destroy(translator);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct iovec parts[IMAGE_FILE_PARTS];
	struct changes changes;

	if (size < sizeof(changes))
		return 0;
	memcpy(&changes, data, sizeof(changes));
	memset(program, 0xc3, sizeof(program));
	memcpy(program + 1, data + sizeof(changes),
	       MIN(size - sizeof(changes), sizeof(program) - 1));
	program[0] = 0x90; /* so that there is a translation */
	save(parts);
	struct image_file_header *header = parts[0].iov_base;
	for (size_t i = 0; i < ARRAY_SIZE(changes.each); i++) {
		const struct iovec *part = &parts[changes.each[i].part % IMAGE_FILE_PARTS];

		if (part->iov_len)
			((uint8_t *)part->iov_base)[changes.each[i].at % part->iov_len] ^=
				changes.each[i].bits;
	}
	uint64_t checksum = image_file_checksum(parts);
	REQUIRE(checksum == header->checksum || !loads(parts));
	header->checksum = checksum;
	loads(parts);
	for (size_t i = 0; i < IMAGE_FILE_PARTS; i++)
		free(parts[i].iov_base);
	return 0;
}
