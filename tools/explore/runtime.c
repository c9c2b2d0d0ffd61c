// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime.h"
#include "table.h"
#include "util.h"

#define elf_header_t	ElfW(Ehdr)
#define elf_section_t	ElfW(Shdr)
#define elf_symbol_t	ElfW(Sym)

/* The start-up code asks for this first, so the linker puts the rest of the library after it. */
#define FIRST_FUNCTION	"__libc_start_main"

enum owner runtime_owner(const char *path)
{
	const char *name = basename(path);

	if (!fnmatch("ld?(64)[.-]*so*", name, FNM_EXTMATCH) && !strstr(name, "musl"))
		return OWNER_LOADER;
	if (!fnmatch("@(lib@(c|m|pthread|rt|stdc++|c++|c++abi|gcc_s|gomp|*san)[.-]*|ld-musl*)",
		     name, FNM_EXTMATCH) || !strcmp(name, "[vdso]"))
		return OWNER_RUNTIME;
	return OWNER_PROGRAM;
}

static bool fits(size_t size, uint64_t offset, uint64_t length)
{
	return offset <= size && length <= size - offset;
}

/* The address that FIRST_FUNCTION was linked at, or zero. */
static uint64_t find_first_function(const char *file, size_t size)
{
	const elf_header_t *header = (const void *)file;
	const elf_section_t *sections = (const void *)(file + header->e_shoff);

	if (!fits(size, header->e_shoff, header->e_shnum * sizeof(*sections)))
		return 0;
	for (const elf_section_t *table = sections; table < sections + header->e_shnum; table++) {
		const elf_symbol_t *symbol = (const void *)(file + table->sh_offset);

		if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum ||
		    !fits(size, table->sh_offset, table->sh_size))
			continue;
		for (size_t left = table->sh_size / sizeof(*symbol); left; left--, symbol++) {
			uint64_t name = sections[table->sh_link].sh_offset + symbol->st_name;

			if (symbol->st_shndx && fits(size, name, sizeof(FIRST_FUNCTION)) &&
			    !memcmp(file + name, FIRST_FUNCTION, sizeof(FIRST_FUNCTION)))
				return symbol->st_value;
		}
	}
	return 0;
}

static uint64_t look_up(const struct mapping *mapping, pid_t tid)
{
	uint64_t address = 0;
	struct stat status;
	char path[32], *file;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/exe", tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return UINT64_MAX;
	if (!fstat(fd, &status) && status.st_size >= (off_t)sizeof(elf_header_t)) {
		file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
		if (file != MAP_FAILED) {
			address = find_first_function(file, status.st_size);
			if (address && ((const elf_header_t *)file)->e_type == ET_DYN)
				address += mapping->base;
			munmap(file, status.st_size);
		}
	}
	close(fd);
	return address ?: UINT64_MAX;
}

uint64_t runtime_start(const struct maps *maps, pid_t tid)
{
	static struct table known;

	list_for_each(mapping, maps) {
		uint64_t *start;

		if (mapping->file != maps->program)
			continue;
		start = table_at(&known, mix((uintptr_t)mapping->file, mapping->base));
		if (!*start)
			*start = look_up(mapping, tid);
		return *start;
	}
	return UINT64_MAX;
}
