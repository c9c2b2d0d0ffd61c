/* SPDX-License-Identifier: MIT */
/*
 * libdetpmu: stop a thread after exactly N of its user instructions.
 *
 * Functions that can fail return a negative errno value. None prints, exits or
 * installs a signal handler. Use each object from one thread at a time;
 * detpmu_thread_interrupt() alone may be called from anywhere.
 */
#ifndef DETPMU_H
#define DETPMU_H

#include <linux/detpmu.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct detpmu_session;
struct detpmu_thread;

/* Describe the machine without reserving anything. Set info->size first. */
int detpmu_get_info(struct detpmu_info *info);

/*
 * Open the device, reserve a back end and calibrate it. Calibration runs known
 * code in the calling thread for some milliseconds, with signals blocked.
 *
 * DETPMU_BACKEND_AUTO takes the fastest back end that is exact here, which may
 * be the slow one: see detpmu_session_fallback().
 *
 * -ENOENT: the module is not loaded. -EACCES: no access to the device.
 * -EBUSY: perf, the NMI watchdog or firmware holds the PMU, or for the shared
 * back end too much of it.
 * -ENODEV: no usable PMU (detpmu_info.obstacle says why).
 * -EDOM: the counters failed calibration.
 * -EEXIST: the calling thread is under control already.
 * -EOPNOTSUPP: the module has no such back end.
 * -ENOSYS: the kernel lacks a hook that stepping needs; its log names it.
 */
int detpmu_session_open(uint32_t backend, struct detpmu_session **session);

/* As a clock: instructions if the PMU keeps that exactly, or else branches. */
#define DETPMU_CLOCK_AUTO		0xffffffffU

/* Keep a session that fails calibration. Its results carry DETPMU_DOUBT_UNCALIBRATED. */
#define DETPMU_CONFIG_UNCHECKED		(1U << 0)
/* See DETPMU_SETUP_NO_WORKAROUNDS. */
#define DETPMU_CONFIG_NO_WORKAROUNDS	(1U << 1)

struct detpmu_config {
	uint32_t size;		/* of this structure */
	uint32_t flags;		/* DETPMU_CONFIG_* */
	uint32_t backend;
	uint32_t clock;
	/* Optional. Each event's status is filled in, and on success what is proven exact. */
	struct detpmu_group *group;
};

/*
 * The same with every option. DETPMU_BACKEND_AUTO tries direct, then shared if
 * direct is kept out, then step if the group has nothing but instructions.
 *
 * -ENOSPC: an event was refused, and its status says why.
 */
int detpmu_session_open_config(const struct detpmu_config *config,
			       struct detpmu_session **session);

/* Threads keep their back end reserved until they too are closed. Takes NULL. */
void detpmu_session_close(struct detpmu_session *session);

int detpmu_session_fd(const struct detpmu_session *session);

/* The back end in use: never DETPMU_BACKEND_AUTO. */
uint32_t detpmu_session_backend(const struct detpmu_session *session);

/* The clock in use: never DETPMU_CLOCK_AUTO. */
uint32_t detpmu_session_clock(const struct detpmu_session *session);

/* Zero, or the error for which DETPMU_BACKEND_AUTO passed over the PMU and took step. */
int detpmu_session_fallback(const struct detpmu_session *session);

/* The weights and the present margin. Set profile->size first. */
int detpmu_session_profile(const struct detpmu_session *session,
			   struct detpmu_profile *profile);

/* Raise the session's margin to @margin, or as near as it can be. It never falls. */
int detpmu_session_widen(struct detpmu_session *session, uint32_t margin);

/* What one occurrence adds to the uncorrected counter and to the trap counter. */
struct detpmu_addend {
	int32_t events;
	int32_t traps;
};

