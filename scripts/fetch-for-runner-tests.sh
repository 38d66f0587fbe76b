#!/bin/sh
# Fetches the programs and wheels that tests/runners needs into the folder $2, with the environment in $1. The tests have no network.
set -eu
bin=$1/bin
into=$2
mkdir -p "$into"

missing=
command -v java > /dev/null || missing="$missing default-jre-headless"
command -v mvn > /dev/null || missing="$missing maven"
command -v ccache > /dev/null || missing="$missing ccache"
command -v git > /dev/null || missing="$missing git"
PATH=$PATH:/usr/sbin:/sbin command -v ip > /dev/null || missing="$missing iproute2"
if [ -n "$missing" ]; then
    if [ "${CI:-}" != true ]; then
        echo "error: these tests need more programs. On Debian 12: apt-get install$missing" >&2
        exit 1
    fi
    # shellcheck disable=SC2086
    apt-get update -qq && apt-get install -qq --yes $missing
fi

export PYTHONWARNINGS=ignore
"$bin/python" -c 'from shardwise.pipelines.runners.flink_jar import job_server_jar; job_server_jar("1.20")'

# The emulators have an environment of their own, since what they need would move Shardwise's pins.
if [ ! -e "$into/emulators/.ready" ]; then
    "$bin/uv" venv --quiet --clear --python "$bin/python" "$into/emulators"
    "$bin/uv" pip install --quiet --python "$into/emulators/bin/python" \
        gcp-storage-emulator==2026.7.19 'moto[s3]==5.2.5' flask flask-cors
    touch "$into/emulators/.ready"
fi

# What follows depends only on these two files.
wanted=$(cat pyproject.toml constraints.txt | cksum)
[ "$wanted" != "$(cat "$into/fetched-for" 2> /dev/null)" ] || exit 0

echo "Fetching the pinned wheels, which stand in for the package index." >&2
rm -rf "$into/wheels"
"$bin/python" -c '
from shardwise.pipelines.runners.pins import installed_pins
print(*(f"{name}=={version}" for name, version in installed_pins().items()), sep="\n")' > "$into/pins.txt"
"$bin/pip" wheel --quiet --no-deps --wheel-dir "$into/wheels" --requirement "$into/pins.txt"
"$bin/pip" wheel --quiet --wheel-dir "$into/wheels" 'setuptools>=77' 'Cython>=3.0.10,<4'
echo "$wanted" > "$into/fetched-for"
