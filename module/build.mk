# SPDX-License-Identifier: GPL-2.0
# Older kernels put objects beside their sources, so build in a tree of links.
KMOD := $(abspath $(O))/kmod

module:
	@test -f $(KDIR)/Makefile || { \
		echo "no kernel headers in $(KDIR): install linux-headers-$$(uname -r), or set KDIR" >&2; \
		exit 1; }
	@mkdir -p $(KMOD)
	@find $(KMOD) -xtype l -delete
	@cp -rsf $(addprefix $(CURDIR)/,Kbuild module uapi) $(KMOD)
	+$(MAKE) -C $(KDIR) M=$(KMOD) O= modules
	@cp -u $(KMOD)/detpmu.ko $(O)/detpmu.ko

$(O)/detpmu.ko: module ;

$(call stage,$(O)/detpmu.ko,usr/lib/detpmu)
