// SPDX-License-Identifier: GPL-2.0
/* Tells the connection tracker of the ports that SIP messages announce. */
#include <linux/kernel.h>
#include <linux/module.h>
#include "ctexpect.h"

#define CTSIP_MARK	0x50000
#define CTSIP_MEDIA_MS	30000

static void ctsip_expected(struct ctexpect_exp *exp, u32 *mark)
{
	*mark = CTSIP_MARK | exp->port;
}

static void ctsip_parse(struct ctexpect_conn *conn, const char *payload)
{
	struct ctexpect_exp *exp = NULL;
	unsigned int ms;
	u16 port;

	if (sscanf(payload, "REGISTER:%hu:%u", &port, &ms) == 2)
		exp = ctexpect_expect(conn, CTEXPECT_SIGNALLING, port, ms);
	else if (str_has_prefix(payload, "INVITE:") && !kstrtou16(payload + 7, 10, &port))
		exp = ctexpect_expect(conn, CTEXPECT_MEDIA, port, CTSIP_MEDIA_MS);
	if (exp)
		exp->expectfn = ctsip_expected;
}

static int __init ctsip_init(void)
{
	ctexpect_set_parser(ctsip_parse);
	return 0;
}
module_init(ctsip_init);

static void __exit ctsip_exit(void)
{
	ctexpect_set_parser(NULL);
	ctexpect_flush_class(CTEXPECT_SIGNALLING);
}
module_exit(ctsip_exit);

MODULE_DESCRIPTION("SIP parser for the connection tracker");
MODULE_LICENSE("GPL");
