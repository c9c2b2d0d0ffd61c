// SPDX-License-Identifier: GPL-2.0
/* The search, on models of programs. */
#include <sys/param.h>

#include "harness.h"
#include "model.h"
#include "search.h"

#define WORKERS		3
#define VARIABLES	3
#define STEPS		4
#define MOST_BOUND	2

static struct subject subject = { .limits = { 1000000, 10000, 0, 1000000000 } };
static struct search search;

static void open_search(void (*program)(void), uint64_t seed)
{
	search_free(&search);
	search = (struct search){ .subject = &subject, .seed = seed };
	model_main = program;
	for (unsigned int i = 0; i < NR_BASES; i++) {
		search_run_base(&search, i);
		EQUAL(search.bases[i].run.verdict, VERDICT_PASS);
	}
	search_prepare(&search);
}

struct hunt {
	uint64_t most;
	enum strategy finder;	/* or STRATEGY_BASE */
};

static bool take_run(void *data, uint64_t index, enum strategy strategy, struct run *run)
{
	struct hunt *hunt = data;

	if (run->verdict != VERDICT_PASS)
		hunt->finder = strategy;
	return !hunt->finder && index + 1 < hunt->most;
}

static enum strategy hunt_for(void (*program)(void), uint64_t seed, uint64_t most)
{
	struct hunt hunt = { .most = most };

	open_search(program, seed);
	for (struct batch batch = search_batch(NR_BASES); !hunt.finder && batch.first < most;
	     batch = search_batch(batch.number + 1))
		search_run_batch(&search, &batch, take_run, &hunt);
	return hunt.finder;
}

/* Returns how many runs it takes to cover up to @preemptions, or to give up. */
static uint64_t cover(unsigned int preemptions)
{
	uint64_t runs = 0;

	for (; !search.bounded.over && search.bounded.covered <= preemptions; runs++) {
		struct run run;

		bounded_run(&search.bounded, &subject, &search.bases[0].run, &run);
		run_free(&run);
	}
	return runs;
}

/* The third may be NULL. Each gets its number, from 0. */
static void run_all(void *(*first)(void *), void *(*second)(void *), void *(*third)(void *))
{
	uint32_t threads[WORKERS] = { model_start(first, NULL) };

	threads[1] = model_start(second, (void *)1);
	threads[2] = third ? model_start(third, (void *)2) : 0;
	for (size_t i = 0; i < WORKERS && threads[i]; i++)
		model_join(threads[i]);
}

TEST(batches_hold_each_run_once)
{
	uint64_t next = 0, before[NR_BATCH_KINDS] = { 0 };

	for (uint64_t number = 0; number < 5000; number++) {
		struct batch batch = search_batch(number);

		EQUAL(batch.first, next);
		EQUAL(batch.ordinal, before[batch.kind]++);
		CHECK(batch.kind != BATCH_BOUNDED || !search_shard_of(&batch, 1 + below(9)));
		next += batch.runs;
	}
}

/* Programs that are drawn at random, and an interpreter that tries all their schedules. */

enum operation { READ, WRITE, WRITE_IF_ODD, LOCK, UNLOCK };

static struct step {
	enum operation operation;
	unsigned int variable;
} steps[WORKERS][STEPS];

struct state {
	uint64_t memory[VARIABLES], sums[WORKERS];
	unsigned int done[WORKERS], last, preemptions;
	int lock;
};

static unsigned int workers;
static struct state live;
static struct table outcomes;

static void draw_program(void)
{
	workers = 2 + !below(4);
	for (unsigned int i = 0; i < workers; i++) {
		unsigned int first = below(2);

		for (unsigned int j = 0; j < STEPS; j++)
			steps[i][j] = (struct step){ below(LOCK), below(VARIABLES) };
		/* Among more threads, a lock's queue has an order that the interpreter lacks. */
		if (workers == 2 && below(2)) {
			steps[i][first].operation = LOCK;
			steps[i][first + 2 + below(2 - first)].operation = UNLOCK;
		}
	}
}

