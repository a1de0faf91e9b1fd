//! A client and its connection, for `client.ts`.

use std::time::Duration;

use inphase::{
    Body, Client, ClientConfig, ClientEvent, ClientId, EntityId, LocalTime, Message, MessageId, RawMessage,
    ReconnectKey, Scene, To,
};
use inphase_quic::{QuicClient, ServerAddress, now, page_time};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::events::Event;
use crate::failure::{Failure, Result, duration, finite, read, write};
use crate::movement::Models;
use crate::schema::DeclaredSchema;
use crate::track::milliseconds;
use crate::{rows, stats};

/// A frame's time may be the moment at which it will be shown, but not a date.
const MAX_FRAME_LEAD: Duration = Duration::from_secs(1);
/// A frame that was held up for longer, as by a dialogue, is taken to be for the present.
const MAX_FRAME_AGE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Address {
    url: String,
    token: Option<String>,
    digests: Vec<String>,
    digests_url: Option<String>,
    timeout_ms: Option<f64>,
}

#[derive(Deserialize)]
struct Setup {
    schema: DeclaredSchema,
    greeting: Vec<u8>,
    reconnect_key: Option<Vec<u8>>,
    max_bytes_per_s: Option<f64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct LinkConditions {
    round_trip_ms: Option<f64>,
    jitter_ms: Option<f64>,
    loss_percent: Option<f64>,
}

#[wasm_bindgen]
pub struct Session {
    pub(crate) client: QuicClient,
    pub(crate) models: Models,
    config: ClientConfig,
    conditions: LinkConditions,
    has_joined: bool,
    frame_time: LocalTime,
    /// For each entity, the two numbers of its id and its pose.
    table: Vec<[f64; 15]>,
    /// Spawned here, and not yet shown by the core: a predicted entity waits for its first tick.
    unshown: Vec<(EntityId, Body)>,
}

fn parse_address(bytes: &[u8]) -> Result<ServerAddress> {
    let Address { url, token, digests, digests_url, timeout_ms } = read(bytes);
    let mut address =
        url.parse::<ServerAddress>()?.with_digests(digests)?.with_token(&token.unwrap_or_default());
    if let Some(url) = digests_url {
        address = address.with_digests_url(&url);
    }
    if let Some(timeout_ms) = timeout_ms {
        address = address.with_connect_timeout(duration(timeout_ms, "timeoutMs")?);
    }
    Ok(address)
}

#[wasm_bindgen]
impl Session {
    /// Starts connecting.
    #[wasm_bindgen(constructor)]
    pub fn new(address: &[u8], setup: &[u8], level: Option<String>) -> Result<Self> {
        let setup: Setup = read(setup);
        let (mut config, mut models) = (ClientConfig::default(), Models::default());
        config.greeting = setup.greeting;
        if let Some(key) = setup.reconnect_key {
            let key = key.try_into().map_err(|_| Failure::config("a reconnectKey has 16 bytes"))?;
            config.reconnect_key = Some(ReconnectKey(key));
        }
        config.max_bytes_per_s = setup.max_bytes_per_s.unwrap_or(config.max_bytes_per_s);
        let mut core = Client::new(setup.schema.build(&mut models)?, config.clone())?;
        models.start(&mut core);
        if let Some(level) = level {
            models.set_level(&mut core, &level)?;
        }
        Ok(Self {
            client: QuicClient::start_connecting(&parse_address(address)?, core)?,
            models,
            config,
            conditions: LinkConditions::default(),
            has_joined: false,
            frame_time: LocalTime::ZERO,
            table: Vec::new(),
            unshown: Vec::new(),
        })
    }

    pub fn reconnect(&mut self, address: &[u8]) -> Result {
        let address = parse_address(address)?;
        let core = Client::new(self.client.schema().clone(), self.config.clone())?;
        self.client.start_reconnecting(&address, core)?;
        self.models.start(&mut self.client);
        self.has_joined = false;
        self.unshown.clear();
        self.impair(self.conditions)
    }

    pub fn leave(&mut self) {
        self.client.close();
    }

