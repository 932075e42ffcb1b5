#include "view/report/folded.h"

#include "profile/name_tree.h"
#include "view/report/report.h"
#include "view/text/escape.h"

#include <inttypes.h>
#include <string.h>

/* The format has no quoting, so a name's semicolons become colons, as in the usual scripts. */
static char *frame_text(const char *name)
{
	char *text = escaped(escape_terminal, name);

	for (char *semicolon = text; (semicolon = strchr(semicolon, ';'));)
		*semicolon = ':';
	return text;
}

static void print_path(FILE *out, const struct name_tree *tree, char *const *texts,
		       const struct tree_node *node)
{
	AUTO(vec_guard) VEC(uint32_t) names = { 0 };

	for (; node != tree->paths.nodes.items; node = &tree->paths.nodes.items[node->parent])
		VEC_PUSH(&names, node->item);
	while (names.count) {
		fputs_unlocked(texts[VEC_POP(&names)], out);
		putc_unlocked(names.count ? ';' : ' ', out);
	}
}

/* The period of the stacks that end at each node. The caller frees it. */
static uint64_t *sum_by_node(const struct name_tree *tree, const struct table *table,
			     const uint32_t *ends)
{
	uint64_t *periods = must_calloc(tree->paths.nodes.count, sizeof(*periods));

	for (size_t i = 0; table && i < table->stacks.count; i++)
		periods[ends[i]] += table->stacks.items[i].weight.period;
	return periods;
}

void folded_write(FILE *out, const struct table *table, const struct table *baseline)
{
	AUTO(name_tree_free) struct name_tree tree = { 0 };
	AUTO_FREE uint32_t *ends = name_tree_add(&tree, table);
	AUTO_FREE uint32_t *baseline_ends = baseline ? name_tree_add(&tree, baseline) : NULL;
	AUTO_FREE uint64_t *after = sum_by_node(&tree, table, ends);
	AUTO_FREE uint64_t *before = sum_by_node(&tree, baseline, baseline_ends);
	AUTO(vec_guard) VEC(char *) texts = { 0 };

	VEC_RESERVE(&texts, tree.names.count + 1);
	VEC_EACH(name, &tree.names)
		VEC_PUSH(&texts, frame_text(name->text));
	for (size_t i = 0; i < tree.paths.nodes.count; i++) {
		if (!after[i] && !before[i])
			continue;
		print_path(out, &tree, texts.items, &tree.paths.nodes.items[i]);
		if (baseline)
			fprintf(out, "%" PRIu64 " ", before[i]);
		fprintf(out, "%" PRIu64 "\n", after[i]);
	}
	VEC_EACH(text, &texts)
		free(*text);
}

void report_folded(FILE *out, const struct report *report)
{
	folded_write(out, report->tables.items, NULL);
}
