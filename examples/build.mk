# SPDX-License-Identifier: MIT
EXAMPLES := $(patsubst %.c,$(O)/%,$(wildcard examples/*.c))

$(EXAMPLES): %: %.o $(LIBSCHED) $(LIBDETPMU)
	$(LINK) -pthread $(SCHED_LIBS)

examples: $(EXAMPLES)

$(call stage,$(EXAMPLES),$(LIBEXEC)/examples)
$(call stage,examples/demo,$(LIBEXEC))
