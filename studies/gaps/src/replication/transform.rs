//! Step 4: transform the two languages' vectors, fitting on the training pairs only.

use itertools::Itertools;
use lacuna_learn::linalg::NoConvergence;
use lacuna_learn::neighbours::Matches;
use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use super::by_coordinates::{Coordinates, match_coordinates};
use super::by_gram::Gram;
use super::training::Training;
use crate::lexicon::Both;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transform {
    /// Whether Procrustes maps the sources onto the targets.
    pub aligned: bool,
    /// The number of principal axes asked for, if PCA comes first.
    pub pca: Option<usize>,
}

impl Transform {
    /// In the order of the tables, and of [`DirectionVectors::build_spaces`].
    pub fn all(pca: &[usize]) -> Vec<Self> {
        let sizes = [None].into_iter().chain(pca.iter().copied().map(Some));
        [false, true]
            .into_iter()
            .cartesian_product(sizes)
            .map(|(aligned, pca)| Self { aligned, pca })
            .collect()
    }

    pub fn name(self) -> &'static str {
        match (self.aligned, self.pca) {
            (false, None) => "unaligned",
            (false, Some(_)) => "unaligned-pca",
            (true, None) => "procrustes",
            (true, Some(_)) => "procrustes-pca",
        }
    }
}

/// One transform of one embedding for one seed.
pub struct Space {
    pub matches: Matches,
    /// The principal axes that were used, which may be fewer than were asked for.
    pub axes: Option<usize>,
}

/// Whether the training words, which are about four fifths of `word_count`, are fewer than the dimensions.
pub fn prefers_gram(word_count: usize, width: usize) -> bool {
    4 * word_count <= 5 * width
}

enum Representation {
    Gram(Gram),
    Coordinates(Coordinates),
}

/// One embedding's vectors of the sources and targets of one direction.
pub struct DirectionVectors {
    representation: Representation,
    /// The number of leading sources and targets that are scored. The rest are only trained on.
    scored_counts: Both<usize>,
}

impl DirectionVectors {
    pub fn new(vectors: Both<Array2<f32>>, scored_counts: Both<usize>) -> Self {
        let representation =
            if prefers_gram(vectors[0].nrows() + vectors[1].nrows(), vectors[0].ncols()) {
                Representation::Gram(Gram::new(vectors))
            } else {
                Representation::Coordinates(Coordinates::new(vectors, scored_counts))
            };
        Self { representation, scored_counts }
    }

    /// The space of each of [`Transform::all`].
    pub fn build_spaces(
        &self,
        training: &Training,
        pca: &[usize],
    ) -> Result<Vec<Space>, NoConvergence> {
        // All sizes share one decomposition, since each takes the leading axes of the largest.
        let max_axis_count = pca.iter().copied().max().unwrap_or(0);
        let (without_pca, projected) = match &self.representation {
            Representation::Gram(gram) => (
                gram.match_words(training, self.scored_counts)?,
                gram.project(training, max_axis_count)?,
            ),
            Representation::Coordinates(coordinates) => (
                coordinates.match_words(training, self.scored_counts)?,
                coordinates.project(training, max_axis_count)?,
            ),
        };
        let mut by_size = vec![without_pca.map(|matches| Space { matches, axes: None })];
        for size in pca.iter().map(|&size| size.min(projected[0].ncols())) {
            let vectors = projected.each_ref().map(|rows| rows.slice(s![.., ..size]));
            let both = match_coordinates(vectors, training, self.scored_counts)?;
            by_size.push(both.map(|matches| Space { matches, axes: Some(size) }));
        }
        let (mut unaligned, aligned): (Vec<_>, Vec<_>) =
            by_size.into_iter().map(<(_, _)>::from).unzip();
        unaligned.extend(aligned);
        Ok(unaligned)
    }
}

#[cfg(test)]
mod tests {
    use lacuna_learn::random::Random;

    use super::*;

    #[test]
    fn both_representations_give_the_same_spaces() {
        for (seed, width) in [(0, 12), (1, 40), (2, 150)] {
            let mut random = Random::new(seed);
            let vectors = [(45, 3.0), (36, -1.0)].map(|(count, shift)| {
                Array2::from_shape_simple_fn((count, width), || shift + random.signed_unit())
            });
            // Some sources share a target, and the last pair is only trained on.
            let training =
                Training::new((0..30).map(|source| (source, source % 26)).chain([(44, 35)]));
            let scored_counts = [44, 35];
            let [by_gram, by_coordinates] = [
                Representation::Gram(Gram::new(vectors.clone())),
                Representation::Coordinates(Coordinates::new(vectors, scored_counts)),
            ]
            .map(|representation| {
                DirectionVectors { representation, scored_counts }
                    .build_spaces(&training, &[5, 64])
                    .unwrap()
            });
            for (actual, expected) in by_gram.iter().zip_eq(&by_coordinates) {
                assert_eq!(actual.axes, expected.axes);
                assert_eq!(actual.matches.by_csls, expected.matches.by_csls);
                for (actual, expected) in actual.matches.csls.iter().zip_eq(&expected.matches.csls)
                {
                    assert!(
                        (actual - expected).abs() < 1e-4,
                        "width {width}: {actual} and {expected}"
                    );
                }
            }
        }
    }
}
