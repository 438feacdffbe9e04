/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls of named.c. */
#ifndef NAMED_H
#define NAMED_H

#define NAMED_KEEP		0x6e01	/* the argument itself */
#define NAMED_COPY		0x6e02	/* 256 bytes, by way of the kernel's stack */
#define NAMED_USE_KEPT		0x6e03	/* crash, at the bits of NAMED_MASK in that secret */
#define NAMED_USE_COPIED	0x6e04

#define NAMED_MASK		0xff8

#endif
