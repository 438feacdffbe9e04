// SPDX-License-Identifier: GPL-2.0
/* A text console with a font, a scrolling region and a blinking cursor. */
#include <linux/timer.h>
#include <linux/vmalloc.h>
#include "miscfront.h"

#define FBT_GLYPHS	128
#define FBT_MAX_HEIGHT	32
#define FBT_REVERSE	0x7700
#define FBT_BLINK	msecs_to_jiffies(16)

struct fbt_font {
	unsigned int height;
	u8 bitmaps[];
};

static struct fbt_console {
	/* Guards all below. The timer is stopped while @cells changes. */
	struct mutex mutex;
	u16 *cells, *cursor;
	unsigned int cols, rows, x, y, top, bottom;
	struct fbt_font *font;
	unsigned long pixels;
	bool cursor_on;
	struct timer_list blink;
} fbt_con;

static void fbt_blink(struct timer_list *timer)
{
	struct fbt_console *con = from_timer(con, timer, blink);

	*con->cursor ^= FBT_REVERSE;
	mod_timer(timer, jiffies + FBT_BLINK);
}

static void fbt_place_cursor(struct fbt_console *con, unsigned int x, unsigned int y)
{
	con->x = min(x, con->cols - 1);
	con->y = min(y, con->rows - 1);
	con->cursor = con->cells + con->y * con->cols + con->x;
}

static void fbt_scroll(struct fbt_console *con)
{
	unsigned int bytes = (con->bottom - con->top - 1) * con->cols * sizeof(u16);
	u16 *first = con->cells + con->top * con->cols;

	memmove(first, first + con->cols, bytes);
	memset16(con->cells + (con->bottom - 1) * con->cols, ' ', con->cols);
}

static void fbt_putc(struct fbt_console *con, u8 c)
{
	const u8 *glyph = con->font->bitmaps + c % FBT_GLYPHS * con->font->height;

	for (unsigned int line = 0; line < con->font->height; line++)
		con->pixels += hweight8(glyph[line]);
	con->cells[con->y * con->cols + con->x] = 0x700 | c;
	if (++con->x < con->cols)
		return;
	con->x = 0;
	if (con->y + 1 == con->bottom)
		fbt_scroll(con);
	else if (con->y + 1 < con->rows)
		con->y++;
}

static long fbt_resize(unsigned long arg)
{
	unsigned int cols = ARG_BYTE(arg, 0), rows = ARG_BYTE(arg, 1);
	struct fbt_console *con = &fbt_con;
	u16 *cells;

	if (!cols || !rows)
		return -EINVAL;
	cells = vzalloc(array3_size(cols, rows, sizeof(*cells)));
	if (!cells)
		return -ENOMEM;
	guard(mutex)(&con->mutex);
	timer_delete_sync(&con->blink);
	for (unsigned int y = 0; y < min(rows, con->rows); y++)
		memcpy(cells + y * cols, con->cells + y * con->cols,
		       min(cols, con->cols) * sizeof(*cells));
	vfree(con->cells);
	con->cells = cells;
	con->cols = cols;
	con->rows = rows;
	con->top = 0;
	con->bottom = rows;
	if (con->x >= cols || con->y >= rows || !con->cursor)
		fbt_place_cursor(con, con->x, con->y);
	if (con->cursor_on)
		mod_timer(&con->blink, jiffies + FBT_BLINK);
	return 0;
}

static long fbt_set_font(unsigned long height)
{
	struct fbt_console *con = &fbt_con;
	struct fbt_font *font;

	guard(mutex)(&con->mutex);
	kfree(con->font);
	con->font = NULL;
	if (!height || height > FBT_MAX_HEIGHT)
		return -EINVAL;
	font = kmalloc(struct_size(font, bitmaps, FBT_GLYPHS * height), GFP_KERNEL);
	if (!font)
		return -ENOMEM;
	font->height = height;
	memset(font->bitmaps, 0x3c, FBT_GLYPHS * height);
	con->font = font;
	return 0;
}

static long fbt_set_region(unsigned long arg)
{
	unsigned int top = ARG_BYTE(arg, 0), bottom = ARG_BYTE(arg, 1);

	guard(mutex)(&fbt_con.mutex);
	if (top >= fbt_con.rows || !bottom || bottom > fbt_con.rows)
		return -EINVAL;
	fbt_con.top = top;
	fbt_con.bottom = bottom;
	return 0;
}

static long fbt_goto(unsigned long arg)
{
	guard(mutex)(&fbt_con.mutex);
	fbt_place_cursor(&fbt_con, ARG_BYTE(arg, 0), ARG_BYTE(arg, 1));
	return 0;
}

static long fbt_show_cursor(unsigned long on)
{
	guard(mutex)(&fbt_con.mutex);
	fbt_con.cursor_on = on;
	if (on)
		mod_timer(&fbt_con.blink, jiffies + FBT_BLINK);
	else
		timer_delete_sync(&fbt_con.blink);
	return 0;
}

static ssize_t fbt_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	u8 text[128];

	len = min(len, sizeof(text));
	if (copy_from_user(text, buf, len))
		return -EFAULT;
	guard(mutex)(&fbt_con.mutex);
	for (size_t i = 0; i < len; i++)
		fbt_putc(&fbt_con, text[i]);
	fbt_place_cursor(&fbt_con, fbt_con.x, fbt_con.y);
	return len;
}

static const ioctl_handler_t fbt_ioctls[] = {
	fbt_resize, fbt_set_font, fbt_set_region, fbt_goto, fbt_show_cursor,
};

DEFINE_MISC_FRONT(fbt);

static int __init fbt_init(void)
{
	int err;

	mutex_init(&fbt_con.mutex);
	timer_setup(&fbt_con.blink, fbt_blink, 0);
	err = fbt_resize(25 << 8 | 80) ?: fbt_set_font(16) ?: misc_register(&fbt_misc);
	if (err) {
		kfree(fbt_con.font);
		vfree(fbt_con.cells);
	}
	return err;
}
module_init(fbt_init);

MODULE_DESCRIPTION("Text console on a frame buffer");
MODULE_LICENSE("GPL");
