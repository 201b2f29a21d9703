#!/usr/bin/env bash
# Cuts the compose cluster's leader off from its peers, and fails if a promise breaks.
exec "$(dirname "${BASH_SOURCE[0]}")/drill.sh" partition "$@"
