# SPDX-License-Identifier: GPL-2.0
# detpmu-lab. See Documentation/detpmu-lab.md.
LAB_TREE := $(O)/lab
LAB_HOME := $(PREFIX)/lib/detpmu-lab
LAB_DOCDIR := $(PREFIX)/share/doc/detpmu-lab

.PHONY: lab lab-source install-lab uninstall-lab
lab: $(LAB_TREE)/id

# So "sudo make install-lab" after "make lab" does not fill root's cache too.
ifneq ($(filter lab install-lab,$(MAKECMDGOALS)),)
$(LAB_TREE)/id: $(shell find Kbuild Makefile module packaging python schedlib selftests/lab \
			tools uapi userlib -type f -not -name '.*' -not -name '*[ :]*' -not -name '*.pyc')
endif
$(LAB_TREE)/id:
	rm -rf $(LAB_TREE)
	selftests/lab/bundle tree $(LAB_TREE)

lab-source:
	rm -rf $(O)/lab-source
	selftests/lab/bundle source $(O)/lab-source

install-lab: lab
	rm -rf $(call dest,$(LAB_HOME))
	umask 022; mkdir -p $(call dest,$(LAB_HOME)) $(call dest,$(BINDIR))
	cp -R $(LAB_TREE)/. $(call dest,$(LAB_HOME))
	chmod -R a+rX $(call dest,$(LAB_HOME))
	ln -sfr $(call dest,$(LAB_HOME)/detpmu-lab) $(call dest,$(BINDIR))
	install -D -m 644 $(LAB_MAN_PAGE) $(call dest,$(call man_path,$(LAB_MAN_PAGE)))
	install -D -m 644 -t $(call dest,$(LAB_DOCDIR)) Documentation/*
	install -D -m 644 -t $(call dest,$(LAB_DOCDIR)/examples) examples/flaky.c
	$(call install_recipes,$(LAB_DOCDIR)/examples)
	$(call install_completion,detpmu-lab)

uninstall: uninstall-lab
uninstall-lab:
	rm -rf $(call dest,$(LAB_HOME)) $(call dest,$(LAB_DOCDIR))
	rm -f $(call dest,$(BINDIR)/detpmu-lab) $(call dest,$(call man_path,$(LAB_MAN_PAGE))) \
		$(call completion_paths,detpmu-lab)
