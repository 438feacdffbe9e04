// SPDX-License-Identifier: GPL-2.0
/* Loaded in turn with ptlog_second, this puts other code at the same address. */
#include <linux/module.h>

static unsigned int rounds = 7;
module_param(rounds, uint, 0444);
MODULE_PARM_DESC(rounds, "How often to call ptlog_first_step()");

static unsigned int result;
module_param(result, uint, 0444);
MODULE_PARM_DESC(result, "What that came to");

static noinline unsigned int ptlog_first_step(unsigned int value)
{
	return value * 3 + 1;
}

static int __init ptlog_first_init(void)
{
	unsigned int i;

	for (i = 0; i < rounds; i++)
		result = ptlog_first_step(result + i);
	return 0;
}
module_init(ptlog_first_init);

static void __exit ptlog_first_exit(void)
{
	WRITE_ONCE(result, ptlog_first_step(result));
}
module_exit(ptlog_first_exit);

MODULE_DESCRIPTION("One of two modules for the ptlog journal to tell apart");
MODULE_LICENSE("GPL");
