# SPDX-License-Identifier: MIT
LIBDETPMU := $(O)/libdetpmu.a
SHARED_LIBDETPMU := $(O)/libdetpmu.so.0
PROBES := $(O)/userlib/probes/$(USER_ARCH).o
LIB_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard userlib/*.c)) $(PROBES)

$(LIB_OBJECTS): OBJECT_FLAGS := -fPIC $(patsubst %,-iquote userlib/%/include,probes private)

$(LIBDETPMU): $(LIB_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

$(SHARED_LIBDETPMU): $(LIB_OBJECTS) userlib/libdetpmu.map
	$(LINK_SHARED)
	ln -sf $(@F) $(basename $@)

userlib: $(LIBDETPMU) $(SHARED_LIBDETPMU)

$(call stage,$(LIBDETPMU) $(SHARED_LIBDETPMU),usr/lib)
$(call stage,$(wildcard userlib/include/*.h),usr/include)
$(call stage,uapi/linux/detpmu.h,usr/include/linux)
