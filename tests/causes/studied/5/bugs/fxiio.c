// SPDX-License-Identifier: GPL-2.0
/* Buffers for the scans of sensors. */
#include <linux/bitops.h>
#include <linux/module.h>
#include "fxiio.h"

void fxiio_init_dev(struct fxiio_dev *dev)
{
	spin_lock_init(&dev->lock);
	INIT_LIST_HEAD(&dev->buffers);
	fxiio_set_scan_mask(dev, 1);
}
EXPORT_SYMBOL_GPL(fxiio_init_dev);

void fxiio_set_scan_mask(struct fxiio_dev *dev, unsigned long mask)
{
	guard(spinlock_irqsave)(&dev->lock);
	dev->scan_mask = mask;
	dev->scan_bytes = ALIGN(hweight_long(mask) * sizeof(u16), sizeof(s64)) + sizeof(s64);
}
EXPORT_SYMBOL_GPL(fxiio_set_scan_mask);

void fxiio_enable_buffer(struct fxiio_dev *dev, struct fxiio_buffer *buffer)
{
	guard(spinlock_irqsave)(&dev->lock);
	INIT_KFIFO(buffer->fifo);
	list_add_tail(&buffer->node, &dev->buffers);
}
EXPORT_SYMBOL_GPL(fxiio_enable_buffer);

void fxiio_disable_buffer(struct fxiio_dev *dev, struct fxiio_buffer *buffer)
{
	struct fxiio_buffer *each;

	guard(spinlock_irqsave)(&dev->lock);
	list_for_each_entry(each, &dev->buffers, node) {
		if (each == buffer) {
			list_del(&buffer->node);
			return;
		}
	}
}
EXPORT_SYMBOL_GPL(fxiio_disable_buffer);

void fxiio_push_with_timestamp(struct fxiio_dev *dev, void *scan, s64 timestamp)
{
	struct fxiio_buffer *buffer;

	guard(spinlock_irqsave)(&dev->lock);
	((s64 *)scan)[dev->scan_bytes / sizeof(s64) - 1] = timestamp;
	list_for_each_entry(buffer, &dev->buffers, node) {
		if (kfifo_avail(&buffer->fifo) >= dev->scan_bytes)
			kfifo_in(&buffer->fifo, (u8 *)scan, dev->scan_bytes);
	}
}
EXPORT_SYMBOL_GPL(fxiio_push_with_timestamp);

MODULE_DESCRIPTION("Buffers for the scans of sensors");
MODULE_LICENSE("GPL");
