// SPDX-License-Identifier: GPL-2.0
/* The client of a network file system's cell: its servers, tickets and root directory. */
#include <linux/jhash.h>
#include <linux/workqueue.h>
#include "frontend.h"

#define AFSCELL_MAX_TICKET	400
#define AFSCELL_ENTRIES		128

struct afscell;

struct afscell_service {
	const char *name;
	unsigned int (*probe)(u32 addr);
	u32 hash_seed;
};

struct afscell_server {
	u32 addr;
	unsigned int rtt_us;
	unsigned long probes;
	const struct afscell_service *service;
	unsigned long calls;
};

/* One page of a directory. */
struct afscell_block {
	u64 version;
	struct afscell *cell;
	u32 vnodes[AFSCELL_ENTRIES];
};

struct afscell_ticket {
	struct list_head list;
	u8 data[];
};

struct afscell {
	struct mutex lock;	/* guards all of the cell */
	const struct afscell_service *service;
	struct afscell_server *servers, *preferred;
	unsigned int nr_servers;
	struct list_head tickets;
	struct afscell_block *root;
	u64 root_version;
	bool root_promised;
	struct delayed_work probe_work;
	struct work_struct break_work;
};

static struct afscell afscell_home;

static unsigned int afscell_fs_probe(u32 addr)
{
	unsigned int rtt = 20 + addr % 16;

	udelay(rtt);
	return rtt;
}

static const struct afscell_service afscell_fs = { "fileserver", afscell_fs_probe, 0x2f1d };

static void afscell_probe_work(struct work_struct *work)
{
	struct afscell *cell = container_of(work, struct afscell, probe_work.work);
	struct afscell_server *server;

	guard(mutex)(&cell->lock);
	server = cell->preferred;
	server->rtt_us = server->service->probe(server->addr);
	server->probes++;
	schedule_delayed_work(&cell->probe_work, msecs_to_jiffies(48));
}

static int afscell_add_server(struct afscell *cell, unsigned int addr)
{
	struct afscell_server *servers;

	servers = krealloc_array(cell->servers, cell->nr_servers + 1, sizeof(*servers), GFP_KERNEL);
	if (!servers)
		return -ENOMEM;
	servers[cell->nr_servers++] = (struct afscell_server){
		.addr = addr, .service = cell->service,
	};
	cell->servers = servers;
	return 0;
}

static int afscell_prefer(struct afscell *cell, unsigned int index)
{
	if (index >= cell->nr_servers)
		return -ENOENT;
	cell->preferred = &cell->servers[index];
	mod_delayed_work(system_wq, &cell->probe_work, 0);
	return 0;
}

static int afscell_fetch_root(struct afscell *cell)
{
	if (!cell->nr_servers)
		return -EHOSTUNREACH;
	if (!cell->root) {
		cell->root = (struct afscell_block *)get_zeroed_page(GFP_KERNEL);
		if (!cell->root)
			return -ENOMEM;
		cell->root->cell = cell;
		for (int i = 0; i < AFSCELL_ENTRIES; i++)
			cell->root->vnodes[i] = 2 * i + 1;
		cell->root->version = cell->root_version;
	}
	cell->servers[0].calls++;
	cell->root_promised = true;
	return 0;
}

static u32 afscell_search_block(const struct afscell_block *block, u32 name)
{
	return block->vnodes[jhash_1word(name, block->cell->service->hash_seed) % AFSCELL_ENTRIES];
}

static int afscell_lookup(struct afscell *cell, unsigned int name)
{
	int err = cell->root_promised ? 0 : afscell_fetch_root(cell);

	return err ?: afscell_search_block(cell->root, name) & INT_MAX;
}

static int afscell_drop_cache(struct afscell *cell, unsigned int unused)
{
	free_page((unsigned long)cell->root);
	cell->root = NULL;
	cell->root_promised = false;
	return 0;
}

static void afscell_break_work(struct work_struct *work)
{
	struct afscell *cell = container_of(work, struct afscell, break_work);

	guard(mutex)(&cell->lock);
	if (!cell->root_promised)
		return;
	cell->root_promised = false;
	if (cell->root->version != cell->root_version)
		free_page((unsigned long)cell->root);
}

/* The server takes back its promise to report changes, and says which version is current. */
static int afscell_callback(struct afscell *cell, unsigned int version)
{
	cell->root_version = version;
	schedule_work(&cell->break_work);
	return 0;
}

static int (*const afscell_ioctls[])(struct afscell *, unsigned int) = {
	afscell_add_server, afscell_prefer, afscell_lookup, afscell_drop_cache, afscell_callback,
};

static long afscell_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(afscell_ioctls))
		return -ENOTTY;
	guard(mutex)(&afscell_home.lock);
	return afscell_ioctls[cmd](&afscell_home, ARG_ID(arg));
}

/* Adds a ticket. */
static ssize_t afscell_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct afscell_ticket *ticket;

	if (len > AFSCELL_MAX_TICKET)
		return -EKEYREJECTED;
	ticket = kmalloc(struct_size(ticket, data, len), GFP_KERNEL);
	if (!ticket)
		return -ENOMEM;
	if (copy_from_user(ticket->data, buf, len)) {
		kfree(ticket);
		return -EFAULT;
	}
	guard(mutex)(&afscell_home.lock);
	list_add(&ticket->list, &afscell_home.tickets);
	return len;
}

static const struct file_operations afscell_fops = {
	.owner = THIS_MODULE,
	.write = afscell_write,
	.unlocked_ioctl = afscell_ioctl,
};

static struct miscdevice afscell_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "afscell",
	.fops = &afscell_fops,
};

static int __init afscell_init(void)
{
	struct afscell *cell = &afscell_home;

	mutex_init(&cell->lock);
	cell->service = &afscell_fs;
	INIT_LIST_HEAD(&cell->tickets);
	INIT_DELAYED_WORK(&cell->probe_work, afscell_probe_work);
	INIT_WORK(&cell->break_work, afscell_break_work);
	return misc_register(&afscell_misc);
}
module_init(afscell_init);

MODULE_DESCRIPTION("Network file system cell");
MODULE_LICENSE("GPL");
