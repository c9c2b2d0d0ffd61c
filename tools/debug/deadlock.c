// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "debug.h"
#include "debuginfo.h"
#include "output.h"

/* How a pthread_mutex_t of glibc's begins. */
struct mutex_head {
	uint32_t lock;
	uint32_t count;
	uint32_t owner;
};

#define MUTEX_CONTENDED	2

struct waiter {
	uint32_t thread;
	const struct detpmu_thread_info *info;
	struct stack stack;

	/* In a futex call. */
	uint64_t futex;
	char *variable;
	uint32_t owner;		/* the thread that holds it, if it is a mutex */
	bool owner_gone;
	uint32_t joins;		/* the thread whose end it stands for */

	/* In a call on a descriptor: what that is. */
	char object[PATH_MAX];
};

/* How the calls begin whose first argument is a descriptor. */
static const char *const descriptor_calls[] = {
	"read", "write", "recv", "send", "accept", "connect", "epoll", "flock", "fcntl",
};

static const struct detpmu_state *state_of(const struct detpmu_thread_info *info)
{
	return detpmu_thread_state(info->handle);
}

/* The thread that @waiter knows as @tid, or zero. */
static uint32_t thread_called(const struct detpmu_sched *sched, const struct waiter *waiter,
			      uint32_t tid)
{
	const struct detpmu_thread_info *info = detpmu_sched_thread(sched, tid);

	/* With a pid namespace, which is usual, a thread's id is its number. */
	if (state_of(waiter->info)->own_tid == (pid_t)waiter->thread && info &&
	    (info->standing == DETPMU_GONE || state_of(info)->own_tid == (pid_t)tid))
		return tid;

	for (uint32_t n = DETPMU_FIRST_THREAD; (info = detpmu_sched_thread(sched, n)); n++) {
		if (info->standing != DETPMU_GONE && state_of(info)->own_tid == (pid_t)tid)
			return n;
	}
	return 0;
}

static void examine_futex(const struct detpmu_sched *sched, struct image *image,
			  struct waiter *waiter)
{
	const uint64_t *args = waiter->info->args;
	uint32_t operation = args[1] & FUTEX_CMD_MASK, awaited = args[2];
	struct mutex_head head;

	waiter->futex = args[0];
	waiter->variable = image_variable(image, waiter->futex);
	if (!image_read(image, waiter->futex, &head, sizeof(head)))
		return;

	/* A robust mutex, and one that lends priority, has its owner in the futex too. */
	if ((operation == FUTEX_WAIT && awaited == MUTEX_CONTENDED) ||
	    (head.lock & FUTEX_WAITERS && (head.lock & FUTEX_TID_MASK) == head.owner))
		waiter->owner = thread_called(sched, waiter, head.owner);
	/* The kernel clears a thread's id when it ends, and that wake is never private. */
	else if (!(args[1] & FUTEX_PRIVATE_FLAG) && awaited == head.lock)
		waiter->joins = thread_called(sched, waiter, awaited);

	if (waiter->owner)
		waiter->owner_gone =
			detpmu_sched_thread(sched, waiter->owner)->standing == DETPMU_GONE;
}

static bool begins(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static void examine_descriptor(struct waiter *waiter)
{
	char link[48];
	ssize_t length = 0;

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", state_of(waiter->info)->tid,
		 (int)waiter->info->args[0]);
	for (size_t i = 0; i < ARRAY_SIZE(descriptor_calls) && !length; i++) {
		if (begins(waiter->info->call, descriptor_calls[i]))
			length = readlink(link, waiter->object, sizeof(waiter->object) - 1);
	}
}

static void show_waiters(const struct detpmu_sched *sched, void (*show)(const struct waiter *))
{
	const struct detpmu_thread_info *info;
	struct image *image = NULL;
	uint32_t space = 0;

	for (uint32_t n = DETPMU_FIRST_THREAD; (info = detpmu_sched_thread(sched, n)); n++) {
		struct waiter waiter = { .thread = n, .info = info };

		if (info->standing == DETPMU_GONE)
			continue;
		if (!image || info->space != space) {
			image_close(image);
			image = image_open(state_of(info)->tid);
			space = info->space;
		}
		stack_unwind(&waiter.stack, image, &state_of(info)->regs);
		if (info->call && begins(info->call, "futex") && !begins(info->call, "futex_waitv"))
			examine_futex(sched, image, &waiter);
		else if (info->call)
			examine_descriptor(&waiter);

		show(&waiter);
		stack_free(&waiter.stack);
		free(waiter.variable);
	}
	image_close(image);
}

static void futex_text(const struct waiter *waiter)
{
	report_text(waiter->owner ? " for the mutex " : " at ");
	report_hex(waiter->futex, 1);
	if (waiter->variable) {
		report_text(" (");
		text_report(waiter->variable);
		report_char(')');
	}
	if (waiter->joins)
		report_printf(" to join thread %" PRIu32, waiter->joins);
	else if (waiter->owner == waiter->thread)
		report_text(", which it holds itself");
	else if (waiter->owner)
		report_printf(", which thread %" PRIu32 " %s", waiter->owner,
			      waiter->owner_gone ? "held when it exited" : "holds");
}

static void waiter_text(const struct waiter *waiter)
{
	report_printf("thread %" PRIu32 " waits", waiter->thread);
	if (waiter->info->call)
		report_printf(" in %s", waiter->info->call);
	if (waiter->futex)
		futex_text(waiter);
	if (*waiter->object) {
		report_printf(" on descriptor %d, ", (int)waiter->info->args[0]);
		text_report(waiter->object);
	}
	report_char('\n');
	stack_text(&waiter->stack, "    ");
	report_flush();
}

static void waiter_json(const struct waiter *waiter)
{
	json_object(NULL);
	json_unsigned("thread", waiter->thread);
	json_string("call", waiter->info->call);
	if (waiter->futex) {
		json_hex("futex", waiter->futex);
		json_string("variable", waiter->variable);
	}
	if (waiter->owner)
		json_unsigned("owner", waiter->owner);
	if (waiter->joins)
		json_unsigned("joins", waiter->joins);
	if (*waiter->object) {
		json_signed("descriptor", (int)waiter->info->args[0]);
		json_string("object", waiter->object);
	}
	stack_json("stack", &waiter->stack);
	json_object_end();
}

void deadlock_text(const struct detpmu_sched *sched)
{
	show_waiters(sched, waiter_text);
}

void deadlock_json(const struct detpmu_sched *sched)
{
	json_array("waiting");
	show_waiters(sched, waiter_json);
	json_array_end();
}
