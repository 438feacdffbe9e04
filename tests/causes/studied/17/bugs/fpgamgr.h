/* SPDX-License-Identifier: GPL-2.0 */
/* What the FPGA manager offers to the driver of a configuration port. */
#ifndef FPGAMGR_H
#define FPGAMGR_H

#include <linux/device.h>

struct fpgamgr_ops {
	int (*write)(void *priv, const u8 *image, size_t len);
	int (*write_complete)(void *priv);
	int (*state)(void *priv);
};

struct fpgamgr_bridge;

struct device *fpgamgr_register(const struct fpgamgr_ops *ops, void *priv);
void fpgamgr_unregister(void);
struct fpgamgr_bridge *fpgamgr_bridge_add(void (*enable)(void *priv, bool on), void *priv);
void fpgamgr_bridge_remove(struct fpgamgr_bridge *bridge);

#endif
