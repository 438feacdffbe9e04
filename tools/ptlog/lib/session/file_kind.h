/* SPDX-License-Identifier: GPL-2.0 */
/* What a file is, by its first bytes. */
#ifndef PTLOG_SESSION_FILE_KIND_H
#define PTLOG_SESSION_FILE_KIND_H

#include "lib/base/base.h"

enum file_kind {
	KIND_OTHER,		/* it may be a guest's RAM, or a stream that begins anywhere */
	KIND_DUMP,
	KIND_DUMP_PART,
	KIND_SAVED,
	KIND_COMPANION,
	KIND_PACKETS,
	KIND_CODE,
	KIND_ARCHIVE,
	KIND_FOLDER,
	KIND_PROCESS_CORE,
	KIND_PERF_DATA,
	KIND_QEMU_MIGRATION,
	KIND_LIBVIRT_DOMAIN,
	NR_KINDS
};

static inline bool kind_is_input(enum file_kind kind)
{
	return kind == KIND_DUMP || kind == KIND_DUMP_PART || kind == KIND_SAVED;
}

/* Of a compressed file, @kind is that of its contents; only their start is unpacked. */
int file_identify(const char *name, int fd, enum file_kind *kind, bool *compressed);

/* What follows "FILE is", as in "a recording of perf", and what to do with such a file. */
const char *kind_description(enum file_kind kind);
const char *kind_remedy(enum file_kind kind);

#endif
