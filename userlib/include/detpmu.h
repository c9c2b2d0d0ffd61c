/* SPDX-License-Identifier: MIT */
/*
 * libdetpmu: stop a thread after exactly N of its user instructions.
 *
 * Functions that can fail return a negative errno value, and detpmu_strerror() names
 * the cause. None prints, exits or installs a signal handler. Use each object from one
 * thread at a time; detpmu_thread_interrupt() alone may be called from anywhere.
 *
 * The man pages are made from these comments, by kernel-doc.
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

/**
 * detpmu_strerror() - say why a call has failed
 * @error: what a function of libdetpmu or libdetpmu-sched has just returned, or left in errno
 *
 * Each thread keeps the cause of its last failure, such as the field that was wrong and what it
 * should hold. So call this before another function of the libraries.
 *
 * Return: that cause if it was for @error, and otherwise the text of strerror(). Never NULL.
 */
const char *detpmu_strerror(int error);

/**
 * detpmu_exit_name() - name the reason for a stop
 * @reason: DETPMU_EXIT_*
 *
 * Return: "reached" for DETPMU_EXIT_REACHED and so on, or NULL for no such reason.
 */
const char *detpmu_exit_name(uint32_t reason);

/**
 * detpmu_doubt_name() - name a reason why a position may be inexact
 * @doubts: DETPMU_DOUBT_*; only the lowest bit that is set counts
 *
 * To name them all, go on with "doubts &= doubts - 1" until none is left.
 *
 * Return: "retry" for DETPMU_DOUBT_RETRY and so on, or NULL for none or an unknown one.
 */
const char *detpmu_doubt_name(uint32_t doubts);

/**
 * detpmu_get_info() - describe the machine without reserving anything
 * @info: is filled in; set its size first
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_get_info(struct detpmu_info *info);

/**
 * detpmu_session_open() - open the device, reserve a back end and calibrate it
 * @backend: DETPMU_BACKEND_*
 * @session: gets the session
 *
 * Calibration runs known code in the calling thread for some milliseconds, with signals blocked.
 *
 * DETPMU_BACKEND_AUTO takes the fastest back end that is exact here, which may be the slow one: see
 * detpmu_session_fallback().
 *
 * Return: zero, or one of these.
 * -ENOENT if the module is not loaded, and -EACCES with no access to the device.
 * -EBUSY if perf, the NMI watchdog or firmware holds the PMU, or for the shared back end too much
 * of it.
 * -ENODEV with no usable PMU; the obstacle in &struct detpmu_info says why.
 * -EDOM if the counters failed calibration.
 * -EEXIST if the calling thread is under control already.
 * -EOPNOTSUPP if the module has no such back end.
 * -ENOSYS if the kernel lacks a hook that stepping needs; its log names it.
 */
int detpmu_session_open(uint32_t backend, struct detpmu_session **session);

#define DETPMU_CLOCK_AUTO		0xffffffffU

#define DETPMU_CONFIG_UNCHECKED		(1U << 0)
#define DETPMU_CONFIG_NO_WORKAROUNDS	(1U << 1)

/**
 * struct detpmu_config - how to open a session
 * @size: of this structure
 * @flags: DETPMU_CONFIG_UNCHECKED keeps a session that fails calibration, whose results then carry
 *	DETPMU_DOUBT_UNCALIBRATED. DETPMU_CONFIG_NO_WORKAROUNDS is for DETPMU_SETUP_NO_WORKAROUNDS.
 * @backend: DETPMU_BACKEND_*
 * @clock: DETPMU_CLOCK_*; DETPMU_CLOCK_AUTO is instructions if the PMU keeps that exactly, or else
 *	branches
 * @group: optional. Each event's status is filled in, and on success what is proven exact.
 */
struct detpmu_config {
	uint32_t size;
	uint32_t flags;
	uint32_t backend;
	uint32_t clock;
	struct detpmu_group *group;
};

