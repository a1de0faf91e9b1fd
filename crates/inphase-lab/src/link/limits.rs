//! Which links can exist. A channel would play any other as a better link, and a test would pass for no reason.

use super::{Link, OneWay};
use crate::Error;

impl Link {
    /// Refuses a number that is not finite or is negative, a percentage over 100 and a rate of zero.
    pub fn validate(&self) -> Result<(), Error> {
        self.up.validate("up")?;
        self.down.validate("down")
    }
}

impl OneWay {
    fn validate(&self, direction: &str) -> Result<(), Error> {
        let amount = (0.0..=f64::MAX, "finite and not negative");
        let percentage = (0.0..=100.0, "from 0 to 100");
        let rate = (f64::MIN_POSITIVE..=f64::MAX, "finite and above zero");
        let finite = (f64::MIN..=f64::MAX, "finite");
        let settings = [
            ("delay_ms", Some(self.delay_ms), &amount),
            ("jitter_ms", Some(self.jitter_ms), &amount),
            ("loss_percent", Some(self.loss_percent), &percentage),
            ("burst_percent", Some(self.burst_percent), &percentage),
            ("burst_packets", Some(self.burst_packets), &amount),
            ("reorder_percent", Some(self.reorder_percent), &percentage),
            ("reorder_ms", Some(self.reorder_ms), &amount),
            ("duplicate_percent", Some(self.duplicate_percent), &percentage),
            ("bottleneck_kbit_per_s", self.bottleneck_kbit_per_s, &rate),
            ("buffer_ms", Some(self.buffer_ms), &amount),
            ("policer_kbit_per_s", self.policer_kbit_per_s, &rate),
            ("policer_burst_ms", Some(self.policer_burst_ms), &amount),
            ("skipping_s", self.recorded.as_ref().map(|recorded| recorded.offset_s), &finite),
        ];
        for (name, value, (range, requirement)) in settings {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                return Err(Error::Run(format!(
                    "the link's {direction}.{name} must be {requirement}, not {value}"
                )));
            }
        }
        Ok(())
    }
}
