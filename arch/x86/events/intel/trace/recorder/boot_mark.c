// SPDX-License-Identifier: GPL-2.0
/*
 * The mark of a boot that has a deadline and has not reached init. It tells
 * the next boot not to reset again, even if the firmware has wiped the memory.
 *
 * UEFI firmware promises to keep a variable. It is written in advance, since a
 * machine that hangs cannot safely call its firmware. A BIOS has only the RTC's
 * alarm, and promises nothing about that.
 */
#include <linux/dmi.h>
#include <linux/efi.h>
#include <linux/mc146818rtc.h>

#include <asm/x86_init.h>

#include "boot_mark.h"

#define MARK_NAME	L"EarlyPtBooting"
#define MARK_GUID	EFI_GUID(0x6f1c52d4, 0x9a37, 0x4be0, \
				 0x8d, 0x15, 0x3e, 0xc2, 0x70, 0xa9, 0x4b, 0xf6)
#define MARK_ATTRIBUTES	(EFI_VARIABLE_NON_VOLATILE | EFI_VARIABLE_BOOTSERVICE_ACCESS | \
			 EFI_VARIABLE_RUNTIME_ACCESS)

/* 07:37:29 in the RTC's alarm. Firmware replaces one that is no time in the RTC's mode. */
#define MARK_ALARM	0x073729

static bool has_variable __initdata;

/* A @size of 0 deletes it. The calls that may sleep need a workqueue, which comes later. */
static efi_status_t __init set_variable(unsigned long size)
{
	static u8 value = 1;

	if (!efi_enabled(EFI_RUNTIME_SERVICES))
		return EFI_UNSUPPORTED;
	if (size && efi_query_variable_store(MARK_ATTRIBUTES, sizeof(MARK_NAME) + size, true))
		return EFI_OUT_OF_RESOURCES;
	return efi.set_variable_nonblocking(MARK_NAME, &MARK_GUID, MARK_ATTRIBUTES, size, &value);
}

static u32 read_alarm(void)
{
	return CMOS_READ(RTC_HOURS_ALARM) << 16 | CMOS_READ(RTC_MINUTES_ALARM) << 8 |
	       CMOS_READ(RTC_SECONDS_ALARM);
}

static void write_alarm(u32 alarm)
{
	CMOS_WRITE(alarm >> 16, RTC_HOURS_ALARM);
	CMOS_WRITE(alarm >> 8, RTC_MINUTES_ALARM);
	CMOS_WRITE(alarm, RTC_SECONDS_ALARM);
}

static bool __init rtc_has_mark(void)
{
	unsigned long flags;
	bool marked;

	spin_lock_irqsave(&rtc_lock, flags);
	marked = x86_platform.legacy.rtc && read_alarm() == MARK_ALARM;
	spin_unlock_irqrestore(&rtc_lock, flags);
	return marked;
}

/* Others may set the alarm at each reset, for their own "wake on RTC". */
static bool __init bios_keeps_alarm(void)
{
	return x86_platform.legacy.rtc && dmi_match(DMI_BIOS_VENDOR, "SeaBIOS");
}

/* Returns whether the next boot will find a mark, and this one found none. */
bool __init early_pt_mark_boot(void)
{
	efi_status_t deleted;

	if (!efi_enabled(EFI_BOOT))
		return bios_keeps_alarm() && !rtc_has_mark();

	/* There is no call yet that reads a variable, but deleting it tells whether it is there. */
	deleted = set_variable(0);
	has_variable = set_variable(1) == EFI_SUCCESS;
	return deleted == EFI_NOT_FOUND && has_variable && !rtc_has_mark();
}

/*
 * Returns whether the mark is in place. The alarm is given up only now, and
 * without rtc_lock, whose owner may be what hangs.
 */
bool early_pt_mark_reset(void)
{
	if (!x86_platform.legacy.rtc)
		return efi_enabled(EFI_BOOT);

	write_alarm(MARK_ALARM);
	return efi_enabled(EFI_BOOT) || read_alarm() == MARK_ALARM;
}

void __init early_pt_unmark_boot(void)
{
	if (has_variable)
		set_variable(0);
	if (rtc_has_mark()) {
		spin_lock_irq(&rtc_lock);
		write_alarm(0);
		spin_unlock_irq(&rtc_lock);
	}
}
