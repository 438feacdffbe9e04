// SPDX-License-Identifier: GPL-2.0
/* A live patch of ptlog_demo that keeps its bug: one function returns, the other crashes. */
#include <linux/livepatch.h>
#include <linux/module.h>

/* As in ptlog_demo.c. */
struct demo_request {
	unsigned int size;
	unsigned int checksum;
	void (*done)(struct demo_request *request);
};

static void patched_transfer(struct demo_request *request)
{
	request->checksum = request->size * 37;
}

static void patched_complete(struct demo_request *request)
{
	request->done(request);
	request->size = 0;
}

static struct klp_func funcs[] = {
	{ .old_name = "demo_transfer", .new_func = patched_transfer },
	{ .old_name = "demo_complete", .new_func = patched_complete },
	{ }
};

static struct klp_object objects[] = {
	{ .name = "ptlog_demo", .funcs = funcs },
	{ }
};

static struct klp_patch patch = { .mod = THIS_MODULE, .objs = objects };

static int __init ptlog_patch_init(void)
{
	return klp_enable_patch(&patch);
}
module_init(ptlog_patch_init);

MODULE_DESCRIPTION("A live patch in the path of a crash");
MODULE_LICENSE("GPL");
MODULE_INFO(livepatch, "Y");
