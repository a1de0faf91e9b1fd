//! One entity's states in, its pose for each frame out.

use std::time::Duration;

use super::path::{Path, Point};
use super::playhead::Playhead;
use super::report::{Shown, TrackStats};
use super::settings::{View, ViewSettings, check_time_offset};
use super::signals::SignalPlayer;
use super::smoother::Smoother;
use super::timing::{Lead, Timing};
use crate::motion::{Body, InvalidMotion, Motion, RateEstimator, Signal, Snapshot};
use crate::time::SharedTime;

/// If all that arrives for this long is older than the newest state, the sender's clock has been set back.
const REWOUND_AFTER_S: f64 = 0.5;
/// The predictor learns from states this far behind the instant shown.
const KEPT_FOR_TRAINING_S: f64 = 1.5;
/// With the next state, these give a signal's last two rates, however slow the sender.
const KEPT_STATES: usize = 2;
/// Assumed of a lone track's sender until it has been measured.
const DEFAULT_SEND_INTERVAL: Duration = Duration::from_millis(50);

/// The timestamped states of one remote entity, and the view of them.
///
/// A [`Client`](crate::Client) keeps one for each entity. A track also works alone, with any netcode:
///
/// ```
/// use inphase::{Motion, SharedTime, Track, View};
///
/// let mut track = Track::new(View::Buffered);
/// for frame in 0..120 {
///     let now = SharedTime::from_secs_f64(f64::from(frame) / 60.0);
///     if frame % 3 == 0 {
///         let sent = now.plus_secs(-0.08);
///         track.push(sent, Motion::at([10.0 * sent.as_secs_f64(), 0.0, 0.0]), now)?;
///     }
///     if let Some(shown) = track.sample(now) {
///         println!("draw at {:?}", shown.position);
///     }
/// }
/// # Ok::<(), inphase::InvalidMotion>(())
/// ```
///
/// [`View::Buffered`] and [`View::Spectator`] work whatever the offset between the sender's clock, which stamps the
/// states, and the viewer's, which gives `arrived` and `now`. [`View::Present`] needs the two to agree.
#[derive(Clone, Debug)]
pub struct Track {
    path: Path,
    timing: Timing,
    smoother: Smoother,
    /// The unsmoothed path at the last instant shown, as it was known then.
    last: Option<Point>,
    /// Something has arrived that may have changed the path at that instant.
    revised: bool,
    /// This peer has begun to author the states, and its first may not lie on the path that was being shown.
    is_taking_over: bool,
    /// Boxed, as an ordinary frame does not read them.
    settings: Box<ViewSettings>,
    signals: SignalPlayer,
    send_interval_s: f64,
    kept_behind_s: f64,
    /// When states began to arrive that were all older than the newest.
    only_old_states_since: Option<SharedTime>,
    /// Fills in rates for a lone track. A session's states come with theirs.
    rates: Option<Box<RateEstimator>>,
}

/// Why a [`Track`] refused settings or a state.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TrackError {
    /// A setting is out of range.
    #[error("{0}")]
    Settings(String),
    /// The motion is not usable.
    #[error(transparent)]
    Motion(#[from] InvalidMotion),
    /// The values do not match the signals declared.
    #[error("{0}")]
    Signals(String),
}

impl Track {
    /// An empty track with the default settings and no signals.
    pub fn new(view: View) -> Self {
        Self::for_kind(view, &ViewSettings::default(), &[], DEFAULT_SEND_INTERVAL)
    }

    /// An empty track with these settings, whose states carry a value for each of `signals`.
    pub fn with_settings(
        view: View,
        settings: &ViewSettings,
        signals: &[Signal],
    ) -> Result<Self, TrackError> {
        settings.validate().map_err(TrackError::Settings)?;
        Ok(Self::for_kind(view, settings, signals, DEFAULT_SEND_INTERVAL))
    }