static uint64_t outcome_of(const struct state *state)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < VARIABLES; i++)
		hash = mix(hash, state->memory[i]);
	for (size_t i = 0; i < WORKERS; i++)
		hash = mix(hash, state->sums[i]);
	return hash;
}

static bool writes(const struct state *state, unsigned int worker, const struct step *step)
{
	return step->operation == WRITE ||
	       (step->operation == WRITE_IF_ODD && state->sums[worker] % 2);
}

static void take_step(struct state *state, unsigned int worker, const struct step *step)
{
	uint64_t *sum = &state->sums[worker];

	if (step->operation == READ)
		*sum = mix(*sum, state->memory[step->variable]);
	else if (writes(state, worker, step))
		state->memory[step->variable] = mix(*sum, step - steps[0]);
}

static bool can_step(const struct state *state, unsigned int worker)
{
	return worker < workers && state->done[worker] < STEPS &&
	       !(steps[worker][state->done[worker]].operation == LOCK && state->lock);
}

static void interpret(unsigned int preemptions, struct table *reached)
{
	DECLARE_LIST(struct state, waiting) = { 0 };

	list_add(&waiting, { .last = WORKERS });
	while (waiting.count) {
		struct state state = waiting.at[--waiting.count];
		bool has_ended = true;

		for (unsigned int worker = 0; worker < workers; worker++) {
			const struct step *step = steps[worker] + state.done[worker];
			struct state next = state;

			has_ended &= !can_step(&state, worker);
			next.preemptions += worker != state.last && can_step(&state, state.last);
			if (!can_step(&state, worker) || next.preemptions > preemptions)
				continue;
			next.last = worker;
			next.done[worker]++;
			next.lock += (step->operation == LOCK) - (step->operation == UNLOCK);
			take_step(&next, worker, step);
			list_add(&waiting, next);
		}
		if (has_ended)
			*table_at(reached, outcome_of(&state)) = true;
	}
	list_free(&waiting);
}

static void *take_steps(void *number)
{
	unsigned int worker = (uintptr_t)number;

	for (const struct step *step = steps[worker]; step < steps[worker] + STEPS; step++) {
		uint64_t pc = 2 * (step - steps[0] + 1);

		if (step->operation == LOCK)
			model_lock(pc, &live.lock);
		else if (step->operation == UNLOCK)
			model_unlock(pc, &live.lock);
		else if (step->operation == READ || writes(&live, worker, step))
			model_touch(pc, step->operation == READ ? TOUCH_READ : TOUCH_WRITE,
				    &live.memory[step->variable], sizeof(uint64_t));
		take_step(&live, worker, step);
	}
	return NULL;
}

static struct table wanted;

static void drawn_program(void)
{
	live = (struct state){ 0 };
	run_all(take_steps, take_steps, workers > 2 ? take_steps : NULL);
	*table_at(&outcomes, outcome_of(&live)) = true;
	model_assert(!wanted.count || table_get(&wanted, outcome_of(&live)));
}

TEST(a_bound_covers_just_the_outcomes_within_it)
{
	for (int round = 0; round < 24; round++) {
		draw_program();
		open_search(drawn_program, 0);
		table_free(&outcomes);
		for (unsigned int bound = 0; bound <= MOST_BOUND + 2 - workers; bound++) {
			describe_case("program %d, with %u preemptions", round, bound);
			interpret(bound, &wanted);
			cover(bound);
			CHECK(search.bounded.covered > bound || search.bounded.exhaustive);
			EQUAL(outcomes.count, wanted.count);
			table_free(&wanted);
		}
	}
}

static unsigned int length;

static void *keep_to_itself(void *number)
{
	static uint64_t own[WORKERS], constant;

	for (unsigned int i = 0; i < length; i++)
		STORE(own[(uintptr_t)number], LOAD(constant));
	return NULL;
}

