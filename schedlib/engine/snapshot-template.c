// SPDX-License-Identifier: MIT
/* Making the template from a run, and a run from the template. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>

#include "snapshot.h"

static void copy_process(struct process *to, const struct process *from)
{
	to->born = from->born;
	to->ticks = from->ticks;
	to->peak_kib = from->peak_kib;
	to->last_ran = from->last_ran;
	sched_timers_copy(to, from);
}

/* What its last call has left counts too, since a call that is not caught goes by it. */
static void copy_thread(struct thread *to, const struct thread *from)
{
	to->info.count = from->info.count;
	memcpy(to->info.args, from->info.args, sizeof(to->info.args));
	to->base = from->info.count;
	to->head_start = from->head_start;
	to->digest = from->digest;
	to->pc = from->pc;
	to->regs_digest = from->regs_digest;
	to->call = from->call;
	to->action = from->action;
	to->inside = from->inside;
	to->repeated = from->repeated;
	to->wait = from->wait;
	to->wait.saved = NULL;
	to->blocked_at = from->blocked_at;
}

/* All that the calls of a set-up can change. @to is the new and only thread of its run. */
static void copy_run(struct thread *to, const struct thread *from)
{
	const struct detpmu_sched *model = from->sched;
	struct detpmu_sched *sched = to->sched;

	sched->spaces = model->spaces - 1;
	if (!sched_copy_space(to, from->process->space))
		return;
	sched->summary = model->summary;
	sched->summary.pid = to->state->pid;
	sched->root = to->process;
	copy_process(to->process, from->process);
	copy_thread(to, from);
	sched_pinned_copy(sched->pinned, model->pinned);

	sched->image = model->image;
	sched->timers_started = model->timers_started;
	sched->polled_at = model->polled_at;
	sched->real_waited = model->real_waited;
	sched->spins = model->spins;
	sched->exits = model->exits;
	sched->missed = model->missed;
	sched->intercepts = model->intercepts;
	list_for_each(given, &model->inherited)
		(void)sched_append(sched, &sched->inherited, *given);
	list_for_each(warning, &model->warnings) {
		char *copy = strdup(*warning);

		if (copy && !sched_append(sched, &sched->warnings, copy))
			free(copy);
	}
}

static int wait_for_stop(struct detpmu_thread *handle, int reason)
{
	while (reason == -EINTR)
		reason = detpmu_thread_wait(handle);
	return reason;
}

struct detpmu_thread *template_clone(struct thread *thread, unsigned long flags,
				     unsigned long tid_address, pid_t tid)
{
	/* Architectures differ in where they take the address. */
	struct detpmu_call request = {
		.size = sizeof(request),
		.nr = SYS_clone,
		.args = { flags | CLONE_CHILD_CLEARTID, 0, 0, tid_address, tid_address },
		.address = thread->process->space->call_site,
	};
	struct detpmu_thread *parent = thread->info.handle, *child = NULL;

	if (wait_for_stop(parent, detpmu_thread_call(parent, &request)) != DETPMU_EXIT_CLONED)
		return NULL;
	detpmu_thread_child(parent, &child);
	thread->in_call = false;
	if (wait_for_stop(parent, detpmu_thread_run_to(parent, DETPMU_FOREVER)) !=
	    DETPMU_EXIT_RETURNED)
		sched_end(thread->sched, DETPMU_FAILED, "lost control of the program in a fork");
	else if (child && wait_for_stop(child, -EINTR) == DETPMU_EXIT_STARTED &&
		 detpmu_thread_state(child)->own_tid == tid)
		return child;
	detpmu_thread_close(child);
	return NULL;
}

/* The child is init's, has @pid, and stands where the thread does. Returns NULL on failure. */
static struct detpmu_thread *fork_as(const struct template *template, struct thread *thread,
				     pid_t pid)
{
	struct detpmu_thread *child = template_clone(thread, CLONE_PARENT | SIGCHLD,
						     template->tid_address, pid);

	if (!child || !detpmu_thread_set_regs(child, &template->regs))
		return child;
	detpmu_thread_close(child);
	return NULL;
}

