// SPDX-License-Identifier: GPL-2.0
/* What can be told of a machine without tracing anything. */
#include <cpuid.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/check/check.h"
#include "lib/base/file.h"
#include "lib/input/input.h"
#include "lib/linux/control.h"

#define CPUID1_ECX_HYPERVISOR	(1U << 31)
#define PT_LEAF			0x14
#define PT_EBX_CYC		(1U << 1)
#define PT_EBX_FILTER		(1U << 2)
#define PT_EBX_MTC		(1U << 3)
#define PT_EBX_EVENT		(1U << 7)
#define PT_ECX_TOPA		(1U << 0)

void check_cpu(struct finding *finding)
{
	unsigned int signature, unused, features, ebx = 0, ecx = 0;
	struct pt_config cpu = { };
	char name[64];

	__cpuid(1, signature, unused, features, unused);
	config_set_cpu(&cpu, signature);
	snprintf(name, sizeof(name), "family %u model %u stepping %u%s", cpu.family, cpu.model,
		 signature & 0xf, features & CPUID1_ECX_HYPERVISOR ? ", under a hypervisor" : "");
	if (cpu_has_pt())
		__get_cpuid_count(PT_LEAF, 0, &unused, &ebx, &ecx, &unused);

	if (ecx & PT_ECX_TOPA)
		conclude(finding, VERDICT_OK, NULL, "%s: Intel PT%s%s%s%s", name,
			 ebx & PT_EBX_MTC ? ", MTC" : "", ebx & PT_EBX_CYC ? ", CYC" : "",
			 ebx & PT_EBX_FILTER ? ", address filters" : "",
			 ebx & PT_EBX_EVENT ? ", Event Trace" : "");
	else
		conclude(finding, VERDICT_FAILED, off_reason(PTLOG_OFF_NO_PT)->remedy,
			 "%s: no Intel PT", name);
}

void check_kernel(struct finding *finding)
{
	struct utsname name = { };

	uname(&name);
	if (access(CONTROL_DIR, F_OK))
		conclude(finding, VERDICT_FAILED,
			 "build a 6.12 kernel with the ptlog patches and CONFIG_EARLY_PT",
			 "%s lacks the recorder", name.release);
	else if (access("/proc/kcore", F_OK))
		conclude(finding, VERDICT_FAILED, "build the kernel with CONFIG_PROC_KCORE",
			 "%s has the recorder, but no /proc/kcore to read it through",
			 name.release);
	else
		conclude(finding, VERDICT_OK, NULL, "%s has the recorder", name.release);
}

void check_kdump(struct finding *finding)
{
	char *loaded = file_slurp("/sys/kernel/kexec_crash_loaded", 16, NULL);

	if (loaded && loaded[0] == '1')
		conclude(finding, VERDICT_OK, NULL, "a crash kernel is loaded");
	else
		conclude(finding, VERDICT_WARNING,
			 "set up kdump (on Debian, kdump-tools), or boot with early_pt_mem=",
			 "no crash kernel is loaded, so a panic leaves no dump");
	free(loaded);
}

void check_makedumpfile(struct finding *finding)
{
	FILE *output = popen("PATH=$PATH:/usr/sbin:/sbin makedumpfile -v 2>/dev/null", "r");
	char version[32];

	if (output && fscanf(output, "makedumpfile: version %31[0-9.]", version) == 1)
		conclude(finding, VERDICT_OK, NULL, "version %s", version);
	else
		conclude(finding, VERDICT_WARNING,
			 "install it, or run 'ptlog save /proc/vmcore -o FILE' in the crash kernel",
			 "not installed, so a dump is as large as memory");
	if (output)
		pclose(output);
}
