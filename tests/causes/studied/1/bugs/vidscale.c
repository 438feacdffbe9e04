// SPDX-License-Identifier: GPL-2.0
/* Halves the width of the frames of the input that its parameter names. */
#include <linux/module.h>
#include "vidcap.h"

static struct vidcap_input *attached;
static u8 carry;

static void scale_process(struct vidcap_input *input)
{
	for (unsigned int i = 0; i < input->standard->width / 2; i++)
		input->line[i] = (input->line[2 * i] + input->line[2 * i + 1] + carry) / 2;
	carry = input->line[0] & 1;
}

static void scale_drain(struct vidcap_input *input)
{
	carry = 0;
}

static int scale_attach(const char *text, const struct kernel_param *parameter)
{
	unsigned int index;
	int error = kstrtouint(text, 0, &index);

	if (error)
		return error;
	guard(mutex)(&vidcap_lock);
	if (attached)
		return -EBUSY;
	attached = vidcap_input(index);
	if (!attached)
		return -ENODEV;
	attached->process = scale_process;
	attached->drain = scale_drain;
	return 0;
}
module_param_call(input, scale_attach, NULL, NULL, 0200);

static void __exit scale_exit(void)
{
	guard(mutex)(&vidcap_lock);
	if (attached)
		attached->process = NULL;
}
module_exit(scale_exit);

MODULE_DESCRIPTION("A scaler for vidcap");
MODULE_LICENSE("GPL");
