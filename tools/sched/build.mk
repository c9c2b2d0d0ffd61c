# SPDX-License-Identifier: MIT
# A source whose name ends in an architecture's is built for that one alone.
for_user_arch = $(filter-out %-x86.c %-powerpc.c,$(1)) $(filter %-$(USER_ARCH).c,$(1))

SCHED_OBJECTS := $(patsubst %.c,$(O)/%.o,$(call for_user_arch,$(wildcard tools/sched/*.c)))
LIBSCHED := $(O)/libdetpmu-sched.a
SHARED_LIBSCHED := $(O)/libdetpmu-sched.so.0

# Handlers share one signature, and few need all of it.
$(SCHED_OBJECTS): OBJECT_FLAGS = -fPIC -Wno-unused-parameter $(SCHED_CFLAGS)
$(SCHED_OBJECTS): | $(LIBRARIES_FOUND)

$(LIBSCHED): $(SCHED_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

# For other programs, whose own names must not meet the scheduler's inner ones.
PUBLIC_LIBSCHED := $(O)/public/libdetpmu-sched.a

# The inputs are a member of their own, so that only a program that uses them needs libzstd.
INPUTS_OBJECTS := $(filter $(O)/tools/sched/inputs-%,$(SCHED_OBJECTS))

$(O)/public/sched.o: $(filter-out $(INPUTS_OBJECTS),$(SCHED_OBJECTS))
$(O)/public/inputs.o: $(INPUTS_OBJECTS)
$(O)/public/sched.o $(O)/public/inputs.o:
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -o $@ $^
	$(OBJCOPY) --wildcard --localize-symbol='sched_*' $@

$(PUBLIC_LIBSCHED): $(O)/public/sched.o $(O)/public/inputs.o
	rm -f $@
	$(AR) rcs $@ $^

$(SHARED_LIBSCHED): $(SCHED_OBJECTS) $(SHARED_LIBDETPMU) tools/sched/libdetpmu-sched.map
	$(LINK_SHARED) $(SCHED_LIBS)
	ln -sf $(@F) $(basename $@)

userlib: $(PUBLIC_LIBSCHED) $(SHARED_LIBSCHED)

$(call stage,$(PUBLIC_LIBSCHED) $(SHARED_LIBSCHED),usr/lib)
$(call stage,tools/sched/detpmu-sched.h tools/sched/detpmu-schedule.h,usr/include)
