/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LAPWMI_H
#define LAPWMI_H

#include <linux/device.h>

enum { LAPWMI_KEY, LAPWMI_THERMAL, LAPWMI_POWER, LAPWMI_DOCK, LAPWMI_EVENTS };

typedef void (*lapwmi_handler_t)(struct device *dev, unsigned int value);

int lapwmi_install_handler(unsigned int event, lapwmi_handler_t handler);
void lapwmi_remove_handler(unsigned int event);

#endif
