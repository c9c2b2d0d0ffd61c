// SPDX-License-Identifier: MIT
/*
 * Saving the threads of a process, and making them again in a fork of it.
 *
 * Each is cloned under its old id, and makes the calls that give it what it had. One that stood
 * before a call is caught there anew, and those that slept go to sleep again in their old order.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/prctl.h>
#ifdef __x86_64__
#include <asm/prctl.h>
#endif

#include "checkpoint.h"

#define THREAD_FLAGS \
	(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM)
#define NAME_SIZE	16
#define WORD_BITS	(8 * sizeof(long))

struct saved_thread {
	struct thread *thread;
	struct task task;
	struct detpmu_state state;	/* if it sleeps, from before its call */
	struct detpmu_vectors vectors;
	struct call sleep;		/* that it is in; or only the result that has woken it */
	unsigned long robust_list;
	size_t robust_size;
	char name[NAME_SIZE];
};

struct thread thread_with_handle(const struct thread *thread, struct detpmu_thread *handle)
{
	return (struct thread){
		.info.handle = handle,
		.state = detpmu_thread_state(handle),
		.sched = thread->sched,
		.process = thread->process,
		.id = thread->id,
	};
}

static bool sleeps(const struct thread *thread)
{
	return thread->info.standing == DETPMU_WAITING;
}

/* Such a call has done nothing so far. */
static bool can_sleep_again(const struct call *sleep)
{
	static const long calls[] = {
		SYS_pause, SYS_rt_sigsuspend, SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6,
#ifdef SYS_ppoll_time64
		SYS_ppoll_time64, SYS_pselect6_time64,
#endif
#ifdef SYS__newselect
		SYS__newselect,
#endif
	};
	int command = (int)sleep->args[1] & FUTEX_CMD_MASK;

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		if (sleep->nr == calls[i])
			return true;
	}
	return sched_is_sigwait(sleep->nr) ||
	       (is_futex(sleep->nr) && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET));
}

static const char *save_sleep(struct saved_thread *saved)
{
	const struct thread *thread = saved->thread;
	const struct detpmu_state *state = thread->state;

	saved->state = saved->task.at_call;
	saved->sleep = sched_call_of(state);
	if (thread->arrived || (thread->wait.outside && !sched_has_inputs(thread->sched)))
		return "waits for input that no recording has stored";
	if (state->reason != DETPMU_EXIT_BLOCKED || (state->flags & DETPMU_STATE_STOPPED) ||
	    state->position.count != saved->state.position.count || saved->task.is_requeued ||
	    !can_sleep_again(&saved->sleep))
		return "has a thread in a wait that cannot be begun again";
	return NULL;
}

static const char *save_stop(struct saved_thread *saved)
{
	const struct thread *thread = saved->thread;
	const struct detpmu_state *state = thread->state;
	bool is_plain = state->flags & DETPMU_STATE_PARKED;

	saved->state = *state;
	saved->sleep.result = (long)state->u.call.result;
	if (thread->wait.is_restored)
		saved->sleep.result = thread->wait.sleep.result;
	else if (thread->woken)
		is_plain &= !(state->flags & DETPMU_STATE_SIGNALLED) &&
			    (state->reason == DETPMU_EXIT_WOKEN ||
			     state->reason == DETPMU_EXIT_RETURNED) &&
			    (thread->in_call || !sched_restarts(saved->sleep.result));
	else if (!thread->in_call)
		is_plain &= !thread->inside && !thread->skips && !thread->retries;
	return is_plain ? NULL : "has a thread that is being signalled";
}

static bool read_name(pid_t tid, char name[NAME_SIZE])
{
	char path[32];
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/comm", tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	length = read(fd, name, NAME_SIZE);
	close(fd);
	if (length > 0)
		name[length - 1] = '\0';
	return length > 0;
}

static const char *save_thread(struct saved_thread *saved)
{
	struct thread *thread = saved->thread;
	pid_t tid = thread->state->tid;
	struct signal_sets signals = sched_signal_sets(tid);

	if (signals.own || signals.shared)
		return "has a signal pending";
	if (!saved->task.has_mask || !(sleeps(thread) || (thread->woken && thread->in_call)))
		saved->task.mask = signals.blocked;
	if (!read_name(tid, saved->name) || !sched_read_vectors(thread, &saved->vectors) ||
	    syscall(SYS_get_robust_list, tid, &saved->robust_list, &saved->robust_size))
		return "cannot be looked into";
	return sleeps(thread) ? save_sleep(saved) : save_stop(saved);
}

static int by_tid(const void *left, const void *right)
{
	const struct saved_thread *a = left, *b = right;

	return COMPARE(a->state.own_tid, b->state.own_tid);
}

const char *threads_save(struct saved_threads *saved, struct tasks *tasks,
			 struct detpmu_sched *sched)
{
	list_for_each(thread, &sched->threads) {
		struct saved_thread *added = NULL;
		const struct task *task;
		const char *obstacle;

		if (!(*thread)->process)
			continue;
		task = task_of(tasks, *thread);
		if (task)
			added = list_try_add(&saved->list, { .thread = *thread, .task = *task });
		obstacle = added ? save_thread(added) : "is too large to be copied";
		if (obstacle)
			return obstacle;
	}
	list_sort(&saved->list, by_tid);
	return saved->list.at[0].state.own_tid == PROGRAM_PID ? NULL : "has lost its first thread";
}

static bool clone_thread(const struct saved_thread *saved, struct thread *parent,
			 unsigned long flags, int requests)
{
	struct thread *thread = saved->thread;
	pid_t tid = saved->state.own_tid;

	if (sched_set_next_pid(requests, tid))
		return false;
	thread->info.handle = template_clone(parent, flags, saved->task.tid_address, tid);
	if (thread->info.handle)
		thread->state = detpmu_thread_state(thread->info.handle);
	return thread->info.handle;
}

