#include "kernel/dialect.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "rules/glob.h"

/* In the names that match, the first `cut` bytes give way to `prefix`. The first match counts. */
static const struct renaming {
	const char *system;
	const char *pattern;
	const char *prefix;
	size_t cut;
} renamings[] = {
	{ "asoc", "snd_soc_*", "asoc_", 0 },
	{ "btrfs", "*_delayed_*_ref", "btrfs_", 0 },
	{ "btrfs", "*_delayed_ref_head", "btrfs_", 0 },
	{ "btrfs", "*_extent_state", "btrfs_", 0 },
	{ "btrfs", "find_free_extent", "btrfs_", 0 },
	{ "btrfs", "__extent_writepage", "btrfs", 0 },
	{ "compaction", "mm_compaction_isolate_*", "", 3 },
	{ "compaction", "mm_compaction_migratepages", "", 3 },
	{ "irq", "softirq_*", "irq_", 0 },
	{ "kmem", "kfree", "kmem_", 0 },
	{ "kmem", "kmalloc*", "kmem_", 0 },
	{ "kmem", "mm_page_*", "kmem_", 0 },
	{ "net", "napi_gro_*", "net_", 0 },
	{ "net", "netif_*", "net_", 3 },
	{ "power", "clock_*", "power_", 0 },
	{ "power", "cpu_frequency", "power_", 0 },
	{ "power", "cpu_idle", "power_", 0 },
	{ "power", "machine_suspend", "power_", 0 },
	{ "power", "wakeup_source_*", "power_", 0 },
	{ "preemptirq", "*", "preemptirq_", 0 },
	{ "printk", "console", "printk_", 0 },
	{ "random", "*", "random_", 0 },
	{ "regmap", "regcache_sync", "regmap_", 0 },
	{ "skb", "consume_skb", "skb_consume", 11 },
	{ "skb", "kfree_skb", "skb_kfree", 9 },
	{ "timer", "hrtimer_*", "timer_", 0 },
	{ "timer", "itimer_*", "timer_", 0 },
	{ "vmscan", "mm_shrink_slab_*", "mm_vmscan_", 3 },
	{ "writeback", "balance_dirty_pages", "writeback_", 0 },
	{ "writeback", "bdi_dirty_ratelimit", "writeback_", 0 },
	{ "writeback", "folio_wait_writeback", "writeback_folio_wait", 20 },
	{ "writeback", "global_dirty_state", "writeback_", 0 },
#if defined(__x86_64__) || defined(__i386__)
	{ "exceptions", "*", "x86_exceptions_", 0 },
	{ "irq_vectors", "*", "x86_irq_vectors_", 0 },
	{ "kvm", "kvm_apic*", "kvm_x86_", 4 },
	{ "kvm", "kvm_cpuid", "kvm_x86_", 4 },
	{ "kvm", "kvm_cr", "kvm_x86_", 4 },
	{ "kvm", "kvm_emulate_insn", "kvm_x86_", 4 },
	{ "kvm", "kvm_entry", "kvm_x86_", 4 },
	{ "kvm", "kvm_eoi", "kvm_x86_", 4 },
	{ "kvm", "kvm_exit", "kvm_x86_", 4 },
	{ "kvm", "kvm_hv_hypercall", "kvm_x86_", 4 },
	{ "kvm", "kvm_hypercall", "kvm_x86_", 4 },
	{ "kvm", "kvm_inj_*", "kvm_x86_", 4 },
	{ "kvm", "kvm_invlpga", "kvm_x86_", 4 },
	{ "kvm", "kvm_msr", "kvm_x86_", 4 },
	{ "kvm", "kvm_nested_*", "kvm_x86_", 4 },
	{ "kvm", "kvm_page_fault", "kvm_x86_", 4 },
	{ "kvm", "kvm_pic_set_irq", "kvm_x86_", 4 },
	{ "kvm", "kvm_pio", "kvm_x86_", 4 },
	{ "kvm", "kvm_pv_eoi", "kvm_x86_", 4 },
	{ "kvm", "kvm_skinit", "kvm_x86_", 4 },
	{ "kvm", "kvm_track_tsc", "kvm_x86_", 4 },
	{ "kvm", "kvm_update_master_clock", "kvm_x86_", 4 },
	{ "kvm", "kvm_write_tsc_offset", "kvm_x86_", 4 },
	{ "kvm", "vcpu_match_mmio", "kvm_x86_", 0 },
	{ "kvmmmu", "fast_page_fault", "kvm_mmu_", 0 },
	{ "kvmmmu", "handle_mmio_page_fault", "kvm_mmu_", 0 },
	{ "kvmmmu", "mark_mmio_spte", "kvm_mmu_", 0 },
#endif
};

static bool matches(const char *pattern, const char *name)
{
	return glob_matches(pattern, name, strlen(name));
}

bool kernel_dialect_name(const char *system, const char *ftrace_name, char name[KERNEL_NAME_SIZE])
{
	const char *prefix = "";

	for (size_t i = 0; i < COUNT_OF(renamings); i++) {
		const struct renaming *renaming = &renamings[i];

		/* Newer kernels gave some events the prefix themselves. */
		if (strcmp(renaming->system, system) == 0 &&
		    matches(renaming->pattern, ftrace_name) &&
		    (renaming->cut ||
		     strncmp(ftrace_name, renaming->prefix, strlen(renaming->prefix)) != 0)) {
			prefix = renaming->prefix;
			ftrace_name += renaming->cut;
			break;
		}
	}
	return snprintf(name, KERNEL_NAME_SIZE, "%s%s", prefix, ftrace_name) < KERNEL_NAME_SIZE;
}

