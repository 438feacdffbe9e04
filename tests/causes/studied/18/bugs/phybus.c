// SPDX-License-Identifier: GPL-2.0
/* A bus of Ethernet PHYs. */
#include "ioctldev.h"
#include "phybus.h"

struct phybus_fixup {
	struct list_head node;
	u32 id;
	void (*run)(struct phybus_phy *phy);
};

static DEFINE_MUTEX(phybus_mutex);
static LIST_HEAD(phybus_drivers);
static LIST_HEAD(phybus_fixups);
static struct phybus_phy phybus_phys[PHYBUS_PORTS];

void phybus_driver_register(struct phybus_driver *driver)
{
	guard(mutex)(&phybus_mutex);
	list_add_tail(&driver->node, &phybus_drivers);
}
EXPORT_SYMBOL_GPL(phybus_driver_register);

static void phybus_unbind(struct phybus_phy *phy)
{
	phy->driver->remove(phy);
	phy->driver = NULL;
	phy->priv = NULL;
}

void phybus_driver_unregister(struct phybus_driver *driver)
{
	guard(mutex)(&phybus_mutex);
	list_del(&driver->node);
	for (int i = 0; i < PHYBUS_PORTS; i++) {
		if (phybus_phys[i].driver == driver)
			phybus_unbind(&phybus_phys[i]);
	}
}
EXPORT_SYMBOL_GPL(phybus_driver_unregister);

int phybus_fixup_register(u32 id, void (*run)(struct phybus_phy *phy))
{
	struct phybus_fixup *fixup = kmalloc(sizeof(*fixup), GFP_KERNEL);

	if (!fixup)
		return -ENOMEM;
	fixup->id = id;
	fixup->run = run;
	guard(mutex)(&phybus_mutex);
	list_add_tail(&fixup->node, &phybus_fixups);
	return 0;
}
EXPORT_SYMBOL_GPL(phybus_fixup_register);

void phybus_fixup_unregister(u32 id)
{
	struct phybus_fixup *fixup, *next;

	guard(mutex)(&phybus_mutex);
	list_for_each_entry_safe(fixup, next, &phybus_fixups, node) {
		if (fixup->id == id) {
			list_del(&fixup->node);
			kfree(fixup);
		}
	}
}
EXPORT_SYMBOL_GPL(phybus_fixup_unregister);

struct phybus_phy *phybus_lock_port(unsigned long port)
{
	mutex_lock(&phybus_mutex);
	return &phybus_phys[port % PHYBUS_PORTS];
}
EXPORT_SYMBOL_GPL(phybus_lock_port);

void phybus_unlock_port(void)
{
	mutex_unlock(&phybus_mutex);
}
EXPORT_SYMBOL_GPL(phybus_unlock_port);

static void phybus_state_machine(struct work_struct *work)
{
	guard(mutex)(&phybus_mutex);
	for (int i = 0; i < PHYBUS_PORTS; i++) {
		struct phybus_phy *phy = &phybus_phys[i];

		if (phy->driver)
			phy->link = phy->driver->read_status(phy);
	}
}

static DECLARE_WORK(phybus_state_work, phybus_state_machine);

static long phybus_attach(unsigned long arg)
{
	struct phybus_phy *phy = &phybus_phys[arg % PHYBUS_PORTS];
	struct phybus_driver *driver;
	struct phybus_fixup *fixup;
	int err;

	guard(mutex)(&phybus_mutex);
	if (phy->driver)
		return -EBUSY;
	phy->id = arg >> 8;
	list_for_each_entry(fixup, &phybus_fixups, node) {
		if (fixup->id == phy->id)
			fixup->run(phy);
	}
	list_for_each_entry(driver, &phybus_drivers, node) {
		if (driver->id != phy->id >> 4)
			continue;
		err = driver->probe(phy);
		if (!err)
			phy->driver = driver;
		return err;
	}
	return 0;
}

static long phybus_detach(unsigned long port)
{
	struct phybus_phy *phy = &phybus_phys[port % PHYBUS_PORTS];

	guard(mutex)(&phybus_mutex);
	if (phy->driver)
		phybus_unbind(phy);
	return 0;
}

static long phybus_interrupt(unsigned long unused)
{
	schedule_work(&phybus_state_work);
	return 0;
}

static long phybus_cable_test(unsigned long port)
{
	struct phybus_phy *phy = &phybus_phys[port % PHYBUS_PORTS];

	guard(mutex)(&phybus_mutex);
	if (!phy->driver || !phy->driver->start_cable_test)
		return -EOPNOTSUPP;
	return phy->driver->start_cable_test(phy);
}

static const ioctldev_handler phybus_handlers[] = {
	phybus_attach, phybus_detach, phybus_interrupt, phybus_cable_test,
};

static long phybus_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ioctldev_call(phybus_handlers, ARRAY_SIZE(phybus_handlers), cmd, arg);
}

module_ioctldev(.unlocked_ioctl = phybus_ioctl);
MODULE_DESCRIPTION("A bus of Ethernet PHYs");
MODULE_LICENSE("GPL");
