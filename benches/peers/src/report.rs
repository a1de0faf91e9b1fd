//! The results, as JSON or as tables.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::libraries::Contender;
use crate::name;
use crate::scenario::Scenario;
use crate::session::{Costs, Load};

#[derive(Default, Serialize)]
pub struct Report {
    /// inphase's CPU time over a peer's.
    #[serde(flatten)]
    ratios: BTreeMap<String, f64>,
    #[serde(flatten)]
    runs: BTreeMap<Scenario, Run>,
}

#[derive(Serialize)]
struct Run {
    #[serde(flatten)]
    load: Load,
    #[serde(flatten)]
    costs: BTreeMap<Contender, Costs>,
}

impl Report {
    pub fn add(&mut self, scenario: Scenario, costs: BTreeMap<Contender, Costs>) {
        let (figure, nanos): (_, fn(&Costs) -> f64) = match scenario {
            Scenario::Crowd => ("server_cpu", |costs| costs.server_ns_per_update),
            Scenario::Spread => ("spread_server_cpu", |costs| costs.server_ns_per_update),
            Scenario::Viewer => ("client_cpu", |costs| costs.client_ns_per_entity_frame),
        };
        if let Some(ours) = costs.get(&Contender::Inphase) {
            for (peer, theirs) in costs.iter().filter(|(contender, _)| contender.is_peer()) {
                self.ratios.insert(format!("{figure}_vs_{}", name(peer)), nanos(ours) / nanos(theirs));
            }
        }
        self.runs.insert(scenario, Run { load: scenario.load(), costs });
    }
}

const COLUMNS: [(&str, fn(&Costs) -> Option<f64>); 7] = [
    ("server ns/update", |costs| Some(costs.server_ns_per_update)),
    ("client ns/entity", |costs| Some(costs.client_ns_per_entity_frame)),
    ("instructions", |costs| costs.instructions),
    ("bytes/update", |costs| Some(costs.bytes_per_update)),
    ("server allocs/tick", |costs| Some(costs.server_allocations_per_tick)),
    ("client allocs/frame", |costs| Some(costs.client_allocations_per_frame)),
    ("error mm", |costs| Some(costs.mean_error_m * 1000.0)),
];

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (scenario, run) in &self.runs {
            writeln!(out, "{:16}{}", name(scenario), COLUMNS.map(|(title, _)| title).join("  "))?;
            for (contender, costs) in &run.costs {
                let cells = COLUMNS.map(|(title, figure)| {
                    let text = figure(costs).map_or("-".to_owned(), |figure| format!("{figure:.1}"));
                    format!("{text:>0$}", title.len())
                });
                writeln!(out, "{:16}{}", name(contender), cells.join("  "))?;
            }
            writeln!(out)?;
        }
        self.ratios.iter().try_for_each(|(figure, ratio)| writeln!(out, "{figure:32}{ratio:.3}"))
    }
}
