// SPDX-License-Identifier: MIT
/* Writing schedule files. A line is made for every switch, so printf() is left out of it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "errors.h"
#include "schedule-words.h"

const char *const sched_reason_words[DETPMU_NR_REASONS + 1] = {
	[DETPMU_PREEMPTED] = "preempted",
	[DETPMU_BLOCKED] = "blocked",
	[DETPMU_YIELDED] = "yielded",
	[DETPMU_EXECUTED] = "executed",
	[DETPMU_EXITED] = "exited",
	[DETPMU_INPUT] = "input",
	[DETPMU_STALLED] = "stalled",
};

const char *const sched_clock_words[] = {
	[DETPMU_CLOCK_INSTRUCTIONS] = "instructions",
	[DETPMU_CLOCK_BRANCHES] = "branches",
	NULL,
};

const char *const sched_stdio_words[] = {
	[DETPMU_STDIO_PIPE] = "pipe",
	[DETPMU_STDIO_TERMINAL] = "terminal",
	[DETPMU_STDIO_FILE] = "file",
	[DETPMU_STDIO_CLOSED] = "closed",
	NULL,
};

/* As with snprintf(), @length goes on growing when the buffer is full. */
struct text {
	char *buffer;
	size_t size;
	size_t length;
};

struct detpmu_writer {
	int fd;
	bool under_way;		/* it has begun, and not ended */
	int error;		/* once a write has failed, the file must end there */
	struct text text;
};

const char *detpmu_reason_name(uint32_t reason)
{
	return reason < DETPMU_NR_REASONS ? sched_reason_words[reason] : NULL;
}

static void put_char(struct text *text, char c)
{
	if (text->length < text->size)
		text->buffer[text->length] = c;
	text->length++;
}

static void put(struct text *text, const char *string)
{
	while (*string)
		put_char(text, *string++);
}

