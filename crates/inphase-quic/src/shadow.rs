//! Keeps the core's transport methods from being reached through `Deref`.
//!
//! Each would compile, and then take packets from the connection or leave it out of step with the session. A method of
//! the same name on the wrapper is found first, and no argument can satisfy it.

/// No type has this, so that a call which needs it does not compile.
#[diagnostic::on_unimplemented(
    message = "this method is for a transport of your own, and QUIC already calls it",
    label = "not through `QuicClient` or `QuicServer`",
    note = "use `update` and `flush` to move packets, and `leave` or `disconnect` to end a session"
)]
pub trait OwnTransport {}

macro_rules! shadow {
    ($($method:ident($($argument:ident),+)),+ $(,)?) => {$(
        /// Cannot be called: the connection does this for the core.
        pub fn $method(&mut self, $($argument: impl $crate::shadow::OwnTransport),+) {
            let _ = ($($argument,)+);
        }
    )+};
}
pub(crate) use shadow;
