extends RigidBody3D
## Floats, and turns at a set rate under the forces of whoever moves it.

@export var health: int = 100
@export var paint: Vector3 = Vector3.ZERO
@export var driver: String = ""
@export var fuel: float = 1.0
@export var turn_rate: float = 0.0

var steering: float = 0.0
var health_when_ready: int = 0
var position_when_ready: Vector3 = Vector3.ZERO


func _ready() -> void:
	health_when_ready = health
	position_when_ready = global_position


func _physics_process(delta: float) -> void:
	if $InphaseEntity.is_authority() and turn_rate != 0.0:
		var turned: Vector3 = linear_velocity.rotated(Vector3.UP, turn_rate * delta)
		apply_central_force(mass * (turned - linear_velocity) / delta)
		angular_velocity = Vector3.UP * turn_rate
