# shellcheck shell=bash
# The Debian packages that the scripts need, and how to get them. Source this file.
# shellcheck disable=SC2034

build_packages=(gcc libc6-dev meson ninja-build pkgconf libcurl4-openssl-dev libdw-dev libelf-dev
	libiberty-dev libjansson-dev libssl-dev libtraceevent-dev libtracefs-dev libuv1-dev
	libxml2-dev libzstd-dev lowdown)
demo_packages=("${build_packages[@]}" babeltrace2)
test_packages=("${demo_packages[@]}" babeltrace binutils busybox-static chromium clang
	clickhouse-server cmake default-jdk-headless g++ gcc-mingw-w64-x86-64-win32 gdb iproute2
	libc6-dbg libclang-rt-dev libcmocka-dev liblog4j1.2-java liblttng-ctl-dev
	liblttng-ust-agent-java liblttng-ust-dev libxml2-utils lld lttng-tools make mandoc mount nftables
	openssl protobuf-compiler python3-lttngust python3-pytest python3-pytest-timeout
	python3-pytest-xdist qemu-system-x86 socat spin strace stunnel4 time util-linux valgrind
	wine64 zsh)
# For the ports.
test_packages+=(gcc-aarch64-linux-gnu gcc-i686-linux-gnu libc6-dev-arm64-cross libc6-dev-i386-cross
	libc6-i386 musl-tools qemu-system-arm)
package_packages=("${build_packages[@]}" build-essential debhelper)
package_check_packages=(cmake liblttng-ust-dev lintian mount systemd util-linux)
# clang-tidy finds the headers for Windows beside MinGW's compiler.
lint_packages=(clang-format clang-tidy flake8 gcc-mingw-w64-x86-64-win32 git liblttng-ctl-dev
	liblttng-ust-dev mypy shellcheck)

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		sudo "$@"
	fi
}

# Installs those of the named packages that are missing, after saying which they are.
install_packages() {
	local package missing=()

	if ! command -v apt-get >/dev/null; then
		echo "This system has no apt-get. Going on as if it had the equivalents of: $*" >&2
		return
	fi
	for package in "$@"; do
		dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
			grep -x installed >/dev/null || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	echo "These packages are missing: ${missing[*]}" >&2
	if ((EUID == 0)); then
		echo "Installing them with apt-get." >&2
	elif command -v sudo >/dev/null; then
		echo "Installing them with sudo apt-get." >&2
	else
		echo "There is no sudo here. Install them as root, then run this again." >&2
		return 1
	fi
	as_root apt-get -qq update
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install --no-install-recommends "${missing[@]}" >&2

	# These packages start a system daemon, now and at each boot. The tests start their own.
	for package in lttng-tools:lttng-sessiond clickhouse-server:clickhouse-server; do
		[[ " ${missing[*]} " == *" ${package%:*} "* ]] || continue
		echo "Turning off the ${package#*:} service that came with ${package%:*}." >&2
		as_root env PATH="$PATH:/usr/sbin:/sbin" sh -ec \
			"invoke-rc.d ${package#*:} stop; update-rc.d ${package#*:} disable"
	done
}
