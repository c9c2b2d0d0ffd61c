# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion of detpmu-lab for bash, with bash-completion. All is read from --help.

_detpmu_lab() {
	local cur=${COMP_WORDS[COMP_CWORD]} option=$3 pattern offers i

	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done
	case $option in
	-m | --machine) pattern='s/^  \([a-z][^ ]*\) .*/\1/p' ;;
	--quirk | --no-quirk) pattern='1,/^machines/d; s/\*//g; /^   /p' ;;
	*) pattern='s/^  \(-.[^,]*, \)\?\(--[a-z-]*\).*/\2/p' ;;
	esac
	offers=$("${1/#\~\//$HOME/}" --help 2>/dev/null | sed -n "$pattern")
	mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$cur")
}

complete -F _detpmu_lab detpmu-lab
