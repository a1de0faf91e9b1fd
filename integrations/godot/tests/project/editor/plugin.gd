@tool
extends EditorPlugin
## Prints the warnings of the demo's scenes as the editor has them, and then those of a mistake.


func _ready() -> void:
	await EditorInterface.get_resource_filesystem().filesystem_changed
	await get_tree().process_frame
	var node: Node
	for scene: String in ["main", "kart", "coin", "player"]:
		EditorInterface.open_scene_from_path("res://%s.tscn" % scene)
		await get_tree().process_frame
		node = EditorInterface.get_edited_scene_root().find_child("Inphase*")
		print("@warnings ", node.get_warnings())
	node.input_properties = ["directon"]
	await get_tree().node_configuration_warning_changed
	print("@warnings ", node.get_warnings())
	get_tree().quit()
