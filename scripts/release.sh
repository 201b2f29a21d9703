#!/usr/bin/env bash
# Builds the archives of a release, and their checksums.
set -euo pipefail

usage() {
  cat >&2 <<'END'
usage: release.sh [VERSION [OS/ARCH...]]
VERSION defaults to what `git describe` says, and the platforms to Linux and macOS on amd64 and arm64.
The archives and SHA256SUMS go to $DIST, or to dist/ in the checkout.
END
  exit 2
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
version=${1:-$(git -C "$root" describe --tags --always --dirty)}
[[ $version =~ ^[A-Za-z0-9][A-Za-z0-9.+_-]*$ ]] || usage
platforms=("${@:2}")
((${#platforms[@]})) || platforms=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64)

mkdir -p "${DIST:=$root/dist}"
dist=$(cd "$DIST" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

archives=()
for platform in "${platforms[@]}"; do
  name=tenure_${version}_${platform/\//_}
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
    go build -C "$root" -trimpath -buildvcs=false -ldflags "-s -w -X main.release=$version" -o "$work/$name/tenure" ./cmd/tenure
  cp -R "$root/README.md" "$root/docs" "$root/deploy" "$work/$name/"
  chmod -R u=rwX,go=rX "$work/$name"
  tar -C "$work" -czf "$dist/$name.tar.gz" "$name"
  archives+=("$name.tar.gz")
done

cd "$dist"
shasum -a 256 "${archives[@]}" | tee SHA256SUMS