    /// `settings` must be valid.
    pub(crate) fn for_kind(
        view: View,
        settings: &ViewSettings,
        signals: &[Signal],
        send_interval: Duration,
    ) -> Self {
        Self {
            path: Path::default(),
            timing: Timing::new(view, settings),
            smoother: Smoother::default(),
            last: None,
            revised: false,
            is_taking_over: false,
            settings: Box::new(settings.clone()),
            signals: SignalPlayer::new(signals),
            send_interval_s: send_interval.as_secs_f64(),
            kept_behind_s: settings.history.as_secs_f64(),
            only_old_states_since: None,
            rates: None,
        }
    }

    /// The view asked for. [`TrackStats::view`](super::TrackStats::view) is the one in effect.
    pub fn view(&self) -> View {
        self.timing.selector.asked
    }

    /// Changes the view. The instant shown eases to the new one, and never runs backwards.
    pub fn set_view(&mut self, view: View) {
        self.timing.selector.asked = view;
    }

    /// Tells [`View::Auto`] how far the entity is from the viewer. Until then it takes the entity to be far away.
    pub fn set_range_m(&mut self, range_m: f64) {
        self.timing.selector.range_m = range_m;
    }

    /// Shows an instant this much later, on top of the settings' [offset](ViewSettings::time_offset_s). The limit is
    /// 10 s either way, and the change eases in.
    pub fn set_time_offset_s(&mut self, offset_s: f64) -> Result<(), TrackError> {
        check_time_offset(offset_s).map_err(TrackError::Settings)?;
        self.offset_by(offset_s);
        Ok(())
    }

    /// `offset_s` must be valid.
    pub(crate) fn offset_by(&mut self, offset_s: f64) {
        self.timing.offset_s = self.settings.time_offset_s + offset_s;
    }

    /// The offset of this entity and its kind.
    #[inline]
    pub(crate) fn own_offset_s(&self) -> f64 {
        self.timing.offset_s
    }

    /// Whether most frames are predicted, so that states should come with their accelerations.
    #[inline]
    pub(crate) fn lives_on_prediction(&self) -> bool {
        self.timing.lives_on_prediction()
    }

    /// The view in effect: what [`View::Auto`] has chosen, or else the view asked for.
    #[inline]
    pub(crate) fn view_in_effect(&self) -> View {
        self.timing.selector.in_effect()
    }

    /// Adds the state that was true at `time`. States may come late, twice or out of order.
    ///
    /// Any signals keep their values.
    pub fn push(
        &mut self,
        time: SharedTime,
        motion: Motion,
        arrived: SharedTime,
    ) -> Result<(), InvalidMotion> {
        motion.validate()?;
        let signals =
            self.path.history.around(time).0.map_or(self.signals.values(), |held| &held.signals).to_vec();
        self.push_motion(time, &motion, &signals, self.teleports_at(time), arrived);
        Ok(())
    }

    /// As [`push`](Self::push), with a value for each declared signal and the sender's count of teleports.
    ///
    /// Nothing is shown between two states whose counts differ. A count, unlike a flag, survives a lost packet.
    pub fn push_with(
        &mut self,
        time: SharedTime,
        motion: Motion,
        signals: &[f64],
        teleports: u8,
        arrived: SharedTime,
    ) -> Result<(), TrackError> {
        motion.validate()?;
        self.signals.check(signals).map_err(TrackError::Signals)?;
        self.push_motion(time, &motion, signals, teleports, arrived);
        Ok(())
    }

    /// Says that the newest state, carried on at constant velocity and spin, still holds at `valid_through`.
    ///
    /// Call it when a sender withholds states because nothing changed, or its silence will look like a bad link.
    #[inline]
    pub fn confirm(&mut self, valid_through: SharedTime) {
        let known_through = self.path.history.known_through();
        if self.path.history.confirm(valid_through) {
            self.timing.arrivals.note_confirmation();
            self.revised |= self.last.as_ref().map(|last| last.time) > known_through;
        }
    }

