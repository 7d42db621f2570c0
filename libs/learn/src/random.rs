//! Seeded draws that are the same in every release, and the same as NumPy's `RandomState`.

use rand_mt::Mt;

pub struct Random(Mt);

impl Random {
    pub fn new(seed: u32) -> Self {
        Self(Mt::new(seed))
    }

    /// A uniform draw from `0..=highest`, by masked rejection on 32 bits.
    pub fn up_to(&mut self, highest: usize) -> usize {
        let Some(bits) = highest.checked_ilog2() else { return 0 };
        let mask = u32::MAX >> (31 - bits);
        loop {
            let draw = (self.0.next_u32() & mask) as usize;
            if draw <= highest {
                return draw;
            }
        }
    }

    /// A uniform draw from `-1.0..1.0`.
    pub fn signed_unit(&mut self) -> f32 {
        (self.0.next_u32() >> 8) as f32 / (1 << 23) as f32 - 1.0
    }

    /// `0..count`, shuffled by Fisher-Yates from the end.
    pub fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        for last in (1..count).rev() {
            order.swap(last, self.up_to(last));
        }
        order
    }
}
