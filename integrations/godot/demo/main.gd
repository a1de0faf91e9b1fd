extends Node3D

const PLAYER: PackedScene = preload("res://player.tscn")
const KART: PackedScene = preload("res://kart.tscn")
const COIN: PackedScene = preload("res://coin.tscn")

@export var listen: String = "127.0.0.1:4433"

@onready var session: InphaseSession = $InphaseSession
@onready var address: LineEdit = %Address
@onready var status: Label = %Status


func _on_host_pressed() -> void:
	if session.host(listen) != OK:
		status.text = session.get_last_error()
		return
	address.text = session.get_address()
	for x: float in [-5.0, 5.0]:
		var kart: RigidBody3D = KART.instantiate()
		kart.position = Vector3(x, 0.5, 0.0)
		session.spawn(kart)
	for index: int in 5:
		var coin: Area3D = COIN.instantiate()
		coin.position = Vector3(4.0 * index - 8.0, 0.8, -6.0)
		session.spawn(coin)


func _on_join_pressed() -> void:
	status.text = "Connecting" if session.join(address.text) == OK else session.get_last_error()


func _on_joined(player: int) -> void:
	status.text = "You are player %d" % player
	address.release_focus()


func _on_disconnected(_cause: StringName, reason: String) -> void:
	status.text = reason


# Only a server or a host hears this.
func _on_player_joined(player: int, _greeting: String) -> void:
	var character: Player = PLAYER.instantiate()
	character.position = Vector3(2.0 * (player % 8) - 3.0, 0.9, 4.0)
	character.colour = Color.from_hsv(fmod(0.38 * player, 1.0), 0.6, 0.9)
	session.spawn(character, player)
