// SPDX-License-Identifier: GPL-2.0
/* A disk in memory that packs its pages. A page of one repeated word takes no memory. */
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include "ctlnode.h"

#define ZPG_SIZE_MASK	0xffffUL
#define ZPG_SAME	BIT(16)
#define ZPG_IDLE	BIT(17)
#define ZPG_WRITTEN	BIT(18)

struct zpg_slot {
	union {
		u8 *packed;
		unsigned long element;
	};
	unsigned long flags;
};

struct zpg_codec {
	size_t (*pack)(struct zpg_codec *codec, const u8 *from, u8 *to);
	unsigned int longest_run;
	u64 pages;
	u8 scratch[2 * PAGE_SIZE];
};

static DEFINE_MUTEX(zpg_io_mutex);
static DEFINE_MUTEX(zpg_config_mutex);
static struct zpg_slot *zpg_table;
static struct zpg_codec *zpg_codec;
static unsigned long zpg_pages;
static unsigned long zpg_page[PAGE_SIZE / sizeof(long)];

static struct {
	struct delayed_work work;
	struct zpg_slot *next, *end;
} zpg_writeback;

static size_t zpg_pack_runs(struct zpg_codec *codec, const u8 *from, u8 *to)
{
	size_t size = 0;

	for (size_t at = 0, run; at < PAGE_SIZE; at += run) {
		for (run = 1; run < codec->longest_run && at + run < PAGE_SIZE; run++)
			if (from[at + run] != from[at])
				break;
		to[size++] = run;
		to[size++] = from[at];
	}
	codec->pages++;
	return size;
}

static void zpg_free_slot(struct zpg_slot *slot)
{
	if (!(slot->flags & ZPG_SAME))
		kfree(slot->packed);
	*slot = (struct zpg_slot){};
}

static void zpg_writeback_work(struct work_struct *work)
{
	guard(mutex)(&zpg_io_mutex);
	for (int batch = 0; batch < 16; batch++, zpg_writeback.next++) {
		if (zpg_writeback.next == zpg_writeback.end)
			return;
		if (zpg_writeback.next->flags & ZPG_IDLE)
			zpg_writeback.next->flags |= ZPG_WRITTEN;
	}
	schedule_delayed_work(&zpg_writeback.work, msecs_to_jiffies(16));
}

static long zpg_set_size(unsigned int unused, unsigned long pages)
{
	guard(mutex)(&zpg_io_mutex);
	if (zpg_table || !pages || pages > SZ_64K)
		return -EINVAL;
	zpg_table = vcalloc(pages, sizeof(*zpg_table));
	if (!zpg_table)
		return -ENOMEM;
	zpg_pages = pages;
	return 0;
}

static long zpg_reset(unsigned int id, unsigned long unused)
{
	guard(mutex)(&zpg_io_mutex);
	while (zpg_pages)
		zpg_free_slot(&zpg_table[--zpg_pages]);
	vfree(zpg_table);
	zpg_table = NULL;
	return 0;
}

static long zpg_set_codec(unsigned int longest_run, unsigned long unused)
{
	struct zpg_codec *codec = kzalloc(sizeof(*codec), GFP_KERNEL);

	if (!codec)
		return -ENOMEM;
	codec->pack = zpg_pack_runs;
	codec->longest_run = longest_run;
	guard(mutex)(&zpg_config_mutex);
	swap(zpg_codec, codec);
	kfree_sensitive(codec);
	return 0;
}

static bool zpg_same_filled(void)
{
	for (int i = 1; i < ARRAY_SIZE(zpg_page); i++)
		if (zpg_page[i] != zpg_page[0])
			return false;
	return true;
}

/* Stores the page that was last written in so many slots. */
static long zpg_store(unsigned int first, unsigned long count)
{
	struct zpg_codec *codec;

	guard(mutex)(&zpg_io_mutex);
	codec = READ_ONCE(zpg_codec);
	if (!codec || first + count > zpg_pages)
		return -EINVAL;
	for (struct zpg_slot *slot = zpg_table + first; count--; slot++) {
		size_t size;

		zpg_free_slot(slot);
		if (zpg_same_filled()) {
			slot->element = zpg_page[0];
			slot->flags = ZPG_SAME;
			continue;
		}
		size = codec->pack(codec, (u8 *)zpg_page, codec->scratch);
		slot->packed = kmemdup(codec->scratch, size, GFP_KERNEL);
		if (!slot->packed)
			return -ENOMEM;
		slot->flags = size;
		cond_resched();
	}
	return 0;
}

static long zpg_discard(unsigned int first, unsigned long count)
{
	guard(mutex)(&zpg_io_mutex);
	if (first + count > zpg_pages)
		return -EINVAL;
	while (count--)
		zpg_free_slot(&zpg_table[first++]);
	return 0;
}

static long zpg_mark_idle(unsigned int first, unsigned long count)
{
	guard(mutex)(&zpg_io_mutex);
	if (first + count > zpg_pages)
		return -EINVAL;
	for (struct zpg_slot *slot = zpg_table + first; count--; slot++)
		slot->flags = (slot->flags & ZPG_SIZE_MASK) | ZPG_IDLE;
	return 0;
}

static long zpg_start_writeback(unsigned int id, unsigned long unused)
{
	guard(mutex)(&zpg_io_mutex);
	zpg_writeback.next = zpg_table;
	zpg_writeback.end = zpg_table + zpg_pages;
	schedule_delayed_work(&zpg_writeback.work, 0);
	return 0;
}

/* Fills the page with copies of the text. */
static ssize_t zpg_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	u8 *page = (u8 *)zpg_page;

	if (!len || len > PAGE_SIZE)
		return -EINVAL;
	guard(mutex)(&zpg_io_mutex);
	if (copy_from_user(page, from, len))
		return -EFAULT;
	for (size_t at = len; at < PAGE_SIZE; at++)
		page[at] = page[at - len];
	return len;
}

static const ctl_handler zpg_handlers[] = {
	zpg_set_size, zpg_reset, zpg_set_codec, zpg_store,
	zpg_discard, zpg_mark_idle, zpg_start_writeback,
};

static long zpg_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ctl_dispatch(zpg_handlers, ARRAY_SIZE(zpg_handlers), cmd, arg);
}

CTL_NODE(zpg_node, .write = zpg_write, .unlocked_ioctl = zpg_ioctl);

static int __init zpg_init(void)
{
	INIT_DELAYED_WORK(&zpg_writeback.work, zpg_writeback_work);
	return misc_register(&zpg_node);
}
module_init(zpg_init);
MODULE_DESCRIPTION("Disk of packed pages in memory");
MODULE_LICENSE("GPL");
