// SPDX-License-Identifier: GPL-2.0
/* The networks that a wireless scan has found. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define FIRST_COMMAND	100
#define MAX_ELEMENTS	400
#define ELEMENT_SSID	'S'

struct band {
	unsigned int base_mhz, spacing;
};

struct bss_ies {
	const struct band *band;
	unsigned int channel, len;
	u8 data[48];
};

struct bss {
	struct list_head node;
	unsigned int id, holds;
	unsigned long seen;
	struct bss_ies *ies;
	/* A hidden network's probe response shares the elements of this beacon. */
	struct bss *beacon;
};

static void bss_expire_work(struct work_struct *work);

static const struct band band_2ghz = { 2407, 5 };
static DEFINE_MUTEX(bss_mutex);
static LIST_HEAD(bss_list);
static DECLARE_WORK(bss_expiry, bss_expire_work);
static struct bss *associated;
static unsigned long max_age, ssid_bytes;

static struct bss *bss_find(unsigned int id)
{
	struct bss *bss;

	list_for_each_entry(bss, &bss_list, node) {
		if (bss->id == id)
			return bss;
	}
	return NULL;
}

static struct bss *bss_add(unsigned int id)
{
	struct bss *bss = kzalloc(sizeof(*bss), GFP_KERNEL);

	if (bss) {
		bss->id = id;
		bss->seen = jiffies;
		list_add_tail(&bss->node, &bss_list);
	}
	return bss;
}

static void bss_free(struct bss *bss)
{
	if (bss->beacon)
		bss->beacon->holds--;
	else
		kfree(bss->ies);
	kfree(bss);
}

static int bss_rx_beacon(unsigned long arg)
{
	struct bss *bss = bss_find((u8)arg) ?: bss_add((u8)arg);
	struct bss_ies *ies;

	if (!bss || bss->beacon)
		return -EINVAL;
	ies = kzalloc(sizeof(*ies), GFP_KERNEL);
	if (!ies)
		return -ENOMEM;
	ies->band = &band_2ghz;
	ies->channel = arg >> 8;
	swap(bss->ies, ies);
	bss->seen = jiffies;
	kfree(ies);
	return 0;
}

static int bss_rx_response(unsigned long arg)
{
	struct bss *beacon = bss_find(arg >> 8), *bss;

	if (!beacon || bss_find((u8)arg))
		return -EINVAL;
	bss = bss_add((u8)arg);
	if (!bss)
		return -ENOMEM;
	beacon->holds++;
	bss->beacon = beacon;
	bss->ies = beacon->ies;
	return 0;
}

static void bss_expire_work(struct work_struct *work)
{
	struct bss *bss, *next;

	guard(mutex)(&bss_mutex);
	list_for_each_entry_safe(bss, next, &bss_list, node) {
		if (time_before(jiffies, bss->seen + max_age))
			continue;
		list_del(&bss->node);
		if (!bss->holds)
			bss_free(bss);
	}
}

static int bss_scan_done(unsigned long ms)
{
	max_age = msecs_to_jiffies(ms);
	schedule_work(&bss_expiry);
	return 0;
}

static int bss_join(unsigned long id)
{
	if (associated)
		return -EALREADY;
	associated = bss_find(id);
	if (!associated)
		return -ENOENT;
	associated->holds++;
	return 0;
}

static int bss_leave(unsigned long forget)
{
	if (!associated)
		return -ENOTCONN;
	if (!--associated->holds && forget) {
		list_del(&associated->node);
		bss_free(associated);
	}
	associated = NULL;
	return 0;
}

static int bss_get_frequency(unsigned long id)
{
	struct bss *bss = bss_find(id);

	if (!bss || !bss->ies)
		return -ENOENT;
	return bss->ies->band->base_mhz + bss->ies->channel * bss->ies->band->spacing;
}

static int (*const bsscan_commands[])(unsigned long arg) = {
	bss_rx_beacon,
	bss_rx_response,
	bss_scan_done,
	bss_join,
	bss_leave,
	bss_get_frequency,
};

static long bsscan_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_COMMAND;
	if (cmd >= ARRAY_SIZE(bsscan_commands))
		return -ENOTTY;

	guard(mutex)(&bss_mutex);
	return bsscan_commands[cmd](arg);
}

static void bss_count_ssids(const u8 *data, size_t len)
{
	for (u8 at = 0; at + 2 <= len; at += 2 + data[at + 1]) {
		if (data[at] == ELEMENT_SSID)
			ssid_bytes += data[at + 1];
	}
}

static u8 *probe_elements[128];
static unsigned int next_probe;

/* Adds elements for the next probe requests. */
static ssize_t bsscan_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	u8 *data;

	if (len < 2 || len > MAX_ELEMENTS)
		return -EINVAL;
	data = memdup_user(from, len);
	if (IS_ERR(data))
		return PTR_ERR(data);
	guard(mutex)(&bss_mutex);
	bss_count_ssids(data, len);
	kfree(probe_elements[next_probe]);
	probe_elements[next_probe] = data;
	next_probe = (next_probe + 1) % ARRAY_SIZE(probe_elements);
	return len;
}

static ssize_t bsscan_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	return simple_read_from_buffer(to, len, pos, &ssid_bytes, sizeof(ssid_bytes));
}

static const struct file_operations bsscan_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = bsscan_ioctl,
	.read = bsscan_read,
	.write = bsscan_write,
};

static struct miscdevice bsscan_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "bsscan",
	.fops = &bsscan_fops,
};
module_misc_device(bsscan_device);

MODULE_DESCRIPTION("The networks that a wireless scan has found");
MODULE_LICENSE("GPL");
