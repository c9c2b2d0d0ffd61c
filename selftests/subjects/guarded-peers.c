// SPDX-License-Identifier: GPL-2.0
/* The calls of "guarded" that reach other processes: by signals, sockets and IPC. */
#include <fcntl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <net/if.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>

#include "guarded.h"

#define NOBODY		N(INT32_MAX)

static const struct clone_args like_fork = { .exit_signal = SIGCHLD };
static const siginfo_t queued = { .si_signo = SIGUSR1, .si_code = SI_QUEUE };
static const uint64_t no_signals;
static const uint32_t allow = SECCOMP_RET_ALLOW;
static char page[65536] __attribute__((aligned(65536))) = { 1 };

const struct trial process_trials[] = {
	{ CALL(fork, "", N(0)), .result_varies = true, .forks = true },
	{ CALL(vfork, "", N(0)), .result_varies = true, .forks = true },
	{ CALL(clone, "", N(SIGCHLD)), .result_varies = true, .forks = true },
	{ CALL(clone, " bad flags", N(CLONE_THREAD)) },
	{ CALL(clone3, "", IN(like_fork), N(sizeof(like_fork))), NULL, true, true },
	{ CALL(kill, "", N(0), N(0)) },
	{ CALL(kill, " no signal", N(0), N(-1)) },
	{ CALL(tkill, "", NOBODY, N(SIGUSR1)) },
	{ CALL(tgkill, "", N(-1), NOBODY, N(SIGUSR1)) },
	{ CALL(rt_sigqueueinfo, "", NOBODY, N(SIGUSR1), IN(queued)) },
	{ CALL(rt_tgsigqueueinfo, "", NOBODY, NOBODY, N(SIGUSR1), IN(queued)) },
	{ CALL(pidfd_send_signal, " to a pipe", N(EMPTY), N(SIGUSR1), IN(queued)) },
	{ CALL(rt_sigpending, "", OUT(MASK_SIZE), N(MASK_SIZE)) },
	{ CALL(rt_sigsuspend, "", IN(no_signals), N(MASK_SIZE)), interrupt },
	{ CALL(pause, "", N(0)), interrupt },
	{ CALL(sched_yield, "", N(0)) },
	{ CALL(ptrace, "", N(PTRACE_PEEKDATA), NOBODY, N(0), OUT(sizeof(long))) },
	{ CALL(personality, " query", N(-1)), NULL, true },
	{ CALL(seccomp, "", N(SECCOMP_GET_ACTION_AVAIL), N(0), IN(allow)) },
	{ CALL(prctl, " PR_GET_PDEATHSIG", N(PR_GET_PDEATHSIG), OUT(sizeof(int))) },
	{ CALL(prctl, " PR_GET_TIMERSLACK", N(PR_GET_TIMERSLACK)) },
	{ CALL(prctl, " unknown", N(999)) },
	{ CALL(uname, "", OUT(sizeof(struct utsname))) },
	{ CALL(sched_getparam, "", N(0), OUT(sizeof(int))) },
	{ CALL(sched_rr_get_interval, "", N(0), OUT(sizeof(long[2]))) },
	{ CALL(mincore, "", N(page), N(1), OUT(1)) },
	{ CALL(mincore, " unaligned", N(page + 1), N(1), OUT(1)) },
	{ CALL(get_mempolicy, "", OUT(sizeof(int)), OUT(128), N(1025)) },
#ifdef SYS_waitpid
	{ CALL(waitpid, " with no child", N(-1), OUT(sizeof(int))) },
#endif
	{}
};

static const struct sockaddr_un name = { AF_UNIX, "guarded.socket" };
static const struct sockaddr_in any_port = { .sin_family = AF_INET };
static const struct epoll_event event = { .events = EPOLLIN };
static const socklen_t room = 16, negative = -1;
static const int on = 1;
static const int64_t wide_zero[2];
static const struct ifconf no_list;
static char bytes[DATA_SIZE];
static struct iovec piece = { bytes, sizeof(bytes) };
static const struct msghdr message = { .msg_iov = &piece, .msg_iovlen = 1 };
static const struct mmsghdr batch[] = {
	{ .msg_hdr = { .msg_iov = &piece, .msg_iovlen = 1 }, .msg_len = -1 },
};

static void new_tcp(void)
{
	move(socket(AF_INET, SOCK_STREAM, 0), FRESH);
}

static void new_named(void)
{
	unlink(name.sun_path);
	move(socket(AF_UNIX, SOCK_STREAM, 0), FRESH);
}

