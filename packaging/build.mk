# SPDX-License-Identifier: GPL-2.0
# Installing and packaging. See Documentation/install.md.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/detpmu
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
MODULEDIR ?= /lib/modules
DKMSDIR := /usr/src/detpmu-$(VERSION)
KERNEL_RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
		   $(KDIR)/include/generated/utsrelease.h)

# From the command to the libraries. Empty for a LIBDIR that the loader searches anyway.
RUNPATH ?= '$$ORIGIN'/"$$(realpath --relative-to=$(call dest,$(BINDIR)) $(call dest,$(LIBDIR)))"

LIBRARIES := libdetpmu libdetpmu-sched
HEADERS := $(wildcard userlib/include/*.h schedlib/include/*.h)
LAB_MAN_PAGE := man/detpmu-lab.1
MAN_PAGES := $(filter-out $(LAB_MAN_PAGE),$(wildcard man/*.[1-8]))
man_path = $(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))

# The pages of the functions and types come from the headers, by a script of the kernel's.
KERNEL_DOC ?= $(firstword $(wildcard $(KDIR)/scripts/kernel-doc $(KDIR)/tools/docs/kernel-doc \
				     /usr/lib/linux-kbuild-*/scripts/kernel-doc))
NO_KERNEL_DOC := the man pages of the functions need kernel-doc: install the headers of a kernel, \
		 or set KERNEL_DOC
generate_man = man/generate $(KERNEL_DOC) $(VERSION) $(1) $(filter-out %-read.h,$(HEADERS)) \
	       uapi/linux/detpmu.h

# $(call dest,PATH): one word for the shell, under DESTDIR.
quote = '$(subst ','\'',$(1))'
dest = $(call quote,$(DESTDIR)$(1))
# $(call live,COMMAND): only when installing into this very system.
live = $(if $(DESTDIR),,@if [ "$$(id -u)" = 0 ]; then $(WITH_SBIN) $(1); fi)
WITH_SBIN := PATH=$$PATH:/usr/sbin:/sbin;

# $(call pkg_config,NAME): fill in packaging/NAME.pc.in.
pkg_config = { printf '%s=%s\n' prefix $(call quote,$(PREFIX)) libdir $(call quote,$(LIBDIR)) \
		includedir $(call quote,$(INCLUDEDIR)) version $(VERSION) | sed 's/ /\\ /g'; \
	       cat packaging/$(1).pc.in; } | \
	     install -D -m 644 /dev/stdin $(call dest,$(LIBDIR)/pkgconfig/$(1).pc)

# $(call install_recipes,DIRECTORY)
install_recipes = umask 022; cp -RL recipes $(call dest,$(1)) && \
		  chmod -R a+rX $(call dest,$(1)/recipes)

# $(call install_completion,COMMAND)
install_completion = install -D -m 644 tools/completion/$(1).bash $(call dest,$(BASHDIR)/$(1)) && \
		     install -D -m 644 tools/completion/$(1).zsh $(call dest,$(ZSHDIR)/_$(1))
completion_paths = $(call dest,$(BASHDIR)/$(1)) $(call dest,$(ZSHDIR)/_$(1))

.PHONY: install install-user install-device install-module install-dkms uninstall \
	uninstall-module deb man
install: install-module install-user

man:
	$(if $(KERNEL_DOC),,$(error $(NO_KERNEL_DOC)))
	rm -rf $(O)/man3
	$(call generate_man,$(O)/man3)

