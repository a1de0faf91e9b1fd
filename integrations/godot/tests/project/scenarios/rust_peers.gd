extends "res://scenario.gd"


func a_godot_client_and_a_rust_client_share_a_rust_server() -> void:
	await _meet_rust_client(ask("rust_server"))


func a_server_with_no_game_adopts_the_godot_clients_schema() -> void:
	await _meet_rust_client(ask("stock_server"))


func a_godot_client_and_a_rust_client_share_a_godot_server() -> void:
	var server: InphaseSession = add_server()
	var theirs: RigidBody3D = await _meet_rust_client(server.get_address())
	var served: RigidBody3D = await twin(theirs, server)
	served.paint = Vector3(1, 2, 3)
	served.health = -5
	await until_equal(theirs.get.bind("driver"), "Rust, with -5 health, in [1.0, 2.0, 3.0]")


## The Rust client keeps its car 10 m above this one's, copies its steering and answers its chat.
func _meet_rust_client(address: String) -> RigidBody3D:
	var client: InphaseSession = await add_client(address, ["car"])
	var lines: Array[Array] = record(client.message_received)
	var spawns: Array[Array] = record(client.spawned)
	ask("rust_client " + address)
	await until_equal(spawns.size, 1)
	var theirs: RigidBody3D = spawns[0][0]

	var own: RigidBody3D = client.instantiate(&"car")
	own.transform = Transform3D(Basis(Vector3(0.6, 0.8, 0), 1.0), Vector3(3, 20, -7))
	own.steering = -0.5
	own.driver = "Godot"
	client.spawn(own)
	await until_near(theirs, Vector3(3, 30, -7))
	await until(
		"it has turned", func() -> bool: return theirs.quaternion.angle_to(own.quaternion) < 0.01
	)
	await until_equal(theirs.get.bind("steering"), -0.5)
	await until_equal(theirs.get.bind("driver"), "Rust, after Godot")
	var rust: int = entity(theirs).get_controller()
	client.send(&"chat", "ping", rust)
	await until_equal(lines.size, 1)
	equal(lines, [[&"chat", "ping, pong", rust]])

	entity(own).hand_over(rust)
	await until_equal(own.get.bind("driver"), "Rust has this one too")
	return theirs
