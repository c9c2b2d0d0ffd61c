/* SPDX-License-Identifier: GPL-2.0 */
/* The part of libdw's ABI that is used here. The library is loaded where it is installed. */
#ifndef LIBDW_H
#define LIBDW_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define DW_TAG_inlined_subroutine	0x1d
#define DW_AT_call_file			0x58
#define DW_AT_call_line			0x59

struct dwfl_callbacks {
	void *find_elf;
	void *find_debuginfo;
	void *section_address;
	char **debuginfo_path;
};

struct dwfl_thread_callbacks {
	pid_t (*next_thread)(void *dwfl, void *data, void **thread_data);
	bool (*get_thread)(void *dwfl, pid_t tid, void *data, void **thread_data);
	bool (*memory_read)(void *dwfl, uint64_t address, uint64_t *word, void *data);
	bool (*set_initial_registers)(void *thread, void *thread_data);
	void (*detach)(void *dwfl, void *data);
	void (*thread_detach)(void *thread, void *thread_data);
};

struct dwarf_die {
	void *opaque[3];
	long padding;
};

struct dwarf_attribute {
	unsigned int code, form;
	void *opaque[2];
};

/* Each function is named as in the library, less its "dwfl_" or "dwarf_". */
extern struct libdw {
	struct dwfl_callbacks callbacks;

	void *(*begin)(const struct dwfl_callbacks *callbacks);
	void (*end)(void *dwfl);
	void *(*report_elf)(void *dwfl, const char *name, const char *path, int fd, uint64_t base,
			    bool add_p_vaddr);
	int (*linux_proc_report)(void *dwfl, pid_t pid);
	int (*report_end)(void *dwfl, void *removed, void *argument);
	ptrdiff_t (*getmodules)(void *dwfl, int (*each)(void *module, void **own, const char *name,
							uint64_t start, void *data),
				void *data, ptrdiff_t offset);
	void *(*addrmodule)(void *dwfl, uint64_t address);

	const char *(*module_info)(void *module, void ***data, uint64_t *start, uint64_t *end,
				   uint64_t *dwarf_bias, uint64_t *symbol_bias, const char **file,
				   const char **debug_file);
	const char *(*module_addrname)(void *module, uint64_t address);
	const char *(*module_addrinfo)(void *module, uint64_t address, uint64_t *offset,
				       Elf64_Sym *symbol, uint32_t *section, void **elf,
				       uint64_t *bias);
	struct dwarf_die *(*module_addrdie)(void *module, uint64_t address, uint64_t *bias);
	struct dwarf_die *(*module_nextcu)(void *module, struct dwarf_die *last, uint64_t *bias);

	bool (*attach_state)(void *dwfl, void *elf, pid_t pid,
			     const struct dwfl_thread_callbacks *callbacks, void *data);
	bool (*thread_state_registers)(void *thread, int first, unsigned int count,
				       const uint64_t *values);
	void (*thread_state_register_pc)(void *thread, uint64_t pc);
	int (*getthread_frames)(void *dwfl, pid_t tid, int (*each)(void *frame, void *data),
				void *data);
	bool (*frame_pc)(void *frame, uint64_t *pc, bool *is_activation);

	int (*haspc)(struct dwarf_die *die, uint64_t pc);
	void *(*getsrc_die)(struct dwarf_die *unit, uint64_t pc);
	const char *(*linesrc)(void *line, uint64_t *mtime, uint64_t *length);
	int (*lineno)(void *line, int *number);
	int (*getscopes)(struct dwarf_die *unit, uint64_t pc, struct dwarf_die **scopes);
	int (*getscopes_die)(struct dwarf_die *die, struct dwarf_die **scopes);
	int (*tag)(struct dwarf_die *die);
	const char *(*diename)(struct dwarf_die *die);
	struct dwarf_attribute *(*attr)(struct dwarf_die *die, unsigned int name,
					struct dwarf_attribute *result);
	int (*formudata)(struct dwarf_attribute *attribute, uint64_t *value);
	int (*getsrcfiles)(struct dwarf_die *unit, void **files, size_t *count);
	const char *(*filesrc)(void *files, size_t index, uint64_t *mtime, uint64_t *length);
} dw;

/* Fill in all of that, or return false. */
bool libdw_load(void);

#endif /* LIBDW_H */
