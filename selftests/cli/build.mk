# SPDX-License-Identifier: GPL-2.0
CLI_TEST_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard selftests/cli/*.c))

# Static, so that the step back end need not go through the loader.
$(CLI_TEST_PROGRAMS): %: %.o
	$(LINK) -static -pthread

$(O)/selftests/cli/round-trip: $(LIBSCHED) $(LIBDETPMU)
$(O)/selftests/cli/stuck.o: OBJECT_FLAGS := -g

$(call stage,selftests/cli/stuck.c selftests/cli/version-1.schedule,usr/libexec/detpmu/cli)
$(call stage,$(CLI_TEST_PROGRAMS) selftests/cli/lib.sh,usr/libexec/detpmu/cli)
$(call stage,$(wildcard selftests/cli/cli-*.sh),usr/libexec/detpmu/tests)
$(call stage,selftests/cli/debian-debug.sh,usr/libexec/detpmu/tests)
