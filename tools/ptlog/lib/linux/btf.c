// SPDX-License-Identifier: GPL-2.0
/* The BTF in a kernel's memory: a section of vmlinux, and a copy of each module's. */
#include "lib/linux/data.h"
#include "lib/linux/kernel_data.h"
#include "lib/program/elf_file.h"

/**
 * struct btf_search - a walk through the kernel's list of struct btf_module
 * @name: the module that is sought
 * @list: the offset of btf_module.list
 * @module: that of btf_module.module
 * @btf: that of btf_module.btf
 * @module_name: that of module.name
 * @found: the address of the module's struct btf, or 0
 */
struct btf_search {
	const char *name;
	u64 list;
	u64 module;
	u64 btf;
	u64 module_name;
	u64 found;
};

static bool check_module(struct input *in, u64 node, void *ctx)
{
	struct btf_search *search = ctx;
	char name[PTLOG_MODULE_NAME_SIZE];
	u64 entry = node - search->list;

	if (kernel_string(in, kernel_word(in, entry + search->module) + search->module_name, name,
			  sizeof(name)) && !strcmp(name, search->name))
		search->found = kernel_word(in, entry + search->btf);
	return !search->found;
}

/* The stay of @module that lasts: its own, or a later one of the same build. NULL if none does. */
static const struct module *as_loaded(const struct symbols *table, const struct module *module)
{
	for (size_t i = 0; i < table->nr_modules; i++) {
		const struct module *other = table->modules[i];

		if (!other->until && !strcmp(other->name, module->name) &&
		    (other->from == module->from || same_build(other->build_id, module->build_id)))
			return other;
	}
	return NULL;
}

/* For a module of which the recorder has made no copy. */
static u64 find_in_list(struct input *in, const struct module *module, size_t *size)
{
	struct btf_search search = { .name = module->name };
	u64 data, data_size;
	const struct wanted_member wanted[] = {
		{ "btf_module", "list", &search.list },
		{ "btf_module", "module", &search.module },
		{ "btf_module", "btf", &search.btf },
		{ "module", "name", &search.module_name },
		{ "btf", "data", &data },
		{ "btf", "data_size", &data_size },
	};
	u32 bytes;

	if (!kernel_offsets(in, wanted, ARRAY_SIZE(wanted)))
		return 0;
	kernel_list_walk(in, kernel_symbol(in, "btf_modules"), MAX_MODULES, check_module, &search);
	if (!search.found || !data_read(in, search.found + data_size, &bytes, sizeof(bytes)))
		return 0;
	*size = bytes;
	return kernel_word(in, search.found + data);
}

void *kernel_read_btf(struct program *prog, const struct module *module, size_t *size)
{
	struct input *in = container_of(prog, struct input, program);
	u64 addr;
	void *data;

	if (!data_is_available(in))
		return NULL;
	if (module) {
		module = as_loaded(&prog->symbols, module);
		if (!module)
			return NULL;
		*size = module->btf_size;
		addr = module->btf ?: find_in_list(in, module, size);
	} else {
		/* kallsyms has the bounds of sections even without CONFIG_KALLSYMS_ALL. */
		addr = kernel_symbol(in, "__start_BTF");
		*size = kernel_symbol(in, "__stop_BTF") - addr;
	}
	if (!addr || !*size || *size > MAX_BTF_SIZE)
		return NULL;
	data = xmalloc(*size);
	if (!data_read(in, addr, data, *size))
		zfree(data);
	return data;
}
