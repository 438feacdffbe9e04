// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>

#include "lib/base/base.h"
#include "lib/linux/function_names.h"

#define NAMES(...)	((const char *const []){ __VA_ARGS__, NULL })

/* A star stands for any characters. */
static const char *const *const classes[NR_FUNCTION_CLASSES] = {
	[FN_NONE] = (const char *const []){ NULL },
	[FN_THUNK] = (const char *const []){
		"*_return_thunk", "srso_*safe_ret", "__SCT__*", "__static_call_return",
		"__fentry__", "*@plt", NULL
	},
	[FN_RETURN_THUNK] = NAMES("*_return_thunk"),
	[FN_RETPOLINE] = NAMES("__x86_indirect_*", "__llvm_retpoline_*"),
	[FN_RETURN_HOOK] = NAMES("return_to_handler", "arch_rethook_trampoline"),
	[FN_TRACER] = (const char *const []){
		"ftrace_trampoline", "ftrace_caller*", "ftrace_regs_caller*", "bpf_trampoline_*",
		NULL
	},
	[FN_PADDING] = NAMES("__pfx_*"),
	[FN_BPF_IMAGE] = NAMES("bpf_trampoline_*", "bpf_dispatcher_*"),
	[FN_INTERRUPT] = (const char *const []){
		"asm_exc_*", "asm_sysvec_*", "asm_*_interrupt", "*_entries_start",
		"early_idt_handler_array", NULL
	},
	[FN_DEVICE_INTERRUPT] = NAMES("*_entries_start"),
	[FN_EARLY_EXCEPTION] = NAMES("early_idt_handler_array"),
	[FN_BREAKPOINT] = NAMES("asm_exc_int3"),
	[FN_NMI] = NAMES("asm_exc_nmi"),
	[FN_SYSCALL] = NAMES("entry_SYSCALL_64", "entry_SYS*_compat", "asm_int80_emulation"),
	[FN_OWN_STACK] = (const char *const []){
		"asm_exc_nmi*", "asm_exc_debug", "asm_exc_double_fault", "asm_exc_machine_check",
		"asm_exc_vmm_communication", "asm_exc_xen_*", "early_idt_handler_array", NULL
	},
	[FN_ERROR_CODE] = (const char *const []){
		"asm_exc_page_fault", "asm_exc_general_protection", "asm_exc_invalid_tss",
		"asm_exc_segment_not_present", "asm_exc_stack_segment", "asm_exc_alignment_check",
		"asm_exc_control_protection", NULL
	},
	[FN_START] = NAMES("ret_from_fork_asm", "_start"),
	[FN_RUN_TIMERS] = NAMES("call_timer_fn*", "__run_timer*", "run_timer_softirq"),
	[FN_RUN_HRTIMERS] = NAMES("__hrtimer_run_queues*"),
	[FN_RUN_TASKLETS] = NAMES("tasklet_action*", "tasklet_hi_action"),
	[FN_RUN_RCU_CALLBACKS] = NAMES("rcu_do_batch*", "rcu_core", "rcu_core.*", "rcu_core_si"),
	[FN_RUN_SOFTIRQS] = NAMES("handle_softirqs*", "__do_softirq"),
	[FN_RUN_WORK] = NAMES("process_one_work*", "process_scheduled_works*"),
	[FN_RUN_INTERRUPT] = (const char *const []){
		"asm_sysvec_*", "asm_*_interrupt", "*_entries_start", "sysvec_*",
		"common_interrupt", NULL
	},
	[FN_RUN_NMI] = NAMES("asm_exc_nmi*", "exc_nmi"),
	[FN_INTERRUPT_EXIT] = NAMES("irqentry_exit*"),
	[FN_SWITCH] = NAMES("__switch_to"),
	[FN_IDLE] = (const char *const []){
		"do_idle", "*_idle", "*_idle_call", "cpuidle_*", "*safe_halt", "*idle_with_hints",
		NULL
	},
	[FN_PREEMPT] = (const char *const []){
		"preempt_schedule*", "__cond_resched*", "irqentry_exit*", "*exit_to_user_mode*",
		NULL
	},
	[FN_TASK_END] = NAMES("do_task_dead"),
	[FN_WAIT] = (const char *const []){
		"__schedule_bug", "io_schedule*", "preempt_schedule*", "__cond_resched*",
		"usleep_range*", "down_*", "rwsem_down_*", "*percpu_down_*", "percpu_rwsem_wait*",
		"rt_mutex_*", "*wait_on_bit*", "bit_wait*", "wait_woken", "folio_wait_*",
		"wait_on_page_*", "__folio_lock*", "__wait_on_buffer", "__lock_buffer",
		"*submit_bio_wait", "blk_io_schedule", "__wait_rcu_gp", "*synchronize_rcu*",
		"*synchronize_srcu*", "flush_work", "__flush_work*", NULL
	},
	[FN_LOCK_WRAPPER] = NAMES("lock_*", "*_lock", "*_lock_*", "unlock_*", "*_unlock*"),
	[FN_SCHEDULE] = NAMES("schedule", "io_schedule"),
	[FN_IRQ_HANDLER] = NAMES("__handle_irq_event_percpu", "irq_*thread_fn"),
	[FN_TICK] = NAMES("tick_nohz_*handler", "tick_sched_timer"),
	[FN_NO_RETURN] = (const char *const []){
		"panic", "__stack_chk_fail", "__fortify_panic", "usercopy_abort", "do_exit",
		"kthread_exit", "*_and_exit", "__module_put_and_kthread_exit", NULL
	},
	[FN_PANIC] = NAMES("panic", "crash_kexec", "__crash_kexec"),
	[FN_HARD_WATCHDOG] = NAMES("watchdog_hardlockup_check"),
	[FN_SOFT_WATCHDOG] = NAMES("watchdog_timer_fn"),
	[FN_SANITIZER] = NAMES("__ubsan_handle_*", "__tsan_*", "__kcsan_*", "__msan_*", "kmsan_*"),
	[FN_USERCOPY_CHECK] = NAMES("*check_*object*"),
	[FN_ALLOCATOR] = (const char *const []){
		"kfree", "kfree_sensitive", "kvfree*", "*kmalloc*", "krealloc*",
		"kmem_cache_alloc*", "kmem_cache_free*", "*alloc_pages*", "*free_pages*",
		"free_unref_*", "get_zeroed_page*", "*folio_alloc*", "*folio_put*", "folios_put*",
		"pagefault_out_of_memory", NULL
	},
	[FN_HELPER] = (const char *const []){
		"panic", "nmi_panic", "__stack_chk_fail", "usercopy_abort", "__check_*object*",
		"__fortify_*", "__list_*_valid*", "refcount_warn_saturate", "*kasan_*", "__asan_*",
		"__warn_printk", "warn_slowpath_fmt", "ptlog_freeze", "memcpy*", "__memcpy*",
		"memset*", "__memset*", "memmove*", "__memmove*", "_raw_*lock*", "do_raw_*lock*",
		"*queued_*_lock_slowpath", "*mutex_lock*", "down", "__down*", "delay_*", "__delay",
		"*_udelay", "__ndelay", "read_tsc", "rep_nop", "schedule*", "__schedule",
		"__switch_to*", "*wait_for_common*", "wait_for_completion*", "msleep*",
		"native_halt", "*safe_halt", NULL
	},
	[FN_OPAQUE] = (const char *const []){
		"_printk", "vprintk*", "_dev_*", "schedule*", "__cond_resched", "*kmalloc*",
		"kfree", "kmem_cache_*", "*alloc_pages*", "*free_pages*", "*vmalloc*", "vfree",
		NULL
	},
	[FN_LIBRARY] = (const char *const []){
		"str*", "mem*", "kstr*", "kmemdup*", "*snprintf", "*sprintf", "string*", "_printk",
		"vprintk*", "_dev_*", "seq_printf", "seq_put*", "mutex_*", "__mutex_*", "up",
		"up_*", "down_*", "rwsem_*", "osq_*", "*wait_queue*", "__wake_up*",
		"prepare_to_wait*", "finish_wait", "complete", "complete_all", "swake_up*",
		"try_to_wake_up", "wake_up_process", "kref_*", "refcount_*", "kobject_*",
		"put_device", "get_device", "*kfree_skb*", "consume_skb", "sk_skb_reason_drop",
		"skb_release_*", "skb_free_head", "*_call_rcu", "*call_rcu_common*", "call_rcu",
		"devm_*", "vfree", "rb_*", "__rb_*", "xa_*", "xas_*", "idr_*", "radix_tree_*",
		"llist_*", "list_sort",
		"*call_chain*", "sort", "sort_r", NULL
	},
	[FN_WRITER] = (const char *const []){
		"*memcpy*", "*memmove*", "*memset*", "*strcpy*", "strncpy*", "*strscpy*", "strlcat",
		"strcat", "strncat", "*sprintf", "*snprintf", "*scnprintf", "*sscanf", "kstrto*",
		"*copy_from_user*", "_copy_from_iter*", "rep_movs_alternative",
		"simple_write_to_buffer", "skb_copy_bits", "init_timer*", "timer_shutdown*",
		"*mod_timer*", "add_timer*", "hrtimer_init*", "__hrtimer_init*", "tasklet_setup",
		"tasklet_init", "__init_*_head", "__mutex_init", "*wait_queue*", "*_chain_register",
		"*call_rcu*", "__bitmap_set", "__bitmap_clear", "hex2bin", "bin2hex", NULL
	},
	[FN_LOOKUP] = (const char *const []){
		"xa_*", "xas_*", "__xa_*", "idr_*", "*radix_tree_*", "rb_*", "mas_*", "mt_*",
		"mtree_*", "*find*", "*lookup*", "*dequeue*", "*_get_by_*", NULL
	},
	[FN_ITERATOR] = NAMES("*_next", "*_prev", "*_first", "*_last"),
	[FN_SET_UP] = NAMES("init_timer*", "*hrtimer_init*", "__init_*_head", "*memset*"),
	[FN_COPY] = (const char *const []){
		"*memcpy*", "*memmove*", "*strcpy*", "strncpy*", "*strscpy*", "strlcat", "strcat",
		"strncat", "vsnprintf", "string*", "number", "rep_movs_alternative", "__bitmap_set",
		"__bitmap_clear", "hex2bin", "bin2hex", NULL
	},
	[FN_DUPLICATE] = NAMES("*memdup*", "*strdup*", "*strndup*", "k*asprintf*"),
	[FN_TEXT_WRITER] = NAMES("*sprintf", "*snprintf", "*scnprintf", "str*cpy", "*strscpy*",
				 "str*cat"),
	[FN_FILL] = NAMES("*memset*", "rep_stos_alternative", "clear_page*"),
	[FN_TIMER] = (const char *const []){
		"init_timer*", "*mod_timer*", "add_timer*", "*timer_delete*", "detach_if_pending",
		"enqueue_timer", "__run_timer*", "*hrtimer_init*", "hrtimer_start*",
		"*remove_hrtimer", "timerqueue_*", "*queue_work*",
		"delayed_work_timer_fn", "*queue_delayed_work*", NULL
	},
	[FN_QUEUE_WORK] = NAMES("queue_*work*", "mod_delayed_work*"),
	[FN_SLAB_ALLOC] = NAMES("*kmalloc*", "kmem_cache_alloc*", "*slab_alloc*"),
	[FN_SLAB_FREE] = NAMES("kfree", "kmem_cache_free"),
	[FN_PAGE_ALLOC] = NAMES("*get_free_pages*", "get_zeroed_page*", "v[mz]alloc*"),
	[FN_UNMAP] = NAMES("vfree*", "vunmap", "kvfree*", "iounmap", "memunmap", "free_pages*"),
	[FN_DESTROY] = NAMES("*destroy*", "*unregister*", "free_*", "*_free", "kthread_stop"),
	[FN_COUNT_WRAPPER] = (const char *const []){
		"*_put", "*_put.*", "*_get", "*_get.*", "put_*", "*_unref", "*_ref", NULL
	},
	[FN_CLOSE] = NAMES("__fput"),
	[FN_REFCOUNT_CHECK] = NAMES("refcount_warn_saturate"),
	[FN_LIST_CHECK] = NAMES("__list_*_valid*"),
	[FN_STACK_CHECK] = NAMES("__stack_chk_fail"),
	[FN_MODULE_EXIT] = NAMES("cleanup_module"),
	[FN_SYSCALL_HANDLER] = NAMES("__x64_sys_*", "__ia32_sys_*", "__ia32_compat_sys_*"),
	[FN_DISPATCH] = (const char *const []){
		/* System calls */
		"do_syscall_64", "x64_sys_call", "ia32_sys_call", "do_int80_emulation",
		"do_SYSENTER_32", "do_fast_syscall_32", "__do_fast_syscall_32", "__se_sys_*",
		"ksys_*", "syscall_exit_to_user_mode", "task_work_run",
		/* Files and sockets */
		"vfs_read", "vfs_write", "vfs_readv", "vfs_writev", "do_readv", "do_writev",
		"do_iter_readv_writev", "vfs_ioctl", "do_vfs_ioctl", "do_sys_open*", "do_filp_open",
		"path_openat", "vfs_open", "do_dentry_open", "chrdev_open", "misc_open", "__fput",
		"__fput_sync", "____fput", "do_sys_poll", "full_proxy_*", "proc_reg_*",
		"proc_sys_read", "proc_sys_write", "proc_sys_call_handler", "seq_read",
		"seq_read_iter", "kernfs_fop_*", "kernfs_seq_show", "sysfs_kf_*", "dev_attr_s*",
		"kobj_attr_s*", "module_attr_s*", "param_attr_s*", "simple_attr_*",
		"debugfs_attr_*", "__sys_send*", "__sys_recv*", "___sys_*", "____sys_*",
		"sock_read_iter", "sock_write_iter", "sock_sendmsg", "__sock_sendmsg",
		"sock_recvmsg", "sock_ioctl", "sock_do_ioctl",
		/* Page faults */
		"exc_page_fault", "do_user_addr_fault", "handle_mm_fault", "__handle_mm_fault",
		"__do_fault",
		/* Interrupts and softirqs */
		"__sysvec_*", "__common_interrupt", "handle_edge_irq",
		"handle_level_irq", "handle_fasteoi_irq", "handle_irq_event*",
		"__handle_irq_event_percpu", "default_do_nmi", "nmi_handle", "irq_work_run*",
		"irq_work_single", "generic_smp_call_function_single_interrupt",
		"__flush_smp_call_function_queue", "hrtimer_interrupt", "hrtimer_run_softirq",
		"irq_exit", "irq_exit_rcu", "__irq_exit_rcu", "__local_bh_enable_ip", "do_softirq",
		"run_timer_base", "expire_timers", "timer_expire_remote", "tmigr_handle_remote*",
		"net_rx_action", "__napi_poll",
		"process_backlog", "__netif_receive_skb*",
		/* Threads and workqueues */
		"ret_from_fork*", "kthread", "kthread_worker_fn", "smpboot_thread_fn",
		"run_ksoftirqd", "irq_thread", "irq_thread_fn", "worker_thread", "rescuer_thread",
		"bh_worker", "workqueue_softirq_action", NULL
	},
	[FN_MOVE_GS] = NAMES("switch_gdt_and_percpu_base"),
	[FN_FREE_WRAPPER] = (const char *const []){
		"kfree", "kfree.*", "kfree_const", "kfree_sensitive*", "kvfree*", "krealloc*",
		"kmem_cache_free*", "kfree_rcu_*", "devm_kfree*", "devres_destroy*", "devres_free*",
		"consume_skb*", "napi_consume_skb*", "sk_skb_reason_drop*", "__kfree_skb*",
		"kfree_skbmem*", "napi_skb_cache_put*", NULL
	},
	[FN_SAVE_REGS] = NAMES("ptlog_arch_call_with_regs"),
	[FN_GUEST_ENTRY] = NAMES("intel_pt_guest_enter"),
	[FN_GUEST_EXIT] = NAMES("intel_pt_guest_exit"),
	[FN_RING_PEEK] = NAMES("pt_unit_peek*"),
	[FN_RECORDER_WORK] = NAMES("ptlog_arch_guard"),
	[FN_OTHER_NMI_WORK] = NAMES("*perf_event_overflow", "_printk"),
	[FN_SELFCHECK_LEFT] = NAMES("__x64_sys_sched_get_priority_min"),
	[FN_SELFCHECK_RIGHT] = NAMES("__x64_sys_sched_get_priority_max"),
};

