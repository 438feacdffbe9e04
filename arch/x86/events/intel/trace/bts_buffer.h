/* SPDX-License-Identifier: GPL-2.0 */
/* Where in an AUX area BTS may write, and what it wrote. Nothing here touches an MSR. */
#ifndef _INTEL_TRACE_BTS_BUFFER_H
#define _INTEL_TRACE_BTS_BUFFER_H

#include "aux_ring.h"

#define BTS_RECORD_BYTES	24

struct debug_store;
struct perf_output_handle;

bool bts_buffer_open(struct aux_ring *ring, struct perf_output_handle *handle,
		     struct debug_store *ds);
unsigned long bts_buffer_close(struct aux_ring *ring, struct perf_output_handle *handle,
			       const struct debug_store *ds);
unsigned long bts_buffer_tell(const struct aux_ring *ring, const struct debug_store *ds);

#endif /* _INTEL_TRACE_BTS_BUFFER_H */
