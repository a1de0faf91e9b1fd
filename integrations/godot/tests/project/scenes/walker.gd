extends CharacterBody3D
## Notes what each step made of what it was given, on every peer.

static var outcomes: Dictionary[PackedByteArray, PackedByteArray] = {}
static var repeats: int = 0
static var differences: int = 0

var keys: Vector2 = Vector2.ZERO
var direction: Vector2 = Vector2.ZERO
var jump: bool = false
var taps: int = 0
var jumps: int = 0
var wall_steps: int = 0
var ceiling_steps: int = 0
var is_airborne: bool = false


func _inphase_input() -> void:
	direction = keys


func _inphase_step(delta: float) -> void:
	var given: PackedByteArray = var_to_bytes([_state(), direction, jump])
	var wanted: Vector2 = direction.limit_length(1.0) * 5.0
	velocity = Vector3(wanted.x, velocity.y - 9.8 * delta, wanted.y)
	taps += int(jump)
	wall_steps += int(is_on_wall())
	ceiling_steps += int(is_on_ceiling())
	if jump and is_on_floor():
		velocity.y = 4.0
		jumps += 1
		$InphaseEntity.raise_cue(&"jumped", jumps)
	var felt: Array = [is_on_floor(), get_floor_normal(), is_on_wall(), get_wall_normal()]
	move_and_slide()
	is_airborne = not is_on_floor()

	var outcome: PackedByteArray = var_to_bytes([_state(), felt])
	repeats += int(outcomes.has(given))
	differences += int(outcomes.get_or_add(given, outcome) != outcome)


func _state() -> Array:
	return [global_transform, velocity, taps, jumps, wall_steps, ceiling_steps, is_airborne]
