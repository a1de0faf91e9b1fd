#!/usr/bin/env bash
# Builds the addon, and puts it in a Godot project: install.sh PROJECT [--debug]
set -euo pipefail
if [[ ! -f "${1:-}/project.godot" || $# -gt 2 || "${2:---debug}" != --debug ]]; then
    echo "usage: $0 PROJECT [--debug], where PROJECT is the folder that holds project.godot" >&2
    exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
target=${CARGO_TARGET_DIR:-$here/target}
if [[ $# == 2 ]]; then profile=dev folder=debug; else profile=release folder=release; fi
cargo build --locked --manifest-path "$here/Cargo.toml" --target-dir "$target" --profile "$profile"

addon=$1/addons/inphase
mkdir -p "$addon"
for file in "$target/$folder"/{libinphase_godot.so,libinphase_godot.dylib,inphase_godot.dll} \
    "$here"/{inphase.gdextension,../../LICENSE-APACHE,../../LICENSE-MIT}; do
    if [[ -f $file ]]; then
        # An editor that has the old library loaded would crash if that were written over.
        cp "$file" "$addon/.new" && mv "$addon/.new" "$addon/${file##*/}"
    fi
done
echo "Installed in $addon"
