// SPDX-License-Identifier: GPL-2.0
/* What processes share through the kernel, with several waiters: file locks, IPC and queues. */
#include <mqueue.h>
#include <sys/file.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "posix.h"

#define SHARED_FILE	"posix.shared"
#define SHARED_QUEUE	"/detpmu-posix"
#define WAITERS		4

static int id;

/* Start the waiters, each with a letter, and give them time to block. */
static void start_waiters(void (*function)(char letter))
{
	for (int i = 0; i < WAITERS; i++) {
		if (!checked_fork()) {
			function((char)('a' + i));
			_exit(0);
		}
	}
	nap();
}

static void reap_waiters(void)
{
	int status;

	for (int i = 0; i < WAITERS; i++)
		CHECK(wait(&status) > 0 && !status);
	for (int i = 0; i < WAITERS; i++)
		CHECK(marks((char)('a' + i)));
}

static int open_shared(void)
{
	int fd = open(SHARED_FILE, O_RDWR | O_CREAT, 0600);

	CHECK(fd >= 0);
	return fd;
}

/* Every other one is a reader. They release by a call, by a close, and by their end. */
static void take_flock(char letter)
{
	int fd = open_shared();

	CHECK(!flock(fd, letter % 2 ? LOCK_SH : LOCK_EX) && marks('u'));
	mark(letter);
	CHECK(letter != 'a' || !flock(fd, LOCK_UN));
	CHECK(letter != 'b' || !close(fd));
}

MODE(shared_flock)
{
	int fd = open_shared();

	CHECK(!flock(fd, LOCK_EX));
	start_waiters(take_flock);
	mark('u');
	CHECK(!flock(fd, LOCK_UN));
	reap_waiters();
	CHECK(!unlink(SHARED_FILE));
}

static int lock_range(int fd, int command, short type, off_t from, off_t length)
{
	struct flock range = { .l_type = type, .l_start = from, .l_len = length };

	return fcntl(fd, command, &range);
}

/* Each waits for another byte, and all want the last ones. */
static void take_range(char letter)
{
	CHECK(!lock_range(open_shared(), letter % 2 ? F_SETLKW : F_OFD_SETLKW, F_WRLCK,
			  2 * (off_t)(letter - 'a'), 0));
	CHECK(marks('u'));
	mark(letter);
}

MODE(shared_ranges)
{
	int fd = open_shared();

	for (off_t i = 0; i < WAITERS; i++)
		CHECK(!lock_range(fd, F_SETLK, F_WRLCK, 2 * i, 1));
	start_waiters(take_range);
	mark('u');
	close(fd);
	reap_waiters();
	CHECK(!unlink(SHARED_FILE));
}

static void take_crosswise(int fd, int own)
{
	CHECK(!lock_range(fd, F_SETLK, F_WRLCK, own, 1));
	mark('h');
	while (marks('h') < 2)
		nap();
	if (lock_range(fd, F_SETLKW, F_WRLCK, !own, 1))
		mark(errno == EDEADLK ? 'd' : '?');
	close(fd);
}

MODE(shared_lock_cycle)
{
	int fd = open_shared();
	pid_t child = checked_fork();

	take_crosswise(fd, !child);
	if (!child)
		_exit(0);
	CHECK(!reap(child) && marks('d') == 1 && !unlink(SHARED_FILE));
}

static void await_waiter(const char *kind)
{
	char locks[4096] = "";

	while (!strstr(locks, kind)) {
		int fd = open("/proc/locks", O_RDONLY);

		nap();
		CHECK(read(fd, locks, sizeof(locks) - 1) > 0 && !close(fd));
	}
}

/* These two run side by side, and only the second under the scheduler. */
MODE(outsider_holds)
{
	int fd = open_shared();

	CHECK(!flock(fd, LOCK_EX) && !lock_range(fd, F_SETLK, F_WRLCK, 0, 0));
	dprintf(STDOUT_FILENO, "held\n");
	await_waiter("-> FLOCK");
	CHECK(!flock(fd, LOCK_UN));
	await_waiter("-> POSIX");
}

