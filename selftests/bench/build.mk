# SPDX-License-Identifier: GPL-2.0
BENCH := $(O)/selftests/bench
SMALL_BENCHMARKS := $(BENCH)/bystander $(BENCH)/read $(BENCH)/registers $(BENCH)/sample-rate

$(BENCH)/stop-cost: $(addprefix $(BENCH)/,stop-cost.o with-detpmu.o with-perf.o) $(TEST_LIB) \
		    $(LIBDETPMU)
	$(LINK)

$(SMALL_BENCHMARKS): %: %.o $(TEST_LIB) $(LIBDETPMU)
	$(LINK)

$(BENCH)/switch-cost: %: %.o $(LIBSCHED) $(LIBDETPMU)
	$(LINK) $(SCHED_LIBS)

$(call stage,$(BENCH)/stop-cost $(BENCH)/switch-cost $(SMALL_BENCHMARKS) \
	$(wildcard selftests/bench/*.sh) selftests/programs/c/work.c,$(LIBEXEC)/bench)
