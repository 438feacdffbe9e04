/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PSYHUB_H
#define PSYHUB_H

#include <linux/types.h>

enum psyhub_property { PSYHUB_VOLTAGE, PSYHUB_INPUT_LIMIT, PSYHUB_PROFILE };

struct psyhub_point {
	u32 millivolts, percent;
};

/* The hub holds its mutex over both calls. */
struct psyhub_supply {
	int (*get)(enum psyhub_property property);
	int (*set)(struct psyhub_supply *supply, enum psyhub_property property, unsigned int value);
	/* From full to empty. */
	const struct psyhub_point *curve;
	unsigned int points;
};

int psyhub_register(struct psyhub_supply *supply);
void psyhub_unregister(struct psyhub_supply *supply);
void psyhub_changed(void);

#endif
