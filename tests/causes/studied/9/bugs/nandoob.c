// SPDX-License-Identifier: GPL-2.0
/* A raw flash chip with partitions, and a cache of the spare bytes of its pages. */
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define NANDOOB_FIRST_IOCTL	100
#define NANDOOB_SPARE		64
#define NANDOOB_ID_LEN		8
#define NANDOOB_PARTITIONS	8
#define NANDOOB_PAGES		4096

struct nandoob_partition {
	unsigned int first, pages, erases;
};

struct nandoob_page {
	struct list_head lru;
	unsigned int number;
	bool dirty;
	u8 spare[NANDOOB_SPARE];
};

struct nandoob_chip;

struct nandoob_interface {
	void (*read_id)(struct nandoob_chip *chip, u8 *id);
	unsigned int reset_us;
};

struct nandoob_chip {
	const struct nandoob_interface *interface;
	struct nandoob_partition *partitions[NANDOOB_PARTITIONS];
	struct list_head lru;
	struct nandoob_page *selected;
	unsigned int column, programmed;
	u8 rom[NANDOOB_ID_LEN];
	unsigned int id_len;
	u8 maker, model;
};

static DEFINE_MUTEX(nandoob_mutex);
static struct kmem_cache *nandoob_cache;

static void nandoob_async_read_id(struct nandoob_chip *chip, u8 *id)
{
	for (unsigned int i = 0; i < chip->id_len; i++)
		id[i] = chip->rom[i];
}

/* At double data rate the chip sends each byte on both edges. */
static void nandoob_ddr_read_id(struct nandoob_chip *chip, u8 *id)
{
	for (unsigned int i = 0; i < 2 * chip->id_len; i++)
		id[i] = chip->rom[i / 2];
	for (unsigned int i = 1; i < chip->id_len; i++)
		id[i] = id[2 * i];
}

static const struct nandoob_interface nandoob_interfaces[] = {
	{ .read_id = nandoob_async_read_id, .reset_us = 500 },
	{ .read_id = nandoob_ddr_read_id, .reset_us = 250 },
};

static struct nandoob_chip nandoob_chip = {
	.interface = nandoob_interfaces,
	.lru = LIST_HEAD_INIT(nandoob_chip.lru),
	.rom = { 0x2c, 0x84, 0x64, 0x3c, 0xa5, 0x04, 0x11, 0x07 },
	.id_len = 4,
};

static long nandoob_set_interface(struct nandoob_chip *chip, unsigned long mode)
{
	if (mode >= ARRAY_SIZE(nandoob_interfaces))
		return -EINVAL;
	chip->interface = &nandoob_interfaces[mode];
	return 0;
}

static long nandoob_identify(struct nandoob_chip *chip, unsigned long len)
{
	u8 id[NANDOOB_ID_LEN];

	if (len < 2 || len > NANDOOB_ID_LEN)
		return -EINVAL;
	chip->id_len = len;
	chip->interface->read_id(chip, id);
	chip->maker = id[0];
	chip->model = id[1];
	fsleep(chip->interface->reset_us);
	return chip->maker << 8 | chip->model;
}

static long nandoob_add_partition(struct nandoob_chip *chip, unsigned long index)
{
	struct nandoob_partition *part;

	if (index >= NANDOOB_PARTITIONS || chip->partitions[index])
		return -EINVAL;
	part = kzalloc(sizeof(*part), GFP_KERNEL);
	if (!part)
		return -ENOMEM;
	part->pages = NANDOOB_PAGES / NANDOOB_PARTITIONS;
	part->first = index * part->pages;
	chip->partitions[index] = part;
	return 0;
}

static long nandoob_erase(struct nandoob_chip *chip, unsigned long index)
{
	struct nandoob_partition *part;
	struct nandoob_page *page;

	if (index >= NANDOOB_PARTITIONS)
		return -EINVAL;
	part = chip->partitions[index];
	fsleep(chip->interface->reset_us);
	list_for_each_entry(page, &chip->lru, lru) {
		if (page->number - part->first < part->pages) {
			memset(page->spare, 0xff, NANDOOB_SPARE);
			page->dirty = false;
		}
	}
	return ++part->erases;
}

