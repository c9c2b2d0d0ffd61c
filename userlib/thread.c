// SPDX-License-Identifier: MIT
/* Thread handles: one call per ioctl. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

/* On failure @fd is still the caller's. */
static int wrap(int fd, uint32_t state_size, struct detpmu_thread **thread)
{
	struct detpmu_thread *made = calloc(1, sizeof(*made));
	void *state;
	int err;

	if (!made)
		return -ENOMEM;
	state = mmap(NULL, state_size, PROT_READ, MAP_SHARED, fd, 0);
	if (state == MAP_FAILED) {
		err = errno;
		free(made);
		return system_result(err > 0 ? -err : -ENOMEM);
	}
	made->fd = fd;
	made->child_fd = -1;
	made->state_size = state_size;
	made->state = state;
	*thread = made;
	return 0;
}

int detpmu_thread_create(struct detpmu_session *session, uint32_t flags,
			 struct detpmu_thread **thread)
{
	struct detpmu_create create = { .size = sizeof(create), .flags = flags };
	int fd, err;

	if (is_null(session) || is_null(thread))
		return -EINVAL;
	fd = call(session->fd, DETPMU_CREATE_THREAD, &create);
	if (fd < 0)
		return fd;
	err = wrap(fd, session->state_size, thread);
	if (err) {
		close(fd);
		return err;
	}
	(*thread)->clock = session->clock;
	(*thread)->session = session;
	(*thread)->id = create.id;
	(*thread)->flags = flags;
	(*thread)->creator = getpid();
	return 0;
}

/* Ids repeat across pid namespaces, but a forked child always lacks the state page. */
static bool in_forked_child(const struct detpmu_thread *thread)
{
	return getpid() != thread->creator ||
	       msync((void *)thread->state, thread->state_size, MS_ASYNC);
}

int detpmu_thread_attach(struct detpmu_thread *thread)
{
	struct detpmu_attach attach = { .size = sizeof(attach) };
	int err;

	if (is_null(thread))
		return -EINVAL;
	if (!thread->session)
		return fail_because(-ENOENT, "only a handle from detpmu_thread_create() can be attached to");
	attach.id = thread->id;
	err = detpmu_confine(thread->session);
	if (err)
		return err;
	if (!(thread->flags & DETPMU_THREAD_SELF) && in_forked_child(thread)) {
		close(thread->fd);
		thread->fd = -1;
	}
	return call(thread->session->fd, DETPMU_ATTACH, &attach);
}

int detpmu_thread_inherit(struct detpmu_thread *thread)
{
	void *state;

	if (is_null(thread))
		return -EINVAL;
	if (getpid() == thread->creator)
		return 0;
	state = mmap(NULL, thread->state_size, PROT_READ, MAP_SHARED, thread->fd, 0);
	if (state == MAP_FAILED)
		return -errno;
	thread->state = state;
	thread->creator = getpid();
	return 0;
}

static void drop_child(struct detpmu_thread *thread)
{
	if (thread->child_fd >= 0)
		close(thread->child_fd);
	thread->child_fd = -1;
}

void detpmu_thread_close(struct detpmu_thread *thread)
{
	if (!thread)
		return;
	drop_child(thread);
	if (getpid() == thread->creator)
		munmap((void *)thread->state, thread->state_size);
	close(thread->fd);
	free(thread);
}

static int ask(const struct detpmu_thread *thread, unsigned long request, const void *argument)
{
	return is_null(thread) ? -EINVAL : call(thread->fd, request, argument);
}

int detpmu_thread_fd(const struct detpmu_thread *thread)
{
	return is_null(thread) ? -EINVAL : thread->fd;
}

const struct detpmu_state *detpmu_thread_state(const struct detpmu_thread *thread)
{
	return is_null(thread) ? NULL : thread->state;
}

/* Whether @result shows that the request set the thread going. */
static bool resumed(unsigned long request, int result)
{
	return request != DETPMU_WAIT &&
	       (result >= 0 || result == -EINTR || result == -ETIME || result == -EMFILE);
}

static int collect(struct detpmu_thread *thread, unsigned long request, const void *argument)
{
	const struct detpmu_state *state = thread->state;
	uint64_t was_at = state->position.count;
	int reason = call(thread->fd, request, argument);

	/* On the branch clock two clones can share a count, so that alone does not tell. */
	if (resumed(request, reason) || state->position.count != was_at)
		thread->at_clone = false;
	/* Waiting on a stopped thread repeats its stop, but the child comes only once. */
	if (reason == DETPMU_EXIT_CLONED && !thread->at_clone)
		thread->child_fd = state->u.cloned.fd;
	if (reason >= 0)
		thread->at_clone = reason == DETPMU_EXIT_CLONED;
	return reason;
}

int detpmu_thread_run(struct detpmu_thread *thread, const struct detpmu_run *run)
{
	int reason;

	if (is_null(thread) || is_null(run))
		return -EINVAL;
	drop_child(thread);
	reason = collect(thread, DETPMU_RUN, run);
	return reason < 0 ? detpmu_explain_run(thread, run, reason) : reason;
}

int detpmu_thread_run_to(struct detpmu_thread *thread, uint64_t count)
{
	struct detpmu_run run = {
		.size = sizeof(run),
		.target = { .clock = thread ? thread->clock : 0, .count = count },
	};

	return detpmu_thread_run(thread, &run);
}

