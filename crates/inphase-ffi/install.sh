#!/bin/sh
# Copies the header, the libraries and the pkg-config file into PREFIX.
set -eu
prefix=${1:?usage: install.sh PREFIX [FOLDER_OF_THE_BUILT_LIBRARIES]}
crate=$(dirname "$0")
built=${2:-${CARGO_TARGET_DIR:-$crate/../../target}/release}
case $(uname) in Darwin) shared=dylib ;; *) shared=so ;; esac

install -d "$prefix/include" "$prefix/lib/pkgconfig"
install -m 644 "$built/libinphase_ffi.a" "$built/libinphase_ffi.$shared" "$prefix/lib"
install -m 644 "$crate/include/inphase.h" "$prefix/include"
install -m 644 "$crate/inphase.pc" "$prefix/lib/pkgconfig"
