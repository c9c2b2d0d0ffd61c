// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded random requests from racing threads, on descriptors that they replace under each other.
 * The kernel must not complain, nobody may be left behind, and a bystander's stops stay exact.
 *
 * Each round is an arena: a process group of an ordinary user, with the racers in one process and
 * the programs that they control in others. RACING_ROUNDS overrides the number of rounds.
 */
#include <grp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "../lib/fixture.h"
#include "../lib/noise.h"
#include "../lib/proc.h"
#include "../lib/requests.h"

#define USER		1000
#define NODE		"/tmp/detpmu-racing"
#define RACERS		3
#define MOVES		(soaking() ? 40 : 12)
/* A signal ends each wait after this long. */
#define TICK_NS		10000000

/* Descriptors have fixed numbers, so that dup2() closes one in the middle of another's call. */
#define SESSIONS	2
#define THREADS		4
#define FIRST_SESSION	100
#define FIRST_THREAD	110
#define QUEUE		120

#define NUMBERS		(_IOC_NR(DETPMU_END_PLAN) + 1)
#define REASONS		(DETPMU_EXIT_WATCH + 1)

BACKEND_FIXTURE(racing);

static const unsigned long session_requests[] = {
	DETPMU_GET_INFO, DETPMU_GET_CPU, DETPMU_SETUP, DETPMU_GET_PROFILE, DETPMU_SET_PROFILE,
	DETPMU_SET_GROUP, DETPMU_SET_SAMPLING, DETPMU_SET_EXITS, DETPMU_SETTLE,
};

static const unsigned long thread_requests[] = {
	DETPMU_WAIT, DETPMU_WAIT, DETPMU_INTERRUPT, DETPMU_INTERRUPT, DETPMU_SET_REGS,
	DETPMU_READ_MEMORY, DETPMU_WRITE_MEMORY, DETPMU_CALL, DETPMU_CALL, DETPMU_CANCEL,
	DETPMU_GET_FILE, DETPMU_GET_VECTORS,
};

static const unsigned long self_requests[] = { DETPMU_ARM, DETPMU_GET_COUNTS, DETPMU_PAUSE };

static const char *const workloads[] = {
	"loop", "loop", "puppet", "puppet", "syscalls", "faults", "signals", "traps", "restart",
	"eintr", "thread", "fork", "vfork", "cas", "naps", "ticks",
#ifdef __x86_64__
	"strings", "movss",
#endif
};

/* Shared with the test, and written by racers only: a controlled program may run wild. */
static struct score {
	unsigned int made;
	unsigned int accepted[NUMBERS];
	unsigned int stops[REASONS];
	unsigned int planned;		/* plans that got beyond their first turn */
	unsigned int odd_number;	/* a request that gave an undocumented result */
	int odd_result;
} *score;

static struct command commands[ARRAY_SIZE(workloads)];
static pid_t victims[THREADS];
static uint64_t call_sites[THREADS], puppet_site;
static struct surroundings common;
static __thread struct surroundings known;

static bool is_documented(int result)
{
	static const int errors[] = {
		EPERM, ENOENT, ESRCH, EINTR, EIO, ENXIO, E2BIG, EBADF, ENOMEM, EFAULT, EBUSY,
		EEXIST, ENODEV, EINVAL, EMFILE, ENOTTY, ENOSPC, ERANGE, ETIME, EOPNOTSUPP,
		EALREADY, EDQUOT, EAGAIN, ENODATA, EOVERFLOW,
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (result == -errors[i])
			return true;
	return result >= 0;
}

static int any_thread(void)
{
	return (int)random_between(0, THREADS - 1);
}

static bool gives_stop(unsigned long number)
{
	return number == DETPMU_RUN || number == DETPMU_WAIT || number == DETPMU_CALL;
}

static void note(unsigned long number, int result)
{
	if (!score)
		return;
	__atomic_add_fetch(&score->made, 1, __ATOMIC_RELAXED);
	if (!is_documented(result) || (gives_stop(number) && result >= REASONS)) {
		score->odd_number = number;
		score->odd_result = result;
	} else if (result >= 0) {
		__atomic_add_fetch(&score->accepted[_IOC_NR(number)], 1, __ATOMIC_RELAXED);
		if (gives_stop(number))
			__atomic_add_fetch(&score->stops[result], 1, __ATOMIC_RELAXED);
	}
}

static int ask(int fd, unsigned long number, union request *request)
{
	unsigned long argument = request_make(request, number, &known);
	int result;

	if (one_in(10))
		argument = request_spoil(request, number, argument);
	result = ioctl(fd, number, argument);
	if (result < 0)
		result = -errno;
	note(number, result);
	return result;
}

static void install(int fd, int place)
{
	if (fd <= STDERR_FILENO || fd >= FIRST_SESSION)
		return;
	dup3(fd, place, one_in(8) ? 0 : O_CLOEXEC);
	close(fd);
}

static void look_at(int thread)
{
	void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, FIRST_THREAD + thread, 0);

	known.call_site = call_sites[thread];
	if (page == MAP_FAILED)
		return;
	memcpy(&known.state, page, sizeof(known.state));
	munmap(page, getpagesize());
	if (known.state.reason == DETPMU_EXIT_SYSCALL)
		call_sites[thread] = known.state.regs.pc;
	else if (known.state.reason == DETPMU_EXIT_STARTED)
		call_sites[thread] = known.state.regs.pc - SYSCALL_SIZE;
}

