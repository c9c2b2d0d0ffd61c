# SPDX-License-Identifier: GPL-2.0
CLI_TEST_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard selftests/cli/*.c))

# Static, so that the step back end need not go through the loader.
$(CLI_TEST_PROGRAMS): %: %.o
	$(LINK) $(if $(filter $(LIBSCHED) %/respin.o,$^),,-static) -pthread

SCHED_USERS := hand-over mangle misuse planning round-trip walk
$(addprefix $(O)/selftests/cli/,$(SCHED_USERS)): $(LIBSCHED) $(LIBDETPMU)
$(addprefix $(O)/selftests/cli/,$(SCHED_USERS) respin): LDLIBS += $(SCHED_LIBS)
$(O)/selftests/cli/stuck.o: OBJECT_FLAGS := -g
$(O)/selftests/cli/debuggee.o: OBJECT_FLAGS := -g -O0

$(O)/selftests/cli/debuggee-dynamic: $(O)/selftests/cli/debuggee.o
	$(LINK) -pthread

$(call stage,selftests/cli/stuck.c $(wildcard selftests/cli/*.schedule) \
	man/detpmu.1,$(LIBEXEC)/cli)
$(call stage,$(CLI_TEST_PROGRAMS) selftests/cli/lib.sh selftests/cli/tap.sh,$(LIBEXEC)/cli)
$(call stage,selftests/cli/files-lib.sh selftests/cli/debuggee.c \
	$(O)/selftests/cli/debuggee-dynamic,$(LIBEXEC)/cli)
$(call stage,selftests/cli/changing-programs.sh selftests/cli/subvolumes.sh,$(LIBEXEC)/tests)
$(call stage,$(wildcard selftests/cli/cli-*.sh),$(LIBEXEC)/tests)
$(call stage,selftests/cli/debian-debug.sh selftests/cli/debian-tutorial.sh,$(LIBEXEC)/tests)

ifeq ($(USER_ARCH),x86)
VERSION_1 := selftests/cli/version-1

$(O)/$(VERSION_1)/bare: $(O)/$(VERSION_1)/bare-x86.o
	$(OBJCOPY) -O binary -j .text $< $@
	chmod +x $@

$(call stage,$(O)/$(VERSION_1)/bare \
	$(filter-out %.S,$(wildcard $(VERSION_1)/*)),$(LIBEXEC)/cli/version-1)
endif

# What the tutorial's own commands compile, each named after the digest of its source.
TUTORIAL_PROGRAMS := $(O)/selftests/tutorial/programs.tar

$(TUTORIAL_PROGRAMS): Documentation/tutorial.md examples/flaky.c
	rm -rf $(@D)
	mkdir -p $(@D)
	cp examples/flaky.c $(@D)
	cc() { command $(CC) -fdebug-prefix-map="$$PWD"=. "$$@" && \
		tar -rf $(@F) --transform "s/.*/$$(md5sum <flaky.c | cut -c 1-32)/" flaky; }; \
	set -e; commands=$$(sed -n 's/^    \$$ \(cc\|sed\) /\1 /p' $<); cd $(@D); eval "$$commands"

$(call stage,$(TUTORIAL_PROGRAMS) Documentation/tutorial.md \
	examples/flaky.c,$(LIBEXEC)/tutorial)
