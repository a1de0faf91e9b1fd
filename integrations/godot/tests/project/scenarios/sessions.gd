extends "res://scenario.gd"


func players_join_are_refused_and_are_kicked() -> void:
	var host: InphaseSession = add_peer()
	var joins: Array[Array] = record(host.player_joined)
	var leaves: Array[Array] = record(host.player_left)
	host.join_check = func(greeting: String) -> bool: return greeting == "sesame"
	equal(host.host("127.0.0.1:0", "the host"), OK)

	var stranger: InphaseSession = add_peer()
	stranger.join(host.get_address(), "barley")
	equal((await stranger.disconnected)[0], &"Refused")
	stranger.game_name = "another game"
	stranger.join(host.get_address(), "sesame")
	equal((await stranger.disconnected)[0], &"WrongSchema")

	stranger.game_name = ""
	var check_password: Callable = host.join_check
	host.join_check = func(_greeting: String) -> void: pass
	expect_error("not a bool")
	stranger.join(host.get_address(), "sesame")
	equal((await stranger.disconnected)[0], &"Refused")
	host.join_check = check_password

	var friend: InphaseSession = add_peer()
	friend.join(host.get_address(), "sesame")
	var id: int = await friend.joined
	equal(joins, [[host.get_player_id(), "the host"], [id, "sesame"]])
	equal(host.get_players(), PackedInt64Array([host.get_player_id(), id]))
	var car: Node = friend.instantiate(&"car")
	friend.spawn(car)
	await twin(car, host)

	host.kick(id, "too fast")
	equal(await friend.disconnected, [&"Kicked", "too fast"])
	await ticks(2)
	equal(leaves, [[id, &"Kicked"]])
	equal([friend.get_child_count(), host.get_child_count()], [0, 0])


func a_server_with_a_key_admits_only_by_token() -> void:
	var secret: String = "s".repeat(32)
	FileAccess.open("user://token.key", FileAccess.WRITE).store_string(secret)
	var server: InphaseSession = add_peer()
	server.token_key_path = "user://token.key"
	server.open_to_anyone = true
	equal(server.serve("127.0.0.1:0"), OK)
	var client: InphaseSession = add_peer()
	client.join(server.get_address())
	equal((await client.disconnected)[0], &"Unauthorised")
	client.join(server.get_address(), "", ask("token " + secret))
	await until_equal(func() -> int: return server.get_players().size(), 1)


func nodes_come_and_go_with_range_and_a_client_hears_what_was_refused() -> void:
	var server: InphaseSession = add_peer()
	server.interest_range = 100.0
	server.serve("127.0.0.1:0")
	var client: InphaseSession = await add_client(server.get_address())
	var refusals: Array[Array] = record(client.spawn_refused)
	var returns: Array[Array] = record(client.message_undelivered)
	for index: int in 65:
		client.spawn(client.instantiate(&"puck"))
	client.send(&"chat", "is anyone there?", 99)
	await until_equal(refusals.size, 1)
	await until_equal(returns.size, 1)
	await until_equal(client.get_child_count, 64)

	var car: Node = server.instantiate(&"car")
	server.spawn(car)
	await twin(car, client)
	entity(car).teleport(Vector3(500, 0, 0))
	await until_equal(client.get_child_count, 64)
	entity(car).teleport(Vector3(50, 0, 0))
	await until_near(await twin(car, client), Vector3(50, 0, 0))


func a_handler_can_leave_and_host_again_on_the_same_port() -> void:
	var host: InphaseSession = add_peer()
	host.identity_path = "user://identity.pem"
	host.host("127.0.0.1:0")
	var address: String = host.get_address()
	host.spawn(host.instantiate(&"car"))
	await host.joined
	host.leave()
	equal(host.host(address.get_slice("@", 1)), OK)
	equal(host.get_address(), address)
	await host.joined
	equal(host.get_child_count(), 0)

	var client: InphaseSession = await add_client(address)
	var endings: Array[Array] = record(client.disconnected)
	host.queue_free()
	await until_equal(endings.size, 1)
	equal(endings[0][0], &"ShuttingDown")


func a_paused_owner_stays_connected_and_is_seen_to_stop() -> void:
	var server: InphaseSession = add_server()
	var driver: InphaseSession = await add_client(server.get_address())
	server.process_mode = Node.PROCESS_MODE_ALWAYS
	var car: RigidBody3D = driver.instantiate(&"car")
	car.linear_velocity = Vector3(20, 0, 0)
	driver.spawn(car)
	var seen: Node3D = await twin(car, server)
	await ticks(30)
	get_tree().paused = true
	await ticks(60)
	await until_near(seen, car.global_position)
	get_tree().paused = false
	await ticks(30)
	below(absf(car.linear_velocity.x - 20.0), 0.001, "change of speed")


