// SPDX-License-Identifier: MIT
/*
 * A processor may lose a reservation at any time, and the retry would change the count. So
 * the load of each atomic sequence is replaced by a marker, and the module does the sequence.
 */
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format.h"
#include "generated-powerpc.h"
#include "sites.h"
#include "sites-powerpc.h"

/* These are in words. The first is as the module has it. */
#define LONGEST_SEQUENCE	16
#define CHUNK			16384
/* Markers that are no further apart are written together. No whole page lies between. */
#define NEAR			512

#define TARGET_FIELD		0x03e00000U
#define ADDRESS_FIELDS		0x001ff800U
#define INDEX_FIELD		0x0000f800U
#define LOAD_MASK		(~(DETPMU_PPC_KEPT | TARGET_FIELD))
#define X_FORM(opcode)		(31U << 26 | (opcode) << 1)

/* A 32-bit MMU runs any page that it has loaded, so only read-only code is searched there. */
#define SEALS_PAGES		(sizeof(long) == 8)

enum rewriting {
	REMOVES = 0,
	SETS = 1 << 0,
	GENERATED = 1 << 1,	/* the traps of sites as well */
};

static const struct {
	uint32_t load, store;
} sizes[] = {
	{ X_FORM(20), X_FORM(150) | 1 },	/* lwarx, stwcx. */
#ifdef __powerpc64__
	{ X_FORM(52), X_FORM(694) | 1 },	/* lbarx, stbcx. */
	{ X_FORM(116), X_FORM(726) | 1 },	/* lharx, sthcx. */
	{ X_FORM(84), X_FORM(214) | 1 },	/* ldarx, stdcx. */
	{ X_FORM(276), X_FORM(182) | 1 },	/* lqarx, stqcx. */
#endif
};

/* The conditional store that goes with @load, less its source; or zero if that is no such load. */
static uint32_t store_for(uint32_t load)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		if ((load & ~(TARGET_FIELD | ADDRESS_FIELDS | 1)) == sizes[i].load)
			return sizes[i].store | (load & ADDRESS_FIELDS);
	}
	return 0;
}

/* Whether the first of @count words is a load, marked or not, that runs into its store. */
static bool begins_sequence(const uint32_t *words, size_t count)
{
	uint32_t store = store_for(detpmu_ppc_unmark(*words));

	for (size_t i = 1; store && i < MIN(count, 1 + LONGEST_SEQUENCE); i++) {
		/* A compiler may have the same address in two registers. */
		if (!((words[i] ^ store) & ~(TARGET_FIELD | INDEX_FIELD)))
			return true;
		if (store_for(detpmu_ppc_unmark(words[i])) ||
		    !sched_falls_through((const uint8_t *)&words[i], sizeof(*words)))
			break;
	}
	return false;
}

/* Generated code has no sections to tell it from data, but it must run into a branch. */
static bool runs_on(const uint32_t *words, size_t count)
{
	for (size_t i = 1; i < MIN(count, 1 + LONGEST_SEQUENCE); i++) {
		if (!sched_falls_through((const uint8_t *)&words[i], sizeof(*words)))
			return words[i] >> 26;
	}
	return true;
}

/* Most of the time goes here, so it is written for the compiler to vectorise. */
static bool block_has(const uint32_t *words, uint32_t mask, uint32_t value)
{
	uint32_t found = 0;

#pragma GCC unroll 16
	for (size_t i = 0; i < BLOCK; i++)
		found |= -(uint32_t)((words[i] & mask) == value);
	return found;
}

static void note_marked(struct space *space, unsigned long start, unsigned long end)
{
	struct mapping *last = &space->marked[ARRAY_SIZE(space->marked) - 1];

	for (size_t i = 0; i < space->nr_marked; i++) {
		if (space->marked[i].start <= start &&
		    end - space->marked[i].start <= space->marked[i].length)
			return;
	}
	if (space->nr_marked == ARRAY_SIZE(space->marked)) {
		end = MAX(end, last->start + last->length);
		start = MIN(start, last->start);
		space->nr_marked--;
	}
	space->marked[space->nr_marked++] = (struct mapping){ start, end - start };
}

static bool may_have_markers(const struct space *space, struct mapping range)
{
	for (size_t i = 0; i < space->nr_marked; i++) {
		if (space->marked[i].start - range.start < range.length ||
		    range.start - space->marked[i].start < space->marked[i].length)
			return true;
	}
	return false;
}

