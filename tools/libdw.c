// SPDX-License-Identifier: GPL-2.0
#include "libdw.h"
#include "optional.h"

struct libdw dw;

static const struct optional_function functions[] = {
	{ "dwfl_linux_proc_find_elf", &dw.callbacks.find_elf },
	{ "dwfl_standard_find_debuginfo", &dw.callbacks.find_debuginfo },
	{ "dwfl_begin", &dw.begin },
	{ "dwfl_end", &dw.end },
	{ "dwfl_report_elf", &dw.report_elf },
	{ "dwfl_linux_proc_report", &dw.linux_proc_report },
	{ "dwfl_report_end", &dw.report_end },
	{ "dwfl_getmodules", &dw.getmodules },
	{ "dwfl_addrmodule", &dw.addrmodule },
	{ "dwfl_module_info", &dw.module_info },
	{ "dwfl_module_addrname", &dw.module_addrname },
	{ "dwfl_module_addrinfo", &dw.module_addrinfo },
	{ "dwfl_module_addrdie", &dw.module_addrdie },
	{ "dwfl_module_nextcu", &dw.module_nextcu },
	{ "dwfl_attach_state", &dw.attach_state },
	{ "dwfl_thread_state_registers", &dw.thread_state_registers },
	{ "dwfl_thread_state_register_pc", &dw.thread_state_register_pc },
	{ "dwfl_getthread_frames", &dw.getthread_frames },
	{ "dwfl_frame_pc", &dw.frame_pc },
	{ "dwarf_haspc", &dw.haspc },
	{ "dwarf_getsrc_die", &dw.getsrc_die },
	{ "dwarf_linesrc", &dw.linesrc },
	{ "dwarf_lineno", &dw.lineno },
	{ "dwarf_getscopes", &dw.getscopes },
	{ "dwarf_getscopes_die", &dw.getscopes_die },
	{ "dwarf_tag", &dw.tag },
	{ "dwarf_diename", &dw.diename },
	{ "dwarf_attr", &dw.attr },
	{ "dwarf_formudata", &dw.formudata },
	{ "dwarf_getsrcfiles", &dw.getsrcfiles },
	{ "dwarf_filesrc", &dw.filesrc },
	{ NULL, NULL },
};

bool libdw_load(void)
{
	static bool loaded;

	loaded = loaded || optional_load("libdw.so.1", functions);
	return loaded;
}