func each_mistaken_call_says_what_is_wrong_and_changes_nothing() -> void:
	var peer: InphaseSession = add_peer()
	_fails(peer, peer.send(&"order", 1), "there is no session")
	_fails(peer, peer.join("127.0.0.1:4433"), "get_address()")
	var empty: InphaseSession = add_peer([])
	_fails(empty, empty.host("127.0.0.1:0"), "Scenes is empty")
	_fails(peer, peer.host("4433"), "Listen on HOST:PORT")
	_fails(peer, peer.host("0.0.0.0:0"), "Open To Anyone")
	peer.token_key_path = "user://absent.key"
	_fails(peer, peer.host("127.0.0.1:0"), "absent.key")
	peer.token_key_path = ""
	equal(peer.serve("127.0.0.1:0"), OK)
	_fails(peer, peer.host(), "call leave first")

	_fails(peer, peer.send(&"order", 1), "to a player or to EVERYONE")
	expect_error('no kind "cart", only ["car", "walker"')
	equal(peer.instantiate(&"cart"), null)

	var client: InphaseSession = add_peer()
	client.join(peer.get_address())
	_fails(client, client.send(&"order", 1), "wait for the signal joined")
	await client.joined
	var walker: Node = client.instantiate(&"walker")
	_fails(client, client.spawn(walker), "Spawnable By Clients")
	_fails(peer, peer.spawn(walker, 77), "no player 77")
	_fails(peer, peer.spawn(walker, -3), "not a player's id")
	_fails(peer, peer.spawn(null), "needs a node")
	equal(peer.spawn(walker), OK)
	_fails(peer, peer.spawn(walker), "takes a new node")
	_fails(peer, entity(walker).teleport(Vector2.ONE), "in 3D or 2D")
	_fails(peer, entity(walker).raise_cue(&"long", "x".repeat(300)), "limit")
	_fails(client, client.kick(1), "only a server")
	_fails(client, client.send(&"shout", 1), "Messages")
	_fails(client, client.send(&"order", 1, InphaseSession.EVERYONE), "Player Messages")
	_fails(client, client.send(&"order", Callable()), "a Callable cannot be sent")
	_fails(client, client.send(&"order", self), "spawned nodes")
	var endless: Array = []
	endless.append(endless)
	_fails(client, client.send(&"order", endless), "nested")
	endless.clear()

	var seen: Node = await twin(walker, client)
	_fails(client, entity(seen).hand_over(), "only a server")
	_fails(client, entity(seen).teleport(Vector3.ONE), "only a server")
	_fails(client, entity(seen).raise_cue(&"honk", null), "does not own")
	expect_error("the node will come back")
	seen.free()
	check(await twin(walker, client) != null, "the node is back")


func a_scene_that_cannot_work_has_a_warning_and_is_refused() -> void:
	var session: InphaseSession = add_peer()
	equal(session.get_warnings(), PackedStringArray())
	for mistake: Array in [
		["car", "server_properties", ["helth"], 'no variable "helth"'],
		["car", "server_properties", ["driver"], "listed twice"],
		["car", "server_properties", ["physics_material_override"], "cannot be sent"],
		["car", "pose_properties", ["scale"], "bool, int or float"],
		["car", "tap_properties", ["freeze"], "need Predicted"],
		["car", "server_properties", ["global_position"], "motion is always sent"],
		["car", "authority_properties", ["linear_velocity"], "motion is always sent"],
		["walker", "input_properties", ["rotation"], "motion is always sent"],
		["car", "server_properties", ["Visual:visible"], "is a path"],
		["walker", "predicted", false, "need Predicted"],
		["car", "visual", ^"../Nothing", "Visual must be"],
		["puck", "predicted", true, "_inphase_step"],
		["walker", "tap_properties", ["keys"], "declared as bool"],
	]:
		var root: Node = scene(mistake[0]).instantiate()
		equal(entity(root).get_warnings(), PackedStringArray())
		entity(root).set(mistake[1], mistake[2])
		check(mistake[3] in "".join(entity(root).get_warnings()), "warned of " + mistake[3])
		var packed: PackedScene = PackedScene.new()
		packed.pack(root)
		root.free()
		session.scenes = [packed]
		check(mistake[3] in "".join(session.get_warnings()), "the session warns of " + mistake[3])
		_fails(session, session.serve("127.0.0.1:0"), mistake[3])

	for mistake: Array in [
		[false, "func _inphase_step(_delta): pass", "Turn Predicted on"],
		[true, "func _inphase_step(): pass", "_inphase_step(delta: float)"],
		[true, "func _inphase_step(_a): pass\nfunc _inphase_input(_b): pass", "no arguments"],
		[true, "func _inphase_step(_a, _b = 0): pass\nfunc _inphase_input(_c = 0): pass", ""],
	]:
		var root: Node = scene("puck").instantiate()
		var script: GDScript = GDScript.new()
		script.source_code = "extends Node2D\n" + mistake[1]
		script.reload()
		root.set_script(script)
		entity(root).predicted = mistake[0]
		var warned: String = "".join(entity(root).get_warnings())
		check(mistake[2] in warned if mistake[2] else warned == "", "warned of " + mistake[2])
		root.free()

	expect_error("on this peer alone")
	add_child(scene("puck").instantiate())


func _fails(session: InphaseSession, code: Error, words: String) -> void:
	expect_error(words)
	check(code != OK and words in session.get_last_error(), "failed with " + words)
