// SPDX-License-Identifier: GPL-2.0
/*
 * Random instructions, in two threads. One was made with the module parameter "shortcuts" off, so
 * the processor steps each of its instructions. The other must end up the same, with fewer traps.
 */
#include "../lib/fixture.h"
#include "../lib/invent.h"
#include "../lib/noise.h"

#define PARAMETER	"/sys/module/detpmu/parameters/shortcuts"
/* Inside the smallest page, and clear of the end of it, where there are no shortcuts. */
#define CODE_ALIGN	4096

enum { REAL, SOFT, NR_TWINS };

struct twins {
	struct subject subjects[NR_TWINS];
	int memory[NR_TWINS];
	struct detpmu_regs start;
	unsigned long data;
};

/* A nop, which is stepped, then @count instructions, and nops for any that are jumped over. */
struct row {
	uint8_t code[(2 * MAX_INVENTED + 1) * INVENTED_SIZE];
	size_t length;
	unsigned int count;
};

PLAIN_FIXTURE(shortcut);

/* Returns what it was. */
static char set_parameter(TEST_ARGS, char value)
{
	int fd = open(PARAMETER, O_RDWR);
	char before;

	ASSERT_EQ(1, read(fd, &before, 1));
	ASSERT_EQ(1, write(fd, &value, 1));
	close(fd);
	return before;
}

static void start_twins(TEST_ARGS, const struct context *context, struct twins *twins)
{
	char path[32], before;

	for (int i = 0; i < NR_TWINS; i++) {
		twins->subjects[i] = (struct subject){ 0 };
		before = set_parameter(_metadata, i == SOFT ? 'Y' : 'N');
		start(_metadata, context, &twins->subjects[i], "loop", 1);
		set_parameter(_metadata, before);
		snprintf(path, sizeof(path), "/proc/%d/mem", twins->subjects[i].pid);
		twins->memory[i] = open(path, O_RDWR | O_CLOEXEC);
		ASSERT_LE(0, twins->memory[i]);
	}
	twins->start = twins->subjects[REAL].state->regs;
	twins->start.pc -= twins->start.pc % CODE_ALIGN;
	twins->data = twins->start.r[REG_STACK] - 2UL * INVENTED_REACH;
}

static void end_twins(TEST_ARGS, struct twins *twins)
{
	for (int i = 0; i < NR_TWINS; i++) {
		close(twins->memory[i]);
		detpmu_thread_close(twins->subjects[i].thread);
		reap(_metadata, twins->subjects[i].pid);
	}
}

static const char *spell(const struct row *row)
{
	static char text[3 * sizeof(row->code) + 1];

	for (size_t i = 0; i < row->length; i++)
		snprintf(text + 3 * i, 4, " %02x", row->code[i]);
	return text;
}

