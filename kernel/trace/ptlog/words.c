// SPDX-License-Identifier: GPL-2.0
/*
 * Variables that all CPUs share, and that are sure to change between the end of a trace and
 * the dump: the clocks run on, and the oops goes into the kernel's log.
 */
#include <linux/console.h>
#include <linux/init.h>
#include <linux/jiffies.h>
#include <linux/uaccess.h>

#include "../../printk/internal.h"
#include "../../printk/printk_ringbuffer.h"
#include "internal.h"

#define MAX_CONSOLES	8

static const u64 *timekeeper __ro_after_init;
static size_t timekeeper_words __ro_after_init;

void __init ptlog_timekeeper(const void *start, size_t size)
{
	timekeeper = start;
	timekeeper_words = size / sizeof(*timekeeper);
}

/* No lock can be taken here, and the pointer that led to @address may be what is broken. */
static void save_word(struct ptlog_words *to, const void *address)
{
	struct ptlog_word *word = &to->words[to->count];

	if (to->count < ARRAY_SIZE(to->words) && !get_kernel_nofault(word->value, (u64 *)address)) {
		word->address = (unsigned long)address;
		to->count++;
	}
}

static void save_log(struct ptlog_words *to)
{
	struct hlist_node *node = READ_ONCE(console_list.first);
	unsigned int i;

	save_word(to, &prb->desc_ring.head_id);
	save_word(to, &prb->desc_ring.tail_id);
	save_word(to, &prb->desc_ring.last_finalized_seq);
	save_word(to, &prb->text_data_ring.head_lpos);
	save_word(to, &prb->text_data_ring.tail_lpos);
	for (i = 0; node && i < MAX_CONSOLES; i++) {
		save_word(to, &hlist_entry(node, struct console, node)->seq);
		if (get_kernel_nofault(node, &node->next))
			break;
	}
}

/* Safe in any context. A read may take a page fault, which changes CR2 on x86. */
void ptlog_words_save(struct ptlog_words *to)
{
	size_t i;

	to->count = 0;
	save_word(to, &jiffies_64);
	save_log(to);
	for (i = 0; i < timekeeper_words; i++)
		save_word(to, &timekeeper[i]);
}
