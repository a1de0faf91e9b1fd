//! A plot of bounded size: samples that fall in one bucket of time are merged, keeping the worst.

/// A row of a plot, whose first cell is its time.
pub(super) type Cells = Vec<Option<f64>>;

pub(super) trait Sample {
    fn merge(&mut self, other: Self);
}

impl Sample for f64 {
    fn merge(&mut self, other: Self) {
        *self = self.max(other);
    }
}

#[derive(Debug)]
pub(super) struct Series<S> {
    buckets_per_s: f64,
    /// Each with its number, and the time of its first sample.
    buckets: Vec<(i64, f64, S)>,
}

impl<S: Sample> Series<S> {
    pub fn new(width_s: f64) -> Self {
        Self { buckets_per_s: 1.0 / width_s, buckets: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, time_s: f64, sample: S) {
        let number = (time_s * self.buckets_per_s) as i64;
        let place = match self.buckets.last() {
            Some(last) if last.0 == number => Ok(self.buckets.len() - 1),
            _ => self.buckets.binary_search_by_key(&number, |bucket| bucket.0),
        };
        match place {
            Ok(index) => self.buckets[index].2.merge(sample),
            Err(index) => self.buckets.insert(index, (number, time_s, sample)),
        }
    }

    pub fn samples(&self) -> impl Iterator<Item = &S> {
        self.buckets.iter().map(|bucket| &bucket.2)
    }

    /// A row for each bucket, without the digits that would only lengthen the page.
    pub fn rows<const N: usize>(&self, cells: impl Fn(&S) -> [Option<f64>; N]) -> Vec<Cells> {
        let row = |(_, time_s, sample): &(i64, f64, S)| {
            [Some(*time_s)].into_iter().chain(cells(sample)).map(|cell| cell.map(rounded)).collect()
        };
        self.buckets.iter().map(row).collect()
    }
}

pub(super) fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

/// The larger of two values, or the one that there is.
#[inline]
pub(super) fn larger(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    if b > a { b } else { a }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_series_stays_small_and_ordered_and_keeps_its_peak(samples in vec((0.0..100.0, 0.0..1e3), 1..500)) {
            let mut series = Series::new(10.0);
            samples.iter().for_each(|&(time_s, value): &(f64, f64)| series.add(time_s, value));
            let rows = series.rows(|&value| [Some(value)]);
            prop_assert!(rows.len() <= 10 && rows.is_sorted_by_key(|row| row[0]));
            let peak = samples.iter().map(|sample| sample.1).reduce(f64::max);
            prop_assert_eq!(series.samples().copied().reduce(f64::max), peak);
        }
    }
}
