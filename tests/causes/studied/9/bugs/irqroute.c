// SPDX-License-Identifier: GPL-2.0
/* Routes a virtual machine's interrupt lines to its processors, and tells listeners of each. */
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#define IRQROUTE_FIRST_IOCTL	100
#define IRQROUTE_VCPUS		4
#define IRQROUTE_LINES		24

struct irqroute_vcpu {
	u64 pending;
	unsigned int id, kicks;
	void *registers;
};

struct irqroute_chip {
	void (*inject)(struct irqroute_vcpu *vcpu, u8 vector);
	u8 first_vector;
};

struct irqroute_entry {
	struct irqroute_vcpu *vcpu;
	u8 line, vector;
};

struct irqroute_listener {
	struct list_head link;
	u8 line;
	u64 count;
};

struct irqroute_bank {
	struct list_head listeners;
	u32 masked;
	unsigned int generation;
};

struct irqroute_vm {
	struct irqroute_vcpu *vcpus[IRQROUTE_VCPUS];
	const struct irqroute_chip *chip;
	unsigned int nr_vcpus;
	struct irqroute_entry *entries;
	unsigned int nr_entries, max_entries;
	struct irqroute_bank *bank;
	struct mutex lock;	/* guards all of the above */
};

static void irqroute_apic_inject(struct irqroute_vcpu *vcpu, u8 vector)
{
	vcpu->pending |= BIT_ULL(vector % 64);
	vcpu->kicks++;
}

static const struct irqroute_chip irqroute_apic = {
	.inject = irqroute_apic_inject,
	.first_vector = 32,
};

static long irqroute_create_vcpu(struct irqroute_vm *vm, unsigned long id)
{
	struct irqroute_vcpu *vcpu;

	scoped_guard(mutex, &vm->lock) {
		if (vm->nr_vcpus == IRQROUTE_VCPUS)
			return -ENOSPC;
	}
	vcpu = kzalloc(sizeof(*vcpu), GFP_KERNEL);
	if (!vcpu)
		return -ENOMEM;
	vcpu->id = id;
	vcpu->registers = (void *)get_zeroed_page(GFP_KERNEL);
	if (!vcpu->registers) {
		kfree(vcpu);
		return -ENOMEM;
	}
	/* The remapping unit takes this long to set up a context. */
	msleep(20);
	guard(mutex)(&vm->lock);
	vm->vcpus[vm->nr_vcpus++] = vcpu;
	return 0;
}

static struct irqroute_entry *irqroute_new_entry(struct irqroute_vm *vm)
{
	if (vm->nr_entries == vm->max_entries) {
		unsigned int max = max(2 * vm->max_entries, 4U);
		struct irqroute_entry *entries;

		entries = krealloc_array(vm->entries, max, sizeof(*entries), GFP_KERNEL);
		if (!entries)
			return NULL;
		vm->entries = entries;
		vm->max_entries = max;
	}
	return &vm->entries[vm->nr_entries++];
}

/* The value is VCPU << 8 | line. */
static long irqroute_add_route(struct irqroute_vm *vm, unsigned long arg)
{
	struct irqroute_entry *entry;
	u8 line = arg;

	guard(mutex)(&vm->lock);
	if (arg >> 8 >= vm->nr_vcpus || line >= IRQROUTE_LINES)
		return -EINVAL;
	entry = irqroute_new_entry(vm);
	if (!entry)
		return -ENOMEM;
	entry->vcpu = vm->vcpus[arg >> 8];
	entry->line = line;
	entry->vector = vm->chip->first_vector + line;
	return 0;
}

/* Has a second line go where an existing route goes. The value is ROUTE << 8 | line. */
static long irqroute_share_route(struct irqroute_vm *vm, unsigned long arg)
{
	struct irqroute_entry *model, *entry;
	u8 line = arg;

	guard(mutex)(&vm->lock);
	if (arg >> 8 >= vm->nr_entries || line >= IRQROUTE_LINES)
		return -EINVAL;
	model = &vm->entries[arg >> 8];
	entry = irqroute_new_entry(vm);
	if (!entry)
		return -ENOMEM;
	*entry = *model;
	entry->line = line;
	udelay(9);
	return ++entry->vcpu->kicks;
}

