# SPDX-License-Identifier: GPL-2.0
#
# What the core of ptlog needs from any x86 CPU. It calls neither the core nor a recorder.

# This code runs while ftrace patches the kernel, and when the kernel crashes.
ccflags-remove-$(CONFIG_FUNCTION_TRACER) += $(CC_FLAGS_FTRACE)
KCOV_INSTRUMENT := n
KCSAN_SANITIZE := n

obj-y += guard.o guard_64.o write_text.o