static void new_listener(void)
{
	new_named();
	CHECK(!bind(FRESH, (const struct sockaddr *)&name, sizeof(name)) && !listen(FRESH, 1));
	move(socket(AF_UNIX, SOCK_STREAM, 0), CLIENT);
}

static void new_caller(void)
{
	new_listener();
	CHECK(!connect(CLIENT, (const struct sockaddr *)&name, sizeof(name)));
}

const struct trial socket_trials[] = {
	{ CALL(bind, "", N(FRESH), IN(name), N(sizeof(name))), new_named },
	{ CALL(bind, " any port", N(FRESH), IN(any_port), N(sizeof(any_port))), new_tcp },
	{ CALL(bind, " short", N(FRESH), N(&any_port), N(3)), new_tcp },
	{ CALL(listen, "", N(FRESH), N(-1)), new_tcp },
	{ CALL(listen, " on a pipe", N(EMPTY), N(1)) },
	{ CALL(connect, "", N(CLIENT), IN(name), N(sizeof(name))), new_listener },
	{ CALL(connect, " to nobody", N(FRESH), N(&name), N(sizeof(name))), new_named },
	{ CALL(accept, "", N(FRESH), OUT(16), IN(room)), new_caller },
	{ CALL(accept4, " bad flags", N(FRESH), N(0), N(0), N(1)), new_caller },
	{ CALL(accept4, " interrupted", N(FRESH)), new_listener, .interrupted = true },
	{ CALL(shutdown, "", N(CLIENT), N(SHUT_WR)), new_caller },
	{ CALL(shutdown, " of no kind", N(CLIENT), N(7)), new_caller },
	{ CALL(setsockopt, "", N(FRESH), N(SOL_SOCKET), N(SO_KEEPALIVE), IN(on), N(4)), new_tcp },
	{ CALL(setsockopt, " unknown", N(FRESH), N(SOL_SOCKET), N(999), IN(on), N(4)), new_tcp },
	{ CALL(getsockopt, "", N(FRESH), N(SOL_SOCKET), N(SO_SNDBUF), OUT(16), IN(room)), new_tcp },
	{ CALL(getsockopt, " TCP_INFO", N(FRESH), N(SOL_TCP), N(TCP_INFO), OUT(16), IN(room)),
	  new_tcp },
	{ CALL(getsockopt, " negative", N(FRESH), N(SOL_SOCKET), N(SO_COOKIE), OUT(8),
	       N(&negative)), new_tcp },
	{ CALL(ioctl, " SIOCGIFCONF", N(FRESH), N(SIOCGIFCONF), IN(no_list)), new_tcp },
	{ CALL(ioctl, " unknown", N(EMPTY), N(0x7777), OUT(4)) },
	{ CALL(epoll_ctl, "", N(EPOLL_READY), N(EPOLL_CTL_ADD), N(FRESH), IN(event)), new_named },
	{ CALL(sendmsg, "", N(SOCKET_END), IN(message)), fill_socket },
	{ CALL(recvmsg, "", N(SOCKET), IN(message)), fill_socket },
	{ CALL(sendmmsg, "", N(SOCKET_END), IN(batch), N(1)), fill_socket },
	{ CALL(recvmmsg, "", N(SOCKET), IN(batch), N(1)), fill_socket },
	{ CALL(recvmmsg, " none", N(SOCKET), N(batch), N(0)), fill_socket },
	{ CALL(splice, "", N(PIPE), N(0), N(SOCKET_END), N(0), N(4)), fill_pipe },
	{ CALL(splice, " at an offset", N(PIPE), IN(wide_zero), N(SOCKET_END), N(0), N(4)),
	  fill_pipe },
	{ CALL(tee, " from nothing", N(EMPTY), N(PIPE_END), N(4), N(SPLICE_F_NONBLOCK)) },
	{ CALL(vmsplice, "", N(PIPE), VECTOR(DATA_SIZE), N(2)), fill_pipe },
	{ CALL(vmsplice, " interrupted", N(EMPTY), N(&piece), N(1)), interrupt },
#ifdef SYS_recv
	{ CALL(send, "", N(SOCKET_END), IN(data), N(DATA_SIZE)), fill_socket },
	{ CALL(recv, "", N(SOCKET), OUT(DATA_SIZE), N(DATA_SIZE)), fill_socket },
#endif
#ifdef SYS_recvmmsg_time64
	{ CALL(recvmmsg_time64, "", N(SOCKET), N(batch), N(1), N(0), IN(wide_zero)), fill_socket },
#endif
	{}
};

