// SPDX-License-Identifier: GPL-2.0
/* The core of a power management bus. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include "pmbhub.h"

#define PMBHUB_IOCTL_BASE	100
#define PMBHUB_ADDRS		16

struct pmbhub_bus {
	struct mutex lock;	/* guards the clients and the readings */
	struct list_head clients;
	long highest[PMBHUB_ADDRS];
	pmbhub_alert_fn handlers[PMBHUB_ADDRS];
	unsigned long alerts;
	struct work_struct alert_work, update_work;
};

static struct pmbhub_bus *pmbhub_root;

void pmbhub_register(struct pmbhub_client *client)
{
	guard(mutex)(&pmbhub_root->lock);
	list_add_tail(&client->node, &pmbhub_root->clients);
}
EXPORT_SYMBOL_GPL(pmbhub_register);

void pmbhub_unregister(struct pmbhub_client *client)
{
	guard(mutex)(&pmbhub_root->lock);
	list_del(&client->node);
}
EXPORT_SYMBOL_GPL(pmbhub_unregister);

void pmbhub_set_alert(u8 addr, pmbhub_alert_fn handler)
{
	WRITE_ONCE(pmbhub_root->handlers[addr], handler);
	flush_work(&pmbhub_root->alert_work);
}
EXPORT_SYMBOL_GPL(pmbhub_set_alert);

long pmbhub_linear(u16 raw)
{
	return (long)(raw & 0x7ff) << (raw >> 11 & 0xf);
}
EXPORT_SYMBOL_GPL(pmbhub_linear);

static void pmbhub_alert_work(struct work_struct *work)
{
	struct pmbhub_bus *bus = container_of(work, struct pmbhub_bus, alert_work);
	unsigned int addr;

	for (addr = 0; addr < PMBHUB_ADDRS; addr++) {
		pmbhub_alert_fn handler = READ_ONCE(bus->handlers[addr]);

		if (test_and_clear_bit(addr, &bus->alerts) && handler)
			handler(BIT(addr % 8));
	}
}

static void pmbhub_update_work(struct work_struct *work)
{
	struct pmbhub_bus *bus = container_of(work, struct pmbhub_bus, update_work);
	struct pmbhub_client *client;
	unsigned int i;

	guard(mutex)(&bus->lock);
	list_for_each_entry(client, &bus->clients, node) {
		for (i = 0; i < client->nr_sensors; i++) {
			const struct pmbhub_sensor *sensor = &client->sensors[i];
			long value = sensor->convert(sensor->reg * 5 + client->addr);

			bus->highest[client->addr] = max(bus->highest[client->addr], value);
		}
	}
}

/* From the low byte up: the address, the option and the value. */
static long pmbhub_configure(struct pmbhub_bus *bus, unsigned long arg)
{
	struct pmbhub_client *client;

	guard(mutex)(&bus->lock);
	list_for_each_entry(client, &bus->clients, node) {
		if (client->addr == (u8)arg)
			return client->configure(client, arg >> 8, arg >> 16);
	}
	return -ENXIO;
}

static long pmbhub_update(struct pmbhub_bus *bus, unsigned long unused)
{
	schedule_work(&bus->update_work);
	return 0;
}

static long pmbhub_raise_alert(struct pmbhub_bus *bus, unsigned long addr)
{
	if (addr >= PMBHUB_ADDRS)
		return -EINVAL;
	set_bit(addr, &bus->alerts);
	schedule_work(&bus->alert_work);
	return 0;
}

static long (*const pmbhub_ioctls[])(struct pmbhub_bus *, unsigned long) = {
	pmbhub_configure, pmbhub_update, pmbhub_raise_alert,
};

static long pmbhub_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int nr = cmd - PMBHUB_IOCTL_BASE;

	if (nr >= ARRAY_SIZE(pmbhub_ioctls))
		return -ENOTTY;
	return pmbhub_ioctls[nr](pmbhub_root, arg);
}

static const struct file_operations pmbhub_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = pmbhub_ioctl,
};

static struct miscdevice pmbhub_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pmbhub",
	.fops = &pmbhub_fops,
};

static int __init pmbhub_init(void)
{
	int err;

	pmbhub_root = kzalloc(sizeof(*pmbhub_root), GFP_KERNEL);
	if (!pmbhub_root)
		return -ENOMEM;
	mutex_init(&pmbhub_root->lock);
	INIT_LIST_HEAD(&pmbhub_root->clients);
	INIT_WORK(&pmbhub_root->alert_work, pmbhub_alert_work);
	INIT_WORK(&pmbhub_root->update_work, pmbhub_update_work);
	err = misc_register(&pmbhub_misc);
	if (err)
		kfree(pmbhub_root);
	return err;
}
module_init(pmbhub_init);

MODULE_DESCRIPTION("The core of a power management bus");
MODULE_LICENSE("GPL");
