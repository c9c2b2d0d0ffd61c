// SPDX-License-Identifier: MIT
/*
 * System V semaphores, message queues and shared memory.
 *
 * The kernel's ids depend on all that the machine has done. So a pinned run is shown ids of its
 * own, and the replay of a recording is shown the recorded ones. Others pass as they are.
 */
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "families.h"
#include "format.h"
#include "state.h"

/* Linux comes to these after 60,000 rounds of its slots. */
#define FIRST_PINNED_ID	2000000000
#define IPC_64		0x100

enum kind { SEMAPHORES, QUEUE, SEGMENT };

/* These are the numbers of ipc(2), whose tens are the kind. */
enum operation {
	SEM_USE = 1, SEM_GET = 2, SEM_CONTROL = 3, SEM_TIMED = 4,
	MSG_SEND = 11, MSG_RECEIVE = 12, MSG_GET = 13, MSG_CONTROL = 14,
	SHM_ATTACH = 21, SHM_GET = 23, SHM_CONTROL = 24,
};

struct ipc_object {
	enum kind kind;
	int real, shown;
	bool unnamed;	/* it has no key, by which the outside could find it */
};

/* A call, whether it is made by ipc(2) or by its own number. */
struct request {
	enum operation operation;
	enum kind kind;
	bool multiplexed;
	unsigned long *args;	/* the first is the id or the key */
};

static enum operation operation_of(const struct call *call)
{
	switch (call->nr) {
#ifdef SYS_ipc
	case SYS_ipc:
		return call->args[0] & 0xffff;
#else
	case SYS_semop:
		return SEM_USE;
#endif
	case SYS_semget:
		return SEM_GET;
	case SYS_semctl:
		return SEM_CONTROL;
	case SYS_msgsnd:
		return MSG_SEND;
	case SYS_msgrcv:
		return MSG_RECEIVE;
	case SYS_msgget:
		return MSG_GET;
	case SYS_msgctl:
		return MSG_CONTROL;
	case SYS_shmat:
		return SHM_ATTACH;
	case SYS_shmget:
		return SHM_GET;
	case SYS_shmctl:
		return SHM_CONTROL;
	default:
		return SEM_TIMED;
	}
}

static struct ipc_object *find(const struct detpmu_sched *sched, enum kind kind, int id, bool real)
{
	for (size_t i = sched->ipc_objects.count; i--;) {
		struct ipc_object *object = &sched->ipc_objects.at[i];

		if (object->kind == kind && (real ? object->real : object->shown) == id)
			return object;
	}
	return NULL;
}

static enum action get(struct thread *thread, struct call *call, const struct request *request)
{
	struct detpmu_sched *sched = thread->sched;
	struct source source = { INPUT_CALL, call->nr };
	int real = (int)sched_perform(thread, call);
	const struct ipc_object *known = find(sched, request->kind, real, true);

	if (!sched_is_real_world(sched) && real >= 0)
		call->result = known ? known->shown :
				       FIRST_PINNED_ID + (int)sched->ipc_objects.count;
	else if (sched_is_real_world(sched) && !sched_draw_call(thread, call, source, NULL))
		sched_store_call(thread, call, source, NULL);
	if (real >= 0 && !known && (key_t)request->args[0] != IPC_PRIVATE &&
	    !(request->args[request->kind == QUEUE ? 1 : 2] & IPC_CREAT))
		sched_warn(sched, "the program uses a System V object from outside it, which is not recorded");
	if (real < 0 && call->result >= 0)
		sched_diverge_at_call(thread, "for an object that was outside the recording; add --share all");
	else if (!known && call->result >= 0)
		sched_append(sched, &sched->ipc_objects,
			     ((struct ipc_object){ request->kind, real, (int)call->result,
						   (key_t)request->args[0] == IPC_PRIVATE }));
	return CALL_DONE;
}

/* A time of zero says that it has not happened yet. */
#define PIN_TIME(time)	((time) = (time) ? date : 0)

static void pin_status(struct thread *thread, enum kind kind, unsigned long address)
{
	static const size_t sizes[] = {
		sizeof(struct semid_ds), sizeof(struct msqid_ds), sizeof(struct shmid_ds),
	};
	time_t date = (time_t)(sched_start_date(thread->sched) / NS_PER_SECOND);
	union {
		struct semid_ds sem;
		struct msqid_ds msg;
		struct shmid_ds shm;
	} status;

	if (sched_read(thread, address, &status, sizes[kind]))
		return;
	status.sem.sem_perm.__seq = 0;
	if (kind == SEMAPHORES) {
		PIN_TIME(status.sem.sem_otime);
		PIN_TIME(status.sem.sem_ctime);
	} else if (kind == QUEUE) {
		PIN_TIME(status.msg.msg_stime);
		PIN_TIME(status.msg.msg_rtime);
		PIN_TIME(status.msg.msg_ctime);
	} else {
		PIN_TIME(status.shm.shm_atime);
		PIN_TIME(status.shm.shm_dtime);
		PIN_TIME(status.shm.shm_ctime);
	}
	sched_write(thread, address, &status, sizes[kind]);
}

