#!/bin/sh
# Runs the client scenarios of the official MCP conformance suite, or those that are named.
# It fails if one ends otherwise than expected-failures.yml says.
set -eu
cd "$(dirname "$0")/../.."

# The suite's servers listen on every interface, so they get a network that has only loopback.
if [ "${1:-}" != --isolated ]; then
  exec unshare -rn sh scripts/conformance/run.sh --isolated "$@"
fi
shift
ip link set lo up

suite=node_modules/.bin/conformance
scenarios=${*:-$($suite list --client | sed -n 's/^ *- //p')}
[ -n "$scenarios" ]
status=0
for scenario in $scenarios; do
  if output=$($suite client --scenario "$scenario" --command 'node --import tsx scripts/conformance/client.ts' \
    --expected-failures scripts/conformance/expected-failures.yml 2>&1); then
    echo "$scenario: $(echo "$output" | grep '^Passed:')"
  else
    printf '%s\n%s: NOT AS EXPECTED\n' "$output" "$scenario"
    status=1
  fi
done
exit $status
