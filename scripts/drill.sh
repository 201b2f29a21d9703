#!/usr/bin/env bash
# Runs one drill against the compose cluster. It starts whatever is not running, and
# afterwards undoes only that: containers and data that were there before stay.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if [[ $# -ne 1 ]]; then
  echo 'A drill takes no arguments. See "Drills" in docs/testing.md.' >&2
  exit 2
fi

running=$(docker compose ps --services --status running)
stopped=()
for node in $(docker compose config --services); do
  grep -qx "$node" <<<"$running" || stopped+=("$node")
done

CGO_ENABLED=0 go build -o build/drill ./cluster-test/drill

if [[ ${#stopped[@]} -gt 0 ]]; then
  project=$(docker compose config | sed -n 's/^name: //p')
  containers=$(docker compose ps --all --quiet)
  volumes=$(docker volume ls --quiet --filter "label=com.docker.compose.project=$project")
  if [[ -n $containers ]]; then
    trap 'docker compose --progress quiet stop "${stopped[@]}"' EXIT
  elif [[ -n $volumes ]]; then
    trap 'scripts/cluster.sh down' EXIT
  else
    trap 'scripts/cluster.sh down --volumes' EXIT
  fi
  scripts/cluster.sh up --no-recreate
fi

if ! build/drill "$1"; then
  docker compose logs --tail 15 >&2
  exit 1
fi
