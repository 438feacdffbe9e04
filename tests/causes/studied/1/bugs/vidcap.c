// SPDX-License-Identifier: GPL-2.0
/* A video capture card with many inputs, whose frames other modules can process. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include "argument.h"
#include "vidcap.h"

enum { PROBE = 100, SET_STANDARD, CAPTURE, STREAM_OFF };

static const struct vidcap_standard standards[] = { { 160, 50 }, { VIDCAP_LINE, 60 } };
static struct vidcap_input *inputs[VIDCAP_INPUTS];
static BLOCKING_NOTIFIER_HEAD(listeners);

DEFINE_MUTEX(vidcap_lock);	/* the inputs */
EXPORT_SYMBOL_GPL(vidcap_lock);

struct vidcap_input *vidcap_input(unsigned int index)
{
	return index < VIDCAP_INPUTS ? inputs[index] : NULL;
}
EXPORT_SYMBOL_GPL(vidcap_input);

int vidcap_register_notifier(struct notifier_block *notifier)
{
	return blocking_notifier_chain_register(&listeners, notifier);
}
EXPORT_SYMBOL_GPL(vidcap_register_notifier);

static noinline int vidcap_probe(void)
{
	for (unsigned int i = 0; i < VIDCAP_INPUTS; i++) {
		if (inputs[i])
			continue;
		inputs[i] = kzalloc(sizeof(*inputs[i]), GFP_KERNEL);
		if (!inputs[i])
			return -ENOMEM;
		inputs[i]->standard = standards;
		inputs[i]->index = i;
		blocking_notifier_call_chain(&listeners, i, NULL);
	}
	return 0;
}

static noinline void vidcap_set_standard(struct vidcap_input *input, unsigned int number)
{
	input->standard = &standards[number % ARRAY_SIZE(standards)];
}

static noinline void vidcap_capture(struct vidcap_input *input)
{
	memset(input->line, input->frames++, input->standard->width);
	if (input->process)
		input->process(input);
}

static noinline void vidcap_stream_off(struct vidcap_input *input)
{
	if (input->drain)
		input->drain(input);
	input->frames = 0;
}

static long vidcap_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	unsigned int number;
	int error = get_argument(arg, &number);

	if (error)
		return error;
	guard(mutex)(&vidcap_lock);
	if (command == PROBE)
		return vidcap_probe();
	for (int i = 0; i < VIDCAP_INPUTS && inputs[i]; i++) {
		if (command == SET_STANDARD)
			vidcap_set_standard(inputs[i], number);
		else if (command == CAPTURE)
			vidcap_capture(inputs[i]);
		else if (command == STREAM_OFF)
			vidcap_stream_off(inputs[i]);
		else
			return -ENOTTY;
	}
	return 0;
}

static const struct file_operations vidcap_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = vidcap_ioctl,
};

static struct miscdevice vidcap_device = { MISC_DYNAMIC_MINOR, "vidcap", &vidcap_fops };
module_misc_device(vidcap_device);

MODULE_DESCRIPTION("A video capture card");
MODULE_LICENSE("GPL");
