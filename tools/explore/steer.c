// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "../list.h"
#include "../message.h"
#include "field.h"
#include "spin.h"
#include "steer.h"
#include "table.h"

/* Ticks into a leg at which we look whether it spins. Each later look is that much further. */
#define FIRST_LOOK	16384
#define LOOK_FACTOR	16
#define MOST_DOUBLINGS	16
/* A leg that keeps others waiting for this many ticks is preempted. It doubles each time. */
#define PATIENCE	(1ULL << 26)
#define MOST_STRETCHES	(1 << 20)

struct steer {
	const struct plan *plan;
	const struct watch *watch;
	const struct limits *limits;
	struct run *run;
	struct field field;
	struct code *code;

	size_t next_leg;	/* of the plan */
	uint64_t *holds;	/* for each of its legs, the next preemption of that thread */
	uint64_t traced;	/* ticks so far */

	/* The leg that is under way, which is the run's last. */
	uint32_t thread;	/* or zero */
	bool planned;
	uint64_t until;		/* where it is preempted, if another can run by then */
	uint64_t look;		/* where the next look for a spin begins */
	bool looking, spins;
	struct spin spin;
	bool tracing;
	uint64_t aimed_at;	/* its count when the turn was last set */
	struct stretch stretch;
};

static const struct detpmu_thread_info *current(const struct steer *steer)
{
	return detpmu_sched_thread(steer->field.sched, steer->thread);
}

static struct runner *runner_of(const struct steer *steer)
{
	return &steer->field.runners.at[steer->thread];
}

static struct leg *leg_of(const struct steer *steer)
{
	return list_last(&steer->run->legs);
}

static size_t rivals_of(const struct steer *steer)
{
	return steer->field.able.count - field_can_run(&steer->field, steer->thread);
}

static uint64_t patience_of(const struct runner *runner)
{
	return PATIENCE << MIN(runner->overruns, MOST_DOUBLINGS);
}

/* End one stretch at @count, and begin the next. */
static void turn_stretch(struct steer *steer, uint64_t count)
{
	struct stretch *stretch = &steer->stretch;

	steer->run->contested |= rivals_of(steer) || steer->field.sleepers;
	stretch->span.to = count;
	if (stretch->span.thread && count > stretch->span.from &&
	    steer->run->stretches.count < MOST_STRETCHES)
		list_add(&steer->run->stretches, *stretch);
	*stretch = (struct stretch){
		.span = { .thread = steer->thread, .from = count },
		.leg = steer->run->legs.count - 1,
		.rivals = rivals_of(steer),
		.threaded = runner_of(steer)->threaded,
	};
}

/* Make the visits that are due. Returns the count of the next. */
static uint64_t pay_visits(struct steer *steer, uint64_t count)
{
	const struct watch *watch = steer->watch;
	struct runner *runner = runner_of(steer);
	const struct span *visit;

	while ((visit = spans_next(&watch->visits, steer->thread, runner->visited))) {
		if (visit->from > count)
			return visit->from;
		watch->visit(watch->data, visit, current(steer));
		runner->visited = visit->from + 1;
	}
	return DETPMU_FOREVER;
}

/* Decide whether to trace from @count. Returns how long that holds. */
static uint64_t set_tracing(struct steer *steer, uint64_t count)
{
	const struct watch *watch = steer->watch;
	const struct span *window = spans_next(&watch->windows, steer->thread, count);
	uint64_t end = leg_of(steer)->from;

	if (steer->tracing)
		steer->traced += count - steer->aimed_at;
	steer->tracing = false;
	if (watch->most && steer->traced >= watch->most)
		return DETPMU_FOREVER;

	if (runner_of(steer)->threaded || watch->apart)
		end += watch->head;
	if (window && window->from <= MAX(count, end))
		end = MAX(end, window->to);
	if (end <= count)
		return window ? window->from : DETPMU_FOREVER;
	steer->tracing = true;
	return watch->most ? MIN(end, count + watch->most - steer->traced) : end;
}

