// SPDX-License-Identifier: MIT
/*
 * Code that a program writes at run time must be searched before it runs. So a page of it is
 * executable only while it is sealed: searched, patched and read-only. A fetch seals it, and a
 * store undoes that. Where one instruction needs both, the page is open for just that one.
 */
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "format.h"
#include "generated-powerpc.h"
#include "state.h"

/* No instruction stores more, dcbz included. */
#define LONGEST_STORE	128

static struct generated *generated_of(const struct thread *thread)
{
	return &thread->process->space->generated;
}

static unsigned long page_of(unsigned long address)
{
	return address & -(unsigned long)getpagesize();
}

static unsigned long end_of(struct mapping range)
{
	unsigned long last = page_of(ULONG_MAX), end = range.start + range.length;

	return end < range.start || end > last ? last : page_of(end + getpagesize() - 1);
}

static const struct code_range *range_at(const struct generated *code, unsigned long address)
{
	list_for_each(range, &code->ranges) {
		if (range->start <= address && address < range->end)
			return range;
	}
	return NULL;
}

/* The index of the first page that is not below that of @address. */
static size_t index_of(const struct generated *code, unsigned long address)
{
	size_t low = 0, high = code->pages.count;

	address = page_of(address);
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (code->pages.at[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct code_page *page_at(const struct generated *code, unsigned long address)
{
	size_t index = index_of(code, address);

	if (index == code->pages.count || code->pages.at[index].address != page_of(address))
		return NULL;
	return &code->pages.at[index];
}

static void remove_page(struct generated *code, struct code_page *page)
{
	code->nr_open -= page->open;
	memmove(page, page + 1, (list_last(&code->pages) - page) * sizeof(*page));
	code->pages.count--;
}

/* Returns false if it has not been done, as where the thread can make no call. */
static bool protect(struct thread *thread, unsigned long start, unsigned long end, int protection)
{
	const unsigned long args[6] = { start, end - start, protection };
	bool signalled = thread->wait.signalled;
	long result = sched_call_through(thread, SYS_mprotect, args, 0);

	thread->wait.signalled = signalled;
	/* ENOMEM also stands for memory that has gone, as by MADV_DONTFORK. */
	if (result == -ENOMEM && sched_read(thread, start, &(char){ 0 }, 1))
		return true;
	if (result && result != -ESRCH)
		sched_end(thread->sched, DETPMU_FAILED,
			  "cannot seal the code that thread %u has generated: %s%s", thread->id,
			  strerror((int)-result),
			  result == -ENOMEM ? "; raise vm.max_map_count" : "");
	return !result;
}

/* The module reads the code that it steps. */
static int protection_of(const struct code_range *range, const struct code_page *page)
{
	int protection = range->protection | PROT_READ;

	if (!page)
		return protection & ~PROT_EXEC;
	return page->open ? protection : protection & ~PROT_WRITE;
}

/* As @page says, or with NULL as one that is not sealed. */
static bool protect_page(struct thread *thread, unsigned long address, const struct code_page *page)
{
	return protect(thread, address, address + getpagesize(),
		       protection_of(range_at(generated_of(thread), address), page));
}

/* A fault would cost a sequence its reservation, so the pages of one are sealed together. */
static void seal(struct thread *thread, unsigned long address)
{
	struct generated *code = generated_of(thread);
	struct code_page page = { .spills = true };

	for (address = page_of(address);
	     page.spills && range_at(code, address) && !page_at(code, address);
	     address += getpagesize()) {
		unsigned long end = address + getpagesize();
		size_t index = index_of(code, address);

		page = (struct code_page){
			.address = address,
			.patched = sched_patch_generated(thread, address, end),
			.spills = sched_sequence_spills(thread, end),
			.open = sched_is_awaited(thread, address, end),
		};
		if (!protect_page(thread, address, &page) ||
		    !sched_append(thread->sched, &code->pages, page))
			return;
		memmove(code->pages.at + index + 1, code->pages.at + index,
			(code->pages.count - 1 - index) * sizeof(page));
		code->pages.at[index] = page;
		code->nr_open += page.open;
	}
}

static bool unseal(struct thread *thread, struct code_page *page)
{
	struct generated *code = generated_of(thread);

	do {
		unsigned long address = page->address;

		if (!protect_page(thread, address, NULL))
			return false;
		if (page->patched)
			sched_unpatch_generated(thread, address, address + getpagesize());
		remove_page(code, page);
		page = page_at(code, address - getpagesize());
	} while (page && page->spills);
	return true;
}

void sched_unseal(struct thread *thread, unsigned long start, unsigned long end)
{
	struct generated *code = generated_of(thread);
	size_t index;

	while ((index = index_of(code, start)) < code->pages.count &&
	       code->pages.at[index].address < end && unseal(thread, &code->pages.at[index]))
		;
}

static void open_page(struct thread *thread, struct code_page *page)
{
	if (!page || page->open)
		return;
	page->open = true;
	generated_of(thread)->nr_open++;
	protect_page(thread, page->address, page);
}

static void close_pages(struct thread *thread)
{
	struct generated *code = generated_of(thread);
	size_t index = 0;

	while (code->nr_open && index < code->pages.count) {
		if (!code->pages.at[index].open)
			index++;
		else if (unseal(thread, &code->pages.at[index]))
			index = 0;
		else
			return;
	}
}

/* Whether the thread's next instruction could not run if @page were unsealed. */
static bool runs_from(const struct thread *thread, const struct code_page *page)
{
	const struct generated *code = generated_of(thread);
	const struct code_page *own = page_at(code, thread->state->regs.pc);

	while (own && own != page && own->spills)
		own = page_at(code, own->address + getpagesize());
	return own == page;
}

/* Linux writes a signal's frame to a stack at any time, so a trampoline's page is left alone. */
static bool is_on_stack(const struct thread *thread, const struct code_range *range,
			unsigned long address)
{
	unsigned long pointer = thread->state->regs.r[STACK_POINTER];

	return range->start <= pointer && page_of(pointer) <= address && pointer < range->end;
}

bool sched_generated_fault(struct thread *thread)
{
	const struct detpmu_state *state = thread->state;
	struct generated *code = generated_of(thread);
	unsigned long address = state->u.signal.address;
	const struct code_range *range = range_at(code, address);
	struct code_page *page = page_at(code, address);

	if (!range || state->u.signal.number != SIGSEGV || state->u.signal.code != SEGV_ACCERR ||
	    (page && (page->open || !(range->protection & PROT_WRITE))))
		return false;
	if (!page && is_on_stack(thread, range, address)) {
		sched_release_generated(thread, (struct mapping){ page_of(address), 1 });
	} else if (!page) {
		/* If the fault was a store's, it comes again, and is then the program's own. */
		seal(thread, address);
	} else if (runs_from(thread, page)) {
		unsigned long end = MIN(address + LONGEST_STORE, page->address + getpagesize());

		open_page(thread, page);
		sched_unpatch_generated(thread, address & ~3UL, end);
	} else {
		unseal(thread, page);
	}
	code->just_opened = true;
	return true;
}

bool sched_generated_run(struct thread *thread)
{
	struct generated *code = generated_of(thread);
	unsigned long pc = thread->state->regs.pc;

	if (!code->ranges.count)
		return false;
	if (!code->just_opened)
		close_pages(thread);
	code->just_opened = false;
	/* It is to make a call from there, which may write there too. */
	if (thread->in_call && !thread->skips && range_at(code, pc) && !page_at(code, pc)) {
		seal(thread, pc);
		for (struct code_page *page = page_at(code, pc); page;
		     page = page->spills ? page_at(code, page->address + getpagesize()) : NULL)
			open_page(thread, page);
	}
	return code->nr_open;
}

bool sched_add_generated(struct thread *thread, struct code_range range)
{
	if (!sched_traps_sites(&thread->sched->setting) || !thread->process->space->call_site)
		return false;
	sched_forget_generated(thread, (struct mapping){ range.start, range.end - range.start });
	if (!sched_append(thread->sched, &generated_of(thread)->ranges, range))
		return true;
	if (!thread->sched->intercepts) {
		sched_intercept_calls(thread->sched);
		sched_catch(thread->sched, SYS_munmap);
		sched_catch(thread->sched, SYS_mremap);
	}
	protect(thread, range.start, range.end, protection_of(&range, NULL));
	return true;
}

bool sched_has_generated(struct thread *thread, struct mapping range)
{
	unsigned long end = end_of(range);

	list_for_each(known, &generated_of(thread)->ranges) {
		if (known->start < end && range.start < known->end)
			return true;
	}
	return false;
}

static void keep_part(struct thread *thread, struct code_range part)
{
	if (part.start < part.end)
		(void)sched_append(thread->sched, &generated_of(thread)->ranges, part);
}

void sched_forget_generated(struct thread *thread, struct mapping range)
{
	struct generated *code = generated_of(thread);
	unsigned long end = end_of(range);
	size_t index = index_of(code, range.start);

	while (index < code->pages.count && code->pages.at[index].address < end)
		remove_page(code, &code->pages.at[index]);
	for (size_t i = code->ranges.count; i--;) {
		struct code_range old = code->ranges.at[i];

		if (old.start >= end || old.end <= range.start)
			continue;
		code->ranges.at[i] = *list_last(&code->ranges);
		code->ranges.count--;
		keep_part(thread, (struct code_range){ old.start, range.start, old.protection });
		keep_part(thread, (struct code_range){ end, old.end, old.protection });
	}
}

void sched_release_generated(struct thread *thread, struct mapping range)
{
	unsigned long end;

	range.length += range.start - page_of(range.start);
	range.start = page_of(range.start);
	end = end_of(range);
	sched_unseal(thread, range.start, end);
	list_for_each(known, &generated_of(thread)->ranges) {
		if (known->start < end && range.start < known->end &&
		    !protect(thread, MAX(known->start, range.start), MIN(known->end, end),
			     known->protection))
			return;
	}
	sched_forget_generated(thread, range);
}

/* The program may have copied patches to pages that are not sealed. */
void sched_unpin_generated(struct thread *thread)
{
	list_for_each(range, &generated_of(thread)->ranges)
		sched_unpatch_generated(thread, range->start, range->end);
	sched_release_generated(thread, (struct mapping){ 0, ULONG_MAX });
}

void sched_show_generated(struct thread *thread, bool as_mapped)
{
	const struct generated *code = generated_of(thread);

	list_for_each(range, &code->ranges)
		protect(thread, range->start, range->end,
			as_mapped ? range->protection : protection_of(range, NULL));
	list_for_each(page, &code->pages) {
		if (!as_mapped)
			protect_page(thread, page->address, page);
	}
}
