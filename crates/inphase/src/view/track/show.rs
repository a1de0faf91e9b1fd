//! Reading poses, signals and statistics from a track.

use super::Track;
use crate::motion::{Body, SignalRange};
use crate::time::SharedTime;
use crate::view::path::Point;
use crate::view::{Lead, Playhead, Shown, TrackStats};

impl Track {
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
        self.signals.iter().position(|signal| signal.name == name).map(|index| self.shown_signals[index])
    }

    /// Every signal's value at the instant last shown, in the order declared.
    pub fn signals(&self) -> &[f64] {
        &self.shown_signals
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
            self.blend_signals(time);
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
    pub(super) fn show_instant(&mut self, time: SharedTime, frame_s: f64) -> Option<Shown> {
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
        if !self.signals.is_empty() {
            self.blend_signals(time);
        }
        let point = self.last.as_ref()?;
        if teleports.is_some_and(|teleports| teleports != point.teleports) {
            self.smoother.clear();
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
        self.timing.running.as_ref()?.playhead
    }

    #[inline(never)]
    fn absorb_revision(&mut self) {
        let Some(old) = &self.last else { return };
        let same_place = |new: &Point| new.teleports == old.teleports;
        if let Some(new) = self.path.at(old.time, &self.settings).filter(same_place) {
            let old_body = old.body.at_offset(new.centre_of_gravity - old.centre_of_gravity);
            if old.lost_s > new.lost_s {
                self.smoother.catch_up(old.lost_s - new.lost_s, new.body.velocity.length());
            }
            // The offset decays in real time, while the path is played faster or slower as the delay eases.
            let pace = self.playhead().map_or(1.0, Playhead::pace);
            let seen = |body: Body| Body { velocity: body.velocity * pace, spin: body.spin * pace, ..body };
            if old_body != new.body {
                self.smoother.absorb(&seen(old_body), &seen(new.body), &self.settings);
                if self.lives_on_prediction() {
                    self.smoother.speed_up_for(self.path.usual_error_m());
                }
            }
        }
    }

    fn blend_signals(&mut self, time: SharedTime) {
        let (from, to, fraction) = match self.path.history.around(time) {
            (Some(from), Some(to)) => (from, to, from.fraction_towards(to, time)),
            (Some(only), None) | (None, Some(only)) => (only, only, 0.0),
            (None, None) => return,
        };
        let run_on_s = time.secs_since(from.snapshot.time).max(0.0) * from.snapshot.time_scale;
        let ends = from.signals.iter().zip(&to.signals);
        for ((shown, signal), (from, to)) in self.shown_signals.iter_mut().zip(&self.signals).zip(ends) {
            *shown = match signal.range {
                SignalRange::Timer => from + run_on_s,
                range => range.blend(*from, *to, fraction),
            };
        }
    }
}
