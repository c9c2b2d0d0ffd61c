// SPDX-License-Identifier: MIT
/*
 * Turn the vDSO's functions into the system calls that they stand for. The program has
 * our word size, so its vDSO is the same as ours, and the symbols are read from that.
 */
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <unistd.h>

#include "arch.h"
#include "format.h"

#define Elf_Ehdr	ElfW(Ehdr)
#define Elf_Shdr	ElfW(Shdr)
#define Elf_Sym		ElfW(Sym)

/* As it is once it has been patched. */
struct vdso {
	uint32_t size, call_offset;
	char image[];
};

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

static void store_vdso(struct thread *thread, unsigned long base, size_t size)
{
	struct vdso *vdso = sched_alloc(sched_of(thread), sizeof(*vdso) + size);

	if (!vdso)
		return;
	*vdso = (struct vdso){ size, sched_process(thread)->space->call_site - base };
	if (!sched_read(thread, base, vdso->image, size))
		sched_store(sched_of(thread), INPUT_VDSO, 0, vdso, sizeof(*vdso) + size);
	free(vdso);
}

/* The loader searches it, so another kernel's would take another number of instructions. */
static void settle_vdso(struct thread *thread, unsigned long base, size_t size)
{
	const struct detpmu_input *record = sched_draw(sched_of(thread), INPUT_VDSO, 0);
	struct pinned *pinned = sched_pins(thread);
	struct vdso head = { 0 };

	if (!record) {
		if (sched_stores_inputs(pinned->sched))
			store_vdso(thread, base, size);
		return;
	}
	memcpy(&head, record->bytes, MIN(record->length, sizeof(head)));
	if (record->length != sizeof(head) + (uint64_t)head.size || head.call_offset >= head.size) {
		sched_refuse_inputs(pinned->sched);
	} else if (head.size <= size) {
		pinned->vdso = sched_alloc(pinned->sched, record->length);
		if (pinned->vdso)
			memcpy(pinned->vdso, record->bytes, record->length);
	}
}

static bool restore_vdso(struct thread *thread, unsigned long base)
{
	const struct vdso *vdso = sched_pins(thread)->vdso;

	if (!vdso || detpmu_thread_patch(sched_handle(thread), base, vdso->image, vdso->size) !=
		     (ssize_t)vdso->size)
		return false;
	sched_process(thread)->space->call_site = base + vdso->call_offset;
	return true;
}

void sched_pin_vdso(struct thread *thread, unsigned long base)
{
	const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
	const Elf_Ehdr *header = (const void *)image;
	const Elf_Shdr *sections;

	if (!base || restore_vdso(thread, base))
		return;
	if (!header) {
		sched_warn(sched_of(thread), "cannot find the vDSO, so the program reads real time");
		return;
	}
	sections = (const void *)(image + header->e_shoff);
	for (size_t i = 0; i < header->e_shnum; i++)
		if (sections[i].sh_type == SHT_DYNSYM)
			patch_symbols(thread, image, base, sections, &sections[i]);
	if (VDSO_IS_MOVABLE && !sched_pins(thread)->started) {
		size_t end = header->e_shoff + header->e_shnum * sizeof(*sections);

		settle_vdso(thread, base, roundup(end, getpagesize()));
		restore_vdso(thread, base);
	}
}