static int control(int thread, unsigned long number)
{
	union request request;
	int result = ask(FIRST_THREAD + thread, number, &request);

	if (result <= 0 || !gives_stop(number))
		return result;
	look_at(thread);
	if (known.state.reason == DETPMU_EXIT_CLONED && one_in(2))
		install(known.state.u.cloned.fd, FIRST_THREAD + any_thread());
	return result;
}

static void open_session(int place)
{
	union request request;
	int fd = open(NODE, O_RDWR);

	for (int tries = 0; tries < 3 && ask(fd, DETPMU_SETUP, &request); tries++)
		;
	if (one_in(4))
		ask(fd, DETPMU_SET_GROUP, &request);
	if (one_in(2))
		ask(fd, DETPMU_SET_SAMPLING, &request);
	if (!one_in(4))
		ask(fd, DETPMU_SET_EXITS, &request);
	ask(fd, DETPMU_SET_PROFILE, &request);
	install(fd, place);
}

/* It may keep every descriptor, its own among them, and make requests before it execs. */
static _Noreturn void be_victim(int session, int thread, bool self, char *const argv[])
{
	union request request;

	munmap(score, sizeof(*score));
	score = NULL;
	if (ask(session, DETPMU_ATTACH, &request))
		ask(session, DETPMU_ATTACH, &request);
	for (int move = self || one_in(8) ? 10 : 0; move > 0; move--) {
		if (one_in(15))
			close(FIRST_THREAD + thread);
		else if (one_in(15))
			ask(session, DETPMU_ATTACH, &request);
		else
			control(thread, self ? ANY_OF(self_requests) : ANY_OF(thread_requests));
	}
	execv(argv[0], argv);
	_exit(1);
}

static void spawn(int session, int thread)
{
	char *const *argv = ANY_OF(commands).argv;
	union request request;
	int fd = ask(session, DETPMU_CREATE_THREAD, &request);
	pid_t pid;

	if (fd < 0)
		return;
	known.id = request.create.id;
	call_sites[thread] = puppet_site;
	install(fd, FIRST_THREAD + thread);
	pid = fork();
	if (!pid)
		be_victim(session, thread, request.create.flags & DETPMU_THREAD_SELF, argv);
	pid = __atomic_exchange_n(&victims[thread], pid, __ATOMIC_RELAXED);
	if (pid > 0)
		kill(pid, SIGKILL);
	for (int tries = 0; tries < 10 && control(thread, DETPMU_WAIT) == -EINTR; tries++)
		;
}

/* The reader owns the tail, but nothing stops it from writing the rest. */
static void scribble_on_ring(int session)
{
	size_t size = getpagesize(), tail = offsetof(struct detpmu_ring, tail) / sizeof(uint32_t);
	uint32_t *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, session, 0);

	if (ring == MAP_FAILED)
		return;
	ring[one_in(2) ? tail : random_between(0, 5)] = random_magnitude(UINT32_MAX);
	munmap(ring, size);
}

static void open_queue(int session)
{
	union request request;

	install(ask(session, DETPMU_CREATE_QUEUE, &request), QUEUE);
}

/* Other racers write the same ring meanwhile, so no place in it is taken from there. */
static void plan(int thread)
{
	size_t size = getpagesize();
	struct detpmu_queue_ring *ring =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, QUEUE, 0);
	union request request;
	uint32_t first;

	if (ring == MAP_FAILED)
		return;
	for (int place = 0; place < 4; place++) {
		int who = one_in(4) ? any_thread() : thread;

		request_make_turn((struct detpmu_planned_turn *)((char *)ring + 256) + place,
				  ask(FIRST_THREAD + who, DETPMU_REGISTER, &request), &known);
	}
	first = ring->started;
	ring->planned = one_in(10) ? random_magnitude(UINT32_MAX) : first + ring->capacity;
	if (!ask(QUEUE, DETPMU_RUN_QUEUE, &request) && ring->started - first - 2 < 3)
		__atomic_add_fetch(&score->planned, 1, __ATOMIC_RELAXED);
	if (one_in(10))
		((uint32_t *)ring)[random_between(3, 6)] = random_magnitude(UINT32_MAX);
	if (one_in(2))
		ask(QUEUE, DETPMU_END_PLAN, &request);
	munmap(ring, size);
}

