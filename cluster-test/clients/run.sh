#!/usr/bin/env bash
# Installs and builds the client programs, and runs them against Redis and Tenure.
set -euo pipefail

usage() {
  cat >&2 <<'END'
usage: TENURE_TEST_REDIS=/path/to/redis-server run.sh [-k KILLS] [NAME]

NAME runs one of these, and needs only its language besides Go:
  jedis lettuce redisson spring-data spring-session   Java 17 and Maven
  go-redis rueidis
  ioredis node-redis node-redis-4 bullmq socket-io    Node.js 20 and npm
  socket-io-sharded express-session                   Node.js 20 and npm
  redis-py django                                     Python 3.11
  redis-cli redis-benchmark recipes                   these lie beside redis-server 8.8
KILLS is how many times each library loses its node (default 2).
END
  exit 2
}

kills=2
while getopts k: option; do
  case $option in
    k) kills=$OPTARG ;;
    *) usage ;;
  esac
done
shift $((OPTIND - 1))
[[ $# -le 1 && -n ${TENURE_TEST_REDIS:-} ]] || usage
name=${1:-}

cd "$(dirname "$0")"
built=$(cd ../.. && pwd)/build/clients
mkdir -p "$built"

build_java() { mvn -B -q -f java/pom.xml package; }
build_go() { go build -C go -buildvcs=false -o "$built/" ./...; }
build_node() { npm ci --prefix node --ignore-scripts --loglevel error; }
build_python() {
  python3 -m venv "$built/venv"
  "$built/venv/bin/python" -m pip install -q --disable-pip-version-check -r python/requirements.txt
}

case $name in
  '') build_java; build_go; build_node; build_python ;;
  jedis | lettuce | redisson | spring-data | spring-session) build_java ;;
  go-redis | rueidis) build_go ;;
  ioredis | node-redis | node-redis-4 | bullmq | socket-io | socket-io-sharded | express-session) build_node ;;
  redis-py | django) build_python ;;
  redis-cli | redis-benchmark | recipes) ;;
  *) usage ;;
esac

log=$built/test.log
go test . -count=1 -v -timeout 0 -run "/${name:+^$name\$}" -built "$built" -kills "$kills" |
  tee "$log" | grep --line-buffered -Ev '^=== (RUN|PAUSE|CONT)'
if grep -q -- '--- SKIP' "$log" || ! grep -q -- "--- PASS: Test[A-Za-z]*/$name" "$log"; then
  echo "a test was skipped, or none ran" >&2
  exit 1
fi
