#!/usr/bin/env bash
# Takes refunds.yaml through approval, a crash and recovery, against a shop that it starts.
set -eu
cd "$(dirname "$0")"

# Shows a command and the lines of its output that say where the run stands.
show() { echo "> $*"; "$@" 2>&1 | grep -E '^[^ ]+ run |^error|must sign'; }
await() { for _ in $(seq 600); do grep -qs "$1" scratch/shop.log && return; sleep 0.05; done; exit 1; }

: > scratch/shop.log
python3 shop.py >> scratch/shop.log &
shop=$!
trap 'kill $shop' EXIT
await http
echo "shop: $(head -1 scratch/shop.log)" > scratch/context.yaml

show plangate run refunds.yaml --context scratch/context.yaml
show plangate approve last --key scratch/support
show plangate approve last --key scratch/finance

echo "> plangate resume last, killed once the shop has paid order 119"
plangate resume last > /dev/null &
run=$!
await "order 119"
{ kill -KILL $run; wait $run || true; } 2> /dev/null

show plangate run refunds.yaml --context scratch/context.yaml
show plangate resume last
show plangate resolve last second --done --key scratch/support
show plangate resolve last second --done --key scratch/finance
show plangate resume last