static void disturb(int session, int thread)
{
	static const int signals[] = {
		SIGKILL, SIGSTOP, SIGCONT, SIGCONT, SIGUSR1, SIGURG, SIGTRAP,
	};
	struct pollfd both[] = {
		{ .fd = session, .events = POLLIN },
		{ .fd = FIRST_THREAD + thread, .events = POLLIN | POLLPRI },
	};
	pid_t victim = victims[thread];
	union request request;

	switch (random_between(0, 11)) {
	case 0:
		close(FIRST_THREAD + thread);
		break;
	case 1:
		dup2(FIRST_THREAD + any_thread(), FIRST_THREAD + thread);
		break;
	case 2:
		control(thread, one_in(2) ? DETPMU_DETACH : ANY_OF(self_requests));
		break;
	case 3:
		if (one_in(2))
			open_session(session);
		else
			open_queue(session);
		break;
	case 4:
		ask(one_in(2) ? session : FIRST_THREAD + thread,
		    _IO(DETPMU_IOCTL_TYPE, random_between(_IOC_NR(DETPMU_SET_GROUP), NUMBERS)),
		    &request);
		break;
	case 5:
	case 6:
		poll(both, ARRAY_SIZE(both), one_in(4));
		break;
	case 7:
		scribble_on_ring(session);
		break;
	case 8:
		if (victim > 0)
			noise_pin(victim, one_in(2));
		break;
	default:
		if (victim > 0)
			kill(victim, ANY_OF(signals));
	}
}

/* Some requests about one thread. Enough of them suit its state that it gets somewhere. */
static void move(void)
{
	int session = FIRST_SESSION + (int)random_between(0, SESSIONS - 1);
	int thread = any_thread(), result = 0;
	union request request;

	look_at(thread);
	for (uint64_t left = random_between(1, 20); left; left--) {
		if (result == -EBUSY && !one_in(4)) {
			control(thread, one_in(4) ? DETPMU_CANCEL : DETPMU_INTERRUPT);
			result = control(thread, DETPMU_WAIT);
		} else if (result == -ESRCH || result == -EBADF ||
			   ((result == -EOPNOTSUPP || result == -EINTR) && one_in(3))) {
			spawn(session, thread);
			result = 0;
		} else if ((result == DETPMU_EXIT_SYSCALL || result == DETPMU_EXIT_RETURNED) &&
			   one_in(2)) {
			result = control(thread, DETPMU_CALL);
		} else if (one_in(12)) {
			disturb(session, thread);
		} else if (one_in(result > 0 ? 3 : 20)) {
			plan(thread);
			result = control(thread, DETPMU_WAIT);
		} else if (one_in(12)) {
			ask(session, ANY_OF(session_requests), &request);
		} else {
			result = control(thread, one_in(2) ? DETPMU_RUN : ANY_OF(thread_requests));
		}
	}
}

static void on_signal(int signal)
{
}

static void *race(void *seed)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1 };
	struct itimerspec ticks = { { 0, TICK_NS }, { 0, TICK_NS } };
	timer_t timer;

	random_seed(*(uint32_t *)seed);
	known = common;
	event._sigev_un._tid = gettid();
	if (timer_create(CLOCK_MONOTONIC, &event, &timer) || timer_settime(timer, 0, &ticks, NULL))
		_exit(1);
	for (int left = MOVES; left; left--)
		move();
	timer_delete(timer);
	return NULL;
}

static _Noreturn void be_arena(uint32_t seed)
{
	struct sigaction interrupt = { .sa_handler = on_signal };
	struct rlimit few = { 100, 100 }, none = { 0, 0 };
	int null = open("/dev/null", O_RDWR);
	pthread_t racers[RACERS];
	uint32_t seeds[RACERS];

	random_seed(seed);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	closefrom(STDERR_FILENO + 1);
	if (setpgid(0, 0) || setrlimit(RLIMIT_NPROC, &few) || setrlimit(RLIMIT_CORE, &none) ||
	    setgroups(0, NULL) || setgid(USER) || setuid(USER) ||
	    sigaction(SIGUSR1, &interrupt, NULL) || signal(SIGCHLD, SIG_IGN) == SIG_ERR)
		_exit(1);
	/* A program whose getpid() is made to return 0 raises its signals in the whole group. */
	if (sigaction(SIGUSR2, &interrupt, NULL))
		_exit(1);
	known = common;
	for (int i = 0; i < SESSIONS; i++)
		open_session(FIRST_SESSION + i);
	open_queue(FIRST_SESSION);
	for (int i = 0; i < RACERS; i++) {
		seeds[i] = random_between(0, UINT32_MAX);
		if (pthread_create(&racers[i], NULL, race, &seeds[i]))
			_exit(1);
	}
	/* Sometimes the process ends under the others. */
	for (int i = one_in(4) ? RACERS - 1 : 0; i < RACERS; i++)
		pthread_join(racers[i], NULL);
	_exit(0);
}

