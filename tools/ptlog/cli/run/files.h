/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reader of a pipe or a terminal waits until its last writer has closed it.
 * That should be the program, and never a process of ptlog's.
 */
#ifndef PTLOG_CLI_RUN_FILES_H
#define PTLOG_CLI_RUN_FILES_H

/* Close what ptlog has inherited, but for standard error. Input and output become /dev/null. */
void files_close_inherited(void);

/**
 * struct parked_file - a file that is open only while something is written to it
 * @fd: its number, which is /dev/null in between
 * @place: an O_PATH descriptor, which counts as no writer; -1 if @fd simply stays open
 */
struct parked_file {
	int fd;
	int place;
};

/* Let go of @file->fd, unless it is a regular file, for whose end nobody waits. */
void file_park(struct parked_file *file);
/* Open a parked file again, if it can still be had; and close it again. */
void file_unpark(const struct parked_file *file);
void file_repark(const struct parked_file *file);

#endif
