// SPDX-License-Identifier: GPL-2.0
/*
 * The recorder's way through a boot.
 *
 *	early_pt_start()	top of setup_arch(): record into the brk area
 *	early_pt_reserve()	before memblock allocates: claim early_pt_mem=
 *	early_pt_extend()	the direct map is up: move to the real ring
 *	early_pt_prepare_cpus()	last moment of memblock: the other CPUs' rings
 *	early_pt_end_boot()	init text is about to be freed
 */
#define pr_fmt(fmt) "early_pt: " fmt

#include <linux/init.h>
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/printk.h>
#include <linux/string.h>
#include <linux/topology.h>

#include <asm/mpspec.h>
#include <asm/numa.h>
#include <asm/sections.h>

#include "recorder.h"

#define EARLY_RING_SIZE		SZ_4M
#define EARLY_JOURNAL_SIZE	SZ_512K

/* For the tables of CPUs and modules, which come after the boot CPU's ring. */
#define TABLES_SIZE		SZ_128K

/* A table and the CPU's store take a page each. What is not used is never reserved. */
RESERVE_BRK(early_pt, EARLY_RING_SIZE + EARLY_JOURNAL_SIZE + 3 * PAGE_SIZE);

static struct early_pt_cmdline cmdline __initdata;
/* The ring size that the options ask for, and the one that fits in the kept memory. */
static u64 asked_size __initdata;
static u64 ring_size __initdata;

/* Return thunks, retpolines, ftrace and ENDBR sites all grow with the text. */
static u64 __init boot_store_size(void)
{
	/* Call depth tracking, which only an option turns on, patches every call. */
	unsigned int eighths = strstr(boot_command_line, "=stuff") ? 24 : 5;

	return (_etext - _text) / 8 * eighths + (_einittext - _sinittext) + SZ_256K;
}

static enum ptlog_why_off __init apply_options(const struct pt_caps *caps)
{
	enum ptlog_why_off why = PTLOG_OFF_NOT_ASKED;
	unsigned int i;

	early_pt_set_option(EARLY_PT_MODE, "", caps);
	for (i = 0; i < EARLY_PT_NR_OPTIONS; i++)
		if (cmdline.options[i] && early_pt_set_option(i, cmdline.options[i], caps) &&
		    i == EARLY_PT_MODE)
			why = PTLOG_OFF_BAD_OPTION;
	return why;
}

/* Returns why the recorder cannot start, or PTLOG_OFF_NOT_ASKED if it can. */
static enum ptlog_why_off __init check_can_record(void)
{
	const struct pt_caps *caps = pt_unit_caps(0);
	enum ptlog_why_off why;

	if (!caps) {
		if (cmdline.asked)
			pr_err("not recording: this CPU has no Intel Processor Trace\n");
		return PTLOG_OFF_NO_PT;
	}
	why = apply_options(caps);
	if (cmdline.kdump && cmdline.asked) {
		pr_info("not recording: this is a kdump kernel\n");
		return PTLOG_OFF_KDUMP;
	}
	return why;
}

/*
 * What is left of the brk area goes back to memblock, but a vmcore has a segment
 * up to _end. That cannot be read if the crash kernel's memory begins inside it.
 */
static void __init reserve_image_end(void)
{
	memblock_reserve(__pa_symbol(_end) - PAGE_SIZE, PAGE_SIZE);
}

void __init early_pt_start(void)
{
	enum ptlog_why_off why;
	u64 size;

	reserve_image_end();
	ptlog_directory_init();
	early_pt_register_panic_notifier();
	early_pt_read_cmdline(&cmdline);
	pt_recorder_cpu_up();

	why = check_can_record();
	if (why != PTLOG_OFF_NOT_ASKED || !cmdline.asked) {
		ptlog_set_state(PTLOG_STATE_OFF, why);
		cmdline.mem = NULL;
		return;
	}

	/* A single region is aligned to its size, so half of the area goes to that. */
	asked_size = early_pt_fit_size(early_pt_settings.size, TOPA_MAX_REGION);
	ring_size = asked_size;
	size = pt_ring_fit_size(min_t(u64, ring_size, EARLY_RING_SIZE), EARLY_RING_SIZE / 2);

	/* The brk area has room for these. */
	pt_recorder_use_settings();
	ptlog_journal_start_boot(EARLY_JOURNAL_SIZE, 0, early_pt_settings.once);
	pt_recorder_install(0, size, PAGE_SIZE, NUMA_NO_NODE);
	ptlog_set_state(PTLOG_STATE_RECORDING, why);
	pt_sync_cpu();

	if (cmdline.deadline)
		early_pt_set_deadline(cmdline.deadline);
}

void __init early_pt_reserve(void)
{
	if (cmdline.mem && strchr(cmdline.mem, '@'))
		early_pt_reserve_range(cmdline.mem);
}

