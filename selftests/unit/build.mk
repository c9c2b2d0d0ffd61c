# SPDX-License-Identifier: GPL-2.0
# "make check". Each NAME in UNIT_TESTS is a program, from NAME.c here and the sources in UNIT_NAME.
UNIT := $(O)/unit

UNIT_schedule := $(wildcard schedlib/format/*.c) selftests/cli/round-trip.c \
		 selftests/fuzz/schedule.c userlib/errors.c
UNIT_options := $(addprefix tools/,cmd/options.c control/session.c output/report.c \
		schedule/world.c util/outfile.c util/path.c util/signals.c)
UNIT_policies := schedlib/engine/policies.c schedlib/core/draw.c
UNIT_containers := $(addprefix tools/explore/,plan.c table.c)
UNIT_shrink := $(addprefix tools/explore/,shrink.c plan.c)
UNIT_races := $(addprefix tools/explore/,race.c ordering.c trace.c table.c) \
	      tools/decode/decode-powerpc.c
UNIT_search := $(patsubst %,tools/explore/%.c,search bounded dependence effects greybox walk \
		 forecast guided random timeouts profile survey points ordering policy runq spin \
		 trace plan table custom) tools/decode/decode-powerpc.c schedlib/core/draw.c \
	       selftests/unit/model.c
UNIT_places := $(addprefix tools/explore/,place.c notes.c symptom.c table.c)
UNIT_merge := $(wildcard tools/merge/*.c tools/output/*.c) \
	      $(addprefix tools/util/,outfile.c path.c signals.c)
UNIT_accesses-x86 := tools/decode/decode-x86.c selftests/explore/decoders-x86.c
UNIT_accesses-powerpc := tools/decode/decode-powerpc.c
UNIT_sites-x86 := $(addprefix schedlib/virt/,elf.c site-search.c sites-x86.c length-x86.c \
		  leaves-x86.c)
UNIT_module-clock := $(addprefix module/count/,clock.c values.c)
UNIT_module-group := module/count/group.c
UNIT_module-intel := module/pmu/intel_models.c
UNIT_module-x86 := module/arch/x86/insn.c
UNIT_module-powerpc := module/arch/powerpc/insn.c

# The ALU of shortcuts is the processor's own. Elsewhere than on x86 their test is a skip.
UNIT_module-shortcuts := $(if $(filter x86,$(USER_ARCH)),module/arch/x86/shortcut.c)
UNIT_TESTS := schedule options policies containers shrink races search places merge \
	      accesses-x86 accesses-powerpc module-clock module-group module-intel module-x86 \
	      module-powerpc module-shortcuts $(if $(filter x86,$(USER_ARCH)),module-alu sites-x86)
UNIT_NEEDS := libzstd capstone

# What the module's sources include is empty here, since kernel.h has all that they use.
UNIT_EMPTY := $(addprefix $(UNIT)/empty/,arch.h state.h \
	      $(patsubst %,asm/%.h,cpufeature fsgsbase insn) \
	      $(patsubst %,linux/%.h,atomic bitops bits compiler lockdep math64 minmax nospec \
					    percpu string uaccess))
UNIT_KERNEL_FLAGS := -include selftests/unit/kernel.h -I$(UNIT)/empty \
		     $(addprefix -Imodule/,count/include pmu/include pmu arch)

UNIT_INCLUDES := $(addprefix -iquote ,tools/cmd tools/explore $(wildcard tools/*/include)) \
		 $(TOOL_INCLUDES)
UNIT_VIRT_INCLUDES := $(addprefix -iquote schedlib/,virt virt/include core/include sandbox/include)
UNIT_SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_CPPFLAGS = $(USER_CPPFLAGS) $(UNIT_INCLUDES) $(call library_cflags,$(UNIT_NEEDS))

$(UNIT)/schedlib/%.o: UNIT_INCLUDES := $(SCHED_FOLDERS:%=-iquote schedlib/%/include) \
					-iquote userlib/private/include
