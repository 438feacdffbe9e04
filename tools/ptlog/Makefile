# SPDX-License-Identifier: GPL-2.0
#
# make [O=DIR] [LINUX=DIR] [SANITIZE=1] [all|lib|man|install|clean|cflags|libs]
#
# O		where the results go
# LINUX		a kernel tree, for tools/include and the x86 instruction decoder
# SANITIZE=1	AddressSanitizer and UBSan; SANITIZE=fuzz adds libFuzzer's
#		instrumentation and needs CC=clang. Give each variant its own O.
# LIBDIR	where "install" puts the library; $(PREFIX)/lib by default
#
# The commands link the library statically, so that a crash kernel's initramfs needs one
# file. Test programs link $(O)/libptlog-cli.a and $(O)/libptlog.a, with the flags that
# "cflags" and "libs" print.

O	?= .
LINUX	?= ../..
PREFIX	?= /usr/local
LIBDIR	?= $(PREFIX)/lib
RST2MAN	?= rst2man

top	:= ../..
obj	:= $(O)/obj
x86	:= $(LINUX)/tools/arch/x86

version	:= $(shell sed -n 's/^.define LIBPTLOG_VERSION.*"\(.*\)"/\1/p' include/libptlog.h)
# The major number rises only if programs that were built for the release before would break.
soname	:= libptlog.so.$(basename $(version))
shared	:= libptlog.so.$(version)

CFLAGS	?= -O2 -g
warn	:= -Wall -Wextra -Werror -Wno-unused-parameter -Wmissing-prototypes
# The kernel's tool headers are not written for -Wextra, hence -isystem.
flags	:= -std=gnu11 -D_GNU_SOURCE -pthread -fno-strict-aliasing -fPIC -fno-semantic-interposition \
	   -I$(CURDIR) -I$(abspath $(obj)) \
	   -isystem $(abspath $(LINUX))/tools/include -isystem $(abspath $(x86))/include \
	   -idirafter $(abspath $(top))/include/uapi
libs	:= -pthread -Wl,--as-needed -lbpf -ldw -lelf -liberty -lZydis -lzstd -llzo2 -lsnappy -lz -lm

ifneq ($(SANITIZE),)
sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
flags	+= $(sanitize) -O1 $(if $(filter fuzz,$(SANITIZE)),-fsanitize=fuzzer-no-link)
libs	+= $(sanitize)
endif

library	:= $(patsubst %.c,$(obj)/%.o,$(wildcard lib/*/*.c)) $(obj)/x86/insn.o $(obj)/x86/inat.o
cli	:= $(patsubst %.c,$(obj)/%.o,$(filter-out cli/cmd/main.c,$(wildcard cli/*/*.c)))
aliases	:= sptdump sptdecode
completions := $(DESTDIR)$(PREFIX)/share/bash-completion/completions
manuals	:= $(patsubst $(top)/Documentation/tools/ptlog/%.rst,$(O)/man/%.1, \
		$(wildcard $(top)/Documentation/tools/ptlog/ptlog*.rst \
			   $(top)/Documentation/tools/ptlog/spt*.rst))

ifneq ($(V),1)
.SILENT:
endif
.DELETE_ON_ERROR:
.PHONY: all lib man install install-lib clean cflags libs FORCE

all: $(O)/ptlog $(aliases:%=$(O)/%) $(O)/$(shared)
lib: $(O)/libptlog-cli.a $(O)/libptlog.a
man: $(manuals) $(O)/man/libptlog.3

$(O)/ptlog: $(obj)/cli/cmd/main.o $(O)/libptlog-cli.a $(O)/libptlog.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@.new $^ $(libs)
	mv $@.new $@

$(aliases:%=$(O)/%): | $(O)/ptlog
	ln -sf ptlog $@

$(O)/$(shared): $(library) lib/api/libptlog.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(soname),-z,defs \
		-Wl,--version-script=lib/api/libptlog.map -o $@.new $(library) $(libs)
	mv $@.new $@

$(O)/libptlog.a: $(library)
$(O)/libptlog-cli.a: $(cli)
$(O)/libptlog.a $(O)/libptlog-cli.a:
	rm -f $@
	$(AR) rcs $@ $^

$(obj)/%.o: %.c Makefile
	mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(flags) $(warn) -MD -MP -c -o $@ $<

$(obj)/x86/%.o: $(x86)/lib/%.c $(obj)/inat-tables.c
	mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(flags) -c -o $@ $<

$(obj)/inat-tables.c: $(x86)/tools/gen-insn-attr-x86.awk $(x86)/lib/x86-opcode-map.txt
	mkdir -p $(@D)
	awk -f $^ > $@

# The command table: every "const struct command cmd_NAME" in cli/cmd/.
$(obj)/cli/cmd/main.o: $(obj)/commands.h
$(obj)/commands.h: FORCE
	mkdir -p $(@D)
	names=$$(sed -n 's/^const struct command \(cmd_[a-z_]*\) =.*/\1/p' cli/cmd/*.c | sort); { \
		printf 'extern const struct command %s;\n' $$names; \
		echo 'static const struct command * const commands[] = {'; \
		printf '\t&%s,\n' $$names; \
		printf '\tNULL\n};\n'; \
	} > $@.new
	if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(O)/man/%.1: $(top)/Documentation/tools/ptlog/%.rst
	mkdir -p $(@D)
	$(RST2MAN) --strict $< $@

$(O)/man/%.3: $(top)/Documentation/tools/ptlog/%.rst
	mkdir -p $(@D)
	$(RST2MAN) --strict $< $@

install-lib: $(O)/$(shared) $(O)/man/libptlog.3
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(O)/$(shared)
	ln -sf $(shared) "$(DESTDIR)$(LIBDIR)/$(soname)"
	ln -sf $(soname) "$(DESTDIR)$(LIBDIR)/libptlog.so"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" include/libptlog.h
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man3" $(O)/man/libptlog.3
	{ printf '%s=%s\n' libdir "$(LIBDIR)" includedir "$(PREFIX)/include" | sed 's/ /\\ /g'; \
	  sed 's/@VERSION@/$(version)/' lib/api/libptlog.pc.in; } > $(obj)/libptlog.pc
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)/pkgconfig" $(obj)/libptlog.pc
	# Without this, programs do not find a new library in /usr/local/lib.
	if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then /sbin/ldconfig; fi

install: all man install-lib
	install -D -m 755 $(O)/ptlog "$(DESTDIR)$(PREFIX)/bin/ptlog"
	for name in $(aliases); do ln -sf ptlog "$(DESTDIR)$(PREFIX)/bin/$$name"; done
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" $(manuals)
	install -D -m 755 -t "$(DESTDIR)$(PREFIX)/sbin" system/ptlog-kdump
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/systemd/system" system/ptlog-kdump.service
	install -D -m 644 system/completion.bash "$(completions)/ptlog"
	for name in $(aliases); do ln -sf ptlog "$(completions)/$$name"; done

clean:
	rm -rf $(obj) $(O)/man $(O)/ptlog $(O)/libptlog*.a $(O)/$(shared) $(aliases:%=$(O)/%)

cflags:
	echo $(CFLAGS) $(flags)

libs:
	echo $(libs)

-include $(library:.o=.d) $(cli:.o=.d) $(obj)/cli/cmd/main.d
