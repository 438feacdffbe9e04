// SPDX-License-Identifier: GPL-2.0
/* Magnetometer on the sensor bus. */
#include "i3cbus.h"

#define I3CMAG_AXES	3

struct i3cmag_data {
	u32 samples;
	s32 matrix[I3CMAG_AXES * I3CMAG_AXES];
};

static long i3cmag_sample(unsigned long axis)
{
	struct i3cbus_target *target = i3cbus_claim(0);
	struct i3cmag_data *data = (void *)target->priv;

	data->samples++;
	return abs(i3cbus_read_reg(target, axis) * data->matrix[axis % I3CMAG_AXES] >> 8);
}

static long i3cmag_set_gain(unsigned long gain)
{
	struct i3cmag_data *data = (void *)i3cbus_claim(0)->priv;

	for (int i = 0; i < I3CMAG_AXES; i++)
		data->matrix[i] = gain;
	return 0;
}

static long i3cmag_calibrate(unsigned long gain)
{
	struct i3cbus_target *target = i3cbus_claim(0);
	struct i3cmag_data *data = (void *)target->priv;

	for (int i = 0; i < ARRAY_SIZE(data->matrix); i++)
		data->matrix[i] = gain + i3cbus_read_reg(target, 4 + i);
	return 0;
}

MISCNODE(i3cmag, NULL, i3cmag_sample, i3cmag_set_gain, i3cmag_calibrate);

MODULE_DESCRIPTION("Magnetometer on the sensor bus");
MODULE_LICENSE("GPL");
