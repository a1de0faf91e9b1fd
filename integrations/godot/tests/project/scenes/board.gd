extends Node

@export var scores: Dictionary[String, int] = {}
@export var laps: Array[float] = []
@export var anything: Variant = null
