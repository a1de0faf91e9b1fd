extends CharacterBody3D
## Fails the test if a step that is run again, on any peer, has another outcome.

static var outcomes: Dictionary[PackedByteArray, Array] = {}
static var repeats: int = 0

var emote: String = ""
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
	var given: PackedByteArray = var_to_bytes([transform, velocity, _counts(), direction, jump])
	var wanted: Vector2 = direction.limit_length(1.0) * 5.0
	velocity = Vector3(wanted.x, velocity.y - 9.8 * delta, wanted.y)
	taps += int(jump)
	wall_steps += int(is_on_wall())
	ceiling_steps += int(is_on_ceiling())
	if jump and is_on_floor():
		velocity.y = 4.0
		jumps += 1
		$InphaseEntity.raise_cue(&"jumped", jumps)
	var felt: Array = [is_on_floor(), is_on_wall(), is_on_ceiling()]
	move_and_slide()
	is_airborne = not is_on_floor()

	var outcome: Array = [position, _counts(), felt]
	repeats += int(outcomes.has(given))
	var first: Array = outcomes.get_or_add(given, outcome)
	# In a corner, Godot Physics takes the two surfaces in either order, which moves it by millimetres.
	if first[0].distance_to(position) > 0.01 or first.slice(1) != outcome.slice(1):
		push_error("one step has led to both %s and %s" % [first, outcome])


func _counts() -> Array:
	return [taps, jumps, wall_steps, ceiling_steps, is_airborne]
