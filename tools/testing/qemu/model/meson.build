# SPDX-License-Identifier: GPL-2.0-or-later
i386_system_ss.add(when: ['CONFIG_TCG', 'CONFIG_SYSTEM_ONLY'], if_true: files(
  'bts.c',
  'clock.c',
  'device.c',
  'hooks.c',
  'parts.c',
  'pmu.c',
  'pt_enable.c',
  'pt_far.c',
  'pt_flow.c',
  'pt_msr.c',
  'pt_near.c',
  'pt_output.c',
  'pt_packet.c',
  'pt_time.c',
  'pt_timer.c',
  'vmx.c',
))
