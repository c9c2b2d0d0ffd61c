// SPDX-License-Identifier: GPL-2.0
/* detpmu sample: where a program is, at exact positions or at intervals of time. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "control.h"
#include "hot.h"
#include "options.h"
#include "output.h"
#include "sampled.h"
#include "util.h"

#define RING_CAPACITY	16384
#define RING_WATERMARK	256
/*
 * A process's maps are gone by the time we hear of its exit. So for the table it
 * also stops for a look at them here, and each time that its clock has doubled.
 */
#define FIRST_LOOK	4096

enum {
	OPTION_EVERY = OPTION_COMMAND,
	OPTION_INTERVAL,
	OPTION_CLOCK,
};

struct sampler {
	struct options options;
	struct events events;
	struct detpmu_sampling sampling;
	uint32_t clock;

	struct tree tree;
	uint64_t start_ns;
	uint64_t generation;	/* counts drains, so that each reads a process's maps once */
	uint32_t exact;		/* the events that have been exact in every sample */
	struct overshoots overshoots;
	struct hot hot;
};

static const char *reason_of(const struct sampler *sampler, const struct detpmu_sample *sample)
{
	if (!sampler->sampling.every)
		return "timer";
	if (sample->flags & DETPMU_SAMPLE_OVERSHOOT)
		return "overshoot";
	return sample->flags & DETPMU_SAMPLE_MOVED ? "moved" : "reached";
}

static void write_json(const struct sampler *sampler, const struct detpmu_sample *sample,
		       const struct detpmu_values *deltas)
{
	json_object(NULL);
	json_unsigned("count", sample->position.count);
	json_signed("tid", sample->own_tid);
	json_hex("pc", sample->pc);
	json_unsigned("time_ns", sample->time_ns - sampler->start_ns);
	session_since_json(sampler->tree.session, sample->position.since);
	json_signed("pid", sample->own_pid);
	if (sampler->events.count) {
		json_array("events");
		for (size_t i = 0; i < sampler->events.count; i++) {
			json_object(NULL);
			json_string("event", sampler->events.at[i].name);
			json_count("delta", deltas->value[i]);
			json_bool("exact", !sample->doubts && (deltas->exact & (1U << i)));
			json_object_end();
		}
		json_array_end();
	}
	json_string("reason", reason_of(sampler, sample));
	json_bool("exact", sampler->sampling.every && !sample->doubts &&
			   !(sample->flags & DETPMU_SAMPLE_OVERSHOOT));
	doubts_json(sample->doubts);
	session_name_json(sampler->tree.session);
	json_object_end();
}

static const struct maps *maps_of(const struct sampler *sampler, struct sampled_image *image)
{
	if (image->generation != sampler->generation)
		maps_read(&image->maps, image->pid);
	image->generation = sampler->generation;
	return &image->maps;
}

static void take(struct sampler *sampler, const struct detpmu_sample *sample)
{
	struct sampled_thread *thread = sampled_find(sample->own_tid);
	struct detpmu_values deltas = sampled_deltas(thread, &sample->values);
	const struct mapping *mapping = NULL;

	sampler->tree.doubts |= sample->doubts;
	sampler->exact &= deltas.exact;
	if (sample->flags & DETPMU_SAMPLE_OVERSHOOT)
		overshoots_add(&sampler->overshoots,
			       sample->position.count % sampler->sampling.every,
			       sampler->options.margin);

	if (sampler->options.json) {
		write_json(sampler, sample, &deltas);
		return;
	}
	if (thread)
		mapping = maps_find(maps_of(sampler, thread->image), sample->pc);
	hot_add(&sampler->hot, mapping, sample->pc, &deltas);
}

/* One ring's worth at most, so that a fast program cannot keep us from the other descriptors. */
static void drain(void *data)
{
	struct sampler *sampler = data;
	struct detpmu_sample sample;

	sampler->generation++;
	report_batch(true);
	for (int i = 0; i < RING_CAPACITY; i++) {
		if (detpmu_session_next_sample(sampler->tree.session, &sample) <= 0)
			break;
		take(sampler, &sample);
	}
	report_batch(false);
}

static void look(void *data, struct tree_thread *thread)
{
	struct sampler *sampler = data;
	struct sampled_thread *sampled = thread->data;
	uint64_t count = thread->state->position.count;

	drain(sampler);
	maps_of(sampler, sampled->image);
	thread->target = count < FIRST_LOOK ? FIRST_LOOK : 2 * count;
}

static void begin(void *data, struct tree_thread *thread)
{
	struct sampler *sampler = data;

	thread->data = sampled_begin(thread->data, thread->state);
	if (!sampler->options.json && thread->state->own_tid == thread->state->own_pid)
		look(sampler, thread);
}

static void miss(void *data, struct tree_thread *thread, const struct detpmu_position *position,
		 uint64_t limit, uint32_t doubts)
{
	(void)data;
	(void)position;
	(void)doubts;
	thread->target = 2 * limit;
}

static void end(void *data, struct tree_thread *thread, uint64_t count)
{
	(void)count;
	drain(data);
	if (thread->state->reason != DETPMU_EXIT_EXEC)
		sampled_free(thread->data);
}

