# shellcheck shell=bash
# Building, for the other scripts. Source this file from the top of the repository.

# Runs a command, and shows its output only if it fails.
quietly() {
	local output

	if ! output=$("$@" 2>&1); then
		printf '%s\n' "$output" >&2
		return 1
	fi
}

# usage: configure DIRECTORY [MESON-OPTION]...
configure() {
	local directory=$1
	shift

	if [[ -e $directory/build.ninja ]]; then
		quietly meson setup --reconfigure "$directory" "$@"
	else
		quietly meson setup "$directory" "$@"
	fi
}
