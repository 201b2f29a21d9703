#!/usr/bin/env bash
# Starts or stops the cluster of compose.yaml, from a binary compiled on this host.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

usage() {
  cat >&2 <<'END'
usage: cluster.sh up                 build, start, and wait until every node is healthy
       cluster.sh down [--volumes]   remove the containers; with --volumes, the data too
Further options go to `docker compose up` or `docker compose down`.
END
  exit 2
}

# quietly shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

up() {
  local platform node
  platform=$(docker version --format '{{.Server.Os}}/{{.Server.Arch}}')
  echo "Building Tenure for $platform and starting three nodes"
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -o build/image/tenure ./cmd/tenure
  chmod 755 build/image/tenure # whatever the umask: the image's user does not own it

  # The drills compare DEBUG DIGEST between the nodes.
  export TENURE_IMAGE_TARGET=prebuilt TENURE_ENABLE_DEBUG_COMMAND=${TENURE_ENABLE_DEBUG_COMMAND:-true}
  if ! quietly docker compose up --build --wait --wait-timeout 90 "$@"; then
    docker compose logs --tail 20 >&2
    exit 1
  fi
  for node in $(docker compose config --services | sort); do
    echo "$node is ready on $(docker compose port "$node" 6379), with its console on http://$(docker compose port "$node" 6390)"
  done
}

case ${1:-} in
  up) up "${@:2}" ;;
  down) quietly docker compose down "${@:2}" ;;
  *) usage ;;
esac
