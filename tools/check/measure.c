// SPDX-License-Identifier: GPL-2.0
/*
 * Running known code under a meter. Each error is the difference between a long
 * run and a run of one round, so the code around the loop cancels.
 */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "util.h"

/* Prime, so that interrupts land on each instruction of a round in turn. */
#define BUSY_PERIOD	67
/* Errors of opposite sign can cancel in one trial, but hardly in each. */
#define TRIALS		2
#define MAX_TRIES	8
#define AWAIT_ROUNDS	4096UL

struct area {
	void *start;
	size_t size;
	unsigned long page_size;
};

bool check_move_to(unsigned int cpu)
{
	cpu_set_t *set = allocated(CPU_ALLOC(cpu + 1));
	size_t size = CPU_ALLOC_SIZE(cpu + 1);
	bool moved;

	CPU_ZERO_S(size, set);
	CPU_SET_S(cpu, size, set);
	moved = !sched_setaffinity(0, size, set);
	CPU_FREE(set);
	return moved;
}

static uint64_t ticks(const struct probe *probe, uint32_t clock, unsigned long rounds)
{
	bool branches = clock == DETPMU_CLOCK_BRANCHES;

	return (uint64_t)rounds *
	       probe->events[branches ? detpmu_probe_tick : DETPMU_EVENT_INSTRUCTIONS];
}

/* Small pages, so that each round of the page fault probe faults. */
static struct area map_area(const struct probe *probe, unsigned long rounds)
{
	struct area area = { .page_size = (unsigned long)sysconf(_SC_PAGESIZE) };

	errno = ENOMEM;
	area.start = MAP_FAILED;
	if (!__builtin_mul_overflow(rounds + 2, area.page_size, &area.size))
		area.start = mmap(NULL, area.size, PROT_READ,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (area.start == MAP_FAILED)
		die("cannot map pages for \"%s\": %s; use fewer --rounds", probe->name,
		    strerror(errno));
	madvise(area.start, area.size, MADV_NOHUGEPAGE);
	return area;
}

static struct check_counts bracket(const struct check_meter *meter, const struct probe *probe,
				   const struct area *area, unsigned long rounds)
{
	struct check_counts before, after;

	madvise(area->start, area->size, MADV_DONTNEED);
	meter->read(&before);
	probe->run(rounds, area->start, area->page_size);
	meter->read(&after);
	after.raw -= before.raw;
	after.compensated -= before.compensated;
	after.traps -= before.traps;
	return after;
}

/* The errors in @rounds rounds, and the traps that they took. */
struct check_counts check_probe(const struct check_meter *meter, const struct probe *probe,
				uint32_t clock, unsigned long rounds, uint64_t period)
{
	/* Volatile, so that each run goes through the very same instructions. */
	__typeof__(&bracket) volatile run = bracket;
	int64_t known = (int64_t)ticks(probe, clock, rounds);
	struct area area = map_area(probe, rounds);
	struct check_counts one, all;

	meter->begin(period);
	/* The first run also faults the code in and binds its symbols. */
	run(meter, probe, &area, 1);
	one = run(meter, probe, &area, 1);
	all = run(meter, probe, &area, rounds + 1);
	meter->end();
	munmap(area.start, area.size);

	all.raw -= one.raw + known;
	all.compensated -= one.compensated + known;
	all.traps -= one.traps;
	return all;
}

/* Retire instructions and branches until an interrupt has come, or should have long ago. */
bool check_await(bool (*has_come)(void))
{
	for (unsigned long rounds = 0; rounds < CHECK_SKID_PATIENCE; rounds += AWAIT_ROUNDS) {
		if (has_come())
			return true;
		detpmu_probes[PROBE_LOOP].run(AWAIT_ROUNDS, NULL, 0);
	}
	return false;
}

static struct check_counts trial(const struct check *check, const struct check_table *table,
				 const struct probe *probe, enum check_mode mode)
{
	const struct check_meter *meter = check->meter;
	struct check_counts error;
	int tries = 0;

	/* A conditional store that fails runs its loop again, and then the length is not known. */
	do {
		error = check_probe(meter, probe, table->clock, check->rounds,
				    mode == CHECK_INTERRUPTED ? BUSY_PERIOD : 0);
	} while ((error.doubts & DETPMU_DOUBT_RETRY) && ++tries < MAX_TRIES);
	if (meter->bias)
		error.compensated -= meter->bias(probe) * (int64_t)check->rounds;
	return error;
}

static void add_row(const struct check *check, struct check_table *table,
		    const struct probe *probe)
{
	struct check_row *row = &table->rows[table->row_count++];

	row->name = probe->name;
	row->known = ticks(probe, table->clock, check->rounds);
	for (enum check_mode mode = 0; mode < check_modes(table); mode++) {
		struct check_counts *error = &row->error[mode];

		for (int i = 0; i < TRIALS && !error->compensated && !error->doubts; i++)
			*error = trial(check, table, probe, mode);
		if (!table->failed && (error->compensated || error->doubts)) {
			table->failed = probe->name;
			table->failed_by = error->compensated;
		}
	}
}

static void add_skids(const struct check_meter *meter, struct check_table *table)
{
	uint64_t skid;

	for (int i = 0; i < CHECK_SKID_SAMPLES; i++) {
		if (!meter->skid(&skid)) {
			table->failed = table->failed ?: "overflow interrupt";
			return;
		}
		table->skids[skid ? 64 - __builtin_clzll(skid) : 0]++;
		if (skid > table->max_skid)
			table->max_skid = skid;
	}
}

void check_fill(const struct check *check, struct check_table *table)
{
	const struct check_meter *meter = check->meter;
	const struct probe *probe = detpmu_probes;

	meter->open(table);
	if (table->unavailable)
		return;
	for (; probe->name && table->row_count < CHECK_MAX_ROWS; probe++) {
		if (probe_runs(probe) && !(probe->flags & PROBE_FAILS) && meter->can_judge(probe))
			add_row(check, table, probe);
	}
	if (!table->quiet_only)
		add_skids(meter, table);
	meter->close();
}
