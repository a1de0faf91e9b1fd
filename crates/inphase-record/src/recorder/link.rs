//! Puts the news of one connection's datagrams together into one row for each.

use std::collections::{BTreeMap, VecDeque};

use inphase::SharedTime;

use super::batch::Datagram;
use crate::format::Packet;

/// A datagram that is overtaken by more than this counts as lost.
const REORDERING_S: f64 = 0.5;
/// Far more than are ever in flight. Past it the oldest is forgotten, or no longer waited for.
const MAX_WAITING: usize = 4096;
/// A sender gives up on a datagram within two seconds, which is fewer than this.
const MAX_RECENT: usize = 256;
/// A longer run of losses is written as this many, spread over the same time, whatever numbers a peer sends.
const MAX_LOST_RUN: u64 = 256;

#[derive(Default)]
pub(super) struct Link {
    unsettled: VecDeque<(u64, Packet)>,
    /// By number, with the time of arrival.
    arrived: BTreeMap<u64, (Packet, SharedTime)>,
    /// The number and the sending time of the last row of `inbound`.
    last_inbound: Option<(u64, SharedTime)>,
    /// The numbers of the last datagrams to arrive.
    recent: VecDeque<u64>,
    /// Finished rows, in the order sent.
    pub outbound: Vec<Packet>,
    pub inbound: Vec<Packet>,
}

impl Link {
    pub fn note(&mut self, datagram: Datagram) {
        match datagram {
            Datagram::Sent { number, bytes, sent } => {
                if self.unsettled.len() == MAX_WAITING {
                    self.unsettled.pop_front();
                }
                self.unsettled.push_back((number, Packet { sent, bytes: bytes as u64, ..Packet::default() }));
            }
            Datagram::Answered { number, arrived } => {
                if let Ok(index) = self.unsettled.binary_search_by_key(&number, |(number, _)| *number) {
                    let packet = &mut self.unsettled[index].1;
                    packet.transit_us = Some(transit_us(packet.sent, arrived));
                }
            }
            Datagram::Settled { number, lost } => {
                while let Some((oldest, packet)) =
                    self.unsettled.pop_front_if(|(oldest, _)| *oldest <= number)
                {
                    self.outbound.extend((oldest == number).then_some(Packet { lost, ..packet }));
                }
            }
            Datagram::Received { number, bytes, sent, arrived } => {
                if self.recent.len() == MAX_RECENT {
                    self.recent.pop_front();
                }
                self.recent.push_back(number);
                if self.last_inbound.is_none_or(|(last, _)| number > last) {
                    let transit_us = Some(transit_us(sent, arrived));
                    let packet = Packet { sent, bytes: bytes as u64, transit_us, lost: false };
                    self.arrived.insert(number, (packet, arrived));
                }
                self.release(|link, first| {
                    link.arrived.len() > MAX_WAITING || arrived.secs_since(first).abs() > REORDERING_S
                });
            }
        }
    }

    pub fn has_received(&self, number: u64) -> bool {
        self.recent.contains(&number)
    }

    /// Stops waiting for datagrams that were overtaken.
    pub fn close(&mut self) {
        self.release(|_, _| true);
    }

    /// `has_waited` is given the arrival time of the first datagram after a gap.
    fn release(&mut self, has_waited: impl Fn(&Self, SharedTime) -> bool) {
        while let Some((&number, &(packet, arrived))) = self.arrived.first_key_value() {
            if let Some((last_number, last_sent)) = self.last_inbound.filter(|(last, _)| number - last > 1) {
                if !has_waited(self, arrived) {
                    return;
                }
                let lost = (number - last_number - 1).min(MAX_LOST_RUN);
                let spacing_s = packet.sent.secs_since(last_sent) / (lost + 1) as f64;
                let times = (1..=lost).map(|index| last_sent.plus_secs(spacing_s * index as f64));
                self.inbound.extend(times.map(|sent| Packet { sent, lost: true, ..Packet::default() }));
            }
            self.arrived.pop_first();
            self.inbound.push(packet);
            self.last_inbound = Some((number, packet.sent));
        }
    }
}

fn transit_us(sent: SharedTime, arrived: SharedTime) -> u32 {
    u32::try_from(arrived.duration_since(sent).as_micros()).unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn at_ms(milliseconds: u64) -> SharedTime {
        SharedTime::from_micros(milliseconds as i64 * 1000)
    }

    #[test]
    fn a_sender_keeps_the_transit_that_it_was_told_and_each_fate() {
        let mut link = Link::default();
        (0..3).for_each(|number| link.note(Datagram::Sent { number, bytes: 9, sent: at_ms(10 * number) }));
        link.note(Datagram::Answered { number: 2, arrived: at_ms(50) });
        (0..3).for_each(|number| link.note(Datagram::Settled { number, lost: number == 1 }));
        let rows: Vec<_> = link.outbound.iter().map(|packet| (packet.transit_us, packet.lost)).collect();
        assert_eq!(rows, [(None, false), (None, true), (Some(30_000), false)]);
    }

    #[test]
    fn a_leap_in_numbers_costs_few_rows() {
        let mut link = Link::default();
        for number in [0, u64::MAX] {
            link.note(Datagram::Received { number, bytes: 9, sent: at_ms(0), arrived: at_ms(0) });
        }
        link.close();
        assert_eq!(link.inbound.len() as u64, MAX_LOST_RUN + 2);
    }

    proptest! {
        #[test]
        fn a_receiver_tells_reordering_from_loss(delays_ms in vec(prop::option::of(0..400u64), 0..200)) {
            let delays_ms: Vec<_> = [Some(0)].into_iter().chain(delays_ms).chain([Some(0)]).collect();
            let mut arrivals: Vec<_> =
                (0..).zip(&delays_ms).filter_map(|(number, delay)| Some((10 * number + (*delay)?, number))).collect();
            arrivals.sort_unstable();
            let mut link = Link::default();
            for (arrived_ms, number) in arrivals {
                link.note(Datagram::Received { number, bytes: 9, sent: at_ms(10 * number), arrived: at_ms(arrived_ms) });
            }
            link.close();
            prop_assert_eq!(link.inbound.len(), delays_ms.len());
            for ((number, delay_ms), packet) in (0..).zip(delays_ms).zip(link.inbound) {
                prop_assert_eq!((packet.sent, packet.lost), (at_ms(10 * number), delay_ms.is_none()));
                prop_assert_eq!(packet.transit_us, delay_ms.map(|ms| ms as u32 * 1000));
            }
        }
    }
}
