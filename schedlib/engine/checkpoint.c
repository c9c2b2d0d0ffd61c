// SPDX-License-Identifier: MIT
/* Taking and restoring a debugger's checkpoints, and knowing when they no longer hold. */
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "checkpoint.h"

_Static_assert(SCHED_CHECKPOINT_SLOTS <= NR_TEMPLATE_PIDS, "each has a pid");

struct checkpointing {
	struct call_table table;
	struct tasks tasks;
	struct pipes pipes;
	int requests[2];	/* our end and init's, or -1 */
	int stand_in;		/* a pidfd, or -1 */
	char lasting[96];	/* what the program has done that rules out any more */
	bool is_restored;
};

struct sched_checkpoint {
	struct template template;	/* its run is NULL */
	struct detpmu_thread *handle;	/* of that */
	struct saved_threads threads;
	pid_t next_pid;
	uint64_t peak_kib, bytes;
};

void sched_checkpointing_open(struct detpmu_sched *sched)
{
	const struct detpmu_sandbox *sandbox = sched->config.sandbox;
	struct checkpointing *made;

	if (!sandbox || *sandbox->shares || !sched_closes_table(&sched->setting))
		return;
	made = sched_alloc(sched, sizeof(*made));
	if (!made || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, made->requests)) {
		free(made);
		return;
	}
	made->stand_in = -1;
	call_table_fill(&made->table, sched);
	tasks_watch_calls(made->table.checked);
	sched_watch_calls(sched, made->table.checked);
	sched->checkpointing = made;
	sched->init_requests = made->requests[1] + 1;
}

void sched_checkpointing_launched(struct detpmu_sched *sched)
{
	struct checkpointing *state = sched->checkpointing;

	close(state->requests[1]);
	state->requests[1] = -1;
	state->stand_in = (int)syscall(SYS_pidfd_open, sched->child, 0);
}

/* Init ends, and the templates with it. In a fork of ours the stand-in is no child. */
void sched_checkpointing_close(struct detpmu_sched *sched)
{
	struct checkpointing *state = sched->checkpointing;
	struct pollfd end = { .fd = state->stand_in, .events = POLLIN };

	shutdown(state->requests[0], SHUT_RDWR);
	while (end.fd >= 0 && poll(&end, 1, -1) < 0 && errno == EINTR)
		;
	close(state->requests[0]);
	close(state->requests[1]);
	close(state->stand_in);
	free(state->tasks.list.at);
	free(state->pipes.refilled.at);
	free(state);
	sched->checkpointing = NULL;
}

struct pipes *checkpoint_pipes(const struct detpmu_sched *sched)
{
	return &sched->checkpointing->pipes;
}

static const char *lasting_effect(struct checkpointing *state, struct thread *thread,
				  const struct call *call, struct effect *effect)
{
	call_effect(&state->table, NULL, thread, call, effect);
	if (!state->table.kinds[call->nr] || effect->scope == SCOPE_RUN ||
	    effect->scope == SCOPE_FORK)
		return effect->does;
	return tasks_note_call(&state->tasks, thread, call);
}

void sched_checkpointing_on_call(struct thread *thread, const struct call *call)
{
	static const struct descriptors any = { .stands_for_all = true };
	struct detpmu_sched *sched = thread->sched;
	struct checkpointing *state = sched->checkpointing;
	const char *lasting = NULL;
	struct effect effect;

	call_effect(&state->table, &any, thread, call, &effect);
	if (effect.scope >= SCOPE_WORLD)
		sched->debugger->spoilt();
	if (effect.scope == SCOPE_FORK && state->is_restored)
		sched_end(sched, DETPMU_AGAIN, "the program %s, which could tell a fork apart",
			  effect.does);
	if (!pipes_note_call(&state->pipes, thread, call))
		sched_end(sched, DETPMU_AGAIN, "the program fills a pipe that has been made anew");
	if (thread->process == sched->root && !*state->lasting)
		lasting = lasting_effect(state, thread, call, &effect);
	if (lasting)
		snprintf(state->lasting, sizeof(state->lasting), "%s", lasting);
}

void sched_checkpointing_on_sleep(struct thread *thread, const struct call *sleep)
{
	struct checkpointing *state = thread->sched->checkpointing;

	if (thread->process == thread->sched->root && !*state->lasting)
		tasks_note_sleep(&state->tasks, thread, sleep);
}

static const char *find_obstacle(struct detpmu_sched *sched, struct thread *thread)
{
	if (*sched->checkpointing->lasting)
		return sched->checkpointing->lasting;
	if (!sched->root || sched->root->threads != sched->alive || sched->unscheduled ||
	    sched_call(thread, SYS_waitid, P_ALL, 0, 0, WEXITED | WNOHANG | WNOWAIT | __WALL) !=
	    -ECHILD)
		return "has more than one process";
	if (sched->stops_expected)
		return "stops or traces threads";
	if (sched->terminals.count || sched->pinned->timerfds)
		return "has a terminal of its own, or a timerfd";
	if (sched->root->loading || sched->root->space->generated.nr_open)
		return "is loading code";
	return NULL;
}