static long irqroute_listen(struct irqroute_vm *vm, unsigned long line)
{
	struct irqroute_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);

	if (!listener)
		return -ENOMEM;
	listener->line = line;
	guard(mutex)(&vm->lock);
	list_add_tail(&listener->link, &vm->bank->listeners);
	return 0;
}

static long irqroute_raise(struct irqroute_vm *vm, unsigned long line)
{
	struct irqroute_listener *listener;

	guard(mutex)(&vm->lock);
	if (line >= IRQROUTE_LINES || vm->bank->masked & BIT(line))
		return 0;
	for (unsigned int i = 0; i < vm->nr_entries; i++) {
		if (vm->entries[i].line == line)
			vm->chip->inject(vm->entries[i].vcpu, vm->entries[i].vector);
	}
	list_for_each_entry(listener, &vm->bank->listeners, link) {
		if (listener->line == line)
			listener->count++;
	}
	return 0;
}

static long irqroute_mask(struct irqroute_vm *vm, unsigned long lines)
{
	guard(mutex)(&vm->lock);
	vm->bank->masked = lines;
	return 0;
}

static long irqroute_reset(struct irqroute_vm *vm, unsigned long arg)
{
	unsigned int generation;

	guard(mutex)(&vm->lock);
	for (unsigned int i = 0; i < vm->nr_vcpus; i++)
		vm->vcpus[i]->pending = 0;
	generation = vm->bank->generation;
	memset(vm->bank, 0, sizeof(*vm->bank));
	vm->bank->masked = GENMASK(IRQROUTE_LINES - 1, 0);
	vm->bank->generation = generation + 1;
	return 0;
}

static long (*const irqroute_ioctls[])(struct irqroute_vm *, unsigned long) = {
	irqroute_create_vcpu, irqroute_add_route, irqroute_share_route, irqroute_listen,
	irqroute_raise, irqroute_mask, irqroute_reset,
};

static long irqroute_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= IRQROUTE_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(irqroute_ioctls))
		return -ENOTTY;
	return irqroute_ioctls[cmd](file->private_data, arg);
}

static int irqroute_open(struct inode *inode, struct file *file)
{
	struct irqroute_vm *vm = kzalloc(sizeof(*vm), GFP_KERNEL);

	if (!vm)
		return -ENOMEM;
	vm->bank = kzalloc(sizeof(*vm->bank), GFP_KERNEL);
	if (!vm->bank) {
		kfree(vm);
		return -ENOMEM;
	}
	INIT_LIST_HEAD(&vm->bank->listeners);
	mutex_init(&vm->lock);
	vm->chip = &irqroute_apic;
	file->private_data = vm;
	return 0;
}

static int irqroute_release(struct inode *inode, struct file *file)
{
	struct irqroute_vm *vm = file->private_data;
	struct irqroute_listener *listener, *next;

	list_for_each_entry_safe(listener, next, &vm->bank->listeners, link)
		kfree(listener);
	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		free_page((unsigned long)vm->vcpus[i]->registers);
		kfree(vm->vcpus[i]);
	}
	kfree(vm->entries);
	kfree(vm->bank);
	kfree(vm);
	return 0;
}

static const struct file_operations irqroute_fops = {
	.owner = THIS_MODULE,
	.open = irqroute_open,
	.release = irqroute_release,
	.unlocked_ioctl = irqroute_ioctl,
};

static struct miscdevice irqroute_device = { MISC_DYNAMIC_MINOR, "irqroute", &irqroute_fops };
module_misc_device(irqroute_device);

MODULE_DESCRIPTION("Interrupt routing for a virtual machine");
MODULE_LICENSE("GPL");
