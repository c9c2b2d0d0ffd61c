#compdef detpmu-lab
# SPDX-License-Identifier: GPL-2.0
# Completion of detpmu-lab for zsh. All is read from --help.

local pattern dashes=${words[(i)--]}

if (( dashes < CURRENT )); then
	shift $dashes words
	(( CURRENT -= dashes ))
	_normal
	return
fi
case $words[CURRENT-1] in
-m|--machine) pattern='s/^  \([a-z][^ ]*\) .*/\1/p' ;;
--quirk|--no-quirk) pattern='1,/^machines/d; s/\*//g; /^   /p' ;;
*) pattern='s/^  \(-.[^,]*, \)\?\(--[a-z-]*\).*/\2/p' ;;
esac
compadd -- $(${~words[1]} --help 2>/dev/null | sed -n $pattern)
