# SPDX-License-Identifier: MIT
# The Python package needs no compiling. "make python" checks it against the headers.
PYTHON ?= python3
PYTHON_FILES := $(wildcard python/detpmu/*.py) python/detpmu/py.typed
ABI_CHECKED := $(O)/python/abi-checked

$(ABI_CHECKED): python/check-abi python/detpmu/_abi.py uapi/linux/detpmu.h \
		$(wildcard userlib/include/*.h schedlib/include/*.h)
	@mkdir -p $(@D)
	$(PYTHON) python/check-abi $(CC) $(USER_CPPFLAGS) $(CPPFLAGS)
	@touch $@

.PHONY: python
python: $(ABI_CHECKED) $(SHARED_LIBDETPMU) $(SHARED_LIBSCHED)

stage: $(ABI_CHECKED)
$(call stage,$(PYTHON_FILES),usr/lib/python3/dist-packages/detpmu)
