extends "res://scenario.gd"

const PLACE: Vector3 = Vector3(1, 2, 3)

var _peers: Array[InphaseSession] = []
## For each peer, what it has emitted since the last check.
var _logs: Array[Array] = []


func a_servers_last_cue_reaches_every_peer_once() -> void:
	var server: InphaseSession = add_server()
	await _gather(server)
	for player: int in [InphaseSession.SERVER, _peers[1].get_player_id()]:
		await _explode_cars(server, player)


func a_hosts_last_cue_reaches_every_peer_once() -> void:
	var host: InphaseSession = await add_host()
	await _gather(host)
	for player: int in [InphaseSession.SERVER, host.get_player_id(), _peers[1].get_player_id()]:
		await _explode_cars(host, player)


func an_owners_last_cue_reaches_every_peer_once() -> void:
	await _gather(await add_host())
	await _explode_cars(_peers[1], _peers[1].get_player_id())


func a_node_that_lives_for_less_than_a_frame_plays_its_cue_everywhere() -> void:
	var host: InphaseSession = await add_host()
	await _gather(host)
	for peer: InphaseSession in [host, _peers[1]]:
		var car: Node = _new_car(peer)
		# A client sends variables at the end of the tick, so these would end with the node.
		var driver: String = "Zoë" if peer == host else ""
		car.driver = driver
		peer.spawn(car)
		_explode(car)
		await _expect([&"explode", PLACE, driver])

	for player: int in [InphaseSession.SERVER, _peers[1].get_player_id()]:
		var board: Node = host.instantiate(&"board")
		board.anything = "no motion"
		host.spawn(board, player)
		_explode(board)
		await _expect([&"explode", "no motion"])


func a_cue_raised_in_ready_follows_spawned() -> void:
	var host: InphaseSession = await add_host()
	await _gather(host)
	var car: Node = _new_car(host)
	car.ready.connect(_explode.bind(car))
	host.spawn(car)
	await _expect([&"explode", PLACE, "Zoë"])


func a_cue_raised_with_a_handover_comes_once() -> void:
	var host: InphaseSession = await add_host()
	await _gather(host)
	var car: Node = _new_car(host)
	host.spawn(car)
	var heard: Array[Array] = record(entity(car).cue_raised)
	var honks: Array[Array] = []
	for player: int in [host.get_player_id(), InphaseSession.SERVER]:
		entity(car).raise_cue(&"honk", player)
		honks.append([&"honk", player])
		entity(car).hand_over(player)
		await ticks(30)
	equal(heard, honks)


## In a physics tick and between two, where Godot deletes the node before the next.
func _explode_cars(peer: InphaseSession, player: int) -> void:
	for moment: Signal in [get_tree().physics_frame, get_tree().process_frame]:
		var car: Node = _new_car(peer)
		peer.spawn(car, player)
		for other: InphaseSession in _peers:
			var copy: Node = await twin(car, other)
			await until_equal(entity(copy).get_controller, player)
		await ticks(10)
		await moment
		_explode(car)
		await _expect([&"explode", PLACE, "Zoë"])


func _new_car(peer: InphaseSession) -> Node:
	var car: RigidBody3D = peer.instantiate(&"car")
	car.position = PLACE
	car.driver = "Zoë"
	return car


func _explode(node: Node) -> void:
	equal(entity(node).raise_cue(&"explode", null), OK)
	node.queue_free()


func _gather(server: InphaseSession) -> void:
	_peers = [
		server,
		await add_client(server.get_address()),
		await add_client(over_bad_link(server.get_address())),
	]
	for peer: InphaseSession in _peers:
		var emitted: Array = []
		_logs.append(emitted)
		peer.spawned.connect(_on_spawned.bind(emitted))


func _on_spawned(node: Node, emitted: Array) -> void:
	emitted.append("spawned")
	node.tree_exiting.connect(func() -> void: emitted.append("freed"))
	entity(node).cue_raised.connect(
		func(cue: StringName, _value: Variant) -> void:
			if node is RigidBody3D:
				emitted.append([cue, node.global_position.round(), node.driver])
			else:
				emitted.append([cue, node.anything])
	)


func _expect(cue: Array) -> void:
	for emitted: Array in _logs:
		await until("it is freed everywhere", func() -> bool: return "freed" in emitted)
	await ticks(30)
	for emitted: Array in _logs:
		equal(emitted, ["spawned", cue, "freed"])
		emitted.clear()
