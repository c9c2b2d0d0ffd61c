// SPDX-License-Identifier: MIT
/* A run from its opening to its close, and what happens between two turns. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine.h"
#include "errors.h"
#include "lease.h"

bool sched_renew_epoll(struct detpmu_sched *sched)
{
	struct epoll_event halt = { .events = EPOLLIN };

	sched->epoll = epoll_create1(EPOLL_CLOEXEC);
	return sched->epoll >= 0 && !epoll_ctl(sched->epoll, EPOLL_CTL_ADD, sched->halt_fd, &halt);
}

int detpmu_sched_open(const struct detpmu_sched_config *config, struct detpmu_sched **sched)
{
	return sched_debug_open(config, NULL, sched);
}

int sched_debug_open(const struct detpmu_sched_config *config,
		     const struct sched_debugger *debugger, struct detpmu_sched **sched)
{
	static const struct detpmu_policy no_policy;
	struct detpmu_sched_config whole;
	struct detpmu_sched *made;

	if (is_null(config) || is_null(sched) || sched_take_config(config, &whole))
		return -EINVAL;
	if (!detpmu_lease_begin(config->session))
		return fail_because(-EBUSY, "the session has a run already; close that, or open another session");
	made = calloc(1, sizeof(*made));
	if (!made) {
		detpmu_lease_end(config->session);
		return -ENOMEM;
	}
	made->config = whole;
	made->ring_steps = detpmu_lease_steps(config->session);
	made->config.policy = config->policy ?: &no_policy;
	made->replaying = config->replay;
	made->setting = sched_whole_setting(config->setting ?:
					    detpmu_schedule_setting(config->replay));
	STAILQ_INIT(&made->short_queues);
	made->child = -1;
	made->cpu_lock = -1;
	made->debugger = debugger;
	made->halt_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	getrlimit(RLIMIT_NOFILE, &made->files);
	*sched = made;

	if (!sched_renew_epoll(made))
		sched_fail(made, "prepare to wait for threads", -errno);
	else
		sched_start(made);
	return 0;
}

/* The thread that the policy wants, or NULL if it is not to be had. */
static struct thread *ask_policy(struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	struct thread *thread;

	if (sched->leaving)
		sched_replay_left(sched);
	sched_repeat_signals(sched);
	sched_pass_signals(sched);
	sched_admit_overdue(sched);
	sched_idle(sched);
	if (sched_is_over(sched) || !sched->alive)
		return NULL;

	turn->thread = detpmu_sched_runnable(sched, 0);
	sched->config.policy->choose(sched->config.data, sched, turn);
	thread = sched_find(sched, turn->thread);
	if (!thread || thread->info.standing == DETPMU_GONE) {
		sched_refuse_choice(sched, turn->thread);
		return NULL;
	}
	if (sched_fast_forward(thread))
		return thread;
	/* Otherwise a timer on the way has ended it. */
	if (thread->info.standing != DETPMU_GONE)
		sched_refuse_choice(sched, turn->thread);
	return NULL;
}

static struct thread *ask_schedule(struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	struct thread *thread = sched_replay_next(sched);

	if (thread && !sched_is_over(sched) && (sched->config.flags & DETPMU_SCHED_WATCH)) {
		turn->thread = thread->id;
		sched->config.policy->choose(sched->config.data, sched, turn);
	}
	return thread;
}

static uint32_t ending_of(uint32_t outcome)
{
	if (outcome == DETPMU_ENDED)
		return DETPMU_ENDING_FINISHED;
	return outcome == DETPMU_DEADLOCKED ? DETPMU_ENDING_DEADLOCK : DETPMU_ENDING_STOPPED;
}

/* What comes to light only at the end overrules how the program fared. */
static void check_confinement(struct detpmu_sched *sched)
{
	uint32_t outcome = sched->outcome;

	if (outcome == DETPMU_ENDED || outcome == DETPMU_DEADLOCKED || outcome == DETPMU_DIVERGED ||
	    (outcome == DETPMU_HALTED && !sched->config.replay))
		sched->outcome = DETPMU_UNDER_WAY;
	sched_network_check(sched);
	sched_confine_check_room(sched);
	sched->outcome = sched->outcome ?: outcome;
	if (sched_has_used_addresses(sched) && sched_has_own_network(sched) &&
	    !sched_has_inputs(sched) &&
	    !(sched->setting.flags & DETPMU_SETTING_PRIVATE_NETWORK))
		sched_add_advice(sched, "if the recording had traffic from outside, add --share net");
	if (sched_machine_advice(sched->pinned))
		sched_add_advice(sched, sched_machine_advice(sched->pinned));
	if (!sched_sorts_directories(&sched->setting))
		sched_add_advice(sched, "the recording had no private world, so try --share all");
}

