# Sourced by what builds for browsers. It gives them a `cargo` that can build for wasm32.
#
# That is rustup's if it has the target or can add it. Otherwise it is conda-forge's, which has it only from Rust 1.96.

if ! command -v cargo >/dev/null; then
    echo "Building inphase's WebAssembly needs Rust 1.95 or later: see https://rustup.rs" >&2
    exit 1
fi
target="${CARGO_TARGET_DIR:-$(dirname "${BASH_SOURCE[0]}")/../../target}"
target=$(mkdir -p "$target" && cd "$target" && pwd -P)
export CARGO_TARGET_DIR="$target"
wasm_target=wasm32-unknown-unknown
wasm_toolchain=

has_wasm_target() { [[ -d "$(rustc --print target-libdir --target $wasm_target)" ]]; }

if ! has_wasm_target; then
    wasm_toolchain="${XDG_CACHE_HOME:-$HOME/.cache}/inphase-ci/wasm"
    if [[ -d "$wasm_toolchain/lib/rustlib/$wasm_target" ]]; then
        :
    elif rustup target add $wasm_target 2>/dev/null; then
        wasm_toolchain=
    elif command -v micromamba >/dev/null; then
        micromamba create --yes --quiet --prefix "$wasm_toolchain" --channel conda-forge --no-deps \
            rust=1.96.0 "rust-std-$(rustc --print host-tuple)=1.96.0" rust-std-$wasm_target=1.96.0
    else
        echo "Rust's target for browsers is missing. Install it with: rustup target add $wasm_target" >&2
        exit 1
    fi
fi

# Takes a subcommand of cargo and its arguments. Another compiler's builds get a folder of their own.
wasm_builds="$target/web"
wasm_cargo() {
    PATH="${wasm_toolchain:+$wasm_toolchain/bin:}$PATH" CARGO_TARGET_DIR="$wasm_builds" \
        cargo "$1" --locked --target $wasm_target "${@:2}"
}

# Takes a module, a folder, and the name to give the module and its JavaScript there.
bindgen() {
    CARGO_TARGET_DIR="$wasm_builds" cargo run --quiet --locked \
        --manifest-path "$(dirname "${BASH_SOURCE[0]}")/rust/Cargo.toml" -p inphase-bindgen -- "$@"
}