/* With a session open, the test makes stops of its own meanwhile. */
static void play_round(TEST_ARGS, const struct context *context)
{
	uint32_t seed = random_between(0, UINT32_MAX);
	struct subject bystander = { 0 };
	struct loop loop;
	int status = 0;
	pid_t arena;

	loop_init(&loop, UINT32_MAX);
	if (context->session) {
		start(_metadata, context, &bystander, "loop", loop.rounds);
		reach(_metadata, &bystander, loop.first);
	}
	TH_LOG("arena %#x, after %u requests", seed, score->made);
	arena = fork();
	ASSERT_LE(0, arena);
	if (!arena)
		be_arena(seed);
	while (!waitpid(arena, &status, context->session ? WNOHANG : 0)) {
		reach(_metadata, &bystander, bystander.state->position.count +
					     random_magnitude(sized(context, 20000, 100)));
		expect_loop(_metadata, &bystander, &loop);
		usleep(20000);
	}
	/* So that the next round does not depend on how long this one took. */
	random_seed(seed + 1);
	do
		kill(-arena, SIGKILL);
	while (waitpid(-arena, NULL, __WALL) > 0);
	if (context->session)
		abandon(_metadata, &bystander);

	ASSERT_EQ(0, status);
	ASSERT_EQ(0, score->odd_number)
		TH_LOG("request %#x gave %d", score->odd_number, score->odd_result);
}

static void prepare(TEST_ARGS, const struct context *context)
{
	struct stat device;

	ASSERT_EQ(0, stat(DETPMU_DEVICE, &device));
	unlink(NODE);
	ASSERT_EQ(0, mknod(NODE, S_IFCHR | 0600, device.st_rdev));
	ASSERT_EQ(0, chown(NODE, USER, USER));
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	/* Many of the programs will crash. */
	proc_put("/proc/sys/debug/exception-trace", "0");

	score = mmap(NULL, sizeof(*score), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		     -1, 0);
	ASSERT_NE(MAP_FAILED, (void *)score);
	common.buffer = mmap(NULL, 2 * (size_t)REQUEST_BUFFER, PROT_NONE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_EQ(0, mprotect(common.buffer, REQUEST_BUFFER, PROT_READ | PROT_WRITE));
	common.queue = QUEUE;
	common.backend = context->backend;
	common.profile.size = sizeof(common.profile);
	ASSERT_EQ(0, detpmu_session_profile(context->session, &common.profile));
	puppet_site = workload_symbol("puppet", "returned") - SYSCALL_SIZE;
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		workload_command(&commands[i], workloads[i], i < 2 ? 1000000 : 100);
}

static void log_counts(TEST_ARGS, const char *what, const unsigned int *counts, int length)
{
	char text[NUMBERS * 16] = "";

	for (int i = 0; i < length; i++)
		if (counts[i])
			sprintf(text + strlen(text), " %x:%u", i, counts[i]);
	TH_LOG("%s:%s", what, text);
}

BACKEND_TEST(racing, random_requests)
{
	long rounds = strtol(getenv("RACING_ROUNDS") ?: soaking() ? "50" : "1", NULL, 0);
	uint64_t calls = sized(context, 1000, 20);
	struct subject subject = { 0 };

	if (!lab_machine())
		SKIP(return, "would have programs make random system calls on this machine");
	prepare(_metadata, context);
	for (long round = 0; round < rounds || !score->stops[DETPMU_EXIT_REACHED]; round++) {
		alarm(PATIENCE);
		play_round(_metadata, context);
		/* In the second half the racers also take and release the PMU and the hooks. */
		if (round + 1 >= (rounds + 1) / 2) {
			close_context(context);
			proc_wait_until_module_idle();
		}
	}
	unlink(NODE);
	TH_LOG("%u requests; %u plans got beyond their first turn", score->made, score->planned);
	log_counts(_metadata, "accepted, by number", score->accepted, NUMBERS);
	log_counts(_metadata, "stops, by reason", score->stops, REASONS);

	ASSERT_EQ(NULL, open_context(_metadata, context, context->backend));
	start(_metadata, context, &subject, "syscalls", calls);
	reach(_metadata, &subject, calls);
	finish(_metadata, &subject, workload_count("syscalls", "main", calls));
}

TEST_HARNESS_MAIN
