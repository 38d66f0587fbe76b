#!/bin/sh
# Installs Shardwise's requirements as a user would, with no pins, into the folder $2, with the Python in $1.
set -eu
python=$1/bin/python
into=$2

wanted=$(cksum < pyproject.toml)
[ "$wanted" != "$(cat "$into/installed-for" 2> /dev/null)" ] || exit 0

echo "Installing Shardwise's requirements with plain pip and no pins." >&2
"$python" -m venv --clear "$into"
"$python" -c '
import tomllib
project = tomllib.load(open("pyproject.toml", "rb"))
print(*project["project"]["dependencies"], sep="\n")' > "$into/requirements.txt"
started=$(date +%s)
# It takes three to five minutes. Far longer means that pip is backtracking, and that a bound is missing.
timeout 900 "$into/bin/pip" install --quiet --requirement "$into/requirements.txt"
echo "Plain pip took $(($(date +%s) - started)) s." >&2
echo "$wanted" > "$into/installed-for"
