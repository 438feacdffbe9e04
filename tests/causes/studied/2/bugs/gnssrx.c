// SPDX-License-Identifier: GPL-2.0
/* A satellite receiver that parses sentences in a work item. */
#include "chardev.h"

enum { GNSS_INTERVAL = FIRST_IOCTL, GNSS_TALKER, GNSS_AGE, GNSS_FIXES };

struct gnss_talker {
	char id[4];
	unsigned int fixes;
};

static struct gnss_talker talkers[] = { { "GP" }, { "GL" }, { "GA" } };
static DEFINE_MUTEX(gnss_lock);
static struct {
	char fifo[256];
	unsigned int filled, length, hertz, sentences;
	char line[48];
	struct gnss_talker *talker;
} rx = { .hertz = 1, .talker = talkers };

static void gnssrx_take(char c)
{
	if (c == '$')
		rx.length = 0;
	else if (c == '*')
		rx.sentences++;
	else
		rx.line[rx.length++] = c;
}

static void gnssrx_parse(struct work_struct *work)
{
	guard(mutex)(&gnss_lock);
	for (unsigned int i = 0; i < rx.filled; i++)
		gnssrx_take(rx.fifo[i]);
	rx.filled = 0;
}

static DECLARE_WORK(parser, gnssrx_parse);

static ssize_t gnssrx_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	guard(mutex)(&gnss_lock);
	size = min(size, sizeof(rx.fifo) - rx.filled);
	if (copy_from_user(rx.fifo + rx.filled, from, size))
		return -EFAULT;
	rx.filled += size;
	schedule_work(&parser);
	return size;
}

static noinline long gnssrx_set_interval(unsigned long ms)
{
	if (ms < 50 || ms > 10000)
		return -EINVAL;
	guard(mutex)(&gnss_lock);
	rx.hertz = MSEC_PER_SEC / ms;
	return 0;
}

static noinline long gnssrx_set_talker(unsigned long index)
{
	mutex_lock(&gnss_lock);
	if (index >= ARRAY_SIZE(talkers))
		return -EINVAL;
	rx.talker = &talkers[index];
	rx.length = 0;
	mutex_unlock(&gnss_lock);
	return 0;
}

static noinline long gnssrx_age(void)
{
	guard(mutex)(&gnss_lock);
	return rx.sentences / rx.hertz;
}

static noinline long gnssrx_fixes(void)
{
	guard(mutex)(&gnss_lock);
	return ++rx.talker->fixes;
}

static long gnssrx_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case GNSS_INTERVAL:
		return gnssrx_set_interval(arg);
	case GNSS_TALKER:
		return gnssrx_set_talker(arg);
	case GNSS_AGE:
		return gnssrx_age();
	case GNSS_FIXES:
		return gnssrx_fixes();
	}
	return -ENOTTY;
}

DEFINE_CHARDEV(gnssrx, .write = gnssrx_write, .unlocked_ioctl = gnssrx_ioctl);
module_misc_device(gnssrx);

MODULE_DESCRIPTION("A satellite receiver that parses sentences in a work item");
MODULE_LICENSE("GPL");