/**
 * detpmu_session_open_config() - open a session with every option
 * @config: see &struct detpmu_config
 * @session: gets the session
 *
 * DETPMU_BACKEND_AUTO tries direct, then shared if direct is kept out, then step if the group has
 * nothing but instructions.
 *
 * Return: as detpmu_session_open(); or -ENOSPC if an event was refused, whose status says why.
 */
int detpmu_session_open_config(const struct detpmu_config *config,
			       struct detpmu_session **session);

/**
 * detpmu_session_close() - give a session back
 * @session: or NULL
 *
 * Its threads keep the back end reserved until they too are closed. So does a run of
 * libdetpmu-sched.
 */
void detpmu_session_close(struct detpmu_session *session);

/**
 * detpmu_session_fd() - get a session's descriptor
 * @session: an open session
 *
 * Return: the descriptor, which stays the session's. It polls readable when there are samples.
 */
int detpmu_session_fd(const struct detpmu_session *session);

/**
 * detpmu_session_backend() - get the back end in use
 * @session: an open session
 *
 * Return: DETPMU_BACKEND_*, and never DETPMU_BACKEND_AUTO.
 */
uint32_t detpmu_session_backend(const struct detpmu_session *session);

/**
 * detpmu_session_clock() - get the clock in use
 * @session: an open session
 *
 * Return: DETPMU_CLOCK_*, and never DETPMU_CLOCK_AUTO.
 */
uint32_t detpmu_session_clock(const struct detpmu_session *session);

/**
 * detpmu_session_fallback() - tell why a session steps every instruction
 * @session: an open session
 *
 * Return: zero, or the error for which DETPMU_BACKEND_AUTO passed over the PMU and took step.
 */
int detpmu_session_fallback(const struct detpmu_session *session);

/**
 * detpmu_session_profile() - get the weights and the present margin
 * @session: an open session
 * @profile: is filled in; set its size first
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_session_profile(const struct detpmu_session *session,
			   struct detpmu_profile *profile);

/**
 * detpmu_session_widen() - raise a session's margin
 * @session: an open session
 * @margin: in ticks. The session's gets as near to that as it can, and never falls.
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_session_widen(struct detpmu_session *session, uint32_t margin);

/**
 * struct detpmu_addend - what one occurrence of something adds to the counters
 * @events: to the clock's, uncorrected
 * @traps: to the trap counter
 */
struct detpmu_addend {
	int32_t events;
	int32_t traps;
};

/**
 * struct detpmu_calibration - what calibration found on one core type
 * @core_type: as in &struct detpmu_cpu
 * @failed: the first check that miscounted, or NULL
 * @error: and by how many instructions
 * @syscall: what a system call adds
 * @fault: a page fault
 * @interrupt: an interrupt
 * @step: a step trap
 * @clock: DETPMU_CLOCK_*
 *
 * It grows at the end only.
 */
struct detpmu_calibration {
	uint32_t core_type;
	const char *failed;
	int64_t error;
	struct detpmu_addend syscall;
	struct detpmu_addend fault;
	struct detpmu_addend interrupt;
	struct detpmu_addend step;
	uint32_t clock;
};

/**
 * detpmu_session_calibration() - get the result for one core type and clock
 * @session: an open session
 * @index: counts from zero
 *
 * Return: the result, or NULL after the last. Results stay after a fallback, and belong to the
 * session.
 */
const struct detpmu_calibration *
detpmu_session_calibration(const struct detpmu_session *session, unsigned int index);

/**
 * detpmu_session_sample() - have the threads that are made from now on leave samples
 * @session: an open session
 * @sampling: how often, and how large a ring; set its size first
 *
 * The session's descriptor then polls readable at the watermark.
 *
 * Return: zero, or a negative errno value: -EALREADY if the session has a ring.
 */
int detpmu_session_sample(struct detpmu_session *session, struct detpmu_sampling *sampling);

