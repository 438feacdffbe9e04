// SPDX-License-Identifier: GPL-2.0
/* Counts the traffic of guest sockets, and reports each burst when it is over. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include "vsmux.h"

#define VST_BURST_MS	100

struct vst_burst {
	struct delayed_work report;
	unsigned long bytes, packets;
};

static DEFINE_MUTEX(vst_mutex);
static struct vst_burst *vst_current;
static unsigned long vst_total;

static void vst_report_work(struct work_struct *work)
{
	struct vst_burst *burst = container_of(work, struct vst_burst, report.work);

	scoped_guard(mutex, &vst_mutex) {
		vst_current = NULL;
		vst_total += burst->bytes;
	}
	pr_debug("vstap: %lu packets, %lu bytes\n", burst->packets, burst->bytes);
	kfree(burst);
}

static int vst_packet_seen(struct notifier_block *block, unsigned long len, void *sk)
{
	guard(mutex)(&vst_mutex);
	if (!vst_current) {
		vst_current = kzalloc(sizeof(*vst_current), GFP_KERNEL);
		if (!vst_current)
			return NOTIFY_DONE;
		INIT_DELAYED_WORK(&vst_current->report, vst_report_work);
		schedule_delayed_work(&vst_current->report, msecs_to_jiffies(VST_BURST_MS));
	}
	vst_current->packets++;
	vst_current->bytes += len;
	return NOTIFY_OK;
}

static struct notifier_block vst_block = { .notifier_call = vst_packet_seen };

static int __init vst_init(void)
{
	return vsm_add_tap(&vst_block);
}
module_init(vst_init);

static void __exit vst_exit(void)
{
	vsm_remove_tap(&vst_block);
	pr_info("vstap: %lu bytes in all\n", vst_total);
}
module_exit(vst_exit);
MODULE_DESCRIPTION("Traffic monitor for guest sockets");
MODULE_LICENSE("GPL");