int detpmu_thread_wait(struct detpmu_thread *thread)
{
	return is_null(thread) ? -EINVAL : collect(thread, DETPMU_WAIT, NULL);
}

int detpmu_thread_interrupt(struct detpmu_thread *thread)
{
	return ask(thread, DETPMU_INTERRUPT, NULL);
}

int detpmu_thread_call(struct detpmu_thread *thread, const struct detpmu_call *request)
{
	if (is_null(thread) || is_null(request))
		return -EINVAL;
	return collect(thread, DETPMU_CALL, request);
}

int detpmu_thread_cancel(struct detpmu_thread *thread)
{
	return ask(thread, DETPMU_CANCEL, NULL);
}

int detpmu_thread_signal(struct detpmu_thread *thread, int signal)
{
	const struct detpmu_state *state = detpmu_thread_state(thread);

	if (!state)
		return -EINVAL;
	if (!state->tid || state->reason == DETPMU_EXIT_EXITED)
		return fail_because(-ESRCH, "the thread has exited, or has yet to make its first stop");
	if (!syscall(SYS_tgkill, state->pid, state->tid, signal))
		return 0;
	return errno == EINVAL ? misuse("there is no signal of that number") :
				 system_result(-errno);
}

int detpmu_thread_detach(struct detpmu_thread *thread)
{
	return ask(thread, DETPMU_DETACH, NULL);
}

int detpmu_thread_file(struct detpmu_thread *thread, struct detpmu_file *file)
{
	return is_null(file) ? -EINVAL : ask(thread, DETPMU_GET_FILE, file);
}

int detpmu_thread_copy_file(struct detpmu_thread *thread, struct detpmu_file *file)
{
	return is_null(file) ? -EINVAL : ask(thread, DETPMU_COPY_FILE, file);
}

int detpmu_thread_vectors(struct detpmu_thread *thread, struct detpmu_vectors *vectors)
{
	return is_null(vectors) ? -EINVAL : ask(thread, DETPMU_GET_VECTORS, vectors);
}

int detpmu_thread_child(struct detpmu_thread *thread, struct detpmu_thread **child)
{
	int err;

	if (is_null(thread) || is_null(child))
		return -EINVAL;
	if (thread->child_fd < 0)
		return fail_because(-ECHILD, "there is no child to take: that can be done once, at DETPMU_EXIT_CLONED");
	err = wrap(thread->child_fd, thread->state_size, child);
	if (err)
		return err;
	(*child)->clock = thread->clock;
	(*child)->creator = getpid();
	thread->child_fd = -1;
	return 0;
}

int detpmu_thread_of_state(const struct detpmu_state *state, struct detpmu_thread **thread)
{
	if (is_null(state) || is_null(thread))
		return -EINVAL;
	*thread = malloc(sizeof(**thread));
	if (!*thread)
		return -ENOMEM;
	**thread = (struct detpmu_thread){ .fd = -1, .child_fd = -1, .state = state };
	return 0;
}

int detpmu_thread_set_regs(struct detpmu_thread *thread, const struct detpmu_regs *regs)
{
	struct detpmu_set_regs request = { .size = sizeof(request) };

	if (is_null(regs))
		return -EINVAL;
	request.regs = *regs;
	return ask(thread, DETPMU_SET_REGS, &request);
}

int detpmu_thread_set_state(struct detpmu_thread *thread, const struct detpmu_state *state)
{
	struct detpmu_set_regs request = { .size = sizeof(request), .flags = DETPMU_SET_POSITION };

	if (is_null(state))
		return -EINVAL;
	request.regs = state->regs;
	request.position = state->position;
	request.digest = state->digest;
	return ask(thread, DETPMU_SET_REGS, &request);
}

static ssize_t transfer(struct detpmu_thread *thread, unsigned long request, uint32_t flags,
			uint64_t address, const void *buffer, size_t length)
{
	struct detpmu_memory memory = {
		.size = sizeof(memory),
		.flags = flags,
		.address = address,
		.buffer = (uintptr_t)buffer,
		.length = length,
	};

	return ask(thread, request, &memory);
}

ssize_t detpmu_thread_read(struct detpmu_thread *thread, uint64_t address, void *buffer,
			   size_t length)
{
	return transfer(thread, DETPMU_READ_MEMORY, 0, address, buffer, length);
}

ssize_t detpmu_thread_write(struct detpmu_thread *thread, uint64_t address, const void *buffer,
			    size_t length)
{
	return transfer(thread, DETPMU_WRITE_MEMORY, 0, address, buffer, length);
}

ssize_t detpmu_thread_patch(struct detpmu_thread *thread, uint64_t address, const void *buffer,
			    size_t length)
{
	return transfer(thread, DETPMU_WRITE_MEMORY, DETPMU_MEMORY_FORCE, address, buffer, length);
}

int detpmu_thread_arm(struct detpmu_thread *thread, const struct detpmu_arm *arm)
{
	int err;

	if (is_null(thread) || is_null(arm))
		return -EINVAL;
	err = call(thread->fd, DETPMU_ARM, arm);
	return err ? detpmu_explain_arm(thread, arm, err) : 0;
}

int detpmu_thread_counts(struct detpmu_thread *thread, struct detpmu_counts *counts)
{
	return is_null(counts) ? -EINVAL : ask(thread, DETPMU_GET_COUNTS, counts);
}
