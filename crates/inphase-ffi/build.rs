//! Names the shared library, so that a program finds it by that name and not by the path that it was linked at.

/// Rises only if a compiled program would stop working. `install.sh` and the CMake package have it too.
const ABI_VERSION: u32 = 0;

fn main() {
    let target = |key: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("VENDOR") == "apple" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libinphase_ffi.dylib");
    } else if target("OS") == "android" {
        // An app can bundle only files that end in `.so`.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libinphase_ffi.so");
    } else if target("FAMILY") == "unix" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libinphase_ffi.so.{ABI_VERSION}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
