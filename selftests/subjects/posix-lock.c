// SPDX-License-Identifier: GPL-2.0
/* Locks and the like, with and without timeouts. */
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "posix.h"

#define ROUNDS		4
#define LOCK_FILE	"posix.lock"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static volatile int total;

/* Loses counts unless something keeps the other threads out. */
static void add_slowly(void *letter)
{
	int seen = total;

	work(200);
	mark(letter_of(letter));
	total = seen + 1;
}

static void init_mutex(pthread_mutex_t *new, int protocol, int robust, int shared)
{
	pthread_mutexattr_t attributes;

	CHECK(!pthread_mutexattr_init(&attributes) &&
	      !pthread_mutexattr_setprotocol(&attributes, protocol) &&
	      !pthread_mutexattr_setrobust(&attributes, robust) &&
	      !pthread_mutexattr_setpshared(&attributes, shared) &&
	      !pthread_mutex_init(new, &attributes));
}

static void *add_under_mutex(void *letter)
{
	for (int i = 0; i < ROUNDS; i++) {
		CHECK(!pthread_mutex_lock(&mutex));
		add_slowly(letter);
		CHECK(!pthread_mutex_unlock(&mutex));
	}
	return NULL;
}

MODE(lock_mutex)
{
	in_threads(add_under_mutex);
	CHECK(total == 3 * ROUNDS);
}

MODE(lock_priority_inheritance)
{
	init_mutex(&mutex, PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
	in_threads(add_under_mutex);
	CHECK(total == 3 * ROUNDS);
}

static void *die_holding(void *held)
{
	CHECK(!pthread_mutex_lock(held));
	mark('h');
	nap();
	nap();
	return NULL;
}

static void inherit(pthread_mutex_t *held, int holders)
{
	while (marks('h') < holders)
		nap();
	CHECK(pthread_mutex_lock(held) == EOWNERDEAD);
	CHECK(!pthread_mutex_consistent(held) && !pthread_mutex_unlock(held));
}

static void outlive_owners(int protocol)
{
	pthread_mutex_t *held = shared_memory(sizeof(pthread_mutex_t));
	pthread_t thread;
	pid_t child;

	init_mutex(held, protocol, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_SHARED);
	thread = start(die_holding, held);
	inherit(held, 1);
	join(thread);

	child = checked_fork();
	if (!child)
		_exit(!!die_holding(held));
	inherit(held, 2);
	CHECK(!reap(child));
}

MODE(lock_robust)
{
	outlive_owners(PTHREAD_PRIO_NONE);
}

MODE(lock_robust_with_inheritance)
{
	outlive_owners(PTHREAD_PRIO_INHERIT);
}

static void *add_in_turn(void *letter)
{
	for (int i = 0; i < ROUNDS; i++) {
		CHECK(!pthread_mutex_lock(&mutex));
		while (total % 3 != 'c' - letter_of(letter))
			CHECK(!pthread_cond_wait(&changed, &mutex));
		add_slowly(letter);
		CHECK(!pthread_cond_broadcast(&changed) && !pthread_mutex_unlock(&mutex));
	}
	return NULL;
}

MODE(lock_condition)
{
	in_threads(add_in_turn);
	CHECK(total == 3 * ROUNDS);
}

static void *meet(void *letter)
{
	for (int i = 1; i <= ROUNDS; i++) {
		mark(letter_of(letter));
		if (pthread_barrier_wait(&barrier))
			mark('s');
		CHECK(marks('a') >= i && marks('b') >= i && marks('c') >= i);
	}
	return NULL;
}

MODE(lock_barrier)
{
	CHECK(!pthread_barrier_init(&barrier, NULL, 3));
	in_threads(meet);
	CHECK(marks('s') == ROUNDS);
}

static void *add_under_semaphore(void *letter)
{
	for (int i = 0; i < ROUNDS; i++) {
		CHECK(!sem_wait(&semaphore));
		add_slowly(letter);
		CHECK(!sem_post(&semaphore));
	}
	return NULL;
}

MODE(lock_semaphore)
{
	CHECK(!sem_init(&semaphore, 0, 1));
	in_threads(add_under_semaphore);
	CHECK(total == 3 * ROUNDS);
}

static void *read_and_write(void *letter)
{
	for (int i = 0; i < ROUNDS; i++) {
		int seen;

		CHECK(!pthread_rwlock_rdlock(&rwlock));
		seen = total;
		work(100);
		CHECK(total == seen && !pthread_rwlock_unlock(&rwlock));
		CHECK(!pthread_rwlock_wrlock(&rwlock));
		add_slowly(letter);
		CHECK(!pthread_rwlock_unlock(&rwlock));
	}
	return NULL;
}

MODE(lock_readers_and_writers)
{
	in_threads(read_and_write);
	CHECK(total == 3 * ROUNDS);
}

static int open_lock_file(void)
{
	int fd = open(LOCK_FILE, O_RDWR | O_CREAT, 0600);

	CHECK(fd >= 0);
	return fd;
}

static void *add_under_flock(void *letter)
{
	for (int i = 0; i < 2; i++) {
		int fd = open_lock_file();

		CHECK(!flock(fd, LOCK_EX));
		add_slowly(letter);
		CHECK(i || !flock(fd, LOCK_UN));
		close(fd);
	}
	return NULL;
}

MODE(lock_flock)
{
	in_threads(add_under_flock);
	CHECK(total == 6 && !flock(open_lock_file(), LOCK_SH));
	FAILS(flock(open_lock_file(), LOCK_EX | LOCK_NB), EWOULDBLOCK);
	CHECK(!unlink(LOCK_FILE));
}

MODE(lock_record)
{
	struct flock whole = { .l_type = F_WRLCK };
	int fd = open_lock_file();
	pid_t child;

	CHECK(!unlink(LOCK_FILE) && !fcntl(fd, F_SETLK, &whole));
	child = checked_fork();
	if (!child)
		_exit(fcntl(fd, F_SETLKW, &whole) || !marks('u'));
	nap();
	mark('u');
	close(fd);
	CHECK(!reap(child));
}

static const struct timespec *after(clockid_t clock, int64_t ns)
{
	static __thread struct timespec deadline;

	deadline = to_timespec(now_on(clock) + ns);
	return &deadline;
}

#define TIMES_OUT(condition)						\
	do {								\
		int64_t began = now();					\
									\
		CHECK(condition);					\
		CHECK(lasted(began, NAP));				\
	} while (0)

MODE(timeout_relative)
{
	struct timespec time = to_timespec(NAP), bad = { .tv_nsec = SECOND };
	uint32_t word = 1;

	TIMES_OUT(!nanosleep(&time, NULL));
	TIMES_OUT(!clock_nanosleep(CLOCK_MONOTONIC, 0, &time, NULL));
	TIMES_OUT(syscall(SYS_futex, &word, FUTEX_WAIT, 1, &time) == -1 && errno == ETIMEDOUT);
	FAILS(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &time), EAGAIN);
	FAILS(syscall(SYS_futex, &word, FUTEX_WAIT, 1, &bad), EINVAL);
	FAILS(nanosleep(&bad, NULL), EINVAL);
}

