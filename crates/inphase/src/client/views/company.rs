//! Which entities are shown at one instant, and how far each is from the viewer.
//!
//! At 250 m/s, 10 ms between a tanker and its receiver is 2.5 m. So a few times a second, entities are sorted into
//! clusters, by nearness, by the game's groups and by riding. Those of a cluster that have one view and need like
//! delays form a party, with one playhead that waits for the slowest.

use super::neighbours::{Clusters, Point};
use crate::client::replica::{self, Replica};
use crate::client::replicas::Replicas;
use crate::ids::{ClientId, EntityId};
use crate::motion::Vec3;
use crate::session::Catalog;
use crate::time::SharedTime;
use crate::view::{HYSTERESIS, Lead, Playhead, View};

/// As often as a track reconsiders its own delay.
const REVIEW_INTERVAL_S: f64 = 0.25;
/// Reviews are at least this far apart for each entity, so that a crowd with many spawns stays cheap.
const REVIEW_SPACING_S: f64 = 50e-6;
/// With nothing to call for one, they are this far apart for each entity, which tells only in a crowd of over 500.
const IDLE_REVIEW_SPACING_S: f64 = 500e-6;
/// Auto takes an entity to be as near as the nearest of its cluster, but by no more than this many reaches: a crowd
/// can stretch to the horizon.
const MAX_BORROWED_REACHES: f64 = 3.0;

/// What binds one entity to others.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::client) struct Ties {
    pub(super) group: Option<u32>,
    cluster: Option<u32>,
    /// Its party, for as long as it has this view.
    party: Option<(u32, View)>,
}

#[derive(Debug, Default)]
pub(super) struct Company {
    parties: Vec<Party>,
    now: SharedTime,
    frame_s: f64,
    reviewed: SharedTime,
    has_changed: bool,
    // The rest is used within a review. The first two have an item for each entity, in the order of ids.
    members: Vec<Member>,
    points: Vec<Point>,
    clusters: Clusters,
    viewpoints: Vec<Vec3>,
    /// Each member of a group, as the group and the member's index, in order.
    grouped: Vec<(u32, u32)>,
    needs: Vec<Need>,
}

#[derive(Debug)]
struct Party {
    playhead: Playhead,
    target_delay_s: f64,
    speed_mps: f64,
}

#[derive(Debug)]
struct Member {
    id: EntityId,
    base: Option<EntityId>,
    /// This client does not control it, and knows where it is.
    is_remote: bool,
    range_m: f64,
    longest_wait_s: f64,
    speed_mps: f64,
    /// Without the entity's own offset.
    playhead: Option<Playhead>,
    party: Option<u32>,
    // These two are kept by the member that stands for its cluster.
    cluster_range_m: f64,
    cluster_shows_present: bool,
}

/// The delay that one member asks of its party.
#[derive(Clone, Copy, Debug)]
struct Need {
    cluster: u32,
    view: View,
    delay_s: f64,
    index: u32,
}

impl Company {
    /// Asks for a review soon.
    pub fn note_change(&mut self) {
        self.has_changed = true;
    }

    /// Returns whether this frame is to have a review: [`find_neighbours`](Self::find_neighbours) before the
    /// tracks plan, and [`form_parties`](Self::form_parties) after.
    pub fn begin_frame(&mut self, now: SharedTime, entities: usize) -> bool {
        self.frame_s = now.secs_since(std::mem::replace(&mut self.now, now)).max(0.0);
        let since_s = now.secs_since(self.reviewed).abs();
        let interval_s =
            (IDLE_REVIEW_SPACING_S * entities as f64).clamp(REVIEW_INTERVAL_S, 4.0 * REVIEW_INTERVAL_S);
        let is_wanted = self.has_changed || entities != self.members.len() || since_s >= interval_s;
        let is_due = is_wanted && since_s >= REVIEW_SPACING_S * entities as f64;
        if is_due {
            (self.reviewed, self.has_changed) = (now, false);
        }
        is_due
    }