/**
 * detpmu_session_next_sample() - take the oldest sample
 * @session: an open session
 * @sample: is filled in
 *
 * Return: 1, or 0 if there is none, or -ENXIO if the session has no ring of samples.
 */
int detpmu_session_next_sample(struct detpmu_session *session, struct detpmu_sample *sample);

/**
 * detpmu_session_next_step() - take the oldest step from a ring of DETPMU_SAMPLING_STEPS
 * @session: an open session
 * @step: is filled in
 *
 * Return: 1, or 0 if there is none, or -ENXIO if the session has no such ring.
 */
int detpmu_session_next_step(struct detpmu_session *session, struct detpmu_step *step);

/**
 * detpmu_session_lost_samples() - count the samples or steps that were missed
 * @session: an open session
 *
 * Return: how many found the ring full, or had no time to be taken.
 */
uint64_t detpmu_session_lost_samples(const struct detpmu_session *session);

/**
 * detpmu_session_set_exits() - choose the system calls and other events that stop threads
 * @session: an open session
 * @exits: see &struct detpmu_exits; set its size first
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_session_set_exits(struct detpmu_session *session, const struct detpmu_exits *exits);

/**
 * detpmu_session_settle() - wait until all threads are still
 * @session: an open session
 *
 * That is when each thread with DETPMU_EXITS_BLOCKING is parked, blocked or gone.
 *
 * Return: zero, or -EINTR.
 */
int detpmu_session_settle(struct detpmu_session *session);

/**
 * detpmu_event_name() - name an event
 * @type: DETPMU_EVENT_*
 *
 * Return: "instructions" and so on, or NULL for a raw or an unknown one.
 */
const char *detpmu_event_name(uint32_t type);

/**
 * detpmu_event_parse() - read an event's name, or a raw code such as r01c4
 * @name: need not end in a zero
 * @length: of @name, in bytes
 * @event: is filled in
 *
 * Return: zero, or -ENOENT if it is neither.
 */
int detpmu_event_parse(const char *name, size_t length, struct detpmu_event *event);

/**
 * detpmu_thread_create() - make a handle for a thread that is yet to attach
 * @session: an open session
 * @flags: DETPMU_THREAD_*
 * @thread: gets the handle, for detpmu_thread_attach()
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_thread_create(struct detpmu_session *session, uint32_t flags,
			 struct detpmu_thread **thread);

/**
 * detpmu_thread_attach() - make the caller the thread behind a handle
 * @thread: from detpmu_thread_create(), whose session must still be open
 *
 * The caller is kept on calibrated CPUs. Position 0 is the return from the ioctl inside; unless
 * DETPMU_THREAD_SELF or DETPMU_THREAD_AT_EXEC is set, the caller parks there.
 *
 * In a forked child this first closes the child's copy of the descriptor, so that the controller's
 * death frees it; the child must not use @thread again. Async-signal-safe.
 *
 * Return: zero; -ENOENT if the handle is taken; -EEXIST if the caller is under control already.
 */
int detpmu_thread_attach(struct detpmu_thread *thread);

/**
 * detpmu_thread_close() - detach a thread, or kill it, as its flags say
 * @thread: or NULL. No queue may have a turn of it that is yet to be taken.
 */
void detpmu_thread_close(struct detpmu_thread *thread);

/**
 * detpmu_thread_fd() - get a descriptor to poll for a thread's stops
 * @thread: a thread's handle
 *
 * Return: the descriptor, which stays the handle's. It is readable when detpmu_thread_wait() would
 * not block, and has POLLPRI if that would give a new stop.
 */
int detpmu_thread_fd(const struct detpmu_thread *thread);

/**
 * detpmu_thread_state() - get a thread's last stop
 * @thread: a thread's handle
 *
 * Return: a &struct detpmu_state that is kept up to date, and is good until the handle is closed.
 */
const struct detpmu_state *detpmu_thread_state(const struct detpmu_thread *thread);

