# SPDX-License-Identifier: GPL-2.0
SUBJECTS_DIR := $(O)/selftests/subjects
SUBJECTS := $(addprefix $(SUBJECTS_DIR)/,atomics guarded herd outside posix racer sleepers talk tangle \
	$(if $(filter powerpc,$(USER_ARCH)),jit-powerpc))

$(SUBJECTS_DIR)/%.o: OBJECT_FLAGS := -Wno-unused-parameter
$(SUBJECTS_DIR)/posix: $(patsubst %.c,$(O)/%.o,$(sort $(wildcard selftests/subjects/posix-*.c)))
$(SUBJECTS_DIR)/guarded: $(patsubst %.c,$(O)/%.o,$(sort $(wildcard selftests/subjects/guarded-*.c)))
$(SUBJECTS_DIR)/outside $(SUBJECTS_DIR)/talk: $(SUBJECTS_DIR)/sockets.o

# Static, so that a run is short. Debian's programs are the dynamic ones.
$(SUBJECTS): %: %.o $(SUBJECTS_DIR)/subject.o
	$(LINK) -static -pthread

$(call stage,$(SUBJECTS),$(LIBEXEC)/cli)
$(call stage,selftests/cli/sched-lib.sh,$(LIBEXEC)/cli)
$(call stage,$(addprefix selftests/cli/,sched-backends.sh sched-posix.sh sched-race.sh \
	sched-atomics.sh sched-calls.sh sched-guarded.sh sched-job.sh sched-retry.sh \
	debian-programs.sh interactive.sh runtimes.sh),$(LIBEXEC)/tests)

$(SUBJECTS_DIR)/narrow.o: OBJECT_FLAGS := -fPIC
$(SUBJECTS_DIR)/narrow.so: $(SUBJECTS_DIR)/narrow.o $(SHARED_LIBDETPMU)
	$(LINK) -shared

$(call stage,$(SUBJECTS_DIR)/narrow.so,$(LIBEXEC)/cli)

# More modes for posix.c to run, linked both ways where the machine has a loader.
PINNED_OBJECTS := $(patsubst %.c,$(O)/%.o,$(sort $(wildcard selftests/subjects/pinned-*.c))) \
		  $(SUBJECTS_DIR)/posix.o $(SUBJECTS_DIR)/subject.o

$(SUBJECTS_DIR)/pinned: $(PINNED_OBJECTS)
	$(LINK) -static -pthread
$(SUBJECTS_DIR)/pinned-dynamic: $(PINNED_OBJECTS)
	$(LINK) -pthread
$(SUBJECTS_DIR)/atomics-dynamic: $(SUBJECTS_DIR)/atomics.o $(SUBJECTS_DIR)/subject.o
	$(LINK) -pthread
$(SUBJECTS_DIR)/leaves-x86: $(SUBJECTS_DIR)/leaves-x86.o $(O)/schedlib/virt/leaves-x86.o
	$(LINK)

$(call stage,$(addprefix $(SUBJECTS_DIR)/,pinned pinned-dynamic atomics-dynamic \
	$(if $(filter x86,$(USER_ARCH)),leaves-x86)),$(LIBEXEC)/cli)

# The lab's 32-bit toolchain has neither C++ nor sanitizers.
ifeq ($(shell echo __SIZEOF_LONG__ | $(CC) -E -P -),8)
$(SUBJECTS_DIR)/hello-address $(SUBJECTS_DIR)/hello-thread: selftests/subjects/hello.c
	@mkdir -p $(@D)
	$(CC) -O1 -fsanitize=$(@F:hello-%=%) -o $@ $<

$(SUBJECTS_DIR)/random-device: selftests/subjects/random-device.cc
	@mkdir -p $(@D)
	$(CROSS_COMPILE)g++ -Wall -O1 -o $@ $<

$(call stage,$(addprefix $(SUBJECTS_DIR)/,hello-address hello-thread random-device),$(LIBEXEC)/cli)
endif
