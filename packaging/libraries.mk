# SPDX-License-Identifier: GPL-2.0
# Others' libraries. Nothing here is looked for until a target needs it.
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config

# Each is a module of pkg-config or, where there is none, an option of the linker.
SCHED_NEEDS := libzstd
# Only the header is used.
SCHED_HEADERS := libxxhash
NEEDS_detpmu := libdw -lsupc++
NEEDS_detpmu-explore := $(NEEDS_detpmu) $(if $(filter x86,$(USER_ARCH)),capstone)
NEEDS_detpmu-debug := $(NEEDS_detpmu-explore)
NEEDS_detpmu-event := -lpfm
NEEDS_detpmu-pack := libarchive libzstd $(NEEDS_detpmu)
TOOL_NEEDS := $(NEEDS_detpmu-explore) $(NEEDS_detpmu-event) libarchive

library_cflags = $(shell $(PKG_CONFIG) --cflags $(filter-out -l%,$(1)))
library_libs = $(if $(filter-out -l%,$(1)),$(shell $(PKG_CONFIG) --libs $(filter-out -l%,$(1)))) \
	       $(filter -l%,$(1))

SCHED_CFLAGS = $(call library_cflags,$(SCHED_NEEDS) $(SCHED_HEADERS))
SCHED_LIBS = $(call library_libs,$(SCHED_NEEDS))
TOOL_CFLAGS = $(call library_cflags,$(TOOL_NEEDS))

LIBRARIES_FOUND := $(O)/libraries-found

$(LIBRARIES_FOUND): packaging/libraries.mk packaging/find-libraries
	@mkdir -p $(@D)
	@PKG_CONFIG='$(PKG_CONFIG)' LINK='$(CC) $(LDFLAGS)' packaging/find-libraries \
		$(SCHED_NEEDS) $(SCHED_HEADERS) $(TOOL_NEEDS)
	@touch $@
