#!/usr/bin/env bash
# Lints, type-checks and tests the Python package, in an environment of its own under target/.
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

usable() { python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }
if ! usable && [[ $EUID == 0 && -f /etc/debian_version ]]; then
  apt-get update && apt-get install --yes python3-venv
fi
if ! usable; then
  echo "skipped the Python tests: they need python3, 3.11 or later, with venv" >&2
  [[ ${CI:-} == true ]] && exit 1 || exit 0
fi

environment=${CARGO_TARGET_DIR:-target}/python-env
if ! cmp -s python/requirements.txt "$environment/requirements.txt"; then
  python3 -m venv --clear "$environment"
  "$environment/bin/python" -m pip install --quiet --no-compile -r python/requirements.txt
  cp python/requirements.txt "$environment"
fi

# The same features as `cargo test --workspace`, so that nothing is built twice.
python/dev.sh --workspace --lib --tests
"$environment/bin/ruff" format --check --quiet
"$environment/bin/ruff" check --quiet
"$environment/bin/python" -m mypy
"$environment/bin/python" -m pytest "$@"
