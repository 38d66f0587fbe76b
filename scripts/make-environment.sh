#!/bin/sh
# Makes a virtual environment in the folder $1, with Shardwise installed from this checkout and its test tools.
set -eu
venv=$1

fail() {
    echo "error: $*" >&2
    exit 1
}

# TFDV 1.16 has wheels for Python 3.11 on x86-64 Linux. TFDV 1.21 needs glibc 2.39, or Apple silicon.
has_tfdv='
import platform, sys
version, machine = sys.version_info[:2], (sys.platform, platform.machine())
glibc = tuple(map(int, (platform.libc_ver()[1] or "0").split(".")[:2]))
on_linux = machine == ("linux", "x86_64") and (version == (3, 11) or glibc >= (2, 39))
sys.exit(not ((3, 11) <= version <= (3, 13) and (on_linux or machine == ("darwin", "arm64"))))
'

command -v "${CXX:-c++}" > /dev/null ||
    fail "no C++ compiler was found. Install g++ (Debian, Ubuntu) or Xcode's command line tools, or set CXX."

if [ ! -x "$venv/bin/pip" ]; then
    python=
    for candidate in ${PYTHON:-python3.11 python3 python3.12 python3.13}; do
        if "$candidate" -c "$has_tfdv" 2> /dev/null; then
            python=$candidate
            break
        fi
    done
    [ -n "$python" ] || fail "no Python that TFDV supports was found. On x86-64 Linux use 3.11, or 3.12 or 3.13 with" \
        "glibc 2.39 or later. On Apple silicon use 3.11 to 3.13. Name one with: make PYTHON=/path/to/python"
    "$python" -m venv "$venv" || fail "$python cannot make a virtual environment. On Debian, install python3-venv."
fi

"$venv/bin/python" -c 'import os, sys, sysconfig; sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' ||
    fail "Python's headers are missing. On Debian, install python3-dev."

# The pins are those that the tests last passed with, on the one platform that they suit.
pins=
if "$venv/bin/python" -c 'import sys; sys.exit((sys.platform, sys.version_info[:2]) != ("linux", (3, 11)))'; then
    pins="--constraint constraints.txt"
fi

echo "Installing into $venv. The first time takes a few minutes." >&2
[ -x "$venv/bin/uv" ] || "$venv/bin/pip" install --quiet uv
# shellcheck disable=SC2086
"$venv/bin/uv" pip install --quiet --python "$venv/bin/python" --compile-bytecode $pins \
    --reinstall-package shardwise --editable '.[test,lint]'
# An editable install leaves this to the first import, which PYTHONDONTWRITEBYTECODE would make every import.
"$venv/bin/python" -m compileall -q shardwise/ shardwise/pipelines/ shardwise/transforms/
