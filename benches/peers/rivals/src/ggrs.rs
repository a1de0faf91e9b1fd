//! ggrs in its sync test, which rolls back on every frame and has no network to pay for. It is given no checksums.

use anyhow::{Context, Result};
use ggrs::{Config, GgrsRequest, PredictRepeatLast, SessionBuilder, SyncTestSession};
use workload::{Puck, REPLAY_FRAMES, Replayer, Stick};

struct Types;

impl Config for Types {
    type Input = Stick;
    type InputPredictor = PredictRepeatLast;
    type State = Puck;
    type Address = ();
}

pub struct Ggrs {
    session: SyncTestSession<Types>,
    puck: Puck,
}

impl Ggrs {
    pub fn new(depth: usize) -> Result<Self> {
        let builder = SessionBuilder::new().with_num_players(1)?.with_max_prediction_window(depth + 1);
        Ok(Self {
            session: builder.with_check_distance(depth).start_synctest_session()?,
            puck: Puck::default(),
        })
    }
}

impl Replayer for Ggrs {
    fn play(&mut self) -> Result<u64> {
        let mut steps = 0;
        for frame in 0..REPLAY_FRAMES {
            self.session.add_local_input(0, Stick::at(frame))?;
            for request in self.session.advance_frame()? {
                match request {
                    GgrsRequest::SaveGameState { cell, frame } => cell.save(frame, Some(self.puck), None),
                    GgrsRequest::LoadGameState { cell, .. } => self.puck = cell.load().context("no state")?,
                    GgrsRequest::AdvanceFrame { inputs } => {
                        self.puck.step(inputs[0].0);
                        steps += 1;
                    }
                }
            }
        }
        Ok(steps - REPLAY_FRAMES as u64)
    }
}
