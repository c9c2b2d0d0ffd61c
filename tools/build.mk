# SPDX-License-Identifier: GPL-2.0
TOOL_FOLDERS := cmd check view explore schedule control debug debuginfo output util
TOOL_OBJECTS := $(patsubst %.c,$(O)/%.o,$(call sources_in,tools,$(TOOL_FOLDERS)))
$(call stack_folders,tools,$(TOOL_FOLDERS))

# "detpmu check" runs the library's probes, which that does not export.
TOOL_INPUTS := $(TOOL_OBJECTS) $(PROBES) $(SHARED_LIBSCHED) $(SHARED_LIBDETPMU)

# What the libraries share with the command alone.
TOOL_INCLUDES := $(patsubst %,-iquote %/include,userlib/probes schedlib/sandbox schedlib/util)

$(TOOL_OBJECTS): OBJECT_FLAGS = $(TOOL_CFLAGS) $(TOOL_INCLUDES)
$(TOOL_OBJECTS): | $(LIBRARIES_FOUND)

# $(call link_tool,FILE,RUNPATH): RUNPATH, if any, is where it finds our libraries.
link_tool = $(LINK_DYNAMIC) -o $(1) $(TOOL_INPUTS) $(TOOL_LIBS) $(LDLIBS) \
	    $(if $(2),-Xlinker -rpath=$(2))

$(O)/detpmu: $(TOOL_INPUTS)
	$(call link_tool,$@,'$$ORIGIN')

tools: $(O)/detpmu

$(call stage,$(O)/detpmu,usr/bin)
