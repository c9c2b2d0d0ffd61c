/* SPDX-License-Identifier: MIT */
/* Where the scheduler calls on what pins the sources of variation. */
#ifndef SCHED_PINNED_H
#define SCHED_PINNED_H

#include "services.h"

/* Each ends with a row that has no name. No call is in two. */
extern const struct rule sched_clock_rules[], sched_timer_rules[], sched_machine_rules[],
	sched_random_rules[], sched_file_rules[];

/* Before the program starts, and after it has gone. */
struct pinned *sched_pinned_open(struct detpmu_sched *sched);
void sched_pinned_close(struct pinned *pinned);

/* In the child, before its exec: namespaces, address layout, limits. Returns as a prepare(). */
int sched_pin_process(const struct detpmu_setting *setting, struct detpmu_sandbox *sandbox,
		      void (*warn)(const char *text));

/* This machine's processor, for a schedule's header: the same for all that run code alike. */
void sched_describe_cpu(char *buffer, size_t size);

/* A new program, for a schedule. */
struct image {
	char path[256];
	char build_id[65];
};

/* @thread stands at position 0 of a new program. Sets its space's call_site. */
void sched_pin_exec(struct thread *thread, struct image *image);

/* @thread is about to have a turn: start the timers that count its CPU time. */
void sched_pin_turn(struct thread *thread);

/* The last thread of @process has gone. */
void sched_pinned_forget(struct process *process);

/* Before a hand-over: undo what would upset a thread that runs free. It is parked. */
void sched_unpin(struct thread *thread);

/* At a FAULT stop: if the instruction is one that is pinned, do it and return true. */
bool sched_pin_fault(struct thread *thread);

/*
 * Before read(2), pread(2), readv(2) and the like: if the file's contents are pinned,
 * do the call and return true. Otherwise warn if they can vary.
 */
bool sched_pin_read(struct thread *thread, struct call *call, const struct detpmu_file *file);

/* A regular file is about to be written. */
void sched_pin_write(struct thread *thread, const struct detpmu_file *file);

/* Clear what a wait4(2) or waitid(2) that has succeeded says of real time. */
void sched_pin_wait(struct thread *thread, const struct call *call);

/* The virtual time at which @clock will read @ns, or the present if it is past that. */
uint64_t sched_deadline_on(struct thread *thread, int clock, uint64_t ns);

#endif /* SCHED_PINNED_H */
