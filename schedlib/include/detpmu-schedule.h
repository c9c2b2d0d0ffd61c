/* SPDX-License-Identifier: MIT */
/*
 * Schedule files: what was run, and each switch between its threads.
 * Documentation/schedule.md gives the format.
 *
 * Functions that can fail return a negative errno value.
 */
#ifndef DETPMU_SCHEDULE_H
#define DETPMU_SCHEDULE_H

#include <linux/detpmu.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The latest version of the format. Every earlier one can be read. */
#define DETPMU_SCHEDULE_VERSION		2

#define DETPMU_MAX_CPUS			1024
/* The program's first thread. The others are numbered on in the order of their making. */
#define DETPMU_FIRST_THREAD		2

/* What the program is told that one of its standard descriptors is. */
enum detpmu_stdio {
	DETPMU_STDIO_PIPE,		/* whatever is none of the others */
	DETPMU_STDIO_TERMINAL,
	DETPMU_STDIO_FILE,		/* a regular file, for stdin only */
	DETPMU_STDIO_CLOSED,
};

/* The program gets a /tmp of its own. */
#define DETPMU_SETTING_PRIVATE_TMP	(1U << 0)
/* It gets a network of its own, with only a loopback. From version 2. */
#define DETPMU_SETTING_PRIVATE_NETWORK	(1U << 1)
/* It gets the real date, real entropy and the real /proc, by way of the inputs. From version 2. */
#define DETPMU_SETTING_REAL_WORLD	(1U << 2)

/* All that a run depends on, but for its switches and the files that it reads. */
struct detpmu_setting {
	uint32_t size;		/* of this structure */
	uint32_t flags;		/* DETPMU_SETTING_* */
	char *const *argv;
	char *const *envp;	/* the whole environment; argv[0] is looked up in its PATH */
	uint32_t clock;		/* DETPMU_CLOCK_* */
	uint32_t cpus;		/* how many the program sees */
	uint32_t stdio[3];	/* enum detpmu_stdio */
	const char *build_id;	/* of the first program, in hex, or NULL */
	const char *cpu;	/* the processor's model and features, or NULL */

	/* @size may end here. What lies beyond it counts as zero. */
	uint32_t version;	/* of the schedule that was read; zero stands for the latest */
	/* Paths, "net" or "all", up to a NULL; or NULL. In a schedule they grant nothing. */
	const char *const *shares;
	/* For each of @envp, whether a schedule has only its name and length; or NULL for none. */
	const bool *withheld;
	const char *inputs;	/* a word that the schedule and its inputs both hold, or NULL */
};

/* Why a thread's turn ended. */
enum detpmu_reason {
	DETPMU_PREEMPTED,
	DETPMU_BLOCKED,		/* the note names the call */
	DETPMU_YIELDED,
	DETPMU_EXECUTED,	/* the note names the new program */
	DETPMU_EXITED,
	DETPMU_INPUT,		/* no turn: what the thread awaited from outside has come */
	DETPMU_STALLED,		/* in a loop in which the branch clock stands still */
	DETPMU_NR_REASONS,
};

/* The optional parts of a switch. Replay checks the first two where they are given. */
#define DETPMU_HAS_PC			(1U << 0)
#define DETPMU_HAS_DIGEST		(1U << 1)
#define DETPMU_HAS_TIME			(1U << 2)
#define DETPMU_HAS_LENGTH		(1U << 3)

/* The end of one turn: one line of a schedule. */
struct detpmu_switch {
	uint32_t thread;
	uint32_t reason;	/* enum detpmu_reason */
	uint32_t has;		/* DETPMU_HAS_* */
	uint32_t digest;	/* of the thread's registers, call results, input and output */
	uint64_t count;		/* ticks since the thread began; an exec does not reset it */
	uint64_t since;		/* instructions after that tick, if preempted; else zero */
	uint64_t pc;
	uint64_t time_ns;	/* virtual, since the run began */
	uint64_t length;	/* DETPMU_INPUT: how many bytes a read took */
	const char *note;	/* for people, or NULL; good until the next switch */
};

/* What follows the last switch. */
enum detpmu_ending {
	DETPMU_ENDING_CUT_OFF,	/* nothing */
	DETPMU_ENDING_FINISHED,	/* the program ended, with a status as from wait(2) */
	DETPMU_ENDING_DEADLOCK,
	DETPMU_ENDING_STOPPED,	/* it was ended while it could still run */
	DETPMU_ENDING_CONTINUE,	/* it is to go on under some policy */
};

