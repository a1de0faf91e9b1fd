extends RigidBody3D

const ACCELERATION: float = 14.0
const TURN_RATE: float = 2.5
const GRIP: float = 6.0
const REACH: float = 4.0

# Pose Properties
var steering: float = 0.0

@onready var entity: InphaseEntity = $InphaseEntity


func _physics_process(_delta: float) -> void:
	$Visual/Wheel.rotation.y = 0.5 * steering
	if not entity.is_authority():
		return
	# A host is also the authority of a kart that nobody drives.
	var stick: Vector2 = Vector2.ZERO
	if entity.is_controlled():
		stick = Input.get_vector("ui_right", "ui_left", "ui_up", "ui_down")
	steering = stick.x
	angular_velocity.y = TURN_RATE * steering
	var skid: Vector3 = linear_velocity.project(global_basis.x)
	apply_central_force(mass * (ACCELERATION * stick.y * global_basis.z - GRIP * skid))


func _unhandled_input(event: InputEvent) -> void:
	if not event.is_action_pressed("take"):
		return
	if entity.is_controlled():
		entity.hand_over(InphaseSession.SERVER)
	elif _is_player_near():
		entity.request_control()


func _on_control_requested(player: int) -> void:
	entity.hand_over(player)


func _is_player_near() -> bool:
	for player: Player in get_tree().get_nodes_in_group("players"):
		if player.entity.is_controlled() and player.position.distance_to(position) < REACH:
			return true
	return false
