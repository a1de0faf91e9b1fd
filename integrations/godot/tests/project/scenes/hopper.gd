extends CharacterBody2D

var run: float = 0.0
var jump: bool = false
var jumps: int = 0


func _inphase_step(delta: float) -> void:
	velocity = Vector2(300.0 * run, velocity.y + 980.0 * delta)
	if jump and is_on_floor():
		velocity.y = -300.0
		jumps += 1
	move_and_slide()
