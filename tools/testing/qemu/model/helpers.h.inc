/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The calls that translated code makes. Addresses are values of EIP. */

/* kind, from, next, to. It uses no register, so none has to be written back first. */
DEF_HELPER_FLAGS_5(trace_near, TCG_CALL_NO_RWG, void, env, i32, tl, tl, tl)

/* from, next */
DEF_HELPER_FLAGS_3(trace_far, TCG_CALL_NO_WG, void, env, tl, tl)
DEF_HELPER_FLAGS_3(trace_iret, TCG_CALL_NO_WG, void, env, tl, tl)
DEF_HELPER_FLAGS_3(trace_rsm, TCG_CALL_NO_WG, void, env, tl, tl)
DEF_HELPER_FLAGS_3(trace_cr3, TCG_CALL_NO_WG, void, env, tl, tl)
DEF_HELPER_FLAGS_3(trace_wrmsr, TCG_CALL_NO_WG, void, env, tl, tl)
DEF_HELPER_FLAGS_3(trace_if, TCG_CALL_NO_RWG, void, env, tl, tl)

/* from */
DEF_HELPER_FLAGS_2(trace_hlt, TCG_CALL_NO_WG, void, env, tl)
/* from, payload, its size */
DEF_HELPER_FLAGS_4(trace_ptwrite, TCG_CALL_NO_WG, void, env, tl, tl, i32)
