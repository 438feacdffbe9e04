# SPDX-License-Identifier: GPL-2.0

# This code runs while ftrace patches the kernel, and when the kernel is dying.
ccflags-remove-$(CONFIG_FUNCTION_TRACER) += $(CC_FLAGS_FTRACE)
KCOV_INSTRUMENT := n
KCSAN_SANITIZE := n

obj-y += arm.o boot.o clock.o cmdline.o cpu.o deadline.o describe.o freeze.o laps.o options.o
obj-y += mark.o ops.o packet.o provide.o reset.o ring.o sizes.o summary.o values.o

# Keeping the trace of a failure
obj-y += copy.o gaps.o request.o state.o sync.o

# Keeping the way into a lockup or a sleep
obj-y += excerpt.o pmi.o sleep.o stall.o
