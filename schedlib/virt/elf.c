// SPDX-License-Identifier: MIT
/* Where the functions of an ELF file begin and end, even if it is stripped. */
#include <string.h>
#include <sys/param.h>

#include "sites.h"

#if defined(__x86_64__)
#define OWN_MACHINE	EM_X86_64
#elif defined(__powerpc64__)
#define OWN_MACHINE	EM_PPC64
#else
#define OWN_MACHINE	EM_PPC
#endif

/* DW_EH_PE_pcrel | DW_EH_PE_sdata4, which is how compilers and assemblers give addresses. */
#define RELATIVE_32	0x1b
#define UNSIGNED_32	0x03
#define FROM_INDEX_32	0x3b
#define GO_1_18_MAGIC	0xfffffff0U
#define GO_1_20_MAGIC	0xfffffff1U

const void *sched_elf_at(const struct elf *elf, uint64_t offset, uint64_t length)
{
	return offset <= elf->size && length <= elf->size - offset ? elf->bytes + offset : NULL;
}

static const void *table_at(const struct elf *elf, uint64_t offset, uint64_t length)
{
	return offset % sizeof(long) ? NULL : sched_elf_at(elf, offset, length);
}

bool sched_elf_open(struct elf *elf, const void *bytes, size_t size)
{
	const Elf_Ehdr *header = bytes;

	*elf = (struct elf){ .bytes = bytes, .size = size, .header = header };
	if (size < sizeof(*header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_machine != OWN_MACHINE || header->e_phentsize != sizeof(Elf_Phdr))
		return false;
	elf->segments = table_at(elf, header->e_phoff, header->e_phnum * sizeof(Elf_Phdr));
	if (header->e_shentsize == sizeof(Elf_Shdr))
		elf->sections = table_at(elf, header->e_shoff, header->e_shnum * sizeof(Elf_Shdr));
	elf->nr_sections = elf->sections ? header->e_shnum : 0;
	return elf->segments;
}

const void *sched_elf_loaded_at(const struct elf *elf, uint64_t address, uint64_t length)
{
	for (size_t i = 0; i < elf->header->e_phnum; i++) {
		const Elf_Phdr *segment = &elf->segments[i];
		uint64_t into = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && into < segment->p_filesz &&
		    length <= segment->p_filesz - into)
			return sched_elf_at(elf, segment->p_offset + into, length);
	}
	return NULL;
}

const Elf_Phdr *sched_elf_segment(const struct elf *elf, uint32_t type)
{
	for (size_t i = 0; i < elf->header->e_phnum; i++) {
		if (elf->segments[i].p_type == type)
			return &elf->segments[i];
	}
	return NULL;
}

static const Elf_Shdr *find_section(const struct elf *elf, const char *name)
{
	size_t names = elf->header->e_shstrndx, size = strlen(name) + 1;

	for (size_t i = 0; names < elf->nr_sections && i < elf->nr_sections; i++) {
		uint64_t offset = elf->sections[names].sh_offset + elf->sections[i].sh_name;
		const char *found = sched_elf_at(elf, offset, size);

		if (found && !memcmp(found, name, size))
			return &elf->sections[i];
	}
	return NULL;
}

static uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static const uint8_t *skip_leb128(const uint8_t *at, const uint8_t *end)
{
	while (at < end && *at++ & 0x80)
		;
	return at;
}

/* Whether the CIE at @at, which lies before @end, has its FDEs use RELATIVE_32. */
static bool is_relative(const uint8_t *at, const uint8_t *end)
{
	const uint8_t *letter = at + 9;

	at = end - at > 9 ? memchr(letter, 0, end - letter) : NULL;
	if (!at++ || *letter != 'z')
		return false;
	/* Two alignments, the return address's register, and the length of what follows. */
	for (int i = 0; i < 4; i++)
		at = skip_leb128(at, end);
	for (letter++; at < end; letter++) {
		if (*letter == 'R')
			return *at == RELATIVE_32;
		if (*letter == 'L')
			at++;
		else if (*letter == 'P' && (*at & 7) != 1 && end - at > 9)
			at += 1 + (*at & 7 ? 1U << ((*at & 7) - 1) : sizeof(long));
		else
			break;
	}
	return false;
}

