# SPDX-License-Identifier: GPL-2.0
TOOL_SOURCES := $(filter-out tools/registers-%.c,$(wildcard tools/*.c)) \
		tools/registers-$(USER_ARCH).c

$(O)/detpmu: $(TOOL_SOURCES:%.c=$(O)/%.o) $(LIBDETPMU)
	$(LINK) -ldl

$(O)/tools/optional.o: OBJECT_FLAGS := $(if $(STATIC),-DDETPMU_STATIC)

tools: $(O)/detpmu

$(call stage,$(O)/detpmu,usr/bin)
