#!/usr/bin/env bash
# Makes the tests' Python environment under target/, and prints its path, or nothing if it cannot.
set -euo pipefail
cd "$(dirname "$0")/.."
exec 3>&1 >&2

usable() { python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }
if ! usable && [[ $EUID == 0 && -f /etc/debian_version ]]; then
  apt-get update && apt-get install --yes python3-venv
fi
if ! usable; then
  echo "skipped what needs Python: python3, 3.11 or later, with venv, is not installed"
  [[ ${CI:-} == true ]] && exit 1 || exit 0
fi

environment=${CARGO_TARGET_DIR:-target}/python-env
if ! cmp -s python/requirements.txt "$environment/requirements.txt"; then
  python3 -m venv --clear "$environment"
  "$environment/bin/python" -m pip install --quiet --no-compile -r python/requirements.txt
  cp python/requirements.txt "$environment"
fi

cd "$environment" && pwd >&3