/* What a fork forgets. */
static const char *save_task(struct template *template, struct thread *thread)
{
	struct signal_sets signals = sched_signal_sets(thread->state->tid);
	unsigned long top = thread->state->regs.r[STACK_POINTER], word;

	/* See template_borrow_page(). */
	if (sched_read(thread, top, &word, sizeof(word)) ||
	    sched_call(thread, SYS_prctl, PR_GET_TID_ADDRESS, top) ||
	    sched_read(thread, top, &template->tid_address, sizeof(word)) ||
	    sched_write(thread, top, &word, sizeof(word)) ||
	    syscall(SYS_get_robust_list, thread->state->tid, &template->robust_list,
		    &template->robust_size))
		return "runs on a kernel without CONFIG_CHECKPOINT_RESTORE";
	sched_task_status(thread->state->tid, "VmPeak:", 10, &thread->process->peak_kib);
	return signals.own || signals.shared ? "has a signal pending" : NULL;
}

const char *template_save_files(struct template *template, struct thread *thread)
{
	char path[32];
	int root;

	if (!snapshot_read_link(thread, "cwd", template->cwd) ||
	    snapshot_is_deleted(template->cwd) || path_is_within(template->cwd, "/proc"))
		return "is in a directory that has been removed, or in /proc";
	snprintf(path, sizeof(path), "/proc/%d/root", thread->state->tid);
	root = open(path, O_PATH | O_CLOEXEC);
	if (root < 0 || sandbox_save(sched_sandbox(thread->sched), root, &template->store))
		return "has written more than 256 MiB, or files that cannot be saved";
	return descriptors_save(&template->descriptors, thread, template->store) ?:
	       memory_save(&template->memory, thread, template->store);
}

/* A run that never has a turn. */
static struct detpmu_sched *open_idle_run(const struct detpmu_sched *model)
{
	struct detpmu_sched *sched = calloc(1, sizeof(*sched));

	if (!sched)
		return NULL;
	sched->config.session = model->config.session;
	sched->setting = model->setting;
	sched->epoll = epoll_create1(EPOLL_CLOEXEC);
	sched->halt_fd = -1;
	sched->cpu_lock = -1;
	sched->process_ended = sched_pinned_forget;
	sched->pinned = sched_pinned_open(sched);
	return sched;
}

static struct thread *thread_of(const struct template *template)
{
	return sched_find(template->sched, DETPMU_FIRST_THREAD);
}

/* Takes over @handle, which may be NULL. */
static struct thread *adopt_copy(struct detpmu_sched *sched, struct detpmu_thread *handle,
				 const struct thread *model)
{
	struct thread *thread = handle ? sched_adopt(sched, handle, NULL) : NULL;

	if (thread)
		copy_run(thread, model);
	return sched->outcome ? NULL : thread;
}

const char *template_take(struct template *template, struct turn_ctx *ctx, int requests)
{
	struct thread *thread = ctx->thread, *copy;
	struct detpmu_thread *handle;
	const char *obstacle;

	template->regs = thread->state->regs;
	obstacle = save_task(template, thread) ?: template_save_files(template, thread);
	if (obstacle)
		return obstacle;
	template->sched = open_idle_run(thread->sched);
	if (!template->sched || template->sched->outcome)
		return "is too large to be copied";
	if (sched_set_next_pid(requests, TEMPLATE_PID))
		return "runs where kernel.ns_last_pid cannot be set";
	handle = fork_as(template, thread, TEMPLATE_PID);
	errno = sched_set_next_pid(requests, PROGRAM_PID + 1);
	if (errno)
		sched_fail(thread->sched, "pin the next process id", -errno);

	copy = adopt_copy(template->sched, handle, thread);
	if (!copy || !descriptors_close_own(&template->descriptors, copy))
		return "cannot be forked";
	copy->head_start = thread->info.count - ctx->first_count;
	return NULL;
}

