// SPDX-License-Identifier: GPL-2.0
/* The sequencer of an FM synthesizer. */
#include <linux/timer.h>
#include "cmdnode.h"

#define YMF_VOICES	4
#define YMF_CHANNELS	16

struct ymf_voice {
	u32 pitch, level;
	bool sounding;
};

struct ymf_channel {
	unsigned int voice;
	bool keyed;
};

static DEFINE_SPINLOCK(ymf_lock);
static struct ymf_voice *ymf_voices;
static struct ymf_channel ymf_channels[YMF_CHANNELS];
static bool ymf_playing;

static void ymf_envelope_tick(struct timer_list *timer)
{
	guard(spinlock)(&ymf_lock);
	for (int i = 0; i < YMF_VOICES; i++)
		ymf_voices[i].level -= ymf_voices[i].level / 8;
	mod_timer(timer, jiffies + msecs_to_jiffies(80));
}

static DEFINE_TIMER(ymf_envelope, ymf_envelope_tick);

static int ymf_claim_voice(void)
{
	for (int i = 0; i < YMF_VOICES; i++) {
		if (!ymf_voices[i].sounding) {
			ymf_voices[i] = (struct ymf_voice){ .level = 127, .sounding = true };
			return i;
		}
	}
	return -EBUSY;
}

static long ymf_note_on(unsigned long number)
{
	struct ymf_channel *channel = &ymf_channels[number % YMF_CHANNELS];

	guard(spinlock_bh)(&ymf_lock);
	if (!channel->keyed)
		channel->voice = ymf_claim_voice();
	channel->keyed = true;
	return 0;
}

static long ymf_note_off(unsigned long number)
{
	struct ymf_channel *channel = &ymf_channels[number % YMF_CHANNELS];

	guard(spinlock_bh)(&ymf_lock);
	if (channel->keyed)
		ymf_voices[channel->voice].sounding = false;
	channel->keyed = false;
	return 0;
}

static long ymf_bend(unsigned long amount)
{
	guard(spinlock_bh)(&ymf_lock);
	for (int i = 0; i < YMF_CHANNELS; i++) {
		if (ymf_channels[i].keyed)
			ymf_voices[ymf_channels[i].voice].pitch += amount;
	}
	return 0;
}

static long ymf_play(unsigned long unused)
{
	WRITE_ONCE(ymf_playing, true);
	mod_timer(&ymf_envelope, jiffies + msecs_to_jiffies(80));
	return 0;
}

/* Notes that are held go on fading. */
static long ymf_pause(unsigned long unused)
{
	WRITE_ONCE(ymf_playing, false);
	return 0;
}

DEFINE_CMDNODE(ymfseq, ymf_note_on, ymf_note_off, ymf_bend, ymf_play, ymf_pause);

static int __init ymf_init(void)
{
	int err;

	ymf_voices = kcalloc(YMF_VOICES, sizeof(*ymf_voices), GFP_KERNEL);
	if (!ymf_voices)
		return -ENOMEM;
	err = misc_register(&ymfseq_misc);
	if (err)
		kfree(ymf_voices);
	return err;
}
module_init(ymf_init);

static void __exit ymf_exit(void)
{
	misc_deregister(&ymfseq_misc);
	if (ymf_playing)
		timer_shutdown_sync(&ymf_envelope);
	for (int i = 0; i < CMDNODE_BACKLOG; i++)
		kfree(ymfseq_backlog.data[i]);
	kfree(ymf_voices);
}
module_exit(ymf_exit);
MODULE_DESCRIPTION("FM synthesizer sequencer");
MODULE_LICENSE("GPL");
