# For .ci/c and .ci/platforms: the tests of the C ABI, which are C++. It is sourced from the project's root.
# It uses the folder $work, and $native, an `inphase` command for this machine.

# The arguments are a C++ compiler and its flags, which name the output and the library.
build_c_tests() {
    sed -nE 's/^[A-Za-z].*[ *](inphase_[a-z_]+)\(.*/FUNCTION(\1)/p' crates/inphase-ffi/include/inphase.h >"$work/functions.inc"
    "$1" -std=c++17 -I "$work" crates/inphase-ffi/tests/main.cpp "${@:2}"
}

# The arguments are the command that runs them.
run_c_tests() {
    local scratch token
    scratch=$(mktemp -d -p "$work")
    "$native" token --token-key "$scratch/key" --new-key >/dev/null
    token=$("$native" token --token-key "$scratch/key" --subject tester --audience europe)
    SCRATCH=$scratch TOKEN_KEY_FILE=$scratch/key TOKEN=$token "$@"
    "$native" export "$scratch/run.mcap" --entity "$(cat "$scratch/recorded-entity")" | grep -c ',42.0,0.0,0.0,' >/dev/null
}

# Fails unless its input, from the soldier's client, tells of a whole magazine. A busy machine may spoil a shot or two.
# The tests have the exact count, in virtual time.
expect_hits() {
    tee "$work/seen"
    grep -qE '^fired 10, hit ([6-9]|10), and the target has [1-4]?0 health\s?$' "$work/seen"
}
