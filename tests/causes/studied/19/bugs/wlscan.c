// SPDX-License-Identifier: GPL-2.0
/* Scanning and roaming for a wireless LAN radio. */
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/ktime.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define WLSCAN_MAX_CHANNELS	64
#define WLSCAN_TEMPLATES	64
#define WLSCAN_BSS_LIFE		msecs_to_jiffies(200)

enum {
	WLSCAN_ADD_CHANNELS = 100, WLSCAN_TUNE, WLSCAN_START, WLSCAN_ABORT, WLSCAN_BEACON,
	WLSCAN_JOIN, WLSCAN_ROAM, WLSCAN_EXPIRE, WLSCAN_SURVEY, WLSCAN_STATUS,
};

struct wlscan_band {
	unsigned int base_mhz, max_power;
};

struct wlscan_channel {
	const struct wlscan_band *band;
	u32 mhz, flags;
	u64 busy_ns, active_ns;
};

struct wlscan_request {
	unsigned int nr_channels;
	u8 ssids[8][33];
	u64 visited_ns[WLSCAN_MAX_CHANNELS];
};

struct wlscan_bss {
	struct list_head node;
	struct kref ref;
	u32 id;
	unsigned long seen;
	const struct wlscan_band *band;
	int signal;
	u8 ies[120];
};

struct wlscan_survey {
	struct list_head node;
	s32 noise[40];
};

struct wlscan_radio {
	struct wlscan_channel *channels, *tuned;
	unsigned int nr_channels;
	struct wlscan_request *request;
	bool scanning;
	struct delayed_work scan_work;
	struct list_head known, surveys;
	struct wlscan_bss *joined;
	void *templates[WLSCAN_TEMPLATES];
	unsigned int nr_templates;
};

static const struct wlscan_band wlscan_bands[] = { { 2407, 20 }, { 5000, 23 } };
static DEFINE_MUTEX(wlscan_lock);
static struct wlscan_radio wlscan_radio;

static int wlscan_add_channels(struct wlscan_radio *radio, unsigned long count)
{
	unsigned int i, total = radio->nr_channels + count;
	struct wlscan_channel *channels;

	if (!count || count > WLSCAN_MAX_CHANNELS - radio->nr_channels)
		return -EINVAL;
	channels = krealloc_array(radio->channels, total, sizeof(*channels), GFP_KERNEL);
	if (!channels)
		return -ENOMEM;
	for (i = radio->nr_channels; i < total; i++) {
		const struct wlscan_band *band = &wlscan_bands[i >= 13];

		channels[i] = (struct wlscan_channel){ band, band->base_mhz + 5 * (i + 1) };
	}
	radio->channels = channels;
	radio->nr_channels = total;
	return 0;
}

static int wlscan_tune(struct wlscan_radio *radio, unsigned long index)
{
	if (index >= radio->nr_channels)
		return -EINVAL;
	radio->tuned = &radio->channels[index];
	return 0;
}

static void wlscan_scan_work(struct work_struct *work)
{
	struct wlscan_radio *radio = container_of(work, struct wlscan_radio, scan_work.work);
	struct wlscan_request *request;
	unsigned int i;

	guard(mutex)(&wlscan_lock);
	request = radio->request;
	for (i = 0; i < request->nr_channels; i++) {
		request->visited_ns[i] = ktime_get_real_ns();
		radio->channels[i].active_ns += NSEC_PER_MSEC;
	}
	if (radio->scanning)
		kfree(request);
	radio->request = NULL;
	radio->scanning = false;
}

static int wlscan_start(struct wlscan_radio *radio, unsigned long dwell_ms)
{
	if (radio->request)
		return -EBUSY;
	radio->request = kzalloc(sizeof(*radio->request), GFP_KERNEL);
	if (!radio->request)
		return -ENOMEM;
	radio->request->nr_channels = radio->nr_channels;
	radio->scanning = true;
	schedule_delayed_work(&radio->scan_work, msecs_to_jiffies(dwell_ms));
	return 0;
}

static int wlscan_abort(struct wlscan_radio *radio, unsigned long unused)
{
	if (!radio->scanning)
		return -ENOENT;
	radio->scanning = false;
	kfree(radio->request);
	return 0;
}

static struct wlscan_bss *wlscan_find_bss(struct wlscan_radio *radio, u32 id)
{
	struct wlscan_bss *bss;

	list_for_each_entry(bss, &radio->known, node) {
		if (bss->id == id)
			return bss;
	}
	return NULL;
}

