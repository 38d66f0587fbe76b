#!/bin/sh
# Fuzzes the scanner under AddressSanitizer and UBSan, and beside it the Python readers of other containers: fuzz/run.sh [SECONDS]
# $PYTHON generates the seeds, and $CLANG compiles. The corpus in build/fuzz/ is kept, so runs add up.
set -eu
cd "$(dirname "$0")/.."
seconds=${1:-900}
clang=${CLANG:-clang++}
out=build/fuzz

fail() {
  echo "error: $1" >&2
  exit 2
}

case $seconds in
  0* | *[!0-9]*) fail "SECONDS must be a whole number above zero, not $seconds." ;;
esac
install="On Debian: apt install clang libclang-rt-dev"
command -v "$clang" >/dev/null || fail "Fuzzing needs clang, and $clang was not found. $install"

mkdir -p $out/corpus
"${PYTHON:-python3}" fuzz/seeds.py $out/seeds
"$clang" -std=c++17 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS \
  -I shardwise/scanner fuzz/scanner.cc -o $out/scanner ||
  fail "The fuzzer did not build. It needs clang's sanitizer and libFuzzer runtimes. $install"
"${PYTHON:-python3}" -m fuzz.containers $(((seconds + 4) / 5)) $out &
containers=$!
trap 'kill $containers 2>/dev/null || true' EXIT
$out/scanner -max_total_time="$seconds" -max_len=2048 -timeout=10 -print_final_stats=1 \
  -artifact_prefix=$out/ $out/corpus $out/seeds
wait $containers || fail "A Python reader failed on $out/container."
