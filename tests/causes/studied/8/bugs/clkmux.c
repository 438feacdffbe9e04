// SPDX-License-Identifier: GPL-2.0
/* A clock generator. Each output divides one of several sources, and consumers share it. */
#include <linux/delay.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define CLKMUX_OUTPUTS	8
#define CLKMUX_MAX_DIV	256
#define CLKMUX_VCO_MAX	1600000000UL

enum {
	CLKMUX_CREATE = 100, CLKMUX_REMOVE, CLKMUX_REQUEST, CLKMUX_SET_PARENT, CLKMUX_SET_RATE,
	CLKMUX_GET_RATE, CLKMUX_TUNE_PLL,
};

struct clkmux_source;

struct clkmux_source_ops {
	unsigned long (*recalc_rate)(struct clkmux_source *source);
};

struct clkmux_source {
	const char *name;
	const struct clkmux_source_ops *ops;
	unsigned long input_rate;
	unsigned int multiplier;
	struct list_head node;
};

struct clkmux_output {
	struct kref ref;
	unsigned int index, divider;
	struct clkmux_source *parent;
	char name[32];
	unsigned long recent_rates[40];
	unsigned int nr_changes;
};

struct clkmux {
	struct mutex lock;	/* guards the sources, the outputs and the registers */
	struct clkmux_output *outputs[CLKMUX_OUTPUTS];
	u32 regs[32];
	struct list_head sources;
};

struct clkmux_consumer {
	struct clkmux_output *output;
};

static struct clkmux clkmux;

static unsigned long clkmux_fixed_rate(struct clkmux_source *source)
{
	return source->input_rate;
}

static unsigned long clkmux_pll_rate(struct clkmux_source *source)
{
	return source->input_rate * source->multiplier;
}

static const struct clkmux_source_ops clkmux_fixed_ops = { .recalc_rate = clkmux_fixed_rate };
static const struct clkmux_source_ops clkmux_pll_ops = { .recalc_rate = clkmux_pll_rate };

static struct clkmux_source clkmux_sources[] = {
	{ "xtal", &clkmux_fixed_ops, 25000000 },
	{ "pll", &clkmux_pll_ops, 25000000, 32 },
	{ "rtc", &clkmux_fixed_ops, 32768 },
};

static void clkmux_output_release(struct kref *ref)
{
	struct clkmux_output *output = container_of(ref, struct clkmux_output, ref);

	clkmux.regs[output->index] = 0;
	output->parent = NULL;
	kfree(output);
}

static void clkmux_output_put(struct clkmux_output *output)
{
	if (output)
		kref_put(&output->ref, clkmux_output_release);
}

static long clkmux_create(struct clkmux_consumer *consumer, unsigned long index)
{
	struct clkmux_output *output;

	guard(mutex)(&clkmux.lock);
	if (index >= CLKMUX_OUTPUTS || clkmux.outputs[index])
		return -EINVAL;
	output = kzalloc(sizeof(*output), GFP_KERNEL);
	if (!output)
		return -ENOMEM;
	kref_init(&output->ref);
	output->index = index;
	output->divider = 1;
	output->parent = &clkmux_sources[0];
	snprintf(output->name, sizeof(output->name), "clkout%lu", index);
	clkmux.outputs[index] = output;
	return 0;
}

static long clkmux_remove(struct clkmux_consumer *consumer, unsigned long index)
{
	guard(mutex)(&clkmux.lock);
	if (index >= CLKMUX_OUTPUTS || !clkmux.outputs[index])
		return -ENOENT;
	clkmux_output_put(clkmux.outputs[index]);
	clkmux.outputs[index] = NULL;
	return 0;
}

static long clkmux_request(struct clkmux_consumer *consumer, unsigned long index)
{
	guard(mutex)(&clkmux.lock);
	if (index >= CLKMUX_OUTPUTS || !clkmux.outputs[index])
		return -ENOENT;
	kref_get(&clkmux.outputs[index]->ref);
	clkmux_output_put(consumer->output);
	consumer->output = clkmux.outputs[index];
	return 0;
}

