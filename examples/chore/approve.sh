#!/usr/bin/env bash
# Stands in for the person at another terminal: waits for a pending run, and approves it.
for _ in $(seq 300); do
  plangate approve last > /dev/null 2>&1 && exit
  sleep 0.2
done
exit 1