/* What calibration found on one core type. It grows at the end only. */
struct detpmu_calibration {
	uint32_t core_type;
	const char *failed;	/* the first check that miscounted, or NULL */
	int64_t error;		/* and by how many instructions */
	struct detpmu_addend syscall;
	struct detpmu_addend fault;
	struct detpmu_addend interrupt;
	struct detpmu_addend step;
	uint32_t clock;
};

/*
 * The @index'th core type and clock that was calibrated, or NULL after the last.
 * Results stay after a fallback, and belong to the session.
 */
const struct detpmu_calibration *
detpmu_session_calibration(const struct detpmu_session *session, unsigned int index);

/*
 * Have the threads that are made from now on leave samples. Once per session; set
 * sampling->size first. The session's descriptor then polls readable at the watermark.
 */
int detpmu_session_sample(struct detpmu_session *session, struct detpmu_sampling *sampling);

/* Take the oldest sample and return 1, or return 0 if there is none. */
int detpmu_session_next_sample(struct detpmu_session *session, struct detpmu_sample *sample);

/* The same for a ring of DETPMU_SAMPLING_STEPS. */
int detpmu_session_next_step(struct detpmu_session *session, struct detpmu_step *step);

uint64_t detpmu_session_lost_samples(const struct detpmu_session *session);

/* Choose the system calls and other events that stop its threads. Set exits->size first. */
int detpmu_session_set_exits(struct detpmu_session *session, const struct detpmu_exits *exits);

/* Wait until each thread with DETPMU_EXITS_BLOCKING is parked, blocked or gone. */
int detpmu_session_settle(struct detpmu_session *session);

/* The name of a DETPMU_EVENT_*, or NULL. */
const char *detpmu_event_name(uint32_t type);

/* Read one name, or a raw code such as r01c4, of @length bytes. -ENOENT: it is neither. */
int detpmu_event_parse(const char *name, size_t length, struct detpmu_event *event);

/* Make a handle for a thread that is yet to attach. @flags: DETPMU_THREAD_*. */
int detpmu_thread_create(struct detpmu_session *session, uint32_t flags,
			 struct detpmu_thread **thread);

/*
 * Make the caller the thread behind @thread, and keep it on calibrated CPUs.
 * Position 0 is the return from the ioctl inside; unless DETPMU_THREAD_SELF or
 * DETPMU_THREAD_AT_EXEC is set, the caller parks there.
 *
 * In a forked child this first closes the child's copy of the descriptor, so
 * that the controller's death frees it; the child must not use @thread again.
 * The session must still be open. Async-signal-safe.
 */
int detpmu_thread_attach(struct detpmu_thread *thread);

/* Detach the thread, or kill it, as its flags say. Takes NULL. */
void detpmu_thread_close(struct detpmu_thread *thread);

/* Readable when detpmu_thread_wait() would not block; POLLPRI if it would give a new stop. */
int detpmu_thread_fd(const struct detpmu_thread *thread);

/* The last stop. The pointer is good until the handle is closed. */
const struct detpmu_state *detpmu_thread_state(const struct detpmu_thread *thread);

/*
 * Run a stopped thread to position @count of its clock, or until
 * something else stops it. Returns the exit reason, DETPMU_EXIT_*. After
 * -EINTR the thread is running: go on with detpmu_thread_wait().
 */
int detpmu_thread_run_to(struct detpmu_thread *thread, uint64_t count);

/*
 * The same with every option. Set run->size first. With DETPMU_RUN_NOWAIT it
 * returns DETPMU_EXIT_NONE.
 */
int detpmu_thread_run(struct detpmu_thread *thread, const struct detpmu_run *run);

/* Wait for the next stop and return its exit reason. */
int detpmu_thread_wait(struct detpmu_thread *thread);

/*
 * Stop the thread at the next position that it can, with
 * DETPMU_EXIT_INTERRUPTED. A thread in a system call stops when that returns;
 * a stopped one at the start of its next run. Async-signal-safe.
 */
int detpmu_thread_interrupt(struct detpmu_thread *thread);