static long nandoob_get_erases(struct nandoob_chip *chip, unsigned long index)
{
	if (index >= NANDOOB_PARTITIONS || !chip->partitions[index])
		return -ENODEV;
	return chip->partitions[index]->erases;
}

/* The value is PAGE << 8 | column. */
static long nandoob_select(struct nandoob_chip *chip, unsigned long arg)
{
	unsigned long number = arg >> 8;
	struct nandoob_page *page;

	if (number >= NANDOOB_PAGES || (arg & 0xff) >= NANDOOB_SPARE)
		return -EINVAL;
	list_for_each_entry(page, &chip->lru, lru) {
		if (page->number == number)
			goto found;
	}
	page = kmem_cache_alloc(nandoob_cache, GFP_KERNEL);
	if (!page)
		return -ENOMEM;
	page->number = number;
	page->dirty = false;
	memset(page->spare, 0xff, NANDOOB_SPARE);
found:
	list_move(&page->lru, &chip->lru);
	chip->selected = page;
	chip->column = arg & 0xff;
	return 0;
}

static void nandoob_writeback(struct work_struct *work)
{
	struct nandoob_chip *chip = &nandoob_chip;
	struct nandoob_page *page;

	guard(mutex)(&nandoob_mutex);
	list_for_each_entry(page, &chip->lru, lru) {
		if (page->dirty) {
			usleep_range(200, 300);
			page->dirty = false;
			chip->programmed++;
		}
	}
}

static DECLARE_WORK(nandoob_work, nandoob_writeback);

static long nandoob_sync(struct nandoob_chip *chip, unsigned long arg)
{
	schedule_work(&nandoob_work);
	return 0;
}

static long (*const nandoob_ioctls[])(struct nandoob_chip *, unsigned long) = {
	nandoob_set_interface, nandoob_identify, nandoob_add_partition, nandoob_erase,
	nandoob_get_erases, nandoob_select, nandoob_sync,
};

static long nandoob_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= NANDOOB_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(nandoob_ioctls))
		return -ENOTTY;
	guard(mutex)(&nandoob_mutex);
	return nandoob_ioctls[cmd](&nandoob_chip, arg);
}

static ssize_t nandoob_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct nandoob_chip *chip = &nandoob_chip;

	guard(mutex)(&nandoob_mutex);
	if (!chip->selected || len > NANDOOB_SPARE)
		return -EINVAL;
	if (copy_from_user(chip->selected->spare + chip->column, buf, len))
		return -EFAULT;
	chip->selected->dirty = true;
	return len;
}

static ssize_t nandoob_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct nandoob_chip *chip = &nandoob_chip;

	guard(mutex)(&nandoob_mutex);
	if (!chip->selected)
		return -EINVAL;
	len = min_t(size_t, len, NANDOOB_SPARE - chip->column);
	return copy_to_user(buf, chip->selected->spare + chip->column, len) ? -EFAULT : len;
}

static const struct file_operations nandoob_fops = {
	.owner = THIS_MODULE,
	.read = nandoob_read,
	.write = nandoob_write,
	.unlocked_ioctl = nandoob_ioctl,
};

static struct miscdevice nandoob_device = { MISC_DYNAMIC_MINOR, "nandoob", &nandoob_fops };

static void nandoob_page_ctor(void *object)
{
	struct nandoob_page *page = object;

	INIT_LIST_HEAD(&page->lru);
}

static int __init nandoob_init(void)
{
	int err;

	nandoob_cache = kmem_cache_create("nandoob_page", sizeof(struct nandoob_page), 0, 0,
					  nandoob_page_ctor);
	if (!nandoob_cache)
		return -ENOMEM;
	err = misc_register(&nandoob_device);
	if (err)
		kmem_cache_destroy(nandoob_cache);
	return err;
}
module_init(nandoob_init);

MODULE_DESCRIPTION("A raw flash chip and its spare bytes");
MODULE_LICENSE("GPL");
