// SPDX-License-Identifier: MIT
/*
 * What a replay has exchanged with the outside, so that it can be taken again. A replay does
 * the same things in the same order each time, so the journal is one sequence of records.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "errors.h"
#include "state.h"

#define MAX_BYTES	(256UL << 20)

enum kind {
	RECORD_RESULT,
	RECORD_MEMORY,		/* that the call before it wrote */
	RECORD_SWITCH,		/* with its note, if any, after it */
};

/* Followed by @length bytes, and padding. */
struct record {
	uint32_t kind;
	uint32_t length;
	uint64_t address;
};

struct result {
	uint32_t thread;
	bool signalled;
	uint64_t count;
	long value;
};

/* One that the program is given, and may use as a file. */
struct given_file {
	int fd;
	bool writable;
	off_t offset;
	struct timespec changed;
};

/* A forked process shares this. Only the attempt that has got furthest adds to it. */
struct log {
	char records[MAX_BYTES];
	atomic_size_t length;
	const char *obstacle;
};

struct detpmu_journal {
	uint32_t flags;
	bool begun;
	DECLARE_LIST(struct given_file, files);

	struct log *log;
	size_t next;		/* the first record that this attempt has yet to come to */
	bool is_new;		/* no earlier attempt has made the call in hand */
};

int detpmu_journal_open(uint32_t flags, struct detpmu_journal **journal)
{
	struct log *log;

	if (is_null(journal))
		return -EINVAL;
	if (flags & ~DETPMU_JOURNAL_SWITCHES)
		return misuse("a journal's flags have a bit that is no DETPMU_JOURNAL_*");
	*journal = calloc(1, sizeof(**journal));
	if (!*journal)
		return -ENOMEM;
	log = mmap(NULL, sizeof(*log), PROT_READ | PROT_WRITE,
		   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	(*journal)->flags = flags;
	(*journal)->log = log == MAP_FAILED ? NULL : log;
	return 0;
}

void detpmu_journal_close(struct detpmu_journal *journal)
{
	if (!journal)
		return;
	free(journal->files.at);
	if (journal->log)
		munmap(journal->log, sizeof(*journal->log));
	free(journal);
}

static bool was_written(const struct given_file *file)
{
	struct stat status;

	return file->writable &&
	       (fstat(file->fd, &status) || status.st_ctim.tv_sec != file->changed.tv_sec ||
		status.st_ctim.tv_nsec != file->changed.tv_nsec ||
		lseek(file->fd, 0, SEEK_CUR) != file->offset);
}

const char *detpmu_journal_obstacle(const struct detpmu_journal *journal)
{
	if (is_null(journal))
		return "there is no journal";
	list_for_each(file, &journal->files) {
		if (was_written(file))
			return "the program has written to a file that it was given open";
	}
	return journal->log ? journal->log->obstacle : "there was no room for its input and output";
}

bool sched_has_journal(const struct detpmu_sched *sched)
{
	return sched->config.journal;
}

void sched_note_obstacle(struct detpmu_sched *sched, const char *why)
{
	struct detpmu_journal *journal = sched->config.journal;

	if (journal && journal->log && !journal->log->obstacle)
		journal->log->obstacle = why;
}

static void note_file(struct detpmu_sched *sched, const struct detpmu_file *file)
{
	int stdio = sched_stdio(sched, file), fd = sched_given_fd(sched, file->fd);
	struct stat status;

	if ((stdio >= 0 && sched->setting.stdio[stdio] != DETPMU_STDIO_FILE) ||
	    fstat(fd, &status) || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		return;
	sched_append(sched, &sched->config.journal->files, ((struct given_file){
		.fd = fd,
		.writable = (file->flags & O_ACCMODE) != O_RDONLY,
		.offset = lseek(fd, 0, SEEK_CUR),
		.changed = status.st_ctim,
	}));
}

void sched_journal_begin(struct detpmu_sched *sched)
{
	struct detpmu_journal *journal = sched->config.journal;

	if (!journal)
		return;
	list_for_each(file, &journal->files)
		lseek(file->fd, file->offset, SEEK_SET);
	/* With the inputs, each attempt has copies of its own. */
	if (!journal->begun && !sched_has_inputs(sched)) {
		list_for_each(file, &sched->inherited)
			note_file(sched, file);
	}
	journal->begun = true;
	journal->next = 0;
}

static size_t size_of(size_t length)
{
	return sizeof(struct record) + roundup(length, sizeof(uint64_t));
}

/* Returns where its @length bytes go, or NULL. */
static void *append(struct detpmu_sched *sched, enum kind kind, uint64_t address, size_t length)
{
	struct detpmu_journal *journal = sched->config.journal;
	struct log *log = journal->log;
	struct record *record;
	size_t end;

	if (!log || log->obstacle)
		return NULL;
	end = log->length + size_of(MIN(length, MAX_BYTES));
	if (end > MAX_BYTES) {
		sched_note_obstacle(sched, "its input and output were too much to keep");
		return NULL;
	}
	record = (struct record *)(log->records + log->length);
	*record = (struct record){ kind, length, address };
	log->length = end;
	journal->next = end;
	return record + 1;
}

bool sched_is_repeating(const struct detpmu_sched *sched)
{
	const struct detpmu_journal *journal = sched->config.journal;

	return journal && journal->log && journal->next < journal->log->length;
}

/* The next record, if it is of that kind. */
static const struct record *take(struct detpmu_sched *sched, enum kind kind)
{
	struct detpmu_journal *journal = sched->config.journal;
	const struct record *record;

	if (!sched_is_repeating(sched))
		return NULL;
	record = (const struct record *)(journal->log->records + journal->next);
	if (record->kind != kind)
		return NULL;
	journal->next += size_of(record->length);
	return record;
}

static void go_astray(struct detpmu_sched *sched)
{
	sched_end(sched, DETPMU_FAILED,
		  "the program does not do what it did in the attempt before, so something outside it varies");
}

bool sched_recall(struct thread *thread, long *result)
{
	struct detpmu_sched *sched = thread->sched;
	const struct record *record;
	const struct result *earlier;

	if (!sched->config.journal)
		return false;
	sched->config.journal->is_new = !sched_is_repeating(sched);
	if (sched->config.journal->is_new)
		return false;

	record = take(sched, RECORD_RESULT);
	earlier = record ? (const struct result *)(record + 1) : NULL;
	if (!earlier || earlier->thread != thread->id || earlier->count != thread->info.count) {
		go_astray(sched);
		*result = -EIO;
		return true;
	}
	/* It has moved nothing, and only making it again brings the signal. */
	if (earlier->value < 0 && earlier->signalled)
		return false;
	*result = earlier->value;
	thread->wait.signalled = false;
	while ((record = take(sched, RECORD_MEMORY)))
		sched_write(thread, record->address, record + 1, record->length);
	return true;
}

static bool is_noting(const struct detpmu_sched *sched)
{
	return sched->config.journal && sched->config.journal->is_new;
}

void sched_note_result(struct thread *thread, long result)
{
	struct detpmu_sched *sched = thread->sched;
	struct result *noted;

	if (!is_noting(sched))
		return;
	noted = append(sched, RECORD_RESULT, 0, sizeof(*noted));
	if (noted)
		*noted = (struct result){ thread->id, thread->wait.signalled, thread->info.count,
					  result };
}

void sched_note_memory(struct thread *thread, unsigned long address, size_t length)
{
	struct detpmu_sched *sched = thread->sched;
	void *bytes;

	if (!is_noting(sched) || !address)
		return;
	bytes = append(sched, RECORD_MEMORY, address, length);
	if (bytes && sched_read(thread, address, bytes, length))
		sched_note_obstacle(sched, "some of its input could not be kept");
}

void sched_note_buffers(struct thread *thread, const struct buffers *buffers, uint64_t length)
{
	/* An epoll keeps state of its own, which only the real input would change. */
	if (length && thread->sched->open_epolls)
		sched_note_obstacle(thread->sched, "the program awaits its input with epoll");
	for (uint64_t done = 0; done < length;) {
		struct iovec piece = sched_buffers_at(buffers, done);
		size_t part = MIN(piece.iov_len, length - done);

		if (!part)
			return;
		sched_note_memory(thread, (unsigned long)piece.iov_base, part);
		done += part;
	}
}

bool sched_keeps_switches(const struct detpmu_sched *sched)
{
	return sched->config.journal && (sched->config.journal->flags & DETPMU_JOURNAL_SWITCHES);
}

bool sched_recall_switch(struct detpmu_sched *sched)
{
	const struct record *record;

	if (!sched_keeps_switches(sched) || !sched_is_repeating(sched))
		return false;
	record = take(sched, RECORD_SWITCH);
	if (!record) {
		go_astray(sched);
		return true;
	}
	memcpy(&sched->expected, record + 1, sizeof(sched->expected));
	if (sched->expected.note)
		sched->expected.note = (const char *)(record + 1) + sizeof(sched->expected);
	return true;
}

void sched_note_switch(struct detpmu_sched *sched)
{
	const struct detpmu_switch *change = &sched->expected;
	size_t length = change->note ? strlen(change->note) + 1 : 0;
	char *bytes;

	if (!sched_keeps_switches(sched))
		return;
	bytes = append(sched, RECORD_SWITCH, 0, sizeof(*change) + length);
	if (bytes)
		memcpy(mempcpy(bytes, change, sizeof(*change)), change->note ?: "", length);
}
