#!/usr/bin/env bash
# Measures three Tenure nodes against Redis with two asynchronous replicas; see docs/performance.md.
set -euo pipefail
[[ ! -f ${BASELINE:-} || $BASELINE == /* ]] || BASELINE=$PWD/$BASELINE
[[ -z ${TENURE:-} || $TENURE == /* ]] || TENURE=$PWD/$TENURE
cd "$(dirname "$0")/.."

usage() {
  cat >&2 <<'END'
usage: [ROUNDS=3] [BASELINE=REVISION|FILE] [CHART=build/rates.svg] scripts/bench.sh [MEASURE...]

  rates        commands a second, latencies and a chart (the default)
  memory       bytes for a key and for a hash field
  punctuality  how late expiry events come
  massexpiry   a million keys with one deadline
  bystander    how long costly inputs keep another client waiting
  scale        a million keys against ten million; needs 14 GB of memory
  compare      BASELINE against Tenure in short turns, on the LOADS that match a pattern

BASELINE is a git revision or a tenure executable. It takes turns with the working tree
in each round of rates, and a second table compares the two. TENURE is an executable
to measure in place of the working tree.

It needs Go, and the redis-server and redis-benchmark of Redis 8.8 on the PATH.
The measures of memory need Linux.
END
  exit 2
}

measures=
for measure in "${@:-rates}"; do
  case $measure in
    rates | memory | punctuality | massexpiry | bystander | scale | compare) measures+=${measures:+|}$measure ;;
    *) usage ;;
  esac
done
export TENURE_TEST_REDIS=${TENURE_TEST_REDIS:-$(command -v redis-server)}
[[ -x $TENURE_TEST_REDIS ]] || usage

baseline=${BASELINE:-}
[[ -z $baseline || $measures == rates || $measures == compare ]] || usage

chart=${CHART:-build/rates.svg}
[[ $chart == /* ]] || chart=$PWD/$chart
export TMPDIR=$PWD/build/bench # the usual one may be in memory, where a sync is free
mkdir -p "$TMPDIR"
# Tables go to standard output, and progress to standard error.
go test ./cluster-test/bench -run '^$' -bench "(?i:^Benchmark($measures)\$)" -benchtime 1x -timeout 0 \
  -rounds "${ROUNDS:-3}" -chart "$chart" -baseline "$baseline" -tenure "${TENURE:-}" -loads "${LOADS:-}" |
  while IFS= read -r line; do
    if [[ $line == '|'* || -z $line ]]; then echo "$line"; else echo "$line" >&2; fi
  done
