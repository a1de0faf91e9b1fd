extends "res://scenario.gd"

const Walker: GDScript = preload("res://scenes/walker.gd")


func a_character_answers_at_once_and_replays_exactly_over_a_bad_link() -> void:
	var server: InphaseSession = add_server()
	var player: InphaseSession = await add_client(over_bad_link(server.get_address()))
	var viewer: InphaseSession = await add_client(over_bad_link(server.get_address()))
	var served: Walker = _spawn_walker(server, player.get_player_id())
	var own: Walker = await twin(served, player)
	var seen: Walker = await twin(served, viewer)
	await until_equal(entity(own).is_controlled, true)
	await ticks(90)
	var corrections: Array[Array] = record(entity(own).corrected)
	var heard: Array[Array] = [record(entity(served).cue_raised), record(entity(seen).cue_raised)]

	own.keys = Vector2(1, 0)
	await until("it moves", func() -> bool: return own.position.x > 0.01)
	equal(served.position.x, 0.0)

	# Under a ceiling, along a wall and up a ramp, jumping all the way.
	var taps: int = 0
	for keys: Vector2 in [Vector2(1, 0), Vector2(1, 0.5), Vector2(-1, 0), Vector2(-0.6, -0.4)]:
		own.keys = keys
		for hop: int in 2:
			await ticks(45)
			own.jump = true
			taps += 1
	own.keys = Vector2.ZERO
	print("corrections with no shove: ", corrections.size())

	# Each shove is a replay, which must start with the contacts of its own tick.
	for shove: int in 6:
		await ticks(25)
		served.velocity.y += 1.5
	await until("it is corrected", func() -> bool: return not corrections.is_empty())
	await until_equal(seen.get.bind("is_airborne"), false)
	await _until_agreed(served, [own, seen])
	equal([served.taps, own.taps], [taps, taps])
	equal([own.wall_steps, own.ceiling_steps], [served.wall_steps, served.ceiling_steps])
	check(served.wall_steps > 0 and served.ceiling_steps > 0, "it met the wall and the ceiling")
	check(served.jumps > 2, "it jumped")
	for cues: Array[Array] in heard:
		await until_equal(cues.size, served.jumps)
		equal(cues, range(served.jumps).map(func(jump: int) -> Array: return [&"jumped", jump + 1]))
	check(Walker.repeats > 300, "steps were run more than once")


func a_jump_that_the_server_did_not_make_is_cancelled() -> void:
	var server: InphaseSession = add_server()
	var player: InphaseSession = await add_client(ask("link 400 0 0 " + server.get_address()))
	var served: Walker = _spawn_walker(server, player.get_player_id())
	var own: Walker = await twin(served, player)
	var raised: Array[Array] = record(entity(own).cue_raised)
	var cancelled: Array[Array] = record(entity(own).cue_cancelled)
	await ticks(90)
	own.jump = true
	served.position.y = 50.0
	await until_equal(cancelled.size, 1)
	equal([raised, own.jumps], [cancelled, 0])


func a_step_that_reads_an_unlisted_input_is_warned_of_once() -> void:
	var root: Walker = scene("walker").instantiate()
	entity(root).kind = &"walker"
	entity(root).input_properties = []
	var forgetful: PackedScene = PackedScene.new()
	forgetful.pack(root)
	root.free()
	var server: InphaseSession = add_peer()
	var player: InphaseSession = add_peer()
	server.scenes = [forgetful]
	player.scenes = [forgetful]
	server.serve("127.0.0.1:0")
	player.join(server.get_address())
	var served: Walker = _spawn_walker(server, await player.joined)
	var own: Walker = await twin(served, player)
	expect_error("is being corrected all the time")
	own.keys = Vector2(0, 1)
	await ticks(480)
	equal(served.position.z, 0.0)


func the_server_changes_a_predicted_character_by_setting_its_variables() -> void:
	var host: InphaseSession = await add_host()
	var player: InphaseSession = await add_client(host.get_address())
	for peer: InphaseSession in [host, player]:
		var served: Walker = _spawn_walker(host, peer.get_player_id(), 40)
		var own: Walker = await twin(served, peer)
		var cues: Array[Array] = record(entity(own).cue_raised)
		await until_equal(own.get.bind("jumps"), 40)
		served.global_position = Vector3(0, 1.05, 30)
		served.taps = 7
		await until_near(own, Vector3(0, 1, 30))
		await until_equal(own.get.bind("taps"), 7)
		entity(served).teleport(Vector3(0, 1.05, -30))
		await until_near(own, Vector3(0, 1, -30))
		await ticks(30)
		own.jump = true
		await until_equal(served.get.bind("jumps"), 41)
		await ticks(30)
		equal(cues, [[&"jumped", 41]])

		# No step sees an input that is not a number.
		own.keys = Vector2(NAN, INF)
		await ticks(30)
		equal([served.position.x, served.position.z], [0.0, -30.0])

	player.leave()
	await until_equal(host.get_child_count, 1)


func a_host_sends_a_predicted_characters_authority_properties_whoever_controls_it() -> void:
	var host: InphaseSession = await add_host()
	var player: InphaseSession = await add_client(host.get_address())
	var served: Walker = _spawn_walker(host, host.get_player_id())
	var seen: Walker = await twin(served, player)
	await until_equal(entity(served).is_controlled, true)
	served.emote = "wave"
	await until_equal(seen.get.bind("emote"), "wave")

	for controller: int in [player.get_player_id(), host.get_player_id(), InphaseSession.SERVER]:
		entity(served).hand_over(controller)
		# This is after the tick that hands it over, and before the one that tells the node.
		await get_tree().process_frame
		served.emote = "to %d" % controller
		await until_equal(seen.get.bind("emote"), "to %d" % controller)
		await until_equal(entity(served).get_controller, controller)


func the_server_steers_a_character_that_nobody_controls() -> void:
	var server: InphaseSession = add_server()
	var bot: Walker = _spawn_walker(server, InphaseSession.SERVER)
	var seen: Walker = await twin(bot, await add_client(server.get_address()))
	bot.direction = Vector2(0, 1)
	await until("it has walked", func() -> bool: return seen.position.z > 3.0)
	below(absf(seen.velocity.z - 5.0), 0.5, "error of the velocity shown")
	bot.jump = true
	await until_equal(seen.get.bind("is_airborne"), true)
	equal(bot.taps, 1)


func a_client_spawns_and_predicts_a_2d_character() -> void:
	var server: InphaseSession = add_server()
	var player: InphaseSession = await add_client(over_bad_link(server.get_address()))
	var own: CharacterBody2D = player.instantiate(&"hopper")
	own.position = Vector2(0, -30)
	player.spawn(own)
	check(entity(own).is_controlled(), "it is controlled at once")
	var served: CharacterBody2D = await twin(own, server)
	own.run = 1.0
	await ticks(60)
	own.jump = true
	await until_equal(served.get.bind("jumps"), 1)
	own.run = 0.0
	await _until_agreed(served, [own], 0.2)
	check(own.position.x > 250.0 and absf(own.position.y + 10.0) < 0.5, "it ran and landed")


func _spawn_walker(server: InphaseSession, player: int, jumps: int = 0) -> Walker:
	var walker: Walker = server.instantiate(&"walker")
	walker.position = Vector3(0, 1.05, 0)
	walker.jumps = jumps
	equal(server.spawn(walker, player), OK)
	return walker


func _until_agreed(served: Node, others: Array[Node], distance: float = 0.005) -> void:
	await ticks(60)
	await until("it rests", func() -> bool: return served.velocity.length() == 0.0)
	for other: Node in others:
		await until_near(other, served.global_position, distance)
