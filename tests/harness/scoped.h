/* SPDX-License-Identifier: GPL-2.0 */
/* For test programs that call the library's layers, all of which need a scope. */
#ifndef SCOPED_H
#define SCOPED_H

#include "lib/base/base.h"

struct main_call {
	int (*run)(int argc, char **argv);
	int argc;
	char **argv;
};

static inline int call_main(void *arg)
{
	const struct main_call *call = arg;

	return call->run(call->argc, call->argv);
}

static inline int run_in_scope(int (*run)(int argc, char **argv), int argc, char **argv)
{
	struct scope scope = { };

	return scope_run(&scope, call_main, &(struct main_call){ run, argc, argv });
}

#endif
