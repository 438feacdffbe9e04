// SPDX-License-Identifier: GPL-2.0
/* Isochronous reception and address handlers of a FireWire card. */
#include <linux/rcupdate.h>
#include <linux/timer.h>
#include <linux/vmalloc.h>
#include "ctldev.h"

#define FWISO_PACKETS		16
#define FWISO_PAYLOAD		(PAGE_SIZE / FWISO_PACKETS)
#define FWISO_HEADER_SPACE	(4 * PAGE_SIZE)

enum fwiso_state { FWISO_STOPPED, FWISO_RUNNING, FWISO_PAUSED };

struct fwiso_descriptor {
	u32 *payload;
	u16 quadlets, status;
};

struct fwiso_context {
	enum fwiso_state state;
	struct fwiso_descriptor *program;
	void *buffer;
	u32 *headers;
	u32 cycle;
	struct timer_list timer;
};

struct fwiso_region {
	u64 length, accesses;
	int (*access)(struct fwiso_region *region, u32 quadlet);
	u32 value;
};

struct fwiso_handler {
	u64 offset;
	struct fwiso_region *region;
	struct rcu_head rcu;
	unsigned int generation;
};

static DEFINE_MUTEX(fwiso_mutex);
static struct fwiso_context fwiso_contexts[CTLDEV_IDS];
static struct fwiso_handler __rcu *fwiso_handlers[CTLDEV_IDS];

static void fwiso_cycle(struct timer_list *timer)
{
	struct fwiso_context *ctx = from_timer(ctx, timer, timer);
	struct fwiso_descriptor *d;
	unsigned int i;

	for (d = ctx->program; d < ctx->program + FWISO_PACKETS; d++) {
		for (i = 0; i < d->quadlets; i++)
			d->payload[i] = 0x40000000 | (ctx->cycle << 8 & 0xffff00) | i;
		d->status = ctx->cycle++;
	}
	mod_timer(timer, jiffies + 2);
}

static int fwiso_create(unsigned int id, unsigned long unused)
{
	struct fwiso_context *ctx = &fwiso_contexts[id];

	if (ctx->program)
		return -EBUSY;
	ctx->program = (void *)get_zeroed_page(GFP_KERNEL);
	if (!ctx->program)
		return -ENOMEM;
	timer_setup(&ctx->timer, fwiso_cycle, 0);
	return 0;
}

static int fwiso_set_buffer(unsigned int id, unsigned long unused)
{
	struct fwiso_context *ctx = &fwiso_contexts[id];
	void *buffer;

	if (!ctx->program || ctx->state == FWISO_RUNNING)
		return -EBUSY;
	buffer = (void *)get_zeroed_page(GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	free_page((unsigned long)ctx->buffer);
	ctx->buffer = buffer;
	return 0;
}

static int fwiso_start(unsigned int id, unsigned long unused)
{
	struct fwiso_context *ctx = &fwiso_contexts[id];
	unsigned int i;

	if (!ctx->buffer)
		return -ENOBUFS;
	for (i = 0; ctx->state == FWISO_STOPPED && i < FWISO_PACKETS; i++) {
		ctx->program[i].payload = ctx->buffer + i * FWISO_PAYLOAD;
		ctx->program[i].quadlets = FWISO_PAYLOAD / sizeof(u32);
	}
	ctx->state = FWISO_RUNNING;
	mod_timer(&ctx->timer, jiffies + 2);
	return 0;
}

static int fwiso_stop(unsigned int id, unsigned long pause)
{
	struct fwiso_context *ctx = &fwiso_contexts[id];

	if (ctx->state != FWISO_RUNNING)
		return -EINVAL;
	timer_delete_sync(&ctx->timer);
	ctx->state = pause ? FWISO_PAUSED : FWISO_STOPPED;
	return 0;
}

static int fwiso_stamp_headers(unsigned int id, unsigned long packets)
{
	struct fwiso_context *ctx = &fwiso_contexts[id];
	u16 size = packets * 2 * sizeof(u32);
	unsigned long i;

	if (size > FWISO_HEADER_SPACE)
		return -E2BIG;
	if (!ctx->headers)
		ctx->headers = vzalloc(FWISO_HEADER_SPACE);
	if (!ctx->headers)
		return -ENOMEM;
	for (i = 0; i < packets; i++) {
		ctx->headers[2 * i] = FWISO_PAYLOAD << 16 | id << 8 | 0xa0;
		ctx->headers[2 * i + 1] = (ctx->cycle + i) % 8000;
	}
	return 0;
}

static int fwiso_register_access(struct fwiso_region *region, u32 quadlet)
{
	region->accesses++;
	region->value = quadlet;
	return 0;
}

static void fwiso_handler_free(struct rcu_head *rcu)
{
	struct fwiso_handler *handler = container_of(rcu, struct fwiso_handler, rcu);

	kfree(handler->region);
	kfree(handler);
}

static void fwiso_publish(unsigned int id, struct fwiso_handler *handler)
{
	struct fwiso_handler *old;

	old = rcu_replace_pointer(fwiso_handlers[id], handler, lockdep_is_held(&fwiso_mutex));
	if (old)
		call_rcu(&old->rcu, fwiso_handler_free);
}

static int fwiso_add_handler(unsigned int id, unsigned long offset)
{
	struct fwiso_handler *handler = kzalloc(sizeof(*handler), GFP_KERNEL);
	struct fwiso_region *region = kzalloc(sizeof(*region), GFP_KERNEL);

	if (!handler || !region) {
		kfree(handler);
		kfree(region);
		return -ENOMEM;
	}
	region->length = 0x100;
	region->access = fwiso_register_access;
	handler->offset = offset;
	handler->region = region;
	fwiso_publish(id, handler);
	return 0;
}

static int fwiso_move_handler(unsigned int id, unsigned long offset)
{
	struct fwiso_handler *handler;

	handler = rcu_dereference_protected(fwiso_handlers[id], lockdep_is_held(&fwiso_mutex));
	if (!handler)
		return -ENOENT;
	handler = kmemdup(handler, sizeof(*handler), GFP_KERNEL);
	if (!handler)
		return -ENOMEM;
	handler->offset = offset;
	handler->generation++;
	fwiso_publish(id, handler);
	return 0;
}

static int fwiso_request(unsigned int quadlet, unsigned long offset)
{
	struct fwiso_handler *handler;
	unsigned int id;

	guard(rcu)();
	for (id = 0; id < CTLDEV_IDS; id++) {
		handler = rcu_dereference(fwiso_handlers[id]);
		if (handler && handler->offset == offset)
			return handler->region->access(handler->region, quadlet);
	}
	return -ENXIO;
}

static const ctldev_op fwiso_ops[] = {
	fwiso_create, fwiso_set_buffer, fwiso_start, fwiso_stop, fwiso_stamp_headers,
	fwiso_add_handler, fwiso_move_handler, fwiso_request,
};

DEFINE_CTLDEV(fwiso, &fwiso_mutex);

static int __init fwiso_init(void)
{
	return misc_register(&fwiso_misc);
}
module_init(fwiso_init);

MODULE_DESCRIPTION("Isochronous reception and address handlers of a FireWire card");
MODULE_LICENSE("GPL");
