/* SPDX-License-Identifier: MIT */
/* What the handler of a system call has to work with. */
#ifndef SCHED_SERVICES_H
#define SCHED_SERVICES_H

#include <detpmu-sched.h>
#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>

#define PRINTF(string, first)	__attribute__((__format__(__printf__, string, first)))
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define container_of(pointer, type, member) \
	((type *)((char *)(pointer) - offsetof(type, member)))

#define NS_PER_SECOND		1000000000ULL

struct pinned;
struct thread;

struct mapping {
	unsigned long start, length;
};

/* An address space. The program has our own word size and byte order. */
struct space {
	uint32_t id;
	uint32_t users;
	unsigned long scratch;		/* see sched_scratch() */
	unsigned long call_site;	/* of a system call instruction, or zero */
	struct mapping shared[32];	/* the latest that sched_prefault() is to see to */
	size_t nr_shared;
};

struct process {
	struct detpmu_sched *sched;
	struct space *space;
	pid_t pid;			/* as we see it */
	uint32_t threads;
	uint64_t ticks;			/* of all its threads, past and present */
	struct process_timers *timers;	/* NULL until it has any */
	bool threaded;			/* since its last exec */
	int stopped;			/* after a hand-over: its pidfd, plus one */
};

/* A system call that a thread stands before. */
struct call {
	long nr;
	unsigned long args[6];
	long result;
};

enum verdict {
	CALL_PROCEED,	/* the thread makes it as it is, and runs on */
	CALL_MAY_BLOCK,	/* likewise, but if it blocks, the turn ends */
	CALL_OUTPUT,	/* likewise, but the turn is kept however long it blocks */
	CALL_DONE,	/* it returns call->result */
	CALL_YIELD,	/* likewise, and the turn ends */
	CALL_WAITS,	/* see wait.h */
};

struct rule {
	long nr;
	const char *name;
	enum verdict (*handle)(struct thread *thread, struct call *call);
	bool on_demand;	/* not caught until sched_catch() */
};

#define RULE(call, handler)	{ .nr = SYS_##call, .name = #call, .handle = (handler) }

#define ON_DEMAND(call, handler) \
	{ .nr = SYS_##call, .name = #call, .handle = (handler), .on_demand = true }

/* A call that is never caught, but ends the turn when it blocks. */
#define BLOCKING(call)		{ .nr = SYS_##call, .name = #call, .on_demand = true }

static inline enum verdict sched_done(struct call *call, long result)
{
	call->result = result;
	return CALL_DONE;
}

/* CALL_MAY_BLOCK, for a call that the outside can end too, so that it is never a deadlock. */
enum verdict sched_may_block_on_anyone(struct thread *thread);

struct detpmu_sched *sched_of(const struct thread *thread);
struct process *sched_process(const struct thread *thread);
struct detpmu_thread *sched_handle(const struct thread *thread);
struct pinned *sched_pinned(const struct detpmu_sched *sched);
const struct detpmu_setting *sched_setting(const struct detpmu_sched *sched);

/* NULL if the run has no private world. */
struct detpmu_sandbox *sched_sandbox(const struct detpmu_sched *sched);

void sched_catch(struct detpmu_sched *sched, long nr);
void sched_catch_all(struct detpmu_sched *sched, const struct rule *rules);

/* Have a parked thread make a call. Returns its result, or a negative errno value. */
long sched_call_as(struct thread *thread, long nr, const unsigned long args[6]);
#define sched_call(thread, nr, ...) \
	sched_call_as(thread, nr, (const unsigned long[6]) { __VA_ARGS__ })

/* Have it make the call that it stands before. */
static inline long sched_perform(struct thread *thread, struct call *call)
{
	call->result = sched_call_as(thread, call->nr, call->args);
	return call->result;
}

/* Each moves all of @length, or returns -EFAULT. */
int sched_read(struct thread *thread, unsigned long address, void *buffer, size_t length);
int sched_write(struct thread *thread, unsigned long address, const void *buffer, size_t length);

/* Put up to a page of @data, if any, where a call can use it. Returns the address, or zero. */
unsigned long sched_scratch(struct thread *thread, const void *data, size_t length);

/* A struct timespec, or with @micro a struct timeval, as the call with number @nr has it. */
int sched_read_time(struct thread *thread, long nr, unsigned long address, bool micro,
		    uint64_t *ns);
/* Likewise a struct timeval whose microseconds may come to whole seconds, as select(2) has it. */
int sched_read_loose_time(struct thread *thread, long nr, unsigned long address, uint64_t *ns);
int sched_write_time(struct thread *thread, long nr, unsigned long address, bool micro,
		     uint64_t ns);
size_t sched_time_size(long nr);

/* The number after @key in /proc/@tid/status. Returns zero or a negative errno value. */
int sched_task_status(pid_t tid, const char *key, int base, uint64_t *value);

/* Returns -EBADF if there is no such descriptor. */
int sched_file(struct thread *thread, int fd, struct detpmu_file *file);

/* Which of the standard descriptors that the program was given is @file, or -1. */
int sched_stdio(const struct detpmu_sched *sched, const struct detpmu_file *file);

/* Make the thread's digest depend on @data. */
void sched_digest(struct thread *thread, const void *data, size_t length);

/* Each distinct text is passed on once. */
PRINTF(2, 3) void sched_warn(struct detpmu_sched *sched, const char *format, ...);

/* End the run with an enum detpmu_outcome, unless it has one. */
PRINTF(3, 4) void sched_end(struct detpmu_sched *sched, uint32_t outcome, const char *format, ...);

bool sched_has_ended(const struct detpmu_sched *sched);

/* Zeroed memory, or NULL after the run has been ended for want of it. */
void *sched_alloc(struct detpmu_sched *sched, size_t size);

/* Virtual nanoseconds since the run began. */
uint64_t sched_now(const struct detpmu_sched *sched);
uint64_t sched_ticks_to_ns(const struct detpmu_sched *sched, uint64_t ticks);
void sched_pass_time(struct detpmu_sched *sched, uint64_t ns);

/*
 * A timer fires between two turns, at or after its deadline, and may start itself again.
 * The threads that it wakes, as by a signal, become runnable.
 */
struct timer {
	void (*fire)(struct detpmu_sched *sched, struct timer *timer);
	uint64_t deadline;
	uint64_t order;
	size_t slot;	/* zero unless it is running */
};

void sched_timer_start(struct detpmu_sched *sched, struct timer *timer, uint64_t deadline);
void sched_timer_cancel(struct detpmu_sched *sched, struct timer *timer);

#endif /* SCHED_SERVICES_H */
