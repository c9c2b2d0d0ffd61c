// SPDX-License-Identifier: MIT
/*
 * A controller: run a program's first thread in slices of exactly N instructions
 * and print where each slice ends.
 *
 *	controller N PROGRAM [ARGUMENT...]
 */
#include <ctype.h>
#include <detpmu.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static int check(int result, const char *what)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s: %s", what, detpmu_strerror(result));
	return result;
}

/* A late interrupt can also let the thread run on into a clone, an exec or its exit. */
static bool overshot(const struct detpmu_state *state, uint64_t target)
{
	switch (state->reason) {
	case DETPMU_EXIT_CLONED:
		return state->position.count >= target;
	case DETPMU_EXIT_EXEC:
		return state->u.exec.previous.count > target;
	case DETPMU_EXIT_EXITED:
		return state->position.count > target;
	default:
		return state->reason == DETPMU_EXIT_OVERSHOOT;
	}
}

static void control(struct detpmu_thread *thread, uint64_t slice)
{
	const struct detpmu_state *state = detpmu_thread_state(thread);
	uint64_t target = slice;

	while (state->reason != DETPMU_EXIT_EXITED) {
		if (state->reason == DETPMU_EXIT_DETACHED)
			errx(EXIT_FAILURE, "detached: %s", strerror(state->u.detached.error));

		check(detpmu_thread_run_to(thread, target), "run");
		if (overshot(state, target))
			errx(EXIT_FAILURE, "overshoot: the interrupt came after the target");

		switch (state->reason) {
		case DETPMU_EXIT_REACHED:
			printf("%llu: pc %#llx%s\n", (unsigned long long)state->position.count,
			       (unsigned long long)state->regs.pc,
			       state->doubts ? " (not exact)" : "");
			target = state->position.count + slice;
			break;
		case DETPMU_EXIT_EXEC:
			/* A new program counts from zero. */
			target = slice;
			break;
		default:
			/* After DETPMU_EXIT_CLONED, a child that we do not take runs free. */
			break;
		}
	}
	printf("%llu: exit%s\n", (unsigned long long)state->position.count,
	       state->doubts ? " (not exact)" : "");
}

int main(int argc, char **argv)
{
	struct detpmu_launch launch = { .size = sizeof(launch) };
	struct detpmu_session *session;
	struct detpmu_thread *thread;
	uint64_t slice = 0;
	char *end;
	int status;

	if (argc > 2 && isdigit(argv[1][0]))
		slice = strtoull(argv[1], &end, 10);
	if (!slice || slice > DETPMU_MAX_COUNT || *end)
		errx(EXIT_FAILURE, "usage: controller N PROGRAM [ARGUMENT...], with N above zero");
	launch.argv = argv + 2;

	check(detpmu_session_open(DETPMU_BACKEND_AUTO, &session), DETPMU_DEVICE);
	if (detpmu_session_fallback(session))
		warnx("no usable PMU, so this will be slow; \"detpmu info\" says why");
	check(detpmu_launch(session, &launch, &thread), launch.argv[0]);

	control(thread, slice);

	detpmu_thread_close(thread);
	detpmu_session_close(session);
	if (waitpid(launch.pid, &status, 0) < 0)
		err(EXIT_FAILURE, "waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
