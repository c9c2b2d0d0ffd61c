// SPDX-License-Identifier: GPL-2.0
/*
 * posix GLOB...: run the modes that match, each in a process of its own. A mode checks that
 * some calls behave as Linux has them, whatever the schedule, and prints its order of events.
 */
#include <err.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "posix.h"

/* Not 0, which a mode could exit with before its last check. */
#define PASSED		42

static struct {
	atomic_uint length;
	char letters[256];
} *trail;

void mark(char letter)
{
	unsigned int at = trail->length++;

	CHECK(at < sizeof(trail->letters) - 1);
	trail->letters[at] = letter;
}

int marks(char letter)
{
	int count = 0;

	for (unsigned int at = 0; at < trail->length; at++)
		count += trail->letters[at] == letter;
	return count;
}

void nap(void)
{
	struct timespec left = to_timespec(NAP);

	while (nanosleep(&left, &left))
		CHECK(errno == EINTR);
}

int64_t now(void)
{
	return now_on(CLOCK_MONOTONIC);
}

bool lasted(int64_t began, int64_t ns)
{
	int64_t passed = now() - began;

	return passed >= ns && passed < ns + AGES / 20;
}

void in_threads(void *(*function)(void *))
{
	pthread_t threads[3];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start(function, AS_POINTER('a' + i));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		join(threads[i]);
}

char letter_of(void *argument)
{
	return (char)AS_INT(argument);
}

sigset_t block(int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	CHECK(!pthread_sigmask(SIG_BLOCK, &set, NULL));
	return set;
}

pid_t checked_fork(void)
{
	pid_t child = fork();

	CHECK(child >= 0);
	return child;
}

int reap(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child);
	return status;
}

void exec_exit(const char *status)
{
	execlp(program_invocation_name, "posix", "--exit", status, NULL);
	failed(__FILE__, __LINE__, "the exec succeeds");
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

void small_pipe(int ends[2])
{
	CHECK(!pipe(ends) && fcntl(ends[1], F_SETPIPE_SZ, 65536) == 65536);
}

void put(int fd, char byte)
{
	CHECK(write(fd, &byte, 1) == 1);
}

char get(int fd)
{
	char byte;

	CHECK(read(fd, &byte, 1) == 1);
	return byte;
}

const char *pattern(void)
{
	static char bytes[LARGE];
	size_t length = 251;

	if (bytes[0])
		return bytes;
	for (size_t i = 0; i < length; i++)
		bytes[i] = (char)(i + 1);
	for (; length < LARGE; length *= 2)
		memcpy(bytes + length, bytes, length * 2 < LARGE ? length : LARGE - length);
	return bytes;
}

void *drain(void *fd)
{
	static char bytes[40000];
	size_t total = 0;
	ssize_t length;

	while ((length = read(AS_INT(fd), bytes, sizeof(bytes))) > 0) {
		/* Only the ends: comparing it all would take a hundred turns. */
		size_t edge = length < 64 ? length : 64, last = length - edge;

		CHECK(total + length <= LARGE && !memcmp(bytes, pattern() + total, edge) &&
		      !memcmp(bytes + last, pattern() + total + last, edge));
		total += length;
		mark('r');
	}
	CHECK(!length && total == LARGE);
	return NULL;
}

void *put_later(void *fd)
{
	nap();
	mark('x');
	put(AS_INT(fd), 'x');
	return NULL;
}

static bool passes(const struct mode *mode)
{
	pid_t child;
	int status;

	memset(trail, 0, sizeof(*trail));
	child = checked_fork();
	if (!child) {
		mode->run();
		_exit(PASSED);
	}
	status = reap(child);
	if (status != W_EXITCODE(PASSED, 0)) {
		warnx("%s failed, with wait status %#x, after \"%s\"", mode->name, status,
		      trail->letters);
		return false;
	}
	dprintf(STDOUT_FILENO, "%s: %s\n", mode->name, trail->letters);
	return true;
}

int main(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	if (argc < 2)
		errx(2, "usage: posix GLOB...");
	if (argc == 3 && !strcmp(argv[1], "--exit"))
		return (int)number(argv[2]);

	trail = shared_memory(sizeof(*trail));
	pattern();
	while (*++argv) {
		bool matched = false;

		for (const struct mode *mode = __start_modes; mode < __stop_modes; mode++) {
			if (fnmatch(*argv, mode->name, 0))
				continue;
			matched = true;
			if (!passes(mode))
				status = EXIT_FAILURE;
		}
		if (!matched)
			errx(2, "no mode matches %s", *argv);
	}
	return status;
}
