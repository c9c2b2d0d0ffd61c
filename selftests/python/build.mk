# SPDX-License-Identifier: GPL-2.0
$(call stage,selftests/python/debian-python,$(LIBEXEC)/tests)
$(call stage,examples/quantum-sweep,$(LIBEXEC)/examples)
