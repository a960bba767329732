# shellcheck shell=bash
# Completes commands and options, which furrow itself lists. Anything else is taken for a file.
_furrow() {
	local word command='' current=${COMP_WORDS[COMP_CWORD]} choices=''
	local commands

	commands=$(furrow --list-commands)
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if [[ $word == -- ]]; then
			return
		elif [[ -z $command && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]]; then
			command=$word
		fi
	done
	if [[ $current == -* ]]; then
		choices=$(furrow ${command:+"$command"} --list-options 2>/dev/null)
	elif [[ -z $command || $command == help ]]; then
		choices=$commands
	elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == snapshot ]]; then
		choices=$(furrow snapshot --list-commands)
	elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == regenerate ]]; then
		choices='metadata statedump'
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _furrow furrow