static long semaphores, queue, segment;
static const struct sembuf up = { .sem_op = 1 }, down = { .sem_op = -1 };
static const long brief[2] = { 0, 1000 }, bad_time[2] = { 0, -1 };
#ifdef SYS_semtimedop_time64
static const int64_t wide_brief[2] = { 0, 1000 };
#endif
static const struct {
	long type;
	char text[8];
} letter = { 1, "letter" };

static void remove_objects(void)
{
	semctl((int)semaphores, 0, IPC_RMID);
	msgctl((int)queue, IPC_RMID, NULL);
	shmctl((int)segment, IPC_RMID, NULL);
}

/* The semaphore is zero, and each queue holds a message. */
static void new_objects(void)
{
	static const struct mq_attr two = { .mq_maxmsg = 2, .mq_msgsize = DATA_SIZE };
	static bool made;

	if (made)
		remove_objects();
	else
		CHECK(!atexit(remove_objects));
	made = true;
	semaphores = semget(IPC_PRIVATE, 1, 0600);
	queue = msgget(IPC_PRIVATE, 0600);
	segment = shmget(IPC_PRIVATE, 1, 0600);
	move(mq_open("/guarded", O_RDWR | O_CREAT, 0600, &two), FRESH);
	CHECK(!mq_unlink("/guarded") && !mq_send(FRESH, data, DATA_SIZE, 1));
	CHECK(!msgsnd((int)queue, &letter, sizeof(letter.text), 0));
}

#define ID(variable)	{ .value = (long)&(variable), .flags = VARIABLE }
#define NO_KEY		N(0x64706d75)

const struct trial ipc_trials[] = {
	{ CALL(semget, " missing", NO_KEY, N(1)) },
	{ CALL(msgget, " missing", NO_KEY) },
	{ CALL(shmget, " empty", N(IPC_PRIVATE), N(0), N(0600)) },
	{ CALL(semctl, "", ID(semaphores), N(0), N(IPC_STAT), OUT(sizeof(struct semid_ds))),
	  new_objects },
	{ CALL(semctl, " of none", N(-1), N(0), N(GETVAL)) },
	{ CALL(msgctl, "", ID(queue), N(IPC_STAT), OUT(sizeof(struct msqid_ds))), new_objects },
	{ CALL(shmctl, "", ID(segment), N(IPC_STAT), OUT(sizeof(struct shmid_ds))), new_objects },
	{ CALL(shmat, " unaligned", ID(segment), N(1)), new_objects },
	{ CALL(msgsnd, "", ID(queue), IN(letter), N(sizeof(letter.text))), new_objects },
	{ CALL(msgrcv, "", ID(queue), OUT(sizeof(letter)), N(sizeof(letter.text))), new_objects },
	{ CALL(msgrcv, " interrupted", ID(queue), N(bytes), N(8), N(2)), new_objects,
	  .interrupted = true },
	{ CALL(mq_timedsend, "", N(FRESH), IN(data), N(DATA_SIZE), N(0), IN(brief)), new_objects },
	{ CALL(mq_timedreceive, "", N(FRESH), OUT(DATA_SIZE), N(DATA_SIZE), OUT(sizeof(int))),
	  new_objects },
	{ CALL(mq_timedreceive, " bad time", N(FRESH), N(bytes), N(DATA_SIZE), N(0), N(bad_time)),
	  new_objects },
#ifdef SYS_ipc
	{ CALL(ipc, " semop", N(1), ID(semaphores), N(1), N(0), IN(up)), new_objects },
	{ CALL(ipc, " semtimedop", N(4), ID(semaphores), N(1), N(0), N(&down), TIMEOUT(brief)),
	  new_objects },
	{ CALL(ipc, " unknown", N(99)) },
#else
	{ CALL(semop, "", ID(semaphores), IN(up), N(1)), new_objects },
#endif
#ifdef SYS_semtimedop_time64
	{ CALL(semtimedop_time64, "", ID(semaphores), IN(down), N(1), TIMEOUT(wide_brief)),
	  new_objects },
	{ CALL(mq_timedsend_time64, "", N(FRESH), N(data), N(1), N(0), IN(wide_brief)),
	  new_objects },
	{ CALL(mq_timedreceive_time64, "", N(FRESH), N(bytes), N(DATA_SIZE), N(0), IN(wide_brief)),
	  new_objects },
#else
	{ CALL(semtimedop, "", ID(semaphores), IN(down), N(1), TIMEOUT(brief)), new_objects },
#endif
	{}
};
