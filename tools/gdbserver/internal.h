/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the gdb server ask of each other. */
#ifndef GDBSERVER_INTERNAL_H
#define GDBSERVER_INTERNAL_H

#include "gdbserver.h"

/* connection.c: packets in their frames. */

void connection_open(int from, int to);
/* To be polled, or -1. */
int connection_fd(void);
void connection_read(void);
/* Whether the input has ended, and no packet of it is left. */
bool connection_is_over(void);
void connection_close(void);
/* Take the next whole packet, if there is one. A damaged one gets an error. */
bool connection_next(struct packet *packet);
void connection_send(const struct packet *packet);
void connection_stop_acks(void);
/* Whether gdb has sent Ctrl-C since the last packet. */
bool connection_is_interrupted(void);
/* gdb takes this for a sign of life while it waits for an answer. */
void connection_keep_alive(void);

/* client.c: the other end, which is our own gdb or anybody's. */

/* Returns once it has connected. */
void client_connect(const struct gdbserver_config *config, pid_t tid);
/* Have our own gdb run @commands after the monitor command in hand. Returns false if it is not. */
bool client_follow_up(const char *commands);
/* Wait for @fd, or for input from gdb. Returns whether @fd is ready. Does not return at the end. */
bool client_wait(int fd, int timeout_ms);
/* End the replicas and exit, with gdb's status if it is ours. */
_Noreturn void client_finish(int status);

/* replicas.c: their processes. */

struct replica {
	pid_t pid;
	int socket;
	struct mailbox *mailbox;
	bool is_busy;
	uint64_t parked_bytes;	/* while it is parked */
};

extern struct common *shared;

void replicas_prepare(const struct replay_source *given);
/* Why there can be no further one, or NULL. */
const char *replicas_obstacle(void);
/* What is left of the memory that checkpoints and parked replicas may take, in bytes. */
uint64_t replicas_room(void);
/* Give it @order. With NULL that starts a new one, which is returned. */
struct replica *replica_begin(struct replica *replica, const struct order *order);
/* With @interruptible, gdb's Ctrl-C is passed on to it. */
const struct report *replica_await(struct replica *replica, bool interruptible);
const struct report *replica_order(struct replica *replica, const struct order *order);
void replicas_heed_interrupts(bool heeds);
/* Takes NULL. */
void replica_end(struct replica *replica);
/* End them all, and have @last report. Returns the status to exit with. */
int replicas_end(struct replica *last, int status);

/* parked.c: replicas that are parked behind the present, where that has no checkpoints. */

/* Carry out a SEEK or a SCAN on the nearest that can, if it is past @ticks; or return NULL. */
struct replica *parked_use(const struct order *order, uint64_t ticks);
/* Wait for gdb, and meanwhile make those that are missing behind @now, which is in ticks. */
void parked_idle(struct replica *present, uint64_t now);
/* Before any other replica runs. */
void parked_pause(void);

/* timeline.c: the moment that gdb sees, and moving it. */

/* Go to the first place, or end with the reason. */
void timeline_begin(const struct gdbserver_config *config);
/* The replica that shows it, or NULL. */
struct replica *timeline_replica(void);
/* The last report on it. After a move its event says why that has ended. */
const struct report *timeline_now(void);
/* ORDER_FORWARD or ORDER_BACKWARD. Returns NULL, or why it could go no further. */
const char *timeline_move(const struct order *order);
const char *timeline_go(const struct place *place);
/* On the branch clock, count the present moment from its tick. */
const char *timeline_resolve(void);
void timeline_ask(uint32_t thread, const char *request, struct packet *reply);

/* resume.c: the packets that move the program. */

/* @text follows the packet's name. Returns zero or a negative errno value. */
typedef int packet_handler_t(const char *text, struct packet *reply);

packet_handler_t resume_why, resume_actions, resume_continue, resume_step, resume_back_continue,
	resume_back_step, resume_select, resume_pass_signals;
/* The thread that registers are read from. */
uint32_t resume_selected(void);
/* gdb has asked after @thread, as it does when the user selects one. */
void resume_note_interest(uint32_t thread);
/* The program stands elsewhere. With @tells, the next resume only tells gdb so. */
void resume_note_goto(bool tells);
/* gdb knows these stop replies. */
void resume_allow(bool execs, bool no_resumed);
/* Show a line on gdb's console, before the reply. */
PRINTF(1, 2) void resume_say(const char *format, ...);

/* points.c */
packet_handler_t points_insert, points_remove;
/* Note the code that is at each breakpoint now. */
void points_read_code(void);

/* server.c: gdb has been told so, in answer to the packet in hand. */
void server_program_has_gone(void);

/* monitor.c */
packet_handler_t monitor_command;

/* hostio.c: the files as the program sees them, for reading. */
packet_handler_t hostio_request, hostio_program;
/* The path of the program that @tid runs. */
bool hostio_program_of(pid_t tid, char *path, size_t size);

#endif /* GDBSERVER_INTERNAL_H */
