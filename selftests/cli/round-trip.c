// SPDX-License-Identifier: GPL-2.0
/*
 * round-trip SEED COUNT: make up so many schedules. Each must read back as it was written,
 * also after harmless edits. Cut anywhere, it must give its whole lines and no more.
 * Its inputs give the right values, or are refused.
 */
#include <detpmu-sched.h>
#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_WORDS	4
#define MAX_SWITCHES	12
#define MAX_TEXT	16384

#define CHECK(condition) check(condition, #condition, __LINE__)

struct sample {
	struct detpmu_setting setting;
	char *argv[MAX_WORDS + 1], *envp[MAX_WORDS + 1];
	const char *shares[MAX_WORDS + 1];
	bool withheld[MAX_WORDS];
	char fillers[MAX_WORDS][16], *filled[MAX_WORDS + 1];	/* @envp without the inputs */
	struct detpmu_switch switches[MAX_SWITCHES];
	size_t count;
	uint32_t ending;
	int status;

	char strings[3 * MAX_WORDS + MAX_SWITCHES + 3][16];
	size_t nr_strings;

	char text[MAX_TEXT];
	size_t length;
	size_t header_end, line_ends[MAX_SWITCHES];
};

static uint64_t seed, first_seed;
static int fd;

static void check(bool holds, const char *condition, int line)
{
	if (!holds)
		errx(EXIT_FAILURE, "seed %ju, line %d: not %s", (uintmax_t)first_seed, line,
		     condition);
}

static uint64_t draw(uint64_t limit)
{
	return detpmu_draw(&seed, limit);
}

static uint64_t any_number(void)
{
	return draw(8) ? draw(UINT64_MAX) >> draw(64) : UINT64_MAX - 1;
}

static char *any_string(struct sample *sample)
{
	static const char awkward[] = " \t\r\n\"\\#=xn0";
	char *string = sample->strings[sample->nr_strings++];

	for (size_t i = draw(sizeof(*sample->strings)); i--;)
		string[i] = (char)(draw(2) ? awkward[draw(strlen(awkward))] : 1 + (int)draw(255));
	return string;
}

static void invent_switch(struct sample *sample, struct detpmu_switch *change)
{
	change->thread = DETPMU_FIRST_THREAD + draw(1000);
	change->reason = draw(DETPMU_NR_REASONS);
	change->has = draw(16);
	change->count = any_number();
	change->since = draw(2) ? any_number() : 0;
	change->pc = change->has & DETPMU_HAS_PC ? any_number() : 0;
	change->digest = change->has & DETPMU_HAS_DIGEST ? any_number() : 0;
	change->time_ns = change->has & DETPMU_HAS_TIME ? any_number() : 0;
	change->length = change->has & DETPMU_HAS_LENGTH ? any_number() : 0;
	change->note = draw(2) ? any_string(sample) : NULL;
}

static void invent_version_2(struct sample *sample)
{
	struct detpmu_setting *setting = &sample->setting;

	setting->flags |= draw(2) ? DETPMU_SETTING_PRIVATE_NETWORK : 0;
	setting->inputs = any_string(sample);
	for (size_t i = draw(MAX_WORDS + 1); i--; setting->shares = sample->shares)
		sample->shares[i] = any_string(sample);
	for (size_t i = 0; sample->envp[i]; i++) {
		char *equals;

		if (!*sample->envp[i] || draw(2))
			continue;
		sample->envp[i][draw(strlen(sample->envp[i]))] = '=';
		sample->withheld[i] = true;
		setting->withheld = sample->withheld;
		sample->filled[i] = memcpy(sample->fillers[i], sample->envp[i],
					   sizeof(*sample->fillers));
		equals = strchr(sample->filled[i], '=');
		memset(equals + 1, 'x', strlen(equals + 1));
	}
}

static void invent(struct sample *sample)
{
	struct detpmu_setting *setting = &sample->setting;

	memset(sample, 0, sizeof(*sample));
	setting->size = sizeof(*setting);
	setting->flags = draw(2) ? DETPMU_SETTING_PRIVATE_TMP : 0;
	setting->argv = sample->argv;
	setting->envp = sample->envp;
	setting->clock = draw(2);
	setting->cpus = 1 + draw(DETPMU_MAX_CPUS);
	setting->build_id = draw(2) ? any_string(sample) : NULL;
	setting->cpu = draw(2) ? any_string(sample) : NULL;
	for (int i = 0; i < 3; i++)
		setting->stdio[i] = draw(DETPMU_STDIO_CLOSED + 1);
	for (size_t i = 1 + draw(MAX_WORDS); i--;)
		sample->argv[i] = any_string(sample);
	for (size_t i = draw(MAX_WORDS + 1); i--;)
		sample->envp[i] = any_string(sample);
	memcpy(sample->filled, sample->envp, sizeof(sample->filled));
	setting->version = 1 + draw(DETPMU_SCHEDULE_VERSION);
	if (setting->version > 1)
		invent_version_2(sample);

	sample->count = draw(MAX_SWITCHES + 1);
	for (size_t i = 0; i < sample->count; i++)
		invent_switch(sample, &sample->switches[i]);
	sample->ending = draw(DETPMU_ENDING_CONTINUE + 1);
	if (sample->ending == DETPMU_ENDING_FINISHED)
		sample->status = draw(2) ? W_EXITCODE((int)draw(256), 0) : 1 + (int)draw(64);
}

