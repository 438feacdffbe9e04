/* SPDX-License-Identifier: GPL-2.0 */
/* What the GPIO bank offers to other drivers. */
#ifndef GPIOBANK_H
#define GPIOBANK_H

#include <linux/types.h>

int gpiobank_request_irq(unsigned int offset, void (*handler)(void *data), void *data);
void gpiobank_free_irq(unsigned int offset);
bool gpiobank_get_value(unsigned int offset);

#endif
