//! Loops that are compiled for several instruction sets, of which one is chosen at run time.

/// Runs `work` with the widest vector instructions that this processor has. Only code that is
/// inlined gains, so mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Partial sums are kept in this many lanes whatever the hardware, so that rounding is the same.
const LANES: usize = 16;

/// Folds `term(left[i], right[i])` with an associative `join`, in an order that vectorises.
#[inline(always)]
pub fn fold(
    left: &[f32],
    right: &[f32],
    start: f32,
    term: impl Fn(f32, f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> f32 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut lanes = [start; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], term(left[lane], right[lane]));
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(&left, &right)| term(left, right));
    lanes.into_iter().chain(rest).fold(start, join)
}

#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    fold(left, right, 0.0, |left, right| left * right, |sum, term| sum + term)
}

#[inline(always)]
pub fn sum(values: &[f32]) -> f32 {
    fold(values, values, 0.0, |value, _| value, |sum, term| sum + term)
}

/// Unlike `f32::max`, this is one instruction, since it makes no promise about NaN.
#[inline(always)]
pub fn larger(left: f32, right: f32) -> f32 {
    if left > right { left } else { right }
}

#[inline(always)]
pub fn smaller(left: f32, right: f32) -> f32 {
    if left < right { left } else { right }
}

/// `eˣ` to a relative 3e-7, without the call into libm that stops a loop from vectorising.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number and leaves that number in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    // ln 2 in two parts, the first short enough that its product with the power is exact.
    const LN_2: (f32, f32) = (355.0 / 512.0, (std::f64::consts::LN_2 - 355.0 / 512.0) as f32);
    let x = x.clamp(-87.0, 88.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    let r = x - power * LN_2.0 - power * LN_2.1;
    let high = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * high)));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[inline(always)]
pub fn softmax(values: &mut [f32]) {
    let top = fold(values, values, f32::NEG_INFINITY, |value, _| value, larger);
    for value in values.iter_mut() {
        // The floor keeps later products out of the subnormal range, where processors crawl.
        *value = exp((*value - top).clamp(-50.0, 0.0));
    }
    let scale = sum(values).recip();
    for value in values {
        *value *= scale;
    }
}
