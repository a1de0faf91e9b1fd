//! Predicted models: a pure step, its buffers, replay and cues.
