// SPDX-License-Identifier: MIT
/* A run from its opening to its close, and what happens between two turns. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "confine.h"
#include "core.h"
#include "schedule-words.h"
#include "version.h"

#define MAX_WARNINGS	64

void sched_end(struct detpmu_sched *sched, uint32_t outcome, const char *format, ...)
{
	va_list arguments;

	if (sched->outcome)
		return;
	sched->outcome = outcome;
	va_start(arguments, format);
	vsnprintf(sched->message, sizeof(sched->message), format, arguments);
	va_end(arguments);
}

void sched_fail(struct detpmu_sched *sched, const char *doing, int err)
{
	sched_end(sched, DETPMU_FAILED, "cannot %s: %s%s", doing, strerror(-err),
		  err == -EMFILE ? "; each thread takes a descriptor, so raise ulimit -Hn" : "");
}

bool sched_has_ended(const struct detpmu_sched *sched)
{
	return sched->outcome;
}

static void add_advice(struct detpmu_sched *sched, const char *advice)
{
	size_t length = strlen(sched->message);

	if (sched->outcome == DETPMU_DIVERGED)
		snprintf(sched->message + length, sizeof(sched->message) - length, "\n  %s", advice);
}

bool sched_is_over(struct detpmu_sched *sched)
{
	if (sched->halting)
		sched_end(sched, DETPMU_HALTED, "the run was halted");
	return sched->outcome;
}

void *sched_alloc(struct detpmu_sched *sched, size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		sched_fail(sched, "allocate memory", -ENOMEM);
	return memory;
}

bool sched_append(struct detpmu_sched *sched, struct list *list, void *item)
{
	if (list->count == list->capacity) {
		size_t capacity = list->capacity ? 2 * list->capacity : 16;
		void **items = reallocarray(list->items, capacity, sizeof(*items));

		if (!items) {
			sched_fail(sched, "allocate memory", -ENOMEM);
			return false;
		}
		list->items = items;
		list->capacity = capacity;
	}
	list->items[list->count++] = item;
	return true;
}

void sched_warn(struct detpmu_sched *sched, const char *format, ...)
{
	struct list *warnings = &sched->warnings;
	va_list arguments;
	char text[512];
	char *copy;

	if (!sched->config.warn || warnings->count == MAX_WARNINGS)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < warnings->count; i++) {
		if (!strcmp(warnings->items[i], text))
			return;
	}
	sched->config.warn(text);
	copy = strdup(text);
	if (copy && !sched_append(sched, warnings, copy))
		free(copy);
	if (warnings->count == MAX_WARNINGS)
		sched->config.warn("there may be more such warnings");
}

static bool is_valid(const struct detpmu_sched_config *config)
{
	const struct detpmu_setting *setting = config->setting;
	const uint32_t flags = DETPMU_SCHED_MARGIN | DETPMU_SCHED_STDIO | DETPMU_SCHED_KEEP_KINDS;

	if (config->size < offsetof(struct detpmu_sched_config, sandbox) ||
	    (config->flags & ~flags) || !config->session)
		return false;
	if (config->replay)
		return !setting;
	return config->policy && config->policy->choose && setting &&
	       setting->size >= SETTING_LEAST_SIZE && setting->argv && setting->argv[0] &&
	       setting->envp && setting->cpus && setting->cpus <= DETPMU_MAX_CPUS;
}

int detpmu_sched_open(const struct detpmu_sched_config *config, struct detpmu_sched **sched)
{
	static const struct detpmu_policy no_policy;
	struct epoll_event halt = { .events = EPOLLIN };
	struct detpmu_sched *made;

	if (!is_valid(config))
		return -EINVAL;
	made = calloc(1, sizeof(*made));
	if (!made)
		return -ENOMEM;
	memcpy(&made->config, config, MIN(config->size, sizeof(*config)));
	made->config.policy = config->policy ?: &no_policy;
	made->replaying = config->replay;
	made->setting = sched_whole_setting(config->setting ?:
					    detpmu_schedule_setting(config->replay));
	made->child = -1;
	made->cpu_lock = -1;
	made->epoll = epoll_create1(EPOLL_CLOEXEC);
	made->halt_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	getrlimit(RLIMIT_NOFILE, &made->files);
	*sched = made;

	if (made->epoll < 0 || made->halt_fd < 0 ||
	    epoll_ctl(made->epoll, EPOLL_CTL_ADD, made->halt_fd, &halt))
		sched_fail(made, "prepare to wait for threads", -errno);
	else
		sched_start(made);
	return 0;
}

/* The thread that the policy wants, or NULL if it is not to be had. */
static struct thread *ask_policy(struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	struct thread *thread;
	bool was_gone;

	sched_admit_overdue(sched);
	sched_idle(sched);
	if (sched_is_over(sched) || !sched->alive)
		return NULL;

	turn->thread = detpmu_sched_runnable(sched, 0);
	sched->config.policy->choose(sched->config.data, sched, turn);
	thread = sched_find(sched, turn->thread);
	was_gone = thread && thread->info.standing == DETPMU_GONE;
	if (thread && sched_hasten(thread))
		return thread;
	/* Otherwise a timer on the way has ended it. */
	if (!thread || was_gone || thread->info.standing != DETPMU_GONE)
		sched_end(sched, DETPMU_FAILED, "the policy chose thread %u, which cannot run",
			  turn->thread);
	return NULL;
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
	if (sched->network.bindings && sched_has_own_network(sched) &&
	    !(sched->setting.flags & DETPMU_SETTING_PRIVATE_NETWORK))
		add_advice(sched, "if the recording had traffic from outside, add --share net");
	if (!sched_sorts_directories(&sched->setting))
		add_advice(sched, "if the program lists directories that it has changed, add --share all");
}

