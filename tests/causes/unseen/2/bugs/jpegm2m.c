// SPDX-License-Identifier: GPL-2.0
/* Memory-to-memory picture decoder. */
#include "miscnode.h"

#define JPEGM2M_BUFS	4
#define JPEGM2M_LINE	1920

enum { JPEGM2M_QBUF = MISCNODE_FIRST, JPEGM2M_RUN, JPEGM2M_STREAMOFF, JPEGM2M_S_FMT,
	JPEGM2M_FREE_LINE };

struct jpegm2m_fmt {
	unsigned int depth, align;
};

struct jpegm2m_buf {
	struct list_head node;
	unsigned int used, decoded;
	bool queued;
};

static const struct jpegm2m_fmt jpegm2m_formats[] = { { 12, 16 }, { 16, 8 } };
static struct jpegm2m_ctx {
	u8 counts[16];
	u8 symbols[256];
	const struct jpegm2m_fmt *fmt;
	u8 quant[2][64];
	u8 *line;
	unsigned int errors;
	struct jpegm2m_buf bufs[JPEGM2M_BUFS];
} jpegm2m_ctx = { .fmt = jpegm2m_formats };

static LIST_HEAD(jpegm2m_ready);
static DEFINE_MUTEX(jpegm2m_lock);
static struct miscnode_log jpegm2m_segments;

static void jpegm2m_device_run(struct work_struct *work)
{
	struct jpegm2m_ctx *ctx = &jpegm2m_ctx;
	struct jpegm2m_buf *buf;

	guard(mutex)(&jpegm2m_lock);
	buf = list_first_entry_or_null(&jpegm2m_ready, struct jpegm2m_buf, node);
	if (!buf)
		return;
	list_del(&buf->node);
	if (buf->used < ctx->fmt->align) {
		ctx->errors++;
		return;
	}
	buf->decoded = buf->used * ctx->fmt->depth;
	if (ctx->line)
		memcpy(ctx->line, ctx->symbols, sizeof(ctx->symbols));
	buf->queued = false;
}

static DECLARE_WORK(jpegm2m_job, jpegm2m_device_run);

static long jpegm2m_qbuf(unsigned long arg)
{
	struct jpegm2m_buf *buf = &jpegm2m_ctx.bufs[arg % JPEGM2M_BUFS];

	if (buf->queued)
		return -EBUSY;
	buf->used = arg >> 8;
	buf->queued = true;
	list_add_tail(&buf->node, &jpegm2m_ready);
	return 0;
}

static long jpegm2m_run(unsigned long arg)
{
	schedule_work(&jpegm2m_job);
	return 0;
}

static long jpegm2m_streamoff(unsigned long arg)
{
	for (int i = 0; i < JPEGM2M_BUFS; i++) {
		struct jpegm2m_buf *buf = &jpegm2m_ctx.bufs[i];

		if (buf->queued)
			list_del(&buf->node);
		buf->queued = false;
	}
	return 0;
}

static long jpegm2m_s_fmt(unsigned long index)
{
	struct jpegm2m_ctx *ctx = &jpegm2m_ctx;

	kfree(ctx->line);
	if (index >= ARRAY_SIZE(jpegm2m_formats))
		return -EINVAL;
	ctx->fmt = &jpegm2m_formats[index];
	ctx->line = kzalloc(JPEGM2M_LINE, GFP_KERNEL);
	return ctx->line ? 0 : -ENOMEM;
}

static long jpegm2m_free_line(unsigned long arg)
{
	kfree(jpegm2m_ctx.line);
	jpegm2m_ctx.line = NULL;
	return 0;
}

static long jpegm2m_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	static const miscnode_fn handlers[] = { jpegm2m_qbuf, jpegm2m_run, jpegm2m_streamoff,
						jpegm2m_s_fmt, jpegm2m_free_line };

	if (cmd < JPEGM2M_QBUF || cmd > JPEGM2M_FREE_LINE)
		return -ENOTTY;
	guard(mutex)(&jpegm2m_lock);
	return handlers[cmd - JPEGM2M_QBUF](arg);
}

static int jpegm2m_parse_dht(struct jpegm2m_ctx *ctx, const u8 *data, size_t len)
{
	unsigned int total = 0;

	if (len < sizeof(ctx->counts))
		return -EINVAL;
	for (int i = 0; i < sizeof(ctx->counts); i++) {
		ctx->counts[i] = *data++ & 0x1f;
		total += ctx->counts[i];
	}
	if (total > len - sizeof(ctx->counts))
		return -EINVAL;
	memcpy(ctx->symbols, data, total);
	return 0;
}

static ssize_t jpegm2m_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	int err = -EINVAL;
	u8 *data, marker;

	if (!len || len > PAGE_SIZE || get_user(marker, buf))
		return -EINVAL;
	if (marker != 'H' && marker != 'Q')
		return miscnode_keep(&jpegm2m_segments, buf, len);
	data = memdup_user(buf, len);
	if (IS_ERR(data))
		return PTR_ERR(data);
	guard(mutex)(&jpegm2m_lock);
	if (marker == 'H') {
		err = jpegm2m_parse_dht(&jpegm2m_ctx, data + 1, len - 1);
	} else if (len - 1 <= sizeof(jpegm2m_ctx.quant)) {
		memcpy(jpegm2m_ctx.quant, data + 1, len - 1);
		err = 0;
	}
	kfree(data);
	return err ?: len;
}

MISCNODE_DEVICE(jpegm2m, jpegm2m_write);

MODULE_DESCRIPTION("Memory-to-memory picture decoder");
MODULE_LICENSE("GPL");
