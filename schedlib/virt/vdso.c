// SPDX-License-Identifier: MIT
/*
 * Turn the vDSO's functions into the system calls that they stand for. The program has
 * our word size, so its vDSO is the same as ours, and the symbols are read from that.
 */
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "arch.h"

#define Elf_Ehdr	ElfW(Ehdr)
#define Elf_Shdr	ElfW(Shdr)
#define Elf_Sym		ElfW(Sym)

static void replace_entry(struct thread *thread, const char *name, unsigned long address)
{
	const struct vdso_entry *entry = sched_vdso_entries;
	uint8_t code[VDSO_STUB_SIZE];
	size_t length, call_offset;

	while (entry->name && strcmp(entry->name, name) != 0)
		entry++;
	if (!entry->name)
		return;
	length = sched_vdso_stub(entry->nr, code, &call_offset);
	if (detpmu_thread_patch(sched_handle(thread), address, code, length) != (ssize_t)length)
		sched_warn(sched_of(thread), "cannot patch the vDSO, so the program reads real time");
	else if (entry->nr >= 0)
		sched_process(thread)->space->call_site = address + call_offset;
}

static void patch_symbols(struct thread *thread, const char *image, unsigned long base,
			  const Elf_Shdr *sections, const Elf_Shdr *table)
{
	const Elf_Sym *symbols = (const void *)(image + table->sh_offset);
	const char *names = image + sections[table->sh_link].sh_offset;
	unsigned long bias = base + table->sh_offset - table->sh_addr;

	for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++)
		replace_entry(thread, names + symbols[i].st_name, bias + symbols[i].st_value);
}

void sched_pin_vdso(struct thread *thread, unsigned long base)
{
	const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
	const Elf_Ehdr *header = (const void *)image;
	const Elf_Shdr *sections;

	if (!base)
		return;
	if (!header) {
		sched_warn(sched_of(thread), "cannot find the vDSO, so the program reads real time");
		return;
	}
	sections = (const void *)(image + header->e_shoff);
	for (size_t i = 0; i < header->e_shnum; i++)
		if (sections[i].sh_type == SHT_DYNSYM)
			patch_symbols(thread, image, base, sections, &sections[i]);
}
