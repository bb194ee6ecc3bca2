#!/usr/bin/env bash
# The entry of what pack_gpu.sh makes: `run [cuda|opencl] [options of bench/gpu.py]`.
set -uo pipefail
cd "$(dirname "$0")" || exit
backend=${1:-cuda} status=0
export OXY_LLVM=$PWD/libLLVM.so OXY_CACHE_DIR=$PWD/cache PYTHONPATH=$PWD/python${PYTHONPATH:+:$PYTHONPATH}

./oxy devices
OXY_TEST_BACKEND=$backend ./suite gpu:: --skip simulator || status=1
./oxy-fuzz --on "$backend" run --count 2000 --jobs "$(nproc)" --seconds "${FUZZ_SECONDS:-60}" || status=1
python3 bench/gpu.py --target "$backend" "${@:2}" || status=1
exit $status