/**
 * detpmu_thread_run_to() - run a stopped thread to a position
 * @thread: a thread's handle
 * @count: ticks of its clock since its start or its last exec, or DETPMU_FOREVER
 *
 * Something else may stop it sooner. After -EINTR it is running: go on with detpmu_thread_wait().
 *
 * Return: the exit reason, DETPMU_EXIT_*, or a negative errno value: -ERANGE if it is past @count,
 * -EBUSY if it is running, -ESRCH if it is gone.
 */
int detpmu_thread_run_to(struct detpmu_thread *thread, uint64_t count);

/**
 * detpmu_thread_run() - run a stopped thread with every option
 * @thread: a thread's handle
 * @run: see &struct detpmu_run; set its size first
 *
 * Return: as detpmu_thread_run_to(); DETPMU_EXIT_NONE with DETPMU_RUN_NOWAIT; or -ETIME, after
 * which the thread is running.
 */
int detpmu_thread_run(struct detpmu_thread *thread, const struct detpmu_run *run);

/**
 * detpmu_thread_wait() - wait for a thread's next stop
 * @thread: a thread's handle
 *
 * Return: the exit reason, which for a stopped thread is its last; or -EINTR.
 */
int detpmu_thread_wait(struct detpmu_thread *thread);

/**
 * detpmu_thread_interrupt() - stop a thread at the next position that it can
 * @thread: a thread's handle
 *
 * The stop is DETPMU_EXIT_INTERRUPTED. A thread in a system call stops when that returns; a stopped
 * one at the start of its next run. Async-signal-safe.
 *
 * Return: zero, or -ESRCH if it is gone.
 */
int detpmu_thread_interrupt(struct detpmu_thread *thread);

/**
 * detpmu_thread_call() - have a parked thread make a system call
 * @thread: a thread's handle
 * @request: see &struct detpmu_call; set its size first
 *
 * The result is in the state at DETPMU_EXIT_RETURNED or DETPMU_EXIT_WOKEN.
 *
 * Return: the exit reason, or a negative errno value.
 */
int detpmu_thread_call(struct detpmu_thread *thread, const struct detpmu_call *request);

/**
 * detpmu_thread_cancel() - end the call that a thread is blocked in
 * @thread: a thread's handle
 *
 * It ends as a signal with no handler would end it.
 *
 * Return: zero, or -ESRCH if the thread is gone.
 */
int detpmu_thread_cancel(struct detpmu_thread *thread);

/**
 * detpmu_thread_signal() - queue a signal for a thread
 * @thread: a thread's handle
 * @signal: its number. A parked thread takes it before its next instruction.
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_thread_signal(struct detpmu_thread *thread, int signal);

/**
 * detpmu_thread_detach() - let a thread run free, whatever its flags
 * @thread: a thread's handle
 *
 * Its last stop is DETPMU_EXIT_DETACHED.
 *
 * Return: zero, or -ESRCH if it is gone.
 */
int detpmu_thread_detach(struct detpmu_thread *thread);

/**
 * detpmu_thread_child() - take over a new thread
 * @thread: its parent, which stands at DETPMU_EXIT_CLONED
 * @child: gets a handle, whose first stop is DETPMU_EXIT_STARTED
 *
 * A child that is not taken before the parent's next run is closed.
 *
 * Return: zero, or -ECHILD if there is none to take.
 */
int detpmu_thread_child(struct detpmu_thread *thread, struct detpmu_thread **child);

/**
 * detpmu_thread_of_state() - make a handle that only shows a state
 * @state: stays the caller's
 * @thread: gets the handle. Requests on it get -EBADF.
 *
 * Return: zero, or -ENOMEM.
 */
int detpmu_thread_of_state(const struct detpmu_state *state, struct detpmu_thread **thread);

