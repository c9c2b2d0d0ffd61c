/* SPDX-License-Identifier: MIT */
/*
 * Schedule files: what was run, and each switch between its threads.
 * Documentation/schedule.md gives the format.
 *
 * Functions that can fail return a negative errno value; see detpmu_strerror().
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

/**
 * enum detpmu_stdio - what the program is told that one of its standard descriptors is
 * @DETPMU_STDIO_PIPE: whatever is none of the others
 * @DETPMU_STDIO_TERMINAL: a terminal
 * @DETPMU_STDIO_FILE: a regular file, for stdin only
 * @DETPMU_STDIO_CLOSED: not open
 */
enum detpmu_stdio {
	DETPMU_STDIO_PIPE,
	DETPMU_STDIO_TERMINAL,
	DETPMU_STDIO_FILE,
	DETPMU_STDIO_CLOSED,
};

#define DETPMU_SETTING_PRIVATE_TMP	(1U << 0)
#define DETPMU_SETTING_PRIVATE_NETWORK	(1U << 1)
#define DETPMU_SETTING_REAL_WORLD	(1U << 2)

/**
 * struct detpmu_setting - all that a run depends on, but for its switches and its files
 * @size: of this structure
 * @flags: DETPMU_SETTING_*, as below
 * @argv: the command
 * @envp: the whole environment; the program is looked up in its PATH
 * @clock: DETPMU_CLOCK_*
 * @cpus: how many the program sees
 * @stdio: each an &enum detpmu_stdio
 * @build_id: of the first program, in hex, or NULL
 * @cpu: the processor's model and features, or NULL
 * @version: of the schedule that was read; zero stands for the latest
 * @shares: paths, "net" or "all", up to a NULL; or NULL. In a schedule they grant nothing.
 * @withheld: for each of @envp, whether a schedule has only its name and length; or NULL for none
 * @inputs: a word that the schedule and its inputs both hold, or NULL
 *
 * DETPMU_SETTING_PRIVATE_TMP gives the program a /tmp of its own.
 *
 * From version 2, DETPMU_SETTING_PRIVATE_NETWORK gives it a network with only a loopback, and
 * DETPMU_SETTING_REAL_WORLD the real date, real entropy and the real /proc, by way of the inputs.
 */
struct detpmu_setting {
	uint32_t size;
	uint32_t flags;
	char *const *argv;
	char *const *envp;
	uint32_t clock;
	uint32_t cpus;
	uint32_t stdio[3];
	const char *build_id;
	const char *cpu;

	/* The size may end here. What lies beyond it counts as zero. */
	uint32_t version;
	const char *const *shares;
	const bool *withheld;
	const char *inputs;
};

/**
 * enum detpmu_reason - why a thread's turn ended
 * @DETPMU_PREEMPTED: it could have run on
 * @DETPMU_BLOCKED: the note names the call
 * @DETPMU_YIELDED: or it polled, and found nothing
 * @DETPMU_EXECUTED: the note names the new program
 * @DETPMU_EXITED: it has ended
 * @DETPMU_INPUT: no turn: what the thread awaited from outside has come
 * @DETPMU_STALLED: in a loop in which the branch clock stands still
 * @DETPMU_NR_REASONS: how many there are
 */
enum detpmu_reason {
	DETPMU_PREEMPTED,
	DETPMU_BLOCKED,
	DETPMU_YIELDED,
	DETPMU_EXECUTED,
	DETPMU_EXITED,
	DETPMU_INPUT,
	DETPMU_STALLED,
	DETPMU_NR_REASONS,
};

#define DETPMU_HAS_PC			(1U << 0)
#define DETPMU_HAS_DIGEST		(1U << 1)
#define DETPMU_HAS_TIME			(1U << 2)
#define DETPMU_HAS_LENGTH		(1U << 3)

/**
 * struct detpmu_switch - the end of one turn: one line of a schedule
 * @thread: its number
 * @reason: an &enum detpmu_reason
 * @has: DETPMU_HAS_* for each of @pc, @digest, @time_ns and @length that is given. A replay checks
 *	the first two.
 * @digest: of the thread's registers, call results, input and output
 * @count: ticks since the thread began; an exec does not reset it
 * @since: instructions after that tick, if preempted; else zero
 * @pc: the next instruction
 * @time_ns: virtual, since the run began
 * @length: with DETPMU_INPUT: how many bytes a read took
 * @note: for people, or NULL; good until the next switch
 */
