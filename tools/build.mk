# SPDX-License-Identifier: GPL-2.0
TOOL_FOLDERS := cmd check view merge explore gdbserver replica pack schedule control debug \
		debuginfo decode output util
TOOL_OBJECTS := $(patsubst %.c,$(O)/%.o,$(call sources_in,tools,$(TOOL_FOLDERS)))
$(call stack_folders,tools,$(TOOL_FOLDERS))

# Capstone, libpfm4 and libarchive are slow to load, so what needs each is a program that detpmu runs.
TOOLS := detpmu detpmu-explore detpmu-debug detpmu-event detpmu-pack
objects_of = $(filter $(addprefix $(O)/tools/,$(1)),$(TOOL_OBJECTS))
COMMON_INPUTS := $(call objects_of,cmd/options.o schedule/% control/% debug/% debuginfo/% output/% \
				   util/%) $(SHARED_LIBSCHED) $(SHARED_LIBDETPMU)
# "detpmu check" runs the library's probes, which that does not export.
INPUTS_detpmu := $(filter-out $(call objects_of,cmd/main-% cmd/expl% cmd/pack.o cmd/options.o),\
			      $(call objects_of,cmd/% check/% view/% merge/%)) $(PROBES) \
		 $(COMMON_INPUTS)
INPUTS_detpmu-explore := $(call objects_of,cmd/main-explore.o cmd/expl% view/% explore/% decode/%) \
			 $(filter $(O)/schedlib/format/file-%,$(SCHED_OBJECTS)) $(COMMON_INPUTS)
INPUTS_detpmu-debug := $(call objects_of,cmd/main-debug.o gdbserver/% replica/% decode/%) \
		       $(COMMON_INPUTS)
INPUTS_detpmu-event := $(call objects_of,cmd/main-event.o)
INPUTS_detpmu-pack := $(call objects_of,cmd/main-pack.o cmd/pack.o pack/%) \
		      $(filter $(O)/schedlib/format/file-%,$(SCHED_OBJECTS)) $(COMMON_INPUTS)

# What the libraries share with the command alone.
TOOL_INCLUDES := $(patsubst %,-iquote %/include,userlib/probes schedlib/sandbox schedlib/format \
		 schedlib/util)

$(TOOL_OBJECTS): OBJECT_FLAGS = $(TOOL_CFLAGS) $(TOOL_INCLUDES)
# Their tables have short rows.
$(call objects_of,gdbserver/server.o replica/target-%): OBJECT_FLAGS += -Wno-missing-field-initializers
$(TOOL_OBJECTS): | $(LIBRARIES_FOUND)

# $(call link_tool,NAME,FILE,RUNPATH): RUNPATH, if any, is where it finds our libraries.
link_tool = $(LINK_DYNAMIC) -o $(2) $(INPUTS_$(1)) $(call library_libs,$(NEEDS_$(1))) $(LDLIBS) \
	    $(if $(3),-Xlinker -rpath=$(3))

$(foreach name,$(TOOLS),$(eval $(O)/$(name): $(INPUTS_$(name))))
$(addprefix $(O)/,$(TOOLS)):
	$(call link_tool,$(@F),$@,'$$ORIGIN')

tools: $(addprefix $(O)/,$(TOOLS))

$(call stage,$(addprefix $(O)/,$(TOOLS)),usr/bin)
