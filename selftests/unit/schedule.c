// SPDX-License-Identifier: GPL-2.0
/* The schedule format, against Documentation/schedule.md. */
#include <detpmu-sched.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "borrowed.h"
#include "harness.h"

#define HEADER	"detpmu schedule 2\ncommand a\n"

static const char example[] =
	"detpmu schedule 2\n"
	"command race \"two words\" \"\\x01\\t\\\"\"\n"
	"env HOME=/root\n"
	"withheld TERM 5\n"
	"inputs 5c0de1f2\n"
	"clock branches\n"
	"cpus 7\n"
	"stdio file terminal closed\n"
	"share net\n"
	"2 95856 blocked pc=0x7ffff7e66b34 digest=1c8c0941 time=95857 note=futex\n"
	"4 18446744073709551614+3 preempted # a comment\n"
	"end signal(11)\n";

static int open_text(const char *text, struct detpmu_schedule **schedule)
{
	int fd = memfd_create("schedule", 0);

	EQUAL(pwrite(fd, text, strlen(text), 0), strlen(text));
	return detpmu_schedule_open(fd, schedule);
}

TEST(reads_an_example)
{
	const struct detpmu_setting *setting;
	struct detpmu_schedule *schedule;
	struct detpmu_switch change;
	int status;

	EQUAL(open_text(example, &schedule), 0);
	setting = detpmu_schedule_setting(schedule);
	CHECK(!strcmp(setting->argv[1], "two words") && !strcmp(setting->argv[2], "\1\t\""));
	CHECK(!strcmp(setting->envp[1], "TERM=xxxxx") && setting->withheld[1]);
	CHECK(!setting->argv[3] && !setting->envp[2] && !strcmp(setting->shares[0], "net"));
	CHECK(setting->clock == DETPMU_CLOCK_BRANCHES && setting->cpus == 7);
	CHECK(setting->stdio[0] == DETPMU_STDIO_FILE && setting->stdio[2] == DETPMU_STDIO_CLOSED);

	EQUAL(detpmu_schedule_next(schedule, &change), 1);
	CHECK(change.thread == 2 && change.count == 95856 && change.reason == DETPMU_BLOCKED);
	CHECK(change.pc == 0x7ffff7e66b34 && change.digest == 0x1c8c0941);
	CHECK(change.time_ns == 95857 && !strcmp(change.note, "futex"));
	EQUAL(detpmu_schedule_next(schedule, &change), 1);
	CHECK(change.count == UINT64_MAX - 1 && change.since == 3 && !change.has && !change.note);
	EQUAL(detpmu_schedule_next(schedule, &change), 0);
	EQUAL(detpmu_schedule_ending(schedule, &status), DETPMU_ENDING_FINISHED);
	CHECK(WIFSIGNALED(status) && WTERMSIG(status) == 11);
	detpmu_schedule_close(schedule);
}

TEST(has_defaults)
{
	const struct detpmu_setting *setting;
	struct detpmu_schedule *schedule;

	EQUAL(open_text("detpmu schedule 1\ncommand a\nend stopped\n", &schedule), 0);
	setting = detpmu_schedule_setting(schedule);
	CHECK(setting->version == 1 && setting->cpus == 4 && !setting->flags && !setting->envp[0]);
	CHECK(setting->clock == DETPMU_CLOCK_INSTRUCTIONS && !setting->build_id && !setting->cpu);
	for (int fd = 0; fd < 3; fd++)
		EQUAL(setting->stdio[fd], DETPMU_STDIO_PIPE);
	detpmu_schedule_close(schedule);
}

TEST(writes_a_switch)
{
	const struct detpmu_switch change = {
		.thread = 3, .reason = DETPMU_PREEMPTED, .count = 12, .since = 5, .pc = 0xab,
		.digest = 0xc, .has = DETPMU_HAS_PC | DETPMU_HAS_DIGEST, .note = "a #\xff",
	};
	static const char wanted[] = "3 12+5 preempted pc=0xab digest=0000000c note=\"a #\\xff\"";

	for (size_t size = 1; size <= sizeof(wanted); size++) {
		char *text = allocated(malloc(size));

		EQUAL(detpmu_switch_format(&change, text, size), strlen(wanted));
		CHECK(strlen(text) == size - 1 && !strncmp(text, wanted, size - 1));
		free(text);
	}
}

TEST(names_the_bad_line)
{
	static const struct {
		const char *text;
		uint64_t line;
	} cases[] = {
		{ "detpmu schedule 3\ncommand a\n", 1 },
		{ "#!/bin/sh\nexit\n", 2 },
		{ "detpmu schedule 1\ncommand a\nshare net\n", 3 },
		{ HEADER "cpus 0\n", 3 },
		{ HEADER "cpus 1025\n", 3 },
		{ HEADER "clock cycles\n", 3 },
		{ HEADER "env \"A=open\n", 3 },
		{ HEADER "env \"A=\\x00\"\n", 3 },
		{ HEADER "\n\n2 1.200 blocked\n", 5 },
		{ HEADER "1 5 blocked\n", 3 },
		{ HEADER "4194305 5 blocked\n", 3 },
		{ HEADER "2 18446744073709551616 blocked\n", 3 },
		{ HEADER "2 5 dozed\n", 3 },
		{ HEADER "2 5 blocked digest=100000000\n", 3 },
		{ HEADER "2 5 blocked\ncpus 2\n", 4 },
		{ HEADER "end exit(256)\n", 3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct detpmu_schedule *schedule;
		struct detpmu_switch change;
		int result = open_text(cases[i].text, &schedule) ?: 1;

		describe_case("%s", cases[i].text);
		while (result == 1)
			result = detpmu_schedule_next(schedule, &change);
		EQUAL(result, -EBADMSG);
		EQUAL(detpmu_schedule_line(schedule), cases[i].line);
		CHECK(*detpmu_schedule_error(schedule));
		detpmu_schedule_close(schedule);
	}
}

/* round-trip draws on the harness's seed. */
uint64_t detpmu_draw(uint64_t *seed, uint64_t limit)
{
	return below(limit);
}

TEST(round_trip)
{
	EQUAL(round_trip_main(3, (char *[]){ "round-trip", "0", "300", NULL }), 0);
}

/* The fuzzer's own checks, on copies of the example with pieces moved about. */
TEST(mutants)
{
	for (int round = 0; round < 5000; round++) {
		uint8_t text[sizeof(example)];

		memcpy(text, example, sizeof(text));
		for (uint64_t edits = below(3); edits--;) {
			size_t length = 1 + below(6), room = sizeof(text) - length;
			size_t to = below(room);

			memcpy(text + to, example + below(room), length);
		}
		LLVMFuzzerTestOneInput(text, below(4) ? sizeof(text) - 1 : below(sizeof(text)));
	}
}
