// The core and the server give their advice in Rust's names. This puts it in JavaScript's.

import { type Cause, InphaseError } from "./errors.js";

/** Names that differ in more than their case. */
const PHRASES = [
  ["bind one with Kind::with_model", "give the kind a model"],
  ["Kind::ownable", "{ ownable: true }"],
  ["WhenOwnerLeaves::Despawn", '{ whenOwnerLeaves: "despawn" }'],
  ["written_by_authority", '{ writer: "authority" }'],
  ["between_players", "{ betweenPlayers: true }"],
  ["spawn_predicted", "{ predicted: true }"],
  ["once poll_event has returned it", "from its gain event"],
  ["the motion's rotation", "the motion's quaternion"],
];

/** @internal What is in double quotes is one of the game's own names, and stays as it is. */
export function coreError(cause: Cause, message: string): InphaseError {
  const reworded = PHRASES.reduce((text, [rust, script]) => text.replace(rust, script), message);
  const toCamelCase = (match: string, initial?: string) => initial?.toUpperCase() ?? match;
  return new InphaseError(cause, reworded.replace(/"[^"]*"|_([a-z])/g, toCamelCase));
}
