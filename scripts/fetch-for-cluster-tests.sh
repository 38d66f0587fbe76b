#!/bin/sh
# Fetches Flink, and SeaweedFS into the folder $2, with the environment in $1. The tests have no route to a network.
set -eu

fail() {
    echo "error: $*" >&2
    exit 1
}

command -v java > /dev/null || fail "these tests need Java. On Debian 12: apt-get install default-jre-headless maven"
if ! command -v weed > /dev/null && [ ! -x "$2/bin/weed" ]; then
    command -v micromamba > /dev/null || fail "these tests need SeaweedFS. Put weed on PATH, or micromamba to fetch it."
    micromamba create --quiet --yes --prefix "$(realpath -m "$2")" --channel conda-forge seaweedfs
fi
"$1/bin/python" -W ignore -c 'from shardwise.pipelines.runners.flink_jar import job_server_jar; job_server_jar("1.20")'
