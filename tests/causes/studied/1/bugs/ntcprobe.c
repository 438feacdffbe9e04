// SPDX-License-Identifier: GPL-2.0
/* A thermistor, which is the sensor of a thermal zone. */
#include <linux/module.h>
#include "heatzone.h"

static const int ntcprobe_points[] = { 20, 28, 35, 41, 48, 56, 63, 71 };
static const struct heatzone_curve ntcprobe_curve = {
	.points = ntcprobe_points,
	.count = ARRAY_SIZE(ntcprobe_points),
};

static unsigned int ntcprobe_samples;
static char ntcprobe_place[32] = "board";
module_param_string(place, ntcprobe_place, sizeof(ntcprobe_place), 0644);

static int ntcprobe_sample(void)
{
	return ntcprobe_samples++ % ARRAY_SIZE(ntcprobe_points);
}

static void ntcprobe_describe(char *label)
{
	sprintf(label, "ntc-%s", ntcprobe_place);
}

static const struct heatzone_sensor ntcprobe_sensor = {
	.sample = ntcprobe_sample,
	.describe = ntcprobe_describe,
};

static void ntcprobe_too_hot(int degrees)
{
	pr_info_ratelimited("%s is at %d degrees\n", ntcprobe_place, degrees);
}

static int ntcprobe_set_alarm(const char *text, const struct kernel_param *param)
{
	bool on;

	if (kstrtobool(text, &on))
		return -EINVAL;
	heatzone_set_alarm(on ? ntcprobe_too_hot : NULL);
	return 0;
}
module_param_call(alarm, ntcprobe_set_alarm, NULL, NULL, 0200);

static int ntcprobe_set_offset(const char *text, const struct kernel_param *param)
{
	struct heatzone_curve curve = ntcprobe_curve;

	if (kstrtoint(text, 0, &curve.offset))
		return -EINVAL;
	heatzone_set_curve(curve.offset ? &curve : &ntcprobe_curve);
	return 0;
}
module_param_call(offset, ntcprobe_set_offset, NULL, NULL, 0200);

static int __init ntcprobe_init(void)
{
	heatzone_set_curve(&ntcprobe_curve);
	heatzone_set_sensor(&ntcprobe_sensor);
	return 0;
}
module_init(ntcprobe_init);

static void __exit ntcprobe_exit(void)
{
	heatzone_set_sensor(NULL);
	heatzone_set_curve(NULL);
}
module_exit(ntcprobe_exit);

MODULE_DESCRIPTION("A thermistor");
MODULE_LICENSE("GPL");