bool template_rewind(struct template *template)
{
	bool dirty = template->dirty || template->descriptors.writes_store ||
		     template->memory.writes_store;

	template->dirty = false;
	return (!dirty || !saved_store_restore(template->store)) &&
	       descriptors_rewind(&template->descriptors) &&
	       memory_restore(&template->memory, thread_of(template));
}

struct remaking {
	struct pinned *pinned;
	bool any;
};

static void note_remade(void *data, const struct stat *was, const struct stat *is)
{
	struct remaking *remaking = data;

	sched_node_replace(remaking->pinned, is->st_dev, is->st_ino, is->st_mode,
			   sched_node_of_stat(remaking->pinned, was));
	remaking->any = true;
}

/* A new scratch page would show in later addresses and sizes. */
bool template_borrow_page(const struct template *template, struct thread *thread,
			  struct borrowed_page *page)
{
	unsigned long address = template->regs.r[STACK_POINTER] & -sizeof(page->bytes);
	struct space *space = thread->process->space;

	if (sched_read(thread, address, page->bytes, sizeof(page->bytes)))
		return false;
	page->scratch = space->scratch;
	space->scratch = address;
	return true;
}

bool template_return_page(struct thread *thread, const struct borrowed_page *page)
{
	struct space *space = thread->process->space;
	unsigned long address = space->scratch;

	space->scratch = page->scratch;
	return !sched_write(thread, address, page->bytes, sizeof(page->bytes));
}

static bool reopen_files(const struct template *template, struct thread *thread)
{
	struct remaking remaking = { sched_pins(thread), false };
	struct borrowed_page page;
	bool done;

	saved_store_visit_remade(template->store, note_remade, &remaking);
	if (!remaking.any && !template->descriptors.own.count)
		return true;
	if (!template_borrow_page(template, thread, &page))
		return false;
	done = (!remaking.any ||
		!sched_call(thread, SYS_chdir,
			    sched_scratch(thread, template->cwd, strlen(template->cwd) + 1))) &&
	       descriptors_rebuild(&template->descriptors, thread);
	return template_return_page(thread, &page) && done;
}

bool template_rebuild_files(const struct template *template, struct thread *thread)
{
	if (!reopen_files(template, thread))
		return false;
	descriptors_grow_table(&template->descriptors, thread);
	sched_prefault(thread);
	return true;
}

static bool rebuild(const struct template *template, struct thread *thread)
{
	if (!template_rebuild_files(template, thread))
		return false;
	return !template->robust_list || !sched_call(thread, SYS_set_robust_list,
						     template->robust_list, template->robust_size);
}

bool template_start(struct template *template, struct detpmu_sched *sched, int requests)
{
	struct thread *model = thread_of(template), *thread;
	cpu_set_t cpus;

	if (sched->on_one_cpu && !sched_getaffinity(0, sizeof(cpus), &cpus))
		sched_setaffinity(model->state->tid, sizeof(cpus), &cpus);
	if (sched_set_next_pid(requests, PROGRAM_PID))
		return false;
	thread = adopt_copy(sched, fork_as(template, model, PROGRAM_PID), model);
	if (!thread || !rebuild(template, thread))
		return false;
	/* Nothing of that is the run's doing. */
	sched->summary.traps = model->sched->summary.traps;
	thread->wait.signalled = model->wait.signalled;
	sched_enqueue(thread);
	return true;
}

void template_free(struct template *template)
{
	static const struct detpmu_state unknown;

	if (template->sched) {
		list_for_each(thread, &template->sched->threads) {
			/* A forked child of ours lacks the page. */
			(*thread)->state = &unknown;
			sched_release(*thread);
		}
		sched_free(template->sched);
	}
	saved_store_close(template->store);
	descriptors_free(&template->descriptors);
	memory_free(&template->memory);
	*template = (struct template){ 0 };
}
