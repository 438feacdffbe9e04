/* SPDX-License-Identifier: GPL-2.0 */
/* What every file of the tool needs: the kernel's types and macros, errors and memory. */
#ifndef PTLOG_UTIL_UTIL_H
#define PTLOG_UTIL_UTIL_H

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/types.h>

#include "util/alloc.h"
#include "util/error.h"

#endif
