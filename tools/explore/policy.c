// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "course.h"
#include "custom.h"
#include "debuginfo.h"
#include "policy.h"
#include "runq.h"
#include "spin.h"
#include "table.h"
#include "util.h"
#include "walk.h"

/* Ticks into a slice at which we look whether it spins. Each later look is that much further. */
#define FIRST_LOOK	16384
#define LOOK_FACTOR	16
/* Once others wait, no more of the ticks before that put a look off. */
#define LONGEST_LEAD	(1ULL << 18)
#define MOST_DOUBLINGS	16
/* A slice that keeps others waiting for this many ticks is preempted. It doubles each time. */
#define PATIENCE	(1ULL << 26)
#define MOST_STRETCHES	(1 << 20)
/* An access this close to the stack pointer is taken for one to a local variable. */
#define BELOW_STACK	512
#define ABOVE_STACK	4096

struct policy {
	const struct plan *plan;
	const struct course *course;	/* NULL once it has been left */
	const struct watch *watch;
	const struct limits *limits;
	struct run *run;
	struct runq runq;
	struct code *code;
	struct walk *walk;	/* or NULL */
	struct custom *custom;	/* likewise */

	size_t next_slice;	/* of the plan */
	uint64_t *holds;	/* for each of its slices, the next preemption of that thread */
	uint64_t traced;	/* ticks so far */
	bool wakes_early;	/* the next slice of the course does */

