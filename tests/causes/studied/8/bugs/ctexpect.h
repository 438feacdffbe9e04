/* SPDX-License-Identifier: GPL-2.0 */
/* What the connection tracker offers to the modules that parse a protocol. */
#ifndef CTEXPECT_H
#define CTEXPECT_H

#include <linux/list.h>
#include <linux/timer.h>

enum ctexpect_class { CTEXPECT_SIGNALLING, CTEXPECT_MEDIA, CTEXPECT_CLASSES };

struct ctexpect_ext;

/* A connection that is yet to come. It is on the list of expectations until then. */
struct ctexpect_exp {
	struct list_head node;
	struct timer_list timeout;
	enum ctexpect_class class;
	u16 port;
	void (*expectfn)(struct ctexpect_exp *exp, u32 *mark);
};

struct ctexpect_conn {
	struct list_head node;
	u16 port, zone;
	u32 mark;
	struct ctexpect_ext *ext;
	struct ctexpect_exp *exps[CTEXPECT_CLASSES];
	struct rcu_head rcu;
};

/* It is called for each packet, under the tracker's lock. */
typedef void (*ctexpect_parser_t)(struct ctexpect_conn *conn, const char *payload);

void ctexpect_set_parser(ctexpect_parser_t parser);
struct ctexpect_exp *ctexpect_expect(struct ctexpect_conn *conn, enum ctexpect_class class,
				     u16 port, unsigned int ms);
void ctexpect_flush_class(enum ctexpect_class class);

#endif
