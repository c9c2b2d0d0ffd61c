// SPDX-License-Identifier: GPL-2.0
/* A replica's process, from its fork to its exit. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "internal.h"
#include "output.h"

struct common *common;
struct mailbox *mailbox;
struct detpmu_sched *replica_sched;
struct detpmu_session *replica_session;

static void (*warn)(const char *text);
static int server;
static bool dismissed;

bool replica_await_order(void)
{
	char byte = 0;
	ssize_t got = 0;

	if (!dismissed && send(server, &byte, 1, MSG_NOSIGNAL) == 1) {
		do
			got = read(server, &byte, 1);
		while (got < 0 && errno == EINTR && !signals_told_to_end());
	}
	dismissed = got != 1;
	if (dismissed)
		detpmu_sched_halt(replica_sched);
	return !dismissed;
}

void replica_give_up(void)
{
	checkpoints_drop_all();
	mailbox->report.event = EVENT_RETRY;
	while (replica_await_order())
		mailbox->report.event = EVENT_PASSED;
	_exit(EXIT_SUCCESS);
}

static void warn_if_new(const char *text)
{
	uint64_t ticks = replica_sched ? detpmu_sched_summary(replica_sched)->ticks : 0;

	if (ticks >= common->furthest)
		warn(text);
}

/* Each replica reads at an offset of its own. */
static void reopen(int fd, off_t offset)
{
	char path[32];
	int own;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	own = open(path, O_RDONLY | O_CLOEXEC);
	if (own < 0 || lseek(own, offset, SEEK_SET) < 0 || dup3(own, fd, fd ? O_CLOEXEC : 0) < 0)
		die("cannot open %s again: %s; give a file that you can read",
		    fd ? "the schedule" : "stdin", strerror(errno));
	close(own);
}

static void open_run(const struct replay_source *source, struct execution *exec)
{
	/* The built-in policy takes over where a schedule ends with "continue". */
	static struct detpmu_slices slices = { .quantum = SCHEDULED_QUANTUM };
	static const struct sched_debugger debugger = { orders_resume, checkpoints_drop_all };
	static struct detpmu_policy policy;
	const struct schedule_file *file = source->file;
	struct detpmu_session *session;

	reopen(file->fd, file->start);
	if (source->stdin_offset >= 0)
		reopen(STDIN_FILENO, source->stdin_offset);
	session = session_open(common->backend, file->setting->clock, NULL, NULL);
	if (!common->furthest)
		session_announce_fallback(session);
	detpmu_session_widen(session, common->margin);

	policy = detpmu_policy_round_robin;
	policy.switched = orders_switched;
	replaying_configure(exec, file, session);
	exec->config.replay = schedule_file_open_again(file);
	exec->config.journal = source->journal;
	exec->config.policy = &policy;
	exec->config.data = &slices;
	warn = exec->config.warn;
	exec->config.warn = warn_if_new;
	exec->debugger = &debugger;
	execution_open(exec);
	replica_sched = exec->sched;
	replica_session = session;
	checkpoints_begin(file->fd);
}

/* Tells later replicas how to do better, if they can. */
static bool is_worth_retrying(const struct execution *exec)
{
	const struct detpmu_summary *summary = detpmu_sched_summary(exec->sched);

	if (exec->options->has_margin || retry_obstacle(exec->options, exec->config.journal) ||
	    common->retries >= RETRY_ATTEMPTS)
		return false;
	if (exec->outcome == DETPMU_OVERSHOT) {
		common->margin = retry_widen(exec->config.session);
	} else if (exec->outcome != DETPMU_IN_DOUBT) {
		return false;
	} else if (retry_doubts_recur(summary)) {
		if (!retry_can_step(exec))
			return false;
		message("a count is in doubt (%s); going on with the step back end, which is exact but very slow",
			doubts_first_name(summary->doubts));
		common->backend = DETPMU_BACKEND_STEP;
		checkpoints_drop_all();
	}
	common->retries++;
	return true;
}

/* Whether a replica that has had nothing to do with checkpoints might have done better. */
static bool may_blame_checkpoints(const struct execution *exec)
{
	if (!checkpoints_were_taken() || retry_obstacle(exec->options, exec->config.journal) ||
	    (exec->outcome != DETPMU_AGAIN && exec->outcome != DETPMU_DIVERGED &&
	     exec->outcome != DETPMU_FAILED && exec->outcome != DETPMU_CONFINED))
		return false;
	common->avoids_checkpoints |= exec->outcome != DETPMU_AGAIN;
	checkpoints_drop_all();
	return true;
}

static enum event_kind event_of_end(struct execution *exec, const struct schedule_file *file)
{
	uint32_t outcome = exec->outcome;

	mailbox->report.number = detpmu_sched_summary(exec->sched)->status;
	if (outcome == DETPMU_ENDED || outcome == DETPMU_HALTED)
		return EVENT_END;
	if (is_worth_retrying(exec) || may_blame_checkpoints(exec))
		return EVENT_RETRY;
	mailbox->report.number = replaying_explain(exec, file);
	report_flush();
	return outcome == DETPMU_DEADLOCKED || outcome == DETPMU_RAN_OUT ? EVENT_END : EVENT_FAILED;
}

void replica_main(const struct replay_source *source, struct common *shared, struct mailbox *own,
		  int socket)
{
	struct options options = *source->options;
	struct execution exec = { .options = &options, .program = source->program };
	uint64_t began = now_ns();

	common = shared;
	mailbox = own;
	server = socket;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* The keyboard's are for gdb, or for the server. */
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	keeper_start();

	open_run(source, &exec);
	orders_begin();
	exec.outcome = detpmu_sched_run(exec.sched);
	orders_finish(event_of_end(&exec, source->file));

	exec.wall_ns = now_ns() - began;
	options.json &= mailbox->is_last;
	if (mailbox->is_last && exec.outcome != DETPMU_CONFINED &&
	    !world_conclude(&options, exec.config.sandbox))
		mailbox->status = STATUS_FAILED;
	signals_on_end(NULL);
	execution_close(&exec, mailbox->status);
	detpmu_sandbox_close(exec.config.sandbox);
	report_close();
	_exit(EXIT_SUCCESS);
}