static void check_ending(struct detpmu_sched *sched, const char *doing, int err)
{
	if (err && sched->outcome != DETPMU_FAILED) {
		sched->outcome = DETPMU_UNDER_WAY;
		sched_fail(sched, doing, err);
	}
}

static void take_turn(struct thread *thread, struct detpmu_turn *turn)
{
	uint64_t count = thread->info.count;

	if (!sched_check_flags(thread->sched, turn, "choose"))
		return;
	sched_take_turn(thread, turn);
	sched_check_progress(thread, turn, count);
}

static void run_to_end(struct detpmu_sched *sched)
{
	struct detpmu_inputs *inputs = sched->config.record_inputs;

	if (sched->snapshot)
		sched_snapshot_play(sched);
	while (!sched_is_over(sched) && sched->alive) {
		struct detpmu_turn turn = { .until = DETPMU_FOREVER };
		struct thread *thread;

		sched_fire_next(sched, sched_now(sched));
		thread = sched->replaying ? ask_schedule(sched, &turn) : ask_policy(sched, &turn);
		if (thread && !sched_is_over(sched))
			take_turn(thread, &turn);
	}
	if (!sched->outcome && sched->replaying)
		sched_replay_end(sched);
	sched_end(sched, DETPMU_ENDED, "the program has ended");
	sched_add_advice(sched, sched_files_end(sched));
	sched_name_cause(sched);
	if (sched->config.sandbox)
		check_confinement(sched);

	sched_store_call_digests(sched);
	if (inputs)
		check_ending(sched, "write the schedule's inputs", inputs->end(inputs));
	if (sched->config.record)
		check_ending(sched, "write the schedule",
			     detpmu_writer_end(sched->config.record, ending_of(sched->outcome),
					       sched->summary.status));
}

uint32_t detpmu_sched_run(struct detpmu_sched *sched)
{
	if (is_null(sched))
		return DETPMU_FAILED;
	if (!sched_is_in_hook(sched, __func__) && !sched->outcome) {
		sched->running = true;
		run_to_end(sched);
		sched->running = false;
	}
	return sched->outcome;
}

void detpmu_sched_halt(struct detpmu_sched *sched)
{
	const struct thread *thread;
	int saved = errno;

	if (is_null(sched))
		return;
	thread = sched->current;
	sched->halting = true;
	eventfd_write(sched->halt_fd, 1);
	if (thread && thread->info.handle)
		detpmu_thread_interrupt(thread->info.handle);
	errno = saved;
}

void detpmu_sched_halt_at(struct detpmu_sched *sched, uint32_t thread, uint64_t count)
{
	if (is_null(sched))
		return;
	sched->halt_thread = thread;
	sched->halt_count = count;
}

void detpmu_sched_close(struct detpmu_sched *sched)
{
	struct detpmu_session *session;

	if (!sched || sched_is_in_hook(sched, __func__))
		return;
	session = sched->config.session;
	/* All at once, so that none runs on because another has gone. */
	for (size_t i = 0; i < sched->threads.count; i++)
		sched_kill(sched->threads.at[i]);
	if (sched->snapshot)
		sched_snapshot_end(sched);
	for (size_t i = 0; i < sched->threads.count; i++)
		sched_release(sched->threads.at[i]);
	if (sched->checkpointing)
		sched_checkpointing_close(sched);
	if (sched->child > 0) {
		while (waitpid(sched->child, NULL, 0) < 0 && errno == EINTR)
			;
		while (detpmu_session_settle(session) == -EINTR)
			;
	}
	sched->exits = (struct detpmu_exits){ .size = sizeof(sched->exits) };
	detpmu_session_set_exits(session, &sched->exits);
	setrlimit(RLIMIT_NOFILE, &sched->files);
	sched_free(sched);
	detpmu_lease_end(session);
}

void sched_free(struct detpmu_sched *sched)
{
	sched_planner_close(sched->planner);
	sched_wait_queues_close(sched);
	sched_files_close(sched->pinned);
	sched_pinned_close(sched->pinned);
	sched_network_close(sched->network);
	sched_descriptors_close(sched);
	sched_inputs_close(sched);
	close(sched->loopback.echo - 1);
	sched_leave_cpu(sched);
	close(sched->epoll);
	close(sched->halt_fd);
	list_for_each(thread, &sched->threads)
		free(*thread);
	list_for_each(warning, &sched->warnings)
		free(*warning);
	free(sched->threads.at);
	free(sched->warnings.at);
	free(sched->woken.at);
	free(sched->contenders.at);
	free(sched->ipc_objects.at);
	sched_close_terminals(sched);
	free(sched->timers.at);
	free(sched->queue.slots);
	free(sched);
}

const char *detpmu_sched_message(const struct detpmu_sched *sched)
{
	return is_null(sched) ? detpmu_strerror(-EINVAL) : sched->message;
}