    /// Drops the later states, which were only this peer's prediction.
    pub(crate) fn forget_after(&mut self, time: SharedTime) {
        self.path.history.forget_after(time);
        self.revised = true;
    }

    /// `signals` has a value for each declared signal. A state with the time of a held one replaces it.
    pub(crate) fn push_snapshot(&mut self, snapshot: &Snapshot, signals: &[f64], arrived: SharedTime) {
        if self.is_authored() {
            self.path.history.forget_after(snapshot.time);
        }
        let newest_time = self.path.history.newest_time();
        if newest_time.is_none_or(|newest| snapshot.time > newest) {
            self.only_old_states_since = None;
            let confirmed_through =
                self.path.history.known_through().filter(|&known| Some(known) > newest_time);
            let was_confirmed = confirmed_through
                .is_some_and(|known| snapshot.time.secs_since(known) < self.send_interval_s / 2.0);
            self.timing.note_state(snapshot, arrived, was_confirmed);
        } else if Some(snapshot.time) != newest_time && self.sender_has_rewound(arrived) {
            self.path.history.clear();
            self.timing.restart();
        }
        let training_interval_s =
            self.timing.training_interval_s().filter(|_| self.settings.predictor.is_none());
        if let Some(last) = &self.last {
            let kept_s =
                self.kept_behind_s.max(if training_interval_s.is_some() { KEPT_FOR_TRAINING_S } else { 0.0 });
            let history = &self.path.history;
            let before = history.newest_time().filter(|&newest| newest <= snapshot.time);
            let before = before.or_else(|| Some(history.around(snapshot.time).0?.snapshot.time));
            self.revised |= before.is_none_or(|before| last.time >= before);
            self.path.history.forget_before(last.time.min(snapshot.time).plus_secs(-kept_s), KEPT_STATES);
        }
        self.path.history.insert(snapshot, signals, self.send_interval_s);
        if Some(snapshot.time) <= newest_time {
            self.path.forget_forecast();
        }
        if let Some(spacing_s) = training_interval_s {
            self.path.learn(spacing_s, self.signals.declared());
        }
    }

    fn sender_has_rewound(&mut self, arrived: SharedTime) -> bool {
        let since = *self.only_old_states_since.get_or_insert(arrived);
        arrived.secs_since(since).abs() > REWOUND_AFTER_S
    }

    fn teleports_at(&self, time: SharedTime) -> u8 {
        let (before, after) = self.path.history.around(time);
        before.or(after).map_or(0, |held| held.snapshot.teleports)
    }

    fn push_motion(
        &mut self,
        time: SharedTime,
        motion: &Motion,
        signals: &[f64],
        teleports: u8,
        arrived: SharedTime,
    ) {
        let snapshot = match self.path.history.around(time) {
            (Some(held), _) if held.snapshot.time == time => return,
            (Some(before), Some(_)) => {
                RateEstimator::following(before.snapshot).observe(time, motion, teleports)
            }
            (None, Some(_)) => RateEstimator::default().observe(time, motion, teleports),
            (newest, None) => {
                let rates = self.rates.get_or_insert_default();
                if let Some(newest) = newest.filter(|newest| newest.valid_through > newest.snapshot.time) {
                    let time = newest
                        .valid_through
                        .min(time.plus_secs(-self.send_interval_s))
                        .max(newest.snapshot.time);
                    **rates = RateEstimator::following(Snapshot {
                        time,
                        body: newest.carried_on(time),
                        ..newest.snapshot
                    });
                }
                rates.observe(time, motion, teleports)
            }
        };
        self.push_snapshot(&snapshot, signals, arrived);
    }

    /// The pose to draw in the frame at `now`. Call it once a frame, with the instant of the viewer's own state.
    ///
    /// It is `None` until the view reaches the time of the first state.
    pub fn sample(&mut self, now: SharedTime) -> Option<Shown> {
        self.plan_and_show(now, 0.0, Lead::Own)
    }

