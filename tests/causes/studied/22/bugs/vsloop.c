// SPDX-License-Identifier: GPL-2.0
/* A transport that hands each packet back to its sender. */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include "vsmux.h"

static struct vsm_buffer *vsl_alloc_buffer(unsigned long size)
{
	struct vsm_buffer *buffer;

	if (size < 128 || size > SZ_256K)
		return ERR_PTR(-EINVAL);
	buffer = kzalloc(struct_size(buffer, data, size), GFP_KERNEL);
	if (!buffer)
		return ERR_PTR(-ENOMEM);
	buffer->size = size;
	return buffer;
}

static int vsl_set_buffer(struct vsm_sock *sk, unsigned long size)
{
	if (sk->rx && sk->rx->used)
		return -EBUSY;
	kfree(sk->rx);
	sk->rx = vsl_alloc_buffer(size);
	return PTR_ERR_OR_ZERO(sk->rx);
}

static int vsl_send(struct vsm_sock *sk, const u8 *data, size_t len)
{
	struct vsm_buffer *rx = sk->rx;

	if (!rx || len > rx->size - rx->used)
		return -ENOBUFS;
	memcpy(rx->data + rx->used, data, len);
	rx->used += len;
	return 0;
}

static const struct vsm_transport vsl_transport = {
	.owner = THIS_MODULE,
	.features = VSM_STREAM | VSM_DGRAM,
	.set_buffer = vsl_set_buffer,
	.send = vsl_send,
};

static int __init vsl_init(void)
{
	return vsm_register_transport(&vsl_transport);
}
module_init(vsl_init);

static void __exit vsl_exit(void)
{
	vsm_unregister_transport(&vsl_transport);
}
module_exit(vsl_exit);
MODULE_DESCRIPTION("Loopback transport for guest sockets");
MODULE_LICENSE("GPL");
