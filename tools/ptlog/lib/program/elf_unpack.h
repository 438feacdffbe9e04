/* SPDX-License-Identifier: GPL-2.0 */
/* ELF files as they are shipped: plain, compressed, or inside a bzImage. */
#ifndef PTLOG_PROGRAM_ELF_UNPACK_H
#define PTLOG_PROGRAM_ELF_UNPACK_H

#include <gelf.h>
#include <stdbool.h>

#define CODE_HEAD_SIZE	1024

/* Whether the first CODE_HEAD_SIZE bytes of a file are those of a bzImage, or of ELF with code. */
bool head_is_code(const void *head);

/*
 * The program, library, module, vmlinux or debug file in @fd, or NULL. @fd may
 * be closed and replaced by another, and has to stay open as long as the result.
 */
struct Elf *elf_unpack(int *fd);

#endif
