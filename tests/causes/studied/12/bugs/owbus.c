// SPDX-License-Identifier: GPL-2.0
/* The master of a one-wire bus with thermometers and memories. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define OWBUS_IOCTL_BASE	100
#define OWBUS_EEPROM_SIZE	128
#define OWBUS_SCRIPTS		64
#define OWBUS_MAX_SLAVES	64

struct owbus_slave {
	const struct owbus_family *family;
	u64 serial;
	union {
		struct {
			s32 low, high;
		} alarm;
		u8 *cache;
	};
	unsigned long reads;
};

struct owbus_family {
	u8 code;
	int (*add)(struct owbus_slave *slave);
	void (*remove)(struct owbus_slave *slave);
	long (*sample)(struct owbus_slave *slave);
};

struct owbus_master {
	struct mutex lock;	/* guards all fields */
	struct owbus_slave *slaves, *selected;
	unsigned int nr_slaves, capacity, nr_scripts;
	u8 *scripts[OWBUS_SCRIPTS];
};

static struct owbus_master *owbus_host;

static int owbus_therm_add(struct owbus_slave *slave)
{
	slave->alarm.low = -55;
	slave->alarm.high = 125;
	return 0;
}

static long owbus_therm_sample(struct owbus_slave *slave)
{
	s32 degrees = 20 + slave->reads % 4;

	return degrees < slave->alarm.low || degrees > slave->alarm.high ? -ERANGE : degrees;
}

static int owbus_eeprom_add(struct owbus_slave *slave)
{
	slave->cache = kzalloc(OWBUS_EEPROM_SIZE, GFP_KERNEL);
	return slave->cache ? 0 : -ENOMEM;
}

static void owbus_eeprom_remove(struct owbus_slave *slave)
{
	kfree(slave->cache);
}

static long owbus_eeprom_sample(struct owbus_slave *slave)
{
	return slave->cache[slave->reads % OWBUS_EEPROM_SIZE];
}

static const struct owbus_family owbus_families[] = {
	{ 0x28, owbus_therm_add, NULL, owbus_therm_sample },
	{ 0x2d, owbus_eeprom_add, owbus_eeprom_remove, owbus_eeprom_sample },
};

static int owbus_grow(struct owbus_master *bus)
{
	unsigned int capacity = max(2 * bus->capacity, 8);
	struct owbus_slave *slaves;

	if (capacity > OWBUS_MAX_SLAVES)
		return -ENOSPC;
	slaves = krealloc_array(bus->slaves, capacity, sizeof(*slaves), GFP_KERNEL);
	if (!slaves)
		return -ENOMEM;
	bus->slaves = slaves;
	bus->capacity = capacity;
	return 0;
}

/* The low byte of a ROM identifier is the family. */
static long owbus_attach(struct owbus_master *bus, unsigned long rom)
{
	const struct owbus_family *family = owbus_families;
	struct owbus_slave *slave;
	int err;

	while (family->code != (u8)rom) {
		if (++family == owbus_families + ARRAY_SIZE(owbus_families))
			return -ENODEV;
	}
	guard(mutex)(&bus->lock);
	if (bus->nr_slaves == bus->capacity) {
		err = owbus_grow(bus);
		if (err)
			return err;
	}
	slave = &bus->slaves[bus->nr_slaves];
	*slave = (struct owbus_slave){ .family = family, .serial = rom >> 8 };
	err = family->add(slave);
	if (!err)
		bus->nr_slaves++;
	return err;
}

static long owbus_detach(struct owbus_master *bus, unsigned long index)
{
	struct owbus_slave *slave;

	guard(mutex)(&bus->lock);
	if (index >= bus->nr_slaves)
		return -ENODEV;
	slave = &bus->slaves[index];
	if (slave->family->remove)
		slave->family->remove(slave);
	*slave = bus->slaves[--bus->nr_slaves];
	bus->selected = NULL;
	return 0;
}

static long owbus_select(struct owbus_master *bus, unsigned long index)
{
	guard(mutex)(&bus->lock);
	if (index >= bus->nr_slaves)
		return -ENODEV;
	bus->selected = &bus->slaves[index];
	return 0;
}

static long owbus_sample(struct owbus_master *bus, unsigned long unused)
{
	guard(mutex)(&bus->lock);
	if (!bus->selected)
		return -ENXIO;
	bus->selected->reads++;
	return bus->selected->family->sample(bus->selected);
}

/* The low byte is the lower limit, and the next is the upper. */
static long owbus_set_alarm(struct owbus_master *bus, unsigned long arg)
{
	s8 low = arg, high = arg >> 8;

	if (low > high)
		return -EINVAL;
	guard(mutex)(&bus->lock);
	if (!bus->selected)
		return -ENXIO;
	bus->selected->alarm.low = low;
	bus->selected->alarm.high = high;
	return 0;
}

/* Each write adds a script of commands, which the master plays after a reset. */
static ssize_t owbus_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct owbus_master *bus = owbus_host;
	u8 *script;

	guard(mutex)(&bus->lock);
	if (size > 256 || bus->nr_scripts == OWBUS_SCRIPTS)
		return -ENOSPC;
	script = memdup_user(from, size);
	if (IS_ERR(script))
		return PTR_ERR(script);
	bus->scripts[bus->nr_scripts++] = script;
	return size;
}

static long (*const owbus_ioctls[])(struct owbus_master *, unsigned long) = {
	owbus_attach, owbus_detach, owbus_select, owbus_sample, owbus_set_alarm,
};

static long owbus_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int nr = cmd - OWBUS_IOCTL_BASE;

	if (nr >= ARRAY_SIZE(owbus_ioctls))
		return -ENOTTY;
	return owbus_ioctls[nr](owbus_host, arg);
}

static const struct file_operations owbus_fops = {
	.owner = THIS_MODULE,
	.write = owbus_write,
	.unlocked_ioctl = owbus_ioctl,
};

static struct miscdevice owbus_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "owbus",
	.fops = &owbus_fops,
};

static int __init owbus_init(void)
{
	int err;

	owbus_host = kzalloc(sizeof(*owbus_host), GFP_KERNEL);
	if (!owbus_host)
		return -ENOMEM;
	mutex_init(&owbus_host->lock);
	err = misc_register(&owbus_misc);
	if (err)
		kfree(owbus_host);
	return err;
}
module_init(owbus_init);

MODULE_DESCRIPTION("The master of a one-wire bus with thermometers and memories");
MODULE_LICENSE("GPL");
