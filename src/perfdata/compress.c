#include "perfdata/compress.h"

#define PAYLOAD_MAX (RECORD_SIZE_MAX - sizeof(struct perf_event_header))
/* Two compilers that run side by side write about 50 MB. */
#define FAR_WINDOW_BITS 26
#define FAR_HASH_BITS 20

ZSTD_CStream *compress_create(int level)
{
	ZSTD_CStream *zstd = ZSTD_createCStream();

	if (!zstd)
		out_of_memory();
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
	return zstd;
}

ZSTD_CStream *compress_create_far_reaching(void)
{
	ZSTD_CStream *zstd = compress_create(FAR_REACHING_LEVEL);

	ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, FAR_WINDOW_BITS);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, FAR_HASH_BITS);
	return zstd;
}

struct error *compress_records(ZSTD_CStream *zstd, const byte_list *records, byte_list *out)
{
	ZSTD_inBuffer in = { records->items, records->count, 0 };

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