/* "preempted", "blocked" and so on, or NULL. */
const char *detpmu_reason_name(uint32_t reason);

/* Write @change as in a file, with no newline. Returns as snprintf() does. */
int detpmu_switch_format(const struct detpmu_switch *change, char *buffer, size_t size);

struct detpmu_writer;

/* Write a schedule to @fd, which stays the caller's. Each line is one write(2). */
int detpmu_writer_open(int fd, struct detpmu_writer **writer);
/* Only this truncates a regular file, so an old one can outlast a run that cannot start. */
int detpmu_writer_begin(struct detpmu_writer *writer, const struct detpmu_setting *setting);
int detpmu_writer_add(struct detpmu_writer *writer, const struct detpmu_switch *change);
int detpmu_writer_end(struct detpmu_writer *writer, uint32_t ending, int status);
/* Takes NULL. */
void detpmu_writer_close(struct detpmu_writer *writer);

struct detpmu_schedule;

/*
 * Read a schedule from @fd, which stays the caller's, a line at a time. This reads
 * its header. -EBADMSG: see detpmu_schedule_error(); *@schedule is to be closed even so.
 */
int detpmu_schedule_open(int fd, struct detpmu_schedule **schedule);
/* Good until the close. A withheld value is so many times "x", for the caller to write over. */
const struct detpmu_setting *detpmu_schedule_setting(const struct detpmu_schedule *schedule);
/* Returns 1 with the next switch, 0 after the last, or an error as above. */
int detpmu_schedule_next(struct detpmu_schedule *schedule, struct detpmu_switch *change);
/* After the last switch: an enum detpmu_ending. With FINISHED, the status but for WCOREFLAG. */
uint32_t detpmu_schedule_ending(const struct detpmu_schedule *schedule, int *status);
/* The number of the line that was read last. */
uint64_t detpmu_schedule_line(const struct detpmu_schedule *schedule);
/*
 * What is wrong with that line, and how to mend it. After the last switch this is
 * empty, unless the line was cut short and so left out.
 */
const char *detpmu_schedule_error(const struct detpmu_schedule *schedule);
/* Takes NULL. */
void detpmu_schedule_close(struct detpmu_schedule *schedule);

/*
 * A schedule's inputs: a second file, with the values that it withholds and all that came from
 * outside the run. Only these functions need -lzstd. @fd stays the caller's, until the close.
 */
struct detpmu_inputs;

#define DETPMU_MAX_INPUT		(32 << 20)

/* One record. Those of one type and one source make a stream. */
struct detpmu_input {
	uint32_t type;
	uint32_t source;
	uint32_t length;	/* at most DETPMU_MAX_INPUT */
	const void *bytes;
};

/* Begin inputs with the withheld values of @setting. The file is best created with mode 0600. */
int detpmu_inputs_create(int fd, const struct detpmu_setting *setting,
			 struct detpmu_inputs **inputs);
/* A run that is given them does these two itself. */
int detpmu_inputs_add(struct detpmu_inputs *inputs, const struct detpmu_input *record);
int detpmu_inputs_end(struct detpmu_inputs *inputs);

/*
 * Check all of the regular file @fd, and put its values into the setting of @schedule. After an
 * error, do not replay that.
 * -ESTALE: the inputs are another schedule's. -EBADMSG: they are damaged, or no inputs.
 * -ENODATA: they end within the values. -EOPNOTSUPP: they hold what only a later release knows.
 */
int detpmu_inputs_open(int fd, struct detpmu_schedule *schedule, struct detpmu_inputs **inputs);
/* False if they are cut short, as are those of a recording that was killed. */
bool detpmu_inputs_are_whole(const struct detpmu_inputs *inputs);
/* Visit each record of @type, or with zero all, until @visit returns other than zero. */
int detpmu_inputs_scan(const struct detpmu_inputs *inputs, uint32_t type,
		       int (*visit)(void *data, const struct detpmu_input *record), void *data);

/* Takes NULL. */
void detpmu_inputs_close(struct detpmu_inputs *inputs);

#ifdef __cplusplus
}
#endif

#endif /* DETPMU_SCHEDULE_H */
