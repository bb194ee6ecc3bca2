#!/usr/bin/env bash
# Lints, type-checks and tests the Python package, in an environment of its own under target/.
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

environment=$(python/environment.sh)
[[ $environment ]] || exit 0

# The same features as `cargo test --workspace`, so that nothing is built twice.
python/dev.sh --workspace --lib --tests
"$environment/bin/ruff" format --check --quiet
"$environment/bin/ruff" check --quiet
"$environment/bin/python" -m mypy
"$environment/bin/python" -m pytest "$@"
