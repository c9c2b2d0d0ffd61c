// SPDX-License-Identifier: MIT
/*
 * A thread that asks the same question over and over is waiting for another answer. Such a call
 * becomes a yield, so that others run and time passes.
 */
#include <fcntl.h>
#include <string.h>

#include "families.h"
#include "format.h"
#include "state.h"
#include "virt.h"

/* A loop is a poll after so many rounds, each of them shorter than this. */
#define FREE_ROUNDS	64
#define ROUND_TICKS	10000

enum question {
	NO_QUESTION,
	OF_TIME,	/* a poll may do this too, for its timeout */
	OF_STATE,	/* it has found nothing new unless its result is positive */
	OF_PATH,	/* likewise, but one buffer can hold many paths in turn */
};

static enum question question_of(const struct call *call)
{
	switch (call->nr) {
#ifdef SYS_clock_gettime64
	case SYS_clock_gettime64:
#endif
	case SYS_clock_gettime:
	case SYS_gettimeofday:
	case SYS_time:
		return OF_TIME;
	case SYS_kill:
	case SYS_pidfd_send_signal:
		return (int)call->args[1] ? NO_QUESTION : OF_STATE;
	case SYS_tgkill:
		return (int)call->args[2] ? NO_QUESTION : OF_STATE;
#ifdef SYS_fcntl64
	case SYS_fcntl64:
#endif
	case SYS_fcntl:
		return (int)call->args[1] == F_GETLK || (int)call->args[1] == F_OFD_GETLK ?
		       OF_STATE : NO_QUESTION;
#ifdef SYS_fstat64
	case SYS_fstat64:
#endif
	case SYS_read:
	case SYS_pread64:
	case SYS_fstat:
	case SYS_ioctl:
	case SYS_rt_sigpending:
		return OF_STATE;
#ifdef SYS_stat64
	case SYS_stat64:
	case SYS_lstat64:
	case SYS_fstatat64:
#else
	case SYS_newfstatat:
#endif
	case SYS_stat:
	case SYS_lstat:
	case SYS_statx:
	case SYS_access:
	case SYS_faccessat:
	case SYS_faccessat2:
	case SYS_open:
	case SYS_openat:
	case SYS_mkdir:
	case SYS_mkdirat:
	case SYS_link:
	case SYS_symlink:
	case SYS_readlink:
		return OF_PATH;
	default:
		return NO_QUESTION;
	}
}

static uint32_t hash_names(struct thread *thread, const struct call *call)
{
	uint32_t hash = 0;

	for (int i = 0; i < 2; i++) {
		char name[PATH_MAX];

		if (sched_read_string(thread, call->args[i], name, sizeof(name)))
			continue;
		for (const char *at = name; *at; at++)
			hash = hash * 31 + (unsigned char)*at;
	}
	return hash;
}

static bool is_repeated(struct thread *thread, enum question question)
{
	__auto_type last = &thread->repeated;
	const struct call *call = &thread->call;
	bool same = last->call.nr == call->nr && thread->info.count - last->count < ROUND_TICKS &&
		    !memcmp(last->call.args, call->args, 2 * sizeof(*call->args));
	uint32_t names = last->names;

	last->call = *call;
	last->count = thread->info.count;
	last->times = same ? last->times + 1 : 0;
	if (last->times < FREE_ROUNDS || question != OF_PATH)
		return last->times > FREE_ROUNDS;
	last->names = hash_names(thread, call);
	if (last->times > FREE_ROUNDS && last->names != names)
		last->times = 0;
	return last->times > FREE_ROUNDS;
}

enum action sched_notice_polling(struct thread *thread, enum action action)
{
	struct call *call = &thread->call;
	enum question question = question_of(call);

	if (question == OF_TIME)
		return action;
	if (!question || action == CALL_WAITS || (action == CALL_DONE && call->result > 0)) {
		thread->repeated.times = 0;
		return action;
	}
	if (!is_repeated(thread, question) || !sched_yields_in_polls(&thread->sched->setting))
		return action;
	if (action == CALL_PROCEED || action == CALL_MAY_BLOCK) {
		call->result = sched_attempt(thread, call->nr, call->args);
		if (sched_was_cut_short(call->result))
			return action;
	}
	return call->result > 0 ? CALL_DONE : CALL_YIELD;
}
