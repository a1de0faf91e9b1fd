//! The manual's GDScript is the demo's, so it is run by the demo's test.

use std::fs;

use crate::godot::source;

#[test]
fn the_manual_has_each_of_the_demos_scripts_as_it_is() {
    let manual = fs::read_to_string(source("../../docs/godot.md")).unwrap();
    for script in ["main", "player", "kart", "coin"] {
        let text = fs::read_to_string(source(&format!("demo/{script}.gd"))).unwrap();
        assert!(manual.contains(&format!("```gdscript\n{text}```")), "{script}.gd");
    }
}
