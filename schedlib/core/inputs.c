// SPDX-License-Identifier: MIT
/*
 * A run's inputs: storing records, and in a replay drawing them again.
 *
 * A replay that follows its recording wants the records in the order of the file. One that does
 * not may want a later one first, and then those before it wait in memory.
 */
#include <endian.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

#include "format.h"
#include "state.h"

#define MAX_WAITING_BYTES	(256UL << 20)
#define MAX_STREAMS		(1U << 22)

struct waiting {
	STAILQ_ENTRY(waiting) link;
	struct detpmu_input record;
	char bytes[];
};

STAILQ_HEAD(waiting_list, waiting);

struct stream {
	uint32_t type, source;
	uint64_t left;		/* records, those that wait included */
	struct waiting_list waiting;
};

struct streams {
	void *tree;		/* for tsearch() */
	uint32_t count;
	struct inputs_cursor *cursor;
	size_t waiting_bytes;
	struct waiting *taken;	/* the last that was drawn, if it had waited */
	struct detpmu_input last;
};

bool sched_stores_inputs(const struct detpmu_sched *sched)
{
	return sched->config.record_inputs;
}

bool sched_has_inputs(const struct detpmu_sched *sched)
{
	return sched->start_date_is_stored;
}

bool sched_follows_recording(const struct detpmu_sched *sched)
{
	return sched_has_inputs(sched) && sched->replaying;
}

bool sched_has_left_recording(const struct detpmu_sched *sched)
{
	return sched_has_inputs(sched) && !sched->replaying;
}

void sched_miss_input(struct detpmu_sched *sched, enum missed what)
{
	if (!sched_has_inputs(sched) || what == MISSED_ENTROPY)
		sched->missed |= 1U << what;
}

static void check_write(struct detpmu_sched *sched, int err)
{
	if (err)
		sched_fail(sched, "write the schedule's inputs", err);
}

void sched_store(struct detpmu_sched *sched, uint32_t type, uint32_t source, const void *bytes,
		 size_t length)
{
	struct detpmu_inputs *inputs = sched->config.record_inputs;
	struct detpmu_input record = { type, source, length, bytes };

	if (!inputs)
		return;
	check_write(sched, length > DETPMU_MAX_INPUT ? -E2BIG : inputs->add(inputs, &record));
	sched->stored_in_turn = true;
}

void sched_flush_inputs(struct detpmu_sched *sched)
{
	struct detpmu_inputs *inputs = sched->config.record_inputs;

	if (!sched->stored_in_turn)
		return;
	/* A replay wants them first, and keeps in memory what comes before them. */
	sched_store_call_digests(sched);
	check_write(sched, inputs->flush(inputs));
	sched->stored_in_turn = false;
}

void sched_refuse_inputs(struct detpmu_sched *sched)
{
	sched_end(sched, DETPMU_FAILED,
		  "the inputs are damaged; give the right file with --inputs, or replay without one");
}

void sched_check_read(struct detpmu_sched *sched, int ret)
{
	if (ret == -EBADMSG)
		sched_refuse_inputs(sched);
	else if (ret < 0)
		sched_fail(sched, "read the inputs", ret);
}

int sched_scan_inputs(struct detpmu_sched *sched, uint32_t type,
		      int (*visit)(void *data, const struct detpmu_input *record), void *data)
{
	int ret = sched->config.inputs ? inputs_scan(sched->config.inputs, type, visit, data) : 0;

	sched_check_read(sched, ret);
	return ret;
}

static int by_name(const void *left, const void *right)
{
	const struct stream *a = left, *b = right;

	return COMPARE(a->type, b->type) ?: COMPARE(a->source, b->source);
}

static struct stream *find_stream(const struct streams *streams, uint32_t type, uint32_t source)
{
	struct stream *const *found = tfind(&(struct stream){ .type = type, .source = source },
					    &streams->tree, by_name);

	return found ? *found : NULL;
}

static int count_record(struct streams *streams, const struct detpmu_input *record)
{
	struct stream *stream = find_stream(streams, record->type, record->source);

	if (stream) {
		stream->left++;
		return 0;
	}
	if (streams->count++ == MAX_STREAMS)
		return -E2BIG;
	stream = malloc(sizeof(*stream));
	if (!stream)
		return -ENOMEM;
	*stream = (struct stream){ .type = record->type, .source = record->source, .left = 1 };
	STAILQ_INIT(&stream->waiting);
	if (tsearch(stream, &streams->tree, by_name))
		return 0;
	free(stream);
	return -ENOMEM;
}

