// SPDX-License-Identifier: GPL-2.0
/*
 * walk SCHEDULE SEED MOVES VISIT STATE SIZE: go back and forth at random in a run of "debuggee
 * busy", through "detpmu replay --serve -". The last three arguments are what that prints.
 *
 * What is seen at a position must be what a straight replay by the library has there, and what was
 * seen there before. The count of visits tells whether a hit was the nearest.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "straight.h"

#define VISITS		60
#define MAX_STATE	4096
#define STACK_BYTES	512
#define RED_ZONE	256
#define MAX_SIGHTS	4096

#ifdef __x86_64__
/* By gdb's numbers. */
static const int general[] = { 0, 3, 1, 2, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15 };
#define NR_GENERAL	16
#define GENERAL(n)	general[n]
#define STACK_POINTER	7
#define FIRST_VECTOR	40
#define VECTOR(vectors)	((vectors).u.x86.fxsave + 160)
#else
#define NR_GENERAL	32
#define GENERAL(n)	(n)
#define STACK_POINTER	1
#define FIRST_VECTOR	38
#define VECTOR(vectors)	((vectors).u.ppc.fpr)
#endif

struct sight {
	char when[64];
	struct {
		unsigned long regs[NR_GENERAL + 1];	/* and the PC */
		uint8_t vector[8];
		uint8_t state[MAX_STATE];
		uint8_t stack[STACK_BYTES];
	} seen;
};

static const char *schedule;
static unsigned long visit, state, state_size;
static uint64_t seed;
static FILE *server;
static char reply[4 * MAX_STATE], console[256], thread[32];
static struct sight sights[MAX_SIGHTS];
static size_t nr_sights;

static void from_hex(const char *text, void *bytes, size_t size)
{
	if (strlen(text) < 2 * size)
		errx(1, "short reply: %s", text);
	for (size_t i = 0; i < size; i++) {
		char pair[3] = { text[2 * i], text[2 * i + 1] };

		((uint8_t *)bytes)[i] = strtoul(pair, NULL, 16);
	}
}

static void receive(void)
{
	size_t length = 0;
	int byte;

	while ((byte = getc(server)) != '$') {
		if (byte == EOF)
			errx(1, "the server has gone");
	}
	while ((byte = getc(server)) != '#' && length + 1 < sizeof(reply))
		reply[length++] = (char)byte;
	reply[length] = '\0';
}

static __attribute__((__format__(__printf__, 1, 2))) const char *ask(const char *format, ...)
{
	va_list arguments;
	char text[256];
	uint8_t sum = 0;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (const char *letter = text; *letter; letter++)
		sum += *letter;
	dprintf(fileno(server), "$%s#%02x", text, sum);
	for (receive(); reply[0] == 'O' && reply[1] != 'K'; receive()) {
		memset(console, 0, sizeof(console));
		from_hex(reply + 1, console, strlen(reply) / 2 - 1);
	}
	if (reply[0] == 'E' || reply[0] == 'W' || reply[0] == 'X')
		errx(1, "%s got %s %s", text, reply, console);
	if (reply[0] == 'T')
		sscanf(reply, "T%*2xthread:%31[^;]", thread);
	return reply;
}

static const char *monitor(const char *command)
{
	char hex[200] = "";

	for (size_t i = 0; command[i]; i++)
		snprintf(hex + 2 * i, 3, "%02x", command[i]);
	ask("qRcmd,%s", hex);
	return console;
}

static unsigned long visits(void)
{
	unsigned long count;

	from_hex(ask("m%lx,%zx", state, sizeof(count)), &count, sizeof(count));
	return count;
}

static void look(void)
{
	struct sight *sight = &sights[nr_sights];

	snprintf(sight->when, sizeof(sight->when), "%.60s", monitor("when"));
	snprintf(thread, sizeof(thread), "p2.%lx", strtoul(sight->when, NULL, 10));
	ask("Hg%s", thread);
	from_hex(ask("g"), sight->seen.regs, sizeof(sight->seen.regs));
	from_hex(ask("p%x", FIRST_VECTOR), sight->seen.vector, sizeof(sight->seen.vector));
	from_hex(ask("m%lx,%lx", state, state_size), sight->seen.state, state_size);
	from_hex(ask("m%lx,%x", sight->seen.regs[STACK_POINTER] - RED_ZONE, STACK_BYTES),
		 sight->seen.stack, STACK_BYTES);
	for (size_t i = 0; i < nr_sights; i++) {
		if (strcmp(sights[i].when, sight->when) != 0)
			continue;
		if (memcmp(&sights[i].seen, &sight->seen, sizeof(sight->seen)) != 0)
			errx(1, "%s is not what it was", sight->when);
		return;
	}
	nr_sights += nr_sights + 1 < MAX_SIGHTS;
}

static void expect_visits(const char *move, const char *stop, unsigned long wanted)
{
	if (!strstr(reply, stop))
		errx(1, "%s gave %s, not %s", move, reply, stop);
	if (visits() != wanted)
		errx(1, "%s got to %lu visits, not %lu, at %s", move, visits(), wanted,
		     monitor("when"));
}

static void to_breakpoints(const char *move, int direction)
{
	unsigned long first;

	ask("Z0,%lx,1", visit);
	ask("%s", move);
	first = visits();
	ask("%s", move);
	expect_visits(move, "swbreak", first + direction);
	ask("z0,%lx,1", visit);
}