static void independent_threads(void)
{
	run_all(keep_to_itself, keep_to_itself, NULL);
}

TEST(independent_steps_take_no_more_runs)
{
	uint64_t runs[2];

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		length = 100 * i;
		open_search(independent_threads, 0);
		runs[i] = cover(UINT_MAX);
		CHECK(search.bounded.exhaustive);
	}
	EQUAL(runs[1], runs[0]);
}

static void *wait_a_while(void *unused)
{
	int lock = 0, condition = 0;

	model_lock(MODEL_PC, &lock);
	model_wait(MODEL_PC, &condition, &lock, 1000);
	return unused;
}

static void *yield_once(void *unused)
{
	model_yield();
	return unused;
}

static void timed_threads(void)
{
	run_all(wait_a_while, keep_to_itself, NULL);
}

static void yielding_threads(void)
{
	run_all(yield_once, keep_to_itself, NULL);
}

TEST(what_is_not_modelled_is_not_claimed)
{
	open_search(timed_threads, 0);
	cover(UINT_MAX);
	EQUAL(search.bounded.covered, 1);
	CHECK(!search.bounded.exhaustive);

	open_search(yielding_threads, 0);
	cover(UINT_MAX);
	EQUAL(search.bounded.covered, 0);
}

/* One thread goes through passing states, and another has to see each. */

static int stage, stages;

static void *pass_through(void *unused)
{
	for (int i = 1; i <= stages; i++)
		STORE(stage, i);
	STORE(stage, 0);
	return unused;
}

static void *see_each(void *unused)
{
	int seen = 0;

	for (int i = 1; i <= stages; i++)
		seen += LOAD(stage) == i;
	model_assert(seen < stages);
	return unused;
}

static void passing_states(void)
{
	stage = 0;
	run_all(pass_through, see_each, NULL);
}

TEST(the_bound_stops_short_of_a_bug)
{
	for (stages = 1; stages <= 3; stages++) {
		open_search(passing_states, 0);
		cover(UINT_MAX);
		EQUAL(search.bounded.covered, 2 * stages - 1);
		CHECK(!search.bounded.exhaustive);
	}
}

static void *need_set_up(void *unused)
{
	model_assert(LOAD(stage));
	return unused;
}

static void late_set_up(void)
{
	uint32_t thread;

	stage = 0;
	model_work(200000);
	thread = model_start(need_set_up, NULL);
	STORE(stage, 1);
	model_join(thread);
}

/* The thread runs only if the process is preempted before it exits. */
static void early_exit(void)
{
	stage = 0;
	model_start(need_set_up, NULL);
}

TEST(the_bound_has_the_first_thread_too)
{
	void (*const programs[])(void) = { late_set_up, early_exit };

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		model_main = programs[i];
		search_free(&search);
		search = (struct search){ .subject = &subject };
		search_run_base(&search, 0);
		cover(UINT_MAX);
		EQUAL(search.bounded.covered, 1);
		CHECK(!search.bounded.exhaustive);
	}
}

/* The seeds of these searches are fixed, since each finds its bug only by chance. */
#define SEEDS	4

TEST(five_preemptions_are_found)
{
	stages = 3;
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		CHECK(hunt_for(passing_states, seed, 1000));
}

/* An interpreter, whose threads give up its lock only when one that waits has timed out. */

static struct interpreter {
	int mutex, released, taken;
	int is_held, is_wanted, handovers;
	int balance;
} python;

static void take_lock(void)
{
	model_lock(MODEL_PC, &python.mutex);
	while (LOAD(python.is_held)) {
		if (model_wait(MODEL_PC, &python.released, &python.mutex, 5000000))
			STORE(python.is_wanted, true);
	}
	STORE(python.is_held, true);
	STORE(python.is_wanted, false);
	STORE(python.handovers, python.handovers + 1);
	model_signal(MODEL_PC, &python.taken, 1);
	model_unlock(MODEL_PC, &python.mutex);
}

