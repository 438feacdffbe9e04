/* SPDX-License-Identifier: GPL-2.0 */
/* Extensions of an address set. */
#ifndef IPMSET_H
#define IPMSET_H

#include "miscnode.h"

struct ipmset_ext {
	void (*hit)(u32 addr);
};

void ipmset_register_ext(const struct ipmset_ext *ext);
void ipmset_unregister_ext(void);

#endif
