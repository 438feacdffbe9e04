/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RPMCHAN_H
#define RPMCHAN_H

#include <linux/types.h>

#define RPMCHAN_MTU	128

struct rpmchan_ept;

/* Handles a message. @reply has room for RPMCHAN_MTU bytes; returns how many it used. */
typedef size_t (*rpmchan_rx_t)(void *priv, const u8 *data, size_t len, u8 *reply);

struct rpmchan_ept *rpmchan_create_ept(u32 addr, rpmchan_rx_t rx, void *priv);
void rpmchan_destroy_ept(struct rpmchan_ept *ept);

#endif