static int survey(void *data, const struct detpmu_input *record)
{
	struct detpmu_sched *sched = data;
	uint64_t date;

	if (input_use(record->type) == INPUT_DRAWN)
		return count_record(sched->streams, record);
	if (record->type != INPUT_START)
		return 0;
	if (record->length != sizeof(date))
		return -EBADMSG;
	memcpy(&date, record->bytes, sizeof(date));
	sched->start_date = le64toh(date);
	sched->start_date_is_stored = true;
	return 0;
}

void sched_inputs_begin(struct detpmu_sched *sched)
{
	struct timespec now;
	uint64_t date;

	sched->start_date = PINNED_DATE_NS;
	if (sched_is_real_world(sched) && !sched->replaying) {
		clock_gettime(CLOCK_REALTIME, &now);
		sched->start_date = now.tv_sec * NS_PER_SECOND + now.tv_nsec;
	}
	if (sched->config.inputs)
		sched->streams = sched_alloc(sched, sizeof(*sched->streams));
	if (sched->streams)
		sched_scan_inputs(sched, 0, survey, sched);
	sched_call_digests_begin(sched);
	date = htole64(sched->start_date);
	sched_store(sched, INPUT_START, 0, &date, sizeof(date));
}

bool sched_is_real_world(const struct detpmu_sched *sched)
{
	return sched->setting.flags & DETPMU_SETTING_REAL_WORLD;
}

uint64_t sched_start_date(const struct detpmu_sched *sched)
{
	return sched->start_date;
}

static void set_aside(struct detpmu_sched *sched, const struct detpmu_input *record)
{
	struct streams *streams = sched->streams;
	struct stream *stream = find_stream(streams, record->type, record->source);
	struct waiting *waiting;

	if (!stream)
		return;
	streams->waiting_bytes += sizeof(*waiting) + record->length;
	if (streams->waiting_bytes > MAX_WAITING_BYTES) {
		sched_end(sched, DETPMU_DIVERGED,
			  "the program takes its inputs in another order than the recording, by more than %lu MiB",
			  MAX_WAITING_BYTES >> 20);
		return;
	}
	waiting = sched_alloc(sched, sizeof(*waiting) + record->length);
	if (!waiting)
		return;
	waiting->record = *record;
	waiting->record.bytes = memcpy(waiting->bytes, record->bytes, record->length);
	STAILQ_INSERT_TAIL(&stream->waiting, waiting, link);
}

static bool read_on(struct detpmu_sched *sched, const struct stream *stream)
{
	const struct detpmu_inputs *inputs = sched->config.inputs;
	struct streams *streams = sched->streams;
	struct detpmu_input *record = &streams->last;
	int ret = streams->cursor ? 0 : inputs->open_cursor(inputs, &streams->cursor);

	while (ret >= 0 && !sched->outcome && (ret = inputs->next(streams->cursor, record)) > 0) {
		if (record->type == stream->type && record->source == stream->source)
			return true;
		set_aside(sched, record);
	}
	sched_check_read(sched, ret);
	return false;
}

bool sched_can_draw(const struct detpmu_sched *sched, uint32_t type, uint32_t source)
{
	const struct stream *stream = sched->streams ? find_stream(sched->streams, type, source) :
						       NULL;

	return stream && stream->left;
}

const struct detpmu_input *sched_draw(struct detpmu_sched *sched, uint32_t type, uint32_t source)
{
	struct streams *streams = sched->streams;
	struct stream *stream;

	if (!sched_can_draw(sched, type, source))
		return NULL;
	stream = find_stream(streams, type, source);
	stream->left--;
	free(streams->taken);
	streams->taken = STAILQ_FIRST(&stream->waiting);
	if (streams->taken) {
		STAILQ_REMOVE_HEAD(&stream->waiting, link);
		streams->last = streams->taken->record;
		streams->waiting_bytes -= sizeof(*streams->taken) + streams->last.length;
	} else if (!read_on(sched, stream)) {
		return NULL;
	}
	sched_store(sched, type, source, streams->last.bytes, streams->last.length);
	return &streams->last;
}

static void free_stream(void *item)
{
	struct stream *stream = item;

	for (struct waiting *at = STAILQ_FIRST(&stream->waiting), *next; at; at = next) {
		next = STAILQ_NEXT(at, link);
		free(at);
	}
	free(stream);
}

void sched_inputs_close(struct detpmu_sched *sched)
{
	struct streams *streams = sched->streams;

	free(sched->call_digests);
	sched_events_close(sched);
	if (!streams)
		return;
	sched->config.inputs->close_cursor(streams->cursor);
	tdestroy(streams->tree, free_stream);
	free(streams->taken);
	free(streams);
}
