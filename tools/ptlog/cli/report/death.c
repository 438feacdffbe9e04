// SPDX-License-Identifier: GPL-2.0
#include "cli/listing/describe.h"
#include "cli/report/death.h"

static const char *branch_name(enum wild_branch branch)
{
	static const char * const names[] = {
		[WILD_CALL] = "call", [WILD_JUMP] = "jump", [WILD_RETURN] = "return",
	};

	return names[branch];
}

/* The file that is mapped at @addr, or NULL. */
static const struct process_mapping *file_at(const struct input *in, u64 addr)
{
	const struct process_mapping *mapping = process_mapping_at(&in->process, addr);

	return mapping && mapping->path[0] == '/' && !mapping->unmapped ? mapping : NULL;
}

static void say_place(struct out *out, struct input *in, struct functions *functions, u64 addr)
{
	const struct function *fn = function_at(functions, 0, addr, 0);
	const struct process_mapping *file = file_at(in, addr);

	describe_address(out, fn, addr);
	describe_source(out, in, " at ", fn, addr);
	if (!fn && file)
		out_printf(out, ", at offset 0x%" PRIx64 " of %s",
			   addr - file->start + file->offset, file->path);
}

void death_print_details(struct out *out, struct input *in, struct functions *functions)
{
	const struct death *death = in->process.death;
	u64 ip = death->signal.ip;

	out_str(out, "  in ");
	if (death->site || in->process.nr_mappings)
		say_place(out, in, functions, death->site);
	else
		out_str(out, "an unknown place");
	if (death->branch) {
		out_printf(out, "\n  by a %s to ", branch_name(death->branch));
		describe_address(out, function_at(functions, 0, ip, 0), ip);
		out_str(out, ", where no code is mapped");
	}
	if (death->handled && death->final.number) {
		out_str(out, "\n  Its handler ran, and the program ended by ");
		say_signal(out, &death->final);
		if (death->final.ip != ip) {
			out_str(out, "\n    in ");
			say_place(out, in, functions, death->final.ip);
		}
	} else if (death->handled) {
		out_printf(out, "\n  Its handler ran, and the program exited with status %d",
			   death->exit_status);
	}
	out_char(out, '\n');
}

static void json_signal(struct json *json, const struct process_signal *signal)
{
	char name[SIGNAL_NAME_MAX];

	json_object(json, "signal");
	json_uint(json, "number", signal->number);
	json_string(json, "name", signal_name(name, signal->number));
	json_int(json, "code", signal->code);
	if (signal_has_address(signal))
		json_hex(json, "address", signal->address);
	if (signal->sender)
		json_uint(json, "sender", signal->sender);
	json_end(json);
}

static void json_address(struct json *json, const char *key, struct input *in,
			 struct functions *functions, u64 addr, bool source)
{
	json_place(json, key, in, function_at(functions, 0, addr, 0), addr, source);
}

static void json_handler(struct json *json, struct input *in, struct functions *functions)
{
	const struct death *death = in->process.death;

	if (!death->handled) {
		json_null(json, "handler");
		return;
	}
	json_object(json, "handler");
	if (death->final.number) {
		json_signal(json, &death->final);
		json_address(json, "ip", in, functions, death->final.ip, true);
	} else {
		json_int(json, "exit_status", death->exit_status);
	}
	json_end(json);
}

void death_print_json(struct json *json, struct input *in, struct functions *functions)
{
	const struct death *death = in->process.death;
	const struct process_mapping *file = file_at(in, death->signal.ip);

	json_uint(json, "pid", death->task.tgid);
	json_uint(json, "tid", death->task.pid);
	json_string(json, "comm", death->task.comm);
	json_signal(json, &death->signal);
	json_address(json, "ip", in, functions, death->signal.ip, false);
	json_address(json, "fault", in, functions, death->site, true);
	json_string(json, "wild_branch", branch_name(death->branch));
	json_string(json, "ip_file", file ? file->path : NULL);
	if (file)
		json_hex(json, "ip_file_offset", death->signal.ip - file->start + file->offset);
	json_handler(json, in, functions);
}
