// SPDX-License-Identifier: GPL-2.0
/* The NMEA protocol. A receiver that is switched off wakes now and then for its almanac. */
#include <linux/module.h>
#include <linux/slab.h>
#include "gnssrx.h"

#define NMEA_WAKEUP_MS	130

static struct gnr_receiver *nmea_rx;

static enum hrtimer_restart nmea_wakeup(struct hrtimer *timer)
{
	hrtimer_forward_now(timer, ms_to_ktime(NMEA_WAKEUP_MS));
	return HRTIMER_RESTART;
}

static void nmea_set_power(struct gnr_receiver *rx, bool on)
{
	if (on)
		hrtimer_cancel(&rx->wakeup);
	else
		hrtimer_start(&rx->wakeup, ms_to_ktime(NMEA_WAKEUP_MS), HRTIMER_MODE_REL);
}

static int nmea_inspect(struct gnr_receiver *rx, struct gnr_message *msg)
{
	u8 sum = 0, wanted;

	if (msg->len < 9 || msg->data[0] != 'G')
		return -EPROTO;
	for (unsigned int i = 0; i < msg->len - 3; i++)
		sum ^= msg->data[i];
	if (hex2bin(&wanted, msg->data + msg->len - 2, 1) || sum != wanted) {
		rx->errors++;
		kfree(msg);
		return -EBADMSG;
	}
	if (!memcmp(msg->data + 2, "GGA", 3))
		rx->fixes++;
	return 0;
}

static const struct gnr_protocol nmea_protocol = {
	.inspect = nmea_inspect,
	.set_power = nmea_set_power,
};

static int __init nmea_init(void)
{
	nmea_rx = gnr_attach(&nmea_protocol);
	if (IS_ERR(nmea_rx))
		return PTR_ERR(nmea_rx);
	hrtimer_init(&nmea_rx->wakeup, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	nmea_rx->wakeup.function = nmea_wakeup;
	return 0;
}
module_init(nmea_init);

static void __exit nmea_exit(void)
{
	gnr_detach(nmea_rx);
}
module_exit(nmea_exit);

MODULE_DESCRIPTION("NMEA protocol for navigation receivers");
MODULE_LICENSE("GPL");
