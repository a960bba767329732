#!/bin/bash
# usage: unshare --mount --net --pid --fork try-packages.sh SCRATCH-FOLDER PACKAGE...
#
# Installs the packages in an overlay of this system, and uses them there. For scripts/package.
set -euxo pipefail

# usage: has PATTERN COMMAND...
has() {
	local output

	output=$("${@:2}")
	grep -E "$1" <<<"$output"
}

try_building() {
	cmake -GNinja -B with-cmake /usr/share/doc/libfurrow-dev/examples/cmake
	meson setup with-meson /usr/share/doc/libfurrow-dev/examples/meson
	for system in with-cmake with-meson; do
		ninja -C "$system"
		furrow record -o "$system/trace" "$system/hello"
		has 'hello:greeting.*hello, world' furrow view "$system/trace"
	done
}

# The helpers and the crash handler are found by paths that the multiarch folder makes longer.
try_helpers() {
	echo 'void doomed(void) { *(volatile int *)0 = 0; } int main(void) { doomed(); }' >crash.c
	cc -g -finstrument-functions crash.c -o crash
	furrow record -o crashed --functions ./crash 2>stderr || (($? == 139))
	grep 'doomed.*crash.c:1' stderr
	has doomed furrow report crashed
}

# usage: try_lttng PROGRAM
try_lttng() {
	has furrow lttng --version
	lttng create "$1" --output="$1.trace"
	lttng enable-event --userspace --all
	lttng start
	"./$1"
	lttng destroy
	has 'lttng_ust_tracef:event.*it works' furrow view "$1.trace"
}

try_all() {
	cd /tmp
	apt-get -qq install ./libfurrow*.deb ./furrow_*.deb ./furrow-lttng_*.deb
	has "$(dpkg-query --show --showformat='${Version}' furrow)" furrow version
	getent group tracing
	getent passwd furrow-relay
	test "$(systemctl is-enabled furrowd furrow-relay | xargs)" = "enabled disabled"
	test -z "$(systemd-analyze verify --man=no furrowd.service furrow-relay.service 2>&1)"
	try_building
	try_helpers

	printf '#include <lttng/tracef.h>\nint main(void) { tracef("it works"); }' >app.c
	cc app.c -o theirs -llttng-ust
	(
		eval "$(furrow lttng-env)"
		[[ $LD_LIBRARY_PATH$CPATH != *:* ]] # No folder of the system's has moved forward.
		cc app.c -o ours -llttng-ust
		try_lttng ours
	)
	has '=> /lib/[^/]*/liblttng-ust.so.1' ldd theirs

	apt-get -qq install ./furrow-lttng-default_*.deb
	try_lttng theirs
	cc app.c -o later -llttng-ust -llttng-ust-common
	try_lttng later
	test -z "$(ldconfig 2>&1 | grep lttng)"
	has "furrow's liblttng-ust" furrow doctor ./theirs
	dpkg --remove furrow-lttng-default
	cc app.c -o theirs -llttng-ust
	has '=> /lib/[^/]*/liblttng-ust.so.1' ldd theirs
}

scratch=$1
shift
(($$ == 1)) # The daemons end with this process, and the mounts with them.
mount -t tmpfs tmpfs "$scratch"
root=$scratch/root
mkdir "$scratch/upper" "$scratch/work" "$root"
mount -t overlay overlay -o "lowerdir=/,upperdir=$scratch/upper,workdir=$scratch/work" "$root"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
mount -t proc proc "$root/proc"
for folder in dev/shm run tmp; do
	mount -t tmpfs tmpfs "$root/$folder"
done
cp "$@" "$root/tmp"

# No service starts or stops. Indexing the manual and reading apt's lists would only take time.
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
rm -rf "$root"/{var/lib/man-db/auto-update,var/lib/apt/lists/*_*,etc/dpkg/dpkg.cfg.d/*}

exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp DEBIAN_FRONTEND=noninteractive \
	chroot "$root" bash -euxo pipefail -c "$(declare -f); try_all"
