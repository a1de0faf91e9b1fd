class_name Player
extends CharacterBody3D

const SPEED: float = 6.0
const JUMP_SPEED: float = 5.0
const GRAVITY: float = 9.8

# Server Properties
@export var score: int = 0
@export var colour: Color = Color.WHITE

# Input Properties
var direction: Vector2 = Vector2.ZERO
# Tap Properties
var jump: bool = false

@onready var entity: InphaseEntity = $InphaseEntity


func _inphase_input() -> void:
	direction = Input.get_vector("left", "right", "forward", "back")
	jump = Input.is_action_just_pressed("jump")


func _inphase_step(delta: float) -> void:
	# Input comes from a client, so limit it.
	var wanted: Vector2 = direction.limit_length(1.0) * SPEED
	velocity = Vector3(wanted.x, velocity.y, wanted.y)
	if not is_on_floor():
		velocity.y -= GRAVITY * delta
	elif jump:
		velocity.y = JUMP_SPEED
		entity.raise_cue(&"jumped", null)
	move_and_slide()


func _process(_delta: float) -> void:
	$Score.text = str(score)
	$Mesh.material_override.albedo_color = colour


func _on_cue_raised(cue: StringName, _value: Variant) -> void:
	if cue == &"jumped":
		$Dust.restart()
