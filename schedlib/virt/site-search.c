// SPDX-License-Identifier: MIT
/*
 * Finding the sites in a file. Bytes that look like one may be an operand, or a table. They count
 * only as an instruction of a known function, all of which decodes from its start to its end; or
 * of code that such a function calls, up to its first jump.
 */
#include <string.h>
#include <sys/param.h>

#include "sites.h"

struct candidate {
	unsigned long address;
	unsigned long boundary;		/* the nearest below it of a function or a section */
	bool settled;
};

struct search {
	const struct elf *elf;
	struct object *object;
	DECLARE_LIST(struct candidate, candidates);
	unsigned long doubts_from, doubts_to;
	bool identity, failed;
};

static void scan(struct search *search, unsigned long address, uint64_t size)
{
	const uint8_t *code = sched_elf_loaded_at(search->elf, address, size), *at = code;

	while (at && (at = sched_next_candidate(at, code + size, search->identity)))
		search->failed |= !list_try_add(&search->candidates,
						{ address + (at++ - code), address, false });
}

/* Constants can share a segment with the code. The sections tell which is which. */
static void scan_code(struct search *search)
{
	const struct elf *elf = search->elf;

	for (size_t i = 0; i < elf->nr_sections; i++) {
		if (elf->sections[i].sh_flags & SHF_EXECINSTR)
			scan(search, elf->sections[i].sh_addr, elf->sections[i].sh_size);
	}
	for (size_t i = 0; !elf->nr_sections && i < elf->header->e_phnum; i++) {
		if (elf->segments[i].p_type == PT_LOAD && (elf->segments[i].p_flags & PF_X))
			scan(search, elf->segments[i].p_vaddr, elf->segments[i].p_filesz);
	}
}

static int compare_candidates(const void *a, const void *b)
{
	return COMPARE(((const struct candidate *)a)->address,
		       ((const struct candidate *)b)->address);
}

static int compare_sites(const void *a, const void *b)
{
	return COMPARE(((const struct site *)a)->address, ((const struct site *)b)->address);
}

/* Returns the first candidate from @address on. */
static struct candidate *note_boundary(struct search *search, unsigned long address)
{
	struct candidate *all = search->candidates.at;
	size_t low = 0, high = search->candidates.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (all[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < search->candidates.count)
		all[low].boundary = MAX(all[low].boundary, address);
	return all + low;
}

static void add_site(struct search *search, unsigned long address, const uint8_t *code,
		     size_t length)
{
	struct site site = { address, code - search->elf->bytes, length, { 0 } };

	memcpy(site.code, code, length);
	list_for_each(known, &search->object->sites) {
		if (known->address == address)
			return;
	}
	search->failed |= !list_try_add(&search->object->sites, site);
}

/* Returns false if the function does not decode. Only with a site does it matter how it ends. */
static bool take_sites(struct search *search, unsigned long start, unsigned long end,
		       const struct candidate *next, const struct candidate *last)
{
	const uint8_t *code = sched_elf_loaded_at(search->elf, start, end - start);
	size_t before = search->object->sites.count, length;
	bool found = false;

	for (; code && start < end && (found || next < last); start += length, code += length) {
		length = sched_instruction_length(code, end - start);
		if (!length) {
			search->object->sites.count = before;
			return false;
		}
		for (; next < last && next->address < start + length; next++) {
			if (!sched_is_site(code, length, search->identity))
				continue;
			add_site(search, start, code, length);
			found = true;
		}
	}
	return code;
}

static void visit_function(void *data, unsigned long start, unsigned long end)
{
	struct search *search = data;
	struct candidate *first = note_boundary(search, start), *last = note_boundary(search, end);

	while (first < last && first->settled)
		first++;
	if (first >= last || !take_sites(search, start, end, first, last))
		return;
	for (; first < last; first++)
		first->settled = true;
}

static void settle_candidates(struct search *search)
{
	const struct function_walk walk = { search->elf, visit_function, search };

	list_for_each(candidate, &search->candidates) {
		if (!candidate->settled)
			sched_visit_function(&walk, candidate->address);
		if (!candidate->settled) {
			sched_walk_functions(&walk);
			return;
		}
	}
}

/* Whether what lies between @from and @address reads as code that runs into a site there. */
static bool runs_into_site(const struct elf *elf, unsigned long from, unsigned long address)
{
	const uint8_t *code = sched_elf_loaded_at(elf, from, address - from + 1);
	size_t length = 0;

	for (; code && from <= address; from += length) {
		code += length;
		length = sched_instruction_length(code, elf->bytes + elf->size - code);
		if (!length)
			return false;
	}
	return code && sched_is_site(code, length, false);
}

/* Returns the first candidate that looks like a site and is in no known function, or zero. */
static unsigned long find_doubts(struct search *search)
{
	unsigned long boundary = 0, first = 0;

	list_for_each(candidate, &search->candidates) {
		boundary = MAX(boundary, candidate->boundary);
		if (candidate->settled ||
		    !runs_into_site(search->elf, boundary, candidate->address))
			continue;
		if (!first)
			search->doubts_from = boundary;
		first = first ?: candidate->address;
		search->doubts_to = candidate->address;
	}
	return first;
}

/* Where the code that runs straight on from @address ends. */
static unsigned long end_of_run(const struct elf *elf, unsigned long address)
{
	const uint8_t *code = sched_elf_loaded_at(elf, address, 1);
	size_t length;

	while (code && (length = sched_instruction_length(code, elf->bytes + elf->size - code)) &&
	       sched_falls_through(code, length)) {
		code += length;
		address += length;
	}
	return address;
}

/* OpenSSL's assembly for PowerPC, for one, has no unwind tables. */
static void visit_callees(void *data, unsigned long start, unsigned long end)
{
	struct search *search = data;
	const uint8_t *code = sched_elf_loaded_at(search->elf, start, end - start);
	size_t length;

	for (; code && (length = sched_instruction_length(code, end - start)); code += length) {
		unsigned long target = sched_call_target(code, length, start);

		if (target && target >= search->doubts_from && target <= search->doubts_to)
			visit_function(search, target, end_of_run(search->elf, target));
		start += length;
	}
}

bool sched_search_sites(const struct elf *elf, bool identity, struct object *object)
{
	struct search search = { .elf = elf, .object = object, .identity = identity };

	scan_code(&search);
	list_sort(&search.candidates, compare_candidates);
	settle_candidates(&search);
	if (find_doubts(&search)) {
		sched_walk_functions(&(struct function_walk){ elf, visit_callees, &search });
		object->doubtful = find_doubts(&search);
	}
	list_sort(&object->sites, compare_sites);
	list_free(&search.candidates);
	return !search.failed;
}
