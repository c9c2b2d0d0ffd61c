# SPDX-License-Identifier: GPL-2.0
SUBJECTS_DIR := $(O)/selftests/subjects
SUBJECTS := $(addprefix $(SUBJECTS_DIR)/,posix racer tangle)

$(SUBJECTS_DIR)/%.o: OBJECT_FLAGS := -Wno-unused-parameter
$(SUBJECTS_DIR)/posix: $(patsubst %.c,$(O)/%.o,$(sort $(wildcard selftests/subjects/posix-*.c)))

# Static, so that a run is short. Debian's programs are the dynamic ones.
$(SUBJECTS): %: %.o $(SUBJECTS_DIR)/subject.o
	$(LINK) -static -pthread

$(call stage,$(SUBJECTS),usr/libexec/detpmu/cli)
$(call stage,selftests/cli/sched-lib.sh,usr/libexec/detpmu/cli)
$(call stage,$(addprefix selftests/cli/,sched-backends.sh sched-posix.sh sched-race.sh \
	debian-programs.sh),usr/libexec/detpmu/tests)
