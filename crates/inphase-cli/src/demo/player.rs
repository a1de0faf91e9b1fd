//! A predicted player: the ready-made character on the lab's obstacle course, shoved now and then by the server.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, bail};
use inphase::model::ModelEvent;
use inphase::{ClientEvent, EntityId, Kind, Motion, Schema, Server, ServerConfig};
use inphase_lab::experiments::{Course, ErraticPlayer};
use inphase_movement::{Character, Dodge};
use inphase_quic::{QuicClient, QuicServer};
use serde::Serialize;
use serde_json::json;

use super::stage::{self, Seat, Stage};
use super::{BOARDING_S, Frame, Part, Scene};
use crate::output::Table;

const KIND: &str = "player";
const SEED: u64 = 1;
/// Three shoves in the default run, and one in the shortest, each dealt with before it ends.
const SHOVE_INTERVAL_S: f64 = 4.4;
const SHOVE_MPS: [f64; 3] = [-3.0, 3.0, 0.0];

type Runner = Character<Dodge>;

pub struct Player {
    client: QuicClient,
    hands: ErraticPlayer,
    start: Motion,
    /// `None` until the client has joined.
    character: Option<EntityId>,
    shoves: Arc<AtomicU32>,
    largest_correction_m: f64,
    played_s: f64,
}

#[derive(Serialize)]
struct Figures {
    round_trip_ms: f64,
    lead_ms: f64,
    shoves: u32,
    corrections: u64,
    largest_correction_cm: f64,
    snaps: u64,
    late_inputs: u64,
    up_bytes_per_s: f64,
}

impl Player {
    pub fn new(stage: &mut Stage) -> anyhow::Result<Self> {
        let Course { level, character, start, .. } = Course::default();
        let schema = Schema::new("inphase-demo").with_kind(Kind::new(KIND).with_model(character));
        let mut core = Server::new(schema.clone(), ServerConfig::default())?;
        core.set_world(level.clone());
        let shoves = Arc::new(AtomicU32::new(0));
        let server = stage.host(core, None, shove_now_and_then(shoves.clone()))?;
        let mut client = stage.connect(&server, schema, Seat::Owner, "player")?;
        client.set_world(level);
        let hands = ErraticPlayer::new(SEED);
        Ok(Self { client, hands, start, character: None, shoves, largest_correction_m: 0.0, played_s: 0.0 })
    }
}

/// The server's whole game: something that the client cannot foresee.
fn shove_now_and_then(shoves: Arc<AtomicU32>) -> impl FnMut(&mut QuicServer) -> anyhow::Result<()> {
    let mut due = inphase_quic::now().plus_secs(SHOVE_INTERVAL_S);
    move |server| {
        let character = server.entities().next().map(|entity| entity.id());
        if let Some(character) = character.filter(|_| inphase_quic::now() >= due) {
            server.edit::<Runner>(character, |state, _| state.push(SHOVE_MPS))?;
            shoves.fetch_add(1, Ordering::Relaxed);
            due = inphase_quic::now().plus_secs(SHOVE_INTERVAL_S);
        }
        Ok(())
    }
}

impl Scene for Player {
    fn play(&mut self, frame: Frame) -> anyhow::Result<()> {
        self.played_s = BOARDING_S + frame.t_s;
        if let Some(seen) = self.character.and_then(|character| self.client.entity(character)) {
            let (character, input) = (seen.id(), self.hands.input(self.played_s, seen.shown().position));
            self.client.set_input::<Runner>(character, input)?;
        }
        for event in stage::update(&mut self.client, frame)? {
            match event {
                ClientEvent::Joined(_) => {
                    self.character = Some(self.client.spawn_predicted(KIND, self.start, &[])?);
                }
                ClientEvent::Model(ModelEvent::Corrected { error_m, .. }) => {
                    self.largest_correction_m = self.largest_correction_m.max(error_m);
                }
                ClientEvent::Model(ModelEvent::Fault { fault, .. }) => bail!(fault),
                _ => {}
            }
        }
        Ok(())
    }

    fn report(&self) -> anyhow::Result<Part> {
        self.character.context("the player never joined: try more --seconds")?;
        let (link, prediction) = (self.client.stats(), self.client.prediction_stats());
        let figures = Figures {
            round_trip_ms: link.clock.round_trip.as_secs_f64() * 1e3,
            lead_ms: prediction.lead.as_secs_f64() * 1e3,
            shoves: self.shoves.load(Ordering::Relaxed),
            corrections: prediction.corrections,
            largest_correction_cm: self.largest_correction_m * 100.0,
            snaps: prediction.snaps,
            late_inputs: prediction.late_inputs,
            up_bytes_per_s: self.client.transport_stats().bytes_sent as f64 / self.played_s,
        };
        let table = Table::new(
            "PREDICTION. A player runs, jumps and rolls round an obstacle course. Each key acts at once,\n\
             and the server, which runs the same moves, corrects the player if they differ.",
        )
        .figures("Round trip that the player did not wait for (ms)", [figures.round_trip_ms])
        .row("Shoves from the server, which cannot be foreseen", [figures.shoves])
        .row("Inputs that reached the server too late", [figures.late_inputs])
        .row("Corrections", [figures.corrections])
        .row("Corrections too large to blend away", [figures.snaps])
        .figures("Upload, with QUIC's headers (kB/s)", [figures.up_bytes_per_s / 1e3]);
        Ok(Part { table, json: json!({ "player": figures }) })
    }
}
