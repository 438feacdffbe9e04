// SPDX-License-Identifier: GPL-2.0
/* A display controller with one output. */
#include <linux/crc32.h>
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/timer.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define KMSOUT_LINES	1080
#define KMSOUT_PITCH	64
#define KMSOUT_MODES	8
#define KMSOUT_BLOBS	32

enum {
	KMSOUT_ENABLE = 100, KMSOUT_DISABLE, KMSOUT_CAPTURE, KMSOUT_PLUG, KMSOUT_UNPLUG,
	KMSOUT_FLUSH, KMSOUT_BLOB,
};

struct kmsout_plane {
	unsigned int pitch;
	u8 *pixels;
};

struct kmsout_panel {
	struct timer_list idle_timer;
	bool self_refresh;
	unsigned int flushes;
	u8 capabilities[256];
};

struct kmsout_mode {
	u16 width, height;
};

static DEFINE_MUTEX(kmsout_lock);
static struct {
	struct kmsout_plane primary, *active;
	struct kmsout_panel *panel;
	struct kmsout_mode preferred;
	char *blobs[KMSOUT_BLOBS];
	unsigned int next_blob;
	u32 crc;
} crtc;

static void kmsout_capture(struct work_struct *work)
{
	u32 crc = ~0;

	if (!crtc.active)
		return;
	for (int line = 0; line < KMSOUT_LINES; line++) {
		struct kmsout_plane *plane = crtc.active;

		crc = crc32_le(crc, plane->pixels + line * plane->pitch, plane->pitch);
		/* Stay behind the beam. */
		udelay(9);
	}
	crtc.crc = crc;
}

static DECLARE_WORK(kmsout_capture_work, kmsout_capture);

static void kmsout_panel_idle(struct timer_list *timer)
{
	struct kmsout_panel *panel = from_timer(panel, timer, idle_timer);

	panel->self_refresh = true;
}

static long kmsout_enable(unsigned long arg)
{
	crtc.active = &crtc.primary;
	return 0;
}

static long kmsout_disable(unsigned long arg)
{
	crtc.active = NULL;
	cancel_work_sync(&kmsout_capture_work);
	if (crtc.panel)
		timer_delete_sync(&crtc.panel->idle_timer);
	return 0;
}

static long kmsout_start_capture(unsigned long arg)
{
	schedule_work(&kmsout_capture_work);
	return 0;
}

static long kmsout_plug(unsigned long arg)
{
	if (crtc.panel)
		return -EBUSY;
	crtc.panel = kzalloc(sizeof(*crtc.panel), GFP_KERNEL);
	if (!crtc.panel)
		return -ENOMEM;
	timer_setup(&crtc.panel->idle_timer, kmsout_panel_idle, 0);
	return 0;
}

static long kmsout_unplug(unsigned long arg)
{
	if (!crtc.panel)
		return -ENODEV;
	if (crtc.panel->self_refresh)
		timer_shutdown_sync(&crtc.panel->idle_timer);
	kfree(crtc.panel);
	crtc.panel = NULL;
	return 0;
}

static long kmsout_flush(unsigned long idle_ms)
{
	if (!crtc.panel || !crtc.active)
		return -ENODEV;
	crtc.panel->self_refresh = false;
	crtc.panel->flushes++;
	mod_timer(&crtc.panel->idle_timer, jiffies + msecs_to_jiffies(idle_ms));
	return 0;
}

static long kmsout_create_blob(unsigned long arg)
{
	char *blob = strndup_user((const char __user *)arg, PAGE_SIZE);
	unsigned int id = crtc.next_blob++ % KMSOUT_BLOBS;

	if (IS_ERR(blob))
		return PTR_ERR(blob);
	kfree(crtc.blobs[id]);
	crtc.blobs[id] = blob;
	return id;
}

static long kmsout_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static long (*const calls[])(unsigned long) = {
		kmsout_enable, kmsout_disable, kmsout_start_capture, kmsout_plug, kmsout_unplug,
		kmsout_flush, kmsout_create_blob,
	};

	number -= KMSOUT_ENABLE;
	if (number >= ARRAY_SIZE(calls))
		return -ENOTTY;
	guard(mutex)(&kmsout_lock);
	return calls[number](arg);
}

static void kmsout_parse_timings(const u8 *timings, unsigned int count, struct kmsout_mode *modes)
{
	for (unsigned int i = 0; i < count; i++) {
		modes[i].width = (timings[2 * i] + 31) * 8;
		modes[i].height = modes[i].width * (timings[2 * i + 1] & 0x40 ? 12 : 9) / 16;
	}
}

/* Takes a block of standard timings, two bytes for each, in place of the monitor's own. */
static ssize_t kmsout_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct kmsout_mode modes[KMSOUT_MODES], best = {};
	u8 *block;

	if (size > sizeof(modes))
		return -E2BIG;
	block = memdup_user(from, size);
	if (IS_ERR(block))
		return PTR_ERR(block);
	kmsout_parse_timings(block, size / 2, modes);
	kfree(block);
	for (int i = 0; i < KMSOUT_MODES; i++) {
		if (i < size / 2 && modes[i].width > best.width)
			best = modes[i];
	}
	guard(mutex)(&kmsout_lock);
	crtc.preferred = best;
	return size;
}

static ssize_t kmsout_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	loff_t start = 0;
	char text[32];

	guard(mutex)(&kmsout_lock);
	scnprintf(text, sizeof(text), "%ux%u %08x\n", crtc.preferred.width, crtc.preferred.height,
		  crtc.crc);
	return simple_read_from_buffer(to, size, &start, text, strlen(text));
}

static const struct file_operations kmsout_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = kmsout_ioctl,
	.read = kmsout_read,
	.write = kmsout_write,
};

static struct miscdevice kmsout_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "kmsout",
	.fops = &kmsout_fops,
};

static int __init kmsout_init(void)
{
	crtc.primary.pitch = KMSOUT_PITCH;
	crtc.primary.pixels = kcalloc(KMSOUT_LINES, KMSOUT_PITCH, GFP_KERNEL);
	return crtc.primary.pixels ? misc_register(&kmsout_device) : -ENOMEM;
}
module_init(kmsout_init);

MODULE_DESCRIPTION("A display controller with one output");
MODULE_LICENSE("GPL");
