//! Finds the next small number in a long list, in logarithmic time.

const FAN: usize = 16;

/// The numbers, then the least of each 16 of them, and so on.
pub struct Minima(Vec<Vec<u32>>);

impl Minima {
    pub fn new(numbers: Vec<u32>) -> Self {
        let mut levels = vec![numbers];
        while let Some(level) = levels.last().filter(|level| level.len() > FAN) {
            levels.push(
                level.chunks(FAN).map(|chunk| chunk.iter().copied().fold(u32::MAX, u32::min)).collect(),
            );
        }
        Self(levels)
    }

    /// The first place in `start..end` whose number is at most `bound`.
    #[inline]
    pub fn next(&self, start: usize, end: usize, bound: u32) -> Option<usize> {
        let (mut level, mut place) = (0, start);
        while place << (FAN.ilog2() * level as u32) < end {
            if self.0[level][place] > bound {
                place += 1;
                if place % FAN == 0 && level + 1 < self.0.len() {
                    (level, place) = (level + 1, place / FAN);
                }
            } else if level == 0 {
                return Some(place);
            } else {
                (level, place) = (level - 1, place * FAN);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::Minima;

    #[test]
    fn it_finds_what_a_scan_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in [0, 1, 16, 17, 256, 257, 5000] {
            let numbers: Vec<u32> = (0..length).map(|_| random.u32(..10_000)).collect();
            let minima = Minima::new(numbers.clone());
            for _ in 0..500 {
                let (start, end, bound) =
                    (random.usize(..=length), random.usize(..=length), random.u32(..60));
                assert_eq!(
                    minima.next(start, end, bound),
                    (start..end).find(|place| numbers[*place] <= bound)
                );
            }
        }
    }
}