static void write_back(struct thread *thread, unsigned long address, const uint32_t *words,
		       size_t first, size_t end)
{
	if (end)
		detpmu_thread_patch(sched_handle(thread), address + first * sizeof(*words),
				    words + first, (end - first) * sizeof(*words));
}

static bool block_needs(const uint32_t *words, enum rewriting how)
{
	if (how & SETS)
		return block_has(words, LOAD_MASK, DETPMU_PPC_LWARX) ||
		       ((how & GENERATED) && sched_block_has_site(words));
	return block_has(words, DETPMU_PPC_MARKER_MASK, DETPMU_PPC_MARKER) ||
	       ((how & GENERATED) && block_has(words, SITE_TRAP_MASK, SITE_TRAP));
}

/* What is to stand in place of the first of @count words. */
static uint32_t replacement(const uint32_t *words, size_t count, enum rewriting how)
{
	uint32_t word = *words;

	if ((word & LOAD_MASK) == DETPMU_PPC_LWARX)
		return (how & SETS) && begins_sequence(words, count) ? detpmu_ppc_mark(word) : word;
	if (detpmu_ppc_unmark(word) != word)
		return !(how & SETS) && begins_sequence(words, count) ? detpmu_ppc_unmark(word) :
									word;
	if (how & GENERATED)
		word = how & SETS ? sched_site_to_trap(word) : sched_trap_to_site(word);
	return word != *words && runs_on(words, count) ? word : *words;
}

/* Rewrite @count words at @address. Returns whether any has changed. */
static bool rewrite_chunk(struct thread *thread, unsigned long address, size_t count,
			  enum rewriting how)
{
	uint32_t words[CHUNK + BLOCK];
	ssize_t length = detpmu_thread_read(sched_handle(thread), address, words,
					    (count + LONGEST_SEQUENCE) * sizeof(*words));
	size_t known = MAX(length, 0) / sizeof(*words), first = 0, end = 0;

	count = MIN(count, known);
	memset(words + known, 0, (roundup(known, BLOCK) - known) * sizeof(*words));
	for (size_t block = 0; block < count; block += BLOCK) {
		if (!block_needs(words + block, how))
			continue;
		for (size_t i = block; i < MIN(block + BLOCK, count); i++) {
			uint32_t word = replacement(words + i, known - i, how);

			if (word == words[i])
				continue;
			words[i] = word;
			if (!end || i - end > NEAR) {
				write_back(thread, address, words, first, end);
				first = i;
			}
			end = i + 1;
		}
	}
	write_back(thread, address, words, first, end);
	return end;
}

static bool rewrite(struct thread *thread, unsigned long start, unsigned long end,
		    enum rewriting how)
{
	const unsigned long size = sizeof(uint32_t);
	bool any = false;

	for (unsigned long at = roundup(start, size); at < end; at += CHUNK * size)
		any |= rewrite_chunk(thread, at, MIN(howmany(end - at, size), CHUNK), how);
	return any;
}

static void mark(struct thread *thread, unsigned long start, unsigned long end, enum rewriting how)
{
	if (rewrite(thread, start, end, how))
		note_marked(sched_process(thread)->space, start, end);
}

bool sched_patch_generated(struct thread *thread, unsigned long start, unsigned long end)
{
	return rewrite(thread, start, end, GENERATED | SETS);
}

void sched_unpatch_generated(struct thread *thread, unsigned long start, unsigned long end)
{
	rewrite(thread, start, end, GENERATED | REMOVES);
}