#define SYNC(kind, action, flags, ...)	\
	{ NAMES(__VA_ARGS__), { SYNC_##kind, SYNC_##action, flags } }

/* The first that matches counts. */
static const struct {
	const char *const *patterns;
	struct sync_function function;
} sync_functions[] = {
	SYNC(MUTEX, TAKE_OR_FAIL, 0, "mutex_lock_interruptible*", "mutex_lock_killable*"),
	SYNC(MUTEX, TAKE, 0, "mutex_lock*", "_mutex_lock_nest_lock"),
	SYNC(MUTEX, TRY, 0, "mutex_trylock"),
	SYNC(MUTEX, RELEASE, 0, "mutex_unlock"),
	SYNC(MUTEX, WAIT, 0, "__mutex_lock*", "__ww_mutex_lock*", "ww_mutex_lock*"),
	SYNC(RT_MUTEX, TAKE_OR_FAIL, 0, "rt_mutex_lock_interruptible", "rt_mutex_lock_killable"),
	SYNC(RT_MUTEX, TAKE, 0, "rt_mutex_lock*"),
	SYNC(RT_MUTEX, TRY, 0, "rt_mutex_trylock"),
	SYNC(RT_MUTEX, RELEASE, 0, "rt_mutex_unlock"),
	SYNC(RT_MUTEX, WAIT, 0, "rt_mutex_slowlock*", "__rt_mutex_slowlock*"),
	SYNC(RWSEM, TAKE_OR_FAIL, SYNC_F_SHARED, "down_read_interruptible", "down_read_killable*"),
	SYNC(RWSEM, TRY, SYNC_F_SHARED, "down_read_trylock"),
	SYNC(RWSEM, TAKE, SYNC_F_SHARED, "down_read*"),
	SYNC(RWSEM, TAKE_OR_FAIL, 0, "down_write_killable*"),
	SYNC(RWSEM, TRY, 0, "down_write_trylock"),
	SYNC(RWSEM, TAKE, 0, "down_write*"),
	SYNC(RWSEM, RELEASE, 0, "up_read*", "up_write"),
	SYNC(RWSEM, WAIT, SYNC_F_SHARED, "rwsem_down_read_slowpath*"),
	SYNC(RWSEM, WAIT, 0, "rwsem_down_write_slowpath*"),
	SYNC(SEMAPHORE, TAKE_OR_FAIL, SYNC_F_TIMED, "down_timeout", "down_trylock"),
	SYNC(SEMAPHORE, TAKE_OR_FAIL, 0, "down_interruptible", "down_killable"),
	SYNC(SEMAPHORE, TAKE, 0, "down"),
	SYNC(SEMAPHORE, RELEASE, 0, "up"),
	SYNC(SEMAPHORE, WAIT, 0, "__down", "__down_common*", "__down_killable",
	     "__down_interruptible"),
	SYNC(SOCKET, TAKE, 0, "lock_sock_nested"),
	SYNC(SOCKET, RELEASE, 0, "release_sock"),
	SYNC(SOCKET, WAIT, 0, "__lock_sock"),
	SYNC(SPINLOCK, TAKE, 0, "_raw_spin_lock*"),
	SYNC(SPINLOCK, TRY, 0, "_raw_spin_trylock*"),
	SYNC(SPINLOCK, RELEASE, 0, "_raw_spin_unlock*"),
	SYNC(SPINLOCK, WAIT, 0, "*queued_spin_lock_slowpath", "do_raw_spin_lock"),
	SYNC(RWLOCK, TAKE, SYNC_F_SHARED, "_raw_read_lock*"),
	SYNC(RWLOCK, TRY, SYNC_F_SHARED, "_raw_read_trylock"),
	SYNC(RWLOCK, TAKE, 0, "_raw_write_lock*"),
	SYNC(RWLOCK, TRY, 0, "_raw_write_trylock"),
	SYNC(RWLOCK, RELEASE, 0, "_raw_read_unlock*", "_raw_write_unlock*"),
	SYNC(RWLOCK, WAIT, SYNC_F_SHARED, "queued_read_lock_slowpath"),
	SYNC(RWLOCK, WAIT, 0, "queued_write_lock_slowpath"),
	SYNC(RCU, TAKE, SYNC_F_SHARED, "__rcu_read_lock"),
	SYNC(RCU, RELEASE, 0, "__rcu_read_unlock"),
	SYNC(RCU, WAIT, 0, "synchronize_rcu", "synchronize_rcu_normal*", "synchronize_net",
	     "synchronize_rcu_expedited*", "rcu_barrier"),
	SYNC(SRCU, TAKE, SYNC_F_SHARED, "__srcu_read_lock*"),
	SYNC(SRCU, RELEASE, 0, "__srcu_read_unlock*"),
	SYNC(SRCU, WAIT, 0, "synchronize_srcu*", "__synchronize_srcu*"),
	SYNC(WORKQUEUE, WAIT, 0, "__flush_workqueue*", "drain_workqueue", "destroy_workqueue"),
	SYNC(WORK, WAIT, 0, "flush_work", "__flush_work*", "flush_delayed_work",
	     "cancel_*work_sync", "__cancel_work_sync*", "disable_*work_sync"),
	SYNC(TIMER, WAIT, 0, "timer_delete_sync", "__timer_delete_sync*", "timer_shutdown_sync"),
	SYNC(HRTIMER, WAIT, 0, "hrtimer_cancel"),
	SYNC(TASKLET, WAIT, 0, "tasklet_kill", "tasklet_unlock_*wait"),
	SYNC(IRQ, WAIT, 0, "synchronize_*irq", "__synchronize_*irq*", "disable_irq", "free_irq"),
	SYNC(THREAD, WAIT, 0, "kthread_stop", "kthread_stop_put", "kthread_park"),
	SYNC(CPUS, WAIT, 0, "smp_call_function", "smp_call_function_single",
	     "smp_call_function_many*", "on_each_cpu_cond_mask", "multi_cpu_stop"),
	SYNC(COMPLETION, WAIT, SYNC_F_TIMED, "wait_for_completion*_timeout"),
	SYNC(COMPLETION, WAIT, 0, "wait_for_completion*", "*wait_for_common*"),
	SYNC(COMPLETION, WAKE, 0, "complete", "complete_all", "kthread_complete_and_exit"),
	SYNC(WAIT_QUEUE, JOIN, 0, "prepare_to_wait*", "prepare_to_swait*", "add_wait_queue*"),
	SYNC(WAIT_QUEUE, WAKE, 0, "__wake_up", "__wake_up_locked*", "__wake_up_sync*",
	     "swake_up_*"),
	SYNC(TIME, WAIT, SYNC_F_TIMED, "msleep*", "usleep_range*", "schedule_timeout*",
	     "schedule_hrtimeout*"),
};

const char *const clock_variables[] = {
	"jiffies", "jiffies_64", "jiffies_seq", "last_jiffies_update", "tick_next_period",
	"tk_core", "shadow_timekeeper", "tk_fast_mono", "tk_fast_raw", "_vdso_data", NULL
};

/* Most names differ before the first star, and fnmatch() is slow to find that. */
static bool name_fits(const char *name, const char *pattern)
{
	for (; *name && *name == *pattern && *pattern != '*'; pattern++)
		name++;
	return *pattern == '*' ? !pattern[1] || !fnmatch(pattern, name, 0) : *name == *pattern;
}

static bool matches_any(const char *name, const char *const *patterns)
{
	for (const char *const *pattern = patterns; *pattern; pattern++)
		if (name_fits(name, *pattern))
			return true;
	return false;
}

bool name_in_class(const char *name, enum function_class class)
{
	return matches_any(name, classes[class]);
}

const struct sync_function *sync_function(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(sync_functions); i++) {
		if (matches_any(name, sync_functions[i].patterns))
			return &sync_functions[i].function;
	}
	return NULL;
}

const char *function_name(enum function_class class)
{
	return classes[class][0];
}

enum x86_register retpoline_register(const char *name)
{
	const char *last = strrchr(name, '_') + 1;
	enum x86_register reg = X86_RAX;

	/* The array of thunks has the address of its first. */
	if (!strcmp(last, "array"))
		return reg;
	while (reg != X86_NO_REGISTER && strcmp(last, x86_register_name(reg)))
		reg++;
	return reg;
}

const char *syscall_name(const char *name)
{
	return strstr(name, "_sys_") + strlen("_sys_");
}

void describe_handler(struct out *out, const char *name)
{
	name = after_prefix(name, "asm_") ?: name;
	name = after_prefix(name, "exc_") ?: after_prefix(name, "sysvec_") ?: name;
	for (; *name; name++)
		out_char(out, *name == '_' ? ' ' : *name);
}
