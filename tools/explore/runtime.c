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
#define GO_FUNCTION	"runtime.main"

struct function {
	uint64_t start, end;
	enum owner owner;
};

struct runtime {
	uint64_t base;		/* what has been added to the addresses that it was linked at */
	bool is_go;
	uint64_t library;	/* where a static C library begins, or zero */
	DECLARE_LIST(struct function, functions);	/* the other support, in order */
};

enum owner runtime_owner(const char *path)
{
	const char *name = basename(path);

	if (!fnmatch("ld?(64)[.-]*so*", name, FNM_EXTMATCH) && !strstr(name, "musl"))
		return OWNER_LOADER;
	if (!fnmatch("lib?(clang_rt.)@(a|hwa|l|m|t|ub)san[._-]*", name, FNM_EXTMATCH))
		return OWNER_SANITIZER;
	if (!fnmatch("@(lib@(c|m|pthread|rt|stdc++|c++|c++abi|gcc_s|gomp)[.-]*|ld-musl*)",
		     name, FNM_EXTMATCH) || !strcmp(name, "[vdso]"))
		return OWNER_RUNTIME;
	return OWNER_PROGRAM;
}

bool runtime_has_source(const char *path)
{
	static const char *const patterns[] = {
		"/usr/?(*/)include/*",
		"?(*/)library/@(alloc|core|std|test)/src/*.rs",
		"?(*/go*/src/)@(runtime|sync|testing)/*.@(go|s)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (!fnmatch(patterns[i], path, FNM_EXTMATCH))
			return true;
	}
	return false;
}

static bool begins_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

enum owner runtime_owner_of_function(const char *name)
{
	static const char *const sanitizers[] = {
		"sanitizer", "intercept", "asan", "hwasan", "lsan", "msan", "tsan", "ubsan",
	};
	const char *word = strstr(name, "__");

	if (begins_with(name, "runtime.") || begins_with(name, "runtime/internal/"))
		return OWNER_RUNTIME;
	for (size_t i = 0; word && i < ARRAY_SIZE(sanitizers); i++) {
		if (begins_with(word + strspn(word, "_"), sanitizers[i]))
			return OWNER_SANITIZER;
	}
	return OWNER_PROGRAM;
}

/* Its assembly, which has no package, and the packages that nearly every test starts up. */
static bool is_gos_own(const char *name)
{
	static const char *const packages[] = {
		"bufio", "bytes", "compress", "context", "crypto", "encoding", "errors", "flag",
		"fmt", "hash", "internal", "io", "math", "os", "path", "reflect", "regexp",
		"runtime", "sort", "strconv", "strings", "sync", "syscall", "testing", "text",
		"time", "type", "unicode",
	};
	size_t length = strcspn(name, "./:");

	for (size_t i = 0; i < ARRAY_SIZE(packages); i++) {
		if (strlen(packages[i]) == length && begins_with(name, packages[i]))
			return true;
	}
	return !name[length];
}

static bool fits(size_t size, uint64_t offset, uint64_t length)
{
	return offset <= size && length <= size - offset;
}

static void add_symbol(struct runtime *runtime, const elf_symbol_t *symbol, const char *name)
{
	enum owner owner;

	if (!symbol->st_shndx || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
		return;
	owner = runtime->is_go && is_gos_own(name) ? OWNER_RUNTIME :
						     runtime_owner_of_function(name);
	if (!strcmp(name, FIRST_FUNCTION) && !runtime->is_go)
		runtime->library = symbol->st_value;
	else if (owner != OWNER_PROGRAM && symbol->st_size)
		list_add(&runtime->functions,
			 { symbol->st_value, symbol->st_value + symbol->st_size, owner });
}

static bool names_go(const char *file, size_t size, const elf_section_t *names)
{
	return fits(size, names->sh_offset, names->sh_size) &&
	       memmem(file + names->sh_offset, names->sh_size, GO_FUNCTION, sizeof(GO_FUNCTION));
}

static void read_symbols(struct runtime *runtime, const char *file, size_t size)
{
	const elf_header_t *header = (const void *)file;
	const elf_section_t *sections = (const void *)(file + header->e_shoff);

	if (!fits(size, header->e_shoff, header->e_shnum * sizeof(*sections)))
		return;
	for (const elf_section_t *table = sections; table < sections + header->e_shnum; table++) {
		const elf_symbol_t *symbol = (const void *)(file + table->sh_offset);

		if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum ||
		    !fits(size, table->sh_offset, table->sh_size))
			continue;
		runtime->is_go = names_go(file, size, &sections[table->sh_link]);
		for (size_t left = table->sh_size / sizeof(*symbol); left; left--, symbol++) {
			uint64_t name = sections[table->sh_link].sh_offset + symbol->st_name;

			if (name < size && memchr(file + name, '\0', size - name))
				add_symbol(runtime, symbol, file + name);
		}
	}
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static struct runtime *look_up(const struct mapping *mapping, pid_t tid)
{
	struct runtime *runtime = allocated(calloc(1, sizeof(*runtime)));
	struct stat status;
	char path[32], *file;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/exe", tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return runtime;
	if (!fstat(fd, &status) && status.st_size >= (off_t)sizeof(elf_header_t)) {
		file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
		if (file != MAP_FAILED) {
			read_symbols(runtime, file, status.st_size);
			if (((const elf_header_t *)file)->e_type == ET_DYN)
				runtime->base = mapping->base;
			munmap(file, status.st_size);
		}
	}
	close(fd);
	list_sort(&runtime->functions, compare_functions);
	return runtime;
}

const struct runtime *runtime_of(const struct maps *maps, pid_t tid)
{
	static DECLARE_LIST(struct runtime *, known);
	static struct table index;

	list_for_each(mapping, maps) {
		uint64_t *number;

		if (mapping->file != maps->program)
			continue;
		number = table_at(&index, mix((uintptr_t)mapping->file, mapping->base));
		if (!*number) {
			list_add(&known, look_up(mapping, tid));
			*number = known.count;
		}
		return known.at[*number - 1];
	}
	return NULL;
}

static int compare_address(const void *key, const void *item)
{
	const struct function *function = item;
	const uint64_t *address = key;

	return *address < function->start ? -1 : *address >= function->end;
}

enum owner runtime_owner_at(const struct runtime *runtime, uint64_t pc)
{
	uint64_t address = pc - runtime->base;
	const struct function *function = list_search(&runtime->functions, &address,
						      compare_address);

	if (function)
		return function->owner;
	return runtime->library && address >= runtime->library ? OWNER_RUNTIME : OWNER_PROGRAM;
}
