@tool
extends EditorPlugin
## Prints the warnings of the demo's scenes as the editor has them, and then those of a mistake.
## Or opens the class reference, as F1 does.


func _ready() -> void:
	await EditorInterface.get_resource_filesystem().filesystem_changed
	await get_tree().process_frame
	if "reference" in OS.get_cmdline_user_args():
		await _check_reference("InphaseSession", "Hosts or joins a networked game")
		await _check_reference("InphaseEntity", "Makes its scene one that")
	else:
		await _print_warnings()
	get_tree().quit()


func _print_warnings() -> void:
	var node: Node
	for scene: String in ["main", "kart", "coin", "player"]:
		EditorInterface.open_scene_from_path("res://%s.tscn" % scene)
		await get_tree().process_frame
		node = EditorInterface.get_edited_scene_root().find_child("Inphase*")
		print("@warnings ", node.get_warnings())
	node.input_properties = ["directon"]
	await get_tree().node_configuration_warning_changed
	print("@warnings ", node.get_warnings())


func _check_reference(type: String, words: String) -> void:
	var editor: ScriptEditor = EditorInterface.get_script_editor()
	editor.goto_help("class_name:" + type)
	for attempt: int in 300:
		await get_tree().create_timer(0.1).timeout
		for page: RichTextLabel in editor.find_children("*", "RichTextLabel", true, false):
			if words in page.get_parsed_text():
				return
	push_error("the class reference does not describe " + type)
