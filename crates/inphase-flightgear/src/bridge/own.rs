//! Publishes the pilot's aircraft and its properties.

use std::time::Duration;

use inphase::{Client, EntityId, LocalTime};
use tracing::debug;

use super::pieces;
use super::schema::{AIRCRAFT, Identity, PROPERTIES};
use crate::Position;
use crate::simulator::Report;

/// How long after a refusal the aircraft is offered to the server again.
const RETRY_AFTER: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(super) struct Own {
    /// The newest report, until it is published.
    news: Option<Report>,
    aircraft: Option<(EntityId, Identity)>,
    retry_at: Option<LocalTime>,
}

impl Own {
    pub fn note(&mut self, report: Report) {
        let abrupt = report.abrupt || self.news.is_some_and(|unpublished| unpublished.abrupt);
        self.news = Some(Report { abrupt, ..report });
    }

    /// `position` is the datagram that the newest report came from, and `now` is the time of the client's update.
    pub fn publish(&mut self, client: &mut Client, position: &Position, now: LocalTime) {
        self.retry_at.take_if(|retry_at| *retry_at <= now);
        let Some(report) = self.news.take().filter(|_| client.is_joined() && self.retry_at.is_none()) else {
            return;
        };
        if self.aircraft.is_some_and(|(_, identity)| identity != Identity::of(position)) {
            self.withdraw(client);
        }
        if let Err(problem) = self.try_publish(client, position, report, now) {
            debug!(%problem, "the aircraft could not be published, and will be spawned again");
            self.withdraw(client);
        }
    }

    /// Takes the aircraft out of the world until the next report.
    pub fn withdraw(&mut self, client: &mut Client) {
        if let Some((id, _)) = self.aircraft.take() {
            // The server may have removed it already.
            _ = client.despawn(id);
        }
    }

    pub fn back_off(&mut self, client: &mut Client, now: LocalTime) {
        self.withdraw(client);
        self.retry_at = Some(now + RETRY_AFTER);
    }

    /// A new session has begun.
    pub fn forget_aircraft(&mut self) {
        *self = Self { news: self.news, ..Self::default() };
    }

    fn try_publish(
        &mut self,
        client: &mut Client,
        position: &Position,
        report: Report,
        now: LocalTime,
    ) -> Result<(), inphase::Error> {
        let observing = position.callsign.is_observer();
        client.set_viewpoint(observing.then_some(report.body.position))?;
        if observing {
            return Ok(());
        }
        // A spawn or a teleport is stamped with the time of the update.
        let motion_now = report.motion_after(now.secs_since(report.time));
        let aircraft = match self.aircraft {
            Some((id, _)) if report.abrupt => client.teleport(id, motion_now).map(|()| id)?,
            Some((id, _)) => client.publish_at(id, report.time, report.motion_after(0.0)).map(|()| id)?,
            None => {
                let identity = Identity::of(position);
                self.aircraft.insert((client.spawn(AIRCRAFT, motion_now, &identity.encode())?, identity)).0
            }
        };
        client.set_property(aircraft, PROPERTIES, pieces::split(&position.properties))
    }
}
