// SPDX-License-Identifier: GPL-2.0
/* Loads images into an FPGA, and keeps its bus bridges shut meanwhile. */
#include "fpgamgr.h"
#include "frontend.h"

enum { FPGAMGR_SET_BRIDGES = FIRST_IOCTL };

struct fpgamgr_bridge {
	struct list_head list;
	void (*enable)(void *priv, bool on);
	void *priv;
};

struct fpgamgr {
	struct miscdevice misc;
	const struct fpgamgr_ops *ops;
	void *priv;
	unsigned long loads;
};

static struct fpgamgr fpgamgr_manager;
static LIST_HEAD(fpgamgr_bridges);
static DEFINE_MUTEX(fpgamgr_lock);

struct device *fpgamgr_register(const struct fpgamgr_ops *ops, void *priv)
{
	guard(mutex)(&fpgamgr_lock);
	if (fpgamgr_manager.ops)
		return ERR_PTR(-EBUSY);
	fpgamgr_manager.ops = ops;
	fpgamgr_manager.priv = priv;
	return fpgamgr_manager.misc.this_device;
}
EXPORT_SYMBOL_GPL(fpgamgr_register);

void fpgamgr_unregister(void)
{
	guard(mutex)(&fpgamgr_lock);
	fpgamgr_manager.ops = NULL;
	fpgamgr_manager.priv = NULL;
}
EXPORT_SYMBOL_GPL(fpgamgr_unregister);

struct fpgamgr_bridge *fpgamgr_bridge_add(void (*enable)(void *priv, bool on), void *priv)
{
	struct fpgamgr_bridge *bridge = kzalloc(sizeof(*bridge), GFP_KERNEL);

	if (!bridge)
		return NULL;
	bridge->enable = enable;
	bridge->priv = priv;
	mutex_lock(&fpgamgr_lock);
	list_add_tail(&bridge->list, &fpgamgr_bridges);
	mutex_unlock(&fpgamgr_lock);
	return bridge;
}
EXPORT_SYMBOL_GPL(fpgamgr_bridge_add);

void fpgamgr_bridge_remove(struct fpgamgr_bridge *bridge)
{
	mutex_lock(&fpgamgr_lock);
	list_del(&bridge->list);
	mutex_unlock(&fpgamgr_lock);
	kfree(bridge);
}
EXPORT_SYMBOL_GPL(fpgamgr_bridge_remove);

static void fpgamgr_set_bridges(bool on)
{
	struct fpgamgr_bridge *bridge;

	list_for_each_entry(bridge, &fpgamgr_bridges, list)
		bridge->enable(bridge->priv, on);
}

static int fpgamgr_load(struct fpgamgr *mgr, const u8 *image, size_t len)
{
	int err;

	guard(mutex)(&fpgamgr_lock);
	if (!mgr->ops)
		return -ENODEV;
	fpgamgr_set_bridges(false);
	err = mgr->ops->write(mgr->priv, image, len) ?: mgr->ops->write_complete(mgr->priv);
	fpgamgr_set_bridges(true);
	mgr->loads += !err;
	return err;
}

static ssize_t fpgamgr_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	u8 *image = memdup_user(buf, len);
	int err;

	if (IS_ERR(image))
		return PTR_ERR(image);
	err = fpgamgr_load(&fpgamgr_manager, image, len);
	kfree(image);
	return err ?: len;
}

static long fpgamgr_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd != FPGAMGR_SET_BRIDGES)
		return -ENOTTY;
	guard(mutex)(&fpgamgr_lock);
	fpgamgr_set_bridges(ARG_VALUE(arg));
	return 0;
}

static ssize_t fpgamgr_state_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct fpgamgr *mgr = container_of(dev_get_drvdata(dev), struct fpgamgr, misc);

	guard(mutex)(&fpgamgr_lock);
	return sysfs_emit(buf, "%d %lu\n", mgr->ops ? mgr->ops->state(mgr->priv) : -1, mgr->loads);
}

static struct device_attribute fpgamgr_state = __ATTR(state, 0444, fpgamgr_state_show, NULL);

static struct attribute *fpgamgr_attrs[] = { &fpgamgr_state.attr, NULL };
ATTRIBUTE_GROUPS(fpgamgr);

static const struct file_operations fpgamgr_fops = {
	.owner = THIS_MODULE,
	.write = fpgamgr_write,
	.unlocked_ioctl = fpgamgr_ioctl,
};

static struct fpgamgr fpgamgr_manager = {
	.misc = {
		.minor = MISC_DYNAMIC_MINOR,
		.name = "fpgamgr",
		.fops = &fpgamgr_fops,
		.groups = fpgamgr_groups,
	},
};

static int __init fpgamgr_init(void)
{
	return misc_register(&fpgamgr_manager.misc);
}
module_init(fpgamgr_init);

MODULE_DESCRIPTION("FPGA manager");
MODULE_LICENSE("GPL");
