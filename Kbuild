# SPDX-License-Identifier: GPL-2.0
obj-m := detpmu.o

dev-y := main.o session.o control.o queue-file.o inspect.o self.o backend.o
hooks-y := hooks.o
thread-y := thread.o switch.o approach.o hint.o interrupt.o park.o token.o call.o signal.o \
	    activity.o sample.o command.o queue.o
count-y := clock.o group.o values.o ring.o buffer.o
compat-y := tracepoints.o

pmu-y := none.o shared.o
pmu-$(CONFIG_X86_64) += x86.o intel.o intel_models.o amd.o
pmu-$(CONFIG_PPC_BOOK3S) += powerpc.o
pmu-$(CONFIG_PPC_BOOK3S_64) += power.o power_shared.o
pmu-$(CONFIG_PPC_BOOK3S_32) += g4.o

arch-$(CONFIG_X86_64) := x86/step.o x86/insn.o x86/breakpoint.o x86/shortcut.o x86/regs.o \
			x86/returns.o x86/watchpoint.o x86/vectors.o
arch-$(CONFIG_PPC_BOOK3S) := powerpc/step.o powerpc/insn.o powerpc/store.o powerpc/watch.o \
			     powerpc/shortcut.o powerpc/regs.o powerpc/fault.o powerpc/vectors.o

# A folder sees its own headers, and the include/ of each folder after it.
folders := dev hooks thread count pmu arch compat
dev-sees := hooks thread count pmu arch arch/$(SRCARCH)
hooks-sees := $(dev-sees)
thread-sees := $(filter-out hooks,$(hooks-sees))
count-sees := $(filter-out thread,$(thread-sees))
pmu-sees := pmu
arch-sees := arch arch/$(SRCARCH)

detpmu-y := $(foreach folder,$(folders),$(addprefix module/$(folder)/,$($(folder)-y)))
$(foreach folder,$(folders),$(foreach object,$($(folder)-y),\
	$(eval CFLAGS_module/$(folder)/$(object) := -I$(src)/module/$(folder) \
		$(patsubst %,-I$(src)/module/%/include,$($(folder)-sees)))))

ccflags-y := -I$(src)/uapi -include $(src)/module/compat/include/compat.h

# Each file in module/compat/features compiles only if the kernel has the feature it names.
ifdef KBUILD_CFLAGS
ifneq ($(filter %/Makefile.build,$(MAKEFILE_LIST)),)
have = $(shell $(CC) $(KBUILD_CPPFLAGS) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CFLAGS) \
	  -DMODULE -DKBUILD_MODNAME='"feature"' -Werror=implicit-function-declaration \
	  -fsyntax-only $(src)/module/compat/features/$(1).c 2>/dev/null && echo -DHAVE_$(1))

# An #error would come once for each file, and with all the errors that follow from it.
ifeq ($(CONFIG_X86_64)$(CONFIG_PPC_BOOK3S),)
$(error detpmu runs on x86-64 and on Book3S PowerPC only)
else ifeq ($(CONFIG_PERF_EVENTS),)
$(error detpmu needs a kernel built with CONFIG_PERF_EVENTS)
else ifeq ($(CONFIG_TRACEPOINTS),)
$(error detpmu needs a kernel built with CONFIG_TRACEPOINTS, which CONFIG_FTRACE_SYSCALLS selects)
else ifneq ($(CONFIG_PREEMPT_RT),)
$(error detpmu needs a kernel built without CONFIG_PREEMPT_RT)
else ifeq ($(call have,BASELINE),)
ifeq ($(call have,COMPILER),)
$(error $(CC) cannot compile the headers of Linux $(KERNELVERSION): use the compiler that built it)
endif
$(error detpmu needs Linux 6.1 or later, and these headers are of $(KERNELVERSION))
endif

features := $(foreach name,VM_FLAGS_SET RDMSRQ TYPESAFE_FILES HRTIMER_SETUP TASK_IS_RUNNABLE \
	      CPUID_API PERF_PERIOD_LEFT RECEIVE_FD_POINTER TASK_FPU,$(call have,$(name)))
# Newer kernels still declare it, but export it to KVM alone.
features += $(shell grep -qE 'cr4_update_irqsoff\s+vmlinux\s+\w+\s*$$' \
	      $(objtree)/Module.symvers && echo -DHAVE_CR4_UPDATE)
ccflags-y += -DDETPMU_FEATURES_KNOWN $(features)
endif
endif