install-user: userlib tools
	install -D -m 644 -t $(call dest,$(LIBDIR)) $(LIBDETPMU) $(PUBLIC_LIBSCHED)
	set -e; for file in $(LIBRARIES:=.so); do \
		install -m 755 $(O)/$$file.0 $(call dest,$(LIBDIR))/$$file.$(VERSION); \
		ln -sf $$file.$(VERSION) $(call dest,$(LIBDIR))/$$file.0; \
		ln -sf $$file.0 $(call dest,$(LIBDIR))/$$file; \
	done
	umask 022; mkdir -p $(call dest,$(BINDIR)) $(foreach name,$(TOOLS),&& \
		$(call link_tool,$(name),$(call dest,$(BINDIR)/$(name)),$(RUNPATH)))
	$(call pkg_config,detpmu)
	$(call pkg_config,detpmu-sched)
	install -D -m 644 -t $(call dest,$(INCLUDEDIR)) $(HEADERS)
	install -D -m 644 -t $(call dest,$(INCLUDEDIR)/linux) uapi/linux/detpmu.h
	$(foreach page,$(MAN_PAGES),install -D -m 644 $(page) \
		$(call dest,$(call man_path,$(page))) &&) :
	$(if $(KERNEL_DOC),pages=$$(mktemp -d) && trap 'rm -rf "$$pages"' EXIT && \
		$(call generate_man,"$$pages") && install -m 644 -t $(call dest,$(MANDIR)/man3) "$$pages"/*,\
		@echo 'warning: $(NO_KERNEL_DOC)' >&2)
	install -D -m 644 -t $(call dest,$(DOCDIR)) Documentation/*
	install -D -m 644 -t $(call dest,$(DOCDIR)/examples) examples/*.c
	install -m 755 -t $(call dest,$(DOCDIR)/examples) $(EXPERIMENTS)
	$(call install_recipes,$(DOCDIR)/examples)
	$(call install_completion,detpmu)
	$(call live,ldconfig)

install-device:
	install -D -m 644 -t $(call dest,$(UDEVDIR)) packaging/60-detpmu.rules
	install -D -m 644 packaging/detpmu.sysusers $(call dest,$(SYSUSERSDIR)/detpmu.conf)
	$(call live,groupadd --system --force detpmu)
	$(call live,[ ! -e /run/udev/control ] || udevadm control --reload)

# A plain copy, so that a signature stays.
install-module: module install-device
	install -D -m 644 -t $(call dest,$(MODULEDIR)/$(KERNEL_RELEASE)/updates/detpmu) \
		$(O)/detpmu.ko
	$(call live,depmod $(KERNEL_RELEASE))

install-dkms: install-device
	rm -rf $(call dest,$(DKMSDIR))
	find Kbuild module uapi -type f -not -name build.mk \
		-exec install -D -m 644 {} $(call dest,$(DKMSDIR))/{} \;
	sed 's/@VERSION@/$(VERSION)/' packaging/dkms.conf | \
		install -m 644 /dev/stdin $(call dest,$(DKMSDIR)/dkms.conf)
	$(call live,dkms install --force detpmu/$(VERSION))

# The module lies outside PREFIX. The rule shows that it came with this one, and not from a package.
uninstall:
	@test ! -e $(call dest,$(UDEVDIR)/60-detpmu.rules) || $(MAKE) uninstall-module
	rm -f $(foreach name,$(TOOLS),$(call dest,$(BINDIR)/$(name))) \
		$(foreach file,$(foreach suffix,.a .so .so.0 .so.$(VERSION),$(LIBRARIES:=$(suffix))) \
			pkgconfig/detpmu.pc pkgconfig/detpmu-sched.pc,$(call dest,$(LIBDIR)/$(file))) \
		$(foreach file,$(notdir $(HEADERS)) linux/detpmu.h,$(call dest,$(INCLUDEDIR)/$(file))) \
		$(foreach page,$(MAN_PAGES),$(call dest,$(call man_path,$(page)))) \
		$(foreach section,3 3type,$(call dest,$(MANDIR))/man3/detpmu_*.$(section)) \
		$(foreach file,$(notdir $(wildcard Documentation/*)) $(wildcard examples/*.c) \
			$(EXPERIMENTS),$(call dest,$(DOCDIR)/$(file)))
	rm -f $(call completion_paths,detpmu)
	rm -rf $(call dest,$(DOCDIR)/examples/recipes)
	for own in $(call dest,$(DOCDIR)/examples) $(call dest,$(DOCDIR)); do \
		[ ! -d "$$own" ] || rmdir --ignore-fail-on-non-empty "$$own"; \
	done
	$(call live,ldconfig)

uninstall-module:
	$(call live,[ ! -d /var/lib/dkms/detpmu/$(VERSION) ] || dkms remove --all detpmu/$(VERSION))
	rm -rf $(call dest,$(DKMSDIR))
	for own in $(call dest,$(MODULEDIR))/*/updates/detpmu; do \
		[ -d "$$own" ] || continue; \
		rm -r "$$own" || exit; \
		$(if $(DESTDIR),,$(WITH_SBIN) depmod "$$(basename "$${own%/updates/*}")" || exit;) \
	done
	rm -f $(call dest,$(UDEVDIR)/60-detpmu.rules) $(call dest,$(SYSUSERSDIR)/detpmu.conf)

# In a copy, since dpkg-buildpackage writes into the tree and beside it.
DEB_TREE := $(O)/deb/detpmu-$(VERSION)
# Whether detpmu-lab is among them. Only Debian 12 on x86-64 can build it.
LAB = $(shell . /etc/os-release; [ "$$VERSION_CODENAME $$(uname -m)" != 'bookworm x86_64' ]; echo $$?)
DEB_PROFILE = $(if $(filter 0,$(LAB)),-Ppkg.detpmu.nolab)

deb:
	@command -v dpkg-buildpackage >/dev/null && dpkg-checkbuilddeps $(DEB_PROFILE) || { \
		echo 'to build the packages, first run "sudo apt build-dep ./"' >&2; exit 1; }
	rm -rf $(O)/deb
	mkdir -p $(DEB_TREE)
	cp -r recipes $(DEB_TREE)
	cp -r CHANGELOG.md Documentation Kbuild LICENSE LICENSES Makefile README.md debian examples \
		man module packaging python schedlib tools uapi userlib $(DEB_TREE)
	cp -r --parents selftests/lab $(DEB_TREE)
	cd $(DEB_TREE) && env -u MAKEFLAGS -u MAKELEVEL -u O \
		dpkg-buildpackage --build=binary --no-sign $(DEB_PROFILE)
	rm -rf $(DEB_TREE)
	@ls $(O)/deb/*.deb
