// SPDX-License-Identifier: GPL-2.0
/* Going back is running up to there from an earlier state, with a history of the last stretch. */
#include <errno.h>
#include <inttypes.h>

#include "internal.h"

/* The least history, in ticks: at a place that gdb may step back from, and at a hit. */
#define STEP_HISTORY	512
#define HIT_HISTORY	16
#define FIRST_BUDGET	256

static const char interrupted[] = "it was interrupted";
static const char failed[] = "the replay has failed";

static struct replica *present;
static struct report now;
static bool has_left;	/* the present replica is no longer at @now */

struct replica *timeline_replica(void)
{
	return present;
}

const struct report *timeline_now(void)
{
	return &now;
}

static struct place place_of(struct moment moment)
{
	return (struct place){ .kind = PLACE_MOMENT, .moment = moment };
}

static struct order seek_order(struct place place)
{
	return (struct order){ .kind = ORDER_SEEK, .place = place, .history = STEP_HISTORY };
}

/* Takes NULL. */
static void discard(struct replica *replica)
{
	if (replica != present)
		replica_end(replica);
}

/* On a parked replica, from a checkpoint of the present one, or afresh: whichever is nearest. */
static struct replica *attempt(const struct order *order)
{
	const struct checkpoint *nearest = NULL;
	struct order restore = *order;
	struct replica *replica;

	if (replicas_obstacle())
		return NULL;
	if (present)
		nearest = checkpoints_before(&present->mailbox->checkpoints,
					     order->place.moment.ticks);
	replica = parked_use(order, nearest ? nearest->ticks : 0);
	if (replica)
		return replica;
	restore.restores = true;
	if (present && replica_order(present, &restore)->event != EVENT_PASSED) {
		has_left = true;
		return present;
	}
	replica = replica_begin(NULL, order);
	replica_await(replica, true);
	return replica;
}

/* Again after each overshoot. */
static struct replica *carry_out(const struct order *order)
{
	struct replica *replica = attempt(order);

	while (replica && replica->mailbox->report.event == EVENT_RETRY) {
		discard(replica);
		replica = attempt(order);
	}
	return replica;
}

static const char *trouble_of(const struct replica *replica)
{
	if (!replica)
		return replicas_obstacle();
	if (replica->mailbox->report.event == EVENT_DONE)
		return NULL;
	return replica->mailbox->report.event == EVENT_INTERRUPTED ? interrupted : failed;
}

static void show(struct replica *replica)
{
	if (replica != present)
		replica_end(present);
	present = replica;
	now = replica->mailbox->report;
	has_left = false;
}

/* Make it the present if it has carried out its order. Otherwise end it, and say why. */
static const char *show_or_end(struct replica *replica)
{
	const char *trouble = trouble_of(replica);

	if (trouble)
		discard(replica);
	else
		show(replica);
	return trouble;
}

/* To a moment that is no later than the present. Where it cannot, @now stays. */
static const char *seek(struct moment moment, uint64_t history, bool needs_past)
{
	struct order order = seek_order(place_of(moment));
	struct replica *replica = present;

	order.history = history;
	order.needs_past = needs_past;
	order.is_behind = true;
	if (replica_order(present, &order)->event != EVENT_DONE) {
		order.is_behind = false;
		replica = carry_out(&order);
	}
	return show_or_end(replica);
}

/* The present replica is of no more use, so this cannot be interrupted. */
static const char *recover(struct moment moment)
{
	const char *trouble;

	replicas_heed_interrupts(false);
	trouble = moment.thread ? seek(moment, STEP_HISTORY, false) : failed;
	replicas_heed_interrupts(true);
	if (trouble)
		now.tid = 0;
	return trouble;
}

/* After a move that has come to nothing. Returns @trouble. */
static const char *come_back(const char *trouble)
{
	if (has_left)
		recover(now.at);
	has_left = false;
	return trouble;
}

/* Go to where @found says that its event is, and have that as the present one. */
static const char *go_to_event(struct report found)
{
	const char *trouble = NULL;

	if (found.elsewhere.thread)
		trouble = seek(found.elsewhere, HIT_HISTORY, false);
	else
		now = found;
	if (trouble)
		return trouble;
	now.event = found.event;
	now.number = found.number;
	return NULL;
}

static const char *forward(const struct order *order)
{
	for (;;) {
		struct report report = *replica_order(present, order);
		const char *trouble;

		switch (report.event) {
		case EVENT_PASSED:
		case EVENT_RETRY:
			trouble = report.event == EVENT_RETRY ? recover(now.at) :
								seek(now.at, STEP_HISTORY, false);
			if (trouble)
				return trouble;
			break;
		case EVENT_COPY_LOST:
			return recover(now.at) ?: "the copy could not run";
		case EVENT_FAILED:
			return recover(report.elsewhere) ?: failed;
		default:
			now = report;
			return NULL;
		}
	}
}

