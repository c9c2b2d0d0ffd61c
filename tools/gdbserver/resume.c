// SPDX-License-Identifier: GPL-2.0
/* The packets that move the program, and the replies that say where it has stopped. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

#include "internal.h"

/* gdb's own numbers. */
#define GDB_SIGWAITING	36
#define GDB_SIG33	45
#define GDB_SIG32	77
#define GDB_SIG64	78
#define GDB_UNKNOWN	143

static const uint8_t gdb_signals[32] = {
	[SIGHUP] = 1, [SIGINT] = 2, [SIGQUIT] = 3, [SIGILL] = 4, [SIGTRAP] = 5, [SIGABRT] = 6,
	[SIGFPE] = 8, [SIGKILL] = 9, [SIGBUS] = 10, [SIGSEGV] = 11, [SIGSYS] = 12, [SIGPIPE] = 13,
	[SIGALRM] = 14, [SIGTERM] = 15, [SIGURG] = 16, [SIGSTOP] = 17, [SIGTSTP] = 18,
	[SIGCONT] = 19, [SIGCHLD] = 20, [SIGTTIN] = 21, [SIGTTOU] = 22, [SIGIO] = 23,
	[SIGXCPU] = 24, [SIGXFSZ] = 25, [SIGVTALRM] = 26, [SIGPROF] = 27, [SIGWINCH] = 28,
	[SIGUSR1] = 30, [SIGUSR2] = 31, [SIGPWR] = 32,
};

static uint32_t selected;	/* for registers */
static uint32_t resumed;	/* the only one that is to move, or zero */
static uint32_t of_interest;	/* the one that the user has in view, as far as we can tell */
static bool only_reports, knows_execs, knows_no_resumed;

static int gdb_signal(int number)
{
	if (number < (int)ARRAY_SIZE(gdb_signals))
		return gdb_signals[number] ?: GDB_UNKNOWN;
	if (number == 32 || number == 64)
		return number == 32 ? GDB_SIG32 : GDB_SIG64;
	return GDB_SIG33 + number - 33;
}

uint32_t resume_selected(void)
{
	return selected ?: timeline_now()->thread;
}

void resume_note_interest(uint32_t thread)
{
	of_interest = thread;
}

void resume_note_goto(bool tells)
{
	only_reports = tells;
	of_interest = timeline_now()->thread;
}

void resume_allow(bool execs, bool no_resumed)
{
	knows_execs = execs;
	knows_no_resumed = no_resumed;
}

void resume_say(const char *format, ...)
{
	static struct packet output;
	va_list arguments;
	char line[512];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	output.length = 0;
	packet_printf(&output, "O");
	packet_hex(&output, line, strlen(line));
	packet_hex(&output, "\n", 1);
	connection_send(&output);
}

static void stop(struct packet *reply, int signal, uint32_t thread)
{
	selected = thread;
	of_interest = thread;
	packet_printf(reply, "T%02xthread:p%" PRIx32 ".%" PRIx32 ";", signal, shared->focus.process,
		      thread);
}

static void exited(struct packet *reply, int status)
{
	packet_printf(reply, "%c%02x;process:%" PRIx32, WIFSIGNALED(status) ? 'X' : 'W',
		      WIFSIGNALED(status) ? gdb_signal(WTERMSIG(status)) : WEXITSTATUS(status),
		      shared->focus.process);
	connection_send(reply);
	server_program_has_gone();
}

static void add_exec(struct packet *reply)
{
	char path[PATH_MAX];

	shared->nr_breakpoints = 0;
	shared->nr_watchpoints = 0;
	if (!knows_execs || !hostio_program_of(timeline_now()->tid, path, sizeof(path)))
		return;
	packet_printf(reply, "exec:");
	packet_hex(reply, path, strlen(path));
	packet_printf(reply, ";");
}

static void describe(struct packet *reply, const struct order *order)
{
	const struct report *now = timeline_now();
	const struct watchpoint *watch;
	int signal = SIGTRAP;

	if (now->event == EVENT_THREAD_GONE && knows_no_resumed) {
		packet_printf(reply, "N");
		return;
	}
	if (now->event == EVENT_SIGNAL || now->event == EVENT_INTERRUPTED)
		signal = now->event == EVENT_SIGNAL ? now->number : SIGINT;
	stop(reply, now->event == EVENT_DEFERRED ? GDB_SIGWAITING : gdb_signal(signal),
	     now->thread);

	if (now->event == EVENT_BREAKPOINT) {
		packet_printf(reply, "swbreak:;");
	} else if (now->event == EVENT_WATCHPOINT) {
		watch = &shared->watchpoints[now->number];
		packet_printf(reply, "%swatch:%" PRIx64 ";", watch->reads ? "a" : "",
			      watch->address);
	} else if (now->event == EVENT_EXEC) {
		add_exec(reply);
	} else if (now->event >= EVENT_BEGINNING) {
		packet_printf(reply, "replaylog:%s;",
			      order->kind == ORDER_FORWARD ? "end" : "begin");
	}
	/* After an exec gdb reads the description of the registers anew. */
	if (now->event != EVENT_EXEC)
		packet_printf(reply, "%s", now->registers);
}