/* Returns how many traps the shortcuts saved. */
static uint64_t compare(TEST_ARGS, struct twins *twins, struct row *row)
{
	const struct detpmu_state *real = twins->subjects[REAL].state;
	const struct detpmu_state *soft = twins->subjects[SOFT].state;
	uint32_t data[2 * INVENTED_REACH / 4], after[NR_TWINS][ARRAY_SIZE(data)] = { 0 };
	uint32_t bits = random_between(1, UINT32_MAX);
	off_t data_at = (off_t)(twins->data - INVENTED_REACH);
	struct detpmu_regs regs = twins->start;

	for (size_t at = row->length; at + INVENTED_SIZE <= sizeof(row->code);)
		at += invent_nop(row->code + at);
	for (size_t i = 0; i < ARRAY_SIZE(data); i++)
		data[i] = bits = bits * 69069 + 1;
	invent_registers(&regs, twins->data);
	for (int i = 0; i < NR_TWINS; i++) {
		const struct subject *subject = &twins->subjects[i];
		int fd = twins->memory[i];

		ASSERT_EQ(sizeof(row->code), pwrite(fd, row->code, sizeof(row->code), regs.pc));
		ASSERT_EQ(sizeof(data), pwrite(fd, data, sizeof(data), data_at));
		ASSERT_EQ(0, detpmu_thread_set_regs(subject->thread, &regs));
		if (detpmu_thread_run_to(subject->thread, subject->state->position.count + 1 +
					 row->count) == DETPMU_EXIT_REACHED)
			ASSERT_EQ(sizeof(data), pread(fd, after[i], sizeof(data), data_at));
	}

	ASSERT_EQ(real->reason, soft->reason)
		TH_LOG("after%s", spell(row));
	ASSERT_EQ(real->position.count, soft->position.count);
	ASSERT_EQ(0, real->doubts | soft->doubts);
	if (real->reason != DETPMU_EXIT_REACHED)
		return 0;
	ASSERT_EQ(real->regs.pc, soft->regs.pc)
		TH_LOG("after%s", spell(row));
	for (int i = 0; i < NR_REGS; i++) {
		ASSERT_EQ(real->regs.r[i], soft->regs.r[i])
			TH_LOG("register %d is %#" PRIx64 ", not %#" PRIx64 ", after%s", i,
			       (uint64_t)soft->regs.r[i], (uint64_t)real->regs.r[i], spell(row));
	}
	ASSERT_EQ(0, memcmp(after[REAL], after[SOFT], sizeof(data)))
		TH_LOG("after%s", spell(row));
	ASSERT_EQ(1 + row->count, real->cost.traps);
	return real->cost.traps - soft->cost.traps;
}

/* Of kinds from @first to @last. */
static uint64_t compare_random(TEST_ARGS, struct twins *twins, unsigned int count,
			       unsigned int first, unsigned int last)
{
	struct row row = { .count = count };
	uint64_t saved;

	row.length = invent_nop(row.code);
	while (count--)
		row.length += invent_instruction(row.code + row.length, random_between(first, last),
						 row.count == 1);
	saved = compare(_metadata, twins, &row);
	ASSERT_EQ(DETPMU_EXIT_REACHED, twins->subjects[REAL].state->reason)
		TH_LOG("after%s", spell(&row));
	return saved;
}

/* Shortcuts are the same on each back end, and every machine has this one. */
static bool prepare(TEST_ARGS, struct context *context)
{
	stay_here();
	return !access(PARAMETER, W_OK) && !open_context(_metadata, context, DETPMU_BACKEND_STEP);
}

PLAIN_TEST(shortcut, agree_with_real_steps)
{
	unsigned int rounds = soaking() ? 300 : 4, kind;
	struct twins twins;

	if (!prepare(_metadata, context))
		SKIP(return, "only root can set the parameter");
	start_twins(_metadata, context, &twins);
	for (kind = 0; invent_name(kind); kind++) {
		uint64_t saved = 0;

		/* Alone, so that a trap that is saved is this kind's. Not all are accepted. */
		for (unsigned int round = 0; round < rounds || (!saved && round < 50); round++)
			saved += compare_random(_metadata, &twins, 1, kind, kind);
		EXPECT_LT(0, saved)
			TH_LOG("%s was never a shortcut", invent_name(kind));
		for (unsigned int round = 0; round < rounds; round++)
			compare_random(_metadata, &twins, MAX_INVENTED, kind, kind);
	}
	for (unsigned int round = 0; round < 25 * rounds; round++)
		compare_random(_metadata, &twins, random_between(2, MAX_INVENTED), 0, kind - 1);
	end_twins(_metadata, &twins);
}

/* Some are illegal, and then both threads die of it. */
PLAIN_TEST(shortcut, leave_doubtful_forms_to_the_processor)
{
	struct row row = { .count = 1 };
	size_t first = invent_nop(row.code), length;
	struct twins twins;

	if (!prepare(_metadata, context))
		SKIP(return, "only root can set the parameter");
	for (unsigned int i = 0; (length = invent_refused(row.code + first, i)); i++) {
		row.length = first + length;
		start_twins(_metadata, context, &twins);
		EXPECT_EQ(0, compare(_metadata, &twins, &row))
			TH_LOG("in%s", spell(&row));
		end_twins(_metadata, &twins);
	}
}

TEST_HARNESS_MAIN
