// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "control.h"
#include "debug.h"
#include "util.h"

#define QUEUE_CAPACITY	128
/* A queue costs about as much as so many planned stops save. */
#define WORTH_A_QUEUE	8
#define MAX_QUEUES	64
/* No planned stop waits longer than this to be seen. */
#define LOOK_MS		100

struct loop {
	struct tree *tree;
	struct program program;
	int epoll;
	size_t live;
	size_t queues;
	int64_t look_ms;	/* when the queues are next looked at */
	int64_t deadline_ms;	/* for what an interrupted program left behind, or zero */
	bool killing;		/* the deadline has passed */

	LIST_HEAD(, tree_thread) threads;
};

static _Noreturn void cannot_follow(const struct loop *loop, int error)
{
	const char *fix = "";

	if (error == EMFILE)
		fix = "; each takes a descriptor, so raise the hard limit (ulimit -Hn)";
	else if (error == ENOMEM)
		fix = "; each takes a mapping, so free memory or raise vm.max_map_count";
	else if (error == ENOSPC)
		fix = "; raise fs.epoll.max_user_watches";
	die("cannot follow more than %zu threads at once: %s%s", loop->live, strerror(error), fix);
}

static void watch(struct loop *loop, int fd, void *owner)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = owner };

	if (epoll_ctl(loop->epoll, EPOLL_CTL_ADD, fd, &event))
		cannot_follow(loop, errno);
}

static struct tree_thread *follow(struct loop *loop, struct detpmu_thread *handle)
{
	struct tree_thread *thread = allocated(calloc(1, sizeof(*thread)));

	thread->handle = handle;
	thread->target = DETPMU_FOREVER;
	thread->state = detpmu_thread_state(handle);
	watch(loop, detpmu_thread_fd(handle), thread);
	LIST_INSERT_HEAD(&loop->threads, thread, link);
	loop->live++;
	loop->tree->threads++;
	return thread;
}

static void forget(struct loop *loop, struct tree_thread *thread)
{
	epoll_ctl(loop->epoll, EPOLL_CTL_DEL, detpmu_thread_fd(thread->handle), NULL);
	loop->queues -= !!thread->queue;
	detpmu_queue_close(thread->queue);
	detpmu_thread_close(thread->handle);
	LIST_REMOVE(thread, link);
	loop->live--;
	free(thread);
}

static void kill_process(const struct tree_thread *thread)
{
	if (thread->state->pid > 0)
		kill(thread->state->pid, SIGKILL);
}

/* Returns true if @run has begun, as the first of a plan. */
static bool plan(struct loop *loop, struct tree_thread *thread, struct detpmu_run run)
{
	const struct tree *tree = loop->tree;
	uint32_t turns = 0;

	if (!tree->foresee || thread->state->reason != DETPMU_EXIT_REACHED ||
	    thread->state->doubts || ++thread->stops < WORTH_A_QUEUE ||
	    tree->foresee(tree->data, thread, 1) == DETPMU_FOREVER)
		return false;
	if (!thread->queue) {
		if (loop->queues == MAX_QUEUES ||
		    detpmu_queue_open(tree->session, QUEUE_CAPACITY, &thread->queue))
			return false;
		loop->queues++;
	}
	run.flags &= ~DETPMU_RUN_NOWAIT;
	while (run.target.count != DETPMU_FOREVER &&
	       !detpmu_queue_add(thread->queue, thread->handle, &run))
		run.target.count = tree->foresee(tree->data, thread, ++turns);
	return !detpmu_queue_run(thread->queue, DETPMU_RUN_NOWAIT, 0);
}

static void resume(struct loop *loop, struct tree_thread *thread)
{
	const struct tree *tree = loop->tree;
	struct detpmu_run run = {
		.size = sizeof(run),
		.flags = DETPMU_RUN_NOWAIT,
		.target = { .clock = detpmu_session_clock(tree->session), .count = thread->target },
	};
	int error;

	/* Samples are approached like targets. */
	if (thread->target != DETPMU_FOREVER || tree->drain) {
		run.flags |= tree->run_flags;
		if (tree->options->has_margin && !(run.flags & DETPMU_RUN_INEXACT)) {
			run.flags |= DETPMU_RUN_MARGIN;
			run.margin = tree->options->margin;
		}
	}
	if (loop->killing)
		kill_process(thread);
	if (plan(loop, thread, run))
		return;

	/* A thread that was killed while it stood has its last stop waiting for us. */
	error = detpmu_thread_run(thread->handle, &run);
	if (error < 0 && error != -ESRCH && error != -EBUSY)
		die("cannot run thread %d: %s", thread->state->own_tid, strerror(-error));
}