/*
 * Have a parked thread make a system call. Set call->size first. Returns the exit
 * reason; the result is in the state at DETPMU_EXIT_RETURNED or DETPMU_EXIT_WOKEN.
 */
int detpmu_thread_call(struct detpmu_thread *thread, const struct detpmu_call *request);

/* End the call that the thread is blocked in, as a signal with no handler would. */
int detpmu_thread_cancel(struct detpmu_thread *thread);

/* Queue a signal. A parked thread takes it before its next instruction. */
int detpmu_thread_signal(struct detpmu_thread *thread, int signal);

/* Let the thread run free, whatever its flags. Its last stop is DETPMU_EXIT_DETACHED. */
int detpmu_thread_detach(struct detpmu_thread *thread);

/*
 * After DETPMU_EXIT_CLONED, take over the new thread, whose first stop is
 * DETPMU_EXIT_STARTED. A child that is not taken before the parent's next run
 * is closed. -ECHILD: there is none to take.
 */
int detpmu_thread_child(struct detpmu_thread *thread, struct detpmu_thread **child);

/* A handle that only shows @state, which stays the caller's. Requests on it get -EBADF. */
int detpmu_thread_of_state(const struct detpmu_state *state, struct detpmu_thread **thread);

/* These need DETPMU_STATE_PARKED. Transfers stop short at an inaccessible page. */
int detpmu_thread_set_regs(struct detpmu_thread *thread, const struct detpmu_regs *regs);
ssize_t detpmu_thread_read(struct detpmu_thread *thread, uint64_t address,
			   void *buffer, size_t length);
ssize_t detpmu_thread_write(struct detpmu_thread *thread, uint64_t address,
			    const void *buffer, size_t length);
/* Write with DETPMU_MEMORY_FORCE. */
ssize_t detpmu_thread_patch(struct detpmu_thread *thread, uint64_t address,
			    const void *buffer, size_t length);
/* Set file->size and file->fd first. */
int detpmu_thread_file(struct detpmu_thread *thread, struct detpmu_file *file);
/* Likewise, and returns a duplicate, close-on-exec. The thread need not be parked. */
int detpmu_thread_copy_file(struct detpmu_thread *thread, struct detpmu_file *file);
/* Set vectors->size first. It need not be parked. -EAGAIN: it has yet to leave its CPU. */
int detpmu_thread_vectors(struct detpmu_thread *thread, struct detpmu_vectors *vectors);

/*
 * For a DETPMU_THREAD_SELF thread, called by itself. Set the size field first.
 * Both are async-signal-safe.
 */
int detpmu_thread_arm(struct detpmu_thread *thread, const struct detpmu_arm *arm);
int detpmu_thread_counts(struct detpmu_thread *thread, struct detpmu_counts *counts);

/* Planned turns: runs that follow one another while their controller sleeps. */
struct detpmu_queue;

/* @capacity is the most turns in one plan: a power of two. The queue may outlive the session. */
int detpmu_queue_open(struct detpmu_session *session, uint32_t capacity,
		      struct detpmu_queue **queue);

/* Ends any plan. Takes NULL. */
void detpmu_queue_close(struct detpmu_queue *queue);

/* Readable while no plan is under way. */
int detpmu_queue_fd(const struct detpmu_queue *queue);

/*
 * Plan a turn of @thread. Of @run, only the target, its flags, the margin and the pc may be set.
 *
 * -ENOSPC: the queue is full. -EEXIST: the thread has had a turn in another queue.
 * -EBUSY: it stands at DETPMU_EXIT_CLONED, or stops of the last plan are yet to be taken.
 */
int detpmu_queue_add(struct detpmu_queue *queue, struct detpmu_thread *thread,
		     const struct detpmu_run *run);

