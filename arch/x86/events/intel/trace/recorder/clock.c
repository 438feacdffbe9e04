// SPDX-License-Identifier: GPL-2.0
/* The recorder's clock: the TSC, plus an offset that makes up for its steps. */
#include <linux/percpu.h>

#include "recorder.h"

DEFINE_PER_CPU(u64, early_pt_clock_offset);