	/* The slice that is under way, which is the run's last. */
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

static const struct detpmu_thread_info *current(const struct policy *policy)
{
	return detpmu_sched_thread(policy->runq.sched, policy->thread);
}

static struct task *task_of(const struct policy *policy)
{
	return &policy->runq.tasks.at[policy->thread];
}

static struct slice *slice_of(const struct policy *policy)
{
	return list_last(&policy->run->slices);
}

static size_t rivals_of(const struct policy *policy)
{
	return policy->runq.able.count - runq_can_run(&policy->runq, policy->thread);
}

static uint64_t patience_of(const struct task *task)
{
	return PATIENCE << MIN(task->overruns, MOST_DOUBLINGS);
}

static uint16_t frame_of(const struct detpmu_regs *regs)
{
	return regs->r[register_stack_pointer] % FRAME_MODULUS;
}

static uint64_t anchor_of(const struct policy *policy)
{
	const struct detpmu_regs *regs;

	if (current(policy)->standing == DETPMU_GONE)
		return 0;
	regs = &detpmu_thread_state(current(policy)->handle)->regs;
	return mix(current(policy)->count ? regs->pc : policy->thread, frame_of(regs));
}

/* End one stretch at @count, and begin the next. */
static void turn_stretch(struct policy *policy, uint64_t count, uint64_t anchor)
{
	struct stretch *stretch = &policy->stretch;

	policy->run->contested |= rivals_of(policy) || policy->runq.sleepers;
	stretch->span.to = count;
	if (stretch->span.thread && !stretch->rivals)
		slice_of(policy)->alone = count;
	if (stretch->span.thread && count > stretch->span.from &&
	    policy->run->stretches.count < MOST_STRETCHES)
		list_add(&policy->run->stretches, *stretch);
	*stretch = (struct stretch){
		.span = { .thread = policy->thread, .from = count },
		.anchor = anchor,
		.slice = policy->run->slices.count - 1,
		.rivals = rivals_of(policy),
		.threaded = task_of(policy)->threaded,
	};
	if (policy->walk && anchor)
		walk_anchor(policy->walk, stretch);
}

/* Make the visits that are due. Returns the count of the next. */
static uint64_t pay_visits(struct policy *policy, uint64_t count)
{
	const struct watch *watch = policy->watch;
	struct task *task = task_of(policy);
	const struct span *visit;

	while ((visit = spans_next(&watch->visits, policy->thread, task->visited))) {
		if (visit->from > count)
			return visit->from;
		if (++policy->run->visits > policy->run->visits_before)
			watch->visit(watch->data, visit, current(policy));
		task->visited = visit->from + 1;
	}
	return DETPMU_FOREVER;
}

static void end_tracing(struct policy *policy, uint64_t count)
{
	if (policy->tracing)
		policy->traced += count - policy->aimed_at;
	policy->tracing = false;
}

/* Decide whether to trace from @count. Returns how long that holds. */
static uint64_t set_tracing(struct policy *policy, uint64_t count)
{
	const struct watch *watch = policy->watch;
	const struct span *window = spans_next(&watch->windows, policy->thread, count);
	uint64_t end = slice_of(policy)->from;

	end_tracing(policy, count);
	if ((watch->most && policy->traced >= watch->most) || policy->run->effects.unknown)
		return DETPMU_FOREVER;

	if (task_of(policy)->threaded || (watch->apart && policy->run->forked))
		end = policy->walk ? walk_reach(policy->walk, policy->thread) : end + watch->head;
	if (window && window->from <= MAX(count, end))
		end = MAX(end, window->to);
	if (end <= count)
		return window ? window->from : DETPMU_FOREVER;
	policy->tracing = true;
	return watch->most ? MIN(end, count + watch->most - policy->traced) : end;
}

/* Go on with looking for a spin. Returns the count at which there is more to do. */
static uint64_t look_for_spin(struct policy *policy, uint64_t count)
{
	const struct slice *slice = slice_of(policy);
	uint64_t from = slice->from;

	if (rivals_of(policy) && slice->alone - from > LONGEST_LEAD)
		from = slice->alone - LONGEST_LEAD;
	if (policy->looking && count >= policy->look + SPIN_TRACE) {
		policy->looking = false;
		policy->spins = spin_found(&policy->spin);
		if (policy->spins)
			return count;
		policy->look = count + MAX((count - from) * (LOOK_FACTOR - 1), FIRST_LOOK / 8);
	}
	if (policy->looking)
		return policy->look + SPIN_TRACE;
	if (slice_is_preempted(slice) || (!rivals_of(policy) && !policy->runq.sleepers))
		return DETPMU_FOREVER;
	if (count < policy->look)
		return policy->look;

	policy->looking = true;
	policy->look = count;
	policy->spin = (struct spin){ 0 };
	return count + SPIN_TRACE;
}

/* Where the slice is to be preempted, as things stand. */
static uint64_t preemption(const struct policy *policy, uint64_t count)
{
	const struct slice *slice = slice_of(policy);
	uint64_t patience = MAX(slice->alone + patience_of(task_of(policy)), count + 1);

	if (slice_is_preempted(slice))
		return policy->until;
	if (!rivals_of(policy))
		return DETPMU_FOREVER;
	if (count >= slice->alone + patience_of(task_of(policy)) && count > policy->aimed_at)
		patience = count;
	return MIN(policy->until, patience);
}

/* Whether the walk says where this slice ends. */
static bool is_walking(const struct policy *policy)
{
	return policy->walk && rivals_of(policy) && !slice_is_preempted(slice_of(policy)) &&
	       policy->next_slice == policy->plan->slices.count;
}

static void leave_course(struct policy *policy)
{
	policy->course = NULL;
	detpmu_sched_leave_schedule(policy->runq.sched);
}

/* The count at which the slice parts from that of the course, or DETPMU_FOREVER. */
static uint64_t parting(const struct policy *policy)
{
	const struct slice *recorded = &policy->course->slices.at[policy->run->slices.count - 1];

	if (policy->until < recorded->to)
		return policy->until;
	if (slice_of(policy)->until == recorded->until)
		return DETPMU_FOREVER;
	return MIN(policy->until, recorded->until);
}

static void aim(struct policy *policy, struct detpmu_turn *turn)
{
	const struct detpmu_summary *summary = detpmu_sched_summary(policy->runq.sched);
	uint64_t count = current(policy)->count, until;

	if (summary->ticks >= policy->limits->ticks ||
	    summary->switches > policy->limits->switches) {
		if (policy->watch->trouble)
			policy->watch->trouble(policy->watch->data, policy->thread,
					       current(policy));
		policy->run->verdict = VERDICT_BUDGET;
		detpmu_sched_halt(policy->runq.sched);
		return;
	}
	if (policy->course && count >= parting(policy))
		leave_course(policy);
	if (policy->custom)
		policy->until = custom_until(policy->custom, rivals_of(policy));
	until = policy->course ? parting(policy) : preemption(policy, count);
	until = MIN(until, count + (policy->limits->ticks - summary->ticks));
	if (until <= count)
		policy->until = count;

	if (is_walking(policy)) {
		turn->until = walk_next_stop(policy->walk, policy->thread, count);
		until = MIN(until, turn->until);
	}
	turn->until = pay_visits(policy, count);
	until = MIN(until, turn->until);
	turn->until = set_tracing(policy, count);
	until = MIN(until, turn->until);
	if (policy->watch->effects && policy->run->threaded && !policy->tracing)
		policy->run->effects.unknown = true;
	turn->until = until > count && !policy->course ? look_for_spin(policy, count) : until;
	turn->until = MIN(until, turn->until);
	turn->flags = policy->tracing || policy->looking ? DETPMU_TURN_TRACE : 0;
	if (policy->custom && custom_traces(policy->custom))
		turn->flags = DETPMU_TURN_TRACE;
	if (turn->flags)
		code_enter(policy->code, current(policy));
	policy->aimed_at = count;
}

/* The next of the plan's slices that can be run. Sets @policy->until. */
static struct slice take_planned(struct policy *policy, uint32_t last)
{
	const struct slices *slices = &policy->plan->slices;
	struct runq *runq = &policy->runq;

