// SPDX-License-Identifier: GPL-2.0
/* A bank of GPIO lines with edge interrupts. An ioctl stands in for the outside world. */
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include "gpiobank.h"

#define GPIOBANK_LINES	16
#define GPIOBANK_STAMPS	8

enum {
	GPIOBANK_OUTPUT = 100, GPIOBANK_WATCH, GPIOBANK_DEBOUNCE, GPIOBANK_CLEAR, GPIOBANK_TOGGLE,
	GPIOBANK_EDGES,
};

struct gpiobank_detector {
	u64 stamps[GPIOBANK_STAMPS];
	unsigned int edges, debounce_us;
	wait_queue_head_t wait;
};

struct gpiobank_line {
	bool requested, output;
	struct gpiobank_detector *detector;
	void (*handler)(void *data);
	void *data;
};

static DEFINE_MUTEX(gpiobank_mutex);
static DEFINE_SPINLOCK(gpiobank_lock);
static struct gpiobank_line gpiobank_lines[GPIOBANK_LINES];
static unsigned long gpiobank_levels, gpiobank_pending, gpiobank_filtered, gpiobank_directions;

/* The registers are behind a slow bus. */
static void gpiobank_update_bit(unsigned long *reg, unsigned int offset, bool value)
{
	assign_bit(offset, reg, value);
	usleep_range(40, 80);
}

static void gpiobank_interrupt(struct irq_work *work)
{
	unsigned long pending = xchg(&gpiobank_pending, 0);
	unsigned int offset;

	guard(spinlock_irqsave)(&gpiobank_lock);
	for_each_set_bit(offset, &pending, GPIOBANK_LINES) {
		struct gpiobank_line *line = &gpiobank_lines[offset];
		struct gpiobank_detector *detector = line->detector;

		if (line->handler)
			line->handler(line->data);
		if (detector) {
			detector->stamps[detector->edges++ % GPIOBANK_STAMPS] = ktime_get_ns();
			wake_up_poll(&detector->wait, EPOLLIN);
		}
	}
}

static DEFINE_IRQ_WORK(gpiobank_irq, gpiobank_interrupt);

int gpiobank_request_irq(unsigned int offset, void (*handler)(void *data), void *data)
{
	guard(mutex)(&gpiobank_mutex);
	if (offset >= GPIOBANK_LINES || gpiobank_lines[offset].requested)
		return -EBUSY;
	guard(spinlock_irq)(&gpiobank_lock);
	gpiobank_lines[offset] = (struct gpiobank_line){
		.requested = true, .handler = handler, .data = data,
	};
	return 0;
}
EXPORT_SYMBOL_GPL(gpiobank_request_irq);

void gpiobank_free_irq(unsigned int offset)
{
	guard(mutex)(&gpiobank_mutex);
	guard(spinlock_irq)(&gpiobank_lock);
	gpiobank_lines[offset].handler = NULL;
	gpiobank_lines[offset].requested = false;
}
EXPORT_SYMBOL_GPL(gpiobank_free_irq);

bool gpiobank_get_value(unsigned int offset)
{
	return test_bit(offset, &gpiobank_levels);
}
EXPORT_SYMBOL_GPL(gpiobank_get_value);

static int gpiobank_request_output(struct gpiobank_line *line, unsigned int offset)
{
	if (line->requested)
		return -EBUSY;
	gpiobank_update_bit(&gpiobank_directions, offset, true);
	line->requested = true;
	line->output = true;
	return 0;
}

static int gpiobank_watch(struct gpiobank_line *line, unsigned int offset)
{
	struct gpiobank_detector *detector;

	if (line->requested)
		return -EBUSY;
	detector = kzalloc(sizeof(*detector), GFP_KERNEL);
	if (!detector)
		return -ENOMEM;
	init_waitqueue_head(&detector->wait);
	gpiobank_update_bit(&gpiobank_directions, offset, false);
	guard(spinlock_irq)(&gpiobank_lock);
	line->detector = detector;
	line->requested = true;
	return 0;
}

static int gpiobank_set_debounce(struct gpiobank_line *line, unsigned int offset, unsigned int us)
{
	if (!line->requested)
		return -EPERM;
	gpiobank_update_bit(&gpiobank_filtered, offset, us);
	line->detector->debounce_us = us;
	return 0;
}

static int gpiobank_clear_events(struct gpiobank_line *line, unsigned int offset)
{
	if (!line->detector)
		return -EPERM;
	gpiobank_update_bit(&gpiobank_filtered, offset, false);
	guard(spinlock_irq)(&gpiobank_lock);
	memset(line->detector, 0, sizeof(*line->detector));
	return 0;
}

/* The lowest byte of the argument is the line, and the rest is a value. */
static long gpiobank_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int offset = arg & 0xff;
	struct gpiobank_line *line;

	if (offset >= GPIOBANK_LINES)
		return -EINVAL;
	line = &gpiobank_lines[offset];
	guard(mutex)(&gpiobank_mutex);
	switch (cmd) {
	case GPIOBANK_OUTPUT:
		return gpiobank_request_output(line, offset);
	case GPIOBANK_WATCH:
		return gpiobank_watch(line, offset);
	case GPIOBANK_DEBOUNCE:
		return gpiobank_set_debounce(line, offset, arg >> 8);
	case GPIOBANK_CLEAR:
		return gpiobank_clear_events(line, offset);
	case GPIOBANK_TOGGLE:
		change_bit(offset, &gpiobank_levels);
		if (!line->output) {
			set_bit(offset, &gpiobank_pending);
			irq_work_queue(&gpiobank_irq);
		}
		return 0;
	case GPIOBANK_EDGES:
		return line->detector ? line->detector->edges : -EPERM;
	}
	return -ENOTTY;
}

static __poll_t gpiobank_poll(struct file *file, poll_table *table)
{
	__poll_t ready = 0;

	guard(mutex)(&gpiobank_mutex);
	for (int i = 0; i < GPIOBANK_LINES; i++) {
		struct gpiobank_detector *detector = gpiobank_lines[i].detector;

		if (!detector)
			continue;
		poll_wait(file, &detector->wait, table);
		if (READ_ONCE(detector->edges))
			ready = EPOLLIN;
	}
	return ready;
}

static const struct file_operations gpiobank_fops = {
	.owner = THIS_MODULE,
	.poll = gpiobank_poll,
	.unlocked_ioctl = gpiobank_ioctl,
};

static struct miscdevice gpiobank_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "gpiobank",
	.fops = &gpiobank_fops,
};
module_misc_device(gpiobank_misc);

MODULE_DESCRIPTION("GPIO bank with edge interrupts");
MODULE_LICENSE("GPL");