/**
 * detpmu_thread_set_regs() - replace a parked thread's registers
 * @thread: a thread's handle
 * @regs: privileged flag bits and read-only registers are ignored
 *
 * Return: zero, or a negative errno value: -EBUSY unless the state has DETPMU_STATE_PARKED.
 */
int detpmu_thread_set_regs(struct detpmu_thread *thread, const struct detpmu_regs *regs);

/**
 * detpmu_thread_set_state() - make a parked thread go on from where another stood
 * @thread: a thread's handle
 * @state: its registers, position and digest are taken
 *
 * Return: zero, or a negative errno value: -EBUSY unless the thread is parked; -EOPNOTSUPP if the
 * session has a group, or samples by count.
 */
int detpmu_thread_set_state(struct detpmu_thread *thread, const struct detpmu_state *state);

/**
 * detpmu_thread_inherit() - use a handle in a forked child, which lacks its state page
 * @thread: a handle of the parent's
 *
 * The page may come to be elsewhere, so ask detpmu_thread_state() again.
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_thread_inherit(struct detpmu_thread *thread);

/**
 * detpmu_thread_read() - copy from a parked thread's memory
 * @thread: a thread's handle
 * @address: in the thread
 * @buffer: in the caller
 * @length: in bytes
 *
 * Return: the bytes copied, which stop short at an inaccessible page; -EIO if that is the first;
 * -EBUSY unless the state has DETPMU_STATE_PARKED.
 */
ssize_t detpmu_thread_read(struct detpmu_thread *thread, uint64_t address,
			   void *buffer, size_t length);

/**
 * detpmu_thread_write() - copy to a parked thread's memory
 * @thread: a thread's handle
 * @address: in the thread
 * @buffer: in the caller
 * @length: in bytes
 *
 * Return: as detpmu_thread_read().
 */
ssize_t detpmu_thread_write(struct detpmu_thread *thread, uint64_t address,
			    const void *buffer, size_t length);

/**
 * detpmu_thread_patch() - copy to a parked thread's memory, its code included
 * @thread: a thread's handle
 * @address: in the thread; a private page may be read-only
 * @buffer: in the caller
 * @length: in bytes
 *
 * Return: as detpmu_thread_read().
 */
ssize_t detpmu_thread_patch(struct detpmu_thread *thread, uint64_t address,
			    const void *buffer, size_t length);

/**
 * detpmu_thread_file() - describe one of a parked thread's descriptors
 * @thread: a thread's handle
 * @file: is filled in; set its size and fd first
 *
 * Return: zero, or a negative errno value: -EBADF if the thread has no such descriptor.
 */
int detpmu_thread_file(struct detpmu_thread *thread, struct detpmu_file *file);

/**
 * detpmu_thread_copy_file() - describe one of a thread's descriptors, and duplicate it
 * @thread: need not be parked
 * @file: as for detpmu_thread_file()
 *
 * Return: the caller's new descriptor, close-on-exec; or a negative errno value.
 */
int detpmu_thread_copy_file(struct detpmu_thread *thread, struct detpmu_file *file);

/**
 * detpmu_thread_vectors() - read a thread's floating-point and vector registers
 * @thread: need not be parked
 * @vectors: is filled in; set its size first
 *
 * Return: zero, or a negative errno value: -EAGAIN if it has yet to leave its CPU.
 */
int detpmu_thread_vectors(struct detpmu_thread *thread, struct detpmu_vectors *vectors);

/**
 * detpmu_thread_arm() - ask for a signal at a position of the calling thread
 * @thread: the caller's own, with DETPMU_THREAD_SELF
 * @arm: see &struct detpmu_arm; set its size first
 *
 * Async-signal-safe.
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_thread_arm(struct detpmu_thread *thread, const struct detpmu_arm *arm);

/**
 * detpmu_thread_counts() - read the calling thread's clock
 * @thread: the caller's own, with DETPMU_THREAD_SELF
 * @counts: is filled in; set its size first
 *
 * Async-signal-safe.
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_thread_counts(struct detpmu_thread *thread, struct detpmu_counts *counts);

struct detpmu_queue;

/**
 * detpmu_queue_open() - make a queue of planned turns
 * @session: an open session
 * @capacity: the most turns in one plan: a power of two, up to 4,096
 * @queue: gets the queue, which may outlive the session
 *
 * Planned turns are runs that follow one another while their controller sleeps.
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_queue_open(struct detpmu_session *session, uint32_t capacity,
		      struct detpmu_queue **queue);

/**
 * detpmu_queue_close() - end any plan, and free its queue
 * @queue: or NULL
 */
