#include "perfdata/compress.h"

#include "perfdata/run_matcher.h"

#define PAYLOAD_MAX (RECORD_SIZE_MAX - sizeof(struct perf_event_header))

struct compressor {
	ZSTD_CStream *zstd;
	struct run_matcher *matcher; /* or NULL */
};

struct compressor *compressor_create(int level, bool matches_runs)
{
	struct compressor *compressor = NEW(struct compressor);

	compressor->zstd = ZSTD_createCStream();
	if (!compressor->zstd)
		out_of_memory();
	ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, level);
	compressor->matcher = matches_runs ? run_matcher_create(compressor->zstd) : NULL;
	return compressor;
}

void compressor_destroy(struct compressor *compressor)
{
	if (!compressor)
		return;
	ZSTD_freeCStream(compressor->zstd);
	run_matcher_destroy(compressor->matcher);
	free(compressor);
}

static struct error *compress_piece(ZSTD_CStream *zstd, ZSTD_inBuffer in, byte_list *out)
{
	for (size_t left = in.size; left || in.pos < in.size;) {
		size_t start = begin_record(out, USER_RECORD_COMPRESSED, 0);

		VEC_RESERVE(out, PAYLOAD_MAX);
		ZSTD_outBuffer payload = { out->items + out->count, PAYLOAD_MAX, 0 };
		left = ZSTD_compressStream2(zstd, &payload, &in, ZSTD_e_flush);
		if (ZSTD_isError(left))
			return error_create("cannot compress: %s", ZSTD_getErrorName(left));
		out->count += payload.pos;
		end_record(out, start);
	}
	return NULL;
}

struct error *compress_records(struct compressor *compressor, const byte_list *records,
			       byte_list *out)
{
	for (size_t done = 0, size; done < records->count; done += size) {
		const uint8_t *piece = records->items + done;

		size = records->count - done;
		if (compressor->matcher)
			size = run_matcher_take(compressor->matcher, piece, size);
		TRY(compress_piece(compressor->zstd, (ZSTD_inBuffer){ piece, size, 0 }, out));
	}
	return NULL;
}
