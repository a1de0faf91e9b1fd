# For .ci/c and .ci/release: installs today's header and libraries in $work, and builds C programs against them.
# It is sourced from the project's root, with $target set.

command -v g++ pkg-config valgrind | wc -l | grep -qx 3 ||
    { apt-get update -qq && apt-get install -y -qq g++ pkg-config valgrind; }

# With --tests the features are those of `cargo test --workspace`, so the two share one build.
cargo build --quiet --locked --workspace --lib --bins --tests

work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
crates/inphase-ffi/install.sh "$work" "$target/debug"
export PKG_CONFIG_PATH=$work/lib/pkgconfig LD_LIBRARY_PATH=$work/lib

read -ra shared <<<"$(pkg-config --cflags --libs inphase) -lm"
read -ra static <<<"$(pkg-config --cflags --libs --static inphase | sed 's/-linphase_ffi/-l:libinphase_ffi.a/')"
strict=(-g -Wall -Wextra -Wpedantic -Wconversion -Werror)
checked=(timeout 300 valgrind --quiet --error-exitcode=1 --fair-sched=yes
    "--suppressions=$work/share/inphase/valgrind.supp"
    --leak-check=full '--errors-for-leak-kinds=definite,indirect' '--show-leak-kinds=definite,indirect')

# Compiles the C on a page of the manual.
check_manual() {
    sed -n '/^```c$/,/^```$/{/^```/!p}' "$1" | cc -std=c99 "${strict[@]}" -I "$work/include" -fsyntax-only -x c -
}

# Runs a server in the background, and sets `address` to the one that it prints.
start() {
    local output
    output=$(mktemp -p "$work")
    "$@" >"$output" &
    until address=$(grep -oE '[0-9a-f]{64}@127.0.0.1:[0-9]+' "$output"); do
        kill -0 $!
        sleep 0.1
    done
}
serve() { start "$target/debug/inphase" serve --listen 127.0.0.1:0 --drain-s 0; }

# Builds the examples in a folder, runs them under valgrind, and checks what they print.
run_examples() {
    cc -std=c99 "${strict[@]}" "$1/pilot.c" "${shared[@]}" -o "$work/pilot"
    cc -std=c99 "${strict[@]}" "$1/predicted.c" "${static[@]}" -o "$work/predicted"
    c++ -std=c++17 "${strict[@]}" "$1/copilot.cpp" "${shared[@]}" -o "$work/copilot"

    serve
    "$work/pilot" "$address" >/dev/null &
    "${checked[@]}" "$work/pilot" "$address" 240 | tee "$work/seen"
    grep -q '^plane at .* 1000.0 .*, throttle 0.8$' "$work/seen"
    kill $!

    serve
    "${checked[@]}" "$work/copilot" "$address" | tee "$work/seen"
    grep -q '^The captain has control at .* 60 m/s with 9[0-9.]* kg' "$work/seen"

    start "$work/predicted"
    "${checked[@]}" "$work/predicted" "$address" | tee "$work/seen"
    grep -qE '^player at [1-9][0-9.]* [1-9][0-9.]*$' "$work/seen"
    wait $!
}