/* The longer one takes more debug registers than there are. */
static void to_watchpoint(const char *move, int direction)
{
	unsigned long before = visits();
	bool is_long = detpmu_draw(&seed, 2);

	ask("Z2,%lx,%zx", state, sizeof(before));
	if (is_long)
		ask("Z2,%lx,40", state + state_size);
	ask("%s", move);
	expect_visits(move, "watch", before + direction);
	ask("z2,%lx,%zx", state, sizeof(before));
	ask("z2,%lx,40", state + state_size);
}

static void step(bool back, uint64_t count)
{
	while (count--) {
		if (back)
			ask("bs");
		else
			ask("vCont;s:%s;c", thread);
	}
}

static void move(void)
{
	unsigned long count = visits();
	bool back = count > VISITS - 10 || (count > 8 && detpmu_draw(&seed, 2));
	char command[80];

	switch (detpmu_draw(&seed, 6)) {
	case 0:
		to_breakpoints(back ? "bc" : "c", back ? -1 : 1);
		break;
	case 1:
		to_watchpoint(back ? "bc" : "c", back ? -1 : 1);
		break;
	case 2:
		snprintf(command, sizeof(command), "goto %s",
			 sights[detpmu_draw(&seed, nr_sights)].when);
		monitor(command);
		break;
	case 3:
		step(back, 1 + detpmu_draw(&seed, 3));
		break;
	default:
		step(back, 1 + detpmu_draw(&seed, 150));
		break;
	}
}

static pid_t start_server(void)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		err(1, "socketpair");
	pid = fork();
	if (!pid) {
		dup2(ends[1], STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		execlp("detpmu", "detpmu", "replay", schedule, "--serve", "-", NULL);
		_exit(127);
	}
	close(ends[1]);
	server = fdopen(ends[0], "r");
	return pid;
}

static void read_straight(const struct detpmu_thread_info *info, struct sight *sight)
{
	const struct detpmu_regs *regs = &detpmu_thread_state(info->handle)->regs;
	struct detpmu_vectors vectors = { .size = sizeof(vectors) };

	for (int i = 0; i < NR_GENERAL; i++)
		sight->seen.regs[i] = regs->r[GENERAL(i)];
	sight->seen.regs[NR_GENERAL] = regs->pc;
	while (detpmu_thread_vectors(info->handle, &vectors))
		usleep(1000);
	memcpy(sight->seen.vector, VECTOR(vectors), sizeof(sight->seen.vector));
	detpmu_thread_read(info->handle, state, sight->seen.state, state_size);
	detpmu_thread_read(info->handle, sight->seen.regs[STACK_POINTER] - RED_ZONE,
			   sight->seen.stack, STACK_BYTES);
}

/* The moments after a switch are of more than that thread's doing. */
static bool has_switch_at(uint32_t id, uint64_t count)
{
	int fd = open(schedule, O_RDONLY | O_CLOEXEC);
	struct detpmu_schedule *lines;
	struct detpmu_switch change;
	bool found = detpmu_schedule_open(fd, &lines);

	while (!found && detpmu_schedule_next(lines, &change) > 0)
		found = change.thread == id && change.count == count;
	detpmu_schedule_close(lines);
	close(fd);
	return found;
}

/* Returns false if the library cannot halt there, or it takes more than plain steps from there. */
static bool compare_straight(const struct sight *sight, struct straight *run)
{
	struct detpmu_run step = { .size = sizeof(step), .flags = DETPMU_RUN_STEP };
	struct sight straight = { 0 };
	char *rest;
	uint32_t id = strtoul(sight->when, &rest, 10);
	uint64_t count = strtoull(rest + 1, &rest, 10), since = strtoull(rest, NULL, 10);
	bool is_there;

	if (since && has_switch_at(id, count))
		return false;
	is_there = straight_run(run, schedule, id, count);
	step.target.clock = detpmu_session_clock(run->config.session);
	for (; is_there && since; since--)
		is_there = detpmu_thread_run(detpmu_sched_thread(run->sched, id)->handle, &step) ==
			   DETPMU_EXIT_REACHED;
	if (is_there)
		read_straight(detpmu_sched_thread(run->sched, id), &straight);
	if (is_there && memcmp(&straight.seen, &sight->seen, sizeof(straight.seen)) != 0)
		errx(1, "%s is not what a straight replay has there", sight->when);
	straight_close(run);
	return is_there;
}

int main(int argc, char **argv)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct straight run = {
		.config = { .flags = DETPMU_SCHED_STDIO, .stdio = { null, null, null } },
	};
	unsigned int compared = 0;
	int status;
	pid_t pid;

	if (argc != 7)
		errx(2, "usage: walk SCHEDULE SEED MOVES VISIT STATE SIZE");
	schedule = argv[1];
	seed = strtoull(argv[2], NULL, 0);
	visit = strtoul(argv[4], NULL, 0);
	state = strtoul(argv[5], NULL, 0);
	state_size = strtoul(argv[6], NULL, 0) / 2;

	pid = start_server();
	ask("QPassSignals:1e");
	to_breakpoints("c", 1);
	while (visits() < VISITS / 2)
		to_breakpoints("c", 1);
	look();
	for (unsigned long moves = strtoul(argv[3], NULL, 0); moves; moves--) {
		move();
		look();
	}
	fclose(server);
	if (waitpid(pid, &status, 0) < 0 || status)
		errx(1, "the server ended with status %#x", status);

	for (size_t i = 0; i < nr_sights; i++)
		compared += compare_straight(&sights[i], &run);
	printf("%zu positions, %u of them as in a straight replay\n", nr_sights, compared);
	return 0;
}
