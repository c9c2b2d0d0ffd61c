// SPDX-License-Identifier: MIT
/* What a caller or its policy can get wrong, each with its name. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "engine.h"
#include "errors.h"

/* One such turn does no harm, and may come from a drawn length of zero. */
#define MAX_EMPTY_TURNS	64

static const char *policy_flaw(const struct detpmu_sched_config *config)
{
	const struct detpmu_policy *policy = config->policy;
	const struct detpmu_slices *slices = config->data;
	bool needs_quantum;

	if (!policy || !policy->choose) {
		if (config->replay && !(config->flags & DETPMU_SCHED_WATCH))
			return NULL;
		return "config->policy needs a choose(); only a replay that is not watched does without";
	}
	needs_quantum = policy->choose == detpmu_policy_random.choose ||
			policy->choose == detpmu_policy_round_robin.choose;
	if (!slices && (needs_quantum || policy->choose == detpmu_policy_timed.choose))
		return "a built-in policy needs a struct detpmu_slices as config->data";
	if (needs_quantum && !slices->quantum)
		return "this built-in policy needs a quantum of at least one tick";
	return NULL;
}

static const char *replay_flaw(const struct detpmu_sched_config *config)
{
	if (config->setting)
		return "give config->setting or config->replay, not both: a schedule has its own setting";
	if (!sched_schedule_is_sound(config->replay))
		return "config->replay is a schedule that failed to open";
	if (!config->journal && !sched_schedule_is_unread(config->replay))
		return "config->replay has been read from; rewind its file, and open it anew";
	if (config->inputs && !config->inputs->next)
		return "config->inputs must come from detpmu_inputs_open()";
	return NULL;
}

static const char *fresh_run_flaw(const struct detpmu_sched_config *config)
{
	struct detpmu_setting setting;

	if (!config->setting)
		return "config->setting must say what to run, unless config->replay does";
	if (config->journal || config->inputs)
		return "config->journal and config->inputs are only for a replay";
	if (config->setting->size < SETTING_LEAST_SIZE)
		return sched_setting_flaw(config->setting);
	setting = sched_whole_setting(config->setting);
	setting.clock = detpmu_session_clock(config->session);
	if (!setting.envp)
		return "setting->envp is NULL; give environ, or a list that is empty";
	return sched_setting_flaw(&setting);
}

static const char *config_flaw(const struct detpmu_sched_config *config)
{
	if (config->size < offsetof(struct detpmu_sched_config, sandbox))
		return "config->size is too small; give it the structure's sizeof";
	if (config->flags & ~(DETPMU_SCHED_MARGIN | DETPMU_SCHED_STDIO | DETPMU_SCHED_KEEP_KINDS |
			      DETPMU_SCHED_WATCH | DETPMU_SCHED_PLAN))
		return "config->flags has a bit that is no DETPMU_SCHED_*";
	if (!config->session)
		return "config->session is NULL";
	if (config->margin && !(config->flags & DETPMU_SCHED_MARGIN))
		return "config->margin needs DETPMU_SCHED_MARGIN";
	if ((config->stdio[0] || config->stdio[1] || config->stdio[2]) &&
	    !(config->flags & DETPMU_SCHED_STDIO))
		return "config->stdio needs DETPMU_SCHED_STDIO";
	if (config->record_inputs && !config->record_inputs->add)
		return "config->record_inputs must come from detpmu_inputs_create()";
	return (config->replay ? replay_flaw(config) : fresh_run_flaw(config)) ?:
	       policy_flaw(config);
}

int sched_take_config(const struct detpmu_sched_config *config, struct detpmu_sched_config *whole)
{
	const char *flaw;

	memset(whole, 0, sizeof(*whole));
	memcpy(whole, config, MIN(config->size, sizeof(*whole)));
	flaw = config_flaw(whole);
	return flaw ? misuse(flaw) : 0;
}

void sched_refuse_choice(struct detpmu_sched *sched, uint32_t id)
{
	const struct thread *thread = sched_find(sched, id);
	const char *why = "it waits, and no timer would wake it";

	if (!thread)
		why = "there is no such thread, and the first is number 2";
	else if (thread->info.standing == DETPMU_GONE)
		why = "it has exited";
	sched_end(sched, DETPMU_FAILED,
		  "the policy chose thread %u, which cannot run: %s; take one from detpmu_sched_runnable()",
		  id, why);
}

bool sched_check_flags(struct detpmu_sched *sched, const struct detpmu_turn *turn, const char *hook)
{
	uint32_t unknown = turn->flags & ~(DETPMU_TURN_INEXACT | DETPMU_TURN_TRACE);

	if (unknown)
		sched_end(sched, DETPMU_FAILED,
			  "the policy's %s() set %#x in turn->flags, which is no DETPMU_TURN_*",
			  hook, unknown);
	else if ((turn->flags & DETPMU_TURN_TRACE) && sched->ring_steps < TRACE_TICKS)
		sched_end(sched, DETPMU_FAILED,
			  "DETPMU_TURN_TRACE needs a ring of %d steps; call detpmu_session_sample() with DETPMU_SAMPLING_STEPS before detpmu_sched_open()",
			  TRACE_TICKS);
	else
		return true;
	return false;
}

void sched_check_revision(struct detpmu_sched *sched, const struct detpmu_turn *turn,
			  uint32_t chosen)
{
	if (turn->thread != chosen)
		sched_end(sched, DETPMU_FAILED,
			  "the policy's revise() changed turn->thread from %u to %u; end the turn by turn->until, and name the next in choose()",
			  chosen, turn->thread);
	sched_check_flags(sched, turn, "revise");
}

void sched_check_progress(struct thread *thread, const struct detpmu_turn *turn, uint64_t count)
{
	if (thread->sched->replaying || thread->info.count > count || turn->until > count)
		thread->empty_turns = 0;
	else if (++thread->empty_turns == MAX_EMPTY_TURNS)
		sched_end(thread->sched, DETPMU_FAILED,
			  "the policy keeps giving thread %u a turn until %" PRIu64
			  ", but its count is %" PRIu64
			  " already; turn->until is a position, so add the turn's length to that count",
			  thread->id, turn->until, count);
}

bool sched_is_in_hook(struct detpmu_sched *sched, const char *function)
{
	if (sched->running)
		sched_end(sched, DETPMU_FAILED,
			  "%s() was called from a hook of its own run; use detpmu_sched_halt() there",
			  function);
	return sched->running;
}
