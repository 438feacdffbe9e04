// SPDX-License-Identifier: GPL-2.0
/* A thermal zone with a fan. */
#include "front.h"

#define NR_TRIPS	4

struct tz_fan {
	struct mutex lock;	/* for the states */
	unsigned int state, max_state;
};

struct tz_trip {
	int temp, hysteresis;
};

struct thermzone {
	struct mutex lock;	/* for the trips and the temperature */
	struct tz_fan *fan;
	struct tz_trip trips[NR_TRIPS];
	int temp;
	unsigned int level;
	bool boosted;
	struct timer_list boost_timer;
	struct delayed_work poll;
};

static void tz_read_sensor(struct thermzone *tz)
{
	usleep_range(3000, 3500);
	tz->temp = 45000 + jiffies % 64 * 500;
	tz->level = 0;
	for (int i = 0; i < NR_TRIPS; i++)
		tz->level += tz->temp >= tz->trips[i].temp - tz->trips[i].hysteresis;
}

static long tz_update(struct thermzone *tz, unsigned long unused)
{
	mutex_lock(&tz->lock);
	tz_read_sensor(tz);
	mutex_lock(&tz->fan->lock);
	tz->fan->state = tz->boosted ? tz->fan->max_state : min(tz->level, tz->fan->max_state);
	mutex_unlock(&tz->fan->lock);
	mutex_unlock(&tz->lock);
	return 0;
}

static void tz_poll(struct work_struct *work)
{
	struct thermzone *tz = container_of(work, struct thermzone, poll.work);

	tz_update(tz, 0);
}

static long tz_poll_after(struct thermzone *tz, unsigned long ms)
{
	mod_delayed_work(system_wq, &tz->poll, msecs_to_jiffies(ms));
	return 0;
}

static int tz_trip_above(struct thermzone *tz, int temp)
{
	for (int i = 0; i < NR_TRIPS; i++) {
		if (tz->trips[i].temp > temp)
			return i;
	}
	return -1;
}

static long tz_lower_trip(struct thermzone *tz, unsigned long temp)
{
	struct tz_trip *trip;

	guard(mutex)(&tz->lock);
	trip = tz->trips + tz_trip_above(tz, temp);
	trip->temp = temp;
	trip->hysteresis = 2000;
	return 0;
}

static long tz_set_fan_limit(struct thermzone *tz, unsigned long max_state)
{
	struct tz_fan *fan = tz->fan;

	mutex_lock(&fan->lock);
	if (max_state < fan->max_state) {
		mutex_lock(&tz->lock);
		tz->level = min(tz->level, max_state);
		fan->state = tz->level;
		mutex_unlock(&tz->lock);
	}
	fan->max_state = max_state;
	mutex_unlock(&fan->lock);
	return 0;
}

static void tz_end_boost(struct timer_list *timer)
{
	struct thermzone *tz = from_timer(tz, timer, boost_timer);

	tz->boosted = false;
}

static long tz_boost(struct thermzone *tz, unsigned long ms)
{
	tz->boosted = true;
	mod_timer(&tz->boost_timer, jiffies + msecs_to_jiffies(ms));
	return 0;
}

static long tz_resume(struct thermzone *tz, unsigned long unused)
{
	guard(mutex)(&tz->lock);
	tz->boosted = false;
	timer_setup(&tz->boost_timer, tz_end_boost, TIMER_PINNED);
	tz_read_sensor(tz);
	return 0;
}

static int thermzone_probe(struct thermzone *tz)
{
	tz->fan = kzalloc(sizeof(*tz->fan), GFP_KERNEL);
	if (!tz->fan)
		return -ENOMEM;
	mutex_init(&tz->fan->lock);
	tz->fan->max_state = NR_TRIPS;
	mutex_init(&tz->lock);
	for (int i = 0; i < NR_TRIPS; i++)
		tz->trips[i].temp = 50000 + 15000 * i;
	timer_setup(&tz->boost_timer, tz_end_boost, TIMER_PINNED);
	INIT_DELAYED_WORK(&tz->poll, tz_poll);
	return 0;
}

module_front(thermzone, NULL, tz_update, tz_poll_after, tz_lower_trip, tz_set_fan_limit, tz_boost,
	     tz_resume);

MODULE_DESCRIPTION("A thermal zone with a fan");
MODULE_LICENSE("GPL");