static void begin(struct tree *tree, struct tree_thread *thread)
{
	thread->cost = (struct detpmu_cost){ 0 };
	thread->target = DETPMU_FOREVER;
	thread->cursor = 0;
	if (tree->begin)
		tree->begin(tree->data, thread);
}

static void note_detached(struct tree *tree, const struct detpmu_state *state)
{
	tree->doubts |= DOUBT_DETACHED;
	if (state->u.detached.error == EPERM) {
		message("thread %d runs free: it started a privileged or unreadable program; %s",
			state->own_tid, "to follow it, run detpmu as the user that it runs as");
	} else {
		message("thread %d runs free: %s", state->own_tid,
			strerror(state->u.detached.error));
		tree->failed = true;
	}
}

/* The module gives the cost since the last stop, which may have been a mere clone. */
static void add_cost(struct detpmu_cost *sum, const struct detpmu_cost *cost)
{
	sum->margin = cost->margin;
	if (cost->interrupts)
		sum->skid = cost->skid;
	sum->steps += cost->steps;
	sum->traps += cost->traps;
	sum->interrupts += cost->interrupts;
	sum->switches += cost->switches;
}

/* A late interrupt can let a thread past its target and into a call that stops it. */
static void check_missed(struct tree *tree, struct tree_thread *thread,
			 const struct detpmu_position *position, uint32_t doubts)
{
	/* The call is a tick of the instruction clock, but comes after the last branch. */
	uint64_t limit = position->count + (position->clock == DETPMU_CLOCK_BRANCHES);

	if (thread->target >= limit)
		return;
	tree->miss(tree->data, thread, position, limit, doubts);
	thread->cost = (struct detpmu_cost){ 0 };
}

static void end(struct tree *tree, struct tree_thread *thread,
		const struct detpmu_position *position, uint32_t doubts)
{
	tree->doubts |= doubts;
	check_missed(tree, thread, position, doubts);
	tree->end(tree->data, thread, position->count);
}

static void arrive(struct tree *tree, struct tree_thread *thread)
{
	tree->arrive(tree->data, thread);
	thread->cost = (struct detpmu_cost){ 0 };
}

static void take_planned_stops(struct tree *tree, struct tree_thread *thread)
{
	tree->batch(true);
	while ((thread->state = detpmu_queue_next(thread->queue, NULL))) {
		add_cost(&thread->cost, &thread->state->cost);
		arrive(tree, thread);
	}
	thread->state = detpmu_thread_state(thread->handle);
	tree->batch(false);
}

static void serve(struct loop *loop, struct tree_thread *thread)
{
	const struct detpmu_state *state = thread->state;
	struct tree *tree = loop->tree;
	struct detpmu_position position;
	struct detpmu_thread *child;
	int error;

	tree->doubts |= state->doubts;
	add_cost(&thread->cost, &state->cost);

	switch (state->reason) {
	case DETPMU_EXIT_EXEC:
		end(tree, thread, &state->u.exec.previous, state->u.exec.doubts);
		if (!tree->options->no_pin)
			program_pin_exec(thread->handle);
		begin(tree, thread);
		break;
	case DETPMU_EXIT_STARTED:
		begin(tree, thread);
		break;
	case DETPMU_EXIT_REACHED:
	case DETPMU_EXIT_OVERSHOOT:
		arrive(tree, thread);
		if (tree->for_gdb)
			return;
		break;
	case DETPMU_EXIT_CLONED:
		error = detpmu_thread_child(thread->handle, &child);
		if (error < 0)
			cannot_follow(loop, -error);
		follow(loop, child);
		/* The position leaves out the clone, though it is too late to stop before it. */
		position = state->position;
		position.count += position.clock == DETPMU_CLOCK_INSTRUCTIONS;
		check_missed(tree, thread, &position, state->doubts);
		break;
	case DETPMU_EXIT_DETACHED:
	case DETPMU_EXIT_EXITED:
		if (state->reason == DETPMU_EXIT_DETACHED)
			note_detached(tree, state);
		end(tree, thread, &state->position, state->doubts);
		forget(loop, thread);
		return;
	default:
		die("thread %d stopped for reason %u, which this detpmu does not know; update it",
		    state->own_tid, state->reason);
	}
	resume(loop, thread);
}

static void collect(struct loop *loop, struct tree_thread *thread)
{
	int reason = detpmu_thread_wait(thread->handle);

	if (reason == -EMFILE)
		cannot_follow(loop, EMFILE);
	if (reason >= 0 && thread->queue && detpmu_queue_end(thread->queue) > 1)
		take_planned_stops(loop->tree, thread);
	if (reason >= 0)
		serve(loop, thread);
	else if (reason != -EINTR)
		die("cannot wait for thread %d: %s", thread->state->own_tid, strerror(-reason));
}

