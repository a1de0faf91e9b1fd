extends "res://scenario.gd"

const SPEED: float = 30.0

var watched: Array[Node3D] = []
var paths: Dictionary[Node3D, PackedVector3Array] = {}


func _init() -> void:
	process_physics_priority = 1


func _physics_process(_delta: float) -> void:
	# After the sessions have ended the tick.
	_note_positions.call_deferred()


func a_turning_car_changes_hands_with_no_jump() -> void:
	var host: InphaseSession = await add_host()
	var ann: InphaseSession = await add_client(over_bad_link(host.get_address()))
	var bob: InphaseSession = await add_client(over_bad_link(host.get_address()))
	var car: RigidBody3D = host.instantiate(&"car")
	car.position.y = 50.0
	car.linear_velocity = Vector3(SPEED, 0, 0)
	car.turn_rate = 0.2
	host.spawn(car)
	var anns: RigidBody3D = await twin(car, ann)
	var bobs: RigidBody3D = await twin(car, bob)
	var requests: Array[Array] = record(entity(anns).control_requested)
	var refusals: Array[Array] = record(entity(bobs).control_refused)
	var losses: Array[Array] = record(entity(anns).control_lost)
	# A clock can still step in its first second, if the request to join was lost and sent again.
	await ticks(180)
	watched = [car, anns, bobs]

	entity(anns).request_control()
	await _until_moved_by(anns)
	entity(bobs).request_control()
	await until_equal(requests.size, 1)
	await until_equal(refusals.size, 1)
	entity(anns).hand_over(requests[0][0])
	await _until_moved_by(bobs)
	entity(bobs).hand_over()
	await _until_moved_by(car)
	entity(car).request_control()
	await until_equal(entity(car).is_controlled, true)
	await _until_moved_by(car)
	entity(car).hand_over(bob.get_player_id())
	await _until_moved_by(bobs)
	equal(losses.size(), 1)

	for path: PackedVector3Array in paths.values():
		var jolt: float = 0.0
		for index: int in range(2, path.size()):
			var step: Vector3 = path[index] - path[index - 1]
			jolt = maxf(jolt, step.distance_to(path[index - 1] - path[index - 2]))
		# Under half of a step, so none is backward or doubled.
		below(jolt, 0.5 * SPEED / 60.0, "largest jolt")
	watched = []
	bob.leave()
	await until_equal(entity(car).is_authority, true)
	below(absf(car.linear_velocity.length() - SPEED), 1.0, "change of speed")


func a_remote_car_collides_where_it_is_drawn() -> void:
	var server: InphaseSession = add_server()
	var driver: InphaseSession = await add_client(server.get_address())
	var car: RigidBody3D = driver.instantiate(&"car")
	car.position.y = 50.0
	car.linear_velocity = Vector3(SPEED, 0, 0)
	driver.spawn(car)
	var seen: RigidBody3D = await twin(car, server)
	await ticks(30)
	var gaps: Array[float] = []
	for tick: int in 31:
		await ticks(1)
		var state: PhysicsDirectBodyState3D = PhysicsServer3D.body_get_direct_state(seen.get_rid())
		gaps.append(state.transform.origin.distance_to(seen.global_position))
	gaps.sort()
	below(gaps[15], 0.05, "median gap from collider to node")
	below(absf(entity(seen).get_velocity().x - SPEED), 0.5, "error of the velocity shown")

	var parked: RigidBody3D = server.instantiate(&"car")
	parked.position = seen.position + Vector3(SPEED, 0, 0)
	server.spawn(parked)
	await until("the parked car is hit", func() -> bool: return parked.linear_velocity.x > 5.0)

	entity(seen).teleport(Vector3(0, 80, 0))
	await until_near(car, Vector3(0, 80, 0))
	equal(car.linear_velocity, Vector3.ZERO)


func the_server_takes_a_moving_body_back_and_resets_it_in_one_tick() -> void:
	var host: InphaseSession = await add_host()
	var player: InphaseSession = await add_client(over_bad_link(host.get_address()))
	for owning: InphaseSession in [player, host]:
		var car: RigidBody3D = host.instantiate(&"car")
		car.position.y = 50.0
		car.linear_velocity = Vector3(SPEED, 0, 0)
		host.spawn(car, owning.get_player_id())
		var seen: RigidBody3D = await twin(car, player)
		await until_equal(entity(await twin(car, owning)).is_controlled, true)
		await ticks(30)
		entity(car).hand_over(InphaseSession.SERVER)
		entity(car).teleport(Vector3(0, 80, 0))
		car.linear_velocity = Vector3.ZERO
		await until_equal(entity(seen).get_controller, InphaseSession.SERVER)
		await ticks(60)
		below(car.position.distance_to(Vector3(0, 80, 0)), 0.01, "distance from the spot")
		await until_near(seen, Vector3(0, 80, 0))
		car.free()


func a_2d_node_moves_turns_and_is_held_to_its_speed() -> void:
	var server: InphaseSession = add_server()
	var player: InphaseSession = await add_client(server.get_address())
	var viewer: InphaseSession = add_peer()
	var parent: Node2D = Node2D.new()
	parent.transform = Transform2D(0.5, Vector2(70, 0))
	viewer.add_child(parent)
	viewer.spawn_path = viewer.get_path_to(parent)
	viewer.join(server.get_address())
	var puck: Node2D = player.instantiate(&"puck")
	player.spawn(puck)
	var seen: Node2D = await twin(puck, viewer)
	equal(seen.get_parent(), parent)
	(await twin(puck, server)).modulate = Color.RED

	for tick: int in 30:
		puck.position += Vector2(10, -5)
		puck.rotation += 0.05
		await ticks(1)
	await until_near(seen, Vector2(300, -150), 0.2)
	await until("it has turned", func() -> bool: return absf(seen.global_rotation - 1.5) < 0.01)
	equal(seen.modulate, Color.RED)

	entity(puck).teleport(Vector2(50_000, 0))
	await until_near(puck, Vector2(300, -150), 1.0)
	puck.queue_free()
	await until_equal(parent.get_child_count, 0)


func _until_moved_by(mover: RigidBody3D) -> void:
	await until_equal(entity(mover).is_authority, true)
	await ticks(60)
	for car: RigidBody3D in watched:
		equal([entity(car).is_authority(), car.freeze], [car == mover, car != mover])
	below(absf(mover.linear_velocity.length() - SPEED), 1.0, "change of speed")


func _note_positions() -> void:
	for car: Node3D in watched:
		paths.get_or_add(car, PackedVector3Array()).append(car.get_node("Visual").global_position)
