/* SPDX-License-Identifier: MIT */
/* What the program is told in place of the real time, chance, ids and machine. */
#ifndef SCHED_VIRT_H
#define SCHED_VIRT_H

#include <endian.h>
#include <linux/stat.h>

#include "core.h"
#include "startup.h"

struct stat;

/* Each ends with a row that has no name. No call is in two. */
extern const struct rule sched_clock_rules[], sched_timer_rules[], sched_machine_rules[],
	sched_random_rules[];

/* Before the program starts, and after it has gone. */
struct pinned *sched_pinned_open(struct detpmu_sched *sched);
void sched_pinned_close(struct pinned *pinned);
/* For a snapshot. @from has no inputs, timerfd or terminal, and @to is as it was opened. */
void sched_pinned_copy(struct pinned *to, const struct pinned *from);

/* For a schedule's header: the processor that the program is told of. */
void sched_name_cpu(const struct pinned *pinned, char *buffer, size_t size);
/* What to say of that if a replay diverges, or NULL. */
const char *sched_machine_advice(const struct pinned *pinned);

/* @thread stands at position 0 of a new program. Sets its space's call_site. */
void sched_pin_exec(struct thread *thread, struct image *image);

/* @thread is about to have a turn: start the timers that count its CPU time. */
void sched_pin_turn(struct thread *thread);
bool sched_has_cpu_timers(const struct process *process);

/* The last thread of @process has gone. */
void sched_pinned_forget(struct process *process);

/* Before a hand-over: undo what would upset a thread that runs free. It is parked. */
void sched_unpin(struct thread *thread);

/* PowerPC only: in the private code within @range, for a thread that is parked. */
void sched_set_markers(struct thread *thread, struct mapping range);
void sched_remove_markers(struct thread *thread, struct mapping range);
/* Likewise, for code that the program may have written. */
void sched_adopt_generated(struct thread *thread, struct mapping range);
bool sched_has_generated(struct thread *thread, struct mapping range);
/* Leave its contents and its protection as the program made them. */
void sched_release_generated(struct thread *thread, struct mapping range);
/* It has been unmapped. */
void sched_forget_generated(struct thread *thread, struct mapping range);

#ifdef __powerpc__
/* At a FAULT stop: if that is for a protection of ours, lift it and return true. */
bool sched_generated_fault(struct thread *thread);
/* Before each run. Returns true if the thread must stop after one tick. */
bool sched_generated_run(struct thread *thread);
/* Before a call, and each time that it is taken up again. */
void sched_generated_call(struct thread *thread, const struct call *call);
/* Give it the program's protection or ours, while no thread runs. */
void sched_show_generated(struct thread *thread, bool as_mapped);
#else
static inline bool sched_generated_fault(struct thread *thread) { return false; }
static inline bool sched_generated_run(struct thread *thread) { return false; }
static inline void sched_generated_call(struct thread *thread, const struct call *call) { }
static inline void sched_show_generated(struct thread *thread, bool as_mapped) { }
#endif

/* At a FAULT stop: if the instruction is one that is pinned, do it and return true. */
bool sched_pin_fault(struct thread *thread);

/*
 * Before read(2), pread(2), readv(2) and the like: if the file's contents are pinned,
 * do the call and return true. Otherwise warn if they can vary.
 */
bool sched_pin_read(struct thread *thread, struct call *call, const struct detpmu_file *file);

/*
 * After a read of a file. A loader reads a library's header first, and only if that library has
 * instructions to trap is mmap(2) caught, until it has been mapped.
 */
void sched_pin_loading(struct thread *thread, const struct call *call);
/* After an mmap(2) that has made code of a file. */
void sched_pin_mapping(struct thread *thread, const struct call *call);

/* Whether it is in /proc or /sys. */
bool sched_is_made_up(const struct detpmu_file *file);

/* A regular file is about to be written. */
void sched_pin_write(struct thread *thread, const struct detpmu_file *file);

/* Clear what a wait4(2) or waitid(2) that has succeeded says of real time. */
void sched_pin_wait(struct thread *thread, const struct call *call);

/* The virtual time at which @clock will read @ns, or the present if it is past that. */
uint64_t sched_deadline_on(struct thread *thread, int clock, uint64_t ns);

#define UPTIME_NS	(1000 * NS_PER_SECOND)

/* Where, in an integer of @size bytes, its lowest @part bytes are. */
#define LOW_PART(size, part)	(htobe16(1) == 1 ? (size) - (part) : 0)

#define LONGEST_INSTRUCTION	15

/* An instruction whose result varies, and which the processor cannot be made to trap. */
struct site {
	unsigned long address;	/* as it is linked, or in a process */
	unsigned long offset;	/* in its file */
	uint8_t length;
	uint8_t code[LONGEST_INSTRUCTION];
};

/* The text of a file in /proc, as the open file with that id began to read it. */
struct open_text {
	uint64_t file;
	char *text;
};

struct pinned {
	struct detpmu_sched *sched;
	bool started;
	uint64_t random;

	/* A run of closely spaced reads of the time. */
	uint64_t spin_began, spin_last, spin_reads;

