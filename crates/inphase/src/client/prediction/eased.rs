//! A span of time that changes gently. Its rate of change adds to the speed of everything shown, so that rate is
//! bounded and never steps.

/// The most that the span grows, and shrinks, in a second. Too little lead costs corrections, so growing is faster.
const MAX_RATES: (f64, f64) = (0.1, 0.05);
/// The most that the rate changes in a second. At 60 m/s and 60 fps, that alters a frame's step by 1.7 cm.
const MAX_ACCELERATION: f64 = 1.0;
/// The rate for each second still to go. Braking from the top rate then keeps within the acceleration.
const GAIN: f64 = 8.0;

pub(super) struct Eased {
    pub seconds: f64,
    pub rate: f64,
}

impl Eased {
    pub fn at(seconds: f64) -> Self {
        Self { seconds, rate: 0.0 }
    }

    pub fn approach(&mut self, target_s: f64, frame_s: f64) {
        let gain = GAIN.min(1.0 / frame_s);
        let wanted = (gain * (target_s - self.seconds)).clamp(-MAX_RATES.1, MAX_RATES.0);
        let most = MAX_ACCELERATION * frame_s;
        self.rate += (wanted - self.rate).clamp(-most, most);
        self.seconds += self.rate * frame_s;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_arrives_without_overshoot_at_any_frame_rate(target_s in -0.2..0.2f64, frame_s in 0.002..2.0f64) {
            let mut eased = Eased::at(0.0);
            for _ in 0..(8.0 / frame_s) as u32 {
                eased.approach(target_s, frame_s);
                prop_assert!(eased.seconds.abs() <= target_s.abs() + 1e-9);
            }
            prop_assert!((eased.seconds - target_s).abs() < 1e-6);
        }
    }
}
