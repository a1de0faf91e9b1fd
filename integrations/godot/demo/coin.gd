extends Area3D

@onready var entity: InphaseEntity = $InphaseEntity


func _on_body_entered(body: Node3D) -> void:
	var collector: InphaseEntity = body.get_node_or_null("InphaseEntity")
	if not entity.is_authority() or collector == null:
		return
	for player: Player in get_tree().get_nodes_in_group("players"):
		if player.entity.get_controller() == collector.get_controller():
			player.score += 1
	entity.teleport(Vector3(randf_range(-10.0, 10.0), 0.8, randf_range(-8.0, 8.0)))
