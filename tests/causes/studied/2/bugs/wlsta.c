// SPDX-License-Identifier: GPL-2.0
/* A wireless access point with stations and keys. */
#include "chardev.h"

enum { WL_JOIN = FIRST_IOCTL, WL_LEAVE, WL_SEND, WL_RATE, WL_SCAN, WL_TUNE, WL_NOISE, WL_BEACON };

struct wl_cipher {
	unsigned int overhead;
};

struct wl_key {
	const struct wl_cipher *cipher;
	u64 sequence;
	u8 material[32];
};

struct wl_station {
	struct wl_key *key;
	const u16 *rate;
	struct rcu_head rcu;
};

struct wl_channel {
	int noise;
	u8 survey[252];
};

static const struct wl_cipher ccmp = { 16 };
static const u16 rates[] = { 10, 20, 55, 110, 240, 540 };
static struct wl_station __rcu *stations[8];
static struct wl_key *group_key;
static struct wl_channel *channels, *tuned;
static unsigned int nr_channels;
static DEFINE_MUTEX(wl_lock);

static struct wl_station *wlsta_at(unsigned long aid)
{
	return rcu_dereference_protected(stations[aid % 8], lockdep_is_held(&wl_lock));
}

static noinline struct wl_key *wlsta_new_key(void)
{
	struct wl_key *key = kzalloc(sizeof(*key), GFP_KERNEL | __GFP_NOFAIL);

	key->cipher = &ccmp;
	return key;
}

/* Stations from 4 on are guests, which have no key of their own. */
static noinline long wlsta_join(unsigned long aid)
{
	struct wl_station *station;

	if (wlsta_at(aid))
		return -EEXIST;
	station = kzalloc(sizeof(*station), GFP_KERNEL);
	if (!station)
		return -ENOMEM;
	if (!group_key)
		group_key = wlsta_new_key();
	station->key = aid < 4 ? wlsta_new_key() : group_key;
	station->rate = rates;
	rcu_assign_pointer(stations[aid % 8], station);
	return 0;
}

static void wlsta_reclaim(struct rcu_head *rcu)
{
	struct wl_station *station = container_of(rcu, struct wl_station, rcu);

	kfree_sensitive(station->key);
	kfree(station);
}

static noinline long wlsta_leave(struct wl_station *station, unsigned long aid)
{
	RCU_INIT_POINTER(stations[aid % 8], NULL);
	call_rcu(&station->rcu, wlsta_reclaim);
	return 0;
}

static noinline long wlsta_encrypt(struct wl_key *key, unsigned int size)
{
	key->sequence++;
	return size + key->cipher->overhead;
}

static noinline long wlsta_send(struct wl_station *station)
{
	return wlsta_encrypt(station->key, 1500) * 80 / *station->rate;
}

static noinline const u16 *wlsta_find_rate(unsigned long wanted)
{
	for (int i = 0; i < ARRAY_SIZE(rates); i++) {
		if (rates[i] == wanted)
			return &rates[i];
	}
	return ERR_PTR(-ENOENT);
}

static noinline long wlsta_set_rate(struct wl_station *station, unsigned long wanted)
{
	const u16 *rate = wlsta_find_rate(wanted);

	if (!rate)
		return -EINVAL;
	station->rate = rate;
	return 0;
}

static noinline long wlsta_scan(unsigned long count)
{
	struct wl_channel *more;

	if (count > 256)
		return -EINVAL;
	if (count > nr_channels) {
		more = vzalloc(array_size(count, sizeof(*more)));
		if (!more)
			return -ENOMEM;
		vfree(channels);
		channels = more;
		nr_channels = count;
	}
	for (int i = 0; i < count; i++)
		channels[i].noise = 90 + i % 7;
	return 0;
}

static noinline long wlsta_tune(unsigned long index)
{
	if (index >= nr_channels)
		return -EINVAL;
	tuned = &channels[index];
	return 0;
}

static noinline long wlsta_noise(void)
{
	return tuned ? tuned->noise : -ENODATA;
}

static long wlsta_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct wl_station *station;

	guard(mutex)(&wl_lock);
	station = wlsta_at(arg);
	switch (cmd) {
	case WL_JOIN:
		return wlsta_join(arg);
	case WL_LEAVE:
		return station ? wlsta_leave(station, arg) : -ENOENT;
	case WL_SEND:
		return station ? wlsta_send(station) : -ENOENT;
	case WL_RATE:
		return station ? wlsta_set_rate(station, arg >> 8) : -ENOENT;
	case WL_SCAN:
		return wlsta_scan(arg);
	case WL_TUNE:
		return wlsta_tune(arg);
	case WL_NOISE:
		return wlsta_noise();
	case WL_BEACON:
		return group_key ? wlsta_encrypt(group_key, 200) : -ENOKEY;
	}
	return -ENOTTY;
}

DEFINE_CHARDEV(wlsta, .unlocked_ioctl = wlsta_ioctl);
module_misc_device(wlsta);

MODULE_DESCRIPTION("A wireless access point with stations and keys");
MODULE_LICENSE("GPL");
