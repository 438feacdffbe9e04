/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FXIIO_H
#define FXIIO_H

#include <linux/kfifo.h>
#include <linux/spinlock.h>

struct fxiio_buffer {
	struct list_head node;
	DECLARE_KFIFO(fifo, u8, 512);
};

struct fxiio_dev {
	spinlock_t lock;	/* guards the list of buffers */
	struct list_head buffers;
	unsigned long scan_mask;
	unsigned int scan_bytes;
};

void fxiio_init_dev(struct fxiio_dev *dev);
void fxiio_set_scan_mask(struct fxiio_dev *dev, unsigned long mask);
void fxiio_enable_buffer(struct fxiio_dev *dev, struct fxiio_buffer *buffer);
void fxiio_disable_buffer(struct fxiio_dev *dev, struct fxiio_buffer *buffer);
void fxiio_push_with_timestamp(struct fxiio_dev *dev, void *scan, s64 timestamp);

#endif
