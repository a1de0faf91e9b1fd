//! The cost of one more replayed tick: the difference between deep and shallow rollbacks on every frame.
//!
//! A frame also has costs that do not grow with its rollback, and only inphase's include packets and smoothing.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use serde::Serialize;
use workload::{REPLAY_FRAMES, Replayer};

use crate::meter::Meter;
use crate::predicting::Predicting;
use crate::{instructions, name};

/// Ticks replayed on each frame: round trips of about 100 and 400 ms.
const DEPTHS: [usize; 2] = [7, 25];
/// A round takes milliseconds, so the fastest of these is one that nothing interrupted.
const ROUNDS: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Player {
    Inphase,
    #[cfg(feature = "rivals")]
    Ggrs,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct ReplayCosts {
    pub ns_per_replayed_tick: f64,
    /// All of a frame with the shallow rollback.
    ns_per_frame: f64,
    replayed_ticks_per_frame: f64,
    allocations_per_frame: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions_per_replayed_tick: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Round {
    meter: Meter,
    replayed_ticks: f64,
}

impl Player {
    pub fn round(self, depth: usize, counts_instructions: bool) -> Result<Round> {
        let mut replayer: Box<dyn Replayer> = match self {
            Self::Inphase => Box::new(Predicting::new(depth)?),
            #[cfg(feature = "rivals")]
            Self::Ggrs => Box::new(rivals::Ggrs::new(depth)?),
        };
        let mut meter = Meter::new(counts_instructions);
        let replayed_ticks = meter.measure(|| replayer.play())? as f64;
        Ok(Round { meter, replayed_ticks })
    }

    fn instructions(self, depth: usize) -> Result<f64> {
        instructions::total(&["--replayer", &name(&self), "--depth", &depth.to_string()])
    }
}

pub fn run(count_instructions: bool) -> Result<BTreeMap<Player, ReplayCosts>> {
    let players = crate::or_all::<Player>(&[]);
    let mut fastest = BTreeMap::new();
    for _ in 0..ROUNDS {
        for (&player, depth) in players.iter().flat_map(|player| DEPTHS.map(|depth| (player, depth))) {
            let round = player.round(depth, false)?;
            let best: &mut Round = fastest.entry((player, depth)).or_insert(round);
            best.meter.nanos = best.meter.nanos.min(round.meter.nanos);
        }
    }
    let costs = |&player: &Player| {
        let [shallow, deep] = DEPTHS.map(|depth| fastest[&(player, depth)]);
        let (more_ticks, frames) = (deep.replayed_ticks - shallow.replayed_ticks, REPLAY_FRAMES as f64);
        let instructions = || anyhow::Ok(player.instructions(DEPTHS[1])? - player.instructions(DEPTHS[0])?);
        let costs = ReplayCosts {
            ns_per_replayed_tick: (deep.meter.nanos - shallow.meter.nanos) / more_ticks,
            ns_per_frame: shallow.meter.nanos / frames,
            replayed_ticks_per_frame: shallow.replayed_ticks / frames,
            allocations_per_frame: shallow.meter.allocations as f64 / frames,
            instructions_per_replayed_tick: count_instructions
                .then(instructions)
                .transpose()?
                .map(|more| more / more_ticks),
        };
        Ok((player, costs))
    };
    players.iter().map(costs).collect()
}

impl ReplayCosts {
    /// The sync test of ggrs has checks that grow faster than its depth, which it should not be charged for.
    pub fn lowest_ns_per_tick(&self) -> f64 {
        self.ns_per_replayed_tick.min(self.ns_per_frame / self.replayed_ticks_per_frame)
    }
}

impl fmt::Display for ReplayCosts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.1} ns", self.ns_per_replayed_tick)?;
        self.instructions_per_replayed_tick
            .iter()
            .try_for_each(|count| write!(out, " and {count:.0} instructions"))?;
        write!(
            out,
            " for each tick; a whole frame of {:.1} ticks takes {:.0} ns and {:.1} allocations",
            self.replayed_ticks_per_frame, self.ns_per_frame, self.allocations_per_frame
        )
    }
}
