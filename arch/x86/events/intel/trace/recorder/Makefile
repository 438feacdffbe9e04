# SPDX-License-Identifier: GPL-2.0

# This code runs while ftrace patches the kernel, and when the kernel is dying.
ccflags-remove-$(CONFIG_FUNCTION_TRACER) += $(CC_FLAGS_FTRACE)
KCOV_INSTRUMENT := n
KCSAN_SANITIZE := n

obj-y += boot.o cmdline.o cpu.o deadline.o describe.o freeze.o laps.o options.o
obj-y += packet.o reset.o ring.o summary.o write_text.o
