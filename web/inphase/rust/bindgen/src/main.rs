//! `wasm-bindgen --target web`. That command must be of the very version that a module was built with, which the lock
//! file sees to here. This also builds in a fraction of its time, and makes the module compress better.

mod function_order;
mod similarity;

use std::error::Error;
use std::fs;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [module, folder, name] = &arguments[..] else {
        return Err("usage: inphase-bindgen MODULE.wasm FOLDER NAME".into());
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(module).out_name(name).web(true)?.typescript(true).omit_default_module_path(true);
    bindgen.remove_name_section(true).remove_producers_section(true).generate(folder)?;

    let output = Path::new(folder).join(format!("{name}_bg.wasm"));
    Ok(fs::write(&output, function_order::group_alike(&fs::read(&output)?)?)?)
}
