//! The loads that are run, and the order in which the libraries take their turns.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::libraries::Contender;
use crate::meter::Meter;
use crate::name;
use crate::session::{Costs, Load, Session, TICKS_PER_SEND};
use crate::traffic::{TICK_HZ, Traffic};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scenario {
    /// 64 clients that each see 1,000 entities, for the server's cost.
    Crowd,
    /// The same with round trips from 20 to 200 ms, so that clients acknowledge different states.
    Spread,
    /// One client, which has the caches to itself as a player's does, for the client's cost.
    Viewer,
}

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub warm_up_s: usize,
    pub metered_s: usize,
}

impl Scenario {
    pub fn load(self) -> Load {
        let crowd = Load { clients: 64, entities: 1000, round_trips_ms: (60.0, 60.0) };
        match self {
            Self::Crowd => crowd,
            Self::Spread => Load { round_trips_ms: (20.0, 200.0), ..crowd },
            Self::Viewer => Load { clients: 1, ..crowd },
        }
    }

    /// Updates sent or, for the viewer, entities shown.
    pub fn units_per_second(self) -> f64 {
        let rate_hz = if self == Self::Viewer { TICK_HZ } else { TICK_HZ / TICKS_PER_SEND };
        (self.load().clients * self.load().entities * rate_hz) as f64
    }

    /// The contenders take turns of one simulated second, so that a busy spell on the machine falls on all alike.
    pub fn run(self, contenders: &[Contender], schedule: Schedule) -> Result<BTreeMap<Contender, Costs>> {
        let load = self.load();
        let traffic = Traffic::new(load.entities, (schedule.warm_up_s + schedule.metered_s + 1) * TICK_HZ);
        let mut sessions = BTreeMap::new();
        for &contender in contenders {
            let mut session = Session::new(contender.start(load.clients, traffic.at(0))?, load);
            (0..schedule.warm_up_s)
                .try_for_each(|_| session.run_second(&traffic))
                .context(name(&contender))?;
            session.start_metering(Meter::new(self != Self::Viewer), Meter::new(self == Self::Viewer));
            sessions.insert(contender, session);
        }
        for _ in 0..schedule.metered_s {
            for (contender, session) in &mut sessions {
                session
                    .run_second(&traffic)
                    .and_then(|()| session.check(&traffic))
                    .context(name(contender))?;
            }
        }
        sessions
            .iter()
            .map(|(contender, session)| Ok((*contender, session.costs().context(name(contender))?)))
            .collect()
    }
}