bool sched_sequence_spills(struct thread *thread, unsigned long end)
{
	uint32_t words[LONGEST_SEQUENCE];

	if (sched_read(thread, end - sizeof(words), words, sizeof(words)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (store_for(detpmu_ppc_unmark(words[i])))
			return true;
	}
	return false;
}

/* The section headers of the ELF file at @path, for the caller to free. Returns their number. */
static size_t read_sections(const char *path, Elf_Shdr **sections)
{
	size_t size = 0;
	struct stat status;
	Elf_Ehdr header;
	int fd;

	*sections = NULL;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	if (pread(fd, &header, sizeof(header), 0) == sizeof(header) && header.e_shnum &&
	    !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_shentsize == sizeof(**sections)) {
		size = header.e_shnum * sizeof(**sections);
		*sections = malloc(size);
	}
	if (!*sections || pread(fd, *sections, size, (off_t)header.e_shoff) != (ssize_t)size)
		size = 0;
	close(fd);
	return size / sizeof(**sections);
}

/*
 * From @start to @end is the file @name, from @offset on. Constants share a segment with the
 * code, and must stay as they are even if they look like it. The sections tell which is which.
 */
static void mark_file(struct thread *thread, unsigned long start, unsigned long end,
		      const char *name, uint64_t offset, enum rewriting how)
{
	pid_t tid = detpmu_thread_state(sched_handle(thread))->tid;
	char path[PATH_MAX + 32];
	bool has_code = false;
	Elf_Shdr *sections;
	size_t count;

	snprintf(path, sizeof(path), "/proc/%d/root%s", tid, name);
	count = read_sections(path, &sections);
	for (size_t i = 0; i < count; i++) {
		uint64_t from = MAX(sections[i].sh_offset, offset);
		uint64_t to = MIN((uint64_t)sections[i].sh_offset + sections[i].sh_size,
				  offset + (end - start));

		if (!(sections[i].sh_flags & SHF_EXECINSTR) || from >= to)
			continue;
		mark(thread, start + (from - offset), start + (to - offset), how);
		has_code = true;
	}
	if (!count || (!has_code && (how & GENERATED)))
		mark(thread, start, end, how);
	free(sections);
}

/* Take a line of /proc/PID/maps. Returns false if it lies beyond @limit. */
static bool visit_mapping(struct thread *thread, char *line, unsigned long from,
			  unsigned long limit, enum rewriting how)
{
	unsigned long start = strtoul(line, &line, 16), end = strtoul(line + 1, &line, 16);
	int protection = PROT_EXEC | (line[1] == 'r' ? PROT_READ : 0) |
			 (line[2] == 'w' ? PROT_WRITE : 0);
	uint64_t offset;
	char *name;

	from = MAX(from, start);
	end = MIN(end, limit);
	if (from >= end || strncmp(line + 3, "xp ", 3) != 0)
		return start < limit;
	offset = strtoull(line + 6, &line, 16) + (from - start);
	line[strcspn(line, "\n")] = '\0';
	name = strchr(line, '/');
	if (!name && (strstr(line, "[vdso]") || strstr(line, "[stack]")))
		return end < limit;

	if (SEALS_PAGES && (how & SETS) && ((how & GENERATED) || (protection & PROT_WRITE)) &&
	    sched_add_generated(thread, (struct code_range){ from, end, protection }))
		return end < limit;
	/* Stepping does every sequence in the module as it is. */
	if ((protection & PROT_WRITE) ||
	    (how == SETS && sched_state(thread)->backend == DETPMU_BACKEND_STEP))
		return end < limit;
	if (!(how & SETS))
		rewrite(thread, from, end, how);
	else if (name)
		mark_file(thread, from, end, name, offset, how);
	else
		mark(thread, from, end, how);
	return end < limit;
}

static void visit_code(struct thread *thread, struct mapping range, enum rewriting how)
{
	pid_t tid = detpmu_thread_state(sched_handle(thread))->tid;
	unsigned long page = getpagesize(), limit = ULONG_MAX;
	char path[32], *line = NULL;
	size_t size = 0;
	FILE *maps;

	if (range.length < ULONG_MAX - page - range.start)
		limit = roundup(range.start + range.length, page);
	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	maps = fopen(path, "re");
	if (!maps)
		return;
	while (getline(&line, &size, maps) > 0 &&
	       visit_mapping(thread, line, range.start, limit, how))
		;
	free(line);
	fclose(maps);
}

void sched_set_markers(struct thread *thread, struct mapping range)
{
	visit_code(thread, range, SETS);
}

void sched_adopt_generated(struct thread *thread, struct mapping range)
{
	bool traps = sched_traps_sites(sched_setting(sched_of(thread)));

	visit_code(thread, range, traps ? GENERATED | SETS : SETS);
}

void sched_remove_markers(struct thread *thread, struct mapping range)
{
	if (may_have_markers(sched_process(thread)->space, range))
		visit_code(thread, range, SEALS_PAGES ? REMOVES : GENERATED | REMOVES);
}
