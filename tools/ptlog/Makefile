# SPDX-License-Identifier: GPL-2.0
#
# make [O=DIR] [LINUX=DIR] [SANITIZE=1] [all|lib|man|install|clean|cflags|libs]
#
# O		where the results go
# LINUX		a kernel tree, for tools/include and the x86 instruction decoder
# SANITIZE=1	AddressSanitizer and UBSan; SANITIZE=fuzz adds libFuzzer's
#		instrumentation and needs CC=clang. Give each variant its own O.
#
# Test programs link $(O)/libptlog.a, with the flags that "cflags" and "libs" print.

O	?= .
LINUX	?= ../..
PREFIX	?= /usr/local
RST2MAN	?= rst2man

top	:= ../..
obj	:= $(O)/obj
x86	:= $(LINUX)/tools/arch/x86

CFLAGS	?= -O2 -g
warn	:= -Wall -Wextra -Werror -Wno-unused-parameter -Wmissing-prototypes
# The kernel's tool headers are not written for -Wextra, hence -isystem.
flags	:= -std=gnu11 -D_GNU_SOURCE -pthread -fno-strict-aliasing -I$(CURDIR) -I$(abspath $(obj)) \
	   -isystem $(abspath $(LINUX))/tools/include -isystem $(abspath $(x86))/include \
	   -idirafter $(abspath $(top))/include/uapi
libs	:= -pthread -Wl,--as-needed -ldw -lelf -liberty -lZydis -lzstd -llzo2 -lsnappy -lz -lm

ifneq ($(SANITIZE),)
sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
flags	+= $(sanitize) -O1 $(if $(filter fuzz,$(SANITIZE)),-fsanitize=fuzzer-no-link)
libs	+= $(sanitize)
endif

sources	:= $(filter-out cli/cmd/main.c,$(wildcard */*/*.c))
objects	:= $(sources:%.c=$(obj)/%.o) $(obj)/x86/insn.o $(obj)/x86/inat.o
aliases	:= sptdump sptdecode
completions := $(DESTDIR)$(PREFIX)/share/bash-completion/completions
manuals	:= $(patsubst $(top)/Documentation/tools/ptlog/%.rst,$(O)/man/%.1, \
		$(wildcard $(top)/Documentation/tools/ptlog/*pt*.rst))

ifneq ($(V),1)
.SILENT:
endif
.DELETE_ON_ERROR:
.PHONY: all lib man install clean cflags libs FORCE

all: $(O)/ptlog $(aliases:%=$(O)/%) lib
lib: $(O)/libptlog.a
man: $(manuals)

$(O)/ptlog: $(obj)/cli/cmd/main.o $(O)/libptlog.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@.new $^ $(libs)
	mv $@.new $@

$(aliases:%=$(O)/%): | $(O)/ptlog
	ln -sf ptlog $@

$(O)/libptlog.a: $(objects)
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

# The command table: every "const struct command cmd_NAME" in cmd/.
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

install: all man
	install -D -m 755 $(O)/ptlog "$(DESTDIR)$(PREFIX)/bin/ptlog"
	for name in $(aliases); do ln -sf ptlog "$(DESTDIR)$(PREFIX)/bin/$$name"; done
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" $(manuals)
	install -D -m 755 -t "$(DESTDIR)$(PREFIX)/sbin" system/ptlog-kdump
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/systemd/system" system/ptlog-kdump.service
	install -D -m 644 system/completion.bash "$(completions)/ptlog"
	for name in $(aliases); do ln -sf ptlog "$(completions)/$$name"; done

clean:
	rm -rf $(obj) $(O)/man $(O)/ptlog $(O)/libptlog.a $(aliases:%=$(O)/%)

cflags:
	echo $(CFLAGS) $(flags)

libs:
	echo $(libs)

-include $(objects:.o=.d) $(obj)/cli/cmd/main.d
