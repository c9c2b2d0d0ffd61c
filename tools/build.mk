# SPDX-License-Identifier: GPL-2.0
include tools/sched/build.mk

TOOL_SOURCES := $(call for_user_arch,$(wildcard tools/*.c tools/explore/*.c))
TOOL_OBJECTS := $(TOOL_SOURCES:%.c=$(O)/%.o)
# "detpmu check" runs the library's probes, which that does not export.
TOOL_INPUTS := $(TOOL_OBJECTS) $(PROBES) $(SHARED_LIBSCHED) $(SHARED_LIBDETPMU)

$(TOOL_OBJECTS): OBJECT_FLAGS = $(TOOL_CFLAGS)
$(TOOL_OBJECTS): | $(LIBRARIES_FOUND)

# $(call link_tool,FILE,RUNPATH): RUNPATH, if any, is where it finds our libraries.
link_tool = $(LINK_DYNAMIC) -o $(1) $(TOOL_INPUTS) $(TOOL_LIBS) $(LDLIBS) \
	    $(if $(2),-Xlinker -rpath=$(2))

$(O)/detpmu: $(TOOL_INPUTS)
	$(call link_tool,$@,'$$ORIGIN')

tools: $(O)/detpmu

$(call stage,$(O)/detpmu,usr/bin)