/* The first match counts. */
static const struct kernel_field_rule field_rules[] = {
	{ "sched_switch", "prev_pid", "prev_tid", KERNEL_KEEP, NULL },
	{ "sched_switch", "next_pid", "next_tid", KERNEL_KEEP, NULL },
	{ "sched_switch", "prev_prio", NULL, KERNEL_PRIORITY, NULL },
	{ "sched_switch", "next_prio", NULL, KERNEL_PRIORITY, NULL },
	{ "sched_switch", "prev_state", NULL, KERNEL_TASK_STATE, NULL },
	{ "sched_process_fork", "parent_pid", "parent_tid", KERNEL_WITH_PROCESS, "parent_pid" },
	{ "sched_process_fork", "child_pid", "child_tid", KERNEL_WITH_PROCESS, "child_pid" },
	{ "sched_process_exec", "old_pid", "old_tid", KERNEL_KEEP, NULL },
	{ "sched_pi_setprio", "oldprio", NULL, KERNEL_PRIORITY, NULL },
	{ "sched_pi_setprio", "newprio", NULL, KERNEL_PRIORITY, NULL },
	{ "sched_*_numa", "pid", NULL, KERNEL_KEEP, NULL },
	{ "sched_*", "pid", "tid", KERNEL_KEEP, NULL },
	{ "sched_*", "prio", NULL, KERNEL_PRIORITY, NULL },
	{ "block_*", "rwbs", NULL, KERNEL_REQUEST_FLAGS, NULL },
	{ "block_*", "comm", NULL, KERNEL_WITH_THREAD, "tid" },
	{ "kmem_*", "call_site", NULL, KERNEL_HEX, NULL },
	{ "x86_exceptions_*", "address", NULL, KERNEL_HEX, NULL },
	{ "x86_exceptions_*", "ip", NULL, KERNEL_HEX, NULL },
	{ "x86_exceptions_*", "error_code", NULL, KERNEL_HEX, NULL },
	{ "syscall_entry_mmap", "addr", NULL, KERNEL_HEX, NULL },
	{ "syscall_entry_mmap", "fd", NULL, KERNEL_INT, NULL },
	{ "syscall_entry_mmap", "off", "offset", KERNEL_KEEP, NULL },
	{ "syscall_entry_munmap", "addr", NULL, KERNEL_HEX, NULL },
	{ "syscall_entry_clone", "clone_flags", NULL, KERNEL_HEX, NULL },
	{ "syscall_entry_clone", "newsp", NULL, KERNEL_HEX, NULL },
	{ "syscall_entry_clone", "parent_tidptr", "parent_tid", KERNEL_KEEP, NULL },
	{ "syscall_entry_clone", "child_tidptr", "child_tid", KERNEL_KEEP, NULL },
	{ "*", "parent_ip", NULL, KERNEL_HEX, NULL },
	{ "*", "__probe_ip", "ip", KERNEL_HEX, NULL },
	{ "*", "__probe_func", "ip", KERNEL_HEX, NULL },
	{ "*", "__probe_ret_ip", "parent_ip", KERNEL_HEX, NULL },
};

const struct kernel_field_rule *kernel_dialect_field(const char *event, const char *field)
{
	static const struct kernel_field_rule none;

	for (size_t i = 0; i < COUNT_OF(field_rules); i++)
		if (strcmp(field_rules[i].field, field) == 0 &&
		    matches(field_rules[i].event, event))
			return &field_rules[i];
	return &none;
}

enum {
	REQUEST_WRITE = 1 << 0,
	REQUEST_DISCARD = 1 << 1,
	REQUEST_READ = 1 << 2,
	REQUEST_READ_AHEAD = 1 << 3,
	REQUEST_SYNC = 1 << 5,
	REQUEST_META = 1 << 6,
	REQUEST_SECURE = 1 << 7,
	REQUEST_FLUSH = 1 << 8,
	REQUEST_FORCED = 1 << 9,
	REQUEST_FLUSH_FIRST = 1 << 10,
};

/* An F before the operation's letter asks for a flush first, and one after it for forced access. */
unsigned kernel_dialect_request_flags(const char *letters, size_t length)
{
	const size_t operation = length > 1 && letters[0] == 'F' && strchr("WDFRNZ", letters[1]);
	unsigned flags = operation ? REQUEST_FLUSH_FIRST : 0;

	for (size_t i = operation; i < length; i++) {
		switch (letters[i]) {
		case 'W':
			flags |= REQUEST_WRITE;
			break;
		case 'D':
			flags |= REQUEST_DISCARD;
			break;
		case 'E':
			flags = (flags & ~(unsigned)REQUEST_DISCARD) | REQUEST_WRITE |
				REQUEST_SECURE;
			break;
		case 'R':
			flags |= REQUEST_READ;
			break;
		case 'F':
			flags |= i == operation ? REQUEST_FLUSH : REQUEST_FORCED;
			break;
		case 'A':
			flags |= REQUEST_READ_AHEAD;
			break;
		case 'S':
			flags |= REQUEST_SYNC;
			break;
		case 'M':
			flags |= REQUEST_META;
			break;
		case 'Z': /* The capitals of a zone operation mean other things. */
			return flags;
		default:
			break;
		}
	}
	return flags;
}
