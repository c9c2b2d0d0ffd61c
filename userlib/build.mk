# SPDX-License-Identifier: MIT
LIB_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard userlib/*.c)) $(O)/userlib/probes-$(USER_ARCH).o
LIBDETPMU := $(O)/libdetpmu.a
LIB_SONAME := libdetpmu.so.0

$(LIB_OBJECTS): OBJECT_FLAGS := -fPIC

$(LIBDETPMU): $(LIB_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

$(O)/$(LIB_SONAME): $(LIB_OBJECTS) userlib/libdetpmu.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(LIB_SONAME) \
		-Wl,--version-script=userlib/libdetpmu.map -o $@ $(LIB_OBJECTS)
	ln -sf $(LIB_SONAME) $(O)/libdetpmu.so

userlib: $(LIBDETPMU) $(O)/$(LIB_SONAME)

$(call stage,$(LIBDETPMU),usr/lib)
$(call stage,userlib/detpmu.h userlib/detpmu-read.h,usr/include)
$(call stage,uapi/linux/detpmu.h,usr/include/linux)
