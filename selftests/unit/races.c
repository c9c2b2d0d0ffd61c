// SPDX-License-Identifier: GPL-2.0
/* Race analysis, on traces that are made up around a known answer. */
#include <sys/syscall.h>

#include "harness.h"
#include "ordering.h"
#include "race.h"

#define MAX_THREADS	8
#define COUNTER		0x1000
#define CONSTANT	0x2000
#define MUTEX		0x3000
#define PRIVATE(thread)	(0x10000 * (thread))

/* The addresses of instructions. */
enum { NOISE = 1, LOAD, STORE, LOCK, UNLOCK, JOIN };

struct sample {
	struct run run;
	uint64_t counts[MAX_THREADS];
};

static void begin(struct sample *sample)
{
	*sample = (struct sample){ 0 };
	for (int i = 0; i < MAX_THREADS; i++)
		list_add(&sample->run.lives, { .last_slice = SIZE_MAX });
}

static void switch_to(struct sample *sample, uint32_t thread)
{
	list_add(&sample->run.slices, { .thread = thread, .to = sample->counts[thread] });
}

/* Returns the number of the access. */
static size_t add(struct sample *sample, uint64_t pc, enum touch touch, uint64_t address)
{
	struct slice *slice = list_last(&sample->run.slices);

	list_add(&sample->run.accesses, {
		.count = slice->to++, .pc = pc, .site = pc, .address = address, .size = 4,
		.thread = slice->thread, .space = 1, .slice = sample->run.slices.count - 1,
		.touch = touch, .role = touch == TOUCH_ATOMIC ? ROLE_SYNC : ROLE_PLAIN,
	});
	sample->counts[slice->thread] = slice->to;
	return sample->run.accesses.count - 1;
}

/* Accesses that conflict with none: to the thread's own memory, and reads of a constant. */
static void add_noise(struct sample *sample)
{
	uint32_t thread = list_last(&sample->run.slices)->thread;

	for (uint64_t left = below(30); left--;) {
		if (below(2))
			add(sample, NOISE, TOUCH_READ, CONSTANT);
		else
			add(sample, NOISE, TOUCH_WRITE, PRIVATE(thread) + below(64));
	}
}

static size_t add_amid_noise(struct sample *sample, uint64_t pc, enum touch touch)
{
	size_t number;

	add_noise(sample);
	number = add(sample, pc, touch, COUNTER);
	add_noise(sample);
	return number;
}

TEST(conflicts_share_a_byte)
{
	for (int round = 0; round < 20000; round++) {
		struct access pair[2];
		uint32_t bytes[2];

		for (int i = 0; i < 2; i++) {
			pair[i] = (struct access){ .size = 1 << below(4), .address = below(16) };
			pair[i].thread = below(3);
			pair[i].space = below(2);
			pair[i].touch = TOUCH_READ + below(4);
			bytes[i] = ((1U << pair[i].size) - 1) << pair[i].address;
		}
		EQUAL(accesses_conflict(&pair[0], &pair[1]),
		      (bytes[0] & bytes[1]) && pair[0].thread != pair[1].thread &&
		      pair[0].space == pair[1].space &&
		      (pair[0].touch != TOUCH_READ || pair[1].touch != TOUCH_READ));
	}
}

