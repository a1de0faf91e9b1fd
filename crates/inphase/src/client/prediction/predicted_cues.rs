//! The cues that this client has played for one entity that it steps, so that each plays exactly once.
//!
//! A replay or the server may raise a cue again, perhaps shifted in time. Either is matched to the nearest
//! like cue already played. Only the server cancels, by saying that it has passed the cue without raising it.

use crate::model::{Cue, CueRecord, History, ModelEvent, Moment};

/// Far more than an entity raises in a round trip. Further cues wait for the server's word.
const MAX_PLAYED: usize = 256;

struct Played {
    cue: Cue,
    bytes: Vec<u8>,
    moment: Moment,
    is_confirmed: bool,
    /// Whether the prediction as it now stands has raised it.
    is_raised: bool,
}

pub(crate) struct PredictedCues {
    played: Vec<Played>,
    /// Like cues this many moments apart, or fewer, are one cue that has shifted.
    window: i64,
}

impl PredictedCues {
    pub fn new(window: i64) -> Self {
        Self { played: Vec::new(), window }
    }

    /// The history is about to be run again from its cursor.
    pub fn begin_replay(&mut self, history: &History) {
        for played in &mut self.played {
            played.is_raised &= played.is_confirmed && played.moment <= history.current();
        }
    }

    fn nearest(
        &mut self,
        cue: &CueRecord,
        history: &History,
        is_free: impl Fn(&Played) -> bool,
    ) -> Option<&mut Played> {
        let (moment, window) = (cue.moment?, self.window);
        let distance = |played: &Played| (played.moment - moment).abs();
        let near = self.played.iter_mut().filter(|played| is_free(played) && distance(played) <= window);
        near.filter(|played| history.entries.is_same_cue(&played.bytes, &cue.bytes))
            .min_by_key(|played| distance(played))
    }

    fn record(&mut self, cue: CueRecord, prediction: Option<u64>) -> Cue {
        let (moment, bytes) = (cue.moment.unwrap_or_default(), cue.bytes.clone());
        let mut cue = Cue::from(cue);
        cue.prediction = prediction;
        if self.played.len() < MAX_PLAYED {
            let is_raised = prediction.is_some();
            self.played.push(Played { cue: cue.clone(), bytes, moment, is_confirmed: !is_raised, is_raised });
        }
        cue
    }

    /// A step here raised `cue`. If it is new, it is played under the next `serial`.
    pub fn predict(&mut self, cue: CueRecord, history: &History, serial: &mut u64) -> Option<ModelEvent> {
        let is_free = |played: &Played| {
            !(played.is_raised || played.is_confirmed && played.moment <= history.settled())
        };
        if let Some(played) = self.nearest(&cue, history, is_free) {
            (played.is_raised, played.moment) = (true, cue.moment?);
            return None;
        }
        *serial += 1;
        (self.played.len() < MAX_PLAYED).then(|| ModelEvent::Cue(self.record(cue, Some(*serial))))
    }

    /// The server raised `cue`.
    pub fn confirm(&mut self, cue: CueRecord, history: &History) -> ModelEvent {
        match self.nearest(&cue, history, |played| !played.is_confirmed) {
            Some(played) => {
                played.is_confirmed = true;
                ModelEvent::CueConfirmed(played.cue.clone())
            }
            None => ModelEvent::Cue(self.record(cue, None)),
        }
    }

    /// Whether a server that has reached `moment` can no longer confirm some cue.
    pub fn has_overdue(&self, moment: Moment) -> bool {
        self.played.iter().any(|played| !played.is_confirmed && played.moment + self.window < moment)
    }

    /// The server has sent every cue up to `moment`.
    pub fn cancel_overdue(&mut self, moment: Moment) -> impl Iterator<Item = ModelEvent> {
        let window = self.window;
        let overdue =
            self.played.extract_if(.., move |played| !played.is_confirmed && played.moment + window < moment);
        overdue.map(|played| ModelEvent::CueCancelled(played.cue))
    }

    pub fn forget_before(&mut self, moment: Moment) {
        self.played.retain(|played| !played.is_confirmed || played.moment >= moment);
    }
}
