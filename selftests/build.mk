# SPDX-License-Identifier: GPL-2.0
NM ?= $(CROSS_COMPILE)nm
PROGRAMS_DIR := $(O)/selftests/programs

WORKLOAD_SOURCES := $(wildcard selftests/programs/*.S selftests/programs/$(USER_ARCH)/*.S)
ifeq ($(findstring 64,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))),)
WORKLOAD_SOURCES := $(filter-out %/scv.S %/prefixed.S,$(WORKLOAD_SOURCES))
endif
WORKLOADS := $(addprefix $(PROGRAMS_DIR)/,$(basename $(notdir $(WORKLOAD_SOURCES))))

$(foreach source,$(WORKLOAD_SOURCES),\
	$(eval $(PROGRAMS_DIR)/$(basename $(notdir $(source))): $(O)/$(source:.S=.o)))

WORKLOADS += $(PROGRAMS_DIR)/compiled
$(PROGRAMS_DIR)/compiled: $(addprefix $(PROGRAMS_DIR)/c/,start.o work.o)
$(PROGRAMS_DIR)/c/work.o: OBJECT_FLAGS := -ffreestanding -fno-pie -fno-stack-protector \
					     -Wno-missing-prototypes

$(WORKLOADS):
	@mkdir -p $(@D)
	$(CC) -nostdlib -static -no-pie -o $@ $^ -lgcc

# The tests read a workload's labels and tallies from here.
SYMBOLS := $(addsuffix .sym,$(WORKLOADS) $(PROGRAMS_DIR)/mutex)

$(SYMBOLS): %.sym: %
	$(NM) $< > $@

TEST_LIB := $(O)/selftests/libtest.a
TEST_LIB_SOURCES := $(filter-out %-x86.c %-powerpc.c,$(wildcard selftests/lib/*.c)) \
		    $(wildcard selftests/lib/*-$(USER_ARCH).c)

$(TEST_LIB): $(TEST_LIB_SOURCES:%.c=$(O)/%.o)
	rm -f $@
	$(AR) rcs $@ $^

TEST_TOOLS := $(PROGRAMS_DIR)/expect $(PROGRAMS_DIR)/oracle

$(TEST_TOOLS): %: %.o $(TEST_LIB)
	$(LINK)

# Static, so that ptrace need not step through the loader.
$(PROGRAMS_DIR)/mutex: $(PROGRAMS_DIR)/mutex.o
	$(LINK) -static -pthread

TEST_PROGRAMS := $(WORKLOADS) $(SYMBOLS) $(TEST_TOOLS) $(PROGRAMS_DIR)/mutex
KSELFTESTS := $(patsubst %.c,$(O)/%,$(wildcard selftests/kernel/*.c))

# The harness's fixtures are not static, and its tests need not use their parameters.
$(KSELFTESTS:=.o): OBJECT_FLAGS := -isystem $(KSELFTEST) -Wno-missing-prototypes \
				   -Wno-unused-parameter

$(KSELFTESTS): %: %.o $(TEST_LIB) $(LIBDETPMU)
	$(LINK) -pthread

.PHONY: selftests
selftests: $(TEST_PROGRAMS) $(KSELFTESTS)

$(call stage,selftests/in-guest,$(LIBEXEC))
$(call stage,$(TEST_PROGRAMS),$(LIBEXEC)/programs)
$(call stage,$(KSELFTESTS) $(wildcard selftests/kernel/*.sh),$(LIBEXEC)/tests)

# A workload in C, with no C library. Its conditions are to stay branches.
$(PROGRAMS_DIR)/pattern.o: OBJECT_FLAGS := -O1 -fno-if-conversion -fno-if-conversion2 -fno-pie \
					   -fno-stack-protector
$(PROGRAMS_DIR)/pattern: $(PROGRAMS_DIR)/pattern.o
	$(CC) -nostdlib -static -no-pie -e pattern -o $@ $^

selftests: $(PROGRAMS_DIR)/pattern
$(call stage,$(PROGRAMS_DIR)/pattern,$(LIBEXEC)/programs)

-include selftests/cli/build.mk
-include selftests/subjects/build.mk
-include selftests/explore/build.mk
-include selftests/python/build.mk