static void drop_lock(bool is_forced)
{
	int handovers = python.handovers;

	model_lock(MODEL_PC, &python.mutex);
	STORE(python.is_held, false);
	model_signal(MODEL_PC, &python.released, 1);
	while (is_forced && LOAD(python.handovers) == handovers)
		model_wait(MODEL_PC, &python.taken, &python.mutex, 0);
	model_unlock(MODEL_PC, &python.mutex);
}

/* Each call has reference counts that look like races, at sites of its own. */
static void interpret_calls(uint64_t first, uint64_t calls)
{
	static uint64_t counts[8];

	for (uint64_t call = first; call < first + calls; call++) {
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
			model_touch(1 << 20 | (call << 8) | 2 * i, TOUCH_UPDATE, &counts[i], 8);
		model_work(200);
		if (LOAD(python.is_wanted)) {
			drop_lock(true);
			take_lock();
		}
	}
}

static void *withdraw(void *unused)
{
	take_lock();
	interpret_calls(0, 30);
	if (LOAD(python.balance)) {
		interpret_calls(30, 1);
		STORE(python.balance, python.balance - 1);
	}
	interpret_calls(31, 20);
	drop_lock(false);
	return unused;
}

static void script(void)
{
	python = (struct interpreter){ .balance = 1 };
	run_all(withdraw, withdraw, NULL);
	model_assert(!python.balance);
}

TEST(a_race_under_an_interpreters_lock_is_found)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		CHECK(hunt_for(script, seed, 150));
}

/* Threads that wait for each other in every way, and are right. */

static int turn, flag_lock;

static void *take_turns(void *number)
{
	for (int i = 0; i < 2; i++) {
		while (LOAD(turn) % WORKERS != (int)(uintptr_t)number) {
			if (number)
				model_yield();
		}
		model_lock(MODEL_PC, &flag_lock);
		STORE(turn, turn + 1);
		model_unlock(MODEL_PC, &flag_lock);
	}
	return NULL;
}

static void waiting_threads(void)
{
	turn = 0;
	run_all(take_turns, take_turns, take_turns);
}

TEST(no_strategy_starves_a_thread)
{
	EQUAL(hunt_for(waiting_threads, any_number(), 200), STRATEGY_BASE);
}

/* A test runner may take far longer to start than one thread may keep others waiting. */
#define LONG_SET_UP	1000000000

static void long_set_up(void)
{
	model_work(LONG_SET_UP);
	passing_states();
}

static size_t preemptions_of(void (*program)(void), struct run *run)
{
	struct subject patient = { .limits = { .ticks = 2ULL * LONG_SET_UP, .switches = 100 } };

	model_main = program;
	subject_run(&patient, &(struct plan){ 0 }, NULL, run);
	EQUAL(run->verdict, VERDICT_PASS);
	return slices_preemptions(&run->slices);
}

TEST(a_long_set_up_costs_no_preemption)
{
	struct run run;

	stages = 1;
	EQUAL(preemptions_of(long_set_up, &run), 0);
	CHECK(run.slices.at->alone > LONG_SET_UP && run.slices.at->alone < run.slices.at->to);
	run_free(&run);
}

static void *set_stage(void *unused)
{
	STORE(stage, 1);
	return unused;
}

static void spin_after_long_set_up(void)
{
	stage = 0;
	model_work(LONG_SET_UP);
	model_start(set_stage, NULL);
	model_work(LONG_SET_UP / 10000);
	while (!LOAD(stage))
		model_work(16);
}

TEST(a_spin_after_a_long_set_up_is_seen)
{
	struct run run;

	EQUAL(preemptions_of(spin_after_long_set_up, &run), 0);
	CHECK(run.idled);
	run_free(&run);
}
