# SPDX-License-Identifier: GPL-2.0
obj-m += ptlog_crash.o ptlog_demo.o ptlog_first.o ptlog_poison.o ptlog_second.o ptlog_trap.o
obj-m += ptlog_strike.o
obj-m += ptlog_guest.o

# Each function is to show in a trace under its own name.
ccflags-y += -fno-optimize-sibling-calls $(call cc-option,-fno-ipa-sra -fno-ipa-cp -fno-ipa-icf)