static int move(const struct order *order, struct packet *reply)
{
	const char *trouble;

	if (only_reports) {
		only_reports = false;
		stop(reply, 0, timeline_now()->thread);
		return 0;
	}
	trouble = timeline_move(order);
	if (trouble)
		resume_say("detpmu: cannot go further, since %s", trouble);
	if (timeline_now()->event == EVENT_EXITED)
		exited(reply, timeline_now()->number);
	else if (!timeline_now()->tid)
		exited(reply, SIGKILL);
	else
		describe(reply, order);
	return 0;
}

int resume_why(const char *text, struct packet *reply)
{
	const struct report *now = timeline_now();

	(void)text;
	stop(reply, gdb_signal(now->signal ?: SIGTRAP), now->thread);
	return 0;
}

/*
 * To get a thread past a breakpoint, gdb takes that out and steps the thread alone. If others come
 * first they would pass it unseen. So the thread gets a signal that gdb ignores, after which gdb
 * puts the breakpoint back, and lets all run until the thread is there again.
 */
static int forward(struct order order, bool has_signal, struct packet *reply)
{
	order.kind = ORDER_FORWARD;
	order.may_defer = order.steps && order.alone && !has_signal;
	return move(&order, reply);
}

/* The program gets the signals that it got in the recording, whatever gdb asks for. */
int resume_actions(const char *text, struct packet *reply)
{
	struct order order = { .alone = true };
	bool has_signal = false;

	do {
		char action = *text;
		uint32_t thread = 0;
		uint64_t signal;

		text += !!action;
		if (!action || !strchr("cCsS", action) ||
		    (strchr("CS", action) && !scan_number(&text, &signal)) ||
		    (scan_text(&text, ":") && !scan_thread(&text, &thread)))
			return -EINVAL;
		order.alone &= thread && !order.thread;
		if (!order.steps && (strchr("sS", action) || !order.thread)) {
			order.steps = strchr("sS", action);
			order.thread = thread ?: (order.steps ? of_interest : 0);
			has_signal = strchr("CS", action);
		}
	} while (scan_text(&text, ";"));
	return *text ? -EINVAL : forward(order, has_signal, reply);
}

static struct order plain_order(enum order_kind kind, bool steps)
{
	return (struct order){
		.kind = kind,
		.thread = resumed ?: of_interest ?: timeline_now()->thread,
		.steps = steps,
		.alone = resumed,
	};
}

int resume_continue(const char *text, struct packet *reply)
{
	return *text ? -EINVAL : forward(plain_order(ORDER_FORWARD, false), false, reply);
}

int resume_step(const char *text, struct packet *reply)
{
	return *text ? -EINVAL : forward(plain_order(ORDER_FORWARD, true), false, reply);
}

int resume_back_continue(const char *text, struct packet *reply)
{
	struct order order = plain_order(ORDER_BACKWARD, false);

	return *text ? -EINVAL : move(&order, reply);
}

int resume_back_step(const char *text, struct packet *reply)
{
	struct order order = plain_order(ORDER_BACKWARD, true);

	return *text ? -EINVAL : move(&order, reply);
}

int resume_select(const char *text, struct packet *reply)
{
	bool is_for_resume = scan_text(&text, "c");
	uint32_t thread;

	if ((!is_for_resume && !scan_text(&text, "g")) || !scan_thread(&text, &thread) || *text)
		return -EINVAL;
	*(is_for_resume ? &resumed : &selected) = thread;
	packet_printf(reply, "OK");
	return 0;
}

int resume_pass_signals(const char *text, struct packet *reply)
{
	uint64_t passed = 0, wanted;

	for (; *text; scan_text(&text, ";")) {
		if (!scan_number(&text, &wanted))
			return -EINVAL;
		for (int number = 1; number <= 64; number++) {
			if ((uint64_t)gdb_signal(number) == wanted)
				passed |= 1ULL << (number - 1);
		}
	}
	shared->passed_signals = passed;
	packet_printf(reply, "OK");
	return 0;
}
