# SPDX-License-Identifier: MIT
SCHED_FOLDERS := engine syscalls net files virt core sandbox format util
SCHED_OBJECTS := $(patsubst %.c,$(O)/%.o,$(call sources_in,schedlib,$(SCHED_FOLDERS)))
$(call stack_folders,schedlib,$(SCHED_FOLDERS))

LIBSCHED := $(O)/libdetpmu-sched.a
SHARED_LIBSCHED := $(O)/libdetpmu-sched.so.0

# Handlers share one signature, and few need all of it.
$(SCHED_OBJECTS): OBJECT_FLAGS = -fPIC -Wno-unused-parameter $(SCHED_CFLAGS) \
				  -iquote userlib/private/include
$(SCHED_OBJECTS): | $(LIBRARIES_FOUND)

$(LIBSCHED): $(SCHED_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

# For other programs, whose own names must not meet the scheduler's inner ones.
PUBLIC_LIBSCHED := $(O)/public/libdetpmu-sched.a

# The inputs are a member of their own, so that only a program that uses them needs libzstd.
INPUTS_OBJECTS := $(filter $(O)/schedlib/format/inputs-%,$(SCHED_OBJECTS))

$(O)/public/sched.o: $(filter-out $(INPUTS_OBJECTS),$(SCHED_OBJECTS))
$(O)/public/inputs.o: $(INPUTS_OBJECTS)
$(O)/public/sched.o $(O)/public/inputs.o:
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -o $@ $^
	$(OBJCOPY) --wildcard --keep-global-symbol='detpmu_*' $@

$(PUBLIC_LIBSCHED): $(O)/public/sched.o $(O)/public/inputs.o
	rm -f $@
	$(AR) rcs $@ $^

$(SHARED_LIBSCHED): $(SCHED_OBJECTS) $(SHARED_LIBDETPMU) schedlib/libdetpmu-sched.map
	$(LINK_SHARED) $(SCHED_LIBS)
	ln -sf $(@F) $(basename $@)

userlib: $(PUBLIC_LIBSCHED) $(SHARED_LIBSCHED)

$(call stage,$(PUBLIC_LIBSCHED) $(SHARED_LIBSCHED),usr/lib)
$(call stage,$(wildcard schedlib/include/*.h),usr/include)
