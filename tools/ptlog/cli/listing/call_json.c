// SPDX-License-Identifier: GPL-2.0
/* Calls, addresses and tasks in JSON. */
#include "cli/listing/describe.h"
#include "lib/calls/site.h"

void json_function(struct json *json, const struct function *fn)
{
	json_string(json, "function", fn ? fn->name : NULL);
	if (fn && fn->name != fn->symbol->name)
		json_string(json, "symbol", fn->symbol->name);
	json_string(json, "module", module_of(fn) ? module_of(fn)->name : NULL);
}

static void render_source(struct out *out, const struct site *site)
{
	struct json json = { .out = out };

	for (size_t i = 0; i < site->nr_lines; i++) {
		const struct source_line *line = &site->lines[i];
		const char *name = site_function(site, i);

		json_object(&json, NULL);
		json_string(&json, "function", name);
		if (name != line->function)
			json_string(&json, "symbol", line->function);
		json_string(&json, "file", line->file);
		json_uint(&json, "line", line->line);
		json_end(&json);
	}
}

static void json_source(struct json *json, struct input *in, const struct function *fn, u64 addr)
{
	struct site *site = fn ? site_at(in, fn, addr) : NULL;

	json_array(json, "source");
	if (site)
		site_print(json->out, site, &site->json, render_source);
	json_end(json);
}

void json_place_members(struct json *json, struct input *in, const struct function *fn, u64 addr,
			bool source)
{
	json_hex(json, "address", addr);
	json_function(json, fn);
	if (function_holds(fn, addr))
		json_hex(json, "offset", addr - fn->symbol->addr);
	else
		json_null(json, "offset");
	if (source)
		json_source(json, in, fn, addr);
}

void json_place(struct json *json, const char *key, struct input *in, const struct function *fn,
		u64 addr, bool source)
{
	json_object(json, key);
	json_place_members(json, in, fn, addr, source);
	json_end(json);
}

void json_task(struct json *json, const struct ptlog_task *who)
{
	if (who)
		json_uint(json, "pid", who->pid);
	else
		json_null(json, "pid");
	json_string(json, "comm", who ? who->comm : NULL);
}

void json_borrower(struct json *json, const struct input *in, int cpu, u64 tsc)
{
	const struct ptlog_task *borrower = input_borrower(in, cpu, tsc);

	if (!borrower)
		return;
	json_object(json, "borrower");
	json_task(json, borrower);
	json_end(json);
}

void json_moment(struct json *json, const struct input *in, u64 tsc, u64 origin)
{
	if (tsc)
		json_uint(json, "tsc", tsc);
	else
		json_null(json, "tsc");
	if (tsc && in->clock.tsc_khz)
		json_int(json, "time_ns", input_ns(in, tsc - origin));
	else
		json_null(json, "time_ns");
}

void json_call(struct json *json, struct timeline *timeline, const struct call *call, u64 origin,
	       bool source)
{
	struct input *in = timeline->in;

	json_string(json, "type", call_kind_name(call));
	json_int(json, "cpu", call->cpu);
	json_task(json, call->who);
	json_moment(json, in, call->tsc, origin);
	json_int(json, "depth", call->depth);
	if (call->kind == CALL_GAP) {
		json_string(json, "cause", gap_cause_name(call->gap.cause));
		json_uint(json, "ticks", call->gap.ticks);
		if (gap_is_loan(call->gap.cause))
			json_borrower(json, in, call->cpu, call->tsc);
	}
	if (!call_opens(call))
		return;
	json_function(json, call->fn);
	json_hex(json, "to", call->to);
	if (call->from)
		json_place(json, "from", in, call_source(timeline, call), call->from, source);
	if (call->kind == CALL_STRAY)
		json_place(json, "expected", in,
			   function_at(timeline->functions, call->cr3, call->expected, call->tsc),
			   call->expected, false);
	if (call->flags & CALL_F_INDIRECT)
		json_bool(json, "indirect", true);
	if (call->flags & CALL_F_UNSURE)
		json_bool(json, "unsure", true);
}

void json_notes(struct json *json, const struct input *in)
{
	json_array(json, "notes");
	for (size_t i = 0; i < in->notes.nr; i++) {
		json_object(json, NULL);
		json_string(json, "code", in->notes.all[i].code);
		json_string(json, "message", in->notes.all[i].text);
		json_end(json);
	}
	json_end(json);
}
