# SPDX-License-Identifier: MIT
# A source whose name ends in an architecture's is built for that one alone.
for_user_arch = $(filter-out %-x86.c %-powerpc.c,$(1)) $(filter %-$(USER_ARCH).c,$(1))

SCHED_OBJECTS := $(patsubst %.c,$(O)/%.o,$(call for_user_arch,$(wildcard tools/sched/*.c)))
LIBSCHED := $(O)/libdetpmu-sched.a

# Handlers share one signature, and few need all of it.
$(SCHED_OBJECTS): OBJECT_FLAGS = -fPIC -Wno-unused-parameter $(SCHED_CFLAGS)
$(SCHED_OBJECTS): | $(LIBRARIES_FOUND)

$(LIBSCHED): $(SCHED_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

# For other programs, whose own names must not meet the scheduler's inner ones.
PUBLIC_LIBSCHED := $(O)/public/libdetpmu-sched.a

$(PUBLIC_LIBSCHED): $(SCHED_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -o $(@:.a=.o) $^
	$(OBJCOPY) --wildcard --localize-symbol='sched_*' $(@:.a=.o)
	rm -f $@
	$(AR) rcs $@ $(@:.a=.o)

userlib: $(PUBLIC_LIBSCHED)

$(call stage,$(PUBLIC_LIBSCHED),usr/lib)
$(call stage,tools/sched/detpmu-sched.h tools/sched/detpmu-schedule.h,usr/include)
