// SPDX-License-Identifier: GPL-2.0
/* Operating points of a device. */
#include <linux/workqueue.h>
#include "numbered.h"
#include "opptab.h"

static struct opp_policy *opp_policy;
static unsigned long opp_wanted;

struct opp_policy *opp_get_policy(void)
{
	return opp_policy;
}
EXPORT_SYMBOL_GPL(opp_get_policy);

struct opp *opp_find_floor(struct opp_policy *policy, unsigned long khz)
{
	struct opp *opp, *found = ERR_PTR(-ERANGE);

	list_for_each_entry(opp, &policy->points, node) {
		if (opp->khz <= khz)
			found = opp;
	}
	return found;
}
EXPORT_SYMBOL_GPL(opp_find_floor);

static void opp_update_work(struct work_struct *work)
{
	struct opp_policy *policy = opp_policy;
	struct opp *next;

	guard(mutex)(&policy->lock);
	next = opp_find_floor(policy, opp_wanted);
	if (IS_ERR(next) || (policy->min && next->khz < policy->min->khz))
		next = policy->min;
	if (next && policy->max && next->khz > policy->max->khz)
		next = policy->max;
	if (!next || next == policy->cur)
		return;
	policy->microvolts = next->supply->microvolts;
	policy->cur = next;
	policy->transitions++;
	blocking_notifier_call_chain(&policy->notifiers, next->khz, policy);
}

static DECLARE_WORK(opp_update, opp_update_work);

/* Points are added from the slowest to the fastest. */
static int opp_add(struct file *file, unsigned long khz)
{
	struct opp_supply *supply = kmalloc(sizeof(*supply), GFP_KERNEL);
	struct opp *opp = kmalloc(sizeof(*opp), GFP_KERNEL);

	if (!opp || !supply) {
		kfree(opp);
		kfree(supply);
		return -ENOMEM;
	}
	supply->microvolts = 700000 + khz / 4;
	opp->supply = supply;
	opp->khz = khz;
	guard(mutex)(&opp_policy->lock);
	list_add_tail(&opp->node, &opp_policy->points);
	return 0;
}

static int opp_set_min(struct file *file, unsigned long khz)
{
	struct opp *opp;

	guard(mutex)(&opp_policy->lock);
	list_for_each_entry(opp, &opp_policy->points, node) {
		if (opp->khz >= khz)
			break;
	}
	if (!opp)
		return -ERANGE;
	opp_policy->min = opp;
	return 0;
}

static int opp_request(struct file *file, unsigned long khz)
{
	WRITE_ONCE(opp_wanted, khz);
	schedule_work(&opp_update);
	flush_work(&opp_update);
	return 0;
}

static ssize_t opp_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	char text[48];
	int size;

	guard(mutex)(&opp_policy->lock);
	size = scnprintf(text, sizeof(text), "%lu %u\n", opp_policy->cur ? opp_policy->cur->khz : 0,
			 opp_policy->microvolts);
	return simple_read_from_buffer(buf, len, pos, text, size);
}

static int __init opp_setup(void)
{
	opp_policy = kzalloc(sizeof(*opp_policy), GFP_KERNEL);
	if (!opp_policy)
		return -ENOMEM;
	mutex_init(&opp_policy->lock);
	INIT_LIST_HEAD(&opp_policy->points);
	BLOCKING_INIT_NOTIFIER_HEAD(&opp_policy->notifiers);
	opp_policy->latency_ns = 150000;
	return 0;
}

static const command_fn opp_commands[] = {
	opp_add,
	opp_set_min,
	opp_request,
};

static long opp_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(opp_commands, ARRAY_SIZE(opp_commands), file, cmd, arg);
}

static const struct file_operations opp_fops = {
	.owner = THIS_MODULE,
	.read = opp_read,
	.unlocked_ioctl = opp_ioctl,
};

static struct miscdevice opp_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "opptab",
	.fops = &opp_fops,
};

static int __init opp_init(void)
{
	return opp_setup() ?: misc_register(&opp_device);
}
module_init(opp_init);

MODULE_DESCRIPTION("Operating points of a device");
MODULE_LICENSE("GPL");
