# SPDX-License-Identifier: GPL-2.0
# Others' libraries. Nothing here is expanded, or looked for, until a target needs it.
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config

SCHED_MODULES := libzstd

# $(call pkg_flags,OPTION,MODULES): asks pkg-config.
pkg_flags = $(shell $(PKG_CONFIG) $(1) $(2))
SCHED_CFLAGS = $(call pkg_flags,--cflags,$(SCHED_MODULES))
SCHED_LIBS = $(call pkg_flags,--libs,$(SCHED_MODULES))

LIBRARIES_FOUND := $(O)/libraries-found

$(LIBRARIES_FOUND): packaging/libraries.mk packaging/find-libraries
	@mkdir -p $(@D)
	@PKG_CONFIG='$(PKG_CONFIG)' LINK='$(CC) $(LDFLAGS)' packaging/find-libraries \
		$(SCHED_MODULES)
	@touch $@
