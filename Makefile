# SPDX-License-Identifier: GPL-2.0
#
#   make            the module, the library, the CLI and the examples
#   make install    all but the examples (PREFIX, LIBDIR, DESTDIR); uninstall undoes it
#   make lab        detpmu-lab, which needs no PMU and no root; install-lab installs it
#   make man        the pages of the functions, in build/man3
#   make python     check the Python package against the headers; pip installs it
#   make deb        Debian packages, in build/deb
#   make demo       boot an emulated machine and show exact stops (MACHINE=)
#   make check      unit tests on this machine, with no guest (TEST=PROGRAM[:TEST] for one)
#   make test       the tests at a small size, in the lab; not the G4's
#                   (MACHINE= for one machine's, TEST=PROGRAM[:TEST] for one)
#   make test-all   every machine, and Linux 6.12, 7.3, a debug kernel and mutations
#   make soak       the tests at full size
#   make bench      the cost of a stop beside perf_event and ptrace, and of a replay beside rr
#   make test-host  the kselftests on this machine, whose module is loaded (KSELFTEST=)
#   make bench-host the benchmarks, likewise
#   make lint       checkpatch, sparse, clang-tidy, shellcheck, mypy, flake8
#
# KDIR names the kernel to build for, O the output directory. ARCH,
# CROSS_COMPILE, PKG_CONFIG, CFLAGS, CPPFLAGS and LDFLAGS have their usual meanings.

VERSION := 0.3.0
KDIR ?= /lib/modules/$(shell uname -r)/build
O ?= build

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
endif
OBJCOPY ?= $(CROSS_COMPILE)objcopy
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 $(if $(WERROR),-Werror)
USER_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iuapi -Iuserlib/include \
		 -Ischedlib/include -DDETPMU_VERSION='"$(VERSION)"'
# x86 or powerpc: the name of the per-architecture sources of user programs.
USER_ARCH := $(patsubst powerpc%,powerpc,$(patsubst x86_64,x86,\
	     $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))))

COMPILE = $(CC) $(USER_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(FOLDER_FLAGS) \
	  $(OBJECT_FLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)
# Symbols are bound at the start, so that the loader never runs between two readings of a counter.
LINK_DYNAMIC = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,now
# The target is named by its soname, and its version script is among the prerequisites.
LINK_SHARED = $(LINK_DYNAMIC) -shared -Wl,-soname,$(@F),--version-script=$(filter %.map,$^) \
	      -Wl,-z,defs,-Bsymbolic-functions -o $@ $(filter-out %.map,$^)

.PHONY: all module userlib tools examples stage demo test test-all soak bench lint clean
.PHONY: host-ready test-host bench-host
.SECONDARY:
.DELETE_ON_ERROR:
all: module userlib tools examples

$(O)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(O)/%.o: %.S
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

# $(call stage,FILES,DIRECTORY): put built files into a lab guest's DIRECTORY.
# The lab gives LIBEXEC.
STAGED :=
stage = $(eval STAGED += $(addsuffix :$(2),$(1)))

# $(call sources_in,TREE,FOLDERS): a source whose name ends in an architecture's is for that alone.
for_user_arch = $(filter-out %-x86.c %-powerpc.c,$(1)) $(filter %-$(USER_ARCH).c,$(1))
sources_in = $(call for_user_arch,$(wildcard $(2:%=$(1)/%/*.c)))

# $(call stack_folders,TREE,FOLDERS): each sees its own include/, and that of those after it.
stack_folders = $(if $(2),\
	$(eval $(O)/$(1)/$(firstword $(2))/%.o: FOLDER_FLAGS := $(2:%=-iquote $(1)/%/include))\
	$(call stack_folders,$(1),$(wordlist 2,$(words $(2)),$(2))))

include packaging/libraries.mk
include module/build.mk userlib/build.mk schedlib/build.mk
include tools/build.mk python/build.mk examples/build.mk packaging/build.mk packaging/lab.mk
# The tree that the packages are built from has no tests.
-include selftests/unit/build.mk
ifdef KSELFTEST
include selftests/build.mk selftests/bench/build.mk
endif

# The tree that the lab lays over a guest's root.
stage: module $(foreach entry,$(STAGED),$(firstword $(subst :, ,$(entry))))
	@rm -rf $(O)/stage
	@set -e; for entry in $(STAGED); do \
		mkdir -p $(O)/stage/$${entry#*:}; \
		cp -P $${entry%%:*} $(O)/stage/$${entry#*:}; \
	done

demo:
	@selftests/lab/vm -m $(or $(MACHINE),intel) -- sh -c '"$$DETPMU_LIBEXEC/demo"'

# From the command line only: names as common as these may be in the environment by chance.
given = $(if $(filter command,$(origin $(1))),$($(1)))

test soak test-all:
	@selftests/run $(if $(filter soak,$@),--soak) $(if $(filter test-all,$@),--all) \
		$(if $(call given,TEST),--test $(call quote,$(TEST))) $(call given,MACHINE)

bench:
	@selftests/bench/run

host-ready: tools
	@selftests/host-ready $(O)/detpmu "$(KSELFTEST)"

test-host: host-ready
	@$(MAKE) -s selftests
	@selftests/run --host $(O) --logs $(O)/test-logs

bench-host: host-ready
	@$(MAKE) -s selftests $(addprefix $(O)/selftests/bench/,stop-cost read sample-rate)
	@selftests/bench/host $(O)

lint:
	@selftests/lint

clean:
	rm -rf $(O)

-include $(shell find $(O) -name '*.d' -not -path '$(O)/kmod/*' 2>/dev/null)
