# SPDX-License-Identifier: MIT
EXAMPLES := $(patsubst %.c,$(O)/%,$(wildcard examples/*.c))

$(EXAMPLES): %: %.o $(LIBSCHED) $(LIBDETPMU)
	$(LINK) -pthread $(SCHED_LIBS)

examples: $(EXAMPLES)

$(call stage,$(EXAMPLES),usr/libexec/detpmu/examples)
$(call stage,examples/demo,usr/libexec/detpmu)
