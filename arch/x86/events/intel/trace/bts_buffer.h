/* SPDX-License-Identifier: GPL-2.0 */
/* Where in an AUX area BTS may write, and what it wrote. Nothing here touches an MSR. */
#ifndef _INTEL_TRACE_BTS_BUFFER_H
#define _INTEL_TRACE_BTS_BUFFER_H

#include <asm/intel_ds.h>

#include "aux_ring.h"

#define BTS_RECORD_BYTES	24

struct perf_output_handle;

/* A full buffer drops records and leaves no sign of it. */
static __always_inline bool bts_buffer_is_full(const struct aux_ring *ring,
					       const struct debug_store *ds)
{
	return ds->bts_index >= ds->bts_absolute_maximum && !ring->snapshot;
}

bool bts_buffer_open(struct aux_ring *ring, struct perf_output_handle *handle,
		     struct debug_store *ds);
unsigned long bts_buffer_close(struct aux_ring *ring, struct perf_output_handle *handle,
			       const struct debug_store *ds);
unsigned long bts_buffer_tell(const struct aux_ring *ring, const struct debug_store *ds);

#endif /* _INTEL_TRACE_BTS_BUFFER_H */
