// SPDX-License-Identifier: GPL-2.0
/* Which name a value gets, and how that is written. */
#include <stdio.h>

#include "lib/base/escape.h"
#include "lib/linux/kernel_data.h"

#define MAX_ERRNO	4095
#define FIRST_INTERNAL	512

/* Those that the kernel does not return to programs, and that the C library does not know. */
static const char *error_name(unsigned int error)
{
	static const char * const internal[] = {
		"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD",
		"ERESTART_RESTARTBLOCK", "EPROBE_DEFER", "EOPENSTALE", "ENOPARAM", NULL,
		"EBADHANDLE", "ENOTSYNC", "EBADCOOKIE", "ENOTSUPP", "ETOOSMALL", "ESERVERFAULT",
		"EBADTYPE", "EJUKEBOX", "EIOCBQUEUED", "ERECALLCONFLICT", "ENOGRACE",
	};

	return error - FIRST_INTERNAL < ARRAY_SIZE(internal) ? internal[error - FIRST_INTERNAL] :
							       strerrorname_np(error);
}

/* A number that is -1 seldom means EPERM. */
static bool name_error(u64 value, enum data_use use, struct data_name *name)
{
	const char *text = error_name(-value);

	if (!text || (use == USED_AS_NUMBER && value == UINT64_MAX))
		return false;
	return set_name(name, use == USED_AS_POINTER ? DATA_ERROR_POINTER : DATA_ERROR, text, value,
			0);
}

static bool name_low(const struct input *in, u64 value, struct data_name *name)
{
	if (value < PAGE_BYTES)
		return set_name(name, DATA_NULL, "", 0, 0);
	return !(value >> (in->kernel.paging_levels == 5 ? 56 : 47)) &&
	       set_name(name, DATA_USER, "", value, 0);
}

/* The list of tasks takes the longest to read, so it comes last. */
static bool name_address(struct input *in, u64 value, u64 tsc, struct data_name *name)
{
	struct data_name task;

	if (name_symbol(in, value, tsc, name) || name_per_cpu(in, value, name))
		return true;
	if (!name_slab(in, value, name))
		return name_task(in, value, name);
	if (name->size >= task_size(in) && name_task(in, value, &task))
		*name = task;
	return true;
}

static bool find_name(struct input *in, u64 value, enum data_use use, u64 tsc,
		      struct data_name *name)
{
	if (value >= -(u64)MAX_ERRNO)
		return name_error(value, use, name);
	if (name_poison(value, name))
		return true;
	if (!is_kernel_address(value))
		return use == USED_AS_POINTER && name_low(in, value, name);
	/* Only what is canonical is worth the types that the rest needs. */
	return value >> 56 == 0xff && name_address(in, value, tsc, name);
}

bool data_name_of(struct input *in, u64 value, enum data_use use, u64 tsc, struct data_name *name)
{
	if (!find_name(in, value, use, tsc, name)) {
		*name = (struct data_name){ };
		return false;
	}
	name->offset = value - name->base;
	/* It may have been cut inside a character. */
	sanitize(name->name);
	return true;
}

char *data_name_text(const struct data_name *name, char text[DATA_TEXT_MAX])
{
	const struct module *module = name->symbol ? name->symbol->module : NULL;
	char offset[24] = "", owner[64] = "";

	if (name->offset)
		sprintf(offset, "%c%#" PRIx64, name->offset < 0 ? '-' : '+',
			name->offset < 0 ? -(u64)name->offset : (u64)name->offset);
	if (module)
		snprintf(owner, sizeof(owner), " [%.56s]", module->name);

#define say(...) snprintf(text, DATA_TEXT_MAX, __VA_ARGS__)
	switch (name->kind) {
	case DATA_NULL:
		say("NULL%s", offset);
		break;
	case DATA_ERROR:
		say("-%s", name->name);
		break;
	case DATA_ERROR_POINTER:
		say("ERR_PTR(-%s)", name->name);
		break;
	case DATA_POISON:
		say("%s%s (%s)", name->name, offset, poison_meaning(name->name));
		break;
	case DATA_USER:
		say("a user address");
		break;
	case DATA_CODE:
	case DATA_VARIABLE:
		say("%s%s%s", name->name, offset, owner);
		break;
	case DATA_PER_CPU:
		say("%s%s%s of CPU %u", name->name, offset, owner, name->id);
		break;
	case DATA_SLAB:
		say("%s object%s%s", name->name, offset,
		    (u64)name->offset < name->size ? "" : " (outside it)");
		break;
	case DATA_TASK:
		say("task_struct%s of %s/%u", offset, name->name, name->id);
		break;
	case DATA_TASK_STACK:
		say("stack of %s/%u", name->name, name->id);
		break;
	case DATA_IRQ_STACK:
		say("interrupt stack of CPU %u", name->id);
		break;
	default:
		*text = '\0';
	}
#undef say
	return text;
}

const struct type *data_name_type(struct input *in, const struct data_name *name)
{
	if (name->kind == DATA_TASK)
		return type_named(&in->program, NULL, "task_struct");
	if (name->kind == DATA_VARIABLE || name->kind == DATA_PER_CPU)
		return type_of_variable(&in->program, name->symbol);
	return NULL;
}
