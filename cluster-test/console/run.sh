#!/usr/bin/env bash
# Installs Playwright, and tests the console in the chromium on PATH. It needs Go, Node.js 20 and npm.
# Arguments go to `playwright test`, as in: run.sh login --repeat-each 10
set -euo pipefail
cd "$(dirname "$0")"

npm ci --ignore-scripts --no-audit --no-fund --loglevel error
go test -count=1 -timeout 0 -browser -args -- "$@"
