# For .ci/platforms and scripts/archive: readies cargo to build for another target, on Debian.
# It is sourced from the project's root.

cross_cache=${XDG_CACHE_HOME:-$HOME/.cache}/inphase-ci/cross-$(rustc --version | cut -d' ' -f2)

# Installs Debian's packages unless the command, which comes first, is there.
need() {
    command -v "$1" >/dev/null && return
    shift
    apt-get update -qq && apt-get install -y -qq --no-install-recommends "$@"
}

# Sets one of cargo's settings for a target, such as LINKER.
set_for() { export "CARGO_TARGET_$(tr 'a-z-' 'A-Z_' <<<"$1")_$2=$3"; }

# Prints the folder of the standard library's source: rustup's, or else conda-forge's.
std_source() {
    local library=lib/rustlib/src/rust/library
    if [ -d "$(rustc --print sysroot)/$library" ]; then
        echo "$(rustc --print sysroot)/$library"
        return
    fi
    [ -d "$cross_cache/source/$library" ] ||
        micromamba create -y -q -p "$cross_cache/source" -c conda-forge --no-deps "rust-src=${cross_cache##*-}" >&2
    echo "$cross_cache/source/$library"
}

# Compiles the standard library for a target into the folder `lib`. With `check`, it serves only for type-checking.
build_std() (
    target=$1 verb=$2 lib=$3
    library=$(std_source)
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    export RUSTC_BOOTSTRAP=1
    RUSTFLAGS="-Zforce-unstable-if-unmarked -Copt-level=1 -Cdebuginfo=0" \
        cargo "$verb" --quiet --locked --release --manifest-path "$library/sysroot/Cargo.toml" \
        --target "$target" --target-dir "$work"
    mkdir "$work/lib"
    [ "$verb" = check ] && made=rmeta || made=rlib
    cp "$work/$target"/release/deps/*."$made" "$work/lib"
    if [[ $target = *-windows-gnu ]]; then
        for object in rsbegin rsend; do
            rustc --target "$target" --emit obj "$library/rtstartup/$object.rs" -o "$work/lib/$object.o"
        done
    fi
    mkdir -p "$(dirname "$lib")"
    mv "$work/lib" "$lib"
)

# Uses the standard library that `rustup target add` has installed, and compiles one only if there is none.
use_std() {
    local target=$1 verb=$2 lib=$cross_cache/sysroot/lib/rustlib/$1/lib
    [ -d "$(rustc --print target-libdir --target "$target")" ] && return
    [ -d "$lib" ] || build_std "$target" "$verb" "$lib"
    set_for "$target" RUSTFLAGS "--sysroot=$cross_cache/sysroot"
}

# After this, `cargo build --target TARGET` works.
prepare_target() {
    [ "$1" = "$(rustc --print host-tuple)" ] && return
    case $1 in
    x86_64-pc-windows-gnu) need x86_64-w64-mingw32-gcc gcc-mingw-w64-x86-64-win32 ;;
    aarch64-unknown-linux-gnu)
        need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu libc6-dev-arm64-cross
        set_for "$1" LINKER aarch64-linux-gnu-gcc
        ;;
    esac
    use_std "$1" build
}
