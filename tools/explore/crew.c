// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../signals.h"
#include "crew.h"
#include "files.h"
#include "progress.h"
#include "quit.h"

#define WAIT_US		20000

/* Each worker writes only its own. The legs of its failure are in a file. */
struct desk {
	pid_t pid;
	int legs;
	bool failed;
	struct failure failure;
	struct tally tally;
};

/* In memory that all share. A long is what every machine can update atomically. */
struct board {
	_Atomic unsigned long next_batch;
	_Atomic unsigned long end;	/* no run from this one on is wanted */
	_Atomic unsigned long runs;
	struct desk desks[];
};

struct worker {
	const struct subject *subject;
	struct board *board;
	struct desk *desk;
	uint64_t batch;
};

bool share_has(const struct share *share, const struct batch *batch)
{
	return batch->first < share->runs && search_shard_of(batch, share->shards) == share->shard;
}

uint64_t share_count(const struct share *share, uint64_t index)
{
	uint64_t count = 0;

	for (struct batch batch = search_batch(0); batch.first <= index;
	     batch = search_batch(batch.number + 1)) {
		if (share_has(share, &batch))
			count += MIN(batch.runs, index + 1 - batch.first);
	}
	return count;
}

static void show_progress(const struct board *board)
{
	progress("detpmu: %lu runs, %.0f a second; Ctrl-C to stop", board->runs,
		 (double)board->runs * 1e9 / (double)progress_elapsed_ns());
}

static void lower_end(struct board *board, unsigned long index)
{
	unsigned long end = board->end;

	while (index < end && !atomic_compare_exchange_weak(&board->end, &end, index))
		continue;
}

static bool take_run(void *data, uint64_t index, enum strategy strategy, struct run *run)
{
	struct worker *worker = data;
	struct desk *desk = worker->desk;

	if (run->verdict != VERDICT_VOID) {
		desk->tally.runs++;
		worker->board->runs++;
	}
	desk->tally.passed[strategy] += run->verdict == VERDICT_PASS;
	show_progress(worker->board);
	if (run_failed(run)) {
		if (signals_write(desk->legs, (const char *)run->legs.at,
				  run->legs.count * sizeof(struct leg)))
			die("cannot keep a failing schedule: out of memory");
		desk->failure = (struct failure){
			.batch = worker->batch,
			.index = index,
			.strategy = strategy,
			.run = { .verdict = run->verdict, .code = run->code },
		};
		desk->failed = true;
		lower_end(worker->board, index);
	}
	if (subject_is_hopeless(worker->subject))
		lower_end(worker->board, index);
	return index + 1 < worker->board->end && !quit_wanted();
}

static void work(const struct search *search, const struct share *share, struct board *board,
		 struct desk *desk)
{
	struct worker worker = { .subject = search->subject, .board = board, .desk = desk };

	while (!quit_wanted()) {
		struct batch batch = search_batch(board->next_batch++);

		if (batch.first >= board->end)
			break;
		worker.batch = batch.number;
		if (share_has(share, &batch))
			search_run_batch(search, &batch, take_run, &worker);
	}
}

static void start_worker(struct search *search, const struct share *share, struct board *board,
			 struct desk *desk)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		message("cannot start another job: %s; going on with fewer", strerror(errno));
	if (pid) {
		desk->pid = MAX(pid, 0);
		return;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_SUCCESS);
	subject_open(search->subject);
	work(search, share, board, desk);
	desk->tally.executions = search->subject->runs;
	desk->tally.losses = search->subject->losses;
	_exit(EXIT_SUCCESS);
}

/* Returns whether it did its work. */
static bool await_worker(const struct board *board, const struct desk *desk)
{
	int status = 0;

	while (desk->pid && !waitpid(desk->pid, &status, WNOHANG)) {
		if (quit_wanted())
			kill(desk->pid, SIGALRM);
		show_progress(board);
		usleep(WAIT_US);
	}
	if (WIFSIGNALED(status))
		message("a job was killed by signal %d", WTERMSIG(status));
	return !status;
}

static void take_failure(const struct desk *desk, struct failure *failure)
{
	uint64_t skipped;
	size_t size;

	*failure = desk->failure;
	failure->run.legs.at = (struct leg *)file_tail(desk->legs, SIZE_MAX - 1, &size, &skipped);
	failure->run.legs.count = size / sizeof(struct leg);
}

static void add_tally(struct tally *sum, const struct tally *part)
{
	sum->runs += part->runs;
	sum->executions += part->executions;
	losses_add(&sum->losses, &part->losses);
	for (size_t i = 0; i < NR_STRATEGIES; i++)
		sum->passed[i] += part->passed[i];
}

bool crew_search(struct search *search, const struct share *share, uint64_t first,
		 struct tally *tally, struct failure *failure)
{
	size_t size = sizeof(struct board) + share->jobs * sizeof(struct desk);
	struct board *board = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
				   -1, 0);
	struct desk *end, *earliest = NULL;
	bool complete = true;

	if (board == MAP_FAILED)
		die("out of memory");
	end = board->desks + share->jobs;
	board->next_batch = first;
	board->end = MIN(share->runs, ULONG_MAX / 2);
	board->runs = tally->runs;
	for (struct desk *desk = board->desks; desk < end; desk++) {
		desk->legs = file_in_memory();
		if (desk > board->desks && search_batch(board->next_batch).first < board->end)
			start_worker(search, share, board, desk);
	}
	work(search, share, board, board->desks);

	for (struct desk *desk = board->desks; desk < end; desk++) {
		complete &= await_worker(board, desk);
		add_tally(tally, &desk->tally);
		if (desk->failed && (!earliest || desk->failure.index < earliest->failure.index))
			earliest = desk;
	}
	if (earliest)
		take_failure(earliest, failure);
	else if (!complete)
		die("the search is incomplete, since a job failed; try --jobs 1");
	for (struct desk *desk = board->desks; desk < end; desk++)
		close(desk->legs);
	munmap(board, size);
	return earliest;
}
