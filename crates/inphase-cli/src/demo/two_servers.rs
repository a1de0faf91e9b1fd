//! The formation again, with each pilot on a server of its own and NATS between the two.

use std::time::Duration;

use anyhow::Context;
use inphase::{Server, ServerConfig, View};
use inphase_cluster::{Cluster, ClusterOptions};
use inphase_record::Recorder;
use serde_json::json;

use super::flight::Flight;
use super::formation::Pair;
use super::stage::Stage;
use super::{Frame, Part, Scene};
use crate::link_args::between;
use crate::output::Table;

const NAMES: [&str; 2] = ["east", "west"];
/// Far more than the pilots are ever apart.
const RANGE_M: f64 = 10_000.0;

#[derive(clap::Args, Debug)]
#[group(skip)]
#[command(next_help_heading = "Two servers")]
pub struct Args {
    /// Instead, fly the formation across two servers, joined by this NATS with JetStream
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// More delay in each direction between the two servers
    #[arg(long, value_name = "MS", default_value_t = 0.0, requires = "nats", value_parser = between(0.0, 1000.0))]
    between_servers_ms: f64,
}

pub struct TwoServers<'a> {
    pair: Pair<'a>,
    between_servers_ms: f64,
}

impl<'a> TwoServers<'a> {
    /// `None` without `--nats`. `recorder` gets both pilots and the second server.
    pub fn new(
        args: &Args,
        stage: &mut Stage,
        flight: &'a Flight,
        recorder: Option<&Recorder>,
    ) -> anyhow::Result<Option<Self>> {
        let Some(url) = &args.nats else { return Ok(None) };
        let mut host = |name, recorder| {
            let mut options = ClusterOptions::new(url, "inphase-demo", name);
            options.added_delay = Duration::from_secs_f64(args.between_servers_ms / 1e3);
            let mut config = ServerConfig::default();
            config.interest_range_m = Some(RANGE_M);
            let mut core = Server::adopting_schema(config)?;
            let cluster = Cluster::join(&mut core, options, inphase_quic::now)?;
            stage.recording_next(recorder).host(core, Some(cluster), |_| Ok(()))
        };
        let servers = [host(NAMES[0], None)?, host(NAMES[1], recorder)?];
        let pair = Pair::across(stage, servers.each_ref(), flight, View::Present)?;
        Ok(Some(Self { pair, between_servers_ms: args.between_servers_ms }))
    }
}

impl Scene for TwoServers<'_> {
    fn play(&mut self, frame: Frame) -> anyhow::Result<()> {
        self.pair.fly(frame)
    }

    fn report(&self) -> anyhow::Result<Part> {
        let (score, seen) = (self.pair.score()?, self.pair.each_as_the_other_sees_it());
        let seen =
            seen.into_iter().collect::<Option<Vec<_>>>().context("the pilots lost sight of each other")?;
        let homes: Vec<_> = seen.iter().filter_map(|aircraft| aircraft.home()).collect();
        let delays_ms: Vec<_> =
            seen.iter().map(|aircraft| aircraft.path_delay().as_secs_f64() * 1e3).collect();
        let table = Table::new(format!(
            "TWO SERVERS. Two pilots fly in line, each on a server of its own, with {} ms added each way between those.",
            self.between_servers_ms
        ))
        .row("", ["Leader", "Wingman"])
        .row("Its home server, as the other sees it", &homes)
        .figures("Its last state reached the other after (ms)", delays_ms.iter().copied())
        .figures("The true gap (m)", [score.true_gap_m; 2])
        .figures("The gap on its screen (m)", [score.leader_sees_m, score.wingman_sees_m])
        .figures("The two screens disagree by (cm) *", [score.disagreement_p95_cm]);
        let mut json = serde_json::to_value(score)?;
        let servers = homes.iter().collect::<std::collections::BTreeSet<_>>().len();
        (json["servers"], json["homes"], json["path_delays_ms"]) =
            (json!(servers), json!(homes), json!(delays_ms));
        Ok(Part { table, json })
    }
}
