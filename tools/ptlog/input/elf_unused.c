// SPDX-License-Identifier: GPL-2.0
/* Why a file or a folder that the user gave is of no use. */
#include "input/elf_file.h"

void note_unused(struct input *in, const char *name, const char *why)
{
	input_note(in, "unused_file", "%s is not used: %s", name, why);
}

const char *other_build_text(struct input *in, const struct elf_file *file,
			     const struct module *module)
{
	char given[BUILD_ID_TEXT], recorded[BUILD_ID_TEXT], *text;
	const char *kept;

	build_id_text(recorded, module ? module->build_id : in->kernel.build_id);
	text = xasprintf("it is of another build, with build id %s; the traced %s has %s",
			 has_build_id(file->build_id) ? build_id_text(given, file->build_id) :
							"none",
			 module ? module->name : "kernel", recorded);
	kept = arena_text(&in->arena, text, strlen(text));
	free(text);
	return kept;
}

/* The name by which the kernel knows the module in @file, or NULL. */
static const char *modinfo_name(const struct elf_file *file)
{
	Elf_Data *info = elf_getdata(elf_file_section(file, SHT_PROGBITS, ".modinfo"), NULL);
	const char *field = info ? info->d_buf : NULL, *end;

	for (; field && (end = memchr(field, '\0', info->d_buf + info->d_size - (void *)field));
	     field = end + 1) {
		if (!strncmp(field, "name=", strlen("name=")))
			return field + strlen("name=");
	}
	return NULL;
}

static const char *why_no_module(struct input *in, const struct elf_file *file)
{
	const char *name = modinfo_name(file);

	for (size_t i = in->symbols.nr_modules; i--;) {
		const struct module *module = in->symbols.modules[i];

		if (module->file ||
		    (name ? strcmp(name, module->name) : !is_named_for(file->name, module)))
			continue;
		return has_build_id(module->build_id) ? other_build_text(in, file, module) :
		       "the module that was loaded has no build id to compare it with";
	}
	return "no such module was loaded";
}

static void check_file(struct input *in, const struct elf_file *file)
{
	const struct module *module = NULL;
	bool belongs = elf_file_is_of(in, file, NULL);

	for (size_t i = 0; i < in->symbols.nr_modules && !belongs; i++) {
		module = in->symbols.modules[i];
		belongs = elf_file_is_of(in, file, module);
	}
	/* A search that fails says what the file lacks. */
	if (belongs && !elf_file_holds(file, NEED_DWARF))
		elf_file_find(in, module, NEED_DWARF);
	if (!belongs && file->header.e_type == ET_REL)
		note_unused(in, file->name, why_no_module(in, file));
}

static bool has_any(struct input *in, struct elf_folder *folder, bool explain)
{
	for (size_t i = 0; i < in->symbols.nr_modules; i++) {
		if (elf_folder_has(in, folder, in->symbols.modules[i], explain))
			return true;
	}
	return elf_folder_has(in, folder, NULL, explain);
}

static void check_folder(struct input *in, struct elf_folder *folder)
{
	if (folder->used || has_any(in, folder, false))
		return;
	/* A program may ask for a file of any name. */
	for (size_t i = 0; i < in->symbols.nr_modules && !folder->used; i++) {
		if (in->symbols.modules[i]->file)
			elf_file_find(in, in->symbols.modules[i], NEED_DWARF);
	}
	if (folder->used)
		return;
	note_unused(in, folder->path, "no file in it is of a build that was traced");
	has_any(in, folder, true);
}

void note_unused_elves(struct input *in, const struct input_spec *spec)
{
	struct input_store *store = in->store;

	for (size_t i = 0; i < spec->nr_elves && spec->state_only; i++)
		note_unused(in, spec->elves[i].name ?: spec->elves[i].path,
			    "this command reads no code");
	if (spec->state_only)
		return;
	for (size_t i = 0, nr = store->nr_files; i < nr; i++) {
		if (store->files[i]->given && !store->files[i]->used)
			check_file(in, store->files[i]);
	}
	for (struct elf_folder *folder = store->elf_folders; folder; folder = folder->next) {
		if (folder->given)
			check_folder(in, folder);
	}
}
