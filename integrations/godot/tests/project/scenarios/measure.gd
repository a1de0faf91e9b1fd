extends "res://scenario.gd"
## One client drives a car, and another watches it through a server: with inphase, and with
## MultiplayerSynchronizer over ENet. Every client has the same link, and all send the one body.

const SPEED: float = 30.0
const WARM_UP_TICKS: int = 300
const TICKS: int = 1800
## The usual remedy for a synchronizer's steps: each tick, close this much of the gap.
const EASING: float = 0.2

var car: RigidBody3D
var source: Node3D
var copy: Node3D
var eased: Node3D = Node3D.new()
var shown: Dictionary[String, Node3D] = {}
var paths: Dictionary[String, PackedVector3Array] = {}
var tick: int = 0
var frames: Dictionary[int, bool] = {}


func _physics_process(_delta: float) -> void:
	if shown.is_empty():
		return
	tick += 1
	# Two slaloms that do not repeat together, which peak at 1 g.
	car.turn_rate = 0.22 * sin(tick / 60.0 * 1.3) + 0.11 * sin(tick / 60.0 * 2.9)
	source.transform = car.transform
	eased.position = eased.position.lerp(copy.position, EASING)
	if tick > WARM_UP_TICKS:
		frames[Engine.get_process_frames()] = true
		for label: String in shown:
			paths.get_or_add(label, PackedVector3Array()).append(shown[label].position)


func beside_the_synchronizer() -> void:
	var link: String = "link %s " % OS.get_environment("LINK")
	var server: InphaseSession = add_server()
	var driver: InphaseSession = await add_client(ask(link + server.get_address()))
	car = driver.instantiate(&"car")
	car.position.y = 50.0
	car.linear_velocity = Vector3(SPEED, 0, 0)
	driver.spawn(car)
	var auto: Node3D = await twin(car, await add_client(ask(link + server.get_address())))
	var viewer: InphaseSession = add_peer()
	viewer.scenes = [_buffered_car()]
	viewer.join(ask(link + server.get_address()))
	var buffered: Node3D = await twin(car, viewer)
	# Auto shows the present only near something of the viewer's own.
	var watcher: RigidBody3D = entity(auto).get_session().instantiate(&"car")
	watcher.position = Vector3(500, 100, 0)
	entity(auto).get_session().spawn(watcher)
	await _connect_synchronizers(link)
	add_child(eased)

	shown = {
		"the car itself": car,
		"inphase, Auto": auto,
		"inphase, Buffered": buffered,
		"MultiplayerSynchronizer": copy,
		"MultiplayerSynchronizer, eased": eased,
	}
	await ticks(WARM_UP_TICKS + TICKS)
	# A synchronizer sends once a frame, so a machine that cannot keep up would count against it.
	below(1.0 - float(frames.size()) / TICKS, 0.02, "share of ticks with no frame of their own")
	for label: String in paths:
		_report(label, paths[label], paths["the car itself"])


func _buffered_car() -> PackedScene:
	var root: Node = scene("car").instantiate()
	entity(root).kind = &"car"
	entity(root).view = 1
	var packed: PackedScene = PackedScene.new()
	packed.pack(root)
	root.free()
	return packed


func _connect_synchronizers(link: String) -> void:
	var peers: Array[ENetMultiplayerPeer] = [ENetMultiplayerPeer.new()]
	peers[0].set_bind_ip("127.0.0.1")
	peers[0].create_server(0)
	var address: String = "%s@127.0.0.1:%d" % ["0".repeat(64), peers[0].host.get_local_port()]
	for client: int in 2:
		peers.append(ENetMultiplayerPeer.new())
		peers[-1].create_client("127.0.0.1", int(ask(link + address).get_slice(":", 1)))

	var nodes: Array[Node3D] = []
	for peer: ENetMultiplayerPeer in peers:
		var world: SubViewport = add_world()
		get_tree().set_multiplayer(SceneMultiplayer.new(), world.get_path())
		world.multiplayer.multiplayer_peer = peer
		var synchronizer: MultiplayerSynchronizer = MultiplayerSynchronizer.new()
		synchronizer.name = "Synchronizer"
		synchronizer.replication_config = SceneReplicationConfig.new()
		synchronizer.replication_config.add_property(^".:position")
		synchronizer.replication_config.add_property(^".:quaternion")
		nodes.append(Node3D.new())
		nodes[-1].name = "Car"
		nodes[-1].add_child(synchronizer)
		nodes[-1].set_multiplayer_authority(peers[1].get_unique_id())
		world.add_child(nodes[-1])
	source = nodes[1]
	copy = nodes[2]
	source.position = Vector3.ONE
	await until_near(copy, Vector3.ONE)
	# ENet drops unreliable packets when the round trip varies. That would be unfair to it here.
	for peer: ENetMultiplayerPeer in peers:
		for other: ENetPacketPeer in peer.host.get_peers():
			other.throttle_configure(5000, 32, 0)


func _report(label: String, path: PackedVector3Array, truth: PackedVector3Array) -> void:
	# A synchronizer receives after a frame's tick, so what is drawn with that is read in the next.
	if label.begins_with("MultiplayerSynchronizer"):
		path = path.slice(1)
	var errors: Array[float] = []
	var jolts: Array[float] = []
	for index: int in range(2, path.size()):
		errors.append(path[index].distance_to(truth[index]))
		jolts.append(100.0 * (path[index] - 2.0 * path[index - 1] + path[index - 2]).length())
	print("%-32s error %s m; jolt %s cm" % [label, _spread(errors), _spread(jolts)])


func _spread(values: Array[float]) -> String:
	values.sort()
	var count: int = values.size()
	return (
		"p50 %.3f, p95 %.3f, max %.3f" % [values[count / 2], values[count * 95 / 100], values[-1]]
	)