MODE(outsider_is_awaited)
{
	int fd = open_shared();

	FAILS(flock(fd, LOCK_EX | LOCK_NB), EWOULDBLOCK);
	CHECK(!flock(fd, LOCK_EX) && !lock_range(fd, F_SETLKW, F_WRLCK, 0, 0));
	FAILS(flock(open_shared(), LOCK_EX | LOCK_NB), EWOULDBLOCK);
}

/* So that another's open sleeps, as on a file system that is far away. */
MODE(outsider_leases)
{
	sigset_t set = block(SIGIO);

	CHECK(!fcntl(open_shared(), F_SETLEASE, F_WRLCK));
	dprintf(STDOUT_FILENO, "held\n");
	CHECK(sigwaitinfo(&set, NULL) == SIGIO);
	nap();
}

MODE(outsider_delays_an_open)
{
	CHECK(open(SHARED_FILE, O_RDONLY) >= 0);
}

static void break_lease(char letter)
{
	close(id);
	CHECK(open(SHARED_FILE, letter % 2 ? O_RDONLY : O_WRONLY | O_TRUNC) >= 0 && marks('u'));
	mark(letter);
}

MODE(shared_lease)
{
	sigset_t set = block(SIGIO);

	id = open_shared();
	CHECK(!fcntl(id, F_SETLEASE, F_WRLCK));
	start_waiters(break_lease);
	CHECK(sigwaitinfo(&set, NULL) == SIGIO);
	mark('u');
	CHECK(!fcntl(id, F_SETLEASE, F_UNLCK));
	reap_waiters();
	CHECK(!unlink(SHARED_FILE));
}

static void read_fifo(char letter)
{
	int fd = open(SHARED_FILE, O_RDONLY);

	mark(letter);
	mark(get(fd));
}

MODE(shared_fifo)
{
	int fd;

	CHECK(!mkfifo(SHARED_FILE, 0600));
	start_waiters(read_fifo);
	fd = open(SHARED_FILE, O_WRONLY);
	CHECK(write(fd, "1234", WAITERS) == WAITERS);
	reap_waiters();
	CHECK(!unlink(SHARED_FILE));
}

static int add_to_semaphore(short amount, short flags)
{
	return semop(id, &(struct sembuf){ .sem_op = amount, .sem_flg = flags }, 1);
}

static void take_semaphore(char letter)
{
	CHECK(!add_to_semaphore(-1, SEM_UNDO));
	mark(letter);
}

/* The ids and the times go into the output, which must repeat. */
MODE(shared_semaphore)
{
	struct timespec time = to_timespec(NAP);
	struct semid_ds status = {};
	union {
		int value;
		struct semid_ds *status;
	} argument = { .status = &status };

	id = semget(IPC_PRIVATE, 1, 0600);
	FAILS(add_to_semaphore(-1, IPC_NOWAIT), EAGAIN);
	FAILS(semtimedop(id, &(struct sembuf){ .sem_op = -1 }, 1, &time), EAGAIN);
	start_waiters(take_semaphore);
	CHECK(semctl(id, 0, GETNCNT) == WAITERS && !add_to_semaphore(1, 0));
	reap_waiters();
	CHECK(!semctl(id, 0, IPC_STAT, argument) && status.sem_nsems == 1 && status.sem_otime);
	dprintf(STDOUT_FILENO, "%d %lld ", id, (long long)status.sem_ctime);
	CHECK(!semctl(id, 0, IPC_RMID));
}

struct message {
	long type;
	char letter;
};

static void send_letter(char letter)
{
	CHECK(!msgsnd(id, &(struct message){ 1, letter }, 1, 0));
}

static void receive_letter(char letter)
{
	struct message message;

	CHECK(msgrcv(id, &message, 1, 0, 0) == 1);
	mark(letter);
	mark(message.letter);
}

