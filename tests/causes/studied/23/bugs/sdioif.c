// SPDX-License-Identifier: GPL-2.0
/* An SDIO function with a bounce buffer and a card interrupt. */
#include <linux/delay.h>
#include <linux/workqueue.h>
#include "ioctab.h"

#define SDIOIF_TPL_FUNCID	0x21
#define SDIOIF_TPL_FUNCE	0x22
#define SDIOIF_MAX_BLKSZ	2048

struct sdioif_stats {
	unsigned long irqs, blocks, retunes;
};

static struct sdioif_func {
	struct mutex claim;	/* Guards the fields below. */
	u8 class;
	u8 funce[42];
	struct sdioif_stats *stats;
	unsigned int blksz, phase;
	u8 *bounce;
	bool enabled;
	struct work_struct irq_work;
	u8 rom[256];
	u8 fifo[SDIOIF_MAX_BLKSZ];
} sdioif;

static void sdioif_irq_work(struct work_struct *work)
{
	struct sdioif_func *func = container_of(work, struct sdioif_func, irq_work);

	guard(mutex)(&func->claim);
	func->stats->irqs++;
	if (func->enabled)
		memcpy(func->bounce, func->fifo, func->blksz);
}

static int sdioif_parse_tuple(struct sdioif_func *func, u8 code, const u8 *body, u8 size)
{
	switch (code) {
	case SDIOIF_TPL_FUNCID:
		func->class = body[0];
		break;
	case SDIOIF_TPL_FUNCE:
		if (size < sizeof(func->funce))
			return -EINVAL;
		memcpy(func->funce, body, size);
		break;
	}
	return 0;
}

static long sdioif_read_cis(unsigned long arg)
{
	u8 *rom = sdioif.rom;
	long len, at;
	int err = 0;

	guard(mutex)(&sdioif.claim);
	len = strncpy_from_user(rom, (void __user *)arg, sizeof(sdioif.rom));
	if (len < 0)
		return len;
	for (at = 0; !err && at + 2 < len && at + 2 + rom[at + 1] <= len; at += 2 + rom[at + 1])
		err = sdioif_parse_tuple(&sdioif, rom[at], rom + at + 2, rom[at + 1]);
	return err;
}

static long sdioif_set_blksz(unsigned long size)
{
	guard(mutex)(&sdioif.claim);
	kfree(sdioif.bounce);
	sdioif.bounce = NULL;
	if (!size || size > SDIOIF_MAX_BLKSZ)
		return -EINVAL;
	sdioif.bounce = kzalloc(size, GFP_KERNEL);
	if (!sdioif.bounce)
		return -ENOMEM;
	sdioif.blksz = size;
	return 0;
}

static long sdioif_enable(unsigned long on)
{
	guard(mutex)(&sdioif.claim);
	if (on && !sdioif.bounce)
		return -EINVAL;
	sdioif.enabled = on;
	return 0;
}

static long sdioif_signal_irq(unsigned long arg)
{
	schedule_work(&sdioif.irq_work);
	return 0;
}

static long sdioif_retune(unsigned long window)
{
	mutex_lock(&sdioif.claim);
	if (!sdioif.enabled) {
		mutex_unlock(&sdioif.claim);
		return -ENODEV;
	}
	usleep_range(20, 40);
	if (hweight16(window) < 3)
		return -EIO;
	sdioif.phase = (__ffs(window) + __fls(window)) / 2;
	sdioif.stats->retunes++;
	mutex_unlock(&sdioif.claim);
	return 0;
}

static long sdioif_get_phase(unsigned long arg)
{
	return READ_ONCE(sdioif.phase);
}

static ssize_t sdioif_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	guard(mutex)(&sdioif.claim);
	if (!sdioif.enabled)
		return -ENODEV;
	len = min_t(size_t, len, sdioif.blksz);
	if (copy_from_user(sdioif.fifo, buf, len))
		return -EFAULT;
	sdioif.stats->blocks++;
	return len;
}

static const ioctab_fn sdioif_ioctls[] = {
	sdioif_read_cis, sdioif_set_blksz, sdioif_enable, sdioif_signal_irq, sdioif_retune,
	sdioif_get_phase,
};

IOCTAB_DEVICE(sdioif, .write = sdioif_write);

static int __init sdioif_init(void)
{
	static struct sdioif_stats stats;

	mutex_init(&sdioif.claim);
	INIT_WORK(&sdioif.irq_work, sdioif_irq_work);
	sdioif.stats = &stats;
	return misc_register(&sdioif_misc);
}
module_init(sdioif_init);

MODULE_DESCRIPTION("An SDIO function with a bounce buffer and a card interrupt");
MODULE_LICENSE("GPL");
