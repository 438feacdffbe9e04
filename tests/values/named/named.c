// SPDX-License-Identifier: GPL-2.0
/*
 * Data of each kind that ptlog has a name for. The file "named" in debugfs lists the addresses
 * and offsets as the kernel knows them. Its ioctls take secrets, and crash on one of them.
 */
#include <linux/debugfs.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "named.h"

struct named_inner {
	short low;
	unsigned char bytes[6];
};

struct named_sample {
	int count;				/* 0 */
	unsigned int ready : 1, busy : 31;	/* 4 */
	struct named_inner inner[2];		/* 8 */
	union {					/* 24 */
		u64 whole;
		void *pointer;
		u32 halves[2];
	};
	atomic_t users;				/* 32, and 4 bytes of padding */
	long (*done)(struct named_sample *sample);
	char grid[2][4];			/* 48 */
	u16 tail[];				/* 56 */
};

struct named_holder {
	u64 argument;
	u64 copied;
	u64 ticket;
};

static struct named_sample sample;
static struct named_holder *holder;
static DEFINE_PER_CPU(long[2], named_counts);
static struct kmem_cache *cache;
static void *objects[64], *plain, *mapped;
static unsigned long irq_stack;
static struct dentry *file;

static noinline long named_done(struct named_sample *which)
{
	return which->count;
}

static noinline __printf(4, 5) void named_format(struct seq_file *seq, s8 width, bool on,
						 const char *fmt, ...)
{
	seq_printf(seq, on ? "%*s" : "", width, fmt);
}

static void note_stack(struct irq_work *work)
{
	irq_stack = (unsigned long)&work;
}

static int named_show(struct seq_file *seq, void *unused)
{
	static struct irq_work work = IRQ_WORK_INIT_HARD(note_stack);
	static long named_calls;

#define show(name, value) seq_printf(seq, "%s %#lx\n", name, (unsigned long)(value))
	irq_work_queue(&work);
	irq_work_sync(&work);
	named_format(seq, 0, sample.done(&sample), "none");
	show("sample", &sample);
	show("calls", &named_calls);
	show("done", named_done);
	show("counts", per_cpu_ptr(&named_counts, 1));
	show("hot", per_cpu_ptr(&pcpu_hot, 1));
	show("init_task", &init_task);
	show("string", file->d_sb->s_type->name);
	show("plain", plain);
	show("mapped", mapped);
	show("irq_stack", irq_stack);
	show("task", current->parent);
	show("stack", task_stack_page(current->parent));
	show("pid", current->parent->pid);
	show("comm_offset", offsetof(struct task_struct, comm));
	show("next_offset", offsetof(struct task_struct, tasks.next));
	for (int i = 0; i < ARRAY_SIZE(objects); i++)
		show("object", objects[i]);
	return 0;
}

static int named_open(struct inode *inode, struct file *filp)
{
	return single_open(filp, named_show, NULL);
}

static noinline void named_keep(unsigned long argument)
{
	holder->argument = argument;
}

static noinline long named_copy(const u64 __user *from)
{
	u64 buffer[32];

	if (copy_from_user(buffer, from, sizeof(buffer)))
		return -EFAULT;
	holder->copied = buffer[0];
	return 0;
}

/* The oops prints the registers, and only a few bits of the secret are left in them. */
static noinline void named_derive(const u64 *secret)
{
	WRITE_ONCE(holder->ticket, READ_ONCE(*secret) & NAMED_MASK);
}

static noinline long named_use(void)
{
	return *(long *)READ_ONCE(holder->ticket);
}

static long named_ioctl(struct file *filp, unsigned int command, unsigned long argument)
{
	if (command == NAMED_KEEP) {
		named_keep(argument);
		return 0;
	}
	if (command == NAMED_COPY)
		return named_copy((void __user *)argument);
	named_derive(command == NAMED_USE_KEPT ? &holder->argument : &holder->copied);
	return named_use();
}

static const struct file_operations named_fops = {
	.owner = THIS_MODULE,
	.open = named_open,
	.read = seq_read,
	.release = single_release,
	.unlocked_ioctl = named_ioctl,
};

static int __init named_init(void)
{
	/* Its slabs have several pages, and a red zone before each object. */
	cache = kmem_cache_create("named_cache", 1000, 0, SLAB_RED_ZONE | SLAB_POISON, NULL);
	holder = kzalloc(sizeof(*holder), GFP_KERNEL);
	plain = kzalloc(100, GFP_KERNEL);
	mapped = vzalloc(PAGE_SIZE);
	if (!cache || !holder || !plain || !mapped)
		return -ENOMEM;
	for (int i = 0; i < ARRAY_SIZE(objects); i++)
		objects[i] = kmem_cache_alloc(cache, GFP_KERNEL);
	sample.done = named_done;
	file = debugfs_create_file("named", 0600, NULL, NULL, &named_fops);
	return 0;
}
module_init(named_init);

MODULE_DESCRIPTION("Data for ptlog to name, and secrets for it to keep");
MODULE_LICENSE("GPL");