    pub(crate) fn plan_and_show(
        &mut self,
        now: SharedTime,
        common_offset_s: f64,
        lead: Lead,
    ) -> Option<Shown> {
        self.plan(now, common_offset_s);
        self.show(lead)
    }

    /// The best estimate for any instant, without smoothing: what a simulation, such as a rope, should read.
    ///
    /// Before the states that are [kept](crate::ViewSettings::history), this is the oldest one.
    pub fn estimate(&self, time: SharedTime) -> Option<Shown> {
        self.path.at(time, &self.settings).map(|point| point.shown_as(point.body))
    }

    /// The last instant that needs no prediction.
    pub(crate) fn known_through(&self) -> Option<SharedTime> {
        self.path.history.known_through()
    }

    /// As [`estimate`](Self::estimate), but the path before the oldest state is a straight line back from it.
    pub(crate) fn body_at(&self, time: SharedTime) -> Option<Body> {
        let before_s = self.path.history.oldest()?.snapshot.time.secs_since(time);
        let body = self.estimate(time)?.body();
        Some(if before_s > 0.0 {
            body.after(-before_s.min(self.settings.bridging_limit.as_secs_f64()))
        } else {
            body
        })
    }

    /// The value of a signal at the instant last shown, or `None` if no signal has that name.
    pub fn signal(&self, name: &str) -> Option<f64> {
        self.signals.value(name)
    }

    /// Every signal's value at the instant last shown, in the order declared.
    pub fn signals(&self) -> &[f64] {
        self.signals.values()
    }

    /// Every signal's value in the newest state, or with none, its initial value.
    pub(crate) fn newest_signals(&self) -> &[f64] {
        self.path.history.newest().map_or(self.signals.values(), |newest| &newest.signals)
    }

    /// Statistics as of the last sample.
    pub fn stats(&self) -> TrackStats {
        let mut stats = TrackStats {
            view: self.view_in_effect(),
            jitter_s: self.timing.arrivals.jitter_s,
            received_rate_hz: self.timing.arrivals.rate_hz(),
            offset_m: self.smoother.offset_m(),
            offset_deg: self.smoother.offset_deg(),
            absorbed: self.smoother.absorbed,
            snapped: self.smoother.snapped,
            ..TrackStats::default()
        };
        if let Some(running) = &self.timing.running {
            stats.target_delay_s =
                running.playhead.map_or(running.target_delay_s(), |playhead| playhead.target_s);
            stats.delay_s = running.playhead.map_or(stats.target_delay_s, |playhead| playhead.delay_s);
        }
        if let (Some(last), Some(newest)) = (&self.last, self.path.history.newest()) {
            stats.buffer_depth = self.path.history.count_after(last.time);
            stats.extrapolating = last.time > newest.valid_through;
            stats.stale = last.time > newest.valid_through + self.settings.bridging_limit;
            stats.expected_error_m = last.expected_error_m;
        }
        stats
    }

    /// The first half of [`sample`](Self::sample): decides what delay this entity wants in the frame at `now`.
    /// `common_offset_s` is the time offset that all of a viewer's entities have.
    #[inline(always)]
    pub(crate) fn plan(&mut self, now: SharedTime, common_offset_s: f64) {
        let offset_s = common_offset_s + self.own_offset_s();
        let Some(valid_through) = self.path.history.known_through() else { return };
        if self.timing.begin_frame(now, valid_through, self.send_interval_s, offset_s) {
            self.timing.reconsider(self.path.bridgeable_s(self.settings.bridging_error_m), &self.settings);
        }
    }

    /// The second half: picks the instant and shows it.
    pub(crate) fn show(&mut self, lead: Lead) -> Option<Shown> {
        let time = self.advance(lead)?;
        self.show_plainly(time).or_else(|| self.show_fully(time))
    }

    /// Moves on to this frame's instant. An author's own entity follows no lead.
    #[inline(always)]
    pub(crate) fn advance(&mut self, lead: Lead) -> Option<SharedTime> {
        let lead = if self.is_authored() { Lead::Own } else { lead };
        let (running, last) = (self.timing.running.as_mut()?, &self.last);
        Some(running.advance(lead, || last.as_ref().map_or(0.0, |last| last.body.velocity.length())))
    }

