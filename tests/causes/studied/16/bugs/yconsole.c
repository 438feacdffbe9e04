// SPDX-License-Identifier: GPL-2.0
/* Text consoles in memory, with loadable fonts and a blinking cursor. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/timer.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define YCON_CONSOLES	6
#define YCON_GLYPHS	256
#define YCON_MAX_GLYPHS	512
#define YCON_BLANK	0x0720
#define YCON_BLINK	msecs_to_jiffies(80)

enum { YCON_SWITCH = 100, YCON_RESIZE, YCON_MOVE, YCON_ERASE, YCON_FONT, YCON_CURSOR };

struct ycon {
	u16 *screen;
	u16 *pos;
	unsigned int cols, rows;
	unsigned int x, y;
	unsigned int glyphs;
	u16 attr;
	u8 tabs[64];
	u16 unimap[YCON_GLYPHS];
};

static DEFINE_MUTEX(ycon_mutex);
static DEFINE_SPINLOCK(ycon_lock);
static struct kmem_cache *ycon_cache;
static struct ycon *ycon_all[YCON_CONSOLES];
static struct ycon *ycon_front;

static void ycon_blink(struct timer_list *timer)
{
	spin_lock(&ycon_lock);
	*ycon_front->pos ^= 0x7700;
	spin_unlock(&ycon_lock);
	mod_timer(timer, jiffies + YCON_BLINK);
}

static DEFINE_TIMER(ycon_blink_timer, ycon_blink);

static void ycon_goto(struct ycon *con, unsigned int x, unsigned int y)
{
	con->x = min(x, con->cols - 1);
	con->y = min(y, con->rows - 1);
	con->pos = con->screen + con->y * con->cols + con->x;
}

static void ycon_load_map(struct ycon *con, u16 first)
{
	for (unsigned int i = 0; i < con->glyphs; i++)
		con->unimap[i] = first + i;
}

static struct ycon *ycon_create(void)
{
	struct ycon *con = kmem_cache_zalloc(ycon_cache, GFP_KERNEL);

	if (!con)
		return NULL;
	con->cols = 80;
	con->rows = 25;
	con->screen = vzalloc(array3_size(con->cols, con->rows, sizeof(u16)));
	if (!con->screen) {
		kmem_cache_free(ycon_cache, con);
		return NULL;
	}
	con->attr = 0x0700;
	con->glyphs = YCON_GLYPHS;
	ycon_load_map(con, 0);
	ycon_goto(con, 0, 0);
	return con;
}

static long ycon_switch(struct ycon *con, unsigned long arg)
{
	if (arg >= YCON_CONSOLES)
		return -ENXIO;
	if (!ycon_all[arg])
		ycon_all[arg] = ycon_create();
	if (!ycon_all[arg])
		return -ENOMEM;
	guard(spinlock_bh)(&ycon_lock);
	ycon_front = ycon_all[arg];
	return 0;
}

static long ycon_resize(struct ycon *con, unsigned long arg)
{
	unsigned int cols = arg & 0xff, rows = (arg >> 8) & 0xff;
	u16 *screen, *old = con->screen;

	if (!cols || !rows)
		return -EINVAL;
	screen = vzalloc(array3_size(cols, rows, sizeof(u16)));
	if (!screen)
		return -ENOMEM;
	spin_lock_bh(&ycon_lock);
	for (unsigned int y = 0; y < min(rows, con->rows); y++)
		memcpy(screen + y * cols, old + y * con->cols, min(cols, con->cols) * sizeof(u16));
	con->screen = screen;
	con->cols = cols;
	con->rows = rows;
	if (con->x >= cols || con->y >= rows)
		ycon_goto(con, con->x, con->y);
	spin_unlock_bh(&ycon_lock);
	vfree(old);
	return 0;
}

static long ycon_move(struct ycon *con, unsigned long arg)
{
	guard(spinlock_bh)(&ycon_lock);
	ycon_goto(con, arg & 0xff, (arg >> 8) & 0xff);
	return 0;
}

static long ycon_erase(struct ycon *con, unsigned long arg)
{
	u8 top = arg, count = arg >> 8;
	u8 bottom = top + count;
	u16 *cell = con->screen + top * con->cols;

	if (top >= con->rows || bottom > con->rows)
		return -EINVAL;
	guard(spinlock_bh)(&ycon_lock);
	while (count--) {
		for (unsigned int x = 0; x < con->cols; x++)
			*cell++ = YCON_BLANK;
	}
	return 0;
}

static long ycon_set_font(struct ycon *con, unsigned long arg)
{
	unsigned int glyphs = arg & 0xffff;

	if (glyphs < 128 || glyphs > YCON_MAX_GLYPHS)
		return -EINVAL;
	con->glyphs = glyphs;
	ycon_load_map(con, arg >> 16);
	return 0;
}

static long ycon_set_cursor(struct ycon *con, unsigned long arg)
{
	if (arg)
		mod_timer(&ycon_blink_timer, jiffies + YCON_BLINK);
	else
		timer_delete_sync(&ycon_blink_timer);
	return 0;
}

static long (*const ycon_commands[])(struct ycon *, unsigned long) = {
	ycon_switch, ycon_resize, ycon_move, ycon_erase, ycon_set_font, ycon_set_cursor,
};

static long ycon_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < YCON_SWITCH || cmd > YCON_CURSOR)
		return -ENOTTY;
	guard(mutex)(&ycon_mutex);
	return ycon_commands[cmd - YCON_SWITCH](ycon_front, arg);
}

static void ycon_putc(struct ycon *con, u8 c)
{
	*con->pos = con->attr | (con->unimap[c] & 0xff);
	if (con->x + 1 < con->cols)
		ycon_goto(con, con->x + 1, con->y);
	else
		ycon_goto(con, 0, (con->y + 1) % con->rows);
}

static ssize_t ycon_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	u8 text[128];

	len = min(len, sizeof(text));
	if (copy_from_user(text, buf, len))
		return -EFAULT;
	guard(mutex)(&ycon_mutex);
	guard(spinlock_bh)(&ycon_lock);
	for (size_t i = 0; i < len; i++)
		ycon_putc(ycon_front, text[i]);
	return len;
}

static const struct file_operations ycon_fops = {
	.owner = THIS_MODULE,
	.write = ycon_write,
	.unlocked_ioctl = ycon_ioctl,
};

static struct miscdevice ycon_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "yconsole",
	.fops = &ycon_fops,
};

static int __init ycon_init(void)
{
	int err;

	ycon_cache = KMEM_CACHE(ycon, 0);
	if (!ycon_cache)
		return -ENOMEM;
	err = ycon_switch(NULL, 0);
	if (err)
		goto destroy_cache;
	err = misc_register(&ycon_device);
	if (!err)
		return 0;
	vfree(ycon_front->screen);
	kmem_cache_free(ycon_cache, ycon_front);
destroy_cache:
	kmem_cache_destroy(ycon_cache);
	return err;
}
module_init(ycon_init);

MODULE_DESCRIPTION("Text consoles in memory");
MODULE_LICENSE("GPL");
