/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of a replica ask of each other. */
#ifndef REPLICA_INTERNAL_H
#define REPLICA_INTERNAL_H

#include <sys/param.h>

#include "debugger.h"
#include "decode.h"
#include "replica.h"

struct range {
	uint64_t address, length;
};

static inline bool ranges_overlap(struct range a, struct range b)
{
	return a.length && b.length &&
	       (a.address - b.address < b.length || b.address - a.address < a.length);
}

/* Copy into @buffer, which holds @wanted, what it has in common with @bytes, which hold @range. */
static inline void range_overlay(struct range wanted, void *buffer, struct range range,
				 const uint8_t *bytes)
{
	uint64_t start = MAX(wanted.address, range.address);

	if (ranges_overlap(wanted, range))
		memcpy((char *)buffer + (start - wanted.address), bytes + (start - range.address),
		       MIN(wanted.address + wanted.length, range.address + range.length) - start);
}

/* main.c */
extern struct common *common;
extern struct mailbox *mailbox;
extern struct detpmu_sched *replica_sched;
extern struct detpmu_session *replica_session;

/* Hand over the report, and wait for an order. Returns false, with the run halted, for none. */
bool replica_await_order(void);

/* After a restore that has failed: answer each order with that. */
_Noreturn void replica_give_up(void);

/* keeper.c: the process that the server knows. Returns in its child, which does the work. */
void keeper_start(void);

#define WAKE_SIGNAL	SIGUSR2

/* checkpoints.c */
/* @schedule is the descriptor that the run reads. */
void checkpoints_begin(int schedule);
/* Returns true if it has been restored, perhaps much later, with a new order in the mailbox. */
bool checkpoints_take(void);
/* Hand the order to the last that is after @ticks and before @place. Returns if there is none. */
void checkpoints_go(const struct place *place, uint64_t ticks);
void checkpoints_drop_all(void);
bool checkpoints_were_taken(void);

/* spacing.c: where checkpoints are taken, and which are kept. */
/* For a run from here to @ticks, or with zero to anywhere. */
void spacing_aim(uint64_t ticks);
/* The ticks at which the next is wanted, or DETPMU_FOREVER. */
uint64_t spacing_due(void);
/* Whether it is worth its cost, now that it is due. */
bool spacing_confirm(void);
void spacing_note_attempt(bool taken, uint64_t began_ns);
/* The one that would be missed least, or NULL if there is none. */
struct checkpoint *spacing_victim(void);
/* So many ticks cost about as much as @instructions that run free. */
uint64_t spacing_ticks(uint64_t instructions);

/* inferior.c: the process that is being debugged. */

/* At each stop of @maker. With no focus yet, the process is that of @thread. */
void inferior_update(uint32_t maker, uint32_t thread);
/* It has been made anew. */
void inferior_forget_memory(void);
struct focus inferior_focus(void);
/* A live thread of it, while it runs the program in focus; or else zero. */
uint32_t inferior_any_thread(void);
bool inferior_has(uint32_t thread);
/* Whether it has, or has had, @thread, whatever it runs now. */
bool inferior_owns(uint32_t thread);
bool inferior_is_gone(void);
pid_t inferior_tid(void);
/* Returns how many bytes there were. */
size_t inferior_read(uint64_t address, void *buffer, size_t length);
struct operand inferior_decode(uint64_t pc);
/* Of all the run's processes, in bytes. */
uint64_t inferior_resident(void);

/* Instructions for each tick of the branch clock, roughly. */
#define BRANCH_LENGTH	6

static inline uint64_t run_ticks(void)
{
	return detpmu_sched_summary(replica_sched)->ticks;
}

static inline const struct detpmu_thread_info *thread_info(uint32_t thread)
{
	return detpmu_sched_thread(replica_sched, thread);
}

static inline struct detpmu_thread *thread_handle(uint32_t thread)
{
	return thread_info(thread) ? thread_info(thread)->handle : NULL;
}

/* It must live. */
static inline const struct detpmu_state *thread_state(uint32_t thread)
{
	return detpmu_thread_state(thread_handle(thread));
}

/* A signal that is pending and would kill it, or zero. */
int thread_fatal_signal(uint32_t thread);

/* moments.c: naming each moment that the replica sees. */

/* A moment, and what its thread is about to do. */
struct sighting {
	struct moment at;
	struct detpmu_regs regs;	/* zero if the thread has gone */
	uint64_t hash;
	int signal;			/* that gdb may want to know of */
	bool has_faulted;
	bool is_fatal;			/* that signal is not for a handler */
	bool is_in_call;		/* its turn has ended there */
	bool is_first;			/* of the inferior's */
	struct range access;		/* of its instruction, if that has been decoded */
};