static long clkmux_set_parent(struct clkmux_consumer *consumer, unsigned long arg)
{
	struct clkmux_source *source;
	char name[16] = "";

	if (strncpy_from_user(name, (const char __user *)arg, sizeof(name) - 1) < 0)
		return -EFAULT;
	guard(mutex)(&clkmux.lock);
	if (!consumer->output)
		return -ENXIO;
	list_for_each_entry(source, &clkmux.sources, node) {
		if (!strcmp(source->name, name))
			break;
	}
	if (!source)
		return -ENOENT;
	consumer->output->parent = source;
	return 0;
}

static long clkmux_set_rate(struct clkmux_consumer *consumer, unsigned long rate)
{
	struct clkmux_output *output;
	unsigned long divider;

	guard(mutex)(&clkmux.lock);
	output = consumer->output;
	if (!output || !rate)
		return -EINVAL;
	divider = DIV_ROUND_CLOSEST(output->parent->ops->recalc_rate(output->parent), rate);
	if (!divider || divider > CLKMUX_MAX_DIV)
		goto out_of_range;
	output->divider = divider;
	output->recent_rates[output->nr_changes++ % ARRAY_SIZE(output->recent_rates)] = rate;
	clkmux.regs[output->index] = divider - 1;
	return 0;

out_of_range:
	pr_debug("%s cannot run at %lu Hz\n", output->name, rate);
	clkmux_output_put(output);
	return -ERANGE;
}

static long clkmux_get_rate(struct clkmux_consumer *consumer, unsigned long unused)
{
	struct clkmux_source *parent;

	guard(mutex)(&clkmux.lock);
	if (!consumer->output)
		return -ENXIO;
	parent = consumer->output->parent;
	return parent->ops->recalc_rate(parent) / consumer->output->divider;
}

static int clkmux_wait_for_pll(unsigned long rate)
{
	for (int tries = 0; tries < 5; tries++) {
		usleep_range(100, 200);
		if (rate <= CLKMUX_VCO_MAX)
			return 0;
	}
	return -ETIMEDOUT;
}

static long clkmux_tune_pll(struct clkmux_consumer *consumer, unsigned long multiplier)
{
	struct clkmux_source *pll = &clkmux_sources[1];
	int err;

	if (!multiplier || multiplier > 127)
		return -EINVAL;
	mutex_lock(&clkmux.lock);
	clkmux.regs[CLKMUX_OUTPUTS] = multiplier;
	err = clkmux_wait_for_pll(pll->input_rate * multiplier);
	if (err) {
		clkmux.regs[CLKMUX_OUTPUTS] = pll->multiplier;
		return err;
	}
	pll->multiplier = multiplier;
	mutex_unlock(&clkmux.lock);
	return 0;
}

static long (*const clkmux_ioctls[])(struct clkmux_consumer *, unsigned long) = {
	clkmux_create, clkmux_remove, clkmux_request, clkmux_set_parent, clkmux_set_rate,
	clkmux_get_rate, clkmux_tune_pll,
};

static long clkmux_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < CLKMUX_CREATE || cmd > CLKMUX_TUNE_PLL)
		return -ENOTTY;
	return clkmux_ioctls[cmd - CLKMUX_CREATE](file->private_data, arg);
}

static int clkmux_open(struct inode *inode, struct file *file)
{
	struct clkmux_consumer *consumer = kzalloc(sizeof(*consumer), GFP_KERNEL);

	file->private_data = consumer;
	return consumer ? 0 : -ENOMEM;
}

static int clkmux_release(struct inode *inode, struct file *file)
{
	struct clkmux_consumer *consumer = file->private_data;

	guard(mutex)(&clkmux.lock);
	clkmux_output_put(consumer->output);
	kfree(consumer);
	return 0;
}

static const struct file_operations clkmux_fops = {
	.owner = THIS_MODULE,
	.open = clkmux_open,
	.release = clkmux_release,
	.unlocked_ioctl = clkmux_ioctl,
};

static struct miscdevice clkmux_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "clkmux",
	.fops = &clkmux_fops,
};

static int __init clkmux_init(void)
{
	mutex_init(&clkmux.lock);
	INIT_LIST_HEAD(&clkmux.sources);
	for (int i = 0; i < ARRAY_SIZE(clkmux_sources); i++)
		list_add_tail(&clkmux_sources[i].node, &clkmux.sources);
	return misc_register(&clkmux_misc);
}
module_init(clkmux_init);

MODULE_DESCRIPTION("Clock generator");
MODULE_LICENSE("GPL");
