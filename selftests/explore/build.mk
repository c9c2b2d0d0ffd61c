# SPDX-License-Identifier: GPL-2.0
# The lab's 32-bit toolchain has neither C++ nor sanitizers.
ifeq ($(shell echo __SIZEOF_LONG__ | $(CC) -E -P -),8)
EXPLORE := $(O)/selftests/explore
CORPUS_SOURCES := $(wildcard selftests/explore/corpus/*.c)
CORPUS := $(CORPUS_SOURCES:%.c=$(O)/%)
SANITIZED := $(addprefix $(EXPLORE)/,sanitized sanitized-session sanitized-shift)
CXX_SOURCES := $(wildcard selftests/explore/*.cc)
NEED_LIBRARIES := $(SANITIZED) $(CXX_SOURCES:%.cc=$(O)/%)

$(CORPUS:=.o) $(EXPLORE)/tally.o: OBJECT_FLAGS := -O1 -g
$(SANITIZED) $(SANITIZED:=.o): SANITIZER = $(if $(findstring shift,$(@F)),undefined,address)
$(SANITIZED:=.o): OBJECT_FLAGS = -O1 -g -fsanitize=$(SANITIZER)

$(CORPUS) $(EXPLORE)/quirky $(EXPLORE)/tally: %: %.o
	$(LINK) -pthread

# The corpus again for --like, at other levels, and with a line of logging at the start of each
# function and after each statement of a race. So all lines move.
REBUILT := $(foreach level,O0 O2,$(CORPUS:$(EXPLORE)/corpus/%=$(EXPLORE)/rebuilt/%-$(level)))
LOGGING := fprintf(stderr, "%s: %d\\n", __func__, __LINE__);

$(EXPLORE)/rebuilt/%.c: selftests/explore/corpus/%.c
	@mkdir -p $(@D)
	sed -e '1a #include <stdio.h>' -e '/^{$$/a $(LOGGING)' \
	    -e '/^\t[^\t].*;\t\/\* race/a $(LOGGING)' $< >$@

$(EXPLORE)/rebuilt/%-O0: $(EXPLORE)/rebuilt/%.c selftests/explore/corpus/corpus.h
	$(CC) -O0 -g -pthread -D_GNU_SOURCE -iquote selftests/explore/corpus -o $@ $<

$(EXPLORE)/rebuilt/%-O2: $(EXPLORE)/rebuilt/%.c selftests/explore/corpus/corpus.h
	$(CC) -O2 -g -pthread -D_GNU_SOURCE -iquote selftests/explore/corpus -o $@ $<

.SECONDARY: $(CORPUS:$(EXPLORE)/corpus/%=$(EXPLORE)/rebuilt/%.c)

$(EXPLORE)/stripped: $(EXPLORE)/corpus/lost-update.o
	$(LINK) -pthread -s

$(EXPLORE)/stripped-rebuilt: $(EXPLORE)/rebuilt/lost-update.c selftests/explore/corpus/corpus.h
	$(CC) -O2 -s -pthread -iquote selftests/explore/corpus -o $@ $<

$(EXPLORE)/set-ups.o: OBJECT_FLAGS := -Wno-unused-parameter

$(EXPLORE)/set-ups: %: %.o
	$(LINK) -pthread -lm

$(call stage,$(EXPLORE)/set-ups $(EXPLORE)/both-ways,$(LIBEXEC)/explore)

$(EXPLORE)/replay-often $(EXPLORE)/both-ways: %: %.o $(LIBSCHED) $(LIBDETPMU)
	$(LINK) $(SCHED_LIBS)

$(EXPLORE)/wayward.o: OBJECT_FLAGS := -fPIC -Wno-unused-parameter

$(EXPLORE)/wayward.so: %.so: %.o
	$(LINK) -shared

$(call stage,$(EXPLORE)/wayward.so,$(LIBEXEC)/explore)

$(SANITIZED): %: %.o
	$(LINK) -pthread -fsanitize=$(SANITIZER)

$(EXPLORE)/%: selftests/explore/%.cc
	@mkdir -p $(@D)
	$(CROSS_COMPILE)g++ -Wall -O0 -g -pthread -o $@ $<

# A line for each program: its name, its fewest preemptions, and the lines of its race.
$(EXPLORE)/answers: $(CORPUS_SOURCES) $(SANITIZED:$(O)/%=%.c) $(CXX_SOURCES)
	@mkdir -p $(@D)
	awk 'FNR == 1 { name = FILENAME; gsub(".*/|\\.cc?$$", "", name) } \
	     /Preemptions:/ { printf "%s%s %d", newline, name, $$(NF - 1); newline = "\n" } \
	     /\/\* race \*\// { printf " %d", FNR } END { print "" }' $^ >$@

$(call stage,$(CORPUS) $(NEED_LIBRARIES) $(EXPLORE)/quirky $(EXPLORE)/answers \
	     $(REBUILT) $(addprefix $(EXPLORE)/,stripped stripped-rebuilt tally) \
	     $(EXPLORE)/replay-often $(addprefix selftests/explore/,lib.sh withdraw.py),$(LIBEXEC)/explore)
$(call stage,$(wildcard recipes/explore-with-*),$(LIBEXEC)/explore)
$(call stage,$(wildcard selftests/explore/explore-*.sh) selftests/explore/slurm.sh,$(LIBEXEC)/tests)

ifeq ($(USER_ARCH),x86)
$(EXPLORE)/explore-decoder: $(EXPLORE)/decoders-x86.o \
			     $(addprefix $(O)/tools/,util/message.o util/signals.o decode/decode-x86.o)
	$(LINK) $(call library_libs,capstone)

$(EXPLORE)/decoders-x86.o: OBJECT_FLAGS = $(TOOL_CFLAGS) $(TOOL_INCLUDES) \
					  $(TOOL_FOLDERS:%=-iquote tools/%/include)

$(call stage,$(EXPLORE)/explore-decoder,$(LIBEXEC)/tests)
endif
endif
