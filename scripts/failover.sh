#!/usr/bin/env bash
# Kills the compose cluster's leader under load, and fails if a promise breaks.
exec "$(dirname "${BASH_SOURCE[0]}")/drill.sh" failover "$@"
