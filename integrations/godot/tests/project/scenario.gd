extends Node
## Several peers in one process, each in a world of its own. Lines that start with @ are for the
## Rust side, which fails a test on any error or warning that was not expected.

const SCENES: Array[String] = ["car", "walker", "board", "puck", "hopper"]
const PATIENCE_MS: int = 30_000


func scene(kind: String) -> PackedScene:
	return load("res://scenes/%s.tscn" % kind)


func add_world() -> SubViewport:
	var world: SubViewport = SubViewport.new()
	world.own_world_3d = true
	add_child(world)
	return world


func add_peer(kinds: Array[String] = SCENES) -> InphaseSession:
	var world: SubViewport = add_world()
	world.add_child(scene("level").instantiate())
	var session: InphaseSession = InphaseSession.new()
	session.scenes = Array(kinds.map(scene), TYPE_OBJECT, &"PackedScene", null)
	session.messages = ["order"]
	session.player_messages = ["chat"]
	session.identity_path = ""
	world.add_child(session)
	return session


func add_server() -> InphaseSession:
	var session: InphaseSession = add_peer()
	equal(session.serve("127.0.0.1:0"), OK)
	return session


func add_host() -> InphaseSession:
	var session: InphaseSession = add_peer()
	equal(session.host("127.0.0.1:0", "the host"), OK)
	await session.joined
	return session


func add_client(address: String, kinds: Array[String] = SCENES) -> InphaseSession:
	var session: InphaseSession = add_peer(kinds)
	equal(session.join(address), OK)
	await until("joined", func() -> bool: return session.get_player_id() != 0)
	return session


## The address as reached over 150 ms of round trip, with 20 ms of jitter and 5% loss.
func over_bad_link(address: String) -> String:
	return ask("link 150 20 5 " + address)


func ask(request: String) -> String:
	print("@", request)
	return OS.read_string_from_stdin(1024).strip_edges()


## That peer's node for the same entity, once it has one.
func twin(node: Node, peer: InphaseSession) -> Node:
	var id: int = entity(node).get_id()
	await until("the entity appears", func() -> bool: return peer.find_node(id) != null)
	return peer.find_node(id)


func entity(node: Node) -> InphaseEntity:
	return node.get_node("InphaseEntity")


## A list that gains the arguments of each emission.
func record(source: Signal) -> Array[Array]:
	var emissions: Array[Array] = []
	source.connect(
		func(first: Variant = self, second: Variant = self, third: Variant = self) -> void:
			emissions.append(
				[first, second, third].filter(
					func(each: Variant) -> bool: return not is_same(each, self)
				)
			)
	)
	return emissions


func ticks(count: int) -> void:
	for tick: int in count:
		await get_tree().physics_frame


func until(what: String, condition: Callable) -> void:
	var deadline: int = Time.get_ticks_msec() + PATIENCE_MS
	while not condition.call():
		if Time.get_ticks_msec() > deadline:
			push_error("gave up waiting until: " + what)
			get_tree().quit(1)
		await get_tree().physics_frame


func until_equal(actual: Callable, expected: Variant) -> void:
	await until("%s is %s" % [actual, expected], func() -> bool: return actual.call() == expected)


func until_near(node: Node, place: Variant, distance: float = 0.01) -> void:
	await until(
		"%s is at %s" % [node.name, place],
		func() -> bool: return node.global_position.distance_to(place) < distance
	)


func check(condition: bool, what: String) -> void:
	if not condition:
		push_error("not so: " + what)


func equal(actual: Variant, expected: Variant) -> void:
	check(actual == expected, "%s is %s" % [actual, expected])


func below(actual: float, limit: float, what: String) -> void:
	print("%s: %.4f" % [what, actual])
	check(actual < limit, "%s, %s, is below %s" % [what, actual, limit])


## Exactly one error or warning with these words must be logged for each call of this.
func expect_error(words: String) -> void:
	print("@expect ", words)
