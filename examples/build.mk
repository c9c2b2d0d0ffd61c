# SPDX-License-Identifier: MIT
EXAMPLES := $(patsubst %.c,$(O)/%,$(filter-out examples/pct.c,$(wildcard examples/*.c)))

$(EXAMPLES): %: %.o $(LIBSCHED) $(LIBDETPMU)
	$(LINK) -pthread $(SCHED_LIBS)

# A strategy finds the libraries in the command that loads it.
STRATEGY := $(O)/examples/pct.so
$(STRATEGY:.so=.o): OBJECT_FLAGS := -fPIC
$(STRATEGY): %.so: %.o
	$(LINK) -shared

EXPERIMENTS := examples/quantum-sweep examples/skid-sweep

examples: $(EXAMPLES) $(STRATEGY)

$(call stage,$(EXAMPLES) $(STRATEGY),$(LIBEXEC)/examples)
$(call stage,examples/demo,$(LIBEXEC))