struct detpmu_switch {
	uint32_t thread;
	uint32_t reason;
	uint32_t has;
	uint32_t digest;
	uint64_t count;
	uint64_t since;
	uint64_t pc;
	uint64_t time_ns;
	uint64_t length;
	const char *note;
};

/**
 * enum detpmu_ending - what follows the last switch
 * @DETPMU_ENDING_CUT_OFF: nothing
 * @DETPMU_ENDING_FINISHED: the program ended, with a status as from wait(2)
 * @DETPMU_ENDING_DEADLOCK: all its threads were blocked for good
 * @DETPMU_ENDING_STOPPED: it was ended while it could still run
 * @DETPMU_ENDING_CONTINUE: it is to go on under some policy
 */
enum detpmu_ending {
	DETPMU_ENDING_CUT_OFF,
	DETPMU_ENDING_FINISHED,
	DETPMU_ENDING_DEADLOCK,
	DETPMU_ENDING_STOPPED,
	DETPMU_ENDING_CONTINUE,
};

/**
 * detpmu_reason_name() - name the reason for a switch
 * @reason: an &enum detpmu_reason
 *
 * Return: "preempted", "blocked" and so on, or NULL.
 */
const char *detpmu_reason_name(uint32_t reason);

/**
 * detpmu_switch_format() - write a switch as in a file, with no newline
 * @change: the switch
 * @buffer: gets the text
 * @size: of @buffer
 *
 * Return: as snprintf(), or a negative errno value.
 */
int detpmu_switch_format(const struct detpmu_switch *change, char *buffer, size_t size);

struct detpmu_writer;

/**
 * detpmu_writer_open() - prepare to write a schedule
 * @fd: stays the caller's. Each line is one write(2).
 * @writer: gets the writer
 *
 * Return: zero, or a negative errno value: -EBADF if @fd is not open for writing.
 */
int detpmu_writer_open(int fd, struct detpmu_writer **writer);

/**
 * detpmu_writer_begin() - write a schedule's header
 * @writer: an open writer
 * @setting: what is run
 *
 * Only this truncates a regular file, so an old one can outlast a run that cannot start.
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_writer_begin(struct detpmu_writer *writer, const struct detpmu_setting *setting);

/**
 * detpmu_writer_add() - write a switch
 * @writer: one that has begun, and not ended
 * @change: the switch
 *
 * Return: zero, or a negative errno value. Once a write has failed, so do all later ones.
 */
int detpmu_writer_add(struct detpmu_writer *writer, const struct detpmu_switch *change);

/**
 * detpmu_writer_end() - write a schedule's last line
 * @writer: one that has begun, and not ended
 * @ending: an &enum detpmu_ending
 * @status: with DETPMU_ENDING_FINISHED: as from wait(2)
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_writer_end(struct detpmu_writer *writer, uint32_t ending, int status);

/**
 * detpmu_writer_close() - free a writer
 * @writer: or NULL
 */
void detpmu_writer_close(struct detpmu_writer *writer);

struct detpmu_schedule;

/**
 * detpmu_schedule_open() - read a schedule's header
 * @fd: stays the caller's. The switches are read from it as they are asked for.
 * @schedule: gets the schedule, which is to be closed even after a failure
 *
 * Return: zero, or a negative errno value: for -EBADMSG see detpmu_schedule_error().
 */
int detpmu_schedule_open(int fd, struct detpmu_schedule **schedule);

/**
 * detpmu_schedule_setting() - get what a schedule was made with
 * @schedule: an open schedule
 *
 * A withheld value is so many times "x", for the caller to write over.
 *
 * Return: a &struct detpmu_setting that is good until the close.
 */
const struct detpmu_setting *detpmu_schedule_setting(const struct detpmu_schedule *schedule);

/**
 * detpmu_schedule_next() - read the next switch
 * @schedule: an open schedule
 * @change: is filled in
 *
 * Return: 1, or 0 after the last, or an error as from detpmu_schedule_open().
 */