uint32_t detpmu_sched_run(struct detpmu_sched *sched)
{
	int err;

	if (sched->outcome)
		return sched->outcome;
	while (!sched_is_over(sched) && sched->alive) {
		struct detpmu_turn turn = { .until = DETPMU_FOREVER };
		struct thread *thread;

		sched_jump(sched, sched_now(sched));
		thread = sched->replaying ? sched_replay_next(sched) : ask_policy(sched, &turn);
		if (thread && !sched_is_over(sched))
			sched_take_turn(thread, &turn);
	}
	if (!sched->outcome && sched->replaying)
		sched_replay_end(sched);
	sched_end(sched, DETPMU_ENDED, "the program has ended");
	if (sched->config.sandbox)
		check_confinement(sched);

	if (sched->config.record) {
		err = detpmu_writer_end(sched->config.record, ending_of(sched->outcome),
					sched->summary.status);
		if (err && sched->outcome != DETPMU_FAILED) {
			sched->outcome = DETPMU_UNDER_WAY;
			sched_fail(sched, "write the schedule", err);
		}
	}
	return sched->outcome;
}

void detpmu_sched_halt(struct detpmu_sched *sched)
{
	const struct thread *thread = sched->current;
	int saved = errno;

	sched->halting = true;
	eventfd_write(sched->halt_fd, 1);
	if (thread && thread->info.handle)
		detpmu_thread_interrupt(thread->info.handle);
	errno = saved;
}

void detpmu_sched_halt_at(struct detpmu_sched *sched, uint32_t thread, uint64_t count)
{
	sched->halt_thread = thread;
	sched->halt_count = count;
}

static void free_list(struct list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
}

void detpmu_sched_close(struct detpmu_sched *sched)
{
	if (!sched)
		return;
	/* All at once, so that none runs on because another has gone. */
	for (size_t i = 0; i < sched->threads.count; i++)
		sched_kill(sched->threads.items[i]);
	for (size_t i = 0; i < sched->threads.count; i++)
		sched_bury(sched->threads.items[i]);
	if (sched->child > 0) {
		while (waitpid(sched->child, NULL, 0) < 0 && errno == EINTR)
			;
		while (detpmu_session_settle(sched->config.session) == -EINTR)
			;
	}
	sched->exits = (struct detpmu_exits){ .size = sizeof(sched->exits) };
	detpmu_session_set_exits(sched->config.session, &sched->exits);

	if (sched->pinned)
		sched_pinned_close(sched->pinned);
	sched_network_close(&sched->network);
	sched_leave_cpu(sched);
	setrlimit(RLIMIT_NOFILE, &sched->files);
	close(sched->epoll);
	close(sched->halt_fd);
	free_list(&sched->threads);
	free_list(&sched->warnings);
	free(sched->woken.items);
	free(sched->timers.items);
	free(sched->queue.slots);
	free(sched->inherited);
	free(sched);
}

const char *detpmu_sched_message(const struct detpmu_sched *sched)
{
	return sched->message;
}

const struct detpmu_summary *detpmu_sched_summary(const struct detpmu_sched *sched)
{
	return &sched->summary;
}

struct pinned *sched_pinned(const struct detpmu_sched *sched)
{
	return sched->pinned;
}

const struct detpmu_setting *sched_setting(const struct detpmu_sched *sched)
{
	return &sched->setting;
}

struct detpmu_sandbox *sched_sandbox(const struct detpmu_sched *sched)
{
	return sched->config.sandbox;
}
