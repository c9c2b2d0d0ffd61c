// SPDX-License-Identifier: GPL-2.0
/*
 * Where a program cannot have checkpoints, replicas are parked behind the present instead. One is
 * used up when it runs on, so they are made again while gdb says nothing: each from the next
 * further back, the last afresh.
 */
#include "internal.h"

#define MAX_PARKED	4
/* The nearest is so many ticks behind, and each further one so many times as far. */
#define NEAREST		(1ULL << 20)
#define SPACING		16
/* Up to here a new replica costs little more. */
#define SHORT_RUN	(1ULL << 26)
/* And one is little better than a checkpoint that is so near. */
#define NEAR_CHECKPOINT	(1ULL << 29)
#define IDLE_MS		300

/* The latest first. */
static struct replica *parked[MAX_PARKED];
static size_t count;
static struct replica *moving;
static uint64_t full_at;	/* the present's ticks when there was no room for one more */

static uint64_t ticks_of(const struct replica *replica)
{
	return replica->mailbox->report.at.ticks;
}

static struct replica *take(size_t index)
{
	struct replica *replica = parked[index];

	memmove(parked + index, parked + index + 1, (--count - index) * sizeof(struct replica *));
	replica->parked_bytes = 0;
	return replica;
}

static void park(struct replica *replica)
{
	size_t index;

	if (count == MAX_PARKED)
		replica_end(take(count - 1));
	for (index = count++; index && ticks_of(parked[index - 1]) < ticks_of(replica); index--)
		parked[index] = parked[index - 1];
	parked[index] = replica;
}

static uint64_t bytes_of(struct replica *replica)
{
	static const struct order measure = { .kind = ORDER_MEASURE };

	return replica_await(replica_begin(replica, &measure), false)->resident;
}

/* Returns false if it was dropped. */
static bool park_moving(void)
{
	struct replica *replica = moving;
	enum event_kind event = replica_await(replica, false)->event;

	moving = NULL;
	if ((event == EVENT_DONE || event == EVENT_INTERRUPTED) &&
	    bytes_of(replica) <= replicas_room()) {
		replica->parked_bytes = replica->mailbox->report.resident;
		park(replica);
		return true;
	}
	replica_end(replica);
	return false;
}

void parked_pause(void)
{
	if (!moving)
		return;
	moving->mailbox->interrupt = true;
	park_moving();
}

struct replica *parked_use(const struct order *order, uint64_t ticks)
{
	for (size_t i = 0; i < count && ticks_of(parked[i]) > ticks; i++) {
		if (replica_order(parked[i], order)->event != EVENT_PASSED)
			return take(i);
	}
	return NULL;
}

/* Returns false if all are where they should be. */
static bool start_missing(struct replica *present, uint64_t now)
{
	struct order order = { .kind = ORDER_SEEK, .place.kind = PLACE_TICKS, .parks = true };
	uint64_t distance = NEAREST;
	size_t next = 0;

	while (count && ticks_of(parked[0]) >= now)
		replica_end(take(0));
	for (int slot = 0; slot < MAX_PARKED && distance < now / 2; slot++) {
		while (next < count && now - ticks_of(parked[next]) < distance / 4)
			next++;
		if (next == count || now - ticks_of(parked[next]) > distance * 4) {
			if (next == count &&
			    (count == MAX_PARKED || bytes_of(present) > replicas_room()))
				return false;
			order.place.moment.ticks = now - distance;
			moving = replica_begin(next < count ? take(next) : NULL, &order);
			return true;
		}
		next++;
		distance *= SPACING;
	}
	return false;
}

void parked_idle(struct replica *present, uint64_t now)
{
	const struct checkpoint *nearest = checkpoints_before(&present->mailbox->checkpoints, now);
	uint64_t began = now_ns();

	if (moving) {
		if (client_wait(moving->socket, -1) && !park_moving())
			full_at = now;
		return;
	}
	if (now < SHORT_RUN || now == full_at || replicas_obstacle() ||
	    (nearest && now - nearest->ticks < NEAR_CHECKPOINT)) {
		client_wait(-1, -1);
		return;
	}
	client_wait(-1, IDLE_MS);
	if (now_ns() - began >= IDLE_MS * 1000000ULL && !start_missing(present, now))
		full_at = now;
}
