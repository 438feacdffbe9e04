#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2317
#
# Tests the flight recorder of the running kernel. It empties the rings, and
# leaves the recorder on or off as it found it. The last test needs tools/ptlog
# on the PATH.

PTLOG=/sys/kernel/ptlog
KSFT_SKIP=4
TESTS="arm_records freeze_stops hold_keeps_the_rings killed_holder_lets_go
	bad_option_is_refused off_frees own_system_call_is_decoded"

skip_all() {
	echo "1..0 # SKIP $1"
	exit "$KSFT_SKIP"
}

tell() {
	echo "$1" 2> /dev/null > "$PTLOG/state"
}

state_is() {
	[ "$(cat "$PTLOG/state")" = "$1" ]
}

arm_records() {
	tell arm && state_is recording
}

freeze_stops() {
	tell freeze && state_is frozen && tell arm && state_is recording
}

hold_keeps_the_rings() {
	{ ! tell arm && ! tell off; } 3> "$PTLOG/hold" && tell arm
}

killed_holder_lets_go() {
	sh -c 'kill -KILL $$' 2> /dev/null 3> "$PTLOG/hold"
	tell arm
}

bad_option_is_refused() {
	before=$(cat "$PTLOG/options/buf_len")
	! echo 1K 2> /dev/null > "$PTLOG/options/buf_len" &&
		[ "$(cat "$PTLOG/options/buf_len")" = "$before" ]
}

off_frees() {
	tell off && state_is off && ! tell freeze
}

# Builtins only, so that little runs between the call and the freeze.
own_system_call_is_decoded() {
	command -v ptlog > /dev/null || return "$KSFT_SKIP"
	tell arm && umask > /dev/null && tell freeze &&
		ptlog calls --json --function __x64_sys_umask | grep -q __x64_sys_umask
}

echo "TAP version 13"
[ "$(id -u)" = 0 ] || skip_all "needs root"
[ -d "$PTLOG" ] || skip_all "needs CONFIG_EARLY_PT"
state_is frozen && skip_all "the recorder holds a frozen trace, which this would erase"
case $(cat "$PTLOG/why_off") in
no_pt) skip_all "this CPU has no Intel PT" ;;
lockdown) skip_all "the kernel is locked down for confidentiality" ;;
esac
for option in cpus addr0 addr1 skip; do
	[ -z "$(cat "$PTLOG/options/$option")" ] || skip_all "early_pt_$option limits the trace"
done

if state_is off; then trap 'tell off' EXIT; else trap 'tell arm' EXIT; fi

echo "1..$(echo "$TESTS" | wc -w)"
number=0
status=0
for test in $TESTS; do
	number=$((number + 1))
	$test
	case $? in
	0) echo "ok $number $test" ;;
	"$KSFT_SKIP") echo "ok $number $test # SKIP ptlog is not installed" ;;
	*) echo "not ok $number $test"; status=1 ;;
	esac
done
exit $status
