#!/bin/sh
# usage: embed.sh PAGE
#
# Prints C that holds PAGE, with each line "@include FILE" replaced by that file from beside it.
set -eu

folder=$(dirname "$1")
page=$(
	while IFS= read -r line; do
		case $line in
		"@include "*) cat "$folder/${line#* }" ;;
		*) printf '%s\n' "$line" ;;
		esac
	done <"$1"
)
echo 'const unsigned char html_template[] = {'
printf '%s\n' "$page" | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'
echo '0 };'
