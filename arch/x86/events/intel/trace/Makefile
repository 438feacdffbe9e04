# SPDX-License-Identifier: GPL-2.0

# A freeze runs this code, and must not run a tracer's with it.
CFLAGS_REMOVE_caps.o			= $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_config.o			= $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_topa.o			= $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_unit.o			= $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_unit_hooks.o		= $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_aux_list.o		= $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_perf_crash.o		= $(CC_FLAGS_FTRACE)

# The hardware, and who has it
obj-y					+= caps.o config.o topa.o unit.o unit_hooks.o

# The perf drivers
obj-y					+= aux_ring.o
obj-y					+= pt_buffer.o pt_filter.o pt_pmu.o pt_session.o pt_sysfs.o
obj-$(CONFIG_INTEL_TRACE_BTS_PMU)	+= bts_buffer.o bts_pmu.o bts_session.o

obj-$(CONFIG_INTEL_TRACE_KUNIT_TEST)	+= tests/

# The flight recorder
obj-$(CONFIG_EARLY_PT)			+= aux_list.o perf_crash.o
obj-$(CONFIG_EARLY_PT)			+= recorder/
