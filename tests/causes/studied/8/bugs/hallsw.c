// SPDX-License-Identifier: GPL-2.0
/* A Hall sensor on a GPIO line, which tells whether a cover is closed. */
#include <linux/module.h>
#include <linux/workqueue.h>
#include "gpiobank.h"

#define HALLSW_LINE	9
#define HALLSW_SETTLE	msecs_to_jiffies(100)

static struct hallsw {
	struct delayed_work settle;
	bool closed;
	unsigned int changes;
} hallsw;

static void hallsw_settled(struct work_struct *work)
{
	struct hallsw *sensor = container_of(work, struct hallsw, settle.work);
	bool closed = gpiobank_get_value(HALLSW_LINE);

	if (closed != sensor->closed)
		sensor->changes++;
	sensor->closed = closed;
}

static void hallsw_interrupt(void *data)
{
	struct hallsw *sensor = data;

	mod_delayed_work(system_wq, &sensor->settle, HALLSW_SETTLE);
}

static int __init hallsw_init(void)
{
	INIT_DELAYED_WORK(&hallsw.settle, hallsw_settled);
	return gpiobank_request_irq(HALLSW_LINE, hallsw_interrupt, &hallsw);
}
module_init(hallsw_init);

static void __exit hallsw_exit(void)
{
	gpiobank_free_irq(HALLSW_LINE);
	flush_work(&hallsw.settle.work);
}
module_exit(hallsw_exit);

MODULE_DESCRIPTION("Hall sensor of a cover");
MODULE_LICENSE("GPL");
