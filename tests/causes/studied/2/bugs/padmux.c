// SPDX-License-Identifier: GPL-2.0
/* A pin controller, on which other modules claim pins. */
#include "chardev.h"
#include "padmux.h"

enum { PAD_RAISE = FIRST_IOCTL, PAD_RESUME, PAD_MASK };

struct pad {
	void (*handler)(unsigned int pin);
	const char *const *names;
	unsigned int events;
	bool masked;
};

static struct pad pads[8];
static DEFINE_MUTEX(pad_lock);

void padmux_claim(unsigned int pin, const char *const *names, void (*handler)(unsigned int))
{
	guard(mutex)(&pad_lock);
	pads[pin].names = names;
	pads[pin].handler = handler;
}
EXPORT_SYMBOL_GPL(padmux_claim);

void padmux_unclaim(unsigned int pin)
{
	guard(mutex)(&pad_lock);
	pads[pin].names = NULL;
	pads[pin].handler = NULL;
}
EXPORT_SYMBOL_GPL(padmux_unclaim);

static noinline long padmux_raise(unsigned int pin)
{
	if (pads[pin].handler && !pads[pin].masked)
		pads[pin].handler(pin);
	return ++pads[pin].events;
}

static noinline long padmux_resume(void)
{
	long sleeping = 0;

	for (int i = 0; i < ARRAY_SIZE(pads); i++) {
		if (pads[i].names)
			sleeping += !strcmp(pads[i].names[0], "sleep");
	}
	return sleeping;
}

static long padmux_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	guard(mutex)(&pad_lock);
	switch (cmd) {
	case PAD_RAISE:
		return padmux_raise(arg % 8);
	case PAD_RESUME:
		return padmux_resume();
	case PAD_MASK:
		pads[arg % 8].masked ^= true;
		return 0;
	}
	return -ENOTTY;
}

DEFINE_CHARDEV(padmux, .unlocked_ioctl = padmux_ioctl);
module_misc_device(padmux);

MODULE_DESCRIPTION("A pin controller, on which other modules claim pins");
MODULE_LICENSE("GPL");
