//! A track of timestamped states, the choice of the instant to show, and the smoothing of revisions.
