# SPDX-License-Identifier: GPL-2.0
# The lab's 32-bit toolchain has neither C++ nor sanitizers.
ifeq ($(shell echo __SIZEOF_LONG__ | $(CC) -E -P -),8)
EXPLORE := $(O)/selftests/explore
CORPUS_SOURCES := $(wildcard selftests/explore/corpus/*.c)
CORPUS := $(CORPUS_SOURCES:%.c=$(O)/%)
NEED_LIBRARIES := $(EXPLORE)/sanitized $(EXPLORE)/std-thread

$(CORPUS:=.o): OBJECT_FLAGS := -O1 -g
$(EXPLORE)/sanitized.o: OBJECT_FLAGS := -O1 -g -fsanitize=address

$(CORPUS) $(EXPLORE)/quirky: %: %.o
	$(LINK) -pthread

$(EXPLORE)/replay-often: %: %.o $(LIBSCHED) $(LIBDETPMU)
	$(LINK) $(SCHED_LIBS)

$(EXPLORE)/sanitized: %: %.o
	$(LINK) -pthread -fsanitize=address

$(EXPLORE)/std-thread: selftests/explore/std-thread.cc
	@mkdir -p $(@D)
	$(CROSS_COMPILE)g++ -Wall -O0 -g -pthread -o $@ $<

# A line for each program: its name, its fewest preemptions, and the lines of its race.
$(EXPLORE)/answers: $(CORPUS_SOURCES) $(addprefix selftests/explore/,sanitized.c std-thread.cc)
	@mkdir -p $(@D)
	awk 'FNR == 1 { name = FILENAME; gsub(".*/|\\.cc?$$", "", name) } \
	     /Preemptions:/ { printf "%s%s %d", newline, name, $$(NF - 1); newline = "\n" } \
	     /\/\* race \*\// { printf " %d", FNR } END { print "" }' $^ >$@

$(call stage,$(CORPUS) $(NEED_LIBRARIES) $(EXPLORE)/quirky $(EXPLORE)/answers \
	     $(EXPLORE)/replay-often selftests/explore/lib.sh,$(LIBEXEC)/explore)
$(call stage,$(wildcard selftests/explore/explore-*.sh),$(LIBEXEC)/tests)

ifeq ($(USER_ARCH),x86)
$(EXPLORE)/explore-decoder: $(EXPLORE)/decoders-x86.o \
			     $(addprefix $(O)/tools/,util/message.o util/signals.o explore/decode-x86.o)
	$(LINK) $(call library_libs,capstone)

$(EXPLORE)/decoders-x86.o: OBJECT_FLAGS = $(TOOL_CFLAGS) $(TOOL_INCLUDES) \
					  $(TOOL_FOLDERS:%=-iquote tools/%/include)

$(call stage,$(EXPLORE)/explore-decoder,$(LIBEXEC)/tests)
endif
endif
