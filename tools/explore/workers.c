// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "files.h"
#include "progress.h"
#include "quit.h"
#include "util.h"
#include "workers.h"

#define WAIT_US		20000

/* Each worker writes only its own. The slices of its failure are in a file. */
struct slot {
	pid_t pid;
	int slices;
	bool failed;
	struct failure failure;
	struct tally tally;
};

/* In memory that all share. A long is what every machine can update atomically. */
struct job_queue {
	_Atomic unsigned long next_batch;
	/* The bounded ones are taken apart: by the first job, until that search is over. */
	_Atomic unsigned long next_bounded, bounded_over;
	_Atomic unsigned long end;	/* no run from this one on is wanted */
	_Atomic unsigned long runs;
	struct slot slots[];
};

struct worker {
	const struct subject *subject;
	struct job_queue *queue;
	struct slot *slot;
	uint64_t batch;
};

bool shard_has(const struct shard *shard, const struct batch *batch)
{
	return batch->first < shard->runs && search_shard_of(batch, shard->count) == shard->index;
}

uint64_t shard_runs(const struct shard *shard, uint64_t index)
{
	uint64_t count = 0;

	for (struct batch batch = search_batch(0); batch.first <= index;
	     batch = search_batch(batch.number + 1)) {
		if (shard_has(shard, &batch))
			count += MIN(batch.runs, index + 1 - batch.first);
	}
	return count;
}

static void show_progress(const struct job_queue *queue)
{
	progress("detpmu: %lu runs, %.1f a second; Ctrl-C to stop", queue->runs,
		 (double)queue->runs * 1e9 / (double)progress_elapsed_ns());
}

static void lower_end(struct job_queue *queue, unsigned long index)
{
	unsigned long end = queue->end;

	while (index < end && !atomic_compare_exchange_weak(&queue->end, &end, index))
		continue;
}

static bool take_run(void *data, uint64_t index, enum strategy strategy, struct run *run)
{
	struct worker *worker = data;
	struct slot *slot = worker->slot;

	if (run->verdict != VERDICT_VOID) {
		slot->tally.runs++;
		worker->queue->runs++;
	}
	slot->tally.passed[strategy] += run->verdict == VERDICT_PASS;
	show_progress(worker->queue);
	if (run_failed(run)) {
		if (signals_write(slot->slices, (const char *)run->slices.at,
				  run->slices.count * sizeof(struct slice)))
			die("cannot keep a failing schedule: out of memory");
		slot->failure = (struct failure){
			.batch = worker->batch,
			.index = index,
			.strategy = strategy,
			.run = { .verdict = run->verdict, .code = run->code, .mark = run->mark },
		};
		slot->failed = true;
		lower_end(worker->queue, index);
	}
	if (subject_is_hopeless(worker->subject))
		lower_end(worker->queue, index);
	return index + 1 < worker->queue->end && !quit_wanted();
}

static void work(struct search *search, const struct shard *shard, struct job_queue *queue,
		 struct slot *slot)
{
	struct worker worker = { .subject = search->subject, .queue = queue, .slot = slot };

	while (!quit_wanted()) {
		bool may_bound, bounds;
		struct batch batch;

		search->bounded.over |= queue->bounded_over;
		may_bound = slot == queue->slots || search->bounded.over;
		bounds = may_bound && queue->next_bounded < queue->next_batch;
		batch = search_batch(bounds ? queue->next_bounded++ : queue->next_batch++);
		if (batch.first >= queue->end && (bounds || !may_bound))
			break;
		if ((batch.kind == BATCH_BOUNDED) != bounds || batch.first >= queue->end ||
		    !shard_has(shard, &batch))
			continue;
		worker.batch = batch.number;
		search_run_batch(search, &batch, take_run, &worker);
		if (search->bounded.over)
			queue->bounded_over = true;
	}
}

static void start_worker(struct search *search, const struct shard *shard, struct job_queue *queue,
			 struct slot *slot)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		message("cannot start another job: %s; going on with fewer", strerror(errno));
	if (pid) {
		slot->pid = MAX(pid, 0);
		return;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_SUCCESS);
	subject_open(search->subject);
	work(search, shard, queue, slot);
	slot->tally.executions = search->subject->runs;
	slot->tally.losses = search->subject->losses;
	subject_close(search->subject);
	_exit(EXIT_SUCCESS);
}

/* Returns whether it did its work. */
static bool await_worker(const struct job_queue *queue, const struct slot *slot)
{
	int status = 0;

	while (slot->pid && !waitpid(slot->pid, &status, WNOHANG)) {
		if (quit_wanted())
			kill(slot->pid, SIGALRM);
		show_progress(queue);
		usleep(WAIT_US);
	}
	if (WIFSIGNALED(status))
		message("a job was killed by signal %d", WTERMSIG(status));
	return !status;
}

static void take_failure(const struct slot *slot, struct failure *failure)
{
	uint64_t skipped;
	size_t size;

	*failure = slot->failure;
	failure->run.slices.at = (struct slice *)file_tail(slot->slices, SIZE_MAX - 1, &size,
							   &skipped);
	failure->run.slices.count = size / sizeof(struct slice);
}

static void add_tally(struct tally *sum, const struct tally *part)
{
	sum->runs += part->runs;
	sum->executions += part->executions;
	losses_add(&sum->losses, &part->losses);
	for (size_t i = 0; i < NR_STRATEGIES; i++)
		sum->passed[i] += part->passed[i];
}

bool workers_search(struct search *search, const struct shard *shard, uint64_t first,
		 struct tally *tally, struct failure *failure)
{
	size_t size = sizeof(struct job_queue) + shard->jobs * sizeof(struct slot);
	struct job_queue *queue = mmap(NULL, size, PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct slot *end, *earliest = NULL;
	bool complete = true;

	if (queue == MAP_FAILED)
		die("out of memory");
	end = queue->slots + shard->jobs;
	queue->next_batch = first;
	queue->next_bounded = first;
	queue->end = MIN(shard->runs, ULONG_MAX / 2);
	queue->runs = tally->runs;
	for (struct slot *slot = queue->slots; slot < end; slot++) {
		slot->slices = file_in_memory();
		if (slot > queue->slots && search_batch(queue->next_batch).first < queue->end)
			start_worker(search, shard, queue, slot);
	}
	work(search, shard, queue, queue->slots);

	for (struct slot *slot = queue->slots; slot < end; slot++) {
		complete &= await_worker(queue, slot);
		add_tally(tally, &slot->tally);
		if (slot->failed && (!earliest || slot->failure.index < earliest->failure.index))
			earliest = slot;
	}
	if (earliest)
		take_failure(earliest, failure);
	else if (!complete)
		die("the search is incomplete, since a job failed; try --jobs 1");
	for (struct slot *slot = queue->slots; slot < end; slot++)
		close(slot->slices);
	munmap(queue, size);
	return earliest;
}
