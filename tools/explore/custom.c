// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "custom.h"

#define SYMBOL		"detpmu_strategy"
#define BEFORE_ARGUMENT	".so:"

struct custom {
	const struct detpmu_strategy *strategy;
	const struct runq *runq;
	void *data;

	struct detpmu_turn turn;	/* its thread is zero if the slice is not the strategy's */
	uint64_t from;
	uint64_t reached;		/* the last end that it was told of */
};

char *custom_path(const char *option)
{
	const char *suffix = strstr(option, BEFORE_ARGUMENT);
	int length = (int)(suffix ? suffix - option + strlen(BEFORE_ARGUMENT) - 1 : strlen(option));
	char *path;

	/* With no slash, the loader would search its own directories. */
	if (asprintf(&path, "%s%.*s", *option == '/' || *option == '.' ? "" : "./", length,
		     option) < 0)
		die("out of memory");
	return path;
}

void custom_load(const char *option, struct custom_plan *plan)
{
	const char *suffix = strstr(option, BEFORE_ARGUMENT);
	const char *argument = suffix ? suffix + strlen(BEFORE_ARGUMENT) : "";
	char *path = custom_path(option);
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

	if (!library)
		die("cannot load the policy: %s; build it with \"cc -shared -fPIC\"", dlerror());
	plan->strategy = dlsym(library, SYMBOL);
	plan->trial.argument = argument;
	if (!plan->strategy)
		die("%s does not define " SYMBOL "; see <detpmu-strategy.h>", path);
	if (plan->strategy->size != sizeof(*plan->strategy))
		die("the size in the " SYMBOL " of %s is %" PRIu32 ", not %zu; give it the structure's sizeof, and build it with this release's header",
		    path, plan->strategy->size, sizeof(*plan->strategy));
	if (!plan->strategy->policy.choose)
		die("the " SYMBOL " of %s has no policy.choose; add one", path);
	free(path);
}

struct custom *custom_open(const struct custom_plan *plan, const struct runq *runq)
{
	struct custom *custom = allocated(malloc(sizeof(*custom)));

	*custom = (struct custom){ .strategy = plan->strategy, .runq = runq };
	if (plan->strategy->begin)
		custom->data = plan->strategy->begin(&plan->trial);
	return custom;
}

static uint32_t verdict_of(const struct run *run)
{
	if (run->verdict == VERDICT_VOID)
		return DETPMU_TRIAL_VOID;
	return run_failed(run) ? DETPMU_TRIAL_FAILED : DETPMU_TRIAL_PASSED;
}

void custom_close(struct custom *custom)
{
	if (custom && custom->strategy->end)
		custom->strategy->end(custom->data, verdict_of(custom->runq->run));
	free(custom);
}

static void check_kind(const struct detpmu_turn *turn, const char *hook)
{
	if ((turn->flags & ~DETPMU_TURN_TRACE) || turn->real_ns)
		die("the policy's %s() set turn->real_ns, or a flag other than DETPMU_TURN_TRACE; a finding has to repeat, so end turns by turn->until alone",
		    hook);
}

uint32_t custom_pick(struct custom *custom, uint32_t first)
{
	struct detpmu_sched *sched = custom->runq->sched;
	struct detpmu_turn turn = { .thread = first, .until = DETPMU_FOREVER };
	const struct detpmu_thread_info *info;

	/* A hang that only an unfair schedule has would be no finding. */
	if (runq_is_unfair(custom->runq))
		return 0;
	custom->strategy->policy.choose(custom->data, sched, &turn);
	check_kind(&turn, "choose");
	info = detpmu_sched_thread(sched, turn.thread);
	if (!runq_can_run(custom->runq, turn.thread)) {
		/* It sleeps for longer than --wake-early. */
		if (info && info->standing == DETPMU_WAITING && info->deadline_ns != DETPMU_FOREVER)
			return 0;
		die("the policy chose thread %" PRIu32 ", which cannot run; take one from detpmu_sched_runnable()",
		    turn.thread);
	}
	if (turn.until <= info->count)
		die("the policy gave thread %" PRIu32 " a turn until %" PRIu64 ", but its count is %" PRIu64 " already; turn->until is a position, so add the turn's length to that count",
		    turn.thread, turn.until, info->count);
	custom->turn = turn;
	custom->from = info->count;
	custom->reached = DETPMU_FOREVER;
	return turn.thread;
}

void custom_revise(struct custom *custom, uint32_t incident)
{
	uint32_t thread = custom->turn.thread;

	if (!thread || !custom->strategy->policy.revise)
		return;
	custom->strategy->policy.revise(custom->data, custom->runq->sched, incident, &custom->turn);
	check_kind(&custom->turn, "revise");
	if (custom->turn.thread != thread)
		die("the policy's revise() changed turn->thread; end the turn by turn->until, and name the next thread in choose()");
}

uint64_t custom_until(struct custom *custom, bool has_rivals)
{
	const struct detpmu_turn *turn = &custom->turn;

	if (!turn->thread)
		return DETPMU_FOREVER;
	if (has_rivals && turn->until != custom->reached &&
	    detpmu_sched_thread(custom->runq->sched, turn->thread)->count >= turn->until) {
		custom->reached = turn->until;
		custom_revise(custom, DETPMU_REACHED);
	}
	return MAX(turn->until, custom->from + 1);
}

bool custom_traces(const struct custom *custom)
{
	const struct run *run = custom->runq->run;

	return custom->turn.flags && (run->threaded || run->forked);
}

void custom_step(struct custom *custom, const struct detpmu_step *step,
		 const struct operand *operand)
{
	const struct detpmu_strategy *strategy = custom->strategy;
	struct detpmu_access access = {
		.thread = custom->turn.thread,
		.size = operand->size,
		.count = step->position.count,
		.pc = step->regs.pc,
		.address = operand_address(operand, &step->regs),
		.reads = operand->touch != TOUCH_WRITE,
		.writes = operand->touch != TOUCH_READ,
		.atomic = operand->touch == TOUCH_ATOMIC,
	};

	if (!custom_traces(custom))
		return;
	if (strategy->policy.step)
		strategy->policy.step(custom->data, custom->runq->sched, access.thread, step);
	if (strategy->access && operand->touch >= TOUCH_READ && operand->touch <= TOUCH_ATOMIC)
		strategy->access(custom->data, &access);
}

void custom_end_slice(struct custom *custom, const struct detpmu_switch *change)
{
	custom->turn = (struct detpmu_turn){ 0 };
	if (custom->strategy->policy.switched)
		custom->strategy->policy.switched(custom->data, custom->runq->sched, change);
}
