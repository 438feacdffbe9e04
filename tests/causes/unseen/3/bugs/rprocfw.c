// SPDX-License-Identifier: GPL-2.0
/* Boots a remote processor, keeps its memory regions, and recovers it after a crash. */
#include <linux/crc32.h>
#include <linux/workqueue.h>
#include "cmdnode.h"

#define RPF_VERSION	1
#define RPF_NAME_MAX	128

struct rpf_table {
	u32 version, count;
	u32 offsets[100];
};

struct rpf_carveout {
	struct list_head node;
	unsigned long da, len;
	char name[RPF_NAME_MAX];
	u32 pages[64];
};

static void rpf_crash_work(struct work_struct *work);

static DEFINE_MUTEX(rpf_mutex);
static DECLARE_WORK(rpf_crash_handler, rpf_crash_work);
static LIST_HEAD(rpf_carveouts);
static struct rpf_table *rpf_cached_table;
static char rpf_firmware[RPF_NAME_MAX] = "dsp.elf";
static u8 rpf_image[4096];
static unsigned int rpf_crashes;
static bool rpf_running;

static long rpf_boot(unsigned long version)
{
	guard(mutex)(&rpf_mutex);
	if (rpf_running)
		return -EBUSY;
	rpf_cached_table = kzalloc(sizeof(*rpf_cached_table), GFP_KERNEL);
	if (!rpf_cached_table)
		return -ENOMEM;
	rpf_cached_table->version = version;
	rpf_cached_table->count = list_count_nodes(&rpf_carveouts);
	if (rpf_cached_table->version != RPF_VERSION) {
		kfree(rpf_cached_table);
		return -ENOEXEC;
	}
	rpf_running = true;
	return 0;
}

static long rpf_shutdown(unsigned long arg)
{
	guard(mutex)(&rpf_mutex);
	rpf_running = false;
	cancel_work_sync(&rpf_crash_handler);
	kfree(rpf_cached_table);
	rpf_cached_table = NULL;
	return 0;
}

static void rpf_crash_work(struct work_struct *work)
{
	/* The remote side needs this long to flush its caches. */
	msleep(20);
	guard(mutex)(&rpf_mutex);
	if (!rpf_running)
		return;
	rpf_crashes++;
	memset(rpf_cached_table->offsets, 0, sizeof(rpf_cached_table->offsets));
}

static long rpf_report_crash(unsigned long arg)
{
	schedule_work(&rpf_crash_handler);
	return rpf_crashes;
}

static long rpf_add_carveout(unsigned long da)
{
	struct rpf_carveout *mem = kzalloc(sizeof(*mem), GFP_KERNEL);

	if (!mem)
		return -ENOMEM;
	mem->da = da;
	mem->len = PAGE_SIZE;
	snprintf(mem->name, sizeof(mem->name), "mem@%lx", da);
	guard(mutex)(&rpf_mutex);
	list_add_tail(&mem->node, &rpf_carveouts);
	return 0;
}

static long rpf_translate(unsigned long da)
{
	struct rpf_carveout *mem;

	guard(mutex)(&rpf_mutex);
	list_for_each_entry(mem, &rpf_carveouts, node) {
		if (da >= mem->da && da - mem->da < mem->len)
			return da - mem->da;
	}
	return -ENXIO;
}

static long rpf_set_firmware(unsigned long arg)
{
	char *name = strndup_user((const char __user *)arg, RPF_NAME_MAX);

	if (IS_ERR(name))
		return PTR_ERR(name);
	guard(mutex)(&rpf_mutex);
	strscpy(rpf_firmware, name);
	kfree(name);
	return 0;
}

static long rpf_check_segment(unsigned long segment)
{
	char path[48];
	u32 crc;
	int len;

	mutex_lock(&rpf_mutex);
	len = sprintf(path, "remote/%s.b%02u", rpf_firmware, (u8)segment);
	crc = crc32(crc32(0, path, len), rpf_image, sizeof(rpf_image));
	mutex_unlock(&rpf_mutex);
	return crc >> 1;
}

DEFINE_CMDNODE(rpf, rpf_boot, rpf_shutdown, rpf_report_crash, rpf_add_carveout, rpf_translate,
	       rpf_set_firmware, rpf_check_segment);

static int __init rpf_init(void)
{
	return misc_register(&rpf_misc);
}
module_init(rpf_init);
MODULE_DESCRIPTION("Remote processor loader");
MODULE_LICENSE("GPL");
