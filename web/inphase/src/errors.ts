/** Why a connection ended, or was never made. */
export type DisconnectCause =
  | "Left"
  | "Kicked"
  | "Refused"
  | "Full"
  | "WrongVersion"
  | "WrongSchema"
  | "WrongScene"
  | "Unauthorised"
  | "Replaced"
  | "ShuttingDown"
  | "TimedOut"
  | "TooSlow"
  | "ProtocolError"
  | "ConnectionLost"
  | "WrongServer";

/** Why the server refused a spawn, a request for an entity or a message. */
export type RefusalCause = "NotAllowed" | "Limit" | "Taken" | "NotFound" | "Unavailable" | "ByGame";

/** What went wrong. Besides these, a refused call has the name of the core's `Error` variant. */
export type Cause =
  | DisconnectCause
  | RefusalCause
  /** The browser has no WebTransport, or the page is not a secure context. */
  | "Unsupported"
  | "InvalidAddress"
  | "InvalidConfig"
  | "InvalidMotion"
  | "InvalidSchema"
  | "NotAuthority"
  | "NotJoined"
  | "UnknownEntity"
  | "UnknownEvent"
  | "WrongType"
  | (string & {});

/** What every call throws and every promise rejects with. Match `cause`, and show people `message`. */
export class InphaseError extends Error {
  override readonly name = "InphaseError";
  declare readonly cause: Cause;

  constructor(cause: Cause, message: string) {
    super(message, { cause });
  }

  /** Whether the link failed, so that `client.reconnect()` is worth trying. */
  get isLinkFailure(): boolean {
    return this.cause === "TimedOut" || this.cause === "TooSlow" || this.cause === "ConnectionLost";
  }
}