/* Over whatever the file held. */
static void write_down(struct sample *sample)
{
	struct detpmu_writer *writer;

	lseek(fd, 0, SEEK_SET);
	CHECK(!detpmu_writer_open(fd, &writer));
	CHECK(!detpmu_writer_begin(writer, &sample->setting));
	sample->header_end = lseek(fd, 0, SEEK_CUR);
	for (size_t i = 0; i < sample->count; i++) {
		CHECK(!detpmu_writer_add(writer, &sample->switches[i]));
		sample->line_ends[i] = lseek(fd, 0, SEEK_CUR);
	}
	CHECK(!detpmu_writer_end(writer, sample->ending, sample->status));
	detpmu_writer_close(writer);
	sample->length = pread(fd, sample->text, sizeof(sample->text), 0);
	CHECK(sample->length == (size_t)lseek(fd, 0, SEEK_CUR));
}

static int reopen(const char *text, size_t length, struct detpmu_schedule **schedule)
{
	CHECK(!ftruncate(fd, 0) && pwrite(fd, text, length, 0) == (ssize_t)length);
	lseek(fd, 0, SEEK_SET);
	return detpmu_schedule_open(fd, schedule);
}

static bool same_string(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool same_list(char *const *a, char *const *b)
{
	for (; *a && same_string(*a, *b); a++)
		b++;
	return !*a && !*b;
}

static void compare_settings(const struct detpmu_setting *a, const struct sample *sample)
{
	const struct detpmu_setting *b = &sample->setting;

	CHECK(a->version == b->version && same_string(a->inputs, b->inputs));
	CHECK(!a->shares == !b->shares && !a->withheld == !b->withheld);
	CHECK(!a->shares || same_list((char *const *)a->shares, (char *const *)b->shares));
	CHECK(a->flags == b->flags && a->clock == b->clock && a->cpus == b->cpus);
	CHECK(!memcmp(a->stdio, b->stdio, sizeof(a->stdio)));
	CHECK(same_list(a->argv, b->argv) && same_list(a->envp, sample->filled));
	for (size_t i = 0; a->withheld && a->envp[i]; i++)
		CHECK(a->withheld[i] == sample->withheld[i]);
	CHECK(same_string(a->build_id, b->build_id) && same_string(a->cpu, b->cpu));
}

static void compare_switches(const struct detpmu_switch *a, const struct detpmu_switch *b)
{
	CHECK(a->thread == b->thread && a->reason == b->reason && a->has == b->has);
	CHECK(a->count == b->count && a->since == b->since && a->pc == b->pc);
	CHECK(a->digest == b->digest && a->time_ns == b->time_ns && a->length == b->length);
	CHECK(same_string(a->note, b->note));
}

/* @text must give the sample's first @count switches, and then @ending. */
static void expect(const struct sample *sample, const char *text, size_t length, size_t count,
		   uint32_t ending)
{
	struct detpmu_schedule *schedule;
	struct detpmu_switch change;
	int status;

	CHECK(!reopen(text, length, &schedule));
	compare_settings(detpmu_schedule_setting(schedule), sample);
	for (size_t i = 0; i < count; i++) {
		CHECK(detpmu_schedule_next(schedule, &change) == 1);
		compare_switches(&change, &sample->switches[i]);
	}
	CHECK(detpmu_schedule_next(schedule, &change) == 0);
	CHECK(detpmu_schedule_ending(schedule, &status) == ending);
	CHECK(ending != DETPMU_ENDING_FINISHED || status == sample->status);
	detpmu_schedule_close(schedule);
}

static void try_edits(const struct sample *sample)
{
	static const char *const breaks[] = { "\n", "\r\n", " \t# \"\\\n", "\n\r\n  ", "\n#\n" };
	static char text[8 * MAX_TEXT];
	char *end = stpcpy(text, draw(2) ? "\xef\xbb\xbf" : "\n");
	bool quoted = false;

	for (const char *c = sample->text; c < sample->text + sample->length; c++) {
		if (*c == '\n') {
			end = stpcpy(end, breaks[draw(sizeof(breaks) / sizeof(*breaks))]);
			continue;
		}
		if (*c == ' ' && !quoted && draw(2))
			end = stpcpy(end, "\t ");
		quoted ^= *c == '"';
		if (*c == '\\')
			*end++ = *c++;
		*end++ = *c;
	}
	expect(sample, text, end - text, sample->count, sample->ending);
}

static void try_cut(const struct sample *sample, size_t length)
{
	size_t whole = 0;

	if (length < sample->header_end)
		return;
	while (whole < sample->count && sample->line_ends[whole] <= length)
		whole++;
	/* An ending alone can do without its newline. */
	expect(sample, sample->text, length, whole,
	       length + 1 >= sample->length ? sample->ending : DETPMU_ENDING_CUT_OFF);
}

/* Whatever a changed byte does, a refusal names a line and gives a printable cause. */
static void try_damage(const struct sample *sample)
{
	struct detpmu_schedule *schedule;
	struct detpmu_switch change;
	static char text[MAX_TEXT];
	int result;

	memcpy(text, sample->text, sample->length);
	text[draw(sample->length)] = (char)draw(256);
	result = reopen(text, sample->length, &schedule) ?: 1;
	while (result == 1)
		result = detpmu_schedule_next(schedule, &change);
	CHECK(!result || result == -EBADMSG);
	CHECK(!result || (detpmu_schedule_line(schedule) && *detpmu_schedule_error(schedule)));
	for (const char *c = detpmu_schedule_error(schedule); *c; c++)
		CHECK(*c >= ' ' && *c <= '~');
	detpmu_schedule_close(schedule);
}

/* @bytes as the inputs of the sample's schedule. If they are taken, the values are right. */
static int give_inputs(const struct sample *sample, const char *bytes, size_t length)
{
	int inputs = memfd_create("inputs", 0), result;
	struct detpmu_inputs *stored;
	struct detpmu_schedule *schedule;

	CHECK(pwrite(inputs, bytes, length, 0) == (ssize_t)length);
	CHECK(!reopen(sample->text, sample->length, &schedule));
	result = detpmu_inputs_open(inputs, schedule, &stored) ?:
		 detpmu_inputs_are_whole(stored) ? 0 : -ENODATA;
	detpmu_inputs_close(stored);
	CHECK(result || same_list(detpmu_schedule_setting(schedule)->envp, sample->envp));
	detpmu_schedule_close(schedule);
	close(inputs);
	return result;
}

static size_t write_inputs(const struct detpmu_setting *setting, char *bytes)
{
	struct detpmu_inputs *inputs;

	CHECK(!ftruncate(fd, 0) && !lseek(fd, 0, SEEK_SET));
	CHECK(!detpmu_inputs_create(fd, setting, &inputs) && !detpmu_inputs_end(inputs));
	detpmu_inputs_close(inputs);
	return pread(fd, bytes, MAX_TEXT, 0);
}

static void try_inputs(const struct sample *sample)
{
	struct detpmu_setting other = sample->setting;
	static char bytes[MAX_TEXT];
	size_t length = write_inputs(&sample->setting, bytes);

	CHECK(!give_inputs(sample, bytes, length));
	CHECK(give_inputs(sample, bytes, draw(length)) == -ENODATA);
	bytes[draw(length)] = (char)draw(256);
	give_inputs(sample, bytes, length);

	other.inputs = "those of another schedule";
	length = write_inputs(&other, bytes);
	CHECK(give_inputs(sample, bytes, length) == -ESTALE);
}

/* A program that was built when the setting ended before its version. */
static void try_short_setting(const struct sample *sample)
{
	static struct sample old;

	old = *sample;
	old.setting.size = offsetof(struct detpmu_setting, version);
	memset(&old.setting.version, 0xff, sizeof(old.setting) - old.setting.size);
	write_down(&old);
	old.setting = sample->setting;
	old.setting.version = DETPMU_SCHEDULE_VERSION;
	expect(&old, old.text, old.length, old.count, old.ending);
}

int main(int argc, char **argv)
{
	static struct sample sample;

	if (argc != 3)
		errx(EXIT_FAILURE, "usage: round-trip SEED COUNT");
	fd = memfd_create("schedule", 0);
	first_seed = strtoull(argv[1], NULL, 10);
	for (unsigned long left = strtoul(argv[2], NULL, 10); left; left--, first_seed++) {
		seed = first_seed;
		invent(&sample);
		write_down(&sample);
		try_edits(&sample);
		if (sample.setting.version == 1)
			try_short_setting(&sample);
		else
			try_inputs(&sample);
		for (size_t back = 0; back < 4; back++) {
			try_cut(&sample, sample.length - back);
			try_cut(&sample, draw(sample.length));
			try_damage(&sample);
		}
	}
	return EXIT_SUCCESS;
}
