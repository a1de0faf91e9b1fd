extends "res://scenario.gd"


func variables_reach_their_audiences_and_late_joiners() -> void:
	var host: InphaseSession = await add_host()
	var driver: InphaseSession = await add_client(over_bad_link(host.get_address()))
	var car: RigidBody3D = host.instantiate(&"car")
	car.position = Vector3(1, 2, 3)
	car.health = 80
	car.fuel = 0.5
	car.driver = "nobody"
	host.spawn(car, driver.get_player_id())
	var driven: RigidBody3D = await twin(car, driver)
	equal([driven.health_when_ready, driven.driver], [80, "nobody"])
	below(driven.position_when_ready.distance_to(Vector3(1, 2, 3)), 0.01, "first position's error")
	await until_equal(entity(driven).is_controlled, true)
	await until_equal(driven.get.bind("fuel"), 0.5)

	var changes: Array[Array] = record(entity(driven).property_changed)
	car.health = 60
	driven.driver = "Zoë"
	driven.steering = 0.25
	await until_equal(driven.get.bind("health"), 60)
	await until_equal(car.get.bind("driver"), "Zoë")
	await until_equal(car.get.bind("steering"), 0.25)
	equal(changes, [[&"health"]])

	var late: RigidBody3D = await twin(car, await add_client(host.get_address()))
	equal([late.health_when_ready, late.driver, late.steering, late.fuel], [60, "Zoë", 0.25, 1.0])

	# What a viewer wrote without leave is not what it sends once it is the owner.
	late.driver = "a viewer"
	entity(car).hand_over(entity(late).get_session().get_player_id())
	await until_equal(entity(late).is_controlled, true)
	await until_equal(late.get.bind("fuel"), 0.5)
	await until_equal(driven.get.bind("fuel"), 1.0)
	equal([late.driver, car.driver], ["Zoë", "Zoë"])


func a_hosts_last_write_as_an_owner_goes_with_the_node() -> void:
	var host: InphaseSession = await add_host()
	var heir: InphaseSession = await add_client(host.get_address())
	var car: RigidBody3D = host.instantiate(&"car")
	host.spawn(car, host.get_player_id())
	var seen: RigidBody3D = await twin(car, heir)
	for successor: int in [InphaseSession.SERVER, heir.get_player_id()]:
		entity(car).hand_over(host.get_player_id())
		await until_equal(entity(car).is_controlled, true)
		car.driver = "for %d" % successor
		entity(car).hand_over(successor)
		await until_equal(entity(seen).get_controller, successor)
		await until_equal(seen.get.bind("driver"), "for %d" % successor)
		await until_equal(entity(car).get_controller, successor)
		equal(car.driver, seen.driver)


func a_node_without_motion_carries_every_type() -> void:
	var server: InphaseSession = add_server()
	var board: Node = server.instantiate(&"board")
	server.spawn(board)
	var seen: Node = await twin(board, await add_client(server.get_address()))
	board.scores["ann"] = 3
	board.laps.append(61.5)
	board.anything = [
		[null, true, -(1 << 62), INF, "text", &"name", Color(0.1, 0.2, 0.3, 0.4)],
		[Vector2(1, 2), Vector2i(3, 4), Vector3(5, 6, 7), Vector3i(8, 9, 0)],
		[Quaternion(1, 2, 3, 4), Transform2D(1, Vector2.ONE)],
		Transform3D(Basis(Vector3.UP, 1), Vector3(1, 2, 3)),
		{1: PackedByteArray([1, 2]), "2": PackedStringArray(["a", ""])},
		[server.get_players(), PackedInt32Array([-1]), PackedFloat32Array([0.5])],
		[PackedFloat64Array([0.1]), PackedVector2Array([Vector2(1, 2)])],
		PackedVector3Array([Vector3(1, 2, 3), Vector3.UP]),
	]
	await until_equal(seen.get.bind("laps"), [61.5])
	equal(seen.scores, {"ann": 3})
	equal(var_to_bytes(seen.anything), var_to_bytes(board.anything))

	# A value that cannot be sent is reported once, and holds up no other.
	expect_error('"anything": a variable cannot hold a node')
	board.anything = board
	board.laps.clear()
	await until_equal(seen.get.bind("laps"), [])


func messages_and_cues_arrive_once_with_their_nodes() -> void:
	var host: InphaseSession = await add_host()
	var client: InphaseSession = await add_client(over_bad_link(host.get_address()))
	var at_host: Array[Array] = record(host.message_received)
	var at_client: Array[Array] = record(client.message_received)
	var car: Node = host.instantiate(&"car")
	host.spawn(car)
	host.send(&"order", {"repair": car}, client.get_player_id())
	await until_equal(at_client.size, 1)
	var seen: Node = client.find_node(entity(car).get_id())
	check(seen != null and seen != car, "the client has a node of its own")

	client.send(&"order", seen)
	client.send(&"chat", "hello", InphaseSession.EVERYONE)
	await until_equal(at_client.size, 2)
	host.send(&"chat", "welcome", InphaseSession.EVERYONE)
	await until_equal(at_client.size, 3)
	var chat: Array[Array] = [
		[&"chat", "hello", client.get_player_id()], [&"chat", "welcome", host.get_player_id()]
	]
	equal(at_client, [[&"order", {"repair": seen}, InphaseSession.SERVER]] + chat)
	equal(at_host, [[&"order", car, client.get_player_id()]] + chat)

	var heard: Array[Array] = [record(entity(car).cue_raised), record(entity(seen).cue_raised)]
	var honks: Array[Array] = []
	for player: int in [InphaseSession.SERVER, host.get_player_id(), client.get_player_id()]:
		var mover: Node = seen if player == client.get_player_id() else car
		entity(car).hand_over(player)
		await until_equal(entity(mover).get_controller, player)
		await until_equal(entity(mover).is_authority, true)
		entity(mover).raise_cue(&"honk", player)
		honks.append([&"honk", player])
		await until_equal(heard[0].size, honks.size())
		await until_equal(heard[1].size, honks.size())
		await ticks(20)
	equal(heard, [honks, honks])

	var gone: Array[Array] = record(client.despawned)
	car.queue_free()
	await until_equal(gone.size, 1)
	await until_equal(client.get_child_count, 0)