/* Thread 2 is preempted between its load and its store, and thread 3 does both meanwhile. */
TEST(a_lost_update)
{
	for (int round = 0; round < 200; round++) {
		size_t load, other_store, store;
		struct sample failing, calm;
		struct race race;

		begin(&failing);
		switch_to(&failing, 2);
		add_amid_noise(&failing, LOAD, TOUCH_READ);
		load = add_amid_noise(&failing, LOAD, TOUCH_READ);

		begin(&calm);
		switch_to(&calm, 2);
		list_for_each(access, &failing.run.accesses)
			add(&calm, access->pc, access->touch, access->address);
		store = add_amid_noise(&calm, STORE, TOUCH_WRITE);

		switch_to(&failing, 3);
		add_amid_noise(&failing, LOAD, TOUCH_READ);
		other_store = add_amid_noise(&failing, STORE, TOUCH_WRITE);
		switch_to(&failing, 2);
		add_amid_noise(&failing, STORE, TOUCH_WRITE);

		race = race_before(&failing.run, 0);
		CHECK(race.first == &failing.run.accesses.at[load]);
		CHECK(race.second == &failing.run.accesses.at[other_store]);

		race = race_after(&failing.run, 0, &calm.run);
		CHECK(race.first == &failing.run.accesses.at[other_store]);
		CHECK(race.second == &calm.run.accesses.at[store] && race.second_run == &calm.run);
		run_free(&failing.run);
		run_free(&calm.run);
	}
}

TEST(no_race_outside_the_gap)
{
	struct sample sample;

	begin(&sample);
	switch_to(&sample, 2);
	add_amid_noise(&sample, STORE, TOUCH_WRITE);
	switch_to(&sample, 3);
	add_noise(&sample);
	switch_to(&sample, 2);
	switch_to(&sample, 3);
	add_amid_noise(&sample, LOAD, TOUCH_READ);
	CHECK(!race_before(&sample.run, 0).first);
	run_free(&sample.run);
}

TEST(a_use_before_the_setup)
{
	for (int round = 0; round < 200; round++) {
		struct sample failing, passing;
		size_t use, setup;
		struct race race;

		begin(&failing);
		switch_to(&failing, 3);
		use = add_amid_noise(&failing, LOAD, TOUCH_READ);
		switch_to(&failing, 2);
		setup = add_amid_noise(&failing, STORE, TOUCH_WRITE);

		begin(&passing);
		switch_to(&passing, 2);
		add_amid_noise(&passing, STORE, TOUCH_WRITE);
		switch_to(&passing, 3);
		add_amid_noise(&passing, LOAD, TOUCH_READ);

		race = race_reversed(&failing.run, &passing.run, 3);
		CHECK(race.first == &failing.run.accesses.at[use]);
		CHECK(race.second == &failing.run.accesses.at[setup]);
		CHECK(!race_reversed(&passing.run, &passing.run, 3).first);
		run_free(&failing.run);
		run_free(&passing.run);
	}
}

/* The oracle is a vector clock, here a set of accesses, that each thread hands to its children. */
TEST(creation_orders_accesses)
{
	for (int round = 0; round < 200; round++) {
		uint64_t known[MAX_THREADS] = { 0 }, before[64];
		uint32_t next = DETPMU_FIRST_THREAD + 1;
		struct ordering ordering;
		struct sample sample;

		begin(&sample);
		for (size_t i = 0; i < ARRAY_SIZE(before); i++) {
			uint32_t thread = DETPMU_FIRST_THREAD + below(next - DETPMU_FIRST_THREAD);

			switch_to(&sample, thread);
			add(&sample, STORE, TOUCH_WRITE, COUNTER);
			before[i] = known[thread];
			known[thread] |= 1ULL << i;
			if (next < MAX_THREADS && !below(8)) {
				sample.run.lives.at[next].creator = thread;
				sample.run.lives.at[next].born = sample.counts[thread];
				known[next++] = known[thread];
			}
		}
		ordering_find(&ordering, &sample.run);
		for (size_t later = 0; later < ARRAY_SIZE(before); later++)
			for (size_t i = 0; i < later; i++)
				EQUAL(ordering_is_fixed(&ordering, &sample.run.accesses.at[i],
							&sample.run.accesses.at[later]),
				      before[later] >> i & 1);
		ordering_free(&ordering);
		run_free(&sample.run);
	}
}