	while (policy->next_slice < slices->count) {
		uint64_t hold = policy->holds[policy->next_slice];
		struct slice slice = slices->at[policy->next_slice++];

		if (slice.thread & ANY_RIVAL(0))
			slice.thread = runq_rival(runq, last, slice.thread - ANY_RIVAL(0));
		if (!runq_can_run(runq, slice.thread))
			continue;
		if (detpmu_sched_thread(runq->sched, slice.thread)->count < hold) {
			policy->until = hold;
			return slice;
		}
		if (slice_is_preempted(&slice))
			runq_send_back(runq, slice.thread);
		last = slice.thread;
	}
	return (struct slice){ .until = DETPMU_FOREVER };
}

/* On the course, the plan's next slice is known to be of the thread that the schedule names. */
static struct slice take_recorded(struct policy *policy)
{
	if (policy->next_slice == policy->plan->slices.count)
		return (struct slice){ .until = DETPMU_FOREVER };
	policy->until = policy->holds[policy->next_slice];
	return policy->plan->slices.at[policy->next_slice++];
}

/* For a slice that the plan does not have. */
static uint64_t next_change(const struct policy *policy, uint64_t count)
{
	const struct span *change = spans_next(&policy->plan->changes, policy->thread, count + 1);
	const struct params *params = &policy->plan->params;
	uint64_t until = change ? change->from : DETPMU_FOREVER;

	if (params->quantum)
		until = MIN(until, count + 1 + mix(params->seed, count) % (2 * params->quantum));
	return until;
}

static uint64_t first_look(const struct policy *policy)
{
	const struct runq *runq = &policy->runq;
	size_t rounds = 2 * runq->alive.count;

	if (!task_of(policy)->spun)
		return FIRST_LOOK;
	/* If all are stuck, only a signal can help. Get to it, or to the budget, in few slices. */
	return runq->stalls > rounds ?
	       (uint64_t)FIRST_LOOK << MIN(runq->stalls - rounds, MOST_DOUBLINGS) : 0;
}

static uint32_t pick(struct policy *policy, uint32_t last, uint32_t fallback)
{
	uint32_t drawn = policy->walk ? walk_pick(policy->walk) : 0;

	if (policy->custom)
		drawn = custom_pick(policy->custom, fallback);
	return drawn ?: runq_pick(&policy->runq, last) ?: fallback;
}

static void begin_slice(struct policy *policy, uint32_t fallback)
{
	struct slices *slices = &policy->run->slices;
	uint32_t last = slices->count ? list_last(slices)->thread : 0;
	struct slice slice = policy->course ? take_recorded(policy) : take_planned(policy, last);
	const struct detpmu_thread_info *info;

	if (slices->count == policy->watch->fresh_slice)
		policy->traced = 0;
	policy->planned = slice.thread;
	policy->thread = policy->course ? fallback : slice.thread ?: pick(policy, last, fallback);
	info = current(policy);
	if (!policy->planned)
		policy->until = next_change(policy, info->count);
	list_add(slices, {
		.thread = policy->thread,
		.until = slice.until,
		.from = info->count,
		.to = info->count,
		.alone = info->count,
		.rivals = runq_rivals(&policy->runq, policy->thread),
		.early = policy->course ? policy->wakes_early : info->standing == DETPMU_WAITING,
	});
	runq_begin_slice(&policy->runq, policy->thread);
	policy->look = info->count + first_look(policy);
	policy->looking = false;
	policy->spins = false;
	policy->aimed_at = info->count;
	policy->stretch.span.thread = 0;
}

static void choose(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	struct policy *policy = data;
	uint64_t anchor = 0;

	policy->runq.sched = sched;
	runq_update(&policy->runq, 0);
	if (!policy->thread || (!policy->course && !runq_can_run(&policy->runq, policy->thread))) {
		begin_slice(policy, turn->thread);
		anchor = task_of(policy)->preempted ? 0 : anchor_of(policy);
	}
	turn->thread = policy->thread;
	turn_stretch(policy, current(policy)->count, anchor);
	aim(policy, turn);
}

static bool is_fatal_call(const struct detpmu_state *state)
{
	return state->u.call.nr == SYS_tgkill && state->u.call.args[2] == SIGABRT;
}

static bool has_able_sibling(const struct policy *policy)
{
	list_for_each(able, &policy->runq.able) {
		if (detpmu_sched_thread(policy->runq.sched, *able)->space == current(policy)->space)
			return true;
	}
	return false;
}

/* The preemptions that the params make at an incident. */
static bool gives_way(struct policy *policy, uint32_t incident, const struct detpmu_state *state)
{
	const struct params *params = &policy->plan->params;
	struct task *task = task_of(policy);

	if (policy->next_slice < policy->plan->slices.count ||
	    slice_is_preempted(slice_of(policy)) ||
	    current(policy)->count == slice_of(policy)->from)
		return false;
	if (incident == DETPMU_COMPANY)
		return params->eager && runq_outranked(&policy->runq, policy->thread);
	if (incident != DETPMU_CALLING || state->u.call.nr != SYS_exit_group || !params->linger ||
	    task->lingered || !has_able_sibling(policy))
		return false;
	task->lingered = true;
	task->idle = true;
	return true;
}

static struct effect effect_at(const struct policy *policy, uint64_t count)
{
	return (struct effect){
		.count = count,
		.slice = policy->stretch.slice,
		.rivals = runq_rivals(&policy->runq, policy->thread),
		.thread = policy->thread,
	};
}

static void note_company(struct policy *policy)
{
	struct effect call = effect_at(policy, current(policy)->count - 1);
	struct run *run = policy->run;
	size_t known = run->lives.count;

	runq_update(&policy->runq, policy->thread);
	for (size_t i = known; policy->watch->effects && i < run->lives.count; i++)
		effects_of_clone(&run->effects, call, run->lives.at[i].descriptor);
}

/* Tell the walk what the thread is about to do. */
static void show_next(struct policy *policy, const struct detpmu_state *state)
{
	struct access next = {
		.count = current(policy)->count,
		.thread = policy->thread,
		.space = current(policy)->space,
		.frame = frame_of(&state->regs),
	};
	struct operand operand;
	enum owner owner;

	code_enter(policy->code, current(policy));
	owner = code_at(policy->code, state->regs.pc, &operand);
	next.site = trace_site(&task_of(policy)->trail, state->regs.pc, owner);
	next.address = operand_address(&operand, &state->regs);
	next.size = operand.size;
	next.touch = operand.touch;
	next.shared = policy->run->forked && operand.size &&
		      code_is_shared(policy->code, &next.address);
	walk_stand(policy->walk, &next, state->position.clock == DETPMU_CLOCK_BRANCHES);
}

static void revise(void *data, struct detpmu_sched *sched, uint32_t incident,
		   struct detpmu_turn *turn)
{
	struct policy *policy = data;
	const struct watch *watch = policy->watch;
	const struct detpmu_thread_info *info = detpmu_sched_thread(sched, policy->thread);
	const struct detpmu_state *state = detpmu_thread_state(info->handle);

