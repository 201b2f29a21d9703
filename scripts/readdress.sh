#!/usr/bin/env bash
# Restarts every node of the compose cluster on a new IP address, and fails if a promise breaks.
exec "$(dirname "${BASH_SOURCE[0]}")/drill.sh" readdress "$@"
