extends "res://scenario.gd"
## Plays the demo, into whose project this is copied. Both peers feel the same keys.


func a_guest_collects_a_coin_and_drives_a_kart() -> void:
	var games: Array[Node] = []
	for index: int in 2:
		games.append(load("res://main.tscn").instantiate())
		add_world().add_child(games[index])
	games[0].listen = "127.0.0.1:0"
	games[0].get_node("Lobby/Row/Host").pressed.emit()
	games[1].address.text = games[0].address.text
	games[1].get_node("Lobby/Row/Join").pressed.emit()
	var session: InphaseSession = games[1].session
	await until_equal(session.get_child_count, 9)
	equal(games[1].status.text, "You are player 2")
	var own: Node3D = session.get_children().filter(_is_controlled)[0]
	var kart: Node3D = session.get_node("kart 0#1")
	games[0].session.get_node("player 0#7").process_mode = Node.PROCESS_MODE_DISABLED

	Input.action_press("jump")
	await until("it jumps", func() -> bool: return own.position.y > 1.5)
	await _walk(own, Vector2(4, -6))
	await until("it scores", func() -> bool: return own.score > 0)
	await _walk(own, Vector2(4, -2))

	var take: InputEventAction = InputEventAction.new()
	take.action = "take"
	take.pressed = true
	games[1].get_viewport().push_input(take)
	await until_equal(entity(kart).is_controlled, true)
	Input.action_press("ui_up")
	var seen: Node3D = await twin(kart, games[0].session)
	await until("the host sees it drive", func() -> bool: return seen.position.z < -3.0)


func _is_controlled(node: Node) -> bool:
	return entity(node).is_controlled()


func _walk(player: Node3D, goal: Vector2) -> void:
	await until("it has walked to %s" % goal, _steer.bind(player, goal))


func _steer(player: Node3D, goal: Vector2) -> bool:
	var way: Vector2 = goal - Vector2(player.position.x, player.position.z)
	var gaps: Dictionary[String, float] = {
		"right": way.x, "left": -way.x, "back": way.y, "forward": -way.y
	}
	for action: String in gaps:
		Input.action_press(action, 1.0 if gaps[action] > 0.3 else 0.0)
	return gaps.values().max() <= 0.3
