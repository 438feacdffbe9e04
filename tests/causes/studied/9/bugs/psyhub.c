// SPDX-License-Identifier: GPL-2.0
/* Reports the charge of a battery, whose charger is driven by another module. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include "psyhub.h"

enum { PSYHUB_GET = 100, PSYHUB_SET, PSYHUB_REFRESH, PSYHUB_CAPACITY };

static DEFINE_MUTEX(psyhub_mutex);
static struct psyhub_supply *psyhub_supply;
static unsigned int psyhub_percent;

static unsigned int psyhub_look_up(const struct psyhub_supply *supply, unsigned int millivolts)
{
	for (unsigned int i = 0; i < supply->points; i++) {
		if (millivolts >= supply->curve[i].millivolts)
			return supply->curve[i].percent;
	}
	return 0;
}

static void psyhub_update(struct work_struct *work)
{
	guard(mutex)(&psyhub_mutex);
	if (psyhub_supply)
		psyhub_percent = psyhub_look_up(psyhub_supply, psyhub_supply->get(PSYHUB_VOLTAGE));
}

static DECLARE_WORK(psyhub_work, psyhub_update);

void psyhub_changed(void)
{
	schedule_work(&psyhub_work);
}
EXPORT_SYMBOL_GPL(psyhub_changed);

int psyhub_register(struct psyhub_supply *supply)
{
	guard(mutex)(&psyhub_mutex);
	if (psyhub_supply)
		return -EBUSY;
	psyhub_supply = supply;
	psyhub_changed();
	return 0;
}
EXPORT_SYMBOL_GPL(psyhub_register);

void psyhub_unregister(struct psyhub_supply *supply)
{
	guard(mutex)(&psyhub_mutex);
	if (psyhub_supply == supply)
		psyhub_supply = NULL;
}
EXPORT_SYMBOL_GPL(psyhub_unregister);

static long psyhub_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	guard(mutex)(&psyhub_mutex);
	if (!psyhub_supply)
		return -ENODEV;
	switch (cmd) {
	case PSYHUB_GET:
		return psyhub_supply->get(arg);
	case PSYHUB_SET:
		return psyhub_supply->set(psyhub_supply, arg >> 16, arg & 0xffff);
	case PSYHUB_REFRESH:
		psyhub_changed();
		return 0;
	case PSYHUB_CAPACITY:
		return psyhub_percent;
	}
	return -ENOTTY;
}

static const struct file_operations psyhub_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = psyhub_ioctl,
};

static struct miscdevice psyhub_device = { MISC_DYNAMIC_MINOR, "psyhub", &psyhub_fops };

static int __init psyhub_init(void)
{
	return misc_register(&psyhub_device);
}
module_init(psyhub_init);

MODULE_DESCRIPTION("The charge of a battery");
MODULE_LICENSE("GPL");
