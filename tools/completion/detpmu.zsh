#compdef detpmu
# SPDX-License-Identifier: GPL-2.0
# Completion of detpmu for zsh. Commands and options are read from --help.

local detpmu=${~words[1]} line text short name value action usage
local -a help specs match mbegin mend

if (( CURRENT == 2 )); then
	help=(${(f)"$(_call_program commands ${(q)detpmu} --help 2>/dev/null)"})
	for line in ${(M)help:#  [a-z]*}; do
		specs+=("${${line#  }/ ##/:}")
	done
	_describe -t commands command specs || compadd -- --help --version
	return
fi

help=(${(f)"$(_call_program options ${(q)detpmu} ${(q)words[2]} --help 2>/dev/null)"})
usage=$help[1]
for line in ${(M)help:# (#c2,6)-*}; do
	line=${line## #}
	while [[ $line == (#b)(-?,\ |)(--[a-z-]##)(\ [A-Z][^\ ]#|)(\ *|) ]]; do
		short=${match[1]%, } name=$match[2] value=${${match[3]# }%,} line=${match[4]# }
		case $name:$value in
		*:DIR) action='_files -/' ;;
		*:(FILE*|SCHEDULE|SOCKET)) action=_files ;;
		--backend:*) action='(auto direct shared step)' ;;
		--clock:*) action='(auto instructions branches)' ;;
		--env:*) action='_parameters -g "*export*"' ;;
		--format:*) action='(text trace svg)' ;;
		--gdb:*) action='(end)' ;;
		--policy:*) action='(random round-robin)' ;;
		--share:*) action='{_files; compadd net all}' ;;
		*) action=' ' ;;
		esac
		# The first clause of its description, if that is on this line.
		text=${${${line:#--*}## #}%%( \(|[,:;])*}
		text=${text:+\[${text//[][]}\]}${value:+:${value//:/\\:}:$action}
		specs+=("*$name${value:+=}$text" ${short:+"*$short${value:++}$text"})
	done
done

shift words
(( CURRENT-- ))
case $usage in
*PROGRAM*) _arguments -S -A '-*' $specs '(-)1:program:_command_names -e' '*::argument:_normal' ;;
*RESULT*) _arguments -S $specs '*:result:_files' ;;
*SCHEDULE*) _arguments -S $specs ':schedule:_files' ;;
*) _arguments $specs ;;
esac
