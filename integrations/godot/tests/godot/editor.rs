//! The addon in Godot's editor, where a game's scripts do not run.

use crate::godot::Project;

#[test]
fn the_editor_warns_of_mistakes_and_describes_the_nodes() {
    let project = Project::demo();
    let settings = std::fs::read_to_string(project.path("project.godot")).unwrap();
    let plugin = "[editor_plugins]\nenabled=PackedStringArray(\"res://editor/plugin.cfg\")\n";
    project.write("project.godot", &(settings + plugin));
    let lines = project.run(&["--editor"]);
    let reports: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix("@warnings ")).collect();
    let mistake = r#"["Input Properties: the scene\'s root has no variable \"directon\"."]"#;
    assert_eq!(reports, ["[]", "[]", "[]", "[]", mistake]);

    // Godot leaves out an extension's descriptions in the run that makes its cache of the reference.
    project.run(&["--editor", "--", "reference"]);
}
