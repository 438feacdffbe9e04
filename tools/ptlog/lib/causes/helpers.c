// SPDX-License-Identifier: GPL-2.0
/* The functions of Linux that are never to blame, since they work for a caller that is. */
#include "lib/causes/report.h"

/* These act for their caller, or report on it. */
static const char *const helpers[] = {
	"panic", "nmi_panic", "__stack_chk_fail", "usercopy_abort", "__check_*object*",
	"__fortify_*", "__list_*_valid*", "refcount_warn_saturate", "*kasan_*", "__asan_*",
	"__warn_printk", "warn_slowpath_fmt", "ptlog_freeze",
	"memcpy*", "__memcpy*", "memset*", "__memset*", "memmove*", "__memmove*",
	"_raw_*lock*", "do_raw_*lock*", "*queued_*_lock_slowpath", "*mutex_lock*",
	"down", "__down*",
	"delay_*", "__delay", "*_udelay", "__ndelay", "read_tsc", "rep_nop",
	"schedule*", "__schedule", "__switch_to*", "*wait_for_common*", "wait_for_completion*",
	"msleep*", "native_halt", "*safe_halt", NULL
};

/* With those above, these put their caller to sleep. */
static const char *const waits[] = {
	"__schedule_bug", "io_schedule*", "preempt_schedule*", "__cond_resched*", "usleep_range*",
	"down_*", "rwsem_down_*", "*percpu_down_*", "percpu_rwsem_wait*", "rt_mutex_*",
	"*wait_on_bit*", "bit_wait*", "wait_woken", "folio_wait_*", "wait_on_page_*",
	"__folio_lock*", "__wait_on_buffer", "__lock_buffer", "*submit_bio_wait", "blk_io_schedule",
	"__wait_rcu_gp", "*synchronize_rcu*", "*synchronize_srcu*", "flush_work", "__flush_work*",
	NULL
};

/* The ways into the allocators. Their checks run many calls further in. */
static const char *const allocators[] = {
	"kfree", "kfree_sensitive", "kvfree*", "*kmalloc*", "krealloc*", "kmem_cache_alloc*",
	"kmem_cache_free*", "*alloc_pages*", "*free_pages*", "free_unref_*", "get_zeroed_page*",
	"*folio_alloc*", "*folio_put*", "folios_put*", "pagefault_out_of_memory", NULL
};

/* What the compiler's instrumentation calls. */
static const char *const sanitizers[] = {
	"__ubsan_handle_*", "__tsan_*", "__kcsan_*", "__msan_*", "kmsan_*", NULL
};

static const char *const copies[] = { "*check_*object*", NULL };

/* Through which functions the code that checks for @reason is entered, or NULL. */
static const char *const *checkers_of(u32 reason)
{
	switch (reason) {
	case PTLOG_FREEZE_HUNG_TASK:
	case PTLOG_FREEZE_SCHEDULE_BUG:
		return waits;
	case PTLOG_FREEZE_USERCOPY:
		return copies;
	case PTLOG_FREEZE_SLAB:
	case PTLOG_FREEZE_BAD_PAGE:
	case PTLOG_FREEZE_KFENCE:
	case PTLOG_FREEZE_OUT_OF_MEMORY:
		return allocators;
	case PTLOG_FREEZE_UBSAN:
	case PTLOG_FREEZE_KCSAN:
	case PTLOG_FREEZE_KMSAN:
		return sanitizers;
	default:
		return NULL;
	}
}

bool is_helper(u32 reason, const struct function *fn)
{
	const char *const *checkers = checkers_of(reason);

	return function_matches(fn, helpers) || (checkers && function_matches(fn, checkers));
}

size_t outside_checker(const struct scene *scene, u32 reason)
{
	const char *const *checkers = checkers_of(reason);

	/* A fault is at its own instruction, and a sleep leads straight into the scheduler. */
	if (!scene->stopped || scene->stopper.call.kind == CALL_INTERRUPT || checkers == waits)
		return scene->nr_frames;
	for (size_t i = scene->nr_frames; i--;) {
		const struct call *call = &scene->frames[i].call;

		/* The firmware reports in an interrupt, whatever the CPU was doing. */
		if (call->kind == CALL_INTERRUPT)
			return reason == PTLOG_FREEZE_HARDWARE_ERROR ? i : scene->nr_frames;
		if (checkers && function_matches(call->fn, checkers))
			return i;
	}
	return scene->nr_frames;
}
