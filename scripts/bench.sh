#!/usr/bin/env bash
# Measures three Tenure nodes beside Redis and etcd; see docs/performance.md.
set -euo pipefail
[[ ! -f ${BASELINE:-} || $BASELINE == /* ]] || BASELINE=$PWD/$BASELINE
[[ -z ${TENURE:-} || $TENURE == /* ]] || TENURE=$PWD/$TENURE
cd "$(dirname "$0")/.."

usage() {
  [[ $# == 0 ]] || printf '%s\n\n' "$1" >&2
  cat >&2 <<'END'
usage: [VARIABLE=VALUE...] scripts/bench.sh [MEASURE...]

By default it runs these five (with BASELINE, LOADS or RTT, only the first), and ends with a summary:
  rates        commands a second, and latencies
  memory       bytes for a key, at rest and at its peak, and for a hash field
  failover     the pause when the leader is killed, frozen or cut off
  punctuality  how late expiry events come
  restart      the time to load ten million keys

The others run only when they are named:
  massexpiry   a million keys with one deadline
  bystander    how long costly inputs keep another client waiting
  idle         memory for 9,000 idle connections
  waking       the time to serve 9,000 blocked clients
  migration    the rates of tenure import --follow, and the cost of a Redis replica
  scale        a million keys against ten million; needs 14 GB of memory
  resharding   what clients notice while half of a million keys move, and then one key of a million elements
  shards       the writes of three shards against one, with slow syncs, and the cost of idle shards
  compare      BASELINE against Tenure in short turns, with processor time for a command

  ROUNDS=3                  how often each system takes its turn
  CHART=build/summary.svg   where the summary is drawn
  TENURE=FILE               an executable to measure in place of the working tree
  BASELINE=REVISION|FILE    another build, which takes turns with Tenure (rates, compare)
  LOADS=PATTERN             only the loads that match, such as 'GET|lone' (rates, compare)
  RTT=1ms                   adds that to each round trip between servers (rates, compare)
  SYSTEMS=PATTERN           only the summary's columns that match, such as 'Redis$|Tenure'
  KEYS=1000000              the keys for memory, punctuality, migration and resharding, and a tenth of those for restart
  SYNC_DELAY=200ms          what is added to each sync (shards)

It needs Go, which builds etcd too, and the redis-server and redis-benchmark of Redis 8.8 on the PATH.
The measures memory, idle, migration, scale, resharding, shards and compare need Linux; idle and waking need `ulimit -n` above 10,000.
END
  exit 2
}

[[ $# -gt 0 || -z ${BASELINE:-}${LOADS:-}${RTT:-} ]] || set -- rates
[[ $# -gt 0 ]] || set -- rates memory failover punctuality restart
measures=
for measure; do
  case $measure in
    rates | compare) ;;
    memory | failover | punctuality | restart | massexpiry | bystander | idle | waking | migration | scale | resharding | shards)
      [[ -z ${BASELINE:-}${LOADS:-}${RTT:-} ]] || usage "BASELINE, LOADS and RTT are for rates and compare, and not for $measure." ;;
    help | -h | --help) usage ;;
    *) usage "There is no measure $measure." ;;
  esac
  measures+=${measures:+|}$measure
done
export TENURE_TEST_REDIS=${TENURE_TEST_REDIS:-$(command -v redis-server)}
[[ -x $TENURE_TEST_REDIS ]] || usage "There is no redis-server on the PATH."

chart=${CHART:-build/summary.svg}
[[ $chart == /* ]] || chart=$PWD/$chart
export TMPDIR=$PWD/build/bench # the usual one may be in memory, where a sync is free
mkdir -p "$TMPDIR" "$(dirname "$chart")"
# Tables go to standard output, and progress to standard error.
go test ./cluster-test/bench -run '^$' -bench "(?i:^Benchmark($measures)\$)" -benchtime 1x -timeout 0 \
  -rounds "${ROUNDS:-3}" -chart "$chart" -tenure "${TENURE:-}" -baseline "${BASELINE:-}" \
  -loads "${LOADS:-}" -rtt "${RTT:-0}" -systems "${SYSTEMS:-}" -keys "${KEYS:-1000000}" \
  -sync-delay "${SYNC_DELAY:-200ms}" |
  while IFS= read -r line; do
    if [[ $line == '|'* || -z $line ]]; then echo "$line"; else echo "$line" >&2; fi
  done