/* An FDE is its length, the distance back to its CIE, and its code's address and size. */
static void walk_frames(const struct function_walk *walk, unsigned long address, size_t size)
{
	const uint8_t *frames = sched_elf_loaded_at(walk->elf, address, 1);
	size_t cie = SIZE_MAX, length;
	bool usable = false;

	if (!frames)
		return;
	if (size > (size_t)(walk->elf->bytes + walk->elf->size - frames))
		size = walk->elf->bytes + walk->elf->size - frames;
	for (size_t at = 0; size - at >= 16; at += 4 + length) {
		uint32_t back = word_at(frames + at + 4);
		unsigned long start = address + at + 8 + (int32_t)word_at(frames + at + 8);

		length = word_at(frames + at);
		if (!length || length > size - at - 4)
			return;
		if (back <= 4 || back > at + 4)
			continue;
		if (cie != at + 4 - back) {
			cie = at + 4 - back;
			usable = is_relative(frames + cie, frames + at);
		}
		if (usable)
			walk->visit(walk->data, start, start + word_at(frames + at + 12));
	}
}

static void walk_unwinding(const struct function_walk *walk)
{
	const Elf_Shdr *section = find_section(walk->elf, ".eh_frame");
	const Elf_Phdr *index = sched_elf_segment(walk->elf, PT_GNU_EH_FRAME);
	const uint8_t *head = index ? sched_elf_at(walk->elf, index->p_offset, 8) : NULL;

	if (section)
		walk_frames(walk, section->sh_addr, section->sh_size);
	else if (head && head[1] == RELATIVE_32)
		walk_frames(walk, index->p_vaddr + 4 + (int32_t)word_at(head + 4), SIZE_MAX);
}

static void walk_symbols(const struct function_walk *walk, const Elf_Shdr *table)
{
	const Elf_Sym *symbols = table_at(walk->elf, table->sh_offset, table->sh_size);

	for (size_t i = 0; symbols && i < table->sh_size / sizeof(*symbols); i++) {
		if (ELF32_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_shndx)
			walk->visit(walk->data, symbols[i].st_value,
				    symbols[i].st_value + symbols[i].st_size);
	}
}

/* The runtime's pcHeader. Each function ends where the next begins. */
static void walk_go(const struct function_walk *walk, const Elf_Shdr *section)
{
	const struct {
		uint32_t magic, sizes;
		unsigned long nr_functions, nr_files, text, other_tables[4], functions;
	} *head = section ? table_at(walk->elf, section->sh_offset, sizeof(*head)) : NULL;
	const struct {
		uint32_t start, details;
	} *functions;

	if (!head || (head->magic != GO_1_18_MAGIC && head->magic != GO_1_20_MAGIC) ||
	    !head->text || head->nr_functions > walk->elf->size)
		return;
	functions = table_at(walk->elf, section->sh_offset + head->functions,
			     (head->nr_functions + 1ULL) * sizeof(*functions));
	for (size_t i = 0; functions && i < head->nr_functions; i++)
		walk->visit(walk->data, head->text + functions[i].start,
			    head->text + functions[i + 1].start);
}

void sched_walk_functions(const struct function_walk *walk)
{
	const struct elf *elf = walk->elf;

	walk_unwinding(walk);
	for (size_t i = 0; i < elf->nr_sections; i++) {
		if (elf->sections[i].sh_type == SHT_SYMTAB ||
		    elf->sections[i].sh_type == SHT_DYNSYM)
			walk_symbols(walk, &elf->sections[i]);
	}
	walk_go(walk, find_section(elf, ".gopclntab") ?:
		      find_section(elf, ".data.rel.ro.gopclntab"));
}

/* After 12 bytes, the index has each function's address and its FDE's, counted from its own. */
void sched_visit_function(const struct function_walk *walk, unsigned long address)
{
	static const uint8_t usual[] = { 1, RELATIVE_32, UNSIGNED_32, FROM_INDEX_32 };
	const Elf_Phdr *index = sched_elf_segment(walk->elf, PT_GNU_EH_FRAME);
	const uint8_t *head = NULL, *frame;
	unsigned long start, at;
	size_t low = 0, high;

	if (index && index->p_filesz >= 20)
		head = sched_elf_at(walk->elf, index->p_offset, index->p_filesz);
	if (!head || memcmp(head, usual, sizeof(usual)) != 0)
		return;
	high = MIN(word_at(head + 8), (index->p_filesz - 12) / 8);
	while (low + 1 < high) {
		size_t middle = (low + high) / 2;

		if (index->p_vaddr + (int32_t)word_at(head + 12 + 8 * middle) <= address)
			low = middle;
		else
			high = middle;
	}
	start = index->p_vaddr + (int32_t)word_at(head + 12 + 8 * low);
	at = index->p_vaddr + (int32_t)word_at(head + 16 + 8 * low);
	frame = sched_elf_loaded_at(walk->elf, at, 16);
	if (frame && at + 8 + (int32_t)word_at(frame + 8) == start)
		walk->visit(walk->data, start, start + word_at(frame + 12));
}