/*
 * Give the turns in order, until one ends in another way than at its target, or none is left.
 * Returns how many have begun, which is at least one; the rest are dropped. A signal, or
 * @timeout_ns if that is not zero, ends the plan but not its last turn.
 *
 * With DETPMU_RUN_NOWAIT in @flags it returns zero at once: go on with detpmu_queue_end().
 * If the first turn is refused, the error is as from detpmu_thread_run().
 */
int detpmu_queue_run(struct detpmu_queue *queue, uint32_t flags, uint64_t timeout_ns);

/* Let no more turns begin, and drop those that have not. Returns how many have. */
int detpmu_queue_end(struct detpmu_queue *queue);

/*
 * Take the stop of the oldest turn that another has followed, or return NULL. It is good until
 * the next detpmu_queue_add(). @thread may be NULL.
 */
const struct detpmu_state *detpmu_queue_next(struct detpmu_queue *queue,
					     struct detpmu_thread **thread);

/*
 * After a plan: the thread of its last turn, whose stop detpmu_thread_wait() gives. *@error is
 * zero, or -EINTR or -ETIME if that ended the plan, or why the next turn was refused.
 */
struct detpmu_thread *detpmu_queue_last(const struct detpmu_queue *queue, int *error);

struct detpmu_launch {
	uint32_t size;		/* of this structure */
	uint32_t flags;		/* DETPMU_THREAD_KILL_ON_CLOSE, or zero */
	char *const *argv;	/* argv[0] is looked up in the caller's PATH */
	char *const *envp;	/* NULL: the caller's environment */
	/*
	 * Optional. Runs in the child before it attaches, and returns zero or a
	 * negative errno value. It may fork, provided that one process returns
	 * and that the others end when that one does.
	 */
	int (*prepare)(void *data);
	void *data;

	pid_t pid;		/* out: the child, for waitpid() */
	int exec_error;		/* out: errno if it was the exec that failed, else 0 */
};

/*
 * Start a program and wait until it stands at position 0, with
 * DETPMU_EXIT_EXEC. A privileged program gives DETPMU_EXIT_DETACHED and runs
 * free. On failure the child has been reaped.
 */
int detpmu_launch(struct detpmu_session *session, struct detpmu_launch *launch,
		  struct detpmu_thread **thread);

/* The calling thread's own counters. Of the members, only @retries is for the caller. */
struct detpmu_counters {
	void *holdings;
	const void *owner;	/* its thread pointer, if it may read the hardware */
	uint64_t retries;	/* reads that had to go the slow way */
};

/*
 * Count @events, such as "instructions,branches", in the calling thread from now
 * until it closes them or execs. A thread can have one such group. Returns NULL
 * and sets errno: ENOENT also for an unknown name, E2BIG for too many, and
 * otherwise as detpmu_session_open_config().
 */
struct detpmu_counters *detpmu_counters_open(const char *events);

/* Takes NULL. */
void detpmu_counters_close(struct detpmu_counters *counters);

/* 1 if the count of event @index is exact so far, 0 if not. For the owner only. */
int detpmu_counters_exact(struct detpmu_counters *counters, unsigned int index);

/* Hold all the counts where they are, or with @paused zero let them go on. */
int detpmu_counters_pause(struct detpmu_counters *counters, int paused);

/* The same as detpmu_read(), always by a system call. */
uint64_t detpmu_counters_get(struct detpmu_counters *counters, unsigned int index);

/* The thread behind the counters, for arming it. It belongs to them. */
struct detpmu_thread *detpmu_counters_thread(struct detpmu_counters *counters);

/* For detpmu_read(): count a retry, and read again by whatever means works. */
uint64_t detpmu_read_slowly(struct detpmu_counters *counters, unsigned int index);

/*
 * The count of event @index, with no system call where the hardware can be read.
 * UINT64_MAX if the counter is lost, or not the caller's, or there is no such event.
 */
static inline uint64_t detpmu_read(struct detpmu_counters *counters, unsigned int index);

#include "detpmu-read.h"

#ifdef __cplusplus
}
#endif

#endif /* DETPMU_H */
