# SPDX-License-Identifier: GPL-2.0
include tools/sched/build.mk

TOOL_SOURCES := $(call for_user_arch,$(wildcard tools/*.c tools/explore/*.c))

$(O)/detpmu: $(TOOL_SOURCES:%.c=$(O)/%.o) $(LIBSCHED) $(LIBDETPMU)
	$(LINK) $(SCHED_LIBS) -ldl

tools: $(O)/detpmu

$(call stage,$(O)/detpmu,usr/bin)