static bool set_mask(struct thread *thread, uint64_t mask)
{
	unsigned long words[sizeof(mask) / sizeof(long)];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = mask >> i * WORD_BITS;
	return !sched_call(thread, SYS_rt_sigprocmask, SIG_SETMASK,
			   sched_scratch(thread, words, sizeof(words)), 0, sizeof(words));
}

/* Elsewhere the thread pointer is a register like any other. */
static bool set_segments(struct thread *thread, const struct detpmu_regs *regs)
{
#ifdef __x86_64__
	const __u64 *now = thread->state->regs.r, *wanted = regs->r;

	return (now[DETPMU_X86_FS_BASE] == wanted[DETPMU_X86_FS_BASE] ||
		!sched_call(thread, SYS_arch_prctl, ARCH_SET_FS, wanted[DETPMU_X86_FS_BASE])) &&
	       (now[DETPMU_X86_GS_BASE] == wanted[DETPMU_X86_GS_BASE] ||
		!sched_call(thread, SYS_arch_prctl, ARCH_SET_GS, wanted[DETPMU_X86_GS_BASE]));
#else
	return true;
#endif
}

/* Its stack pointer must not be on the signal stack that it has inherited. */
static bool rebuild_task(const struct saved_thread *saved, struct thread *thread)
{
	const stack_t *altstack = &saved->task.altstack;

	return !detpmu_thread_set_regs(thread->info.handle, &(struct detpmu_regs){ 0 }) &&
	       !sched_call(thread, SYS_sigaltstack,
			   sched_scratch(thread, altstack, sizeof(*altstack))) &&
	       !sched_call(thread, SYS_prctl, PR_SET_NAME,
			   sched_scratch(thread, saved->name, sizeof(saved->name))) &&
	       !sched_call(thread, SYS_set_robust_list, saved->robust_list, saved->robust_size) &&
	       set_mask(thread, saved->task.mask) && set_segments(thread, &saved->state.regs);
}

/* Leaves one that sleeps before its call. */
static bool rebuild_thread(const struct saved_thread *saved, unsigned long stack)
{
	struct thread *thread = saved->thread;
	struct detpmu_thread *handle = thread->info.handle;
	struct thread own = thread_with_handle(thread, handle);

	if (!rebuild_task(saved, &own) || !sched_load_vectors(&own, &saved->vectors, stack) ||
	    detpmu_thread_set_state(handle, &saved->state))
		return false;
	/* Its last stop is then a plain return, as that of a thread that has woken is. */
	if (!thread->in_call && !sleeps(thread))
		return sched_call(&own, SYS_getpid) == PROGRAM_PID;

	thread->wait.is_restored = thread->woken;
	if (thread->woken)
		thread->wait.sleep.result = saved->sleep.result;
	return sched_run_on(&own) == DETPMU_EXIT_SYSCALL &&
	       !detpmu_thread_set_state(handle, &saved->state);
}

static bool begin_sleep(const struct saved_thread *saved)
{
	struct thread own = thread_with_handle(saved->thread, saved->thread->info.handle);

	return (saved->thread->in_call ? sched_detour(&own, saved->sleep.nr, saved->sleep.args, 0) :
					 sched_run_on(&own)) == DETPMU_EXIT_BLOCKED;
}

/* For as long as that takes, its futex or the scratch page has what it had then. */
static bool sleep_again(const struct saved_thread *saved, struct thread *parked)
{
	unsigned long address = saved->sleep.args[0];
	uint32_t expected = saved->sleep.args[2];
	const void *then = &saved->task.polled;
	size_t size = sizeof(struct pollfd);
	struct pollfd now;

	if (is_futex(saved->sleep.nr)) {
		then = &expected;
		size = sizeof(expected);
	} else if (!address || address != parked->process->space->scratch) {
		return begin_sleep(saved);
	}
	if (sched_read(parked, address, &now, size))
		return false;
	if (!memcmp(&now, then, size))
		return begin_sleep(saved);
	return !sched_write(parked, address, then, size) && begin_sleep(saved) &&
	       !sched_write(parked, address, &now, size);
}

static int by_order(const void *left, const void *right)
{
	const struct saved_thread *a = left, *b = right;

	return COMPARE(a->task.order, b->task.order);
}

static bool make_threads(const struct saved_threads *saved, const struct template *template,
			 struct thread *leader, int requests)
{
	list_for_each(each, &saved->list) {
		if (each != saved->list.at && !clone_thread(each, leader, THREAD_FLAGS, requests))
			return false;
	}
	list_for_each(each, &saved->list) {
		if (!rebuild_thread(each, template->regs.r[STACK_POINTER]))
			return false;
	}
	return true;
}

bool threads_rebuild(struct saved_threads *saved, const struct template *template,
		     struct thread *model, int requests)
{
	struct detpmu_sched *sched = model->sched;
	struct thread leader;
	struct borrowed_page page;

	if (!clone_thread(saved->list.at, model, CLONE_PARENT | SIGCHLD, requests))
		return false;
	leader = thread_with_handle(model, saved->list.at[0].thread->info.handle);
	sched->summary.pid = leader.state->pid;
	sched->root->pid = leader.state->pid;
	if (!template_rebuild_files(template, &leader) ||
	    !template_borrow_page(template, &leader, &page) ||
	    !make_threads(saved, template, &leader, requests) ||
	    !template_return_page(&leader, &page))
		return false;

	list_sort(&saved->list, by_order);
	list_for_each(each, &saved->list) {
		if (sleeps(each->thread) && !sleep_again(each, sched->current))
			return false;
	}
	return true;
}