TEST(a_join_orders_accesses)
{
	size_t store, early, late;
	struct ordering ordering;
	const struct access *at;
	struct sample sample;

	begin(&sample);
	sample.run.lives.at[3].descriptor = PRIVATE(9);
	sample.run.lives.at[3].last_slice = 0;
	switch_to(&sample, 3);
	store = add(&sample, STORE, TOUCH_WRITE, COUNTER);
	switch_to(&sample, 2);
	early = add(&sample, LOAD, TOUCH_READ, COUNTER);
	add(&sample, JOIN, TOUCH_ATOMIC, PRIVATE(9) + 720);
	late = add(&sample, LOAD, TOUCH_READ, COUNTER);

	at = sample.run.accesses.at;
	ordering_find(&ordering, &sample.run);
	CHECK(!ordering_is_fixed(&ordering, &at[store], &at[early]));
	CHECK(ordering_is_fixed(&ordering, &at[store], &at[late]));
	ordering_free(&ordering);
	run_free(&sample.run);
}

TEST(a_lock_guards_its_holder)
{
	bool guarded[400] = { 0 };
	struct ordering ordering;
	uint32_t holder = 0;
	struct sample sample;

	begin(&sample);
	while (holder || sample.run.accesses.count < ARRAY_SIZE(guarded) / 2) {
		uint32_t thread = DETPMU_FIRST_THREAD + below(3);

		switch_to(&sample, thread);
		if (below(2) && (!holder || holder == thread)) {
			add(&sample, holder ? UNLOCK : LOCK, TOUCH_ATOMIC, MUTEX);
			holder = holder ? 0 : thread;
		} else {
			guarded[add(&sample, STORE, TOUCH_WRITE, COUNTER)] = holder == thread;
		}
	}
	ordering_find(&ordering, &sample.run);
	list_for_each(access, &sample.run.accesses) {
		const struct guard *guard = ordering_guard(&ordering, access);

		EQUAL(!!guard->locks, guarded[access - sample.run.accesses.at]);
		EQUAL(guard->releases, access->pc == UNLOCK);
	}
	ordering_free(&ordering);
	run_free(&sample.run);
}

TEST(steps_become_accesses)
{
	enum { NONE = -1 };
	static const struct {
		enum owner owner;
		enum touch touch;
		long call;
		int role;
	} steps[] = {
		{ OWNER_PROGRAM, TOUCH_WRITE, 0, ROLE_PLAIN },
		{ OWNER_PROGRAM, TOUCH_CALL, 0, NONE },
		/* As memcpy(), by way of the loader. */
		{ OWNER_LOADER, TOUCH_READ, 0, NONE },
		{ OWNER_RUNTIME, TOUCH_READ, 0, ROLE_PLAIN },
		{ OWNER_PROGRAM, TOUCH_CALL, 0, NONE },
		/* As printf(). */
		{ OWNER_RUNTIME, TOUCH_READ, 0, ROLE_INNER },
		{ OWNER_RUNTIME, TOUCH_ATOMIC, 0, ROLE_SYNC },
		{ OWNER_RUNTIME, TOUCH_SYSCALL, SYS_futex, NONE },
		{ OWNER_RUNTIME, TOUCH_SYSCALL, SYS_write, ROLE_INNER },
		{ OWNER_RUNTIME, TOUCH_ATOMIC, 0, ROLE_INNER },
		{ OWNER_PROGRAM, TOUCH_NONE, 0, NONE },
	};
	struct accesses accesses = { 0 };
	struct trail trail = { 0 };
	size_t next = 0;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		struct detpmu_step step = { .position.count = i, .regs.r = { steps[i].call } };
		struct operand operand = NO_OPERAND;

		operand.touch = steps[i].touch;
		trace_step(&accesses, &trail, (struct access){ 0 }, &step, &operand,
			   steps[i].owner);
	}
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		if (steps[i].role == NONE)
			continue;
		CHECK(next < accesses.count && accesses.at[next].count == i);
		EQUAL(accesses.at[next++].role, steps[i].role);
	}
	EQUAL(accesses.count, next);
	list_free(&accesses);
}