	struct timerfd *timerfds;

	void *nodes, *devices;		/* trees, for tsearch() */
	struct files *files;		/* that folder's */
	uint32_t nr_nodes, nr_devices;
	uint64_t proc_device, sys_device, mount_namespace;
	struct open_text texts[32];	/* the one that was read last is first */

	struct terminal *terminal;

	DECLARE_LIST(struct site, sites);	/* that have been trapped, in any process */
	uint32_t nr_loading;			/* processes */
	bool cpuid_faults;

	/* Each is the recording's where a replay's own would differ, and otherwise NULL. */
	struct machine *machine;
	struct answers *answers;		/* of cpuid, which is then a site too */
	struct vdso *vdso;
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
enum action sched_refuse_as_absent(struct thread *thread, struct call *call);
/* The state of thread @number, or NULL if it has gone. */
const struct detpmu_state *sched_live_state(const struct detpmu_sched *sched, uint32_t number);
/* The number of the live thread that knows itself as @tid, or zero. */
uint32_t sched_find_tid(const struct detpmu_sched *sched, pid_t tid);
/* Returns zero, -EFAULT or -ENAMETOOLONG. */
int sched_read_string(struct thread *thread, unsigned long address, char *buffer, size_t size);
/* A duplicate, for us, of one of the thread's descriptors; or a negative errno value. */
int sched_borrow_file(struct thread *thread, int fd);
int sched_borrow_from(const struct detpmu_sched *sched, pid_t pid, int fd);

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
/* For a snapshot: those of @from, which are on no CPU-time clock. */
void sched_timers_copy(struct process *to, const struct process *from);

/* timerfd.c */
enum action sched_timerfd_create(struct thread *thread, struct call *call);
enum action sched_timerfd_settime(struct thread *thread, struct call *call);
enum action sched_timerfd_gettime(struct thread *thread, struct call *call);
enum action sched_timerfd_close(struct thread *thread, struct call *call);
/* Drop those that no thread has open any more, or with @all every one. */
void sched_timerfd_sweep(struct pinned *pinned, bool all);

/* proc.c */
uint64_t sched_mount_namespace(struct thread *thread);

/* random.c */
void sched_draw_random(struct pinned *pinned, void *bytes, size_t length);
/* Fill the thread's memory. Returns how much, or -EFAULT. */
long sched_give_random(struct thread *thread, unsigned long address, size_t length);

/* The times of whatever has none worth showing: before the run, and before any input. */
#define OLD_NS		(1000000000 * NS_PER_SECOND)

/* The numbers that the standard descriptors have. Other files' begin after them. */
#define STDIO_DEVICE	1
#define STDIO_INODES	3

/* nodes.c: a file that the run has looked at or changed. */
struct node {
	uint64_t device, inode;		/* the real ones */
	uint64_t lower_ctime_ns;	/* if it has been seen in an overlay's lower layer */
	uint32_t number;		/* the inode number that is shown, once it has been */
	struct node *same;		/* if not NULL, the file is that one in another inode */
	struct dentry *entry;		/* its latest name, if the run follows those */
	bool has_ctime;			/* the run has changed at least its inode */
	bool moved;			/* it, or a directory above it, was renamed in the run */
	bool changed;			/* in the run, so that it has these times: */
	struct statx_timestamp atime, mtime, ctime, btime;
};

/* NULL for want of memory. */
struct node *sched_node(struct pinned *pinned, uint64_t device, uint64_t inode, mode_t mode);
struct node *sched_node_of_stat(struct pinned *pinned, const struct stat *status);
/* Ends the run if another file has had that device and inode. */
struct node *sched_node_of_statx(struct pinned *pinned, const struct statx *status);
struct node *sched_node_of_file(struct thread *thread, const struct detpmu_file *file);
/* That of the entry @name of the open @file, which is listed with @inode, and @mode or zero. */
struct node *sched_node_in(struct thread *thread, const struct detpmu_file *file, const char *name,
			   uint64_t inode, mode_t mode);
/* Show the file that is now @inode on @device as @was. */
void sched_node_replace(struct pinned *pinned, uint64_t device, uint64_t inode, mode_t mode,
			struct node *was);
void sched_nodes_copy(struct pinned *to, const struct pinned *from);
uint32_t sched_node_number(struct pinned *pinned, struct node *node);
/* Its contents have changed just now. */
void sched_node_touch(struct pinned *pinned, struct node *node);
/* Only its mode, owner, attributes or names have. */
void sched_node_touch_inode(struct pinned *pinned, struct node *node);
/* The device that a private world's @device stands for. */
uint64_t sched_real_device(const struct pinned *pinned, uint64_t device);
/* In a replay: show @device as the one that was @recorded, until further notice. */
void sched_alias_device(struct pinned *pinned, uint64_t device, uint64_t recorded);
struct statx_timestamp sched_timestamp(uint64_t ns);
void sched_pin_status(struct pinned *pinned, struct statx *status);
void sched_note_mounts(struct thread *thread);

#endif /* SCHED_VIRT_H */
