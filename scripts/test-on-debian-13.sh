#!/bin/sh
# Runs `make test` on Python 3.13 and TFDV 1.21, in a Debian 13 root that is kept in the folder $1. Needs root.
# Further arguments go to make, such as the target test-tfx, or ARGS=tests/pipelines/test_audit.py.
set -eu
cd "$(dirname "$0")/.."
root=$(realpath -m "${1:-build/debian-13}")
[ $# -eq 0 ] || shift

fail() {
    echo "error: $*" >&2
    exit 1
}

[ "$(id -u)" -eq 0 ] || fail "debootstrap and chroot need root."
command -v debootstrap > /dev/null || fail "debootstrap was not found. On Debian or Ubuntu, install debootstrap."

if [ ! -e "$root/.ready" ]; then
    debootstrap --variant=minbase --include=ca-certificates,g++,git,make,python3-dev,python3-venv trixie "$root"
    touch "$root/.ready"
fi

# The root reaches the package index as this machine does.
for file in /etc/hosts /etc/resolv.conf /etc/pip.conf /etc/ssl/certs/ca-certificates.crt "${PIP_CERT:-}" "${SSL_CERT_FILE:-}"; do
    [ ! -f "$file" ] || install -D -m 644 "$file" "$root$file"
done

mkdir -p "$root/src/shardwise"
find "$root/src/shardwise" -mindepth 1 -maxdepth 1 ! -name '.venv*' -exec rm -rf {} +
git ls-files -z | tar --null --files-from - --create | tar --extract --touch --directory "$root/src/shardwise"
if [ -d ../shared/corpus ]; then
    mkdir -p "$root/src/shared"
    cp -ru ../shared/corpus "$root/src/shared"
fi

# The mounts end with their namespace, so removing the root later cannot reach this machine's /dev.
# shellcheck disable=SC2016
exec unshare --mount sh -ec '
    root=$1
    shift
    mount --rbind /dev "$root/dev"
    mount --rbind /proc "$root/proc"
    exec chroot "$root" env -u PIP_FIND_LINKS PATH=/usr/bin:/usr/sbin HOME=/root LANG=C.UTF-8 \
        make -C /src/shardwise test PYTHON=python3.13 "$@"
' sh "$root" "$@"
