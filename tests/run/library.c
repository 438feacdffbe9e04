// SPDX-License-Identifier: GPL-2.0
/* A library for victim.c. NAME is its one function, which calls what it is given. */

int NAME(int (*callback)(void))
{
	return callback() + 1;
}
