/* SPDX-License-Identifier: MIT */
/* What the handler of a system call has to work with. */
#ifndef SCHED_CORE_H
#define SCHED_CORE_H

#include <detpmu-sched.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "debugger.h"
#include "list.h"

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

/* Private memory that the program has made executable, and with which protection. */
struct code_range {
	unsigned long start, end;
	int protection;
};

/* A page of that which has been searched, and is executable for now. */
struct code_page {
	unsigned long address;
	bool patched;
	bool spills;	/* an atomic sequence may run on into the next page */
	bool open;	/* it is writable too, for one instruction */
};

/* generated-powerpc.c's */
struct generated {
	DECLARE_LIST(struct code_range, ranges);
	DECLARE_LIST(struct code_page, pages);	/* in the order of their addresses */
	uint32_t nr_open;
	bool just_opened;			/* for the run that is to come */
};

/* An address space. The program has our own word size and byte order. */
struct space {
	uint32_t id;
	uint32_t users;
	unsigned long scratch;		/* see sched_scratch() */
	unsigned long call_site;	/* of a system call instruction, or zero */
	struct mapping shared[32];	/* the latest that sched_prefault() is to see to */
	size_t nr_shared;
	struct mapping marked[64];	/* these cover all the markers in its code */
	size_t nr_marked;
	struct generated generated;
	bool drew_random;
	bool has_traps;			/* in place of instructions that are pinned */
};

struct process {
	struct detpmu_sched *sched;
	struct space *space;
	pid_t pid;			/* as we see it */
	uint32_t threads;
	uint64_t born;			/* in virtual time */
	uint64_t ticks;			/* of all its threads, past and present */
	uint64_t peak_kib;		/* its VmPeak at a snapshot, which a fork forgets */
	uint32_t last_ran;		/* the number of the last of them to run */
	struct process_timers *timers;	/* NULL until it has any */
	bool threaded;			/* since its last exec */
	bool signalled;			/* while a signal is passed on */
	bool loading;			/* a library that is to get traps */
	int stopped;			/* after a hand-over: its pidfd, plus one */
};

/* A new program, for a schedule. */
struct image {
	char path[256];
	char build_id[65];
};

struct loopback {
	int echo;	/* our own socket there, plus one */
	bool active;	/* members use IP among themselves */
	bool backlog;	/* one has had data that its peer had no room for */
};

/* A system call that a thread stands before. */
struct call {
	long nr;
	unsigned long args[6];
	long result;
};

enum action {
	CALL_PROCEED,	/* the thread makes it as it is, and runs on */
	CALL_MAY_BLOCK,	/* likewise, but if it blocks, the turn ends */
	CALL_OUTPUT,	/* likewise, but the turn is kept however long it blocks */
	CALL_DONE,	/* it returns call->result */
	CALL_YIELD,	/* likewise, and the turn ends */
	CALL_WAITS,	/* see struct wait */
};

struct rule {
	long nr;
	const char *name;
	enum action (*handle)(struct thread *thread, struct call *call);
	bool on_demand;	/* not caught until sched_catch() */
	bool hidden;	/* policies are not told of it, and it is not counted */
};

#define RULE(call, handler)	{ .nr = SYS_##call, .name = #call, .handle = (handler) }

