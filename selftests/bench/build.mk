# SPDX-License-Identifier: GPL-2.0
STOP_COST := $(O)/selftests/bench/stop-cost

$(STOP_COST): $(patsubst %.c,$(O)/%.o,$(wildcard selftests/bench/*.c)) $(TEST_LIB) $(LIBDETPMU)
	$(LINK)

$(call stage,$(STOP_COST),usr/libexec/detpmu/bench)
