#!/usr/bin/env bash
# As root on x86-64 Debian, installs the compilers, emulators and drivers that the tests use.
# With --all-targets, also those of the tests that `./test.sh` leaves out.
set -euo pipefail
[[ $EUID == 0 && -f /etc/debian_version && $(uname -m) == x86_64 ]] || exit 0

packages=(g++ qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
packages+=(clang lld wasi-libc libclang-rt-dev-wasm32)
packages+=(ocl-icd-libopencl1 pocl-opencl-icd oclgrind)
packages+=(pari-gp chromium)
command -v node >/dev/null || packages+=(nodejs)
if [[ $* == --all-targets ]]; then
  packages+=(gcc-{arm-linux-gnueabihf,{i686,riscv64,powerpc64le,hppa}-linux-gnu})
  packages+=(libc6-dev-{armhf,i386,riscv64,ppc64el,hppa}-cross gcc-mingw-w64-x86-64-win32 wine{,64})
fi
if ! dpkg --status "${packages[@]}" &>/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${packages[@]}"
fi
