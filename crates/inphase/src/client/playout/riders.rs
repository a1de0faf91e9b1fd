//! Entities whose states are relative to a base. Each is sampled in its own view and drawn on the base as that is
//! drawn, so it keeps its place whatever instant the base is shown at, and is predicted only if it suits that.

use crate::client::replica::{Life, Sample};
use crate::client::replicas::Replicas;
use crate::ids::EntityId;
use crate::limits::MAX_BASE_DEPTH;

#[derive(Debug, Default)]
pub(super) struct Riders {
    /// Ordered by the number of bases under each, so that a base comes before its riders. They are kept until the next
    /// frame, to be drawn again when the game publishes a base.
    drawn: Vec<(usize, Sample)>,
}

impl Riders {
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
    let frame = replicas.drawn_frame(base);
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
