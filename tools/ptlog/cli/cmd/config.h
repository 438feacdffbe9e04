/* SPDX-License-Identifier: GPL-2.0 */
/* --model and --config: how raw packets were made. Both return 0, or fail_usage(). */
#ifndef PTLOG_CLI_CMD_CONFIG_H
#define PTLOG_CLI_CMD_CONFIG_H

#include "lib/input/input.h"

int config_parse_model(struct pt_config *config, const char *text);
int config_parse_terms(struct input_spec *spec, const char *text);

#endif