/* Returns false if the thread has got no further. */
bool moments_see_stop(const struct sched_stop *stop, struct sighting *seen);
void moments_see_switch(const struct detpmu_switch *change, struct sighting *seen);
/* The thread is about to run, by one step or not. */
void moments_run(uint32_t thread, bool steps);
/* Its last moment has been given out, so it must be stepped until the next can be named. */
void moments_pin(uint32_t thread);
bool moments_need_step(uint32_t thread);
/* Whether another replica could find it from its name, whatever brought this one there. */
bool moments_can_find(const struct moment *moment);
/* Its last switch, or no moment. */
struct moment moments_left(uint32_t thread);
bool moments_left_in_call(uint32_t thread);
/* Whether @moment is sure to be still to come. */
bool moments_is_ahead(const struct moment *moment);

/* history.c: the last moments, each of which can be shown as if it were the present. */

struct thread_view {
	uint32_t id;
	const char *call;		/* that it waits in, or NULL */
	bool is_in_call;		/* so that it may not come to its PC again */
	struct moment left;
	struct detpmu_regs regs;
	const struct detpmu_vectors *vectors;
};

/* At a moment. It is added if history_prepare() came before; otherwise all is forgotten. */
void history_see(const struct sighting *seen);
/* Have it even so. */
void history_keep(const struct sighting *seen);
void history_forget(void);
/* Before the inferior moves on: by the instruction with @operand, or with NULL in any way. */
void history_prepare(const struct sighting *seen, const struct operand *operand);

size_t history_count(void);
const struct sighting *history_at(size_t index);
/* The first whose memory is known. */
size_t history_first_whole(void);
size_t history_read(size_t index, uint64_t address, void *buffer, size_t length);
size_t history_nr_threads(size_t index);
struct thread_view history_thread(size_t index, size_t nth);
bool history_find_thread(size_t index, uint32_t thread, struct thread_view *view);
/* Whether the way from @index to the next may have written to @range. */
bool history_writes(size_t index, struct range range);
/* Put the memory back as it was then, through @thread. That is the memory at every index. */
void history_restore(size_t index, uint32_t thread);

/* snapshot.c: all writable memory, for when nothing tells what will be written. */

typedef void snapshot_differs_t(uint64_t address, const void *before, size_t length);

/* These return false if there is too much, or if the mappings have changed. */
bool snapshot_take(void);
bool snapshot_compare(snapshot_differs_t *differs);

/* traps.c: breakpoints and watchpoints. They are in the program only during a run in user mode. */

bool traps_has_breakpoint(uint64_t pc);
/*
 * These return false if the thread must be stepped instead. With @checks, a breakpoint is set only
 * in the code that gdb saw: earlier in the run its address may have held data, or other code.
 */
bool traps_set_breakpoints(uint32_t thread, bool checks);
bool traps_protect_pages(uint32_t thread);
void traps_lift(void);
/* Fill in the debug registers, unless it takes page protection. Returns false if it does. */
bool traps_fill_watches(struct detpmu_watch *watches);
void traps_forget_maps(void);
/* Note what the watchpoints hold. */
void traps_begin_watching(void);
/* The index of one that has been hit since, or -1. @flags are of the thread's state. */
int traps_find_hit(uint32_t flags, struct range access);
/* Likewise on the way from @index of the history to the next. */
int traps_find_past_hit(size_t index);

/* copy.c: what gdb changes, and what it runs, on a copy of the moment at the cursor. */

struct registers {
	struct detpmu_regs regs;
	struct detpmu_vectors vectors;
	uint64_t derived[16];		/* see target_derive() */
};

size_t copy_read(size_t index, uint64_t address, void *buffer, size_t length);
bool copy_write(size_t index, uint64_t address, const void *bytes, size_t length);
bool copy_get_registers(size_t index, uint32_t thread, struct registers *registers);
void copy_set_registers(uint32_t thread, const struct registers *registers);
/* A thread that gdb has sent elsewhere, as it does to call a function; or zero. */
uint32_t copy_diverted_thread(size_t index);
/* Run that. The replica is then good for nothing else. */
enum event_kind copy_run(size_t index, uint32_t thread, bool steps, struct report *report);
bool copy_has_run(void);
void copy_drop(void);

