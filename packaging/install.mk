# `make install` and `make dist`. No installed file names its prefix, so an installed tree can be moved.

PREFIX ?= /usr/local
OBJCOPY ?= objcopy
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
SHARED := libforebay.so.1.$(VERSION)
DIST := forebay-$(VERSION)-linux-$(shell uname -m)
# All that is installed, below the prefix.
STAGE := $(LIBDIR)/stage

.PHONY: stage install uninstall dist
stage: $(STAGE)/.done
test: stage

# After `make stage`, cargo does not run again, so `sudo make install` works where only the user has Rust.
$(LIBDIR)/.built: Cargo.toml Cargo.lock build.rs $(shell find src -type f)
	$(MAKE) library
	@touch $@

$(STAGE)/.done: $(LIBDIR)/.built $(CPP_HEADERS) $(wildcard packaging/*) LICENSE
	rm -rf $(STAGE)
	install -Dm644 -t $(STAGE)/include $(CPP_HEADERS)
	install -Dm644 -t $(STAGE)/share/doc/forebay LICENSE
	install -Dm644 -t $(STAGE)/lib/cmake/Forebay packaging/ForebayConfig.cmake
	install -d $(STAGE)/bin $(STAGE)/lib/pkgconfig
	sed 's/@VERSION@/$(VERSION)/' packaging/forebay.pc.in >$(STAGE)/lib/pkgconfig/forebay.pc
	sed 's/@VERSION@/$(VERSION)/' packaging/ForebayConfigVersion.cmake.in \
		>$(STAGE)/lib/cmake/Forebay/ForebayConfigVersion.cmake
	$(OBJCOPY) --strip-all $(LIBDIR)/forebay $(STAGE)/bin/forebay
	$(OBJCOPY) --strip-unneeded $(LIBDIR)/libforebay.so $(STAGE)/lib/$(SHARED)
	ln -s $(SHARED) $(STAGE)/lib/libforebay.so.1
	ln -s libforebay.so.1 $(STAGE)/lib/libforebay.so
	packaging/prelink $(LIBDIR) $(STAGE)/lib/libforebay.a
	chmod -R u=rwX,go=rX $(STAGE)
	touch $@

STAGED = (cd $(STAGE) && find * ! -type d)

# A library in use is replaced, not written over, and directories that are there keep their modes.
install: stage
	umask 022 && mkdir -p '$(DESTDIR)$(PREFIX)' && \
		$(STAGED) | tar -cC $(STAGE) -T - | tar -xC '$(DESTDIR)$(PREFIX)' --no-same-owner

uninstall: stage
	$(STAGED) | (cd '$(DESTDIR)$(PREFIX)' && xargs rm -f)

dist: $(LIBDIR)/$(DIST).tar.gz

$(LIBDIR)/$(DIST).tar.gz: $(STAGE)/.done
	tar -czf $@.part -C $(STAGE) --sort=name --owner=0 --group=0 --transform='s,^,$(DIST)/,S' bin include lib share
	mv $@.part $@
