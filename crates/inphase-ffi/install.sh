#!/bin/sh
# Copies the header, the libraries, the pkg-config file and the CMake package into PREFIX.
set -eu
prefix=${1:?usage: install.sh PREFIX [FOLDER_OF_THE_BUILT_LIBRARIES]}
crate=$(dirname "$0")
built=${2:-${CARGO_TARGET_DIR:-$crate/../../target}/release}

put() {
    folder=$prefix/$1
    shift
    install -d "$folder"
    install -m 644 "$@" "$folder"
}

# What was built tells the platform, which need not be this one.
if [ -f "$built/inphase_ffi.dll.lib" ]; then
    put lib "$built/inphase_ffi.dll.lib" "$built/inphase_ffi.lib"
    put bin "$built/inphase_ffi.dll"
elif [ -f "$built/inphase_ffi.dll" ]; then
    put lib "$built/libinphase_ffi.dll.a" "$built/libinphase_ffi.a"
    put bin "$built/inphase_ffi.dll"
elif [ -f "$built/libinphase_ffi.dylib" ]; then
    put lib "$built/libinphase_ffi.dylib" "$built/libinphase_ffi.a"
elif [ -f "$built/libinphase_ffi.so" ]; then
    put lib "$built/libinphase_ffi.a"
    install -m 644 "$built/libinphase_ffi.so" "$prefix/lib/libinphase_ffi.so.0"
    ln -sf libinphase_ffi.so.0 "$prefix/lib/libinphase_ffi.so"
    put share/inphase "$crate/valgrind.supp"
else
    echo "$built has no library: run cargo build --release -p inphase-ffi" >&2
    exit 1
fi
put include "$crate/include/inphase.h"
put lib/pkgconfig "$crate/inphase.pc"
put lib/cmake/inphase "$crate"/cmake/*.cmake