    /// Shows the frame if that takes no more than following a curve, as for most frames of most entities.
    #[inline(always)]
    pub(crate) fn show_plainly(&mut self, time: SharedTime) -> Option<Shown> {
        let teleports = self.last.as_ref().filter(|_| !self.revised && !self.smoother.is_active())?.teleports;
        self.path.history.segment_at(time).filter(|segment| segment.teleports == teleports)?;
        if !self.signals.is_empty() {
            self.signals.show(&self.path.history, time, None);
        }
        let (last, segment) = (self.last.as_mut()?, self.path.history.segment()?);
        let point = Point::on_segment(segment, time);
        *last = point;
        Some(point.shown_as(point.body))
    }

    pub(crate) fn show_fully(&mut self, time: SharedTime) -> Option<Shown> {
        self.show_instant(time, self.timing.running.as_ref()?.frame_s)
    }

    #[inline(never)]
    fn show_instant(&mut self, time: SharedTime, frame_s: f64) -> Option<Shown> {
        if self.last.is_none() && time < self.path.history.oldest()?.snapshot.time {
            return None;
        }
        self.path.prepare_for(time);
        if std::mem::take(&mut self.revised) && (self.is_taking_over || !self.is_authored()) {
            self.absorb_revision();
        }
        let teleports = self.last.as_ref().map(|last| last.teleports);
        self.last = Some(match self.path.history.segment_at(time) {
            Some(segment) => Point::on_segment(segment, time),
            None => self.path.at(time, &self.settings)?,
        });
        let point = self.last.as_ref()?;
        if teleports.is_some_and(|teleports| teleports != point.teleports) {
            self.smoother.clear();
            self.signals.clear_offsets();
        }
        if !self.signals.is_empty() {
            self.signals.show(&self.path.history, time, self.signal_limit_s());
        }
        self.smoother.decay(frame_s);
        Some(point.shown_as(self.smoother.posed(&point.body)))
    }

    /// The delay that its own link and view ask for, before offsets.
    pub(crate) fn wanted_delay_s(&self) -> f64 {
        self.timing.running.as_ref().map_or(0.0, |running| running.wanted_delay_s)
    }

    /// Where this frame's instant is, for others to follow.
    pub(crate) fn playhead(&self) -> Option<Playhead> {
        self.timing.running.as_ref()?.playhead_to_follow()
    }

    #[inline(never)]
    fn absorb_revision(&mut self) {
        let Some(old) = &self.last else { return };
        let same_place = |new: &Point| new.teleports == old.teleports;
        if let Some(new) = self.path.at(old.time, &self.settings).filter(same_place) {
            if !self.is_authored() {
                self.signals.absorb_revision(&self.path.history, self.signal_limit_s());
            }
            let old_body = old.body.at_offset(new.centre_of_gravity - old.centre_of_gravity);
            if old.lost_s > new.lost_s {
                self.smoother.catch_up(old.lost_s - new.lost_s, new.body.velocity.length());
            }
            // The offset decays in real time, while the path is played faster or slower as the delay eases.
            let pace = self.playhead().map_or(1.0, Playhead::pace);
            let seen = |body: Body| Body { velocity: body.velocity * pace, spin: body.spin * pace, ..body };
            if old_body != new.body {
                self.smoother.absorb(&seen(old_body), &seen(new.body), &self.settings);
                if let Some(running) = self.timing.running.as_ref().filter(|_| self.lives_on_prediction()) {
                    self.smoother.pace_for_prediction(running.ages.usual_s, old.ahead_s);
                }
            }
        }
    }

    /// How long signals are carried past the newest state. An author shows exactly what it has published.
    fn signal_limit_s(&self) -> Option<f64> {
        (!self.is_authored()).then_some(self.settings.bridging_limit.as_secs_f64())
    }