    #[wasm_bindgen(js_name = onArrival)]
    pub fn on_arrival(&mut self, callback: &JsValue) {
        self.client.set_arrival_callback(callback);
    }

    /// Keeps the session going, and leaves the events for a later update.
    #[wasm_bindgen(js_name = keepAlive)]
    pub fn keep_alive(&mut self) {
        self.frame_time = self.client.update().unwrap_or(self.frame_time);
    }

    /// Fills the table, and returns the frame's events if there are any.
    pub fn update(&mut self, time_ms: f64, is_hands_off: bool) -> Result<Option<Vec<u8>>> {
        self.set_frame_time(time_ms)?;
        // The core has an event for the end of the connection.
        _ = self.client.receive();
        self.table.clear();
        let events = if self.has_joined { self.run_frame(is_hands_off) } else { self.poll_joining() };
        self.client.flush();
        Ok((!events.is_empty()).then(|| write(&events)))
    }

    pub fn flush(&mut self) {
        self.client.flush();
    }

    #[wasm_bindgen(js_name = entityCount)]
    pub fn entity_count(&self) -> usize {
        self.table.len()
    }

    #[wasm_bindgen(js_name = tableAddress)]
    pub fn table_address(&self) -> usize {
        self.table.as_ptr().expose_provenance()
    }

    pub fn id(&self) -> Option<u32> {
        self.client.id().map(ClientId::to_bits)
    }

    #[wasm_bindgen(js_name = timeMs)]
    pub fn time_ms(&self) -> f64 {
        milliseconds(self.client.now())
    }

    #[wasm_bindgen(js_name = reconnectKey)]
    pub fn reconnect_key(&self) -> Vec<u8> {
        self.client.reconnect_key().map(|key| key.0.to_vec()).unwrap_or_default()
    }

    pub fn stats(&self) -> Vec<u8> {
        stats::of_client(&self.client)
    }

    /// Returns the two numbers of its id.
    pub fn spawn(
        &mut self,
        kind: &str,
        motion: &[f64],
        payload: &[u8],
        is_predicted: bool,
    ) -> Result<Vec<u32>> {
        let motion = rows::motion(motion);
        let id = if is_predicted {
            self.client.spawn_predicted(kind, motion, payload)?
        } else {
            self.client.spawn(kind, motion, payload)?
        };
        self.unshown.push((id, motion.into()));
        self.models.add(&mut self.client, id, kind);
        Ok(rows::id_parts(id).to_vec())
    }

    /// The error names it, as the core's for a raw message cannot.
    #[wasm_bindgen(js_name = checkMessage)]
    pub fn check_message(&self, name: &str) -> Result {
        if self.client.schema().messages().iter().any(|each| each.name() == name) {
            return Ok(());
        }
        Err(Failure::new("UnknownMessage", format!("the schema has no message named {name:?}")))
    }

    pub fn send(&mut self, name: &str, envelope: &[u8], bytes: Vec<u8>) -> Result {
        self.check_message(name)?;
        let (to, names): (To, _) = read(envelope);
        Ok(self.client.send(Message::raw(MessageId::of(name)), to, RawMessage { bytes, names })?)
    }

    #[wasm_bindgen(js_name = sendBytes)]
    pub fn send_bytes(&mut self, bytes: &[u8]) -> Result {
        Ok(self.client.send_message(bytes)?)
    }

    #[wasm_bindgen(js_name = sceneName)]
    pub fn scene_name(&self) -> Option<String> {
        self.client.scene().map(|scene| scene.name().to_owned())
    }

    #[wasm_bindgen(js_name = sceneVersion)]
    pub fn scene_version(&self) -> u64 {
        self.client.scene().map_or(0, Scene::version)
    }

    #[wasm_bindgen(js_name = finishLoading)]
    pub fn finish_loading(&mut self, name: &str, version: u64) -> Result {
        Ok(self.client.finish_loading(&Scene::new(name).with_version(version))?)
    }

    #[wasm_bindgen(js_name = setLevel)]
    pub fn set_level(&mut self, level: &str) -> Result<u64> {
        self.models.set_level(&mut self.client, level)
    }