static void write_table(struct sampler *sampler, uint64_t lost)
{
	const struct detpmu_sampling *sampling = &sampler->sampling;
	const struct tree *tree = &sampler->tree;
	bool exact = sampling->every && !tree->doubts && !sampler->overshoots.count;

	report_printf("%" PRIu64 " samples, one every %" PRIu64 " %s; %" PRIu64 " lost (%s%s",
		      sampler->hot.samples, (uint64_t)(sampling->every ?: sampling->interval_ns),
		      sampling->every ? session_clock_name(detpmu_session_clock(tree->session)) :
					"ns",
		      lost, exact ? "exact" : "not exact", tree->doubts ? ": " : "");
	doubts_text(tree->doubts);
	report_text("; ");
	session_name_text(tree->session);
	report_text(")\n");
	for (size_t i = 0; i < sampler->events.count && sampler->hot.samples; i++) {
		exact = !tree->doubts && (sampler->exact & (1U << i));
		report_printf("%s: %sexact\n", sampler->events.at[i].name, exact ? "" : "not ");
	}
	hot_write(&sampler->hot);
}

static void write_lost(const struct sampler *sampler, uint64_t lost)
{
	json_object(NULL);
	json_unsigned("lost", lost);
	session_name_json(sampler->tree.session);
	json_object_end();
}

static void parse(struct sampler *sampler, int argc, char **argv)
{
	struct detpmu_sampling *sampling = &sampler->sampling;
	int option;

	while ((option = options_next(&sample_command, argc, argv, &sampler->options))) {
		switch (option) {
		case OPTION_EVERY:
			sampling->every = options_number("--every", optarg, 0);
			if (sampling->every < DETPMU_MIN_SAMPLE_EVERY)
				die("--every %s would storm the machine; the limit is %d", optarg,
				    DETPMU_MIN_SAMPLE_EVERY);
			break;
		case OPTION_INTERVAL:
			sampling->interval_ns = options_nanoseconds("--interval", optarg);
			if (sampling->interval_ns < DETPMU_MIN_SAMPLE_INTERVAL_NS)
				die("--interval %s would storm the machine; the limit is %dus",
				    optarg, DETPMU_MIN_SAMPLE_INTERVAL_NS / 1000);
			if (sampling->interval_ns > DETPMU_MAX_SAMPLE_INTERVAL_NS)
				die("--interval %s is too long; the limit is %llus", optarg,
				    DETPMU_MAX_SAMPLE_INTERVAL_NS / 1000000000);
			break;
		case OPTION_CLOCK:
			sampler->clock = options_clock(optarg);
			break;
		default:
			events_add_list(&sampler->events, optarg);
		}
	}
	if (!sampling->every == !sampling->interval_ns)
		die("say when to sample with either --every N or --interval TIME");
}

static int sample_main(int argc, char **argv)
{
	struct sampler sampler = {
		.sampling = {
			.size = sizeof(sampler.sampling),
			.capacity = RING_CAPACITY,
			.watermark = RING_WATERMARK,
		},
		.tree = {
			.options = &sampler.options,
			.data = &sampler,
			.begin = begin,
			.arrive = look,
			.miss = miss,
			.end = end,
			.drain = drain,
		},
		.exact = ~0U,
		.hot.events = &sampler.events,
	};
	struct tree *tree = &sampler.tree;
	int error, status;
	uint64_t lost;

	parse(&sampler, argc, argv);
	/* Stepping to a look at the maps would take time, and so draw the timer's samples. */
	tree->run_flags = sampler.sampling.interval_ns ? DETPMU_RUN_INEXACT : 0;
	tree->session = session_open(sampler.options.backend, sampler.clock, &sampler.events,
				     "sample with fewer events");
	error = detpmu_session_sample(tree->session, &sampler.sampling);
	if (error)
		die("cannot make the ring for samples: %s",
		    error == -EDQUOT ? "this user has too many; end some, or raise ulimit -l" :
				       strerror(-error));
	report_open(sampler.options.output);
	session_announce_fallback(tree->session);

	sampler.start_ns = now_ns();
	status = tree_run(tree);
	lost = detpmu_session_lost_samples(tree->session);
	if (!sampler.options.json)
		write_table(&sampler, lost);
	else if (lost)
		write_lost(&sampler, lost);
	report_close();

	if (lost)
		message("%" PRIu64 " samples were lost: they came too fast; use a longer period",
			lost);
	if (doubts_explain(tree->doubts) || tree->failed)
		status = STATUS_FAILED;
	if (overshoots_explain(&sampler.overshoots, "samples", tree->session))
		status = STATUS_FAILED;
	margins_keep(tree->session);
	detpmu_session_close(tree->session);
	events_free(&sampler.events);
	return status;
}

static const struct option own_options[] = {
	{ "every", required_argument, NULL, OPTION_EVERY },
	{ "interval", required_argument, NULL, OPTION_INTERVAL },
	{ "events", required_argument, NULL, 'e' },
	{ "clock", required_argument, NULL, OPTION_CLOCK },
	{ 0 },
};

const struct command sample_command = {
	.name = "sample",
	.summary = "Find a program's hot functions, or list where each sample found it",
	.usage = "(--every N | --interval TIME) [-e EVENT,...] [OPTION...] -- PROGRAM...",
	.help =
	"      --every N       sample at exactly N, 2N, 3N...; at least 100\n"
	"      --interval TIME sample after each TIME that a thread runs; at least 10us\n"
	"  -e, --events LIST   also give what these gained since the thread's last sample\n"
	OPTIONS_CLOCK_HELP,
	.options = own_options,
	.runs_program = true,
	.main = sample_main,
};
