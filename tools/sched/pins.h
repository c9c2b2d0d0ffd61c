/* SPDX-License-Identifier: MIT */
/* What the files behind pinned.h share. */
#ifndef SCHED_PINS_H
#define SCHED_PINS_H

#include <endian.h>

#include "pinned.h"
#include "startup.h"

/* When a run begins: later than any real file was made, and within a signed 32-bit time_t. */
#define EPOCH_NS	(2000000000 * NS_PER_SECOND)
#define UPTIME_NS	(1000 * NS_PER_SECOND)

/* Where, in an integer of @size bytes, its lowest @part bytes are. */
#define LOW_PART(size, part)	(htobe16(1) == 1 ? (size) - (part) : 0)

struct pinned {
	struct detpmu_sched *sched;
	bool started;
	uint64_t random;

	/* A run of closely spaced reads of the time. */
	uint64_t spin_began, spin_last, spin_reads;

	struct timerfd *timerfds;

	void *nodes, *devices, *listings;	/* trees, for tsearch() */
	uint32_t nr_nodes, nr_devices;
	uint64_t proc_device, sys_device;

	struct terminal *terminal;

	bool cpuid_faults;
};

struct process_timers {
	struct signal_timer *list;
	uint64_t spun_ns;	/* that passed while it spun on a CPU-time clock */
};

static inline struct pinned *sched_pins(const struct thread *thread)
{
	return sched_pinned(sched_of(thread));
}

static inline const struct detpmu_state *sched_state(const struct thread *thread)
{
	return detpmu_thread_state(sched_handle(thread));
}

static inline uint64_t sched_add_time(uint64_t a, uint64_t b)
{
	return a > INT64_MAX || b > INT64_MAX - a ? INT64_MAX : a + b;
}

/* pinned.c */
enum verdict sched_refuse_as_absent(struct thread *thread, struct call *call);
/* The state of thread @number, or NULL if it has gone. */
const struct detpmu_state *sched_live_state(const struct detpmu_sched *sched, uint32_t number);
/* The number of the live thread that knows itself as @tid, or zero. */
uint32_t sched_find_tid(const struct detpmu_sched *sched, pid_t tid);
/* Returns zero, -EFAULT or -ENAMETOOLONG. */
int sched_read_string(struct thread *thread, unsigned long address, char *buffer, size_t size);
/* A duplicate, for us, of one of the thread's descriptors; or a negative errno value. */
int sched_borrow_file(struct thread *thread, int fd);
int sched_borrow_from(pid_t pid, int fd);

/* directories.c */
void sched_free_listing(void *listing);

/* clocks.c */
struct clock {
	struct process *process;	/* NULL unless it counts CPU time */
	uint32_t thread;		/* the number of the thread whose time it counts, or zero */
	uint64_t start;			/* what it read when the run began */
};

/* Returns -EINVAL if the thread has no such clock. */
int sched_find_clock(struct thread *thread, int id, struct clock *clock);
uint64_t sched_clock_time(const struct detpmu_sched *sched, const struct clock *clock);
/* A read by the program: it may let time pass. */
uint64_t sched_look_at_clock(struct thread *thread, const struct clock *clock);

/* countdown.c: what every kind of timer does alike. */
struct countdown {
	struct timer timer;
	struct clock clock;
	uint64_t due;		/* on that clock; zero while it is disarmed */
	uint64_t interval;
	/* Optional. It may free the countdown. */
	void (*expire)(struct detpmu_sched *sched, struct countdown *countdown, uint64_t times);
};

struct period {
	uint64_t interval, value;
};

/* A struct itimerspec, or with @micro a struct itimerval. */
int sched_read_period(struct thread *thread, long nr, unsigned long address, bool micro,
		      struct period *period);
int sched_write_period(struct thread *thread, long nr, unsigned long address, bool micro,
		       struct period period);
struct period sched_countdown_get(struct detpmu_sched *sched, const struct countdown *countdown);
void sched_countdown_set(struct detpmu_sched *sched, struct countdown *countdown,
			 struct period period, bool absolute);
/* Start its timer for the earliest time at which it can be due. */
void sched_countdown_watch(struct detpmu_sched *sched, struct countdown *countdown);

/* timers.c */
struct process_timers *sched_timers_of(struct process *process);
void sched_timers_exec(struct process *process);
void sched_timers_free(struct process *process);

/* timerfd.c */
enum verdict sched_timerfd_create(struct thread *thread, struct call *call);
enum verdict sched_timerfd_settime(struct thread *thread, struct call *call);
enum verdict sched_timerfd_gettime(struct thread *thread, struct call *call);
enum verdict sched_timerfd_close(struct thread *thread, struct call *call);
/* Drop those that no thread has open any more, or with @all every one. */
void sched_timerfd_sweep(struct pinned *pinned, bool all);

/* random.c: fill the thread's memory. Returns how much, or -EFAULT. */
long sched_give_random(struct thread *thread, unsigned long address, size_t length);

/* vdso.c, and each architecture's vdso-*.c */
#define VDSO_STUB_SIZE	12

struct vdso_entry {
	const char *name;
	long nr;	/* of the call that replaces it, or -1 to fail with ENOSYS */
};

extern const struct vdso_entry sched_vdso_entries[];
/* Returns the length of the code, and where in it the system call instruction is. */
size_t sched_vdso_stub(long nr, uint8_t code[VDSO_STUB_SIZE], size_t *call_offset);
void sched_pin_vdso(struct thread *thread, unsigned long base);

/* Each architecture's cpu-*.c: at an exec, once the thread can make calls. */
void sched_pin_cpu(struct thread *thread, const struct auxv *auxv);

#endif /* SCHED_PINS_H */