/*
 * Descendants may outlive the program, and we wait for them. But once we have
 * been told to end they get only the grace period: a shell's background jobs,
 * for one, ignore Ctrl-C. Returns the timeout for the next wait.
 */
static int limit_stragglers(struct loop *loop)
{
	struct tree_thread *thread;
	int64_t now_ms;

	if (!loop->program.told_to_end || !loop->program.ended || loop->killing)
		return -1;

	now_ms = (int64_t)(now_ns() / 1000000);
	if (!loop->deadline_ms)
		loop->deadline_ms = now_ms + SIGNALS_GRACE_MS;
	if (now_ms < loop->deadline_ms)
		return (int)(loop->deadline_ms - now_ms);

	message("interrupted: killing the processes that the program left behind");
	loop->killing = true;
	LIST_FOREACH(thread, &loop->threads, link)
		kill_process(thread);
	return -1;
}

/* A plan can take long, or its thread sleep. Returns the timeout for the next wait. */
static int look_at_queues(struct loop *loop)
{
	struct tree_thread *thread;
	int64_t now_ms;

	if (!loop->queues)
		return -1;
	now_ms = (int64_t)(now_ns() / 1000000);
	if (now_ms >= loop->look_ms) {
		LIST_FOREACH(thread, &loop->threads, link)
			if (thread->queue)
				take_planned_stops(loop->tree, thread);
		loop->look_ms = now_ms + LOOK_MS;
	}
	return (int)(loop->look_ms - now_ms);
}

/* Let go of a thread, but with a signal that stops it before its next instruction. */
static void release(struct loop *loop, struct tree_thread *thread)
{
	struct pollfd stop = { .fd = detpmu_thread_fd(thread->handle), .events = POLLIN };
	struct detpmu_thread *child;

	/* A new thread's first stop, which gives its ids, is on its way. */
	if ((!thread->state->pid || poll(&stop, 1, 0) > 0) &&
	    detpmu_thread_wait(thread->handle) == DETPMU_EXIT_CLONED &&
	    detpmu_thread_child(thread->handle, &child) >= 0)
		follow(loop, child);

	gdb_adopt(thread->state->pid);
	detpmu_thread_signal(thread->handle, SIGSTOP);
	detpmu_thread_detach(thread->handle);
}

static int debug(struct loop *loop)
{
	pid_t pid = loop->tree->for_gdb->state->pid, tid = loop->tree->for_gdb->state->tid;
	struct tree_thread *thread, *next;

	/* A child that comes to light in one round is released in the next. */
	while (loop->live) {
		for (thread = LIST_FIRST(&loop->threads); thread; thread = next) {
			next = LIST_NEXT(thread, link);
			release(loop, thread);
			forget(loop, thread);
		}
	}
	return gdb_run(pid, tid);
}

int tree_run(struct tree *tree)
{
	struct loop loop = { .tree = tree };
	struct detpmu_thread *first = program_start(&loop.program, tree->session, tree->options);
	struct rlimit given;

	/* Only while a program is running, so that each starts with the limit we were given. */
	getrlimit(RLIMIT_NOFILE, &given);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ given.rlim_max, given.rlim_max });
	loop.epoll = epoll_create1(EPOLL_CLOEXEC);
	if (loop.epoll < 0)
		cannot_follow(&loop, errno);
	watch(&loop, loop.program.signal_fd, &loop.program);
	if (tree->drain)
		watch(&loop, detpmu_session_fd(tree->session), tree->session);
	serve(&loop, follow(&loop, first));

	while ((loop.live || !loop.program.ended) && !tree->for_gdb) {
		struct epoll_event events[64];
		/* As unsigned, none is the longest. */
		unsigned int looks = look_at_queues(&loop), kills = limit_stragglers(&loop);
		int ready = epoll_wait(loop.epoll, events, ARRAY_SIZE(events),
				       (int)MIN(looks, kills));

		if (ready < 0 && errno != EINTR)
			die("cannot wait for the program: %s", strerror(errno));
		for (int i = 0; i < ready && !tree->for_gdb; i++) {
			void *owner = events[i].data.ptr;

			if (owner == &loop.program)
				program_serve_signals(&loop.program);
			else if (tree->drain && owner == tree->session)
				tree->drain(tree->data);
			else
				collect(&loop, owner);
		}
	}
	if (tree->for_gdb)
		loop.program.status = debug(&loop);
	close(loop.epoll);
	setrlimit(RLIMIT_NOFILE, &given);
	return loop.program.status;
}
