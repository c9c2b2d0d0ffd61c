// SPDX-License-Identifier: MIT
/*
 * One CPU for the controller and the program. They never run together, and a hand-over
 * is cheapest without a wake-up across CPUs. Taking the lowest that is free shows the
 * program the same CPU in most runs, and spreads runs that are side by side.
 */
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "state.h"

static bool is_calibrated(const struct detpmu_session *session, uint32_t types, int number)
{
	struct detpmu_cpu cpu = { .size = sizeof(cpu), .cpu = number };

	return detpmu_session_backend(session) == DETPMU_BACKEND_STEP ||
	       (!ioctl(detpmu_session_fd(session), DETPMU_GET_CPU, &cpu) &&
		(types & (1U << cpu.core_type)));
}

/* An abstract name leaves no file behind, and nothing ever connects to it. */
static bool claim(int lock, int number)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "detpmu-cpu-%d",
			      number);

	return !bind(lock, (struct sockaddr *)&address,
		     offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

void sched_take_cpu(struct detpmu_sched *sched)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };
	const struct detpmu_session *session = sched->config.session;
	cpu_set_t one;

	if (sched_getaffinity(0, sizeof(sched->affinity), &sched->affinity) ||
	    detpmu_session_profile(session, &profile))
		return;
	sched->cpu_lock = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	/* If all are taken, the kernel balances better than we could. */
	for (int number = 0; number < CPU_SETSIZE && sched->cpu_lock >= 0; number++) {
		if (!CPU_ISSET(number, &sched->affinity) ||
		    !is_calibrated(session, profile.core_types, number) ||
		    !claim(sched->cpu_lock, number))
			continue;
		CPU_ZERO(&one);
		CPU_SET(number, &one);
		sched->on_one_cpu = !sched_setaffinity(0, sizeof(one), &one);
		return;
	}
}

void sched_gather_on_cpu(struct detpmu_sched *sched)
{
	struct thread **threads = sched->threads.at;
	int number = sched_getcpu();
	cpu_set_t one;

	if (sched->on_one_cpu || number < 0)
		return;
	CPU_ZERO(&one);
	CPU_SET(number, &one);
	sched->on_one_cpu = !sched_setaffinity(0, sizeof(one), &one);
	for (size_t i = 0; sched->on_one_cpu && i < sched->threads.count; i++) {
		if (threads[i]->process)
			sched_setaffinity(threads[i]->state->tid, sizeof(one), &one);
	}
}

void sched_leave_cpu(struct detpmu_sched *sched)
{
	if (sched->on_one_cpu)
		sched_setaffinity(0, sizeof(sched->affinity), &sched->affinity);
	if (sched->cpu_lock >= 0)
		close(sched->cpu_lock);
}
