// SPDX-License-Identifier: GPL-2.0
/* Loaded in turn with ptlog_first, this puts other code at the same address. */
#include <linux/module.h>

static unsigned int rounds = 11;
module_param(rounds, uint, 0444);
MODULE_PARM_DESC(rounds, "How often to call ptlog_second_step()");

static unsigned int result;
module_param(result, uint, 0444);
MODULE_PARM_DESC(result, "What that came to");

static noinline unsigned int ptlog_second_step(unsigned int value)
{
	while (value > 5)
		value = value & 1 ? value - 3 : value / 2;
	return value + 40;
}

static int __init ptlog_second_init(void)
{
	unsigned int i;

	for (i = 0; i < rounds; i++)
		result = ptlog_second_step(result + i);
	return 0;
}
module_init(ptlog_second_init);

static void __exit ptlog_second_exit(void)
{
	WRITE_ONCE(result, ptlog_second_step(result));
}
module_exit(ptlog_second_exit);

MODULE_DESCRIPTION("One of two modules for the ptlog journal to tell apart");
MODULE_LICENSE("GPL");
