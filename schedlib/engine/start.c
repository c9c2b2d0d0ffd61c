// SPDX-License-Identifier: MIT
/* Starting the program, and noting what it was given. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine.h"

static uint32_t kind_of(const struct detpmu_sched *sched, int fd)
{
	int given = sched_given_fd(sched, fd);
	struct stat status;

	/* One that closes on exec is as good as closed, unless it is to be duplicated. */
	if (fstat(given, &status) || (given == fd && (fcntl(fd, F_GETFD) & FD_CLOEXEC)))
		return DETPMU_STDIO_CLOSED;
	if (isatty(given))
		return DETPMU_STDIO_TERMINAL;
	return fd == STDIN_FILENO && S_ISREG(status.st_mode) ? DETPMU_STDIO_FILE :
							       DETPMU_STDIO_PIPE;
}

static int prepare(void *data)
{
	const struct detpmu_sched *sched = data;
	int err;

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		int given = sched_given_fd(sched, fd);

		if (given != fd && given >= 0 && dup2(given, fd) < 0)
			return -errno;
	}
	if (sched->config.prepare)
		sched->config.prepare();
	sched_descriptors_prepare(sched);
	err = sched_pin_process(&sched->setting, sched->config.sandbox, sched->config.warn,
				sched->init_requests);
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (sched->setting.stdio[fd] == DETPMU_STDIO_CLOSED)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
	}
	/* For the search of its PATH. */
	environ = (char **)sched->setting.envp;
	return err;
}

static struct thread *launch(struct detpmu_sched *sched)
{
	struct detpmu_launch request = {
		.size = sizeof(request),
		.flags = DETPMU_THREAD_KILL_ON_CLOSE,
		.argv = sched->setting.argv,
		.envp = sched->setting.envp,
		.prepare = prepare,
		.data = sched,
	};
	struct detpmu_thread *handle;
	int err = detpmu_launch(sched->config.session, &request, &handle);

	if (request.exec_error) {
		sched->summary.status = request.exec_error;
		sched_end(sched, DETPMU_NOT_STARTED, "cannot run \"%s\": %s", request.argv[0],
			  strerror(request.exec_error));
	} else if (err && sched->config.sandbox && sched->config.sandbox->error) {
		sched_end(sched, DETPMU_CONFINED, "%s", sched->config.sandbox->message);
	} else if (err) {
		sched_fail(sched, "start the program", err);
	}
	if (err)
		return NULL;

	sched->child = request.pid;
	sched->summary.pid = detpmu_thread_state(handle)->pid;
	if (detpmu_thread_state(handle)->reason == DETPMU_EXIT_EXEC)
		return sched_adopt(sched, handle, NULL);
	sched_end(sched, DETPMU_FAILED,
		  "cannot schedule \"%s\", which gains privileges or is unreadable; use a plain copy",
		  request.argv[0]);
	kill(sched->summary.pid, SIGKILL);
	detpmu_thread_close(handle);
	return NULL;
}

static void begin_schedule(struct detpmu_sched *sched)
{
	struct detpmu_setting *setting = &sched->setting;
	int err;

	sched_name_cpu(sched->pinned, sched->cpu, sizeof(sched->cpu));
	if (sched->replaying)
		sched_replay_begin(sched);
	setting->build_id = *sched->image.build_id ? sched->image.build_id : NULL;
	setting->cpu = sched->cpu;
	if (sched->config.record && !sched->outcome) {
		err = detpmu_writer_begin(sched->config.record, setting);
		if (err)
			sched_fail(sched, "write the schedule", err);
	}
}

void sched_start(struct detpmu_sched *sched)
{
	struct rlimit files = { sched->files.rlim_max, sched->files.rlim_max };
	struct detpmu_setting *setting = &sched->setting;
	uint32_t clock = detpmu_session_clock(sched->config.session);
	struct thread *thread;
	int err;

	if (sched->replaying && setting->clock != clock) {
		sched_end(sched, DETPMU_FAILED, "the session is not on the schedule's clock");
		return;
	}
	setting->clock = clock;
	if (!sched->replaying && !(sched->config.flags & DETPMU_SCHED_KEEP_KINDS)) {
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			setting->stdio[fd] = kind_of(sched, fd);
	}
	err = sched->config.snapshot && sched_snapshot_copy_rules(sched) ? 0 :
	      sched_install_rules(sched);
	if (err) {
		sched_fail(sched, "catch system calls (is the loaded module an older one?)", err);
		return;
	}
	sched->process_ended = sched_pinned_forget;
	sched->pinned = sched_pinned_open(sched);
	sched->network = sched_network_open(sched);
	sched_inputs_begin(sched);
	sched_descriptors_begin(sched);
	if (!sched->outcome)
		sched_files_open(sched);
	if (sched->outcome)
		return;

	sched_take_cpu(sched);
	if (sched->config.snapshot && sched_snapshot_begin(sched)) {
		setrlimit(RLIMIT_NOFILE, &files);
		begin_schedule(sched);
		return;
	}
	if (sched->debugger && sched->debugger->spoilt)
		sched_checkpointing_open(sched);
	thread = launch(sched);
	if (sched->checkpointing)
		sched_checkpointing_launched(sched);
	if (!thread)
		return;
	setrlimit(RLIMIT_NOFILE, &files);
	if (sched->config.sandbox)
		sandbox_keep_network(sched->config.sandbox, sched->summary.pid);
	sched->root = thread->process;
	sched_pin_exec(thread, &sched->image);
	sched_descriptors_place(thread);
	sched_files_start(thread);
	sched_journal_begin(sched);
	sched_keep_limits(thread);
	sched_enqueue(thread);
	begin_schedule(sched);
}