/* Go on with looking for a spin. Returns the count at which there is more to do. */
static uint64_t look_for_spin(struct steer *steer, uint64_t count)
{
	uint64_t from = leg_of(steer)->from;

	if (steer->looking && count >= steer->look + SPIN_TRACE) {
		steer->looking = false;
		steer->spins = spin_found(&steer->spin);
		if (steer->spins)
			return count;
		steer->look = count + MAX((count - from) * (LOOK_FACTOR - 1), FIRST_LOOK / 8);
	}
	if (steer->looking)
		return steer->look + SPIN_TRACE;
	if (leg_is_preempted(leg_of(steer)) || (!rivals_of(steer) && !steer->field.sleepers))
		return DETPMU_FOREVER;
	if (count < steer->look)
		return steer->look;

	steer->looking = true;
	steer->look = count;
	steer->spin = (struct spin){ 0 };
	return count + SPIN_TRACE;
}

/* Where the leg is to be preempted, as things stand. */
static uint64_t preemption(const struct steer *steer, uint64_t count)
{
	const struct leg *leg = leg_of(steer);
	uint64_t patience = MAX(leg->from + patience_of(runner_of(steer)), count + 1);

	if (leg_is_preempted(leg))
		return steer->until;
	if (!rivals_of(steer))
		return DETPMU_FOREVER;
	if (count >= leg->from + patience_of(runner_of(steer)) && count > steer->aimed_at)
		patience = count;
	return MIN(steer->until, patience);
}

static void aim(struct steer *steer, struct detpmu_turn *turn)
{
	const struct detpmu_summary *summary = detpmu_sched_summary(steer->field.sched);
	uint64_t count = current(steer)->count, until;

	if (summary->ticks >= steer->limits->ticks || summary->switches > steer->limits->switches) {
		if (steer->watch->trouble)
			steer->watch->trouble(steer->watch->data, steer->thread, current(steer));
		steer->run->verdict = VERDICT_BUDGET;
		detpmu_sched_halt(steer->field.sched);
		return;
	}
	until = MIN(preemption(steer, count), count + (steer->limits->ticks - summary->ticks));
	if (until <= count)
		steer->until = count;

	turn->until = pay_visits(steer, count);
	until = MIN(until, turn->until);
	turn->until = set_tracing(steer, count);
	until = MIN(until, turn->until);
	turn->until = until > count ? look_for_spin(steer, count) : until;
	turn->until = MIN(until, turn->until);
	turn->flags = steer->tracing || steer->looking ? DETPMU_TURN_TRACE : 0;
	if (turn->flags)
		code_enter(steer->code, current(steer));
	steer->aimed_at = count;
}

/* The next of the plan's legs that can be run. Sets @steer->until. */
static struct leg take_planned(struct steer *steer, uint32_t last)
{
	const struct legs *legs = &steer->plan->legs;
	struct field *field = &steer->field;

	while (steer->next_leg < legs->count) {
		uint64_t hold = steer->holds[steer->next_leg];
		struct leg leg = legs->at[steer->next_leg++];

		if (leg.thread & ANY_RIVAL(0))
			leg.thread = field_rival(field, last, leg.thread - ANY_RIVAL(0));
		if (!field_can_run(field, leg.thread))
			continue;
		if (detpmu_sched_thread(field->sched, leg.thread)->count < hold) {
			steer->until = hold;
			return leg;
		}
		if (leg_is_preempted(&leg))
			field_send_back(field, leg.thread);
		last = leg.thread;
	}
	return (struct leg){ .until = DETPMU_FOREVER };
}

/* For a leg that the plan does not have. */
static uint64_t next_change(const struct steer *steer, uint64_t count)
{
	const struct span *change = spans_next(&steer->plan->changes, steer->thread, count + 1);
	const struct manner *manner = &steer->plan->manner;
	uint64_t until = change ? change->from : DETPMU_FOREVER;

	if (manner->quantum)
		until = MIN(until, count + 1 + mix(manner->seed, count) % (2 * manner->quantum));
	return until;
}

static uint64_t first_look(const struct steer *steer)
{
	const struct field *field = &steer->field;
	size_t rounds = 2 * field->alive.count;

	if (!runner_of(steer)->spun)
		return FIRST_LOOK;
	/* If all are stuck, only a signal can help. Get to it, or to the budget, in few legs. */
	return field->stalls > rounds ?
	       (uint64_t)FIRST_LOOK << MIN(field->stalls - rounds, MOST_DOUBLINGS) : 0;
}

