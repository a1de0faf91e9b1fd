//! Entities whose states are relative to a base. Each is sampled at its base's instant and drawn on the base as
//! that is drawn, so it keeps its place however the base's own view is eased or smoothed.

use crate::client::replica::{Life, Sample};
use crate::client::replicas::Replicas;
use crate::ids::EntityId;
use crate::limits::MAX_BASE_DEPTH;
use crate::view::Lead;

/// Both lists are ordered by the number of bases under each rider, so that a base comes before its riders.
#[derive(Debug, Default)]
pub(super) struct Riders {
    unsampled: Vec<(usize, EntityId)>,
    /// Kept until the next frame, to be drawn again when the game publishes a base.
    drawn: Vec<(usize, Sample)>,
}

impl Riders {
    pub fn add(&mut self, id: EntityId) {
        self.unsampled.push((0, id));
    }

    /// Adds a sample for each rider added. Every entity with no base has been sampled.
    pub fn sample(&mut self, replicas: &mut Replicas, agreed: Option<Lead>, samples: &mut Vec<Sample>) {
        for (bases, id) in &mut self.unsampled {
            *bases = bases_under(replicas, *id);
        }
        self.unsampled.sort_unstable();
        for (_, id) in self.unsampled.drain(..) {
            let base = replicas.get(&id).and_then(|rider| rider.base);
            let leader = base.and_then(|base| replicas.get(&base)?.track.playhead());
            let Some(rider) = replicas.get_mut(&id) else { continue };
            let lead = agreed.or(leader.map(Lead::With)).unwrap_or(Lead::Own);
            samples.extend(rider.track.show(lead).map(|shown| (id, base, shown)));
            let has_caught_up =
                rider.track.playhead().zip(leader).is_some_and(|(own, base)| own.is_with(base));
            rider.is_boarding &= !has_caught_up && !rider.track.is_authored();
        }
    }

    /// Draws the samples that have a base. All the others have been drawn.
    pub fn draw(&mut self, samples: &[Sample], replicas: &mut Replicas, lives: &mut Vec<(EntityId, Life)>) {
        self.drawn.clear();
        for sample in samples {
            self.keep(sample, replicas);
        }
        self.draw_kept(replicas, lives);
    }

    /// One entity has a new pose in a frame that is already drawn.
    pub fn redraw(&mut self, sample: Sample, replicas: &mut Replicas, lives: &mut Vec<(EntityId, Life)>) {
        self.drawn.retain(|(_, (id, ..))| *id != sample.0);
        if self.drawn.iter().any(|(_, (_, base, _))| *base == Some(sample.0)) {
            self.keep(&sample, replicas);
            self.draw_kept(replicas, lives);
        } else if sample.1.is_some() {
            self.keep(&sample, replicas);
            lives.extend(draw_on_base(&sample, replicas));
        }
    }

    fn keep(&mut self, sample: &Sample, replicas: &Replicas) {
        if let Some(base) = sample.1 {
            self.drawn.push((bases_under(replicas, base), *sample));
        }
    }

    fn draw_kept(&mut self, replicas: &mut Replicas, lives: &mut Vec<(EntityId, Life)>) {
        self.drawn.sort_unstable_by_key(|(bases, (id, ..))| (*bases, *id));
        lives.extend(self.drawn.iter().filter_map(|(_, sample)| draw_on_base(sample, replicas)));
    }
}

/// A rider whose base is not in sight stays where it was last drawn.
fn draw_on_base(&(id, base, shown): &Sample, replicas: &mut Replicas) -> Option<(EntityId, Life)> {
    let frame = replicas.drawn_frame(replicas.get(&id)?, base);
    let rider = replicas.get_mut(&id)?;
    let life = match frame {
        Some(frame) => rider.draw(shown.with_body(shown.body().carried_by(frame))),
        None => rider.has_died_by(shown.time).then_some(Life::Ended),
    };
    life.map(|life| (id, life))
}

fn bases_under(replicas: &Replicas, id: EntityId) -> usize {
    let base_of = |id: &EntityId| replicas.get(id)?.base;
    std::iter::successors(base_of(&id), base_of).take(MAX_BASE_DEPTH).count()
}