void detpmu_queue_close(struct detpmu_queue *queue);

/**
 * detpmu_queue_fd() - get a descriptor to poll for the end of a plan
 * @queue: an open queue
 *
 * Return: the descriptor, which stays the queue's. It is readable while no plan is under way.
 */
int detpmu_queue_fd(const struct detpmu_queue *queue);

/**
 * detpmu_queue_add() - plan a turn
 * @queue: an open queue
 * @thread: whose turn it is
 * @run: only the target, its flags, the margin and the pc may be set
 *
 * Return: zero; -ENOSPC if the queue is full; -EEXIST if the thread has had a turn in another;
 * -EBUSY if it stands at DETPMU_EXIT_CLONED, or stops of the last plan are yet to be taken.
 */
int detpmu_queue_add(struct detpmu_queue *queue, struct detpmu_thread *thread,
		     const struct detpmu_run *run);

/**
 * detpmu_queue_run() - give the planned turns in order
 * @queue: an open queue
 * @flags: with DETPMU_RUN_NOWAIT it returns zero at once: go on with detpmu_queue_end()
 * @timeout_ns: if not zero, ends the plan but not its last turn; so does a signal
 *
 * The plan goes on until a turn ends in another way than at its target, or none is left.
 *
 * Return: how many turns have begun, which is at least one; the rest are dropped. If the first is
 * refused, the error is as from detpmu_thread_run().
 */
int detpmu_queue_run(struct detpmu_queue *queue, uint32_t flags, uint64_t timeout_ns);

/**
 * detpmu_queue_end() - let no more turns begin, and drop those that have not
 * @queue: an open queue
 *
 * Return: how many have, or a negative errno value.
 */
int detpmu_queue_end(struct detpmu_queue *queue);

/**
 * detpmu_queue_next() - take the stop of the oldest turn that another has followed
 * @queue: an open queue
 * @thread: gets whose it was; may be NULL
 *
 * Return: the stop, which is good until the next detpmu_queue_add(); or NULL.
 */
const struct detpmu_state *detpmu_queue_next(struct detpmu_queue *queue,
					     struct detpmu_thread **thread);

/**
 * detpmu_queue_last() - find out how a plan has ended
 * @queue: an open queue
 * @error: gets zero, or -EINTR or -ETIME if that ended it, or why the next turn was refused
 *
 * Return: the thread of its last turn, whose stop detpmu_thread_wait() gives.
 */
struct detpmu_thread *detpmu_queue_last(const struct detpmu_queue *queue, int *error);

#define DETPMU_LAUNCH_FIXED_LAYOUT	(1U << 16)
#define DETPMU_LAUNCH_RESET_SIGNALS	(1U << 17)

/**
 * struct detpmu_launch - a program to start
 * @size: of this structure
 * @flags: DETPMU_THREAD_KILL_ON_CLOSE; DETPMU_LAUNCH_FIXED_LAYOUT, for the same addresses in each
 *	run; DETPMU_LAUNCH_RESET_SIGNALS, so that none is ignored or blocked
 * @argv: its first is looked up in the caller's PATH
 * @envp: or NULL for the caller's environment
 * @prepare: optional. Runs in the child before it attaches, and returns zero or a negative errno
 *	value. It may fork, provided that one process returns and that the others end when that one
 *	does.
 * @data: for @prepare
 * @pid: out: the child, for waitpid()
 * @exec_error: out: errno if it was the exec that failed, else 0
 * @directory: where the program starts, or NULL
 * @stdio: three descriptors for its 0, 1 and 2, each -1 to leave that as it is; or NULL
 */
