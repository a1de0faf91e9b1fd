extends SceneTree
## Runs one scenario, named by its script and its method.


func _initialize() -> void:
	var arguments: PackedStringArray = OS.get_cmdline_user_args()
	var scenario: Node = load("res://scenarios/%s.gd" % arguments[0]).new()
	root.add_child(scenario)
	await physics_frame
	await scenario.call(arguments[1])
	print("@finished")
	quit()
