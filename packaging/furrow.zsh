#compdef furrow
# Completes commands and options, which furrow itself lists. Anything else is taken for a file.
local -a names before given
names=(${(f)"$(furrow --list-commands)"})
before=("${(@)words[2,CURRENT-1]}")
given=(${before:*names})

if (( ${before[(Ie)--]} )); then
	_files
elif [[ $words[CURRENT] == -* ]]; then
	compadd -- ${(f)"$(furrow $given[1] --list-options 2>/dev/null)"}
elif [[ -z $given || $given[1] == help ]]; then
	compadd -- $names
elif [[ $before[-1] == snapshot ]]; then
	compadd -- ${(f)"$(furrow snapshot --list-commands)"}
elif [[ $before[-1] == regenerate ]]; then
	compadd -- metadata statedump
else
	_files
fi