    /// In place of [`sample`](Self::sample), shows exactly `time`: for playing a recording, whose states can be
    /// pushed ahead of need. Use one or the other for a track's whole life, and start a new track to go back.
    pub fn sample_at(&mut self, time: SharedTime) -> Option<Shown> {
        self.plan_and_show(time, 0.0, Lead::Instant(time))
    }

    /// This peer begins or ceases to make the states. Beginning again marks another seam.
    ///
    /// An author's track shows exactly what is published. Only the seam with the last authority's path is smoothed,
    /// so that a handover is no more than a change of view.
    pub(crate) fn set_authored(&mut self, is_authored: bool) {
        self.timing.selector.is_authored = is_authored;
        self.is_taking_over = is_authored && self.last.is_some();
        self.signals.clear_offsets();
    }

    #[inline]
    pub(crate) fn is_authored(&self) -> bool {
        self.timing.selector.is_authored
    }

    /// For a track that nobody has seen yet: its next instant is picked afresh, with nothing to ease from.
    pub(crate) fn forget_instant(&mut self) {
        (self.timing.running, self.last, self.is_taking_over) = (None, None, false);
    }

    /// Shows the frame at `now` again, since a state has been published for it.
    pub(crate) fn show_authored(&mut self, now: SharedTime) -> Option<Shown> {
        let Some(time) = self.last.as_ref().map(|last| last.time) else { return self.sample(now) };
        let shown = self.show_instant(time, 0.0);
        self.is_taking_over = false;
        shown
    }

    /// Moves the track into another frame, when its entity boards or leaves a base. Everything held is re-expressed,
    /// so that nothing jumps, and the `first` state in the new frame is made ready.
    ///
    /// `frames_at` gives the old frame and the new in the world, and `drawn` gives them as they were last drawn.
    /// If either frame is unknown there is nothing to be continuous with, and the path starts afresh.
    pub(crate) fn reframe(
        &mut self,
        first: &mut Snapshot,
        frames_at: impl Fn(SharedTime) -> Option<(Body, Body)>,
        drawn: Option<(Body, Body)>,
    ) {
        self.path.forget_fit();
        self.timing.selector.note_new_frame();
        let Some(frames) = frames_at(first.time) else {
            self.path.history.clear();
            self.smoother.clear();
            self.last = None;
            return;
        };
        let convert = |body: Body, (old, new): (Body, Body)| body.carried_by(old).relative_to(new);
        if let Some(before) = self.path.at(first.time, &self.settings) {
            copy_rates(first, before.teleports, convert(before.body, frames));
        }

        // A straight line in one frame is a curve in the other, so no state can stand for long.
        let needed_from = self.last.as_ref().map_or(first.time, |last| last.time.min(first.time));
        self.path.history.expand_confirmations(
            needed_from.plus_secs(-self.send_interval_s),
            first.time,
            self.send_interval_s,
        );
        for snapshot in self.path.history.snapshots_mut() {
            snapshot.body = convert(snapshot.body, frames_at(snapshot.time).unwrap_or(frames));
            (snapshot.acceleration, snapshot.angular_acceleration) = (None, None);
        }
        if let Some(last) = &mut self.last {
            let frames = frames_at(last.time).unwrap_or(frames);
            let shown = convert(self.smoother.moving(&last.body), drawn.unwrap_or(frames));
            last.body = convert(last.body, frames);
            self.smoother.carry_on_from(&shown, &last.body, &self.settings);
            (self.revised, self.is_taking_over) = (true, self.timing.selector.is_authored);
        }
    }
}

/// An author that gives no rates has none for its first pose in a frame, so the path before it supplies them.
fn copy_rates(first: &mut Snapshot, teleports: u8, before: Body) {
    if first.teleports != teleports {
        return;
    }
    if first.velocity_is_derived {
        first.body.velocity = before.velocity;
    }
    if first.spin_is_derived {
        first.body.spin = before.spin;
    }
}
