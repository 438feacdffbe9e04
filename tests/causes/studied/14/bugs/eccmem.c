// SPDX-License-Identifier: GPL-2.0
/* A memory controller that counts corrected errors and scrubs its memory. */
#include <linux/bitfield.h>
#include <linux/timer.h>
#include <linux/workqueue.h>
#include "miscfront.h"

#define ECM_ROWS	4
#define ECM_CHANNELS	2
#define ECM_SLOTS	(ECM_ROWS * ECM_CHANNELS)
#define ECM_FITTED	6
#define ECM_REGIONS	4

#define ECM_STATUS_VALID	BIT(8)
#define ECM_STATUS_ROW		GENMASK(5, 4)
#define ECM_STATUS_CHANNEL	GENMASK(1, 0)

struct ecm_dimm {
	unsigned int megabytes;
	char label[28];
};

struct ecm_region {
	u64 start, size;
};

enum ecm_scrub_mode { ECM_SCRUB_LINEAR, ECM_SCRUB_REGIONS };

struct ecm_scrub {
	enum ecm_scrub_mode mode;
	union {
		struct {
			u64 base, size;
		} linear;
		struct {
			struct ecm_region *table;
			unsigned int next;
		} regions;
	};
	u64 position, scrubbed;
	struct work_struct work;
};

struct ecm_controller {
	u32 status;
	struct timer_list poll;
	u32 ce_count[ECM_ROWS][ECM_CHANNELS];
	struct ecm_dimm **dimms;
	/* Guards the labels and @scrub. */
	struct mutex mutex;
	struct ecm_scrub scrub;
};

static struct ecm_controller *ecm_mc;

static void ecm_count_error(struct ecm_controller *mc, u32 status)
{
	unsigned int row = FIELD_GET(ECM_STATUS_ROW, status);
	unsigned int channel = FIELD_GET(ECM_STATUS_CHANNEL, status);

	mc->ce_count[row][channel]++;
}

static void ecm_poll(struct timer_list *timer)
{
	struct ecm_controller *mc = from_timer(mc, timer, poll);
	u32 status = xchg(&mc->status, 0);

	if (status & ECM_STATUS_VALID)
		ecm_count_error(mc, status);
	mod_timer(timer, jiffies + 1);
}

static void ecm_scrub_work(struct work_struct *work)
{
	struct ecm_controller *mc = container_of(work, struct ecm_controller, scrub.work);
	struct ecm_scrub *scrub = &mc->scrub;
	struct ecm_region *region;

	guard(mutex)(&mc->mutex);
	if (scrub->mode == ECM_SCRUB_LINEAR) {
		scrub->position = scrub->linear.base;
		scrub->scrubbed += scrub->linear.size;
		return;
	}
	region = &scrub->regions.table[scrub->regions.next++ % ECM_REGIONS];
	scrub->position = region->start;
	scrub->scrubbed += region->size;
}

static long ecm_inject(unsigned long status)
{
	WRITE_ONCE(ecm_mc->status, status | ECM_STATUS_VALID);
	return 0;
}

static long ecm_errors_per_gigabyte(unsigned long arg)
{
	struct ecm_controller *mc = ecm_mc;
	unsigned long errors = 0, megabytes = 0;

	for (int slot = 0; slot < ECM_SLOTS; slot++) {
		if (!mc->dimms[slot])
			continue;
		errors += mc->ce_count[slot / ECM_CHANNELS][slot % ECM_CHANNELS];
		megabytes += mc->dimms[slot]->megabytes;
	}
	return megabytes ? errors * 1024 / megabytes : 0;
}

static long ecm_set_scrub_mode(unsigned long mode)
{
	struct ecm_scrub *scrub = &ecm_mc->scrub;
	struct ecm_region *table = NULL;

	if (mode > ECM_SCRUB_REGIONS)
		return -EINVAL;
	if (mode == ECM_SCRUB_REGIONS) {
		table = kcalloc(ECM_REGIONS, sizeof(*table), GFP_KERNEL);
		if (!table)
			return -ENOMEM;
		for (int i = 0; i < ECM_REGIONS; i++)
			table[i] = (struct ecm_region){ (u64)i << 30, 1 << 20 };
	}
	guard(mutex)(&ecm_mc->mutex);
	if (scrub->mode == ECM_SCRUB_REGIONS)
		kfree(scrub->regions.table);
	scrub->mode = mode;
	memset(&scrub->linear, 0, sizeof(scrub->linear));
	if (table)
		scrub->regions.table = table;
	return 0;
}

static long ecm_set_scrub_base(unsigned long base)
{
	guard(mutex)(&ecm_mc->mutex);
	ecm_mc->scrub.linear.base = round_down(base, 64);
	return 0;
}

static long ecm_set_scrub_size(unsigned long size)
{
	guard(mutex)(&ecm_mc->mutex);
	if (ecm_mc->scrub.mode != ECM_SCRUB_LINEAR)
		return -EINVAL;
	ecm_mc->scrub.linear.size = size;
	return 0;
}

static long ecm_start_scrub(unsigned long arg)
{
	schedule_work(&ecm_mc->scrub.work);
	return 0;
}

/* Names a module: "SLOT:LABEL". */
static ssize_t ecm_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char line[40] = "", label[28];
	unsigned int slot;
	struct ecm_dimm *dimm;

	if (len >= sizeof(line) || copy_from_user(line, buf, len))
		return -EINVAL;
	if (sscanf(line, "%u:%27s", &slot, label) != 2 || slot >= ECM_SLOTS)
		return -EINVAL;
	guard(mutex)(&ecm_mc->mutex);
	dimm = ecm_mc->dimms[slot];
	strscpy(dimm->label, label);
	return len;
}

static const ioctl_handler_t ecm_ioctls[] = {
	ecm_inject, ecm_errors_per_gigabyte, ecm_set_scrub_mode, ecm_set_scrub_base,
	ecm_set_scrub_size, ecm_start_scrub,
};

DEFINE_MISC_FRONT(ecm);

static int __init ecm_init(void)
{
	struct ecm_controller *mc = kzalloc(sizeof(*mc), GFP_KERNEL);
	struct ecm_dimm **slots = kcalloc(ECM_SLOTS, sizeof(*slots), GFP_KERNEL);
	struct ecm_dimm *dimms = kcalloc(ECM_FITTED, sizeof(*dimms), GFP_KERNEL);
	int err = -ENOMEM;

	if (!mc || !slots || !dimms)
		goto free;
	for (int i = 0; i < ECM_FITTED; i++) {
		dimms[i].megabytes = 8192;
		slots[i] = &dimms[i];
	}
	mc->dimms = slots;
	mutex_init(&mc->mutex);
	INIT_WORK(&mc->scrub.work, ecm_scrub_work);
	timer_setup(&mc->poll, ecm_poll, 0);
	ecm_mc = mc;
	err = misc_register(&ecm_misc);
	if (err)
		goto free;
	mod_timer(&mc->poll, jiffies + 1);
	return 0;

free:
	kfree(dimms);
	kfree(slots);
	kfree(mc);
	return err;
}
module_init(ecm_init);

MODULE_DESCRIPTION("ECC memory controller");
MODULE_LICENSE("GPL");