static void wlscan_bss_release(struct kref *ref)
{
	kfree(container_of(ref, struct wlscan_bss, ref));
}

static int wlscan_beacon(struct wlscan_radio *radio, unsigned long id)
{
	struct wlscan_bss *bss = wlscan_find_bss(radio, id);

	if (!bss) {
		bss = kzalloc(sizeof(*bss), GFP_KERNEL);
		if (!bss)
			return -ENOMEM;
		kref_init(&bss->ref);
		bss->id = id;
		bss->band = &wlscan_bands[id & 1];
		list_add(&bss->node, &radio->known);
	}
	bss->seen = jiffies;
	bss->signal = -40 - id % 30;
	return 0;
}

static int wlscan_join(struct wlscan_radio *radio, unsigned long id)
{
	struct wlscan_bss *bss = wlscan_find_bss(radio, id);

	if (!bss || radio->joined)
		return -EINVAL;
	kref_get(&bss->ref);
	radio->joined = bss;
	return 0;
}

static int wlscan_roam(struct wlscan_radio *radio, unsigned long id)
{
	struct wlscan_bss *bss = wlscan_find_bss(radio, id);

	if (!bss || !radio->joined || bss == radio->joined)
		return -EINVAL;
	kref_put(&radio->joined->ref, wlscan_bss_release);
	radio->joined = bss;
	return 0;
}

static int wlscan_expire(struct wlscan_radio *radio, unsigned long all)
{
	struct wlscan_bss *bss, *next;

	list_for_each_entry_safe(bss, next, &radio->known, node) {
		if (all || time_after(jiffies, bss->seen + WLSCAN_BSS_LIFE)) {
			list_del(&bss->node);
			kref_put(&bss->ref, wlscan_bss_release);
		}
	}
	return 0;
}

static int wlscan_survey(struct wlscan_radio *radio, unsigned long unused)
{
	struct wlscan_survey *survey = kmalloc(sizeof(*survey), GFP_KERNEL);
	int i;

	if (!survey)
		return -ENOMEM;
	for (i = 0; i < ARRAY_SIZE(survey->noise); i++)
		survey->noise[i] = -9200 + 25 * (i % 5);
	list_add_tail(&survey->node, &radio->surveys);
	return 0;
}

static int wlscan_status(struct wlscan_radio *radio, unsigned long unused)
{
	unsigned int power = 30;

	if (radio->tuned)
		power = min(power, radio->tuned->band->max_power);
	if (radio->joined)
		power = min(power, radio->joined->band->max_power);
	return power;
}

/* Stores the template of a probe request. */
static ssize_t wlscan_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct wlscan_radio *radio = &wlscan_radio;
	unsigned int slot;
	void *frame;

	if (len > 2304)
		return -EMSGSIZE;
	frame = memdup_user(buf, len);
	if (IS_ERR(frame))
		return PTR_ERR(frame);
	guard(mutex)(&wlscan_lock);
	slot = radio->nr_templates++ % WLSCAN_TEMPLATES;
	kfree(radio->templates[slot]);
	radio->templates[slot] = frame;
	return len;
}

static int (*const wlscan_commands[])(struct wlscan_radio *, unsigned long) = {
	wlscan_add_channels, wlscan_tune, wlscan_start, wlscan_abort, wlscan_beacon, wlscan_join,
	wlscan_roam, wlscan_expire, wlscan_survey, wlscan_status,
};

static long wlscan_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < WLSCAN_ADD_CHANNELS || cmd > WLSCAN_STATUS)
		return -ENOTTY;
	guard(mutex)(&wlscan_lock);
	return wlscan_commands[cmd - WLSCAN_ADD_CHANNELS](&wlscan_radio, arg);
}

static const struct file_operations wlscan_fops = {
	.owner = THIS_MODULE,
	.write = wlscan_write,
	.unlocked_ioctl = wlscan_ioctl,
};

static struct miscdevice wlscan_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "wlscan",
	.fops = &wlscan_fops,
};

static int __init wlscan_init(void)
{
	INIT_LIST_HEAD(&wlscan_radio.known);
	INIT_LIST_HEAD(&wlscan_radio.surveys);
	INIT_DELAYED_WORK(&wlscan_radio.scan_work, wlscan_scan_work);
	return misc_register(&wlscan_misc);
}
module_init(wlscan_init);

MODULE_DESCRIPTION("Scanning and roaming for a wireless LAN radio");
MODULE_LICENSE("GPL");