$(UNIT)/userlib/%.o: UNIT_INCLUDES := -iquote userlib/private/include
$(UNIT)/module/%.o: OBJECT_FLAGS := $(UNIT_KERNEL_FLAGS) -Wno-sign-compare \
				     -Wno-missing-field-initializers
$(UNIT)/module/arch/x86/shortcut.o: OBJECT_FLAGS += -include selftests/unit/shortcuts.h \
						     -Wno-unused-label
$(UNIT)/selftests/unit/module-%.o: OBJECT_FLAGS := $(UNIT_KERNEL_FLAGS) \
						   -Wno-missing-field-initializers
$(UNIT)/selftests/unit/sites-x86.o: UNIT_INCLUDES += $(UNIT_VIRT_INCLUDES)
$(UNIT)/selftests/unit/options.o: OBJECT_FLAGS := -Wno-clobbered
# AddressSanitizer cannot follow a coroutine's stack.
$(UNIT)/selftests/unit/model.o $(UNIT)/selftests/unit/search.o: OBJECT_FLAGS := -fno-sanitize=address
# These two run in the guests as well, as programs of their own.
$(UNIT)/%/round-trip.o: OBJECT_FLAGS := -Dmain=round_trip_main -Wno-missing-prototypes
$(UNIT)/%/decoders-x86.o: OBJECT_FLAGS := -Dmain=decoders_main -Wno-missing-prototypes

$(UNIT_EMPTY):
	@mkdir -p $(@D)
	@touch $@

$(UNIT)/libraries-found: selftests/unit/build.mk packaging/find-libraries
	@mkdir -p $(@D)
	@PKG_CONFIG='$(PKG_CONFIG)' LINK='$(CC)' packaging/find-libraries $(UNIT_NEEDS)
	@touch $@

# A section for each function, so that a source brings along only what a test reaches.
$(UNIT)/%.o: %.c | $(UNIT_EMPTY) $(UNIT)/libraries-found
	@mkdir -p $(@D)
	$(CC) $(UNIT_CPPFLAGS) $(WARNINGS) -Wno-unused-parameter $(UNIT_SANITIZE) $(OBJECT_FLAGS) \
		-ffunction-sections -MMD -MP -c -o $@ $<

UNIT_PROGRAMS := $(addprefix $(UNIT)/,$(UNIT_TESTS))

$(foreach name,$(UNIT_TESTS),$(eval $(UNIT)/$(name): \
	$(patsubst %.c,$(UNIT)/%.o,$(addprefix selftests/unit/,$(name).c harness.c) $(UNIT_$(name)))))

# Not position-independent: older sanitizers fail where a kernel randomizes 32 bits of addresses.
$(UNIT_PROGRAMS):
	$(CC) $(UNIT_SANITIZE) -no-pie -Wl,--gc-sections,--as-needed -o $@ $^ \
		$(call library_libs,$(UNIT_NEEDS))

.PHONY: check unit-programs
unit-programs: $(UNIT_PROGRAMS)

check:
	@$(MAKE) -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) unit-programs
	@selftests/unit/run $(call quote,$(call given,TEST)) $(UNIT_PROGRAMS) \
		selftests/unit/call-table

# For selftests/lint, which does not know these.
UNIT_user-flags = $(UNIT_CPPFLAGS) $(UNIT_VIRT_INCLUDES)
UNIT_kernel-flags = $(UNIT_CPPFLAGS) $(UNIT_KERNEL_FLAGS)
UNIT_user-sources := $(patsubst %,selftests/unit/%.c,\
		     $(filter-out module-%,$(UNIT_TESTS)) harness model)
UNIT_kernel-sources := $(patsubst %,selftests/unit/%.c,$(filter module-%,$(UNIT_TESTS)))

$(foreach side,user kernel,unit-$(side)-flags unit-$(side)-sources): unit-%: | $(UNIT_EMPTY)
	@printf '%s\n' $(UNIT_$*)
