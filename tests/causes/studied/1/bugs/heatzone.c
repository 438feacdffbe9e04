// SPDX-License-Identifier: GPL-2.0
/* A thermal zone. */
#include "commands.h"
#include "heatzone.h"

struct heatzone_trip {
	int degrees, crossings;
};

static DEFINE_MUTEX(heatzone_lock);
static struct heatzone_trip heatzone_hot = { .degrees = 90 };
static struct {
	const struct heatzone_sensor *sensor;
	const struct heatzone_curve *curve;
	void (*alarm)(int degrees);
	char label[16];
	struct heatzone_trip *trip;
	int degrees;
} heatzone = { .trip = &heatzone_hot };

void heatzone_set_sensor(const struct heatzone_sensor *sensor)
{
	guard(mutex)(&heatzone_lock);
	heatzone.sensor = sensor;
}
EXPORT_SYMBOL_GPL(heatzone_set_sensor);

void heatzone_set_curve(const struct heatzone_curve *curve)
{
	guard(mutex)(&heatzone_lock);
	heatzone.curve = curve;
}
EXPORT_SYMBOL_GPL(heatzone_set_curve);

void heatzone_set_alarm(void (*alarm)(int degrees))
{
	guard(mutex)(&heatzone_lock);
	heatzone.alarm = alarm;
}
EXPORT_SYMBOL_GPL(heatzone_set_alarm);

static int heatzone_convert(const struct heatzone_curve *curve, int raw)
{
	return curve ? curve->points[min(raw, curve->count - 1)] + curve->offset : raw;
}

static void heatzone_check(struct work_struct *work)
{
	guard(mutex)(&heatzone_lock);
	if (heatzone.sensor)
		heatzone.degrees = heatzone_convert(heatzone.curve, heatzone.sensor->sample());
	if (heatzone.degrees < heatzone.trip->degrees)
		return;
	heatzone.trip->crossings++;
	if (heatzone.alarm)
		heatzone.alarm(heatzone.degrees);
}

static DECLARE_WORK(heatzone_work, heatzone_check);

static long heatzone_update(struct file *file, unsigned long arg)
{
	schedule_work(&heatzone_work);
	flush_work(&heatzone_work);
	return 0;
}

static long heatzone_relabel(struct file *file, unsigned long arg)
{
	guard(mutex)(&heatzone_lock);
	if (!heatzone.sensor)
		return -ENODEV;
	heatzone.sensor->describe(heatzone.label);
	return 0;
}

static long heatzone_set_trip(struct file *file, unsigned long degrees)
{
	guard(mutex)(&heatzone_lock);
	heatzone.trip->degrees = min(degrees, 150UL);
	return 0;
}

static long heatzone_get_degrees(struct file *file, unsigned long arg)
{
	guard(mutex)(&heatzone_lock);
	return max(heatzone.degrees, 0);
}

static const command_fn heatzone_commands[] = {
	heatzone_update,
	heatzone_relabel,
	heatzone_set_trip,
	heatzone_get_degrees,
};

static long heatzone_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_numbered(heatzone_commands, ARRAY_SIZE(heatzone_commands), file, cmd, arg);
}

static const struct file_operations heatzone_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = heatzone_ioctl,
};

static struct miscdevice heatzone_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "heatzone",
	.fops = &heatzone_fops,
};
module_misc_device(heatzone_device);

MODULE_DESCRIPTION("A thermal zone");
MODULE_LICENSE("GPL");
