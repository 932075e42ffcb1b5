#include "event/model.h"

#include "base/parse.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define KIB 1024u
#define MIB (KIB * KIB)
#define LARGEST_CACHE (KIB * MIB)
#define MOST_WAYS 64
#define SHORTEST_LINE 16
#define LONGEST_LINE 4096

static const struct model_caches defaults = {
	{ { 32 * KIB, 8, 64 }, { 32 * KIB, 8, 64 }, MODEL_DEFAULT_LAST_LEVEL }
};

struct model_caches model_caches_or_default(const struct model_caches *caches)
{
	return caches->level[0].size ? *caches : defaults;
}

struct error *model_cache_check(struct cache_geometry cache)
{
	if (cache.line < SHORTEST_LINE || cache.line > LONGEST_LINE ||
	    cache.line & (cache.line - 1))
		return error_create("a line is a power of two from %d to %d bytes", SHORTEST_LINE,
				    LONGEST_LINE);
	if (!cache.ways || cache.ways > MOST_WAYS)
		return error_create("a cache has 1 to %d ways", MOST_WAYS);
	if (!cache.size || cache.size > LARGEST_CACHE || cache.size % (cache.ways * cache.line))
		return error_create("the size is a multiple of WAYS times LINE, up to 1G");
	return NULL;
}

/* Such as 64, 32K, 32 kB or 8MiB. One that is too large becomes UINT32_MAX. */
static bool take_size(const char **at, uint32_t *size)
{
	static const char units[] = "kmg";
	char *end;

	*at += strspn(*at, BLANKS);
	if (!isdigit((unsigned char)**at))
		return false;
	uint64_t value = strtoull(*at, &end, 10);
	value = MIN(value, UINT32_MAX);
	end += strspn(end, BLANKS);
	const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
	if (unit) {
		value <<= 10 * (unit - units + 1);
		end += strncasecmp(end + 1, "ib", 2) ? 1 : 2;
	}
	end += *end == 'b' || *end == 'B';
	*at = end + strspn(end, BLANKS);
	*size = (uint32_t)MIN(value, UINT32_MAX);
	return true;
}

static bool take_cache(const char **at, char after, struct cache_geometry *cache)
{
	return take_size(at, &cache->size) && *(*at)++ == ':' && take_size(at, &cache->ways) &&
	       *(*at)++ == ':' && take_size(at, &cache->line) && *(*at)++ == after;
}

struct error *model_caches_parse(const char *text, struct model_caches *caches)
{
	static const char *const names[MODEL_LEVELS] = { "I1", "D1", "LL" };
	struct model_caches parsed;

	for (unsigned i = 0; i < MODEL_LEVELS; i++) {
		if (!take_cache(&text, i == MODEL_LL ? '\0' : ',', &parsed.level[i]))
			return error_create("give I1,D1,LL, each as SIZE:WAYS:LINE, such as %s",
					    MODEL_DEFAULT_CACHES);
		TRY(error_prefix(model_cache_check(parsed.level[i]), "%s", names[i]));
	}
	*caches = parsed;
	return NULL;
}

const char *model_describe(const struct model_caches *caches, char text[static MODEL_TEXT_SIZE])
{
	struct model_caches whole = model_caches_or_default(caches);
	int length = sprintf(text, "version %d, caches ", MODEL_VERSION);

	for (unsigned i = 0; i < MODEL_LEVELS; i++) {
		struct cache_geometry cache = whole.level[i];
		unsigned unit = !(cache.size % MIB) ? MIB : !(cache.size % KIB) ? KIB : 1;

		length += sprintf(text + length, "%s%u%s:%u:%u", i ? "," : "", cache.size / unit,
				  unit == MIB	? "M"
				  : unit == KIB ? "K"
						: "",
				  cache.ways, cache.line);
	}
	return text;
}
