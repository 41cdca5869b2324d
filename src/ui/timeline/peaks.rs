//! The greatest of any range of a growing list, without reading the range.

use std::ops::Range;

/// Level 0 holds the values. Each level above holds the greater of each whole pair below it.
#[derive(Default, Clone)]
pub(super) struct Peaks<T> {
    levels: Vec<Vec<T>>,
}

impl<T: Ord + Copy + Default> Peaks<T> {
    pub fn push(&mut self, mut value: T) {
        for height in 0.. {
            if height == self.levels.len() {
                self.levels.push(Vec::new());
            }
            let level = &mut self.levels[height];
            level.push(value);
            if level.len() % 2 == 1 {
                return;
            }
            value = value.max(level[level.len() - 2]);
        }
    }

    /// Never less than the default value.
    pub fn greatest(&self, Range { mut start, mut end }: Range<usize>) -> T {
        let mut greatest = T::default();
        for level in &self.levels {
            // A value whose partner is outside the range is taken here. Pairs are left to the next level.
            if start < end && start % 2 == 1 {
                greatest = greatest.max(level[start]);
                start += 1;
            }
            if start < end && end % 2 == 1 {
                end -= 1;
                greatest = greatest.max(level[end]);
            }
            start /= 2;
            end /= 2;
        }
        greatest
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn every_range_has_the_peak_that_reading_it_finds(values in prop::collection::vec(any::<u8>(), 0..40)) {
            let mut peaks = Peaks::default();
            for &value in &values {
                peaks.push(value);
            }
            for end in 0..=values.len() {
                for start in 0..=end {
                    let read = values[start..end].iter().copied().max().unwrap_or(0);
                    prop_assert_eq!(peaks.greatest(start..end), read);
                }
            }
        }
    }
}