static void put_decimal(struct text *text, const char *before, uint64_t value)
{
	char digits[21], *first = digits + sizeof(digits);

	*--first = '\0';
	do {
		*--first = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	put(text, before);
	put(text, first);
}

static void put_hex(struct text *text, const char *before, uint64_t value, int width)
{
	char digits[17], *first = digits + sizeof(digits);

	*--first = '\0';
	for (; value || width > 0; value >>= 4, width--)
		*--first = "0123456789abcdef"[value & 15];
	put(text, before);
	put(text, first);
}

static bool needs_quotes(const unsigned char *word, const unsigned char *end)
{
	for (const unsigned char *c = word; c < end; c++)
		if (*c <= ' ' || *c > '~' || *c == '"' || *c == '\\' || *c == '#')
			return true;
	return word == end;
}

static void put_bytes(struct text *text, const char *bytes, size_t length)
{
	const unsigned char *word = (const unsigned char *)bytes, *end = word + length;
	bool quoted = needs_quotes(word, end);

	put(text, quoted ? "\"" : "");
	for (const unsigned char *c = word; c < end; c++) {
		if (*c == '\n') {
			put(text, "\\n");
		} else if (*c == '\t') {
			put(text, "\\t");
		} else if (*c < ' ' || *c > '~') {
			put_hex(text, "\\x", *c, 2);
		} else {
			if (*c == '"' || *c == '\\')
				put_char(text, '\\');
			put_char(text, (char)*c);
		}
	}
	put(text, quoted ? "\"" : "");
}

static void put_word(struct text *text, const char *before, const char *word)
{
	put(text, before);
	put_bytes(text, word, strlen(word));
}

static void put_switch(struct text *text, const struct detpmu_switch *change)
{
	put_decimal(text, "", change->thread);
	put_decimal(text, " ", change->count);
	if (change->since)
		put_decimal(text, "+", change->since);
	put_char(text, ' ');
	put(text, sched_reason_words[change->reason]);
	if (change->has & DETPMU_HAS_PC)
		put_hex(text, " pc=0x", change->pc, 1);
	if (change->has & DETPMU_HAS_DIGEST)
		put_hex(text, " digest=", change->digest, 8);
	if (change->has & DETPMU_HAS_TIME)
		put_decimal(text, " time=", change->time_ns);
	if (change->has & DETPMU_HAS_LENGTH)
		put_decimal(text, " length=", change->length);
	if (change->note)
		put_word(text, " note=", change->note);
}

static int check_switch(const struct detpmu_switch *change)
{
	if (is_null(change))
		return -EINVAL;
	if (change->reason >= DETPMU_NR_REASONS)
		return misuse("the switch's reason is no enum detpmu_reason");
	if (change->has >= DETPMU_HAS_LENGTH << 1)
		return misuse("the switch's has field has a bit that is no DETPMU_HAS_*");
	return 0;
}

int detpmu_switch_format(const struct detpmu_switch *change, char *buffer, size_t size)
{
	struct text text = { .buffer = buffer, .size = size };

	if (check_switch(change) || (size && is_null(buffer)))
		return -EINVAL;
	put_switch(&text, change);
	if (size)
		buffer[text.length < size ? text.length : size - 1] = '\0';
	return text.length > INT_MAX ? -EOVERFLOW : (int)text.length;
}

static void put_withheld(struct text *text, const char *entry)
{
	size_t name = strcspn(entry, "=");

	put(text, "\nwithheld ");
	put_bytes(text, entry, name);
	put_decimal(text, " ", strlen(entry + name + 1));
}

static void compose_header(struct text *text, const void *subject)
{
	const struct detpmu_setting *setting = subject;

	put_decimal(text, "detpmu schedule ", setting->version);
	put(text, "\ncommand");
	for (char *const *word = setting->argv; *word; word++)
		put_word(text, " ", *word);
	for (size_t i = 0; setting->envp && setting->envp[i]; i++) {
		if (setting->withheld && setting->withheld[i])
			put_withheld(text, setting->envp[i]);
		else
			put_word(text, "\nenv ", setting->envp[i]);
	}
	if (setting->inputs)
		put_word(text, "\ninputs ", setting->inputs);
	if (setting->build_id)
		put_word(text, "\nbuild-id ", setting->build_id);
	put_word(text, "\nclock ", sched_clock_words[setting->clock]);
	if (setting->cpu)
		put_word(text, "\ncpu ", setting->cpu);
	put_decimal(text, "\ncpus ", setting->cpus);
	put(text, "\nstdio");
	for (int fd = 0; fd < 3; fd++)
		put_word(text, " ", sched_stdio_words[setting->stdio[fd]]);
	if (setting->flags & DETPMU_SETTING_PRIVATE_TMP)
		put(text, "\nprivate-tmp");
	if (setting->flags & DETPMU_SETTING_PRIVATE_NETWORK)
		put(text, "\nprivate-network");
	if (setting->flags & DETPMU_SETTING_REAL_WORLD)
		put(text, "\nreal-world");
	for (const char *const *word = setting->shares; word && *word; word++)
		put_word(text, "\nshare ", *word);
	put(text, "\n# thread, position at which its turn ended, reason\n");
}

static void compose_switch(struct text *text, const void *subject)
{
	put_switch(text, subject);
	put_char(text, '\n');
}

static void compose_line(struct text *text, const void *subject)
{
	put(text, subject);
}

/* The bracket shows that the number is whole. Whether core was dumped is the machine's affair. */
static void compose_status(struct text *text, const void *subject)
{
	int status = *(const int *)subject;

	if (WIFSIGNALED(status))
		put_decimal(text, "end signal(", WTERMSIG(status));
	else
		put_decimal(text, "end exit(", WEXITSTATUS(status));
	put(text, ")\n");
}

static int emit(struct detpmu_writer *writer, void (*compose)(struct text *, const void *),
		const void *subject)
{
	struct text *text = &writer->text;

	while (!writer->error) {
		char *larger;

		text->length = 0;
		compose(text, subject);
		if (text->length <= text->size) {
			writer->error = sched_write_all(writer->fd, text->buffer, text->length);
			break;
		}
		if (text->length > SCHEDULE_MAX_BYTES)
			return fail_because(-E2BIG, "the header or the note is too long");
		larger = realloc(text->buffer, text->length);
		if (!larger)
			return -ENOMEM;
		text->buffer = larger;
		text->size = text->length;
	}
	return system_result(writer->error);
}

int detpmu_writer_open(int fd, struct detpmu_writer **writer)
{
	int mode = fcntl(fd, F_GETFL);

	if (is_null(writer))
		return -EINVAL;
	*writer = NULL;
	if (mode < 0 || (mode & O_ACCMODE) == O_RDONLY)
		return fail_because(-EBADF, "the schedule's descriptor is not open for writing");
	*writer = calloc(1, sizeof(**writer));
	if (!*writer)
		return -ENOMEM;
	(*writer)->fd = fd;
	return 0;
}

static int drop_old_contents(int fd)
{
	off_t offset = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode) || status.st_size <= offset || fcntl(fd, F_GETFL) & O_APPEND)
		return 0;
	return ftruncate(fd, offset) ? -errno : 0;
}

