//! A seeded virtual network and clocks for testing inphase games.
