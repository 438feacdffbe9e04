// SPDX-License-Identifier: GPL-2.0-or-later
/* "-device x86-trace" gives every CPU the trace hardware. */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "hw/boards.h"
#include "hw/qdev-properties.h"
#include "system/reset.h"
#include "model.h"

#define TYPE_X86_TRACE "x86-trace"
OBJECT_DECLARE_SIMPLE_TYPE(X86TraceDevice, X86_TRACE)

struct X86TraceDevice {
	DeviceState parent_obj;
	char *cpu;
	char *log;
	struct trace_options options;
	uint32_t tsc_khz;
	bool has_power;
};

void trace_log(struct x86_trace *t, const char *event, ...)
{
	g_autoptr(GString) line = NULL;
	const char *name;
	va_list fields;

	if (t->log_fd < 0)
		return;

	line = g_string_new(NULL);
	g_string_printf(line, "{\"event\": \"%s\", \"cpu\": %d, \"tsc\": %" PRIu64, event,
			env_cpu(t->env)->cpu_index, trace_tsc(t));
	va_start(fields, event);
	while ((name = va_arg(fields, const char *)))
		g_string_append_printf(line, ", \"%s\": %" PRIu64, name, va_arg(fields, uint64_t));
	va_end(fields);
	g_string_append(line, "}\n");

	/* A log with holes would prove what is not so. */
	if (qemu_write_full(t->log_fd, line->str, line->len) != line->len) {
		error_report(TYPE_X86_TRACE ": cannot write the log: %s", strerror(errno));
		exit(EXIT_FAILURE);
	}
}

static void equip(CPUState *cs, X86TraceDevice *device, const struct trace_part *part, int log_fd)
{
	struct x86_trace *t = g_new0(struct x86_trace, 1);
	uint32_t seed[] = { device->options.seed, cs->cpu_index };

	t->env = cpu_env(cs);
	t->part = part;
	t->options = device->options;
	t->log_fd = log_fd;
	t->random = g_rand_new_with_seed_array(seed, ARRAY_SIZE(seed));
	t->pt.caps = part->pt_odd && cs->cpu_index % 2 ? part->pt_odd : part->pt;
	trace_clock_create(t, device->tsc_khz);
	pt_create_timer(t);
	pmu_create(t);

	t->env->cpuid_version = part->signature;
	t->env->cpuid_level = part->max_leaf;
	t->env->trace = t;
}

static bool machine_suits(Error **errp)
{
	if (!tcg_enabled())
		error_setg(errp, "the trace hardware is modelled only in TCG");
	else if (current_machine->smp.cpus != current_machine->smp.max_cpus)
		error_setg(errp, "the trace hardware needs all CPUs present from the start");
	else if (x86_trace_present(cpu_env(first_cpu)))
		error_setg(errp, "the CPUs have the trace hardware already");
	else
		return true;
	return false;
}

static void x86_trace_realize(DeviceState *dev, Error **errp)
{
	X86TraceDevice *device = X86_TRACE(dev);
	const struct trace_part *part = trace_find_part(device->cpu ?: "skylake", errp);
	int log_fd = -1;
	CPUState *cs;

	if (!part || !machine_suits(errp))
		return;

	if (device->log) {
		/* Appending lets a guest that shares the folder add lines of its own. */
		log_fd = qemu_create(device->log, O_WRONLY | O_TRUNC | O_APPEND, 0666, errp);
		if (log_fd < 0)
			return;
	}

	device->tsc_khz = trace_find_tsc_khz();
	CPU_FOREACH(cs)
		equip(cs, device, part, log_fd);
	qemu_register_resettable(OBJECT(dev));
}

/* The CPUs lose power in S3. Any other reset but the first leaves RAM alone, so it is warm. */
static void x86_trace_reset(Object *object, ResetType type)
{
	X86TraceDevice *device = X86_TRACE(object);
	uint64_t now = trace_ticks(cpu_env(first_cpu)->trace);
	bool wakeup = type == RESET_TYPE_WAKEUP;
	CPUState *cs;

	CPU_FOREACH(cs) {
		struct x86_trace *t = cpu_env(cs)->trace;

		if (device->has_power)
			trace_log(t, wakeup ? "wakeup" : "reset", "ctl", t->pt.ctl, NULL);
		pt_reset(&t->pt, wakeup || !device->has_power);
		bts_reset(t);
		pmu_reset(t);
		t->vmx = (struct vmx){};
		t->clock.start = now;
		t->clock.adjust = t->options.tsc_adjust;
	}
	device->has_power = true;
}

static const Property x86_trace_properties[] = {
	DEFINE_PROP_STRING("cpu", X86TraceDevice, cpu),
	/* A file that gets a line of JSON for each enable, write, #GP, reset and so on. */
	DEFINE_PROP_STRING("log", X86TraceDevice, log),
	DEFINE_PROP_UINT32("seed", X86TraceDevice, options.seed, 0),
	/* The mean number of packets between overflows. */
	DEFINE_PROP_UINT32("overflow", X86TraceDevice, options.overflow, 0),
	/* The most nanoseconds by which a PMI of PT or BTS is late. */
	DEFINE_PROP_UINT32("skid", X86TraceDevice, options.skid, 0),
	/* One conditional branch in so many is traced the wrong way. */
	DEFINE_PROP_UINT32("corrupt", X86TraceDevice, options.corrupt, 0),
	/* What IA32_TSC_ADJUST holds after a reset, as if firmware had set it. */
	DEFINE_PROP_INT64("tsc-adjust", X86TraceDevice, options.tsc_adjust, 0),
	/* TIPs wait behind a partial TNT. */
	DEFINE_PROP_BOOL("defer", X86TraceDevice, options.defer, false),
	/* Other legal encodings: long TNTs, longer IPs, fewer compressed RETs, PAD, MNT. */
	DEFINE_PROP_BOOL("vary", X86TraceDevice, options.vary, false),
	/* The newest bytes and the output MSRs show only when TraceEn is cleared. */
	DEFINE_PROP_BOOL("hold", X86TraceDevice, options.hold, false),
	/* Power comes on with TraceEn set, as if firmware had traced until its buffer was full. */
	DEFINE_PROP_BOOL("left-on", X86TraceDevice, options.left_on, false),
};

static void x86_trace_class_init(ObjectClass *class, void *data)
{
	DeviceClass *dc = DEVICE_CLASS(class);

	dc->desc = "Intel PT, BTS and the architectural PMU";
	dc->realize = x86_trace_realize;
	dc->hotpluggable = false;
	device_class_set_props(dc, x86_trace_properties);
	set_bit(DEVICE_CATEGORY_CPU, dc->categories);
	RESETTABLE_CLASS(class)->phases.hold = x86_trace_reset;
}

static const TypeInfo x86_trace_types[] = {
	{
		.name = TYPE_X86_TRACE,
		.parent = TYPE_DEVICE,
		.instance_size = sizeof(X86TraceDevice),
		.class_init = x86_trace_class_init,
	},
};

DEFINE_TYPES(x86_trace_types)