    /// Finds the clusters, and gives each track its range, which neighbours share so that Auto treats them alike.
    pub fn find_neighbours(
        &mut self,
        replicas: &mut Replicas,
        catalog: &Catalog,
        me: Option<ClientId>,
        viewpoint: Option<Vec3>,
    ) {
        self.gather(replicas, catalog, me, viewpoint);
        self.clusters.find(&self.points);
        self.join_riders_and_groups();
        for (index, replica) in (0..).zip(replicas.values_mut()) {
            let (cluster, range_m) = (self.clusters.of(index), self.members[index as usize].range_m);
            replica.ties.cluster = Some(cluster);
            let first = &mut self.members[cluster as usize];
            first.cluster_range_m = first.cluster_range_m.min(range_m);
            first.cluster_shows_present |= replica.track.view_in_effect() == View::Present;
        }
        for ((member, point), replica) in self.members.iter().zip(&self.points).zip(replicas.values_mut()) {
            let first = replica.ties.cluster.map_or(member, |cluster| &self.members[cluster as usize]);
            let range_m = first.cluster_range_m.max(member.range_m - MAX_BORROWED_REACHES * point.reach_m);
            // A neighbour that only hysteresis keeps in the present takes this one with it.
            let is_left_out = first.cluster_shows_present && replica.track.view_in_effect() != View::Present;
            replica.track.set_range_m(if is_left_out { range_m / HYSTERESIS } else { range_m });
        }
    }

    /// Every track has planned this frame.
    pub fn form_parties(&mut self, replicas: &mut Replicas, time_offset_s: f64) {
        let mut needs = std::mem::take(&mut self.needs);
        needs.clear();
        for ((member, index), replica) in self.members.iter_mut().zip(0..).zip(replicas.values()) {
            let (track, cluster) = (&replica.track, replica.ties.cluster.unwrap_or(index));
            member.playhead = track.playhead().map(|playhead| playhead.offset_by(-track.own_offset_s()));
            needs.push(Need {
                cluster,
                view: track.view_in_effect(),
                delay_s: track.wanted_delay_s(),
                index,
            });
        }
        for group in self.grouped.chunk_by(|one, other| one.0 == other.0) {
            let of = |&(_, index): &(u32, u32)| needs[index as usize];
            let slowest = group.iter().map(of).max_by(|one, other| one.delay_s.total_cmp(&other.delay_s));
            for (&(_, index), slowest) in group.iter().zip(slowest.iter().cycle()) {
                needs[index as usize] = Need { index, ..*slowest };
            }
        }
        needs.sort_unstable_by_key(|need| (need.cluster, need.view as u8));

        self.parties.clear();
        for alike in needs.chunk_by_mut(|one, other| (one.cluster, one.view) == (other.cluster, other.view)) {
            self.divide(alike, time_offset_s);
        }
        self.needs = needs;
        for (member, replica) in self.members.iter().zip(replicas.values_mut()) {
            replica.ties.party = member.party.map(|party| (party, replica.track.view_in_effect()));
        }
    }

    /// Moves every party on by this frame.
    pub fn advance(&mut self) {
        for Party { playhead, target_delay_s, speed_mps } in &mut self.parties {
            playhead.ease_to(*target_delay_s, self.frame_s, || *speed_mps);
        }
    }

    #[inline]
    pub fn lead_of(&mut self, replica: &Replica) -> Lead {
        let Some((party, view)) = replica.ties.party else { return Lead::Own };
        if view != replica.track.view_in_effect() {
            self.has_changed = true;
            return Lead::Own;
        }
        Lead::With(self.parties[party as usize].playhead.offset_by(replica.track.own_offset_s()))
    }