static uint64_t status_of(pid_t tid, const char *key)
{
	uint64_t value = 0;

	sched_task_status(tid, key, 10, &value);
	return value;
}

/* If it came to share no page with the run. What has been saved so far is in our own heap. */
static const char *check_room(struct sched_checkpoint *made, pid_t tid, uint64_t room)
{
	made->bytes = (status_of(tid, "RssAnon:") + status_of(getpid(), "RssAnon:")) << 10;
	return made->bytes > room ? "is too large for the memory that checkpoints may take" : NULL;
}

static const char *make_template(struct sched_checkpoint *made, struct thread *thread, pid_t pid)
{
	int requests = thread->sched->checkpointing->requests[0];
	struct thread copy;

	made->next_pid = sched_next_pid(requests);
	if (made->next_pid < 0 || sched_set_next_pid(requests, pid))
		return "runs where kernel.ns_last_pid cannot be set";
	made->handle = template_clone(thread, CLONE_PARENT | SIGCHLD, 0, pid);
	errno = sched_set_next_pid(requests, made->next_pid);
	if (errno)
		sched_fail(thread->sched, "pin the next process id", -errno);
	if (!made->handle)
		return "cannot be forked";
	copy = thread_with_handle(thread, made->handle);
	return descriptors_close_own(&made->template.descriptors, &copy) ? NULL :
									   "cannot be forked";
}

static const char *take(struct sched_checkpoint *made, struct detpmu_sched *sched, pid_t pid,
			uint64_t room)
{
	struct thread thread = thread_with_handle(sched->current, sched->current->info.handle);
	struct template *template = &made->template;
	pid_t tid = thread.state->tid;
	int highest = 0;
	const char *obstacle = find_obstacle(sched, &thread) ?: check_room(made, tid, room) ?:
			       descriptors_check(&thread, &highest) ?:
			       threads_save(&made->threads, &sched->checkpointing->tasks, sched);

	if (obstacle)
		return obstacle;
	template->regs = thread.state->regs;
	template->descriptors.highest = (int)status_of(tid, "FDSize:") - 1;
	made->peak_kib = status_of(tid, "VmPeak:");
	return template_save_files(template, &thread) ?: check_room(made, tid, room) ?:
	       make_template(made, &thread, pid);
}

const char *sched_checkpoint_take(struct detpmu_sched *sched, unsigned int slot, uint64_t *room,
				  struct sched_checkpoint **checkpoint)
{
	struct sched_checkpoint *made;
	const char *obstacle;

	if (!sched->checkpointing)
		return "shares real files, or has a schedule of version 1";
	made = calloc(1, sizeof(*made));
	if (!made)
		return "is too large to be copied";
	obstacle = take(made, sched, TEMPLATE_PID - (pid_t)slot, *room);
	if (obstacle) {
		if (made->handle)
			sched_checkpoint_drop(sched, slot);
		sched_checkpoint_free(made);
		return obstacle;
	}
	*room -= made->bytes;
	*checkpoint = made;
	return NULL;
}

void sched_checkpoint_free(struct sched_checkpoint *checkpoint)
{
	detpmu_thread_close(checkpoint->handle);
	template_free(&checkpoint->template);
	free(checkpoint->threads.list.at);
	free(checkpoint);
}

void sched_checkpoint_drop(struct detpmu_sched *sched, unsigned int slot)
{
	sched_reap_pid(sched->checkpointing->requests[0], TEMPLATE_PID - (pid_t)slot);
}

void sched_checkpoint_keep(struct detpmu_sched *sched)
{
	list_for_each(thread, &sched->threads) {
		detpmu_thread_close((*thread)->info.handle);
		(*thread)->info.handle = NULL;
	}
	close(sched->epoll);
}

void sched_checkpoint_make_way(struct detpmu_sched *sched)
{
	list_for_each(thread, &sched->threads)
		sched_kill(*thread);
	sched_await_ends(sched);
}

bool sched_checkpoint_restore(struct detpmu_sched *sched, struct sched_checkpoint *checkpoint)
{
	struct checkpointing *state = sched->checkpointing;
	const struct template *template = &checkpoint->template;
	struct thread model;

	if (detpmu_thread_inherit(checkpoint->handle))
		return false;
	model = thread_with_handle(sched->current, checkpoint->handle);
	state->is_restored = true;
	sched->root->peak_kib = MAX(sched->root->peak_kib, checkpoint->peak_kib);
	sched_watch_calls(sched, state->table.checked);
	if (!sched_renew_epoll(sched) || saved_store_restore(template->store) ||
	    !descriptors_rewind(&template->descriptors) ||
	    !memory_restore(&template->memory, &model) ||
	    !threads_rebuild(&checkpoint->threads, template, &model, state->requests[0]) ||
	    sched_set_next_pid(state->requests[0], checkpoint->next_pid))
		return false;
	list_for_each(thread, &sched->threads) {
		if ((*thread)->process)
			sched_listen_to(*thread);
	}
	return !sched->outcome;
}