/* Find the last hit before @limit, which is where the history begins. */
static const char *scan(const struct order *move, struct moment limit)
{
	struct order order = {
		.kind = ORDER_SCAN,
		.thread = move->thread,
		.alone = move->alone,
		.budget = FIRST_BUDGET,
	};
	static const struct order once = { .kind = ORDER_BACKWARD, .once = true };
	struct report found = { .from = limit };
	const char *trouble;

	points_read_code();
	while (found.from.thread && !found.elsewhere.thread &&
	       (shared->nr_breakpoints || shared->nr_watchpoints)) {
		struct replica *replica;

		order.place = place_of(found.from);
		replica = carry_out(&order);
		trouble = trouble_of(replica);
		if (!trouble)
			found = replica->mailbox->report;
		discard(replica);
		if (trouble)
			return trouble;
		order.budget *= 4;
	}
	if (!found.elsewhere.thread) {
		trouble = timeline_go(&(struct place){ .kind = PLACE_BEGINNING });
		now.event = EVENT_BEGINNING;
		return trouble;
	}

	found.event = found.number < 0 ? EVENT_BREAKPOINT : EVENT_WATCHPOINT;
	if (found.event == EVENT_WATCHPOINT) {
		int index = found.number;

		trouble = seek(found.elsewhere, HIT_HISTORY, true);
		if (trouble)
			return trouble;
		found = *replica_order(present, &once);
		found.number = index;
	}
	return go_to_event(found);
}

static const char *backward(const struct order *order)
{
	const char *trouble = NULL;

	while (!trouble) {
		struct report report = *replica_order(present, order);

		if (report.event == EVENT_FAILED)
			trouble = recover(now.at);
		else if (report.event == EVENT_PASSED)
			trouble = seek(now.at, STEP_HISTORY, false);
		else if (report.event != EVENT_FORGOTTEN)
			return go_to_event(report);
		else if (order->steps)
			trouble = seek(report.elsewhere, 2 * STEP_HISTORY, true);
		else
			return scan(order, report.elsewhere);
	}
	return trouble;
}

const char *timeline_move(const struct order *order)
{
	const char *trouble;

	parked_pause();
	shared->retries = 0;
	trouble = come_back(order->kind == ORDER_FORWARD ? forward(order) : backward(order));
	if (trouble)
		now.event = trouble == interrupted ? EVENT_INTERRUPTED : EVENT_FAILED;
	return trouble == interrupted ? NULL : trouble;
}

const char *timeline_go(const struct place *place)
{
	struct order order = seek_order(*place);
	struct replica *replica = present;
	const struct report *report;
	const char *trouble;

	parked_pause();
	shared->retries = 0;
	report = replica_order(present, &order);
	has_left |= report->event != EVENT_PASSED;
	if (report->event == EVENT_PASSED || report->event == EVENT_RETRY)
		replica = carry_out(&order);
	trouble = trouble_of(replica);
	report = replica ? &replica->mailbox->report : NULL;
	if (report && report->event == EVENT_END)
		trouble = "the run never gets there";
	else if (report && !trouble && !report->thread)
		trouble = "that is in another process or program; start there with --gdb";

	if (trouble)
		discard(replica);
	else
		show(replica);
	return come_back(trouble);
}

const char *timeline_resolve(void)
{
	struct order order = seek_order(place_of(now.at));

	if (!now.at.anchor || now.is_copy)
		return NULL;
	parked_pause();
	return come_back(show_or_end(carry_out(&order)));
}

void timeline_ask(uint32_t thread, const char *request, struct packet *reply)
{
	struct mailbox *mailbox = present->mailbox;
	struct order order = { .kind = ORDER_PACKET, .thread = thread };

	mailbox->request.length = 0;
	packet_printf(&mailbox->request, "%s", request);
	if (replica_await(replica_begin(present, &order), false)->event != EVENT_DONE) {
		packet_fail(reply, ESRCH);
		return;
	}
	reply->length = mailbox->reply.length;
	memcpy(reply->text, mailbox->reply.text, reply->length + 1);
}

static void arrive(struct place place)
{
	struct order order = seek_order(place);
	struct replica *replica = carry_out(&order);

	if (replica)
		show(replica);
	else
		message("cannot take the run again, since %s", replicas_obstacle());
	if (!replica)
		client_finish(STATUS_FAILED);
}

void timeline_begin(const struct gdbserver_config *config)
{
	struct place place = config->place;

	replicas_prepare(&config->source);
	if (config->seeks_end) {
		arrive((struct place){ .kind = PLACE_SWITCH, .number = UINT64_MAX });
		place = ending_place(&now.ending, !now.tid, now.number);
	}
	if (now.event != EVENT_FAILED)
		arrive(place);
	/* A signal that dumps no core kills with no stop. */
	if (now.event == EVENT_FORGOTTEN)
		arrive(place_of(now.elsewhere));

	if (now.event == EVENT_DONE && !now.thread)
		message("the process has ended by then, so there is nothing to debug; choose an earlier place");
	else if (now.event == EVENT_END || (now.event == EVENT_FAILED && now.at.thread))
		message("the run did not get as far as the place for --gdb; choose an earlier one");
	if (now.event != EVENT_DONE || !now.thread)
		client_finish(now.event == EVENT_FAILED && !now.at.thread ? now.number :
									    STATUS_FAILED);
	shared->focus = now.focus;
	if (now.thread != now.at.thread)
		message("thread %" PRIu32 " has exited by then", now.at.thread);
	else
		message("thread %" PRIu32 " stands at %" PRIu64, now.thread, now.at.count);
}
