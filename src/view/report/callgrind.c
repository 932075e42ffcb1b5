/*
 * The format of Callgrind, for callgrind_annotate and KCachegrind. It has the cost of each line and
 * of each call. Readers take a call that was made 0 times for no call, so one with no count gets 1.
 */
#include "view/report/notes.h"
#include "view/text/escape.h"

#include <ctype.h>
#include <inttypes.h>

#define NO_FILE "???"
#define NO_CALLEE UINT32_MAX

enum name_space {
	OBJECTS,
	FILES,
	FUNCTIONS,
	NAME_SPACES
};

/* A function, as the format knows one. */
struct place {
	const char *names[NAME_SPACES];
};

struct graph {
	FILE *out;
	const struct table *table;
	struct interner places;
	struct stack_set costs; /* of a place, a line in it, and the place that it calls; samples
				   are calls */
	struct interner written[NAME_SPACES];
};

struct position {
	uint32_t place, line;
};

static struct position position_in(struct graph *graph, struct place place, unsigned line)
{
	return (struct position){ intern(&graph->places, &place, sizeof(place)), line };
}

/* Inlined code is put on the line that called it. */
static struct position position_of(struct graph *graph, const struct location *location)
{
	const struct source_frame *frames;
	size_t count = location_source(location, &frames);
	const struct source_frame *own = &frames[count - 1];
	struct place place = { { own->function->dso->path, own->file ?: NO_FILE,
				 function_label(own->function) } };

	return position_in(graph, place, own->line);
}

static void add_cost(struct graph *graph, struct position from, uint32_t callee,
		     struct weight weight)
{
	uint32_t key[] = { from.place, from.line, callee };

	stack_set_add(&graph->costs, key, ARRAY_SIZE(key), weight);
}

static struct position position_of_command(struct graph *graph, uint32_t task)
{
	struct place command = { { NO_FILE, "(command)", table_task(graph->table, task)->comm } };

	return position_in(graph, command, 0);
}

/*
 * Readers take the calls into a function for its inclusive cost. So the command calls the outermost
 * frame, and a recursive function is charged only for the first call into it.
 */
static void add_stacks(struct graph *graph, const struct position *positions)
{
	const struct table *table = graph->table;
	AUTO_FREE uint32_t *open = must_calloc(graph->places.entries.count, sizeof(*open));

	for (struct table_walk walk = { 0 }; table_walk_on(table, &walk);) {
		struct position callee = positions[walk.step];

		if (walk.at.is_leaving) {
			open[callee.place]--;
			continue;
		}
		uint32_t caller = table_caller(table, walk.at.node);
		uint64_t period =
			open[callee.place]++ ? 0 : table->sums.items[walk.at.node].total.period;

		add_cost(graph,
			 caller ? positions[table_item(table, caller)]
				: position_of_command(graph, walk.task),
			 callee.place, (struct weight){ 0, period });
		if (walk.stack && !table_is_by_context(table))
			add_cost(graph, callee, NO_CALLEE, walk.stack->weight);
	}
}

static void add_exact_parts(struct graph *graph, const struct position *positions)
{
	const struct table *table = graph->table;

	for (size_t i = 0; i < stack_set_count(&table->selves); i++) {
		struct weighted_stack cost = stack_set_get(&table->selves, i);

		add_cost(graph, positions[cost.items[1]], NO_CALLEE, cost.weight);
	}
	for (size_t i = 0; i < stack_set_count(&table->calls); i++) {
		struct weighted_stack edge = stack_set_get(&table->calls, i);
		struct position caller = edge.items[2] == NO_CALLER
						 ? position_of_command(graph, edge.items[0])
						 : positions[edge.items[2]];

		add_cost(graph, caller, positions[edge.items[1]].place,
			 (struct weight){ edge.weight.period, 0 });
	}
}

/* A name is spelled out once, and goes by its number after that. */
static void write_place(struct graph *graph, const char *prefix, uint32_t number)
{
	static const char *const keys[] = { "ob", "fl", "fn" };
	const struct place *place = graph->places.entries.items[number].bytes;

	for (enum name_space space = 0; space < NAME_SPACES; space++) {
		size_t known = graph->written[space].entries.count;
		uint32_t id = intern_string(&graph->written[space], place->names[space]);

		fprintf(graph->out, "%s%s=(%" PRIu32 ")", prefix, keys[space], id + 1);
		if (id == known) {
			putc(' ', graph->out);
			escape_terminal(graph->out,
					*place->names[space] ? place->names[space] : NO_FILE);
		}
		putc('\n', graph->out);
	}
}

static void write_cost(struct graph *graph, struct weighted_stack cost)
{
	write_place(graph, "", cost.items[0]);
	if (cost.items[2] != NO_CALLEE) {
		/* callgrind_annotate stumbles over a file that has calls and no cost of its own. */
		fprintf(graph->out, "%" PRIu32 " 0\n", cost.items[1]);
		write_place(graph, "c", cost.items[2]);
		fprintf(graph->out, "calls=%" PRIu64 " 0\n", MAX(cost.weight.samples, 1));
	}
	fprintf(graph->out, "%" PRIu32 " %" PRIu64 "\n\n", cost.items[1], cost.weight.period);
}

static void write_header(FILE *out, const struct report *report, const struct table *table)
{
	AUTO(notes_free) note_list notes = { 0 };

	fputs("# callgrind format\nversion: 1\ncreator: tally " TALLY_VERSION "\n", out);
	notes_on_everything(&notes, report, table);
	if (!table_has_calls(table))
		note_add(&notes, "%s", CALLS_NOT_COUNTED);
	VEC_EACH(note, &notes) {
		fputs("desc: Note: ", out);
		escape_terminal(out, *note);
		putc('\n', out);
	}
	fputs("positions: line\nevents: ", out);
	const char *name = report_event(report, table)->name;
	fputs(isalpha((unsigned char)*name) ? "" : "event", out);
	for (; *name; name++)
		putc(isalnum((unsigned char)*name) ? *name : '_', out);
	fprintf(out, "\nsummary: %" PRIu64 "\n\n", table->shown.period);
}

void report_callgrind(FILE *out, const struct report *report)
{
	const struct table *table = report->tables.items;
	struct graph graph = { .out = out, .table = table };
	AUTO(vec_guard) VEC(struct position) positions = { 0 };

	VEC_RESERVE(&positions, table->steps.entries.count + 1);
	for (uint32_t i = 0; i < table->steps.entries.count; i++)
		VEC_PUSH(&positions, position_of(&graph, table_step(table, i)->location));
	add_stacks(&graph, positions.items);
	add_exact_parts(&graph, positions.items);
	write_header(out, report, table);
	for (size_t i = 0; i < stack_set_count(&graph.costs); i++)
		write_cost(&graph, stack_set_get(&graph.costs, i));
	for (enum name_space space = 0; space < NAME_SPACES; space++)
		interner_free(&graph.written[space]);
	interner_free(&graph.places);
	stack_set_free(&graph.costs);
}
