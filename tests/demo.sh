#!/bin/sh
# Starts the example job, attaches to it by pid and writes a report.
#
#   demo.sh WICK REPORT.html [SECONDS]
set -eu

wick=$1
report=$2
seconds=${3:-5}
example=$(dirname "$0")/workloads/example.py

scratch=$(mktemp -d)
trap '[ ! -s "$scratch/pid" ] || kill "$(cat "$scratch/pid")" 2>/dev/null; rm -r "$scratch"' EXIT
trap 'exit 130' INT TERM HUP
mkfifo "$scratch/output"

# Wick replaces the shell that started the job, as some kernels let only an ancestor read a process.
(
    "${PYTHON:-python3}" "$example" $((seconds + 60)) >"$scratch/output" &
    echo $! >"$scratch/pid"
    read -r _ <"$scratch/output"
    echo "Started $example as process $!. Attaching to it:"
    echo "  $wick record -p $! -d $seconds -o $report"
    exec "$wick" record -p $! -d "$seconds" -o "$report"
)
echo "Open the report in a browser: $report"
