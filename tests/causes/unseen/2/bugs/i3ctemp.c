// SPDX-License-Identifier: GPL-2.0
/* Thermometer on the sensor bus. */
#include "i3cbus.h"

struct i3ctemp_data {
	int alarms;
	bool polled;
};

static struct i3cbus_target *i3ctemp_target;

static void i3ctemp_alert(struct i3cbus_target *target, u8 payload)
{
	struct i3ctemp_data *data = (void *)target->priv;

	data->alarms++;
	/* The chip masks its alert once it has sent three. */
	if (data->alarms >= 3)
		data->polled = true;
}

static int i3ctemp_probe(void)
{
	i3ctemp_target = i3cbus_claim(2);
	memset(i3ctemp_target->priv, 0, sizeof(struct i3ctemp_data));
	if (i3cbus_read_reg(i3ctemp_target, 2) < 0)
		return -ENODEV;
	i3cbus_request_ibi(i3ctemp_target, i3ctemp_alert);
	return 0;
}
module_init(i3ctemp_probe);

static void i3ctemp_remove(void)
{
	struct i3ctemp_data *data = (void *)i3ctemp_target->priv;

	if (!data->polled)
		i3cbus_free_ibi(i3ctemp_target);
	data->alarms = 0;
}
module_exit(i3ctemp_remove);

MODULE_DESCRIPTION("Thermometer on the sensor bus");
MODULE_LICENSE("GPL");
