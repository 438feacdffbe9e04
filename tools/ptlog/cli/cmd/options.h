/* SPDX-License-Identifier: GPL-2.0 */
/* The command line of one command. */
#ifndef PTLOG_CLI_CMD_OPTIONS_H
#define PTLOG_CLI_CMD_OPTIONS_H

#include "cli/cmd/command.h"

#define INPUT_HELP									\
	"INPUT is a memory dump or a saved trace, packed or not, its folder, or '-';\n"	\
	"a vmlinux and modules may go with it. Without one, it is the running kernel.\n\n"

/**
 * struct invocation - a command, and how it was called
 * @command: the command that was named
 * @title: "ptlog report" or "sptdump"
 * @args: for the command
 * @help: --help was given
 * @no_pager: --no-pager was given
 * @colour: the argument of --color
 */
struct invocation {
	const struct command *command;
	char title[32];
	struct args args;
	bool help;
	bool no_pager;
	const char *colour;
};

/* @argv[0] is the command's name. */
int options_parse(struct invocation *call, int argc, char **argv);
void options_help(const struct invocation *call, struct out *out);
void options_free(struct invocation *call);

#endif