	slice_of(policy)->to = info->count;
	if (incident == DETPMU_FAULTING)
		policy->run->fault = state->regs.pc;
	if (watch->trouble &&
	    (incident == DETPMU_FAULTING || (incident == DETPMU_CALLING && is_fatal_call(state))))
		watch->trouble(watch->data, policy->thread, info);
	if (incident == DETPMU_COMPANY)
		note_company(policy);
	if (incident != DETPMU_REACHED)
		turn_stretch(policy, info->count, anchor_of(policy));
	else if (policy->walk)
		show_next(policy, state);

	/* A preemption that had nobody to give way to is void. */
	if (incident == DETPMU_COMPANY && !policy->planned && policy->until < info->count)
		policy->until = next_change(policy, info->count);
	if (gives_way(policy, incident, state) ||
	    (incident == DETPMU_REACHED && is_walking(policy) &&
	     info->count > slice_of(policy)->from && walk_preempts(policy->walk, policy->thread)))
		policy->until = info->count;
	if (policy->custom && incident != DETPMU_REACHED)
		custom_revise(policy->custom, incident);
	aim(policy, turn);
}

static void end_slice(struct policy *policy, const struct detpmu_switch *change)
{
	const struct params *params = &policy->plan->params;
	bool preempted = change->reason == DETPMU_PREEMPTED && !policy->spins;
	bool idle = policy->spins || change->reason == DETPMU_YIELDED;
	struct task *task = task_of(policy);
	struct runq *runq = &policy->runq;
	struct slice *slice = slice_of(policy);

	slice->until = preempted ? change->count : DETPMU_FOREVER;
	if (change->reason == DETPMU_EXITED)
		policy->run->lives.at[policy->thread].last_slice = policy->run->slices.count - 1;
	task->overruns += slice->to - slice->alone >= patience_of(task);
	task->idle |= idle;
	policy->run->idled |= idle;
	task->spun = policy->spins;
	task->preempted = preempted;
	runq->preemptions += preempted;
	runq->idle_slices = idle ? runq->idle_slices + 1 : 0;
	if (policy->spins && !policy->spin.wrote &&
	    policy->look == slice->from + first_look(policy) &&
	    (policy->look == slice->from || runq->stalls))
		runq->stalls++;
	else
		runq->stalls = 0;

	/* One that polls with short sleeps must not always be woken early. */
	if (preempted || idle ||
	    (params->early && change->reason == DETPMU_BLOCKED &&
	     current(policy)->deadline_ns != DETPMU_FOREVER && mix(params->seed, slice->to) % 2))
		runq_send_back(runq, policy->thread);
	if (policy->custom)
		custom_end_slice(policy->custom, change);
	policy->thread = 0;
}

/* A turn on the course has ended. If its slice has too, see whether the plan has the next. */
static void follow_course(struct policy *policy, const struct detpmu_switch *change)
{
	const struct slices *recorded = &policy->course->slices, *planned = &policy->plan->slices;
	size_t next = policy->run->slices.count;
	struct detpmu_sched *sched = policy->runq.sched;
	const struct detpmu_thread_info *info;

	if (detpmu_sched_summary(sched)->switches < policy->course->ends.at[next - 1])
		return;
	policy->spins = change->reason == DETPMU_PREEMPTED &&
			!slice_is_preempted(&recorded->at[next - 1]);
	end_slice(policy, change);
	slice_of(policy)->until = recorded->at[next - 1].until;
	if (next == recorded->count)
		return;
	info = detpmu_sched_thread(sched, recorded->at[next].thread);
	policy->wakes_early = info && info->standing == DETPMU_WAITING &&
			      runq_can_run(&policy->runq, recorded->at[next].thread) &&
			      detpmu_sched_nr_runnable(sched);
	if (next >= planned->count || planned->at[next].thread != recorded->at[next].thread)
		leave_course(policy);
}

static void switched(void *data, struct detpmu_sched *sched, const struct detpmu_switch *change)
{
	struct policy *policy = data;
	struct slice *slice;

	policy->runq.sched = sched;
	if (policy->course && course_is_open(policy->course) &&
	    detpmu_sched_summary(sched)->switches == policy->course->switches)
		leave_course(policy);
	if (change->thread != policy->thread || change->reason == DETPMU_INPUT)
		return;
	runq_update(&policy->runq, policy->thread);
	slice = slice_of(policy);
	slice->to = change->count;
	slice->pc = change->pc;
	turn_stretch(policy, change->count, 0);
	end_tracing(policy, change->count);

	if (change->reason == DETPMU_EXECUTED) {
		task_of(policy)->threaded = false;
		task_of(policy)->trail = (struct trail){ 0 };
	}
	if (policy->course) {
		follow_course(policy, change);
		return;
	}
	if (change->reason == DETPMU_EXECUTED)
		return;
	/* A timer that is due ends the turn, and not the slice. */
	if (change->reason == DETPMU_PREEMPTED && !policy->spins &&
	    (change->count < policy->until || !rivals_of(policy))) {
		if (change->count >= policy->until) {
			slice->until = DETPMU_FOREVER;
			policy->until = DETPMU_FOREVER;
		}
		return;
	}
	end_slice(policy, change);
}

static void add_access(struct policy *policy, const struct detpmu_step *logged,
		       const struct operand *operand, enum owner owner)
{
	uint64_t height = operand_address(operand, &logged->regs) -
			  logged->regs.r[register_stack_pointer];
	struct access access = {
		.thread = policy->thread,
		.space = current(policy)->space,
		.slice = policy->stretch.slice,
		.frame = frame_of(&logged->regs),
		.contested = policy->stretch.rivals,
		.on_stack = height + BELOW_STACK < BELOW_STACK + ABOVE_STACK,
	};
	struct accesses *accesses = &policy->run->accesses;
	size_t before = accesses->count;

	trace_step(accesses, &task_of(policy)->trail, access, logged, operand, owner);
	if (accesses->count > before && policy->run->forked && !access.on_stack &&
	    operand->touch != TOUCH_SYSCALL)
		list_last(accesses)->shared = code_is_shared(policy->code,
							     &list_last(accesses)->address);
}

static void add_effects(struct policy *policy, const struct detpmu_step *logged,
			const struct operand *operand)
{
	struct effects *effects = &policy->run->effects;

	/* On the branch clock, most instructions have no position before them. */
	effects->unknown |= logged->position.clock != DETPMU_CLOCK_INSTRUCTIONS;
	effects_of_step(effects, effect_at(policy, logged->position.count), &logged->regs, operand);
}

static void step(void *data, struct detpmu_sched *sched, uint32_t thread,
		 const struct detpmu_step *logged)
{
	struct policy *policy = data;
	struct operand operand;
	enum owner owner;

	(void)sched;
	if (thread != policy->thread || logged->flags & DETPMU_SAMPLE_MOVED)
		return;
	owner = code_at(policy->code, logged->regs.pc, &operand);
	if (policy->custom)
		custom_step(policy->custom, logged, &operand);
	if (policy->looking)
		spin_step(&policy->spin, &logged->regs, &operand);
	if (policy->tracing && policy->watch->effects)
		add_effects(policy, logged, &operand);
	else if (policy->tracing)
		add_access(policy, logged, &operand, owner);
}

const struct detpmu_policy plan_policy = {
	.choose = choose,
	.revise = revise,
	.switched = switched,
	.step = step,
};

/* Whether the slice under way has ended as the plan said, and nothing looks into the next ones. */
static bool runs_unwatched(const struct policy *policy)
{
	const struct watch *watch = policy->watch;

	return !policy->course && !policy->walk && !watch->windows.count && !watch->head &&
	       !watch->visits.count && policy->planned && slice_is_preempted(slice_of(policy)) &&
	       current(policy)->count == policy->until;
}

/* Only slices from one preemption to the next. The cursor counts them. */
bool policy_foresee(void *data, struct detpmu_sched *sched, uint64_t *cursor,
		    struct detpmu_turn *turn)
{
	const struct detpmu_summary *summary = detpmu_sched_summary(sched);
	const struct policy *policy = data;
	size_t next = policy->next_slice + *cursor;
	const struct detpmu_thread_info *info;
	const struct slice *slice;