/* inspect.c */
/* Registers for a stop reply. @thread may be zero. */
void inspect_expedite(size_t index, uint32_t thread, struct packet *reply);
void inspect_answer(size_t index, uint32_t thread, const char *request, struct packet *reply);

/* orders.c: the hooks of the run. */
void orders_begin(void);
void orders_resume(void *data, const struct sched_stop *stop, struct sched_resume *resume);
void orders_switched(void *data, struct detpmu_sched *sched, const struct detpmu_switch *change);
/* The run is over with @event. Returns when there are no more orders. */
void orders_finish(enum event_kind event);

/* places.c */
void places_aim(void);
bool places_is_ahead(const struct place *place);
bool places_is_after(const struct place *place, const struct checkpoint *checkpoint);
/* For each moment, in order. */
bool places_has_arrived(const struct place *place, const struct sighting *seen);
/* The count from which @thread must be stepped so as not to miss it, or DETPMU_FOREVER. */
uint64_t places_near(const struct place *place, uint32_t thread);
/* Its count when the run has had @ticks. */
uint64_t places_count_at(uint64_t ticks, uint32_t thread);

/* rewind.c: orders that the history can carry out. The cursor is the moment that gdb sees. */

extern size_t cursor;

/* What going forwards to @seen is to the order. @hit is as from traps_find_hit(). */
enum event_kind rewind_judge(const struct order *order, const struct sighting *seen, int hit,
			     struct report *report);
bool rewind_is_at_breakpoint(const struct sighting *seen);
/* Whether @thread stands before an instruction, but is not the next to run. */
bool rewind_must_wait(uint32_t thread);
bool rewind_is_heeded(const struct order *order, const struct sighting *seen);
void rewind_begin_step(const struct order *order);
enum event_kind rewind_forward(const struct order *order, struct report *report);
enum event_kind rewind_backward(const struct order *order, struct report *report);
bool rewind_seek(const struct order *order);

/* scan.c. @seen is NULL before the beginning. */
void scan_begin(const struct order *order, const struct sighting *seen, struct report *report);
void scan_see(const struct order *order, const struct sighting *seen, int hit, bool has_arrived,
	      struct report *report);
/* The ticks up to which it is skipping, or zero. */
uint64_t scan_resumes_at(void);

/* The architecture's. */

/* Registers that gdb numbers one after the other. */
struct register_row {
	const char *feature;	/* after "org.gnu.gdb.", where a new one starts */
	const char *prefix;	/* with @count, the name is this, a number and @suffix */
	const char *type;
	uint16_t bits;
	uint16_t offset;	/* in struct registers */
	uint8_t count, first, stride;
	const char *suffix;
};

#define REGISTER_AT(member)	offsetof(struct registers, member)

/* Types, in the XML of a target description. */
#define FLAG(name, bit)		"<field name=\"" #name "\" start=\"" #bit "\" end=\"" #bit "\"/>"
#define FLAGS(id, fields)	"<flags id=\"" id "\" size=\"4\">" fields "</flags>"
#define LANES(n, name, type)	"<vector id=\"" name "\" type=\"" type "\" count=\"" #n "\"/>"
#define VIEW(name)		"<field name=\"" name "\" type=\"" name "\"/>"
#define VECTOR_TYPES \
	LANES(4, "v4_float", "ieee_single") LANES(2, "v2_double", "ieee_double") \
	LANES(16, "v16_int8", "int8") LANES(8, "v8_int16", "int16") \
	LANES(4, "v4_int32", "int32") LANES(2, "v2_int64", "int64") "<union id=\"vec128\">" \
	VIEW("v4_float") VIEW("v2_double") VIEW("v16_int8") VIEW("v8_int16") VIEW("v4_int32") \
	VIEW("v2_int64") VIEW("uint128") "</union>"

#define MAX_STORES		2
#define MAX_STORE		256

extern const char *const target_architecture;
extern const char target_types[];
extern const uint8_t target_breakpoint[];
extern const size_t target_breakpoint_size;
extern const size_t target_watches;

/* How many of @rows this processor has. */
size_t target_rows(const struct register_row **first);
/* Fill in those that gdb wants, and the kernel does not give. */
void target_derive(struct registers *registers);
bool target_can_break_at(uint64_t address);
/* All that the instruction at @regs may write, or false if that is not known. */
bool target_stores(const struct detpmu_regs *regs, const struct operand *operand,
		   struct range ranges[MAX_STORES]);
/* Where the thread's vector of thread-local blocks is named. */
uint64_t target_dtv_pointer(const struct detpmu_regs *regs);

#endif /* REPLICA_INTERNAL_H */