MODE(shared_messages)
{
	struct msqid_ds status;

	id = msgget(IPC_PRIVATE, 0600);
	CHECK(!msgctl(id, IPC_STAT, &status) && !status.msg_stime);
	status.msg_qbytes = 1;
	CHECK(!msgctl(id, IPC_SET, &status));
	start_waiters(send_letter);
	for (int i = 0; i < WAITERS; i++)
		receive_letter('<');
	reap_waiters();

	start_waiters(receive_letter);
	for (int i = 0; i < WAITERS; i++)
		send_letter((char)('1' + i));
	reap_waiters();
	dprintf(STDOUT_FILENO, "%d ", id);
	CHECK(!msgctl(id, IPC_RMID, NULL));
}

MODE(shared_segment)
{
	struct shmid_ds status;
	char *bytes;

	id = shmget(IPC_PRIVATE, 1, 0600);
	if (!checked_fork())
		_exit(!(*(char *)shmat(id, NULL, 0) = 'x'));
	CHECK(wait(NULL) > 0);
	bytes = shmat(id, NULL, 0);
	CHECK(*bytes == 'x' && !shmctl(id, IPC_STAT, &status) && status.shm_nattch == 1);
	dprintf(STDOUT_FILENO, "%d %lld ", id, (long long)status.shm_atime);
	CHECK(!shmctl(id, IPC_RMID, NULL) && !shmdt(bytes));
}

static void post_letter(char letter)
{
	CHECK(!mq_send(id, &letter, 1, 0));
}

MODE(shared_queue)
{
	char letter;

	id = mq_open(SHARED_QUEUE, O_RDWR | O_CREAT, 0600,
		     &(struct mq_attr){ .mq_maxmsg = 1, .mq_msgsize = 1 });
	CHECK(id >= 0 && !mq_unlink(SHARED_QUEUE));
	start_waiters(post_letter);
	for (int i = 0; i < WAITERS; i++) {
		CHECK(mq_receive(id, &letter, 1, NULL) == 1);
		mark(letter);
	}
	reap_waiters();
}

/* After a nap the child does @last, and ends. Each round of a poll takes few instructions. */
#define POLLS_UNTIL(last, condition)					\
	do {								\
		int rounds = 0;						\
									\
		child = checked_fork();					\
		if (!child) {						\
			nap();						\
			_exit(!(last));					\
		}							\
		while (!(condition))					\
			rounds++;					\
		CHECK(!reap(child));					\
		dprintf(STDOUT_FILENO, "rounds %d\n", rounds);		\
	} while (0)

static bool has_ended(pid_t child)
{
	siginfo_t info = {};

	return !waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid;
}

MODE(busy_waitid)
{
	pid_t child;

	POLLS_UNTIL(true, has_ended(child));
}

MODE(busy_others)
{
	const struct timespec no_time = {};
	sigset_t set = block(SIGUSR1), pending;
	struct stat status;
	pid_t child;
	char byte;
	int other;

	POLLS_UNTIL(!kill(getppid(), SIGUSR1), sigtimedwait(&set, NULL, &no_time) > 0);
	POLLS_UNTIL(!kill(getppid(), SIGUSR1),
		    !sigpending(&pending) && sigismember(&pending, SIGUSR1));
	POLLS_UNTIL(open_shared(), !stat(SHARED_FILE, &status));
	POLLS_UNTIL(!chmod(SHARED_FILE, 0700), !access(SHARED_FILE, X_OK));
	id = open_shared();
	POLLS_UNTIL(write(open_shared(), "x", 1), read(id, &byte, 1));
	CHECK(!flock(id, LOCK_EX));
	other = open_shared();
	POLLS_UNTIL(!flock(id, LOCK_UN), !flock(other, LOCK_EX | LOCK_NB));
	CHECK(!unlink(SHARED_FILE));
}
