// SPDX-License-Identifier: GPL-2.0
/* An inertial sensor with a FIFO. */
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define IMU_AXES	6
#define IMU_FIFO	256
#define IMU_BURST	32
#define IMU_POINTS	96

enum {
	IMU_SAMPLE = 100, IMU_WATERMARK, IMU_SCALED, IMU_NEW_TRIGGER,
	IMU_DROP_TRIGGER, IMU_USE_TRIGGER, IMU_FIRE,
};

struct imu_spec {
	int numerator, denominator;
};

/* The controller fills @transfer and reads @curve by DMA. */
struct imu_axis {
	const struct imu_spec *spec;
	s16 *curve;
	s16 last;
	u8 transfer[160];
};

struct imu_trigger {
	struct kref ref;
	unsigned int samples;
	struct work_struct work;
	unsigned long *fired;
	char name[32];
};

static const struct imu_spec imu_accel = { 598, 1000 }, imu_gyro = { 153, 100 };

static struct imu_sensor {
	struct imu_axis *axes[IMU_AXES];
	s16 fifo[IMU_FIFO];
	unsigned int head, tail;
	unsigned int watermark;
	struct imu_trigger *offered, *trigger;
	unsigned long fired;
} imu;

static DEFINE_MUTEX(imu_mutex);

static int imu_acquire(unsigned int count)
{
	if (count > IMU_FIFO - (imu.head - imu.tail))
		return -EOVERFLOW;
	while (count--) {
		s16 value = imu.head * 2654435761U >> 20;

		imu.axes[imu.head % IMU_AXES]->last = value;
		imu.fifo[imu.head++ % IMU_FIFO] = value;
	}
	return 0;
}

static void imu_trigger_free(struct kref *ref)
{
	kfree_sensitive(container_of(ref, struct imu_trigger, ref));
}

static void imu_trigger_put(struct imu_trigger *trigger)
{
	if (trigger)
		kref_put(&trigger->ref, imu_trigger_free);
}

static void imu_trigger_work(struct work_struct *work)
{
	struct imu_trigger *trigger = container_of(work, struct imu_trigger, work);

	mutex_lock(&imu_mutex);
	if (imu_acquire(trigger->samples)) {
		imu.tail = imu.head;
		imu_trigger_put(trigger);
	}
	mutex_unlock(&imu_mutex);
	imu_trigger_put(trigger);
}

static int imu_new_trigger(unsigned int samples)
{
	struct imu_trigger *trigger;

	if (imu.offered)
		return -EEXIST;
	trigger = kzalloc(sizeof(*trigger), GFP_KERNEL);
	if (!trigger)
		return -ENOMEM;
	kref_init(&trigger->ref);
	INIT_WORK(&trigger->work, imu_trigger_work);
	trigger->samples = samples;
	trigger->fired = &imu.fired;
	snprintf(trigger->name, sizeof(trigger->name), "burst-of-%u", samples);
	imu.offered = trigger;
	return 0;
}

static int imu_fire(struct imu_trigger *trigger)
{
	if (!trigger)
		return -ENODEV;
	++*trigger->fired;
	kref_get(&trigger->ref);
	if (!schedule_work(&trigger->work))
		imu_trigger_put(trigger);
	return 0;
}

static void imu_fill_curve(s16 *curve, unsigned int points, int gain)
{
	for (unsigned int i = 0; i < points; i++)
		curve[i] = gain * i + 0x4000;
}

static int imu_calibrate(unsigned int axis, unsigned int points, int gain)
{
	if (axis >= IMU_AXES || points > IMU_POINTS * sizeof(s16))
		return -EINVAL;
	imu_fill_curve(imu.axes[axis]->curve, points, gain);
	return 0;
}

static int imu_scaled(const struct imu_axis *axis)
{
	int value = axis->last * axis->spec->numerator / axis->spec->denominator;

	return (value + axis->curve[(u16)value % IMU_POINTS]) & 0xffff;
}

static long imu_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	guard(mutex)(&imu_mutex);
	switch (cmd) {
	case IMU_SAMPLE:
		return imu_acquire(arg);
	case IMU_WATERMARK:
		imu.watermark = clamp(arg, 1, IMU_FIFO);
		return 0;
	case IMU_NEW_TRIGGER:
		return imu_new_trigger(arg);
	case IMU_DROP_TRIGGER:
		imu_trigger_put(imu.offered);
		imu.offered = NULL;
		return 0;
	case IMU_USE_TRIGGER:
		if (imu.offered)
			kref_get(&imu.offered->ref);
		imu_trigger_put(imu.trigger);
		imu.trigger = imu.offered;
		return 0;
	case IMU_FIRE:
		return imu_fire(imu.trigger);
	case IMU_SCALED:
		return arg < IMU_AXES ? imu_scaled(imu.axes[arg]) : -EINVAL;
	}
	return -ENOTTY;
}

/* Takes an axis, a number of points and a gain. */
static ssize_t imu_write(struct file *file, const char __user *data, size_t count, loff_t *pos)
{
	unsigned int axis, points;
	char text[32] = {};
	int gain;

	if (copy_from_user(text, data, min(count, sizeof(text) - 1)))
		return -EFAULT;
	if (sscanf(text, "%u:%u:%d", &axis, &points, &gain) != 3)
		return -EINVAL;
	guard(mutex)(&imu_mutex);
	return imu_calibrate(axis, points, gain) ?: count;
}

static int imu_compare(const void *a, const void *b)
{
	return *(const s16 *)a - *(const s16 *)b;
}

/* Gives the median of what the FIFO holds. */
static ssize_t imu_read(struct file *file, char __user *data, size_t count, loff_t *pos)
{
	s16 burst[IMU_BURST];
	unsigned int level;

	if (count < sizeof(s16))
		return -EINVAL;
	guard(mutex)(&imu_mutex);
	level = imu.head - imu.tail;
	if (level < imu.watermark)
		return 0;
	for (unsigned int i = 0; i < level; i++)
		burst[i] = imu.fifo[imu.tail++ % IMU_FIFO];
	sort(burst, level, sizeof(s16), imu_compare, NULL);
	return copy_to_user(data, &burst[level / 2], sizeof(s16)) ? -EFAULT : sizeof(s16);
}

static const struct file_operations imu_fops = {
	.owner = THIS_MODULE,
	.read = imu_read,
	.write = imu_write,
	.unlocked_ioctl = imu_ioctl,
};

static struct miscdevice imu_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "imufifo",
	.fops = &imu_fops,
};

static int __init imu_init(void)
{
	int error = -ENOMEM;

	imu.watermark = 8;
	for (int i = 0; i < IMU_AXES; i++) {
		imu.axes[i] = kzalloc(sizeof(*imu.axes[i]), GFP_KERNEL | GFP_DMA);
		if (!imu.axes[i])
			goto free;
		imu.axes[i]->spec = i < 3 ? &imu_accel : &imu_gyro;
		imu.axes[i]->curve = kcalloc(IMU_POINTS, sizeof(s16), GFP_KERNEL | GFP_DMA);
		if (!imu.axes[i]->curve)
			goto free;
	}
	error = misc_register(&imu_device);
	if (!error)
		return 0;
free:
	for (int i = 0; i < IMU_AXES && imu.axes[i]; i++) {
		kfree(imu.axes[i]->curve);
		kfree(imu.axes[i]);
	}
	return error;
}
module_init(imu_init);

MODULE_DESCRIPTION("An inertial sensor with a FIFO");
MODULE_LICENSE("GPL");
