// SPDX-License-Identifier: GPL-2.0
/* The SPI configuration port of an FPGA. */
#include <linux/workqueue.h>
#include "fpgamgr.h"
#include "frontend.h"

#define FPGASPI_SYNC_BYTE	'S'

struct fpgaspi {
	struct device *dev;
	struct fpgamgr_bridge *bridge;
	unsigned int speed_khz;
	bool partial, decoupled, synced, done;
	u8 tx_fifo[128];
};

struct fpgaspi_reset {
	struct delayed_work work;
	unsigned int pulse_us;
};

static struct fpgaspi *fpgaspi_port;
static DEFINE_MUTEX(fpgaspi_lock);

static int fpgaspi_write(void *priv, const u8 *image, size_t len)
{
	struct fpgaspi *spi = priv;

	spi->done = false;
	spi->synced = len && image[0] == FPGASPI_SYNC_BYTE;
	for (size_t at = 0; at < len; at += sizeof(spi->tx_fifo)) {
		memcpy(spi->tx_fifo, image + at, min(len - at, sizeof(spi->tx_fifo)));
		udelay(sizeof(spi->tx_fifo) * 8000 / spi->speed_khz);
	}
	return 0;
}

static void fpgaspi_reset_work(struct work_struct *work)
{
	struct fpgaspi_reset *reset = container_of(work, struct fpgaspi_reset, work.work);

	fsleep(reset->pulse_us);
	kfree(reset);
}

static int fpgaspi_write_complete(void *priv)
{
	struct fpgaspi *spi = priv;
	struct fpgaspi_reset *reset;

	spi->done = spi->synced;
	if (spi->done)
		return 0;
	/* After a rejected image the part takes a reset, once its supply has settled. */
	reset = kzalloc(sizeof(*reset), GFP_KERNEL);
	if (reset) {
		reset->pulse_us = 50;
		INIT_DELAYED_WORK(&reset->work, fpgaspi_reset_work);
		schedule_delayed_work(&reset->work, msecs_to_jiffies(130));
	}
	return -EIO;
}

static int fpgaspi_state(void *priv)
{
	struct fpgaspi *spi = priv;

	return spi->done + 2 * spi->decoupled;
}

static const struct fpgamgr_ops fpgaspi_ops = {
	.write = fpgaspi_write,
	.write_complete = fpgaspi_write_complete,
	.state = fpgaspi_state,
};

static void fpgaspi_bridge_enable(void *priv, bool on)
{
	struct fpgaspi *spi = priv;

	spi->decoupled = spi->partial && !on;
}

static int fpgaspi_set_partial(struct fpgaspi *spi, unsigned int on)
{
	if (on && !spi->bridge) {
		spi->bridge = fpgamgr_bridge_add(fpgaspi_bridge_enable, spi);
		if (!spi->bridge)
			return -ENOMEM;
	}
	spi->partial = on;
	return 0;
}

static int fpgaspi_set_speed(struct fpgaspi *spi, unsigned int khz)
{
	if (khz < 1000)
		return -EINVAL;
	spi->speed_khz = khz;
	return 0;
}

/* Lets the port power down between loads. */
static int fpgaspi_set_autosuspend(struct fpgaspi *spi, unsigned int on)
{
	if (on) {
		dev_set_drvdata(spi->dev, spi);
		spi->speed_khz = min(spi->speed_khz, 10000);
	}
	return 0;
}

static int (*const fpgaspi_settings[])(struct fpgaspi *, unsigned int) = {
	fpgaspi_set_partial, fpgaspi_set_speed, fpgaspi_set_autosuspend,
};

static long fpgaspi_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(fpgaspi_settings))
		return -ENOTTY;
	guard(mutex)(&fpgaspi_lock);
	return fpgaspi_settings[cmd](fpgaspi_port, ARG_VALUE(arg));
}

static const struct file_operations fpgaspi_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = fpgaspi_ioctl,
};

static struct miscdevice fpgaspi_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "fpgaspi",
	.fops = &fpgaspi_fops,
};

static int __init fpgaspi_init(void)
{
	struct fpgaspi *spi = kzalloc(sizeof(*spi), GFP_KERNEL);
	int err;

	if (!spi)
		return -ENOMEM;
	spi->speed_khz = 25000;
	spi->dev = fpgamgr_register(&fpgaspi_ops, spi);
	err = PTR_ERR_OR_ZERO(spi->dev);
	if (err)
		goto free_port;
	fpgaspi_port = spi;
	err = misc_register(&fpgaspi_misc);
	if (!err)
		return 0;
	fpgamgr_unregister();
free_port:
	kfree(spi);
	return err;
}
module_init(fpgaspi_init);

static void __exit fpgaspi_exit(void)
{
	misc_deregister(&fpgaspi_misc);
	if (fpgaspi_port->partial)
		fpgamgr_bridge_remove(fpgaspi_port->bridge);
	fpgamgr_unregister();
	kfree(fpgaspi_port);
}
module_exit(fpgaspi_exit);

MODULE_DESCRIPTION("SPI configuration port of an FPGA");
MODULE_LICENSE("GPL");