static uint64_t object_of(const struct request *request)
{
	return ((uint64_t)(unsigned int)request->args[0] + 1) << 1;
}

static enum action control(struct thread *thread, struct call *call, const struct request *request)
{
	bool is_sem = request->kind == SEMAPHORES;
	int command = (int)request->args[1 + is_sem] & ~IPC_64;
	unsigned long address = request->args[request->multiplexed ? 3 : 2 + is_sem];
	int first_listing = is_sem ? SEM_STAT : request->kind == QUEUE ? MSG_STAT : SHM_STAT;

	if (command == IPC_INFO || command >= first_listing)
		sched_warn(thread->sched, "the program lists the machine's System V objects, so runs may differ");
	sched_attempt_among(thread, call, object_of(request));
	if (command != IPC_STAT || call->result)
		return CALL_DONE;
	/* Through ipc(2), a semaphore's argument is in memory. */
	if (!is_sem || !request->multiplexed ||
	    !sched_read(thread, address, &address, sizeof(address)))
		pin_status(thread, request->kind, address);
	return CALL_DONE;
}

/* Linux hands a message or a semaphore to its waiters in their order. */
static enum action take(struct thread *thread, struct call *call, const struct request *request)
{
	unsigned int timeout = request->multiplexed ? 5 : 3;

	if (request->operation == SEM_TIMED && call->args[timeout])
		return sched_sleep_timed(thread, call, timeout, EAGAIN);
	sched_attempt_among(thread, call, object_of(request));
	if (sched_was_cut_short(call->result) && !thread->wait.signalled)
		return sched_sleep_through(thread, call);
	return call->result == -EAGAIN || call->result == -ENOMSG ? CALL_YIELD : CALL_DONE;
}

static enum action on_ipc(struct thread *thread, struct call *call)
{
	struct request request = { .operation = operation_of(call) };
	const struct ipc_object *object;
	enum action action;

	if (!sched_closes_table(&thread->sched->setting))
		return sched_sleep_timed(thread, call, 3, EAGAIN);
#ifdef SYS_ipc
	request.multiplexed = call->nr == SYS_ipc;
#endif
	request.kind = request.operation / 10;
	request.args = call->args + request.multiplexed;
	if (request.operation == SEM_GET || request.operation == MSG_GET ||
	    request.operation == SHM_GET)
		return get(thread, call, &request);
	object = find(thread->sched, request.kind, (int)request.args[0], false);
	if (object)
		request.args[0] = object->real;

	sched_may_block_on_sharers(thread);
	switch (request.operation) {
	case SEM_CONTROL:
	case MSG_CONTROL:
	case SHM_CONTROL:
		return control(thread, call, &request);
	case MSG_SEND:
		sched_attempt_among(thread, call, object_of(&request));
		action = sched_contend(thread, call, object_of(&request));
		break;
	case SEM_USE:
	case SEM_TIMED:
	case MSG_RECEIVE:
		action = take(thread, call, &request);
		break;
	default:
		return sched_done(call, sched_perform(thread, call));
	}
	thread->wait.unrecorded = true;
	thread->wait.outside &= !object || !object->unnamed;
	return action;
}

const struct rule sched_ipc_rules[] = {
#ifdef SYS_ipc
	RULE(ipc, on_ipc),
#else
	RULE(semop, on_ipc),
#endif
	RULE(semget, on_ipc),
	RULE(semctl, on_ipc),
	RULE(msgget, on_ipc),
	RULE(msgsnd, on_ipc),
	RULE(msgrcv, on_ipc),
	RULE(msgctl, on_ipc),
	RULE(shmget, on_ipc),
	RULE(shmat, on_ipc),
	RULE(shmctl, on_ipc),
	{}
};

/* Version 1 catches only this one. */
const struct rule sched_semaphore_rules[] = {
#ifdef SYS_semtimedop_time64
	RULE(semtimedop_time64, on_ipc),
#else
	RULE(semtimedop, on_ipc),
#endif
	{}
};
