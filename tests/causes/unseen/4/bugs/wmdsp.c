// SPDX-License-Identifier: GPL-2.0
/* The signal processor of an audio codec: its firmware and its coefficients. */
#include <linux/crc32.h>
#include <linux/timer.h>
#include "cmdnode.h"

#define WMD_BANKS	64
#define WMD_NAME	32

struct wmd_run {
	u32 crc;
	u32 beats;
	struct timer_list heartbeat;
	bool started;
};

static DEFINE_MUTEX(wmd_mutex);
static struct wmd_run wmd_run;
static u32 *wmd_banks[WMD_BANKS];
static unsigned int wmd_nr_banks;
static u8 wmd_boot_rom[2048];

static void wmd_heartbeat(struct timer_list *timer)
{
	wmd_run.beats++;
	mod_timer(timer, jiffies + msecs_to_jiffies(40));
}

static long wmd_load(unsigned long arg)
{
	char *part = strndup_user((char __user *)arg, 128);
	char name[WMD_NAME];
	int len;

	if (IS_ERR(part))
		return PTR_ERR(part);
	len = sprintf(name, "dsp1-%s.wmfw", part);
	kfree(part);
	guard(mutex)(&wmd_mutex);
	wmd_run.crc = crc32_le(crc32_le(~0, name, len), wmd_boot_rom, sizeof(wmd_boot_rom));
	return 0;
}

static long wmd_start(unsigned long unused)
{
	guard(mutex)(&wmd_mutex);
	if (wmd_run.started)
		return -EBUSY;
	wmd_run.started = true;
	timer_setup(&wmd_run.heartbeat, wmd_heartbeat, 0);
	mod_timer(&wmd_run.heartbeat, jiffies + msecs_to_jiffies(40));
	return 0;
}

static long wmd_stop(unsigned long unused)
{
	guard(mutex)(&wmd_mutex);
	if (wmd_run.started)
		timer_delete_sync(&wmd_run.heartbeat);
	wmd_run.started = false;
	return 0;
}

static long wmd_power_down(unsigned long unused)
{
	guard(mutex)(&wmd_mutex);
	while (wmd_nr_banks)
		kfree(wmd_banks[--wmd_nr_banks]);
	memset(&wmd_run, 0, sizeof(wmd_run));
	return 0;
}

/* The argument is a flag for packed 16-bit words, above 16 bits of their number. */
static long wmd_add_bank(unsigned long arg)
{
	unsigned int words = (u16)arg;
	u32 *bank;

	guard(mutex)(&wmd_mutex);
	if (!words || words > 1024 || wmd_nr_banks == WMD_BANKS)
		return -EINVAL;
	bank = kmalloc_array(words, arg >> 16 ? 2 : 4, GFP_KERNEL);
	if (!bank)
		return -ENOMEM;
	for (unsigned int i = 0; i < words; i++)
		bank[i] = 0x7fffff - i * 0x155;
	wmd_banks[wmd_nr_banks++] = bank;
	return 0;
}

static long wmd_gain(unsigned long bank)
{
	guard(mutex)(&wmd_mutex);
	return bank < wmd_nr_banks ? wmd_banks[bank][0] >> 8 : -ENOENT;
}

DEFINE_CMDNODE(wmdsp, wmd_load, wmd_start, wmd_stop, wmd_power_down, wmd_add_bank, wmd_gain);

static int __init wmd_init(void)
{
	return misc_register(&wmdsp_misc);
}
module_init(wmd_init);
MODULE_DESCRIPTION("Audio codec signal processor");
MODULE_LICENSE("GPL");
