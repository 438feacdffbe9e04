// SPDX-License-Identifier: GPL-2.0
/*
 * A bug that a backtrace cannot explain.
 *
 *	echo run > /sys/module/ptlog_demo/parameters/request
 *
 * A check cancels the request and forgets to say so. By the time its callback
 * is called, the function that cleared the pointer has long returned.
 */
#include <linux/module.h>
#include <linux/string.h>

struct demo_request {
	unsigned int size;
	unsigned int checksum;
	void (*done)(struct demo_request *request);
};

static unsigned int quota = 512;
module_param(quota, uint, 0644);
MODULE_PARM_DESC(quota, "The largest request; raise it to 4096 and nothing goes wrong");

static noinline void demo_done(struct demo_request *request)
{
	pr_info("ptlog_demo: done, checksum %u\n", request->checksum);
}

static noinline void demo_prepare(struct demo_request *request)
{
	request->size = 4096;
	request->done = demo_done;
}

static noinline void demo_cancel_request(struct demo_request *request)
{
	request->done = NULL;
}

static noinline int demo_check_quota(struct demo_request *request)
{
	if (request->size > READ_ONCE(quota))
		demo_cancel_request(request);
	/* The bug: this should be an error after the cancellation. */
	return 0;
}

static noinline void demo_transfer(struct demo_request *request)
{
	request->checksum = request->size * 31;
}

static noinline void demo_complete(struct demo_request *request)
{
	request->done(request);
}

static int demo_submit(const char *value, const struct kernel_param *param)
{
	static struct demo_request request;
	int err;

	if (!sysfs_streq(value, "run"))
		return -EINVAL;

	demo_prepare(&request);
	err = demo_check_quota(&request);
	if (err)
		return err;
	demo_transfer(&request);
	demo_complete(&request);
	return 0;
}

static const struct kernel_param_ops request_ops = { .set = demo_submit };
module_param_cb(request, &request_ops, NULL, 0200);
MODULE_PARM_DESC(request, "Write \"run\" to crash the kernel");

MODULE_DESCRIPTION("A crash that the ptlog flight recorder explains");
MODULE_LICENSE("GPL");
