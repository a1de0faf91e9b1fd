//! Waiting for packets, stamping each as it leaves the socket, and running QUIC's timers.

use std::io;
use std::time::Duration;

use inphase::LocalTime;
use mio::{Events, Poll, Token, Waker};

use super::Shared;
use super::udp::{Batch, Udp};
use crate::now;
use crate::protocol::Endpoint;

/// Timers and the game get their turn after this many batches, even in a flood.
const MAX_BATCHES_PER_TURN: usize = 16;
/// The longest sleep when nothing is due. It only bounds the effect of a lost wake-up.
const MAX_SLEEP: Duration = Duration::from_secs(1);

pub(super) struct Reader {
    poll: Poll,
    readiness: Events,
    batch: Batch,
    /// The socket signals only when it stops being empty, so there must be no sleep until it has been emptied.
    emptied: bool,
}

impl Reader {
    pub fn new(udp: &mut Udp) -> io::Result<(Self, Waker)> {
        let poll = Poll::new()?;
        udp.register(poll.registry(), Token(0))?;
        let waker = Waker::new(poll.registry(), Token(1))?;
        Ok((Self { poll, readiness: Events::with_capacity(2), batch: Batch::new(), emptied: false }, waker))
    }

    /// Takes at least one turn, so that what is in the socket is read even when the deadline has passed.
    pub fn turn_until(
        &mut self,
        shared: &Shared,
        deadline: LocalTime,
        done: impl Fn(&Endpoint) -> bool,
    ) -> io::Result<()> {
        let mut is_done = done(&shared.lock().endpoint);
        loop {
            self.turn(shared, Some(if is_done { LocalTime::ZERO } else { deadline }))?;
            is_done = done(&shared.lock().endpoint);
            if is_done || now() >= deadline {
                return Ok(());
            }
        }
    }

    /// Sleeps until a packet, a timer or `deadline`, and then does what is due.
    pub fn turn(&mut self, shared: &Shared, deadline: Option<LocalTime>) -> io::Result<()> {
        if self.emptied {
            self.sleep(shared, deadline)?;
        }
        for _ in 0..MAX_BATCHES_PER_TURN {
            self.emptied = !shared.udp.receive(&mut self.batch)?;
            if self.emptied {
                break;
            }
            let arrived = now();
            let mut state = shared.lock();
            for (from, to, packet) in self.batch.packets() {
                state.endpoint.handle_packet(arrived, from, to, packet);
            }
        }
        let mut state = shared.lock();
        state.reader_wakes_at = None;
        state.endpoint.handle_timeout(now());
        shared.send_packets(&mut state);
        Ok(())
    }

    fn sleep(&mut self, shared: &Shared, deadline: Option<LocalTime>) -> io::Result<()> {
        let mut state = shared.lock();
        let wake_at =
            [deadline, state.endpoint.poll_timeout()].into_iter().flatten().fold(now() + MAX_SLEEP, Ord::min);
        state.reader_wakes_at = Some(wake_at);
        drop(state);
        match self.poll.poll(&mut self.readiness, Some(wake_at.duration_since(now()))) {
            Err(problem) if problem.kind() == io::ErrorKind::Interrupted => Ok(()),
            outcome => outcome,
        }
    }
}