static void *time_out_on_mutex(void *held)
{
	TIMES_OUT(pthread_mutex_timedlock(held, after(CLOCK_REALTIME, NAP)) == ETIMEDOUT);
	TIMES_OUT(pthread_mutex_clocklock(held, CLOCK_MONOTONIC,
					  after(CLOCK_MONOTONIC, NAP)) == ETIMEDOUT);
	return NULL;
}

MODE(timeout_absolute)
{
	static const clockid_t clocks[] = { CLOCK_REALTIME, CLOCK_MONOTONIC };

	CHECK(!sem_init(&semaphore, 0, 0) && !pthread_mutex_lock(&mutex));
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		clockid_t clock = clocks[i];

		TIMES_OUT(!clock_nanosleep(clock, TIMER_ABSTIME, after(clock, NAP), NULL));
		TIMES_OUT(pthread_cond_clockwait(&changed, &mutex, clock,
						 after(clock, NAP)) == ETIMEDOUT);
		TIMES_OUT(sem_clockwait(&semaphore, clock, after(clock, NAP)) &&
			  errno == ETIMEDOUT);
		FAILS(sem_clockwait(&semaphore, clock, after(clock, -MS)), ETIMEDOUT);
	}
	join(start(time_out_on_mutex, &mutex));
}

MODE(timeout_with_inheritance)
{
	init_mutex(&mutex, PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
	CHECK(!pthread_mutex_lock(&mutex));
	join(start(time_out_on_mutex, &mutex));
	CHECK(!pthread_mutex_unlock(&mutex));
}

static void *await_post(void *unused)
{
	CHECK(!sem_timedwait(&semaphore, after(CLOCK_REALTIME, AGES)));
	return &semaphore;
}

MODE(timeout_cut_short)
{
	int64_t posted;
	pthread_t thread;
	void *result;

	CHECK(!sem_init(&semaphore, 0, 0));
	thread = start(await_post, NULL);
	TIMES_OUT(pthread_timedjoin_np(thread, NULL, after(CLOCK_REALTIME, NAP)) == ETIMEDOUT);
	posted = now();
	CHECK(!sem_post(&semaphore));
	CHECK(!pthread_timedjoin_np(thread, &result, after(CLOCK_REALTIME, AGES)));
	CHECK(result == &semaphore && lasted(posted, 0));
}

static void *sleep_by_letter(void *letter)
{
	CHECK(!usleep(('d' - letter_of(letter)) * 2 * NAP / 1000));
	CHECK(total++ == 'c' - letter_of(letter));
	return NULL;
}

MODE(timeout_in_order_of_deadline)
{
	in_threads(sleep_by_letter);
}

static void *wake_soon(void *unused)
{
	CHECK(!usleep(20));
	total = 1;
	return NULL;
}

MODE(timeout_while_another_spins)
{
	pthread_t thread = start(wake_soon, NULL);

	while (!total)
		;
	join(thread);
}
