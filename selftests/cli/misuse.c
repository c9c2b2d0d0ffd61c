// SPDX-License-Identifier: GPL-2.0
/*
 * misuse PART PROGRAM...: each misuse of the libraries gives its error, and a text that names it.
 * PART is "library", "files", "configs" or "policies"; the last needs a program with two threads.
 */
#include <detpmu-sched.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MUST(condition) \
	((condition) ? (void)0 : errx(1, "line %d: not true: %s", __LINE__, #condition))
#define REFUSED(error, part, call)	refused(__LINE__, -(error), part, call)

#define RUN(...)	(&(struct detpmu_run){ .size = sizeof(struct detpmu_run), __VA_ARGS__ })
#define SAMPLING(...) \
	(&(struct detpmu_sampling){ .size = sizeof(struct detpmu_sampling), __VA_ARGS__ })
#define LAUNCH(...) \
	(&(struct detpmu_launch){ .size = sizeof(struct detpmu_launch), __VA_ARGS__ })

static struct detpmu_session *session;
static struct detpmu_setting setting = { .size = sizeof(setting), .cpus = 2 };
static struct detpmu_slices slices = { .quantum = 100000 };

static void refused(int line, int error, const char *part, long result)
{
	const char *text = detpmu_strerror((int)result);

	if (result != error || !strstr(text, part))
		errx(1, "line %d: got %ld, \"%s\"; not %d, \"%s\"", line, result, text, error,
		     part);
}

static void open_session(void)
{
	MUST(!detpmu_session_open(DETPMU_BACKEND_AUTO, &session));
}

static void names(void)
{
	for (uint32_t reason = 0; reason <= DETPMU_EXIT_WATCH; reason++)
		MUST(detpmu_exit_name(reason));
	MUST(!strcmp(detpmu_exit_name(DETPMU_EXIT_REACHED), "reached"));
	MUST(!detpmu_exit_name(DETPMU_EXIT_WATCH + 1));
	for (uint32_t doubt = 1; doubt <= DETPMU_DOUBT_DRIFT; doubt *= 2)
		MUST(detpmu_doubt_name(doubt));
	MUST(!strcmp(detpmu_doubt_name(DETPMU_DOUBT_RETRY | DETPMU_DOUBT_DRIFT), "retry"));
	MUST(!detpmu_doubt_name(0) && !detpmu_doubt_name(2 * DETPMU_DOUBT_DRIFT));
	for (uint32_t outcome = 0; outcome <= DETPMU_AGAIN; outcome++)
		MUST(detpmu_outcome_name(outcome));
	MUST(!detpmu_outcome_name(DETPMU_AGAIN + 1));
}

static void sessions(void)
{
	struct detpmu_session *other;
	struct detpmu_sample sample;
	struct detpmu_step step;

	REFUSED(EINVAL, "info is NULL", detpmu_get_info(NULL));
	REFUSED(EINVAL, "size field", detpmu_get_info(&(struct detpmu_info){ 0 }));
	REFUSED(EINVAL, "no DETPMU_BACKEND", detpmu_session_open(99, &other));
	REFUSED(EINVAL, "session is NULL", detpmu_session_open(DETPMU_BACKEND_AUTO, NULL));
	REFUSED(EINVAL, "config->size",
		detpmu_session_open_config(&(struct detpmu_config){ 0 }, &other));
	REFUSED(EINVAL, "session is NULL", detpmu_session_settle(NULL));
	REFUSED(ENXIO, "no ring", detpmu_session_next_sample(session, &sample));
	REFUSED(EINVAL, "power of two",
		detpmu_session_sample(session, SAMPLING(.every = 1000, .capacity = 3)));
	REFUSED(ERANGE, "at least 100",
		detpmu_session_sample(session, SAMPLING(.every = 1, .capacity = 4)));
	MUST(!detpmu_session_sample(session, SAMPLING(.every = 1000000, .capacity = 4)));
	REFUSED(EALREADY, "has a ring",
		detpmu_session_sample(session, SAMPLING(.every = 1000, .capacity = 4)));
	REFUSED(ENXIO, "other kind", detpmu_session_next_step(session, &step));
	MUST(!detpmu_counters_open("instructions,nonsense"));
	REFUSED(ENOENT, "no such event", -errno);
}

static void launches(void)
{
	static char *const missing[] = { "/no/such/program", NULL };
	const int closed[] = { -1, 999, -1 };
	struct detpmu_thread *thread;

	REFUSED(EINVAL, "names no program", detpmu_launch(session, LAUNCH(), &thread));
	REFUSED(EINVAL, "launch->flags",
		detpmu_launch(session, LAUNCH(.flags = DETPMU_THREAD_SELF), &thread));
	REFUSED(EBADF, "launch->stdio",
		detpmu_launch(session, LAUNCH(.argv = setting.argv, .stdio = closed), &thread));
	REFUSED(ENOENT, "launch->directory",
		detpmu_launch(session, LAUNCH(.argv = setting.argv, .directory = "/no"), &thread));
	/* The cause of an earlier failure with the same number is forgotten. */
	REFUSED(ENOENT, "No such file", detpmu_launch(session, LAUNCH(.argv = missing), &thread));
}

static void runs(struct detpmu_thread *thread)
{
	REFUSED(EINVAL, "thread is NULL", detpmu_thread_run_to(NULL, 1));
	REFUSED(EINVAL, "run is NULL", detpmu_thread_run(thread, NULL));
	REFUSED(EINVAL, "size field", detpmu_thread_run(thread, &(struct detpmu_run){ 0 }));
	REFUSED(ERANGE, "not ahead", detpmu_thread_run_to(thread, 99));
	REFUSED(ERANGE, "DETPMU_MAX_COUNT", detpmu_thread_run_to(thread, DETPMU_FOREVER - 1));
	REFUSED(EINVAL, "target.clock", detpmu_thread_run(thread, RUN(.target.clock = 1)));
	REFUSED(EINVAL, "target.since", detpmu_thread_run(thread, RUN(.target.since = 1)));
	REFUSED(EINVAL, "DETPMU_RUN_MARGIN", detpmu_thread_run(thread, RUN(.margin = 1)));
	REFUSED(EINVAL, "no DETPMU_RUN_", detpmu_thread_run(thread, RUN(.flags = 1U << 20)));
	REFUSED(EINVAL, "run->result", detpmu_thread_run(thread, RUN(.result = 1)));
	REFUSED(EINVAL, "SKIP is only", detpmu_thread_run(thread, RUN(.flags = DETPMU_RUN_SKIP)));
	REFUSED(EINVAL, "timeout_ns",
		detpmu_thread_run(thread, RUN(.flags = DETPMU_RUN_NOWAIT, .timeout_ns = 1)));
	REFUSED(ENXIO, "DETPMU_SAMPLING_STEPS",
		detpmu_thread_run(thread, RUN(.flags = DETPMU_RUN_TRACE)));
}

static void queues(struct detpmu_thread *thread)
{
	struct detpmu_queue *queue;

	REFUSED(EINVAL, "power of two", detpmu_queue_open(session, 3, &queue));
	MUST(!detpmu_queue_open(session, 1, &queue));
	REFUSED(ENODATA, "is empty", detpmu_queue_run(queue, 0, 0));
	REFUSED(EINVAL, "no timeout", detpmu_queue_add(queue, thread, RUN(.timeout_ns = 1)));
	MUST(!detpmu_queue_add(queue, thread, RUN(.target.count = 1)));
	REFUSED(ENOSPC, "is full", detpmu_queue_add(queue, thread, RUN(.target.count = 1)));
	REFUSED(ERANGE, "not ahead", detpmu_queue_run(queue, 0, 0));
	detpmu_queue_close(queue);
}

static void library(void)
{
	struct detpmu_arm arm = { .size = sizeof(arm) };
	struct detpmu_thread *thread, *other;
	char byte;

	names();
	sessions();
	launches();
	MUST(!detpmu_launch(session, LAUNCH(.argv = setting.argv), &thread));
	MUST(detpmu_thread_run_to(thread, 100) == DETPMU_EXIT_REACHED);
	runs(thread);
	queues(thread);
	REFUSED(ECHILD, "no child", detpmu_thread_child(thread, &other));
	REFUSED(EIO, "no readable memory", detpmu_thread_read(thread, 0, &byte, 1));
	REFUSED(EIO, "patched",
		detpmu_thread_write(thread, detpmu_thread_state(thread)->regs.pc, &byte, 1));
	REFUSED(EINVAL, "no signal", detpmu_thread_signal(thread, 1000));
	REFUSED(EOPNOTSUPP, "DETPMU_THREAD_SELF", detpmu_thread_arm(thread, &arm));
	MUST(!detpmu_thread_of_state(detpmu_thread_state(thread), &other));
	REFUSED(EBADF, "only shows a state", detpmu_thread_run_to(other, 200));
	detpmu_thread_close(other);

	MUST(!detpmu_thread_run(thread, RUN(.flags = DETPMU_RUN_NOWAIT, .target.count = 200)));
	REFUSED(EBUSY, "detpmu_thread_wait()", detpmu_thread_run_to(thread, 300));
	REFUSED(EBUSY, "not parked", detpmu_thread_read(thread, 0, &byte, 1));
	MUST(detpmu_thread_wait(thread) == DETPMU_EXIT_REACHED);
	MUST(detpmu_thread_run_to(thread, DETPMU_FOREVER) == DETPMU_EXIT_EXITED);
	REFUSED(ESRCH, "has exited", detpmu_thread_run_to(thread, DETPMU_FOREVER));
	detpmu_thread_close(thread);
}

static void files(void)
{
	struct detpmu_switch change = { .thread = DETPMU_FIRST_THREAD };
	struct detpmu_setting no_cpus = setting;
	int fd = memfd_create("schedule", MFD_CLOEXEC);
	struct detpmu_schedule *schedule;
	struct detpmu_sandbox *sandbox;
	struct detpmu_journal *journal;
	struct detpmu_writer *writer;
	struct detpmu_inputs *inputs;

	REFUSED(EBADMSG, "detpmu_schedule_error()", detpmu_schedule_open(fd, &schedule));
	REFUSED(EINVAL, "change is NULL", detpmu_schedule_next(schedule, NULL));
	detpmu_schedule_close(schedule);
	REFUSED(EBADF, "not open for writing", detpmu_writer_open(-1, &writer));
	MUST(!detpmu_writer_open(fd, &writer));
	REFUSED(EINVAL, "yet to be begun", detpmu_writer_add(writer, &change));
	no_cpus.cpus = 0;
	REFUSED(EINVAL, "setting->cpus", detpmu_writer_begin(writer, &no_cpus));
	MUST(!detpmu_writer_begin(writer, &setting));
	REFUSED(EINVAL, "already", detpmu_writer_begin(writer, &setting));
	REFUSED(EINVAL, "from 2", detpmu_writer_add(writer, &(struct detpmu_switch){ 0 }));
	REFUSED(EINVAL, "reason",
		detpmu_writer_add(writer, &(struct detpmu_switch){ .reason = 99 }));
	REFUSED(EINVAL, "detpmu_ending", detpmu_writer_end(writer, 99, 0));
	MUST(!detpmu_writer_end(writer, DETPMU_ENDING_STOPPED, 0));
	REFUSED(EINVAL, "has ended", detpmu_writer_add(writer, &change));
	detpmu_writer_close(writer);

	REFUSED(EINVAL, "setting->inputs", detpmu_inputs_create(fd, &setting, &inputs));
	REFUSED(EINVAL, "DETPMU_JOURNAL_", detpmu_journal_open(2, &journal));
	REFUSED(EINVAL, "setting is NULL", detpmu_sandbox_open(NULL, NULL, &sandbox));
	MUST(strstr(detpmu_sandbox_message(sandbox), "setting is NULL"));
	detpmu_sandbox_close(sandbox);
}

static struct detpmu_sched_config sound_config(void)
{
	return (struct detpmu_sched_config){
		.size = sizeof(struct detpmu_sched_config),
		.session = session,
		.setting = &setting,
		.policy = &detpmu_policy_round_robin,
		.data = &slices,
	};
}

/* Spoil one field of a sound configuration. */
#define SPOILT(part, field, value) do {						\
	struct detpmu_sched_config spoilt = sound_config();			\
										\
	spoilt.field = (value);							\
	REFUSED(EINVAL, part, detpmu_sched_open(&spoilt, &(struct detpmu_sched *){ NULL })); \
} while (0)

static void configs(void)
{
	struct detpmu_sched_config config = sound_config();
	struct detpmu_setting no_envp = setting;
	int fd = memfd_create("schedule", MFD_CLOEXEC);
	struct detpmu_sched *sched, *second;

	no_envp.envp = NULL;
	SPOILT("config->size", size, 0);
	SPOILT("DETPMU_SCHED_*", flags, 1U << 20);
	SPOILT("config->session", session, NULL);
	SPOILT("what to run", setting, NULL);
	SPOILT("setting->envp", setting, &no_envp);
	SPOILT("choose()", policy, NULL);
	SPOILT("struct detpmu_slices", data, NULL);
	SPOILT("quantum", data, &(struct detpmu_slices){ 0 });
	SPOILT("DETPMU_SCHED_MARGIN", margin, 1);
	SPOILT("DETPMU_SCHED_STDIO", stdio[1], 1);
	REFUSED(EINVAL, "config is NULL", detpmu_sched_open(NULL, &sched));

	MUST(!detpmu_writer_open(fd, &config.record) && !detpmu_sched_open(&config, &sched));
	REFUSED(EBUSY, "has a run already", detpmu_sched_open(&config, &second));
	REFUSED(EINVAL, "after detpmu_sched_run()", detpmu_sched_hand_over(sched));
	/* The run keeps its session. */
	detpmu_session_close(session);
	MUST(detpmu_sched_run(sched) == DETPMU_ENDED);
	detpmu_sched_close(sched);
	detpmu_writer_close(config.record);

	open_session();
	config = (struct detpmu_sched_config){ .size = sizeof(config), .session = session };
	MUST(!lseek(fd, 0, SEEK_SET) && !detpmu_schedule_open(fd, &config.replay));
	SPOILT("not both", replay, config.replay);
	MUST(detpmu_schedule_next(config.replay, &(struct detpmu_switch){ 0 }) == 1);
	REFUSED(EINVAL, "has been read from", detpmu_sched_open(&config, &sched));
	detpmu_schedule_close(config.replay);
}

enum fault {
	GIVES_A_LENGTH,
	ENDS_AT_THE_START,
	SETS_A_FLAG,
	REVISES_A_FLAG,
	TRACES,
	NAMES_NOBODY,
	NAMES_THE_BLOCKED,
	NAMES_THE_DEAD,
	REVISES_THE_THREAD,
	RUNS_AGAIN,
	CLOSES,
	/* This one is none. */
	GIVES_SOME_EMPTY_TURNS,
};

static void choose(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	uint64_t count = detpmu_sched_thread(sched, turn->thread)->count;
	enum fault fault = *(enum fault *)data;

	if (fault == GIVES_A_LENGTH)
		turn->until = 500;
	else if (fault == ENDS_AT_THE_START)
		turn->until = count;
	else if (fault == SETS_A_FLAG)
		turn->flags = 0x40;
	else if (fault == TRACES)
		turn->flags = DETPMU_TURN_TRACE;
	else if (fault == NAMES_NOBODY)
		turn->thread = 0;
	else if (fault == NAMES_THE_BLOCKED)
		turn->thread = DETPMU_FIRST_THREAD;
	else if (fault == NAMES_THE_DEAD && detpmu_sched_summary(sched)->threads > 1)
		turn->thread = DETPMU_FIRST_THREAD + 1;
	else if (fault == RUNS_AGAIN)
		detpmu_sched_run(sched);
	else if (fault == CLOSES)
		detpmu_sched_close(sched);
	else if (fault == GIVES_SOME_EMPTY_TURNS)
		turn->until = count + (detpmu_sched_summary(sched)->switches % 8 == 7 ? 10000 : 0);
}

static void revise(void *data, struct detpmu_sched *sched, uint32_t incident,
		   struct detpmu_turn *turn)
{
	enum fault fault = *(enum fault *)data;

	(void)sched;
	if (incident == DETPMU_COMPANY && fault == REVISES_A_FLAG)
		turn->flags = 0x80;
	else if (incident == DETPMU_COMPANY && fault == REVISES_THE_THREAD)
		turn->thread++;
}

static void ends(enum fault fault, uint32_t outcome, const char *part)
{
	static const struct detpmu_policy policy = { .choose = choose, .revise = revise };
	struct detpmu_sched_config config = sound_config();
	struct detpmu_sched *sched;

	config.policy = &policy;
	config.data = &fault;
	MUST(!detpmu_sched_open(&config, &sched));
	if (detpmu_sched_run(sched) != outcome || !strstr(detpmu_sched_message(sched), part))
		errx(1, "fault %d: got \"%s\", not \"%s\"", fault, detpmu_sched_message(sched),
		     part);
	detpmu_sched_close(sched);
}

static void policies(void)
{
	ends(GIVES_A_LENGTH, DETPMU_FAILED, "thread 2 a turn until 500, but its count is 500");
	ends(ENDS_AT_THE_START, DETPMU_FAILED, "turn->until is a position");
	ends(SETS_A_FLAG, DETPMU_FAILED, "choose() set 0x40 in turn->flags");
	ends(REVISES_A_FLAG, DETPMU_FAILED, "revise() set 0x80 in turn->flags");
	ends(TRACES, DETPMU_FAILED, "DETPMU_SAMPLING_STEPS");
	ends(NAMES_NOBODY, DETPMU_FAILED, "no such thread");
	ends(NAMES_THE_BLOCKED, DETPMU_FAILED, "no timer would wake it");
	ends(NAMES_THE_DEAD, DETPMU_FAILED, "thread 3, which cannot run: it has exited");
	ends(REVISES_THE_THREAD, DETPMU_FAILED, "changed turn->thread from 2 to 3");
	ends(RUNS_AGAIN, DETPMU_FAILED, "detpmu_sched_run() was called from a hook");
	ends(CLOSES, DETPMU_FAILED, "detpmu_sched_close() was called from a hook");
	ends(GIVES_SOME_EMPTY_TURNS, DETPMU_ENDED, "has ended");
	/* A ring that is too small would lose steps. */
	MUST(!detpmu_session_sample(session,
				    SAMPLING(.flags = DETPMU_SAMPLING_STEPS, .capacity = 64)));
	ends(TRACES, DETPMU_FAILED, "a ring of 4096 steps");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} parts[] = {
		{ "library", library }, { "files", files },
		{ "configs", configs }, { "policies", policies },
	};

	for (size_t i = 0; argc > 2 && i < sizeof(parts) / sizeof(*parts); i++) {
		if (strcmp(argv[1], parts[i].name) != 0)
			continue;
		setting.argv = argv + 2;
		setting.envp = environ;
		open_session();
		parts[i].run();
		detpmu_session_close(session);
		return 0;
	}
	errx(2, "usage: misuse library|files|configs|policies PROGRAM...");
}
