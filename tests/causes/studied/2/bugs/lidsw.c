// SPDX-License-Identifier: GPL-2.0
/* A lid switch and its neighbours, on the pins of padmux. */
#include "chardev.h"
#include "padmux.h"

enum { LID_WAKEUP = FIRST_IOCTL, LID_TABLET, LID_MAP, LID_REPORT };
enum { PIN_LID, PIN_DOCK, PIN_WAKE, PIN_TABLET };

static const char *const states[] = { "default", "sleep" };
static unsigned long pressed[BITS_TO_LONGS(256)];
static struct {
	u16 codes[4];
	unsigned long *keys;
} lid = { { 1, 2, 3, 4 }, pressed };

static void lidsw_edge(unsigned int pin)
{
	change_bit(lid.codes[pin], lid.keys);
}

static noinline long lidsw_enable_wakeup(void)
{
	padmux_claim(PIN_WAKE, NULL, lidsw_edge);
	return 0;
}

static noinline long lidsw_enable_tablet(bool asleep)
{
	const char *const names[] = { states[asleep], states[!asleep] };

	padmux_claim(PIN_TABLET, names, lidsw_edge);
	return 0;
}

static noinline long lidsw_map(unsigned int first, unsigned int count, u8 code)
{
	if (first >= ARRAY_SIZE(lid.codes) || count > ARRAY_SIZE(lid.codes))
		return -EINVAL;
	for (unsigned int i = 0; i < count; i++)
		lid.codes[first + i] = (u8)(code + i);
	return 0;
}

static long lidsw_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case LID_WAKEUP:
		return lidsw_enable_wakeup();
	case LID_TABLET:
		return lidsw_enable_tablet(arg);
	case LID_MAP:
		return lidsw_map(arg >> 16, arg >> 8 & 255, arg);
	case LID_REPORT:
		return bitmap_weight(lid.keys, 256);
	}
	return -ENOTTY;
}

DEFINE_CHARDEV(lidsw, .unlocked_ioctl = lidsw_ioctl);

static int __init lidsw_init(void)
{
	int error = misc_register(&lidsw);

	if (error)
		return error;
	padmux_claim(PIN_LID, states, lidsw_edge);
	padmux_claim(PIN_DOCK, states, lidsw_edge);
	return 0;
}
module_init(lidsw_init);

static void __exit lidsw_exit(void)
{
	misc_deregister(&lidsw);
	padmux_unclaim(PIN_LID);
	padmux_unclaim(PIN_DOCK);
	padmux_unclaim(PIN_TABLET);
}
module_exit(lidsw_exit);

MODULE_DESCRIPTION("A lid switch and its neighbours, on the pins of padmux");
MODULE_LICENSE("GPL");