static bool __init keep(void)
{
	/* Without the option the CPU may lack a trace unit, on which the sizes depend. */
	if (!cmdline.mem)
		return false;
	return early_pt_keep(boot_store_size() +
			     ptlog_journal_size(early_pt_code_store_size(EARLY_PT_MIN_SIZE)) +
			     early_pt_kept_memory(EARLY_PT_MIN_SIZE, 1));
}

static u64 __init code_store_size(void)
{
	return early_pt_code_store_size(min_not_zero(asked_size, ptlog_kept_size() / 16));
}

/* For the CPUs that are known so far. */
static bool __init memory_suffices(void)
{
	return ptlog_memory_allows(boot_store_size() + ptlog_journal_size(code_store_size()) +
				   early_pt_cpu_memory(ring_size) *
				   early_pt_nr_cpus(&early_pt_settings));
}

static void __init give_up(void)
{
	pr_err("not recording: no memory for rings of %lluK\n", ring_size / SZ_1K);
	ptlog_release(PTLOG_OFF_NO_MEMORY);
}

/* Nodes are known by APIC id long before they are by CPU number. */
static int __init boot_cpu_node(void)
{
#ifdef CONFIG_NUMA
	if (boot_cpu_physical_apicid < MAX_LOCAL_APIC)
		return __apicid_to_node[boot_cpu_physical_apicid];
#endif
	return NUMA_NO_NODE;
}

/* These move what has been recorded to the best memory there is. */
static void __init move_journal(void)
{
	if (ptlog_status->state != PTLOG_STATE_OFF &&
	    ((!ptlog_is_kept() && !memory_suffices()) ||
	     ptlog_journal_start_boot(boot_store_size(), code_store_size(),
				      early_pt_settings.once)))
		give_up();
}

static int __init move_ring(void)
{
	if (!pt_recorder_ring(0)->topa.size)
		return 0;
	return ptlog_cpu_extend(early_pt_cpu_store_size(ring_size), boot_cpu_node()) ?:
	       pt_recorder_move(ring_size, boot_cpu_node());
}

static void __init fit_and_move_ring(unsigned int nr_cpus, u64 spare)
{
	if (ptlog_status->state == PTLOG_STATE_OFF)
		return;
	early_pt_measure_kept(spare);
	ring_size = early_pt_fit_kept(asked_size, nr_cpus);
	if (move_ring())
		give_up();
}

/*
 * The boot CPU took its part of the kept memory before the other CPUs were known. Move
 * its ring out, so that the memory can be divided again. If that fails, the others get
 * what is left.
 */
static void __init leave_kept_memory(void)
{
	ptlog_reserving = true;
	move_ring();
	ptlog_reserving = false;
}

void __init early_pt_extend(void)
{
	ptlog_memory_ready();
	keep();
	move_journal();
	fit_and_move_ring(1, TABLES_SIZE);
	ptlog_directory_update();
}

static int __init install_other_cpus(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (cpu && pt_recorder_install(cpu, ring_size, early_pt_cpu_store_size(ring_size),
					       early_cpu_to_node(cpu)))
			return -ENOMEM;
	return 0;
}

void __init early_pt_prepare_cpus(void)
{
	unsigned int nr_cpus = early_pt_nr_cpus(&early_pt_settings);
	bool kept_by_name;

	pt_recorder_init_percpu();

	if (ptlog_is_kept())
		leave_kept_memory();

	/* reserve_mem= is an ordinary option, and has only just been parsed. */
	if (cmdline.mem && !strchr(cmdline.mem, '@'))
		early_pt_reserve_name(cmdline.mem);
	kept_by_name = keep();
	ptlog_directory_add_tables();
	if (kept_by_name)
		move_journal();
	if (ptlog_is_kept()) {
		fit_and_move_ring(nr_cpus, 0);
		early_pt_explain_kept(asked_size, nr_cpus);
	}

	if (ptlog_status->state == PTLOG_STATE_OFF)
		return;
	if (!memory_suffices() || install_other_cpus()) {
		give_up();
		return;
	}
	ptlog_notes_start();
	if (!nr_cpus)
		pr_warn("early_pt_cpus= names no CPU of this machine\n");
	else
		pr_info("recording into %lluK for each CPU\n", ring_size / SZ_1K);
}

void early_pt_start_secondary(void)
{
	pt_recorder_cpu_up();
	pt_sync_cpu();
}

/* Not __init: none of that text may run once the journal has it as freed. */
void __ref early_pt_end_boot(void)
{
	early_pt_cancel_deadline();
	if (ptlog_status->state != PTLOG_STATE_OFF && !early_pt_settings.once && !ptlog_is_kept())
		early_pt_start_wrap_check();

	ptlog_text_free(_sinittext, __altinstr_aux_end - _sinittext);
	ptlog_journal_end_boot();
}