struct detpmu_setting sched_whole_setting(const struct detpmu_setting *setting)
{
	struct detpmu_setting whole = { 0 };

	memcpy(&whole, setting, MIN(setting->size, sizeof(whole)));
	whole.size = sizeof(whole);
	whole.version = whole.version ?: DETPMU_SCHEDULE_VERSION;
	return whole;
}

static const char *find_flaw(const struct detpmu_setting *setting)
{
	const uint32_t later_flags = DETPMU_SETTING_PRIVATE_NETWORK | DETPMU_SETTING_REAL_WORLD;

	if (setting->flags & ~(DETPMU_SETTING_PRIVATE_TMP | later_flags))
		return "setting->flags has a bit that is no DETPMU_SETTING_*";
	if (!setting->argv || !setting->argv[0])
		return "setting->argv names no program";
	if (setting->clock > DETPMU_CLOCK_BRANCHES)
		return "setting->clock is neither instructions nor branches";
	if (!setting->cpus || setting->cpus > DETPMU_MAX_CPUS)
		return "setting->cpus must be from 1 to 1,024";
	for (int fd = 0; fd < 3; fd++)
		if (setting->stdio[fd] > DETPMU_STDIO_CLOSED)
			return "setting->stdio has a kind that is no enum detpmu_stdio";
	for (size_t i = 0; setting->withheld && setting->envp && setting->envp[i]; i++)
		if (setting->withheld[i] && !strchr(setting->envp[i], '='))
			return "a variable that is withheld must be NAME=VALUE";
	if (setting->version == 1 && ((setting->flags & later_flags) || setting->shares ||
				      setting->withheld || setting->inputs))
		return "the setting has what a schedule of version 1 cannot hold";
	if (setting->version > DETPMU_SCHEDULE_VERSION)
		return "setting->version is later than this library";
	return NULL;
}

const char *sched_setting_flaw(const struct detpmu_setting *setting)
{
	struct detpmu_setting whole = sched_whole_setting(setting);

	if (setting->size < SETTING_LEAST_SIZE)
		return "setting->size is too small; give it the structure's sizeof";
	return find_flaw(&whole);
}

int detpmu_writer_begin(struct detpmu_writer *writer, const struct detpmu_setting *setting)
{
	struct detpmu_setting whole;
	const char *flaw;
	int err;

	if (is_null(writer) || is_null(setting))
		return -EINVAL;
	flaw = sched_setting_flaw(setting);
	if (flaw)
		return misuse(flaw);
	if (writer->under_way)
		return misuse("the writer has begun a schedule already");
	whole = sched_whole_setting(setting);
	writer->error = writer->error ?: drop_old_contents(writer->fd);
	err = emit(writer, compose_header, &whole);
	writer->under_way = !err;
	return err;
}

static int check_writer(const struct detpmu_writer *writer)
{
	if (is_null(writer))
		return -EINVAL;
	if (!writer->under_way && !writer->error)
		return misuse("the schedule has ended, or is yet to be begun by detpmu_writer_begin()");
	return 0;
}

int detpmu_writer_add(struct detpmu_writer *writer, const struct detpmu_switch *change)
{
	if (check_writer(writer) || check_switch(change))
		return -EINVAL;
	if (change->thread < DETPMU_FIRST_THREAD || change->thread > SCHEDULE_MAX_THREAD)
		return misuse("the switch names no thread: they are numbered from 2");
	if (change->count == DETPMU_FOREVER)
		return misuse("the switch's count must be a position, not DETPMU_FOREVER");
	return emit(writer, compose_switch, change);
}

int detpmu_writer_end(struct detpmu_writer *writer, uint32_t ending, int status)
{
	static const char *const lines[] = {
		[DETPMU_ENDING_CUT_OFF] = "",
		[DETPMU_ENDING_DEADLOCK] = "end deadlock\n",
		[DETPMU_ENDING_STOPPED] = "end stopped\n",
		[DETPMU_ENDING_CONTINUE] = "end continue\n",
	};

	if (check_writer(writer))
		return -EINVAL;
	if (ending > DETPMU_ENDING_CONTINUE)
		return misuse("the ending is no enum detpmu_ending");
	writer->under_way = false;
	if (ending == DETPMU_ENDING_FINISHED)
		return emit(writer, compose_status, &status);
	return emit(writer, compose_line, lines[ending]);
}

int sched_writer_fd(const struct detpmu_writer *writer)
{
	return writer->fd;
}

void detpmu_writer_close(struct detpmu_writer *writer)
{
	if (!writer)
		return;
	free(writer->text.buffer);
	free(writer);
}
