/* Two suites as a flame graph: each benchmark is a frame, with its functions on it. */
#include "view/compare/compare.h"

#include "profile/table.h"
#include "view/report/flamegraph.h"

#include <math.h>

/* A table whose tasks are benchmarks, with the functions that it points to. */
struct drawing {
	struct table table;
	VEC(struct function *) functions;
};

static void drawing_free(struct drawing *drawing)
{
	table_free(&drawing->table);
	VEC_EACH(function, &drawing->functions)
		free(*function);
	VEC_FREE(&drawing->functions);
}

static void draw(struct drawing *drawing, const char *name, const struct benchmark *benchmark)
{
	static const struct dso program = { "", "", .label = "" };
	struct table *table = &drawing->table;
	uint32_t task = intern(&table->tasks, &(struct profile_task){ .comm = name },
			       sizeof(struct profile_task));
	uint32_t root = tree_child(&table->frames, TREE_ROOT, task);

	VEC_EACH(cost, &benchmark->result.functions) {
		struct function *function = *VEC_PUSH(&drawing->functions, NEW(struct function));
		struct weight weight = { 1,
					 (uint64_t)fmin(round(cost->instructions.mean), 0x1p53) };

		*function = (struct function){ cost->name, .dso = &program, .named = true };
		uint32_t step = intern(&table->steps, &(struct step){ .function = function },
				       sizeof(struct step));
		table_add_stack(table, task, tree_child(&table->frames, root, step), weight);
		weight_add(&table->total, weight);
	}
}

void compare_write_suite_flamegraph(FILE *out, const struct comparison *comparison)
{
	static const char *const notes[] = {
		"A benchmark is as wide as one of its iterations. The functions on it have their own instructions, without their callers.",
		NULL
	};
	AUTO(drawing_free)
	struct drawing before = { .table.options.children = true }, after = before;
	AUTO_FREE char *title =
		must_format("%s, against %s", comparison->candidates.items->result->command,
			    comparison->baseline->command);

	VEC_EACH(pair, &comparison->benchmarks) {
		if (pair->before)
			draw(&before, pair->name, pair->before);
		if (pair->after)
			draw(&after, pair->name, pair->after);
	}
	flamegraph_write(out, title,
			 &(struct flamegraph_event){ INSTRUCTIONS, notes, &after.table,
						     &before.table, .sampled = false },
			 1);
}
