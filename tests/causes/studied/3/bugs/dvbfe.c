// SPDX-License-Identifier: GPL-2.0
/* A television demodulator that takes a separate tuner. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "dvbfe.h"

enum { FE_WAKE = 100, FE_SLEEP, FE_TUNE, FE_FILTER, FE_MONITOR, FE_STATUS };

struct demod {
	u8 gate[256];
	u32 transfers, locks, blocks;
};

static void dvbfe_monitor(struct work_struct *work);

static DEFINE_MUTEX(fe_mutex);
static DECLARE_DELAYED_WORK(fe_monitor, dvbfe_monitor);
static struct demod demod;
static struct frontend frontend = { .demod_priv = &demod };

struct frontend *dvbfe_lock(void)
{
	mutex_lock(&fe_mutex);
	return &frontend;
}
EXPORT_SYMBOL_GPL(dvbfe_lock);

void dvbfe_unlock(struct frontend *fe)
{
	mutex_unlock(&fe_mutex);
}
EXPORT_SYMBOL_GPL(dvbfe_unlock);

int dvbfe_i2c_write(struct frontend *fe, const u8 *data, unsigned int len)
{
	struct demod *state = fe->demod_priv;
	u8 reg = data[0];

	for (unsigned int i = 1; i < len; i++)
		state->gate[reg++] = data[i];
	usleep_range(90 * len, 100 * len);
	state->transfers++;
	return 0;
}
EXPORT_SYMBOL_GPL(dvbfe_i2c_write);

static void dvbfe_monitor(struct work_struct *work)
{
	struct frontend *fe = &frontend;
	struct demod *state;

	guard(mutex)(&fe_mutex);
	state = fe->demod_priv;
	state->blocks += 204;
	if (fe->read_strength)
		fe->strength = fe->read_strength(fe);
	if (fe->strength > 20)
		state->locks++;
}

static long dvbfe_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct frontend *fe = &frontend;

	guard(mutex)(&fe_mutex);
	switch (cmd) {
	case FE_WAKE:
		return fe->tuner.init ? fe->tuner.init(fe) : -ENODEV;
	case FE_SLEEP:
		return fe->tuner.sleep ? fe->tuner.sleep(fe) : -ENODEV;
	case FE_TUNE:
		fe->khz = arg;
		return fe->tuner.set_frequency ? fe->tuner.set_frequency(fe, arg) : -ENODEV;
	case FE_FILTER:
		return fe->tuner.set_filter ? fe->tuner.set_filter(fe, arg) : -ENODEV;
	case FE_MONITOR:
		schedule_delayed_work(&fe_monitor, msecs_to_jiffies(arg));
		return 0;
	case FE_STATUS:
		return fe->strength;
	}
	return -ENOTTY;
}

static const struct file_operations dvbfe_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = dvbfe_ioctl,
};

static struct miscdevice dvbfe_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "dvbfe",
	.fops = &dvbfe_fops,
};
module_misc_device(dvbfe_device);

MODULE_DESCRIPTION("A television demodulator that takes a separate tuner");
MODULE_LICENSE("GPL");