static void begin_leg(struct steer *steer, uint32_t fallback)
{
	struct legs *legs = &steer->run->legs;
	uint32_t last = legs->count ? list_last(legs)->thread : 0;
	struct leg leg = take_planned(steer, last);
	const struct detpmu_thread_info *info;

	if (legs->count == steer->watch->fresh_leg)
		steer->traced = 0;
	steer->planned = leg.thread;
	steer->thread = leg.thread ?: field_pick(&steer->field, last) ?: fallback;
	info = current(steer);
	if (!steer->planned)
		steer->until = next_change(steer, info->count);
	list_add(legs, {
		.thread = steer->thread,
		.until = leg.until,
		.from = info->count,
		.to = info->count,
		.early = info->standing == DETPMU_WAITING,
	});
	field_begin_leg(&steer->field, steer->thread);
	steer->look = info->count + first_look(steer);
	steer->looking = false;
	steer->spins = false;
	steer->aimed_at = info->count;
	steer->stretch.span.thread = 0;
}

static void choose(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	struct steer *steer = data;

	steer->field.sched = sched;
	field_update(&steer->field, 0);
	if (!steer->thread || !field_can_run(&steer->field, steer->thread))
		begin_leg(steer, turn->thread);
	turn->thread = steer->thread;
	turn_stretch(steer, current(steer)->count);
	aim(steer, turn);
}

static bool is_fatal_call(const struct detpmu_state *state)
{
	return state->u.call.nr == SYS_tgkill && state->u.call.args[2] == SIGABRT;
}

static bool has_able_sibling(const struct steer *steer)
{
	list_for_each(able, &steer->field.able) {
		if (detpmu_sched_thread(steer->field.sched, *able)->space == current(steer)->space)
			return true;
	}
	return false;
}

/* The preemptions that the manner makes at an incident. */
static bool gives_way(struct steer *steer, uint32_t incident, const struct detpmu_state *state)
{
	const struct manner *manner = &steer->plan->manner;
	struct runner *runner = runner_of(steer);

	if (steer->next_leg < steer->plan->legs.count || leg_is_preempted(leg_of(steer)) ||
	    current(steer)->count == leg_of(steer)->from)
		return false;
	if (incident == DETPMU_COMPANY)
		return manner->eager && field_outranked(&steer->field, steer->thread);
	if (incident != DETPMU_CALLING || state->u.call.nr != SYS_exit_group || !manner->linger ||
	    runner->lingered || !has_able_sibling(steer))
		return false;
	runner->lingered = true;
	runner->idle = true;
	return true;
}

static void revise(void *data, struct detpmu_sched *sched, uint32_t incident,
		   struct detpmu_turn *turn)
{
	struct steer *steer = data;
	const struct watch *watch = steer->watch;
	const struct detpmu_thread_info *info = detpmu_sched_thread(sched, steer->thread);
	const struct detpmu_state *state = detpmu_thread_state(info->handle);

	leg_of(steer)->to = info->count;
	if (watch->trouble &&
	    (incident == DETPMU_FAULTING || (incident == DETPMU_CALLING && is_fatal_call(state))))
		watch->trouble(watch->data, steer->thread, info);
	if (incident == DETPMU_COMPANY)
		field_update(&steer->field, steer->thread);
	if (incident != DETPMU_REACHED)
		turn_stretch(steer, info->count);

	/* A preemption that had nobody to give way to is void. */
	if (incident == DETPMU_COMPANY && !steer->planned && steer->until < info->count)
		steer->until = next_change(steer, info->count);
	if (gives_way(steer, incident, state))
		steer->until = info->count;
	aim(steer, turn);
}

