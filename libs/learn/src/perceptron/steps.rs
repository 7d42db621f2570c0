//! The perceptron's costly operations, each with a fused form for a CPU beside candle's own.

use candle_core::{Device, Result, Tensor};

use crate::simd::{self, vectorised};
use crate::tensor::{from_array, is_fusable, product, to_array, with_views};

const DECAYS: (f32, f32) = (0.9, 0.999);
const EPSILON: f32 = 1e-8;

pub fn affine(input: &Tensor, [weights, biases]: &[Tensor; 2]) -> Result<Tensor> {
    product(input, weights)?.broadcast_add(biases)
}

pub fn softmax(scores: &Tensor) -> Result<Tensor> {
    if !is_fusable(scores) {
        return candle_nn::ops::softmax_last_dim(scores);
    }
    let mut probabilities = to_array(scores)?;
    let rows = probabilities
        .rows_mut()
        .into_iter()
        .map(|row| row.into_slice().expect("rows are contiguous"));
    vectorised(
        #[inline(always)]
        || {
            for row in rows {
                simd::softmax(row);
            }
        },
    );
    from_array(probabilities, &Device::Cpu)
}

#[derive(Clone, Copy)]
pub struct Step {
    /// Counted from 1.
    pub number: i32,
    pub rate: f64,
    /// The gradient is a sum over this many.
    pub rows: usize,
    pub penalty: f64,
}

/// A matrix of weights, with Adam's running means of its gradient and of the gradient's square.
pub struct Adam {
    pub value: Tensor,
    mean: Tensor,
    square: Tensor,
}

impl Adam {
    pub fn new(value: Tensor) -> Result<Self> {
        Ok(Self { mean: value.zeros_like()?, square: value.zeros_like()?, value })
    }

    pub fn descend(&mut self, gradient: &Tensor, step: Step) -> Result<()> {
        let unbias = |decay: f32| 1.0 - f64::from(decay).powi(step.number);
        let step = Step { rate: step.rate * unbias(DECAYS.1).sqrt() / unbias(DECAYS.0), ..step };
        *self = if is_fusable(gradient) {
            self.fused(gradient, step)?
        } else {
            self.plain(gradient, step)?
        };
        Ok(())
    }

    fn plain(&self, gradient: &Tensor, step: Step) -> Result<Self> {
        let gradient = ((gradient + (&self.value * step.penalty)?)? / step.rows as f64)?;
        let blend = |old: &Tensor, new: &Tensor, decay: f32| {
            (old * f64::from(decay))? + (new * f64::from(1.0 - decay))?
        };
        let mean = blend(&self.mean, &gradient, DECAYS.0)?;
        let square = blend(&self.square, &gradient.sqr()?, DECAYS.1)?;
        let change = ((&mean * step.rate)? / (square.sqrt()? + f64::from(EPSILON))?)?;
        Ok(Self { value: (&self.value - change)?, mean, square })
    }

    fn fused(&self, gradient: &Tensor, step: Step) -> Result<Self> {
        let flat = |matrix: &Tensor| matrix.flatten_all()?.to_vec1::<f32>();
        let mut values = flat(&self.value)?;
        let mut means = flat(&self.mean)?;
        let mut squares = flat(&self.square)?;
        let rate = step.rate as f32;
        let penalty = step.penalty as f32;
        let gradient_scale = (step.rows as f32).recip();
        with_views([gradient], |[gradient]| {
            let gradient = gradient.to_slice().expect("a product is contiguous");
            vectorised(
                #[inline(always)]
                || {
                    for (((value, mean), square), gradient) in
                        values.iter_mut().zip(&mut means).zip(&mut squares).zip(gradient)
                    {
                        // The tiny terms keep a dead unit's numbers out of the slow subnormal range.
                        let gradient = (gradient + penalty * *value) * gradient_scale + 1e-17;
                        *mean = DECAYS.0 * *mean + (1.0 - DECAYS.0) * gradient;
                        *square =
                            DECAYS.1 * *square + (1.0 - DECAYS.1) * (gradient * gradient + 1e-30);
                        *value -= rate * *mean / (square.sqrt() + EPSILON);
                    }
                },
            );
        })?;
        let shaped = |values| Tensor::from_vec(values, self.value.shape(), &Device::Cpu);
        Ok(Self { value: shaped(values)?, mean: shaped(means)?, square: shaped(squares)? })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::random::Random;

    #[test]
    fn the_fused_operations_match_candles() {
        let mut random = Random::new(0);
        let mut matrix = || {
            from_array(Array2::from_shape_simple_fn((7, 37), || random.signed_unit()), &Device::Cpu)
                .unwrap()
        };
        let assert_same = |fused: Result<Tensor>, plain: Result<Tensor>| {
            let difference = to_array(&(fused.unwrap() - plain.unwrap()).unwrap()).unwrap();
            assert!(difference.iter().all(|difference| difference.abs() < 1e-5));
        };
        let left = matrix().t().unwrap();
        let right = matrix();
        assert_same(product(&left, &right), left.matmul(&right));
        assert_same(softmax(&right), candle_nn::ops::softmax_last_dim(&right));

        let adam = Adam { value: matrix(), mean: matrix(), square: matrix().sqr().unwrap() };
        let gradient = matrix();
        let step = Step { number: 3, rate: 0.01, rows: 2, penalty: 0.1 };
        let fused = adam.fused(&gradient, step).unwrap();
        let plain = adam.plain(&gradient, step).unwrap();
        for (fused, plain) in
            [(fused.value, plain.value), (fused.mean, plain.mean), (fused.square, plain.square)]
        {
            assert_same(Ok(fused), Ok(plain));
        }
    }
}
