// SPDX-License-Identifier: GPL-2.0
/* A mass storage gadget whose one unit is backed by a file. */
#include <linux/file.h>
#include <linux/rwsem.h>
#include "node.h"

#define MS_BLOCK	64
#define MS_BLOCKS	128
#define MS_PAGE		400

static struct ms_lun {
	struct rw_semaphore filesem;
	struct file *backing;
	u8 *vpd;
	bool read_only;
	unsigned int sense;
	atomic_t reads, writes;
} ms_lun;

static void ms_close_backing(struct ms_lun *lun)
{
	if (lun->backing)
		fput(lun->backing);
	lun->backing = NULL;
}

static long ms_insert(struct file *file, unsigned long arg)
{
	char *path = strndup_user((char __user *)arg, 128);
	struct ms_lun *lun = &ms_lun;
	int err = 0;

	if (IS_ERR(path))
		return PTR_ERR(path);
	down_write(&lun->filesem);
	ms_close_backing(lun);
	lun->backing = filp_open(path, O_RDWR | O_CREAT | O_LARGEFILE, 0600);
	if (IS_ERR(lun->backing)) {
		err = PTR_ERR(lun->backing);
		lun->sense = 0x3a;
	}
	up_write(&lun->filesem);
	kfree(path);
	return err;
}

static long ms_eject(struct file *file, unsigned long unused)
{
	struct ms_lun *lun = &ms_lun;

	down_write(&lun->filesem);
	ms_close_backing(lun);
	kfree(lun->vpd);
	lun->vpd = NULL;
	lun->sense = 0x28;
	up_write(&lun->filesem);
	return 0;
}

static long ms_set_serial(struct file *file, unsigned long arg)
{
	struct ms_lun *lun = &ms_lun;
	long len;
	u8 *page;

	guard(rwsem_write)(&lun->filesem);
	kfree(lun->vpd);
	page = kzalloc(MS_PAGE, GFP_KERNEL);
	lun->vpd = page;
	if (!page)
		return -ENOMEM;
	len = strncpy_from_user(page + 4, (char __user *)arg, 32);
	if (len <= 0) {
		kfree(page);
		return len ?: -EINVAL;
	}
	page[1] = 0x80;
	page[3] = len;
	return 0;
}

static long ms_protect(struct file *file, unsigned long on)
{
	guard(rwsem_write)(&ms_lun.filesem);
	ms_lun.read_only = on;
	return 0;
}

static long ms_do_read(struct file *file, unsigned long block)
{
	struct ms_lun *lun = &ms_lun;
	loff_t pos = block % MS_BLOCKS * MS_BLOCK;
	long done = -ENOMEDIUM;
	u8 data[MS_BLOCK];

	down_read(&lun->filesem);
	if (lun->backing)
		done = kernel_read(lun->backing, data, sizeof(data), &pos);
	up_read(&lun->filesem);
	atomic_inc(&lun->reads);
	return done;
}

static long ms_do_write(struct file *file, unsigned long block)
{
	struct ms_lun *lun = &ms_lun;
	loff_t pos = block % MS_BLOCKS * MS_BLOCK;
	u8 data[MS_BLOCK] = { block };
	long done = -ENOMEDIUM;

	down_read(&lun->filesem);
	if (lun->read_only) {
		lun->sense = 0x27;
		return -EROFS;
	}
	if (lun->backing)
		done = kernel_write(lun->backing, data, sizeof(data), &pos);
	up_read(&lun->filesem);
	atomic_inc(&lun->writes);
	return done;
}

static long ms_request_sense(struct file *file, unsigned long unused)
{
	guard(rwsem_read)(&ms_lun.filesem);
	return xchg(&ms_lun.sense, 0);
}

static const struct command ms_commands[] = {
	{ ms_insert }, { ms_eject }, { ms_set_serial }, { ms_protect }, { ms_do_read },
	{ ms_do_write }, { ms_request_sense },
};

static long ms_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	return node_dispatch(ms_commands, ARRAY_SIZE(ms_commands), file, number, arg);
}

DEFINE_NODE(.unlocked_ioctl = ms_ioctl);

static int __init ms_init(void)
{
	init_rwsem(&ms_lun.filesem);
	return misc_register(&node);
}
module_init(ms_init);

MODULE_DESCRIPTION("A mass storage gadget");
MODULE_LICENSE("GPL");