    #[wasm_bindgen(js_name = setViewpoint)]
    pub fn set_viewpoint(&mut self, motion: Option<Vec<f64>>) -> Result {
        Ok(self.client.set_viewpoint(motion.map(|row| rows::motion(&row).position))?)
    }

    #[wasm_bindgen(js_name = setTimeOffsetMs)]
    pub fn set_time_offset_ms(&mut self, offset_ms: f64) -> Result {
        Ok(self.client.set_time_offset_s(offset_ms / 1e3)?)
    }

    #[wasm_bindgen(js_name = setInputDelayMs)]
    pub fn set_input_delay_ms(&mut self, delay_ms: f64) -> Result {
        self.client.set_input_delay(duration(delay_ms, "the input delay")?);
        Ok(())
    }

    #[wasm_bindgen(js_name = simulateLink)]
    pub fn simulate_link(&mut self, conditions: &[u8]) -> Result {
        self.impair(read(conditions))
    }
}

impl Session {
    /// Its pose between updates.
    pub(crate) fn body(&self, id: EntityId) -> Option<Body> {
        let unshown = || self.unshown.iter().find(|(each, _)| *each == id).map(|&(_, body)| body);
        self.client.entity(id).map(|entity| entity.shown().body()).or_else(unshown)
    }

    fn impair(&mut self, conditions: LinkConditions) -> Result {
        let round_trip = duration(conditions.round_trip_ms.unwrap_or(0.0), "roundTripMs")?;
        let jitter = duration(conditions.jitter_ms.unwrap_or(0.0), "jitterMs")?;
        self.client.simulate_link(round_trip, jitter, conditions.loss_percent.unwrap_or(0.0))?;
        self.conditions = conditions;
        Ok(())
    }

    /// An animation frame's time can be before that of an update which the client made by itself.
    fn set_frame_time(&mut self, time_ms: f64) -> Result {
        let (time, now) = (page_time(finite(time_ms, "a frame's time")?), now());
        if time > now + MAX_FRAME_LEAD {
            return Err(Failure::config("a frame's time must be on the clock of performance.now()"));
        }
        self.frame_time = self.frame_time.max(if time + MAX_FRAME_AGE < now { now } else { time });
        Ok(())
    }

    /// The game can listen only once it has the client, so what follows the answer waits for the next update.
    fn poll_joining(&mut self) -> Vec<Event> {
        let Some(event) = self.client.poll_event() else { return Vec::new() };
        self.has_joined = matches!(event, ClientEvent::Joined(_));
        self.frame_time = self.frame_time.max(now());
        Event::new(event, &self.client, &self.models).into_iter().collect()
    }

    fn run_frame(&mut self, is_hands_off: bool) -> Vec<Event> {
        if is_hands_off {
            self.models.let_go(&mut self.client);
        }
        self.client.core_mut().update(self.frame_time);
        let (mut events, mut gone) = (Vec::new(), Vec::new());
        while let Some(event) = self.client.poll_event() {
            match event {
                ClientEvent::Appeared(id) => {
                    gone.retain(|&each| each != id);
                    if let Some(kind) = self.client.entity(id).map(|entity| entity.kind().to_owned()) {
                        self.models.add(&mut self.client, id, &kind);
                    }
                }
                ClientEvent::Gone { entity, .. } => gone.push(entity),
                _ => {}
            }
            events.extend(Event::new(event, &self.client, &self.models));
        }
        // Only now, since an entity's last cues may follow its going.
        gone.into_iter().for_each(|id| self.models.remove(&mut self.client, id));
        self.fill_table();
        events
    }

    fn fill_table(&mut self) {
        let client = &self.client;
        self.unshown.retain(|&(id, _)| client.controls(id) && client.entity(id).is_none());
        let shown = client.entities().map(|entity| (entity.id(), entity.shown().body()));
        for (id, body) in shown.chain(self.unshown.iter().copied()) {
            let mut row = [0.0; 15];
            row[..2].copy_from_slice(&rows::id_parts(id).map(f64::from));
            row[2..].copy_from_slice(&rows::pose(body));
            self.table.push(row);
        }
    }
}
