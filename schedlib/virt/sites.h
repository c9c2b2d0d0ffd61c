/* SPDX-License-Identifier: MIT */
/* Finding the sites in a program, and trapping them. */
#ifndef SCHED_SITES_H
#define SCHED_SITES_H

#include <link.h>

#include "virt.h"

#ifdef __x86_64__
#define SITE_NAMES		"rdrand, rdseed or rdpid"
#define CATCHES_EVERY_MMAP	false
#else
#define SITE_NAMES		"mftb or darn"
#define CATCHES_EVERY_MMAP	true
#endif

#define Elf_Ehdr	ElfW(Ehdr)
#define Elf_Phdr	ElfW(Phdr)
#define Elf_Shdr	ElfW(Shdr)
#define Elf_Sym		ElfW(Sym)

/* elf.c: a program or library of our own kind, in our memory. Nothing in it is trusted. */
struct elf {
	const uint8_t *bytes;
	size_t size;
	const Elf_Ehdr *header;
	const Elf_Phdr *segments;
	const Elf_Shdr *sections;
	size_t nr_sections;
};

/* Returns false if it is no such file. */
bool sched_elf_open(struct elf *elf, const void *bytes, size_t size);
/* Each returns NULL unless the file has all @length bytes. */
const void *sched_elf_at(const struct elf *elf, uint64_t offset, uint64_t length);
const void *sched_elf_loaded_at(const struct elf *elf, uint64_t address, uint64_t length);
const Elf_Phdr *sched_elf_segment(const struct elf *elf, uint32_t type);

struct function_walk {
	const struct elf *elf;
	void (*visit)(void *data, unsigned long start, unsigned long end);
	void *data;
};

/* Each function that its unwind tables, its symbols or Go's tables name; some twice. */
void sched_walk_functions(const struct function_walk *walk);
/* Only the last that begins at or before @address, if the unwind tables have an index. */
void sched_visit_function(const struct function_walk *walk, unsigned long address);

/* site-search.c */
struct object {
	unsigned long entry;
	char *interpreter;		/* or NULL */
	DECLARE_LIST(struct site, sites);
	unsigned long doubtful;		/* the address of what may be one more, or zero */
};

/* With @identity, those that tell which processor it is count too. False for want of memory. */
bool sched_search_sites(const struct elf *elf, bool identity, struct object *object);

/* Each architecture's sites-*.c */
/* Where the next opcode of a site may be, or NULL. */
const uint8_t *sched_next_candidate(const uint8_t *from, const uint8_t *end, bool identity);
/* Zero if @code does not begin with a whole instruction. */
size_t sched_instruction_length(const uint8_t *code, size_t size);
/* Whether the next instruction can run after this one. After a call, that is not certain. */
bool sched_falls_through(const uint8_t *code, size_t length);
/* Of a direct call, or a jump that may stand for one, at @address; otherwise zero. */
unsigned long sched_call_target(const uint8_t *code, size_t length, unsigned long address);
bool sched_is_site(const uint8_t *code, size_t length, bool identity);
/* Make it one of the same length that raises SIGSEGV. */
void sched_make_trap(uint8_t *code, size_t length);

/* sites.c */
void sched_trap_program(struct thread *thread, const struct auxv *auxv);
void sched_end_loading(struct process *process);
void sched_untrap_sites(struct thread *thread);
/* The site that the thread stands at, or NULL. */
const struct site *sched_site_at_pc(struct thread *thread);

#endif /* SCHED_SITES_H */
