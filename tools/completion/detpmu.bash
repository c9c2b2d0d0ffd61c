# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion of detpmu for bash. Commands and options are read from --help.

# _detpmu_offer COMPGEN_OPTION...: add what matches $cur.
_detpmu_offer() {
	[[ $1 != -[fd] ]] || compopt -o filenames 2>/dev/null
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$cur")
}

# _detpmu_read_options HELP: fill $values with each option, and the name of its value if it has one.
_detpmu_read_options() {
	local line short option='^(-[[:alpha:]], )?(--[a-z-]+)( ([A-Z][^ ]*))? (.*)'

	while IFS= read -r line; do
		[[ $line =~ ^\ {2,6}(-.*) ]] || continue
		line="${BASH_REMATCH[1]} "
		while [[ $line =~ $option ]]; do
			short=${BASH_REMATCH[1]%, } line=${BASH_REMATCH[5]}
			values[${BASH_REMATCH[2]}]=${BASH_REMATCH[4]%,}
			[[ ! $short ]] || values[$short]=${BASH_REMATCH[4]}
		done
	done <<<"$1"
}

# _detpmu_value OPTION NAME
_detpmu_value() {
	case $1:$2 in
	*:DIR) _detpmu_offer -d ;;
	*:FILE* | *:SCHEDULE | *:SOCKET) _detpmu_offer -f ;;
	--backend:*) _detpmu_offer -W 'auto direct shared step' ;;
	--clock:*) _detpmu_offer -W 'auto instructions branches' ;;
	--env:*) _detpmu_offer -e ;;
	--format:*) _detpmu_offer -W 'text trace svg' ;;
	--gdb:*) _detpmu_offer -W end ;;
	--policy:*) _detpmu_offer -W 'random round-robin' ;;
	--share:*) _detpmu_offer -f && _detpmu_offer -W 'net all' ;;
	esac
}

# _detpmu_program INDEX: the program's own command line begins at that word.
_detpmu_program() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif (($1 == COMP_CWORD)) && [[ $cur != */* ]]; then
		_detpmu_offer -c
	else
		_detpmu_offer -f
	fi
}

_detpmu() {
	local cur=${COMP_WORDS[COMP_CWORD]} detpmu=${1/#\~\//$HOME/} help usage word waiting='' i
	local -A values=()

	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		help=$("$detpmu" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\) .*/\1/p')
		_detpmu_offer -W "$help --help --version"
		return
	fi
	help=$("$detpmu" "${COMP_WORDS[1]}" --help 2>/dev/null) || return
	usage=${help%%$'\n'*}
	_detpmu_read_options "$help"

	# Bash makes words of their own of "=" and ":".
	for ((i = 2; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $word == : ]]; then
			((++i < COMP_CWORD)) || return
		elif [[ $waiting ]]; then
			[[ $word == = ]] || waiting=
		elif [[ $word == -- && $usage == *PROGRAM* ]]; then
			_detpmu_program $((i + 1))
			return
		elif [[ $word == -* ]]; then
			waiting=${values[$word]:+$word}
		elif [[ $usage == *PROGRAM* ]]; then
			_detpmu_program $i
			return
		fi
	done

	if [[ $waiting ]]; then
		cur=${cur#=}
		_detpmu_value "$waiting" "${values[$waiting]}"
	elif [[ $cur != -* && $usage == *PROGRAM* ]]; then
		_detpmu_program "$COMP_CWORD"
	elif [[ $cur != -* && ($usage == *SCHEDULE* || $usage == *RESULT*) ]]; then
		_detpmu_offer -f
	else
		cur=${cur:--}
		_detpmu_offer -W "${!values[*]}"
	fi
}

complete -F _detpmu detpmu
