/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's modules, past and present, and the other code that it makes as it runs. */
#ifndef PTLOG_LINUX_MODULES_H
#define PTLOG_LINUX_MODULES_H

#include "lib/linux/entries.h"

struct module_section {
	const char *name;
	u64 addr;
};

/**
 * struct loaded_module - one stay of a module in the kernel
 * @row: as the kernel described it
 * @core: the owner of its symbols
 * @init: the owner of those of its init code, which go earlier
 * @present: it was still loaded at the end
 * @copied: the journal has its code
 * @sections: where its code was put
 * @nr_sections: the number of elements in @sections
 */
struct loaded_module {
	struct ptlog_module row;
	struct module *core;
	struct module *init;
	bool present;
	bool copied;
	struct module_section *sections;
	size_t nr_sections;
};

/**
 * struct module_list - all of them
 * @all: in no order
 * @nr: the number of elements in @all
 * @latest: the last that module_find() returned
 * @loose: symbols of no module, such as BPF programs, that have not been removed
 * @nr_loose: the number of elements in @loose
 * @nr_claimed: how many symbols the modules' tables have claimed to hold
 */
struct module_list {
	struct loaded_module *all;
	size_t nr;
	struct loaded_module *latest;
	struct loose_symbol *loose;
	size_t nr_loose;
	size_t nr_claimed;
};

/* The modules that had no file, and were still loaded at the end. */
struct absent_modules {
	const char *first;
	size_t nr;
};

/* Find the modules in the kernel's table and in @nr @stores, and add all their symbols to @in. */
void modules_load(struct module_list *list, struct input *in, const struct entries *stores,
		  size_t nr);
void modules_free(struct module_list *list);
/* The module called @name that was loaded last before @tsc, or NULL. */
struct loaded_module *module_find(struct module_list *list, const char *name, u64 tsc);

/* Make the code and the symbols of @module from its file, as changes that add that code. */
void module_rebuild(struct input *in, const struct loaded_module *module,
		    struct absent_modules *absent);
void note_absent_modules(struct input *in, const struct absent_modules *absent);

#endif
