// SPDX-License-Identifier: GPL-2.0
/* Firmware events and performance profiles of a laptop. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#include "lapwmi.h"

enum { LAPWMI_NOTIFY = 100, LAPWMI_SET_PROFILE, LAPWMI_RESUME };

struct lapwmi_profile {
	const char *name;
	unsigned int code;
};

struct lapwmi {
	const struct lapwmi_profile *profile;
	unsigned int firmware_code, event, value;
	struct work_struct event_work;
	struct device *dev;
};

static const struct lapwmi_profile lapwmi_profiles[] = {
	{ "quiet", 2 }, { "balanced", 0 }, { "performance", 1 },
};

static DEFINE_MUTEX(lapwmi_lock);
static lapwmi_handler_t lapwmi_handlers[LAPWMI_EVENTS];

int lapwmi_install_handler(unsigned int event, lapwmi_handler_t handler)
{
	guard(mutex)(&lapwmi_lock);
	if (lapwmi_handlers[event])
		return -EBUSY;
	lapwmi_handlers[event] = handler;
	return 0;
}
EXPORT_SYMBOL_GPL(lapwmi_install_handler);

void lapwmi_remove_handler(unsigned int event)
{
	guard(mutex)(&lapwmi_lock);
	lapwmi_handlers[event] = NULL;
}
EXPORT_SYMBOL_GPL(lapwmi_remove_handler);

static const struct lapwmi_profile *lapwmi_find_profile(unsigned int code)
{
	for (int i = 0; i < ARRAY_SIZE(lapwmi_profiles); i++) {
		if (lapwmi_profiles[i].code == code)
			return &lapwmi_profiles[i];
	}
	return NULL;
}

static void lapwmi_event_work(struct work_struct *work)
{
	struct lapwmi *wmi = container_of(work, struct lapwmi, event_work);

	guard(mutex)(&lapwmi_lock);
	/* The firmware changes the profile by itself when its key is pressed. */
	if (wmi->event == LAPWMI_KEY)
		wmi->firmware_code = wmi->value;
	if (lapwmi_handlers[wmi->event])
		lapwmi_handlers[wmi->event](wmi->dev, wmi->value);
}

static struct lapwmi *lapwmi_of(struct file *file)
{
	struct miscdevice *misc = file->private_data;

	return dev_get_drvdata(misc->this_device);
}

static long lapwmi_set_profile(struct lapwmi *wmi, unsigned int code)
{
	const struct lapwmi_profile *profile = lapwmi_find_profile(code);

	if (!profile)
		return -EINVAL;
	guard(mutex)(&lapwmi_lock);
	wmi->firmware_code = code;
	wmi->profile = profile;
	return 0;
}

static long lapwmi_resume(struct lapwmi *wmi)
{
	guard(mutex)(&lapwmi_lock);
	wmi->profile = lapwmi_find_profile(wmi->firmware_code);
	return 0;
}

static long lapwmi_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	struct lapwmi *wmi = lapwmi_of(file);

	switch (number) {
	case LAPWMI_NOTIFY:
		wmi->event = arg % LAPWMI_EVENTS;
		wmi->value = arg >> 8;
		schedule_work(&wmi->event_work);
		flush_work(&wmi->event_work);
		return 0;
	case LAPWMI_SET_PROFILE:
		return lapwmi_set_profile(wmi, arg);
	case LAPWMI_RESUME:
		return lapwmi_resume(wmi);
	}
	return -ENOTTY;
}

static ssize_t lapwmi_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	const char *name = lapwmi_of(file)->profile->name;
	loff_t start = 0;

	return simple_read_from_buffer(to, size, &start, name, strlen(name));
}

static const struct file_operations lapwmi_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = lapwmi_ioctl,
	.read = lapwmi_read,
};

static struct miscdevice lapwmi_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "lapwmi",
	.fops = &lapwmi_fops,
};

static int __init lapwmi_init(void)
{
	struct lapwmi *wmi = kzalloc(sizeof(*wmi), GFP_KERNEL);
	int err;

	if (!wmi)
		return -ENOMEM;
	wmi->profile = lapwmi_find_profile(0);
	INIT_WORK(&wmi->event_work, lapwmi_event_work);
	err = misc_register(&lapwmi_device);
	if (err) {
		kfree(wmi);
		return err;
	}
	wmi->dev = lapwmi_device.this_device;
	dev_set_drvdata(wmi->dev, wmi);
	return 0;
}
module_init(lapwmi_init);

MODULE_DESCRIPTION("Firmware events and performance profiles of a laptop");
MODULE_LICENSE("GPL");
