// SPDX-License-Identifier: GPL-2.0
/* An overlay plane of a display controller. */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include "numbered.h"

#define OVL_FRAME_NS	(2 * NSEC_PER_MSEC)
#define OVL_COLOURS	64

struct ovl_format {
	u32 fourcc;
	unsigned int cpp;
};

struct ovl_fb {
	unsigned int width, height, pitch;
	unsigned long shown;
};

struct ovl_plane {
	struct mutex lock;	/* orders changes of the mode */
	struct hrtimer vblank;
	struct ovl_fb *scanout;
	unsigned int src_w, step, fetched;
	bool enabled;
	u16 palette[OVL_COLOURS];
	const struct ovl_format *format;
	unsigned long flips;
	u8 csc[128];
};

static const struct ovl_format ovl_formats[] = { { 0x3843, 1 }, { 0x3631, 2 }, { 0x3432, 4 } };
static struct ovl_plane *plane;

static enum hrtimer_restart ovl_vblank(struct hrtimer *timer)
{
	struct ovl_plane *p = container_of(timer, struct ovl_plane, vblank);
	struct ovl_fb *fb = READ_ONCE(p->scanout);

	fb->shown++;
	p->fetched += fb->height * (fb->pitch / p->step);
	hrtimer_forward_now(timer, OVL_FRAME_NS);
	return HRTIMER_RESTART;
}

static struct ovl_fb *ovl_fb_create(unsigned int height)
{
	struct ovl_fb *fb = kzalloc(sizeof(*fb), GFP_KERNEL);

	if (fb) {
		fb->width = plane->src_w;
		fb->height = height;
		fb->pitch = ALIGN(fb->width * plane->format->cpp, 64);
	}
	return fb;
}

static int ovl_enable(struct file *file, unsigned long height)
{
	guard(mutex)(&plane->lock);
	if (plane->enabled)
		return -EBUSY;
	plane->scanout = ovl_fb_create(height);
	if (!plane->scanout)
		return -ENOMEM;
	plane->enabled = true;
	hrtimer_start(&plane->vblank, OVL_FRAME_NS, HRTIMER_MODE_REL_PINNED);
	return 0;
}

static int ovl_disable(struct file *file, unsigned long drain)
{
	struct ovl_fb *fb;

	guard(mutex)(&plane->lock);
	if (!plane->enabled)
		return 0;
	plane->enabled = false;
	fb = plane->scanout;
	WRITE_ONCE(plane->scanout, NULL);
	if (drain)
		usleep_range(4000, 5000);
	hrtimer_cancel(&plane->vblank);
	kfree(fb);
	return 0;
}

static int ovl_set_width(struct file *file, unsigned long width)
{
	if (!width || width > 4096)
		return -EINVAL;
	guard(mutex)(&plane->lock);
	plane->step = plane->src_w / width;
	return 0;
}

static int ovl_flip(struct file *file, unsigned long height)
{
	struct ovl_fb *fb;

	guard(mutex)(&plane->lock);
	if (!plane->enabled)
		return -EINVAL;
	fb = ovl_fb_create(height);
	if (!fb)
		return -ENOMEM;
	kfree_rcu_mightsleep(xchg(&plane->scanout, fb));
	plane->flips++;
	return 0;
}

static int ovl_set_format(struct file *file, unsigned long index)
{
	if (index >= ARRAY_SIZE(ovl_formats))
		return -EINVAL;
	guard(mutex)(&plane->lock);
	plane->format = &ovl_formats[index];
	return 0;
}

/* Loads the palette with a ramp of 8-bit levels. */
static ssize_t ovl_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	u8 levels[sizeof(plane->palette)];

	if (len > sizeof(levels))
		return -EINVAL;
	if (copy_from_user(levels, buf, len))
		return -EFAULT;
	guard(mutex)(&plane->lock);
	for (size_t i = 0; i < len; i++)
		plane->palette[i] = levels[i] << 8 | levels[i];
	return len;
}

static int __init ovl_setup(void)
{
	plane = kzalloc(sizeof(*plane), GFP_KERNEL);
	if (!plane)
		return -ENOMEM;
	mutex_init(&plane->lock);
	hrtimer_init(&plane->vblank, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	plane->vblank.function = ovl_vblank;
	plane->format = &ovl_formats[0];
	plane->src_w = 1280;
	plane->step = 1;
	return 0;
}

static const command_fn ovl_commands[] = {
	ovl_enable,
	ovl_disable,
	ovl_set_width,
	ovl_flip,
	ovl_set_format,
};

static long ovl_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(ovl_commands, ARRAY_SIZE(ovl_commands), file, cmd, arg);
}

static const struct file_operations ovl_fops = {
	.owner = THIS_MODULE,
	.write = ovl_write,
	.unlocked_ioctl = ovl_ioctl,
};

static struct miscdevice ovl_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ovlplane",
	.fops = &ovl_fops,
};

static int __init ovl_init(void)
{
	return ovl_setup() ?: misc_register(&ovl_device);
}
module_init(ovl_init);

MODULE_DESCRIPTION("An overlay plane of a display controller");
MODULE_LICENSE("GPL");
