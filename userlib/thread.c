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
		return err > 0 ? -err : -ENOMEM;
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
	int fd = call(session->fd, DETPMU_CREATE_THREAD, &create);
	int err;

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
	struct detpmu_attach attach = { .size = sizeof(attach), .id = thread->id };
	int err;

	if (!thread->session)
		return -ENOENT;
	err = detpmu_confine(thread->session);
	if (err)
		return err;
	if (!(thread->flags & DETPMU_THREAD_SELF) && in_forked_child(thread)) {
		close(thread->fd);
		thread->fd = -1;
	}
	return call(thread->session->fd, DETPMU_ATTACH, &attach);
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

int detpmu_thread_fd(const struct detpmu_thread *thread)
{
	return thread->fd;
}

const struct detpmu_state *detpmu_thread_state(const struct detpmu_thread *thread)
{
	return thread->state;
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
	drop_child(thread);
	return collect(thread, DETPMU_RUN, run);
}

int detpmu_thread_run_to(struct detpmu_thread *thread, uint64_t count)
{
	struct detpmu_run run = {
		.size = sizeof(run),
		.target = { .clock = thread->clock, .count = count },
	};

	return detpmu_thread_run(thread, &run);
}

int detpmu_thread_wait(struct detpmu_thread *thread)
{
	return collect(thread, DETPMU_WAIT, NULL);
}

int detpmu_thread_interrupt(struct detpmu_thread *thread)
{
	return call(thread->fd, DETPMU_INTERRUPT, NULL);
}

int detpmu_thread_call(struct detpmu_thread *thread, const struct detpmu_call *request)
{
	return collect(thread, DETPMU_CALL, request);
}

int detpmu_thread_cancel(struct detpmu_thread *thread)
{
	return call(thread->fd, DETPMU_CANCEL, NULL);
}

int detpmu_thread_signal(struct detpmu_thread *thread, int signal)
{
	const struct detpmu_state *state = thread->state;

	if (!state->tid || state->reason == DETPMU_EXIT_EXITED)
		return -ESRCH;
	return syscall(SYS_tgkill, state->pid, state->tid, signal) ? -errno : 0;
}

int detpmu_thread_detach(struct detpmu_thread *thread)
{
	return call(thread->fd, DETPMU_DETACH, NULL);
}

int detpmu_thread_file(struct detpmu_thread *thread, struct detpmu_file *file)
{
	return call(thread->fd, DETPMU_GET_FILE, file);
}

int detpmu_thread_copy_file(struct detpmu_thread *thread, struct detpmu_file *file)
{
	return call(thread->fd, DETPMU_COPY_FILE, file);
}

int detpmu_thread_vectors(struct detpmu_thread *thread, struct detpmu_vectors *vectors)
{
	return call(thread->fd, DETPMU_GET_VECTORS, vectors);
}

int detpmu_thread_child(struct detpmu_thread *thread, struct detpmu_thread **child)
{
	int err;

	if (thread->child_fd < 0)
		return -ECHILD;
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
	*thread = malloc(sizeof(**thread));
	if (!*thread)
		return -ENOMEM;
	**thread = (struct detpmu_thread){ .fd = -1, .child_fd = -1, .state = state };
	return 0;
}

int detpmu_thread_set_regs(struct detpmu_thread *thread, const struct detpmu_regs *regs)
{
	struct detpmu_set_regs request = { .size = sizeof(request), .regs = *regs };

	return call(thread->fd, DETPMU_SET_REGS, &request);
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

	return call(thread->fd, request, &memory);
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
	return call(thread->fd, DETPMU_ARM, arm);
}

int detpmu_thread_counts(struct detpmu_thread *thread, struct detpmu_counts *counts)
{
	return call(thread->fd, DETPMU_GET_COUNTS, counts);
}
