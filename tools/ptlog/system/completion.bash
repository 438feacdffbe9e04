# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Completion for ptlog, sptdump and sptdecode. The words come from --help, so they cannot go stale.
# Where nothing is offered, bash completes file names.

_ptlog_commands() {
	"$1" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'
}

_ptlog_options() {
	"$@" --help 2> /dev/null | grep -E '^ +-' | grep -oE -- '--[a-z][a-z-]*'
}

_ptlog() {
	local program=$1 word=$2 previous=$3 words=

	if [[ $previous == --format ]]; then
		words="perfetto perf"
	elif [[ $previous == --failure ]]; then
		words="1 2 3 rings"
	elif [[ $program != *ptlog ]]; then
		[[ $word != -* ]] || words=$(_ptlog_options "$program")
	elif ((COMP_CWORD == 1)); then
		words="$(_ptlog_commands "$program") --help --version"
	elif [[ $word == -* ]]; then
		words=$(_ptlog_options "$program" "${COMP_WORDS[1]}")
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" | sort -u)
}

complete -o default -F _ptlog ptlog sptdump sptdecode
