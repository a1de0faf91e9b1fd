//! Ready-made movement models for inphase.