	if ((!*cursor && !runs_unwatched(policy)) || next >= policy->plan->slices.count)
		return false;
	slice = &policy->plan->slices.at[next];
	info = detpmu_sched_thread(sched, slice->thread);
	if (!info || !slice_is_preempted(slice) || slice->thread == summary->last_thread ||
	    (slice->thread != policy->thread && !policy->runq.tasks.at[slice->thread].preempted))
		return false;
	++*cursor;
	turn->thread = slice->thread;
	turn->until = slice->until;
	return info->count < slice->until && summary->switches + 1 < policy->limits->switches &&
	       summary->ticks + (slice->until - info->count) < policy->limits->ticks;
}

static uint64_t *find_holds(const struct slices *slices)
{
	uint64_t *holds = allocated(calloc(slices->count + 1, sizeof(*holds)));
	struct table next = { 0 };

	/* The table has each count inverted, so that none reads as DETPMU_FOREVER. */
	for (size_t i = slices->count; i--;) {
		uint64_t *inverted = table_at(&next, slices->at[i].thread);

		if (slice_is_preempted(&slices->at[i]))
			*inverted = ~slices->at[i].until;
		holds[i] = ~*inverted;
	}
	table_free(&next);
	return holds;
}

struct policy *policy_open(const struct plan *plan, const struct course *course,
			   const struct watch *watch, const struct limits *limits, struct run *run)
{
	struct policy *policy = allocated(malloc(sizeof(*policy)));

	*run = (struct run){ .params = plan->params };
	*policy = (struct policy){
		.plan = plan,
		.course = course && course->slices.count ? course : NULL,
		.watch = watch,
		.limits = limits,
		.run = run,
		.runq = { .params = &plan->params, .run = run, .early_ns = limits->early_ns },
		.code = code_open(),
		.holds = find_holds(&plan->slices),
	};
	if (plan->walk)
		policy->walk = walk_open(plan->walk, &policy->runq);
	if (plan->custom)
		policy->custom = custom_open(plan->custom, &policy->runq);
	return policy;
}

bool policy_follows(const struct policy *policy)
{
	return policy->course;
}

void policy_close(struct policy *policy)
{
	custom_close(policy->custom);
	runq_free(&policy->runq);
	walk_close(policy->walk);
	code_close(policy->code);
	free(policy->holds);
	free(policy);
}