static void end_leg(struct steer *steer, const struct detpmu_switch *change)
{
	const struct manner *manner = &steer->plan->manner;
	bool preempted = change->reason == DETPMU_PREEMPTED && !steer->spins;
	bool idle = steer->spins || change->reason == DETPMU_YIELDED;
	struct runner *runner = runner_of(steer);
	struct field *field = &steer->field;
	struct leg *leg = leg_of(steer);

	leg->until = preempted ? change->count : DETPMU_FOREVER;
	if (change->reason == DETPMU_EXITED)
		steer->run->lives.at[steer->thread].last_leg = steer->run->legs.count - 1;
	runner->overruns += leg->to - leg->from >= patience_of(runner);
	runner->idle |= idle;
	runner->spun = steer->spins;
	field->idle_legs = idle ? field->idle_legs + 1 : 0;
	if (steer->spins && !steer->spin.wrote && steer->look == leg->from + first_look(steer) &&
	    (steer->look == leg->from || field->stalls))
		field->stalls++;
	else
		field->stalls = 0;

	/* One that polls with short sleeps must not always be woken early. */
	if (preempted || idle ||
	    (manner->early && change->reason == DETPMU_BLOCKED &&
	     current(steer)->deadline_ns != DETPMU_FOREVER && mix(manner->seed, leg->to) % 2))
		field_send_back(field, steer->thread);
	steer->thread = 0;
}

static void switched(void *data, struct detpmu_sched *sched, const struct detpmu_switch *change)
{
	struct steer *steer = data;
	struct leg *leg;

	(void)sched;
	if (change->thread != steer->thread || change->reason == DETPMU_INPUT)
		return;
	field_update(&steer->field, steer->thread);
	leg = leg_of(steer);
	leg->to = change->count;
	leg->pc = change->pc;
	turn_stretch(steer, change->count);
	if (steer->tracing)
		steer->traced += change->count - steer->aimed_at;
	steer->tracing = false;

	if (change->reason == DETPMU_EXECUTED) {
		runner_of(steer)->threaded = false;
		runner_of(steer)->trail = (struct trail){ 0 };
		return;
	}
	/* A timer that is due ends the turn, and not the leg. */
	if (change->reason == DETPMU_PREEMPTED && !steer->spins &&
	    (change->count < steer->until || !rivals_of(steer))) {
		if (change->count >= steer->until) {
			leg->until = DETPMU_FOREVER;
			steer->until = DETPMU_FOREVER;
		}
		return;
	}
	end_leg(steer, change);
}

static void step(void *data, struct detpmu_sched *sched, uint32_t thread,
		 const struct detpmu_step *logged)
{
	const struct detpmu_thread_info *info = detpmu_sched_thread(sched, thread);
	struct steer *steer = data;
	struct operand operand;
	enum owner owner;

	if (thread != steer->thread || logged->flags & DETPMU_SAMPLE_MOVED)
		return;
	owner = code_at(steer->code, logged->regs.pc, &operand);
	if (steer->looking)
		spin_step(&steer->spin, &logged->regs, &operand);
	if (steer->tracing) {
		struct access access = {
			.thread = thread,
			.space = info->space,
			.leg = steer->stretch.leg,
			.contested = steer->stretch.rivals,
		};

		trace_step(&steer->run->accesses, &runner_of(steer)->trail, access, logged,
			   &operand, owner);
	}
}

const struct detpmu_policy steer_policy = {
	.choose = choose,
	.revise = revise,
	.switched = switched,
	.step = step,
};

static uint64_t *find_holds(const struct legs *legs)
{
	uint64_t *holds = allocated(calloc(legs->count + 1, sizeof(*holds)));
	struct table next = { 0 };

	/* The table has each count inverted, so that none reads as DETPMU_FOREVER. */
	for (size_t i = legs->count; i--;) {
		uint64_t *inverted = table_at(&next, legs->at[i].thread);

		if (leg_is_preempted(&legs->at[i]))
			*inverted = ~legs->at[i].until;
		holds[i] = ~*inverted;
	}
	table_free(&next);
	return holds;
}

struct steer *steer_open(const struct plan *plan, const struct watch *watch,
			 const struct limits *limits, struct run *run)
{
	struct steer *steer = allocated(malloc(sizeof(*steer)));

	*run = (struct run){ .manner = plan->manner };
	*steer = (struct steer){
		.plan = plan,
		.watch = watch,
		.limits = limits,
		.run = run,
		.field = { .manner = &plan->manner, .run = run, .early_ns = limits->early_ns },
		.code = code_open(),
		.holds = find_holds(&plan->legs),
	};
	return steer;
}

void steer_close(struct steer *steer)
{
	field_free(&steer->field);
	code_close(steer->code);
	free(steer->holds);
	free(steer);
}