#define ON_DEMAND(call, handler) \
	{ .nr = SYS_##call, .name = #call, .handle = (handler), .on_demand = true }

static inline enum action sched_done(struct call *call, long result)
{
	call->result = result;
	return CALL_DONE;
}

static inline enum action sched_yield_with(struct call *call, long result)
{
	call->result = result;
	return CALL_YIELD;
}

/* CALL_MAY_BLOCK, for a call that the outside can end too, so that it is never a deadlock. */
enum action sched_may_block_on_anyone(struct thread *thread);

struct detpmu_sched *sched_of(const struct thread *thread);
struct process *sched_process(const struct thread *thread);
/* Some thread of the process that we see as @pid, or NULL. */
struct thread *sched_thread_of(const struct detpmu_sched *sched, pid_t pid);
struct detpmu_thread *sched_handle(const struct thread *thread);
struct pinned *sched_pinned(const struct detpmu_sched *sched);
const struct detpmu_setting *sched_setting(const struct detpmu_sched *sched);

/* NULL if the run has no private world. */
struct detpmu_sandbox *sched_sandbox(const struct detpmu_sched *sched);

struct network *sched_network(struct detpmu_sched *sched);
struct loopback *sched_loopback(struct detpmu_sched *sched);
/* Return when all that has been sent over it has been delivered. */
void sched_drain_loopback(struct loopback *loopback);
/* Keep the program on our CPU, even if other runs are there. */
void sched_gather_on_cpu(struct detpmu_sched *sched);

bool sched_has_own_network(const struct detpmu_sched *sched);
/* The program @does something with the outside, so that any socket may lead there. */
void sched_open_up(struct detpmu_sched *sched, const char *does);
/* It @does something by which runs differ. That is said unless it is a recording's whole point. */
void sched_warn_of_outside(struct detpmu_sched *sched, const char *does);
bool sched_has_signalfd(const struct detpmu_sched *sched);
/* There is a descriptor that the outside can make ready, and so perhaps any epoll. */
void sched_expose_epolls(struct detpmu_sched *sched);

void sched_catch(struct detpmu_sched *sched, long nr);
void sched_stop_catching(struct detpmu_sched *sched, long nr);
void sched_catch_all(struct detpmu_sched *sched, const struct rule *rules);
/* From now on stop at the other calls too, though no handler or policy learns of them. */
void sched_intercept_calls(struct detpmu_sched *sched);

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

/* Returns -EBADF if there is no such descriptor. */
int sched_file(struct thread *thread, int fd, struct detpmu_file *file);

/* Which of the standard descriptors that the program was given is @file, or -1. */
int sched_stdio(const struct detpmu_sched *sched, const struct detpmu_file *file);
bool sched_is_inherited(const struct detpmu_sched *sched, const struct detpmu_file *file);

/* Make the thread's digest depend on @data. */
void sched_digest(struct thread *thread, const void *data, size_t length);

/* Each distinct text is passed on once. */
PRINTF(2, 3) void sched_warn(struct detpmu_sched *sched, const char *format, ...);

/* End the run with an enum detpmu_outcome, unless it has one. */
PRINTF(3, 4) void sched_end(struct detpmu_sched *sched, uint32_t outcome, const char *format, ...);

bool sched_has_ended(const struct detpmu_sched *sched);

/* End a replay: the thread makes its call, and the rest of the message says what is amiss. */
PRINTF(2, 3) void sched_diverge_at_call(struct thread *thread, const char *format, ...);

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

/*
 * Calls that may have to wait.
 *
 * What a woken call returns can depend on how far its waker has got. So a handler
 * first attempts the call without blocking. If it would block, the thread sleeps in
 * another call that consumes nothing, and attempts the first again on its own turn.
 * Timeouts are left out of both, and kept in virtual time.
 */

/* A stream of the inputs. */
struct source {
	uint32_t type, number;
};

/* Cleared before each call's handler. */
struct wait {
	/* What to sleep in, and what to do on the thread's next turn. */
	struct call sleep;
	enum action (*resume)(struct thread *thread, struct call *call);
	uint64_t deadline;	/* or DETPMU_FOREVER */
	bool outside;		/* something that is no member could end it */
	bool network;		/* a packet could */
	bool members;		/* another member could have a part in its answer */
	bool digested;		/* what it reads is */
	bool stored;		/* in the inputs */
	bool keeps_state;	/* a replay makes the call even if the inputs answer for it */
	struct source source;	/* of a read from a descriptor that was given */
	bool input;		/* it awaits the outside, and always ends the turn */
	/* Optional, with @input: read at most *@length bytes, or with @exact just so many. */
	bool (*take)(struct thread *thread, struct call *call, uint64_t *length, bool exact);
	/* Optional: make @sleep fit to be slept in again. See sched_confirm_arrival(). */
	void (*rearm)(struct thread *thread, struct call *call);

	/* How the last sleep or attempt ended. */
	bool timed_out;
	bool signalled;
	bool taken;		/* take() has left its result in the call */
	bool replayed;		/* the inputs have answered for the call */
	bool is_restored;	/* from a checkpoint, so only @sleep has its result */
	uint32_t futile;	/* sleeps in a row that did not block */

	struct endpoint *endpoint, *target;	/* the call's socket, and whom it sends to */
	bool transfers, writes, peeks;
	bool from_outside;	/* is the connection that it has accepted */
	bool unrecorded;	/* if the outside ends it, a replay cannot follow */
	bool terminal;		/* it uses one that members have made */
	bool held;		/* see contention.c */
	uint64_t object;	/* likewise: what it contends for, or zero */
	uint64_t done;		/* for the handler */
	void *saved;		/* likewise; is freed */
};

struct wait *sched_wait(struct thread *thread);

/* Make a call, but end it where it would block. Sets wait->signalled. */
long sched_attempt(struct thread *thread, long nr, const unsigned long args[6]);

static inline bool sched_restarts(long result)
{
	return result <= -DETPMU_RESTART_SYS && result >= -DETPMU_RESTART_BLOCK;
}

static inline bool sched_was_cut_short(long result)
{
	return result == -EINTR || sched_restarts(result);
}

static inline enum action
sched_sleep_in(struct thread *thread, const struct call *sleep,
	       enum action (*resume)(struct thread *thread, struct call *call))
{
	sched_wait(thread)->sleep = *sleep;
	sched_wait(thread)->resume = resume;
	return CALL_WAITS;
}

/* Sleep until @fd has one of @events, with the signal mask at @mask if that is not zero. */
enum action sched_sleep_on(struct thread *thread, int fd, short events, unsigned long mask,
			    enum action (*resume)(struct thread *thread, struct call *call));

/* What several threads may wait for, all alike. */
struct wait_key {
	uint64_t space, object, events;
};

/*
 * wait-queues.c: the sleep that gave @action is for something that its call will use up. So it
 * need not wake while others are ahead of it. Each returns @action.
 */
enum action sched_wait_exclusively(struct thread *thread, const struct wait_key *key,
				   enum action action);
enum action sched_wait_exclusively_on(struct thread *thread, int fd, short events,
				      enum action action);
/* Its call is over, or waits in another way. */
void sched_leave_wait_queue(struct thread *thread);

/* Have a sleep in poll(2), select(2) or their kin keep only its signal mask. */
void sched_watch_nothing(struct call *sleep);

/* Set the deadline to @ns from now, and get what is left of that. */
void sched_set_timeout(struct thread *thread, uint64_t ns);
uint64_t sched_time_left(struct thread *thread);

/* CALL_MAY_BLOCK, for a call that waits for whoever else has the file, lock or System V object. */
enum action sched_may_block_on_sharers(struct thread *thread);

/* The thread has done what may wake others in ways that the module cannot see. */
void sched_note_wakeups(struct thread *thread, bool stops);
void sched_cloning(struct thread *thread, unsigned long flags);

/* Digest @length bytes of the thread's memory. */
void sched_digest_memory(struct thread *thread, unsigned long address, size_t length);

/*
 * terminals.c: whether @file is an end of a pseudo-terminal that members have made. If so, the
 * thread's calls wait until what they send has arrived.
 */
bool sched_use_terminal(struct thread *thread, const struct detpmu_file *file);
/* Whether it is the master of one, and has not been used yet. */
bool sched_is_new_terminal(struct detpmu_sched *sched, const struct detpmu_file *file);
bool sched_has_own_terminals(const struct detpmu_sched *sched);

/* buffers.c: the buffers of a read, a write or one of their kin. */

/* How a call's second and third arguments name them. */
enum shape {
	SHAPE_NONE,	/* in no way that we follow */
	SHAPE_PLAIN,
	SHAPE_VECTOR,
	SHAPE_MESSAGE,
};

struct buffers {
	uint64_t total;
	size_t count;
	struct iovec pieces[IOV_MAX];
};

/* Returns zero, or why the kernel would refuse them. Those that cannot be listed are empty. */
int sched_buffers_load(struct thread *thread, const struct call *call, enum shape shape,
		       struct buffers *buffers);

/* What is left of the piece that holds byte @offset. */
struct iovec sched_buffers_at(const struct buffers *buffers, uint64_t offset);

/* Digest their first @length bytes. */
void sched_buffers_digest(struct thread *thread, const struct buffers *buffers, uint64_t length);
/* Of all their bytes, and of nothing else that the thread has done. */
uint32_t sched_buffers_hash(struct thread *thread, const struct buffers *buffers);

/* inputs.c. The types are in input-types.h. An error in these ends the run. */

/* When a pinned run begins: later than any real file was made, and within a 32-bit time_t. */
#define PINNED_DATE_NS	(2000000000 * NS_PER_SECOND)

bool sched_is_real_world(const struct detpmu_sched *sched);
uint64_t sched_start_date(const struct detpmu_sched *sched);

bool sched_stores_inputs(const struct detpmu_sched *sched);
/* Whether this is a replay that has what its recording stored. It may store inputs too. */
bool sched_has_inputs(const struct detpmu_sched *sched);
void sched_store(struct detpmu_sched *sched, uint32_t type, uint32_t source, const void *bytes,
		 size_t length);
/* The engine does this before each line of the schedule. */
void sched_flush_inputs(struct detpmu_sched *sched);

bool sched_can_draw(const struct detpmu_sched *sched, uint32_t type, uint32_t source);
/* The next record of a stream, good until the next draw; or NULL. It is stored again. */
const struct detpmu_input *sched_draw(struct detpmu_sched *sched, uint32_t type, uint32_t source);
/* As detpmu_inputs_scan(). @visit returns -EBADMSG for a record that makes no sense. */
int sched_scan_inputs(struct detpmu_sched *sched, uint32_t type,
		      int (*visit)(void *data, const struct detpmu_input *record), void *data);
void sched_refuse_inputs(struct detpmu_sched *sched);
/* Whether it has the inputs, and has yet to come to an "end continue". */
bool sched_follows_recording(const struct detpmu_sched *sched);
/* Whether it has the inputs, and a policy has taken over. */
bool sched_has_left_recording(const struct detpmu_sched *sched);

enum missed {
	MISSED_STREAM,
	MISSED_TERMINAL,
	MISSED_NETWORK,
	MISSED_PROC,
	MISSED_DATE,
	MISSED_ENTROPY,
	NR_MISSED,
};

/* The program takes something that only the inputs could make the same. For a divergence. */
void sched_miss_input(struct detpmu_sched *sched, enum missed what);

/* recorded.c */

/* Memory that a call writes if it succeeds. For a draw, @length is the most that fits. */
struct output {
	unsigned long address;		/* zero for none */
	size_t length;
	const struct buffers *buffers;	/* if not NULL, it is spread over these */
};

#define OUTPUT(where, size)	((struct output){ .address = (where), .length = (size) })

struct outputs {
	const struct output *at;
	size_t count;
};

/* @outputs may be NULL. */
void sched_store_call(struct thread *thread, const struct call *call, struct source source,
		      const struct outputs *outputs);
/* Returns false if the stream has no more. */
bool sched_draw_call(struct thread *thread, struct call *call, struct source source,
		     const struct outputs *outputs);
/* Draw the call from the stream of its number, or else make and store it. */
enum action sched_recorded_call(struct thread *thread, struct call *call,
				const struct output *at, size_t count);

/* events.c. Where @thread is NULL, the event is between two turns. */

/* These numbers are stored. */
enum event_kind {
	EVENT_CALL,		/* its result, and what it wrote */
	EVENT_WAKE,		/* how a sleep ended */
	EVENT_PENDING,		/* the signals that cut a call short */
	EVENT_SIGNAL,		/* one reaches the thread in its turn */
	EVENT_PASSED,		/* one that was sent to the scheduler */
	EVENT_DEATH,		/* one has killed another thread */
	EVENT_REMOTE,		/* a datagram goes outside */
	EVENT_PORT,		/* the next port is in use */
};

struct event {
	uint32_t kind;
	uint32_t thread;
	uint64_t count;
	uint64_t call;		/* which of its thread's it is in */
	uint64_t time_ns;
	const char *bytes;
	size_t length;
};

void sched_store_event(struct detpmu_sched *sched, const struct thread *thread, uint32_t kind,
		       const void *bytes, size_t length);
/* The next in this turn, or NULL. Good until it has been passed or taken. */
const struct event *sched_next_event(struct detpmu_sched *sched);
/* Likewise, if it is of @kind and for where @thread stands. */
const struct event *sched_event_at(struct detpmu_sched *sched, const struct thread *thread,
				   uint32_t kind);
void sched_pass_event(struct detpmu_sched *sched);
bool sched_take_event(struct detpmu_sched *sched, const struct thread *thread, uint32_t kind,
		      void *bytes, size_t length);

/* For a call that a replay can also make by itself, as far as members have a part in it. */
void sched_store_call_event(struct thread *thread, const struct call *call,
			    const struct outputs *outputs);
/* Sets wait->replayed. */
bool sched_draw_call_event(struct thread *thread, struct call *call, const struct outputs *outputs);
/* Draw the call, or else attempt it, and with wait->outside store it. */
long sched_attempt_outside(struct thread *thread, struct call *call);

/*
 * journal.c
 * A call that reads from the outside or writes to it is made only if sched_recall() returns
 * false, and then has its result and the memory that it wrote noted. Without a journal, or where
 * an earlier attempt has noted them, those functions do nothing.
 */

bool sched_has_journal(const struct detpmu_sched *sched);
/* If an earlier attempt has made the call, leave the memory and *@result as it did. */
bool sched_recall(struct thread *thread, long *result);
void sched_note_result(struct thread *thread, long result);
void sched_note_memory(struct thread *thread, unsigned long address, size_t length);
void sched_note_buffers(struct thread *thread, const struct buffers *buffers, uint64_t length);
/* The run has done what no journal can hold. @why is never freed. */
void sched_note_obstacle(struct detpmu_sched *sched, const char *why);

/*
 * job-control.c
 * The shell's job control acts on the scheduler, and the program never sees it.
 *
 * A stop signal would take the program's threads out of their waits, and they would not
 * come back in the same order. So the program has a process group of its own and no
 * controlling terminal. It stands still because nobody gives it a turn.
 */

/* In the child, with all signals blocked. This resets the actions of the stop signals. */
void sched_leave_job(void);

/*
 * Before the thread reads or writes @file. If that is our terminal and Linux would stop a
 * background job for it, stop ours. Returns zero, or -EIO if nobody could continue it.
 */
int sched_await_foreground(struct thread *thread, const struct detpmu_file *file, bool writes);

/* If @call is a kill(2) by which the program stops its own job, stop ours and return true. */
bool sched_stop_job(struct thread *thread, const struct call *call);

/*
 * What is typed at the shell wakes a thread that waits on the same terminal. Returns false,
 * with the thread asleep as before, if the input that it has arrived for is gone.
 */
bool sched_confirm_arrival(struct thread *thread);

bool sched_is_stop_signal(int number);

#endif /* SCHED_CORE_H */