int detpmu_schedule_next(struct detpmu_schedule *schedule, struct detpmu_switch *change);

/**
 * detpmu_schedule_ending() - get what follows the last switch
 * @schedule: one that has been read to its end
 * @status: with DETPMU_ENDING_FINISHED gets the status, but for WCOREFLAG; may be NULL
 *
 * Return: an &enum detpmu_ending.
 */
uint32_t detpmu_schedule_ending(const struct detpmu_schedule *schedule, int *status);

/**
 * detpmu_schedule_line() - tell where a schedule is being read
 * @schedule: an open schedule
 *
 * Return: the number of the line that was read last.
 */
uint64_t detpmu_schedule_line(const struct detpmu_schedule *schedule);

/**
 * detpmu_schedule_error() - say what is wrong with that line, and how to mend it
 * @schedule: an open schedule
 *
 * Return: the text. After the last switch it is empty, unless the line was cut short and so left
 * out.
 */
const char *detpmu_schedule_error(const struct detpmu_schedule *schedule);

/**
 * detpmu_schedule_close() - free a schedule
 * @schedule: or NULL
 */
void detpmu_schedule_close(struct detpmu_schedule *schedule);

struct detpmu_inputs;

#define DETPMU_MAX_INPUT		(32 << 20)

/**
 * struct detpmu_input - one record of a schedule's inputs
 * @type: what kind of thing came
 * @source: where from. The records of one type and one source make a stream.
 * @length: at most DETPMU_MAX_INPUT
 * @bytes: so many
 */
struct detpmu_input {
	uint32_t type;
	uint32_t source;
	uint32_t length;
	const void *bytes;
};

/**
 * detpmu_inputs_create() - begin a schedule's inputs
 * @fd: stays the caller's, until the close. The file is best created with mode 0600.
 * @setting: has the withheld values, and the word for the inputs
 * @inputs: gets them
 *
 * The inputs are a second file, with the values that a schedule withholds and all that came from
 * outside the run. Only their functions need libzstd.
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_inputs_create(int fd, const struct detpmu_setting *setting,
			 struct detpmu_inputs **inputs);

/**
 * detpmu_inputs_add() - write a record
 * @inputs: from detpmu_inputs_create(). A run that is given them does this itself.
 * @record: the record
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_inputs_add(struct detpmu_inputs *inputs, const struct detpmu_input *record);

/**
 * detpmu_inputs_end() - mark inputs as whole
 * @inputs: from detpmu_inputs_create(). A run that is given them does this itself.
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_inputs_end(struct detpmu_inputs *inputs);

/**
 * detpmu_inputs_open() - check a schedule's inputs, and put their values into its setting
 * @fd: a regular file, which stays the caller's until the close
 * @schedule: after an error, do not replay this
 * @inputs: gets them
 *
 * Return: zero; -ESTALE if they are another schedule's; -EBADMSG if they are damaged, or no inputs;
 * -ENODATA if they end within the values; -EOPNOTSUPP if they hold what only a later release knows.
 */
int detpmu_inputs_open(int fd, struct detpmu_schedule *schedule, struct detpmu_inputs **inputs);

/**
 * detpmu_inputs_are_whole() - tell whether inputs have their end
 * @inputs: from detpmu_inputs_open()
 *
 * Return: false if they are cut short, as are those of a recording that was killed.
 */
bool detpmu_inputs_are_whole(const struct detpmu_inputs *inputs);

/**
 * detpmu_inputs_scan() - visit the records of inputs
 * @inputs: from detpmu_inputs_open()
 * @type: of those to visit, or zero for all
 * @visit: is called until it returns other than zero
 * @data: for @visit
 *
 * Return: what @visit returned last, or a negative errno value.
 */
int detpmu_inputs_scan(const struct detpmu_inputs *inputs, uint32_t type,
		       int (*visit)(void *data, const struct detpmu_input *record), void *data);

/**
 * detpmu_inputs_close() - free inputs
 * @inputs: or NULL
 */
void detpmu_inputs_close(struct detpmu_inputs *inputs);

#ifdef __cplusplus
}
#endif

#endif /* DETPMU_SCHEDULE_H */
