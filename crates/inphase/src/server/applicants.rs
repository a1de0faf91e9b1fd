//! The connections that have yet to join.

use std::collections::BTreeMap;

use super::world::Identity;
use crate::ids::ClientId;
use crate::protocol::Hello;
use crate::time::{LocalTime, SharedTime};

/// Several retransmissions on the worst link that is playable, and a game's look in its database.
const JOIN_TIMEOUT_S: f64 = 10.0;

#[derive(Debug)]
pub(super) struct Applicant {
    pub accepted: LocalTime,
    pub identity: Identity,
    pub request: Option<JoinRequest>,
    /// The game has said yes, or need not be asked.
    pub is_admitted: bool,
    /// It has ended the connection of a player with its subject.
    pub has_replaced_player: bool,
}

#[derive(Debug)]
pub(super) struct JoinRequest {
    pub hello: Hello,
    pub bytes: usize,
    pub arrived: SharedTime,
}

#[derive(Debug, Default)]
pub(super) struct Applicants(pub BTreeMap<ClientId, Applicant>);

impl Applicants {
    /// Those that have asked and been admitted.
    pub fn ready(&self) -> Vec<ClientId> {
        self.select(|applicant| applicant.is_admitted && applicant.request.is_some())
    }

    pub fn overdue(&self, now: LocalTime) -> Vec<ClientId> {
        self.select(|applicant| now.secs_since(applicant.accepted).abs() > JOIN_TIMEOUT_S)
    }

    pub fn with_subject(&self, subject: &str) -> Vec<ClientId> {
        self.select(|applicant| applicant.identity.subject.as_deref() == Some(subject))
    }

    fn select(&self, is_wanted: impl Fn(&Applicant) -> bool) -> Vec<ClientId> {
        self.0.iter().filter(|(_, applicant)| is_wanted(applicant)).map(|(&client, _)| client).collect()
    }
}