    fn gather(
        &mut self,
        replicas: &Replicas,
        catalog: &Catalog,
        me: Option<ClientId>,
        viewpoint: Option<Vec3>,
    ) {
        self.members.clear();
        self.points.clear();
        self.grouped.clear();
        self.viewpoints.clear();
        self.viewpoints.extend(viewpoint);
        for ((&id, replica), index) in replicas.iter().zip(0..) {
            // Positions are compared at one instant, or a change of view would move an entity out of range.
            let known = replica.shown.or_else(|| replica::estimate(replicas, id, self.now));
            let (position, velocity) = known.map_or_else(Default::default, |known| {
                (known.position + known.velocity * self.now.secs_since(known.time), known.velocity)
            });
            let is_controlled = replica.authority.client() == me;
            let is_remote = known.is_some() && !is_controlled && !replica.track.is_authored();
            if is_controlled && known.is_some() && viewpoint.is_none() {
                self.viewpoints.push(position);
            }
            self.grouped.extend(replica.ties.group.filter(|_| is_remote).map(|group| (group, index)));
            let settings = &catalog.format(replica.kind).kind.view_settings;
            let reach_m = if is_remote { settings.neighbour_range_m } else { 0.0 };
            self.points.push(Point { position, reach_m, last_cluster: replica.ties.cluster });
            self.members.push(Member {
                id,
                base: replica.base,
                is_remote,
                range_m: f64::INFINITY,
                longest_wait_s: settings.neighbour_wait.as_secs_f64(),
                speed_mps: velocity.length(),
                playhead: None,
                party: replica.ties.party.map(|(party, _)| party),
                cluster_range_m: f64::INFINITY,
                cluster_shows_present: false,
            });
        }
        for (member, point) in self.members.iter_mut().zip(&self.points) {
            let ranges_m = self.viewpoints.iter().map(|viewpoint| viewpoint.distance(point.position));
            member.range_m = ranges_m.fold(f64::INFINITY, f64::min);
        }
    }

    fn join_riders_and_groups(&mut self) {
        for (member, index) in self.members.iter().zip(0..).filter(|(member, _)| member.is_remote) {
            let base =
                member.base.and_then(|base| self.members.binary_search_by_key(&base, |other| other.id).ok());
            if let Some(base) = base.filter(|base| self.members[*base].is_remote) {
                self.clusters.join(index, base as u32);
            }
        }
        self.grouped.sort_unstable();
        for group in self.grouped.chunk_by(|one, other| one.0 == other.0) {
            let ranges_m = group.iter().map(|(_, index)| self.members[*index as usize].range_m);
            let range_m = ranges_m.fold(f64::INFINITY, f64::min);
            for &(_, index) in group {
                self.members[index as usize].range_m = range_m;
                self.clusters.join(index, group[0].1);
            }
        }
    }

    /// Makes parties of one cluster's members that have one view. A bad link delays only those nearly as bad.
    fn divide(&mut self, mut needs: &mut [Need], time_offset_s: f64) {
        needs.sort_unstable_by(|one, other| one.delay_s.total_cmp(&other.delay_s));
        while let Some(&quickest) = needs.first() {
            let first = &self.members[quickest.index as usize];
            let is_waited_for = |two: &[Need]| {
                let were_together =
                    first.party.is_some() && first.party == self.members[two[1].index as usize].party;
                let longest_s = first.longest_wait_s * if were_together { HYSTERESIS } else { 1.0 };
                two[1].delay_s - quickest.delay_s <= longest_s || two[1].delay_s == two[0].delay_s
            };
            let (party, rest) =
                needs.split_at_mut(1 + needs.windows(2).take_while(|two| is_waited_for(two)).count());
            let number = (party.len() > 1).then_some(self.parties.len() as u32);
            if number.is_some() {
                self.parties.push(self.party_of(party, party[party.len() - 1].delay_s - time_offset_s));
            }
            party.iter().for_each(|need| self.members[need.index as usize].party = number);
            needs = rest;
        }
    }

    /// It starts from the instant that most of its members are at, by a Boyer-Moore vote, so that the fewest move.
    fn party_of(&self, needs: &[Need], target_delay_s: f64) -> Party {
        let (mut playhead, mut votes, mut is_divided, mut speed_mps) =
            (Playhead::at(target_delay_s), 0, false, 0f64);
        for member in needs.iter().map(|need| &self.members[need.index as usize]) {
            speed_mps = speed_mps.max(member.speed_mps);
            match member.playhead {
                Some(own) if votes == 0 => (playhead, votes) = (own, 1),
                Some(own) if own.is_with(playhead) => votes += 1,
                Some(_) => (votes, is_divided) = (votes - 1, true),
                None => {}
            }
        }
        if is_divided {
            playhead.hurry();
        }
        Party { playhead, target_delay_s, speed_mps }
    }
}