struct detpmu_launch {
	uint32_t size;
	uint32_t flags;
	char *const *argv;
	char *const *envp;
	int (*prepare)(void *data);
	void *data;

	pid_t pid;
	int exec_error;

	/* The size may end here. What lies beyond it counts as zero. */
	const char *directory;
	const int *stdio;
};

/**
 * detpmu_launch() - start a program, and wait until it stands at position 0
 * @session: an open session
 * @launch: see &struct detpmu_launch
 * @thread: gets the handle of its first thread
 *
 * The stop is DETPMU_EXIT_EXEC. A privileged program gives DETPMU_EXIT_DETACHED and runs free.
 *
 * Return: zero, or a negative errno value, after which the child has been reaped.
 */
int detpmu_launch(struct detpmu_session *session, struct detpmu_launch *launch,
		  struct detpmu_thread **thread);

/**
 * struct detpmu_counters - the calling thread's own counters
 * @holdings: the library's
 * @owner: the library's: its thread pointer, if it may read the hardware
 * @retries: reads that had to go the slow way
 */
struct detpmu_counters {
	void *holdings;
	const void *owner;
	uint64_t retries;
};

/**
 * detpmu_counters_open() - count events in the calling thread
 * @events: their names, such as "instructions,branches"
 *
 * They count from now until it closes them or execs. A thread can have one such group.
 *
 * Return: the counters; or NULL with errno set: ENOENT also for an unknown name, E2BIG for too
 * many, and otherwise as by detpmu_session_open_config().
 */
struct detpmu_counters *detpmu_counters_open(const char *events);

/**
 * detpmu_counters_close() - stop counting
 * @counters: or NULL
 */
void detpmu_counters_close(struct detpmu_counters *counters);

/**
 * detpmu_counters_exact() - tell whether a count is exact so far
 * @counters: the caller's own
 * @index: of the event, from zero
 *
 * Return: 1 if it is, 0 if not, or a negative errno value.
 */
int detpmu_counters_exact(struct detpmu_counters *counters, unsigned int index);

/**
 * detpmu_counters_pause() - hold all the counts where they are
 * @counters: from detpmu_counters_open()
 * @paused: zero lets them go on
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_counters_pause(struct detpmu_counters *counters, int paused);

/**
 * detpmu_counters_get() - read a count, always by a system call
 * @counters: from detpmu_counters_open()
 * @index: of the event, from zero
 *
 * Return: as detpmu_read().
 */
uint64_t detpmu_counters_get(struct detpmu_counters *counters, unsigned int index);

/**
 * detpmu_counters_thread() - get the thread behind counters, for arming it
 * @counters: from detpmu_counters_open()
 *
 * Return: its handle, which belongs to them.
 */
struct detpmu_thread *detpmu_counters_thread(struct detpmu_counters *counters);

/**
 * detpmu_read_slowly() - count a retry, and read again by whatever means works
 * @counters: from detpmu_counters_open()
 * @index: of the event, from zero
 *
 * This is the slow path of detpmu_read(), and of no other use.
 *
 * Return: as that.
 */
uint64_t detpmu_read_slowly(struct detpmu_counters *counters, unsigned int index);

/**
 * detpmu_read() - read a count, with no system call where the hardware can be read
 * @counters: from detpmu_counters_open()
 * @index: of the event, from zero
 *
 * Return: the count; or UINT64_MAX if the counter is lost, or not the caller's, or there is no such
 * event.
 */
static inline uint64_t detpmu_read(struct detpmu_counters *counters, unsigned int index);

#include "detpmu-read.h"

#ifdef __cplusplus
}
#endif

#endif /* DETPMU_H */
