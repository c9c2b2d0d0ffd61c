// SPDX-License-Identifier: MIT
/* Reading a session's ring of samples or steps. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

int detpmu_session_sample(struct detpmu_session *session, struct detpmu_sampling *sampling)
{
	void *ring;
	int err;

	if (is_null(session) || is_null(sampling))
		return -EINVAL;
	err = call(session->fd, DETPMU_SET_SAMPLING, sampling);
	if (err)
		return err;
	ring = mmap(NULL, sampling->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, session->fd, 0);
	if (ring == MAP_FAILED)
		return system_result(-errno);
	session->ring = ring;
	session->ring_size = sampling->ring_size;
	session->ring_flags = sampling->flags;
	session->ring_capacity = sampling->capacity;
	session->ring_owner = getpid();
	return 0;
}

static int take(struct detpmu_session *session, uint32_t flags, void *entry, size_t size)
{
	struct detpmu_ring *ring;
	size_t place;

	if (is_null(session))
		return -EINVAL;
	ring = session->ring;
	if (!ring)
		return fail_because(-ENXIO, "the session has no ring; call detpmu_session_sample() before launching");
	if (session->ring_flags != flags)
		return fail_because(-ENXIO, "the ring is of the other kind: DETPMU_SAMPLING_STEPS gives steps, and no samples");
	if (ring->tail == __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE))
		return 0;
	place = ring->offset + (size_t)(ring->tail % ring->capacity) * ring->stride;
	memcpy(entry, (const char *)ring + place, size);
	__atomic_store_n(&ring->tail, ring->tail + 1, __ATOMIC_RELEASE);
	return 1;
}

int detpmu_session_next_sample(struct detpmu_session *session, struct detpmu_sample *sample)
{
	return is_null(sample) ? -EINVAL : take(session, 0, sample, sizeof(*sample));
}

int detpmu_session_next_step(struct detpmu_session *session, struct detpmu_step *step)
{
	return is_null(step) ? -EINVAL : take(session, DETPMU_SAMPLING_STEPS, step, sizeof(*step));
}

uint64_t detpmu_session_lost_samples(const struct detpmu_session *session)
{
	const volatile __u64 *lost = session && session->ring ? &session->ring->lost : NULL;
	uint64_t value;

	if (!lost)
		return 0;
	/* A 32-bit processor reads it in halves. */
	do
		value = *lost;
	while (value != *lost);
	return value;
}
