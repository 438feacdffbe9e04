// SPDX-License-Identifier: GPL-2.0
/* The transfer rings of a USB host controller. Each is a circle of segments. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/interrupt.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#define XFR_ENDPOINTS	4
#define XFR_TRBS	16
#define XFR_MAX_SEGS	8
#define XFR_MAX_DESC	255

enum { XFR_CONFIGURE = 100, XFR_DISABLE, XFR_QUEUE, XFR_DOORBELL, XFR_CANCEL, XFR_TRIM };

struct xfr_segment {
	u32 trbs[XFR_TRBS];
	struct xfr_segment *next;
};

struct xfr_ring {
	struct xfr_segment *first;
	struct xfr_segment *enq_seg, *deq_seg;
	struct xfr_segment *spare;
	unsigned int enq, deq;
	unsigned int segments, queued;
};

struct xfr_endpoint {
	struct xfr_ring *ring;
	bool enabled;
	u64 completed;
};

static DEFINE_MUTEX(xfr_mutex);
static DEFINE_SPINLOCK(xfr_lock);
static struct xfr_endpoint xfr_endpoints[XFR_ENDPOINTS];
static char xfr_serial[32];

static void xfr_ring_free(struct xfr_ring *ring)
{
	struct xfr_segment *seg, *next;

	if (!ring)
		return;
	for (seg = ring->deq_seg; ring->segments--; seg = next) {
		next = seg->next;
		kfree(seg);
	}
	kfree(ring->spare);
	kfree(ring);
}

static struct xfr_ring *xfr_ring_alloc(unsigned int segments)
{
	struct xfr_ring *ring;

	if (!segments || segments > XFR_MAX_SEGS)
		return NULL;
	ring = kzalloc(sizeof(*ring), GFP_KERNEL);
	if (!ring)
		return NULL;
	for (; ring->segments < segments; ring->segments++) {
		struct xfr_segment *seg = kzalloc(sizeof(*seg), GFP_KERNEL);

		if (!seg) {
			xfr_ring_free(ring);
			return NULL;
		}
		if (!ring->first) {
			ring->first = seg;
			ring->enq_seg = seg;
			ring->deq_seg = seg;
		}
		seg->next = ring->first->next ?: seg;
		ring->first->next = seg;
	}
	return ring;
}

static void xfr_advance(struct xfr_segment **seg, unsigned int *index)
{
	if (++*index < XFR_TRBS)
		return;
	*index = 0;
	*seg = (*seg)->next;
}

static void xfr_handle_events(struct tasklet_struct *tasklet)
{
	guard(spinlock)(&xfr_lock);
	for (int i = 0; i < XFR_ENDPOINTS; i++) {
		struct xfr_endpoint *ep = &xfr_endpoints[i];
		struct xfr_ring *ring = ep->ring;

		if (!ep->enabled)
			continue;
		for (; ring->queued; ring->queued--) {
			ep->completed += !!ring->deq_seg->trbs[ring->deq];
			ring->deq_seg->trbs[ring->deq] = 0;
			xfr_advance(&ring->deq_seg, &ring->deq);
		}
	}
}

static DECLARE_TASKLET(xfr_tasklet, xfr_handle_events);

static long xfr_configure(struct xfr_endpoint *ep, unsigned int segments)
{
	int err = 0;

	tasklet_disable(&xfr_tasklet);
	xfr_ring_free(ep->ring);
	ep->ring = xfr_ring_alloc(segments);
	if (ep->ring)
		ep->enabled = true;
	else
		err = -ENOMEM;
	tasklet_enable(&xfr_tasklet);
	return err;
}

static long xfr_disable(struct xfr_endpoint *ep, unsigned int unused)
{
	guard(spinlock_bh)(&xfr_lock);
	ep->enabled = false;
	xfr_ring_free(ep->ring);
	ep->ring = NULL;
	return 0;
}

static long xfr_queue(struct xfr_endpoint *ep, unsigned int cookie)
{
	struct xfr_ring *ring = ep->ring;

	if (!ep->enabled)
		return -ESHUTDOWN;
	guard(spinlock_bh)(&xfr_lock);
	if (ring->queued == ring->segments * XFR_TRBS - 1)
		return -ENOSPC;
	ring->enq_seg->trbs[ring->enq] = cookie;
	ring->queued++;
	xfr_advance(&ring->enq_seg, &ring->enq);
	return 0;
}

static long xfr_doorbell(struct xfr_endpoint *ep, unsigned int unused)
{
	tasklet_schedule(&xfr_tasklet);
	return 0;
}

static long xfr_cancel(struct xfr_endpoint *ep, unsigned int cookie)
{
	struct xfr_segment *seg;
	long found = 0;

	if (!ep->enabled)
		return -ESHUTDOWN;
	guard(spinlock_bh)(&xfr_lock);
	seg = ep->ring->first;
	do {
		for (int i = 0; i < XFR_TRBS; i++) {
			if (seg->trbs[i] == cookie) {
				seg->trbs[i] = 0;
				found++;
			}
		}
		seg = seg->next;
	} while (seg != ep->ring->first);
	return found;
}

/* Takes one segment out of an empty ring, and keeps it for the next expansion. */
static long xfr_trim(struct xfr_endpoint *ep, unsigned int unused)
{
	struct xfr_ring *ring = ep->ring;

	if (!ep->enabled)
		return -ESHUTDOWN;
	guard(spinlock_bh)(&xfr_lock);
	if (ring->queued || ring->segments < 3)
		return -EBUSY;
	kfree(ring->spare);
	ring->spare = ring->enq_seg->next;
	ring->enq_seg->next = ring->spare->next;
	ring->segments--;
	return 0;
}

static long (*const xfr_commands[])(struct xfr_endpoint *, unsigned int) = {
	xfr_configure, xfr_disable, xfr_queue, xfr_doorbell, xfr_cancel, xfr_trim,
};

static long xfr_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < XFR_CONFIGURE || cmd > XFR_TRIM)
		return -ENOTTY;
	guard(mutex)(&xfr_mutex);
	return xfr_commands[cmd - XFR_CONFIGURE](&xfr_endpoints[arg % XFR_ENDPOINTS], arg >> 4);
}

/* Keeps the low byte of each UTF-16 unit. */
static void xfr_narrow(char *out, const u8 *desc, size_t len)
{
	for (size_t i = 2; i + 1 < len; i += 2)
		*out++ = desc[i] < ' ' || desc[i] > '~' ? '?' : desc[i];
	*out = '\0';
}

/* Takes the string descriptor with the device's serial number. */
static ssize_t xfr_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char serial[sizeof(xfr_serial)];
	u8 *desc;

	if (len < 2 || len > XFR_MAX_DESC)
		return -EINVAL;
	desc = memdup_user(buf, len);
	if (IS_ERR(desc))
		return PTR_ERR(desc);
	xfr_narrow(serial, desc, len);
	kfree(desc);

	mutex_lock(&xfr_mutex);
	if (strcmp(serial, xfr_serial)) {
		/* Another device is in the port, and needs time to recover from its reset. */
		usleep_range(2000, 2500);
		strscpy(xfr_serial, serial);
	}
	mutex_unlock(&xfr_mutex);
	return len;
}

static const struct file_operations xfr_fops = {
	.owner = THIS_MODULE,
	.write = xfr_write,
	.unlocked_ioctl = xfr_ioctl,
};

static struct miscdevice xfr_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "xferring",
	.fops = &xfr_fops,
};
module_misc_device(xfr_device);

MODULE_DESCRIPTION("Transfer rings of a USB host controller");
MODULE_LICENSE("GPL");
