//! The default transport of inphase.
