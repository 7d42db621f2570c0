//! Step 1: keep the embeddings in which translations lie closest, compared with other pairs.

use itertools::Itertools;
use lacuna_embed::Compute;
use lacuna_learn::linalg::unit_rows;
use lacuna_learn::ranks::CosineCounts;
use lacuna_learn::stats::{Comparison, Moments, adjust_for_false_discovery, compare_means};
use lacuna_learn::tensor::Searched;
use lacuna_store::Stored;
use lacuna_study::embedding::Vectors;
use lacuna_study::{Context, Error, ResourceRequirements, Result, Task};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::embedding::load_vectors;
use crate::indices::WordIndex;
use crate::lexicon::Both;

/// The rows of the cosine matrix that are held at once.
const BLOCK_ROWS: usize = 256;

#[derive(Serialize, Deserialize)]
pub struct ScoreEmbedding {
    pub vectors: Both<Vectors>,
    pub pairs: Stored<Vec<Both<WordIndex>>>,
    pub compute: Compute,
}

/// How the cosines of translations differ from those of the other pairs.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Contrast {
    pub means: Comparison,
    /// The quantiles of a box plot.
    pub matched: [f64; 5],
    pub mismatched: [f64; 5],
}

impl Task for ScoreEmbedding {
    const NAME: &'static str = "gaps.select";
    const VERSION: u32 = 2;
    /// `None` if all the cosines are equal.
    type Output = Option<Contrast>;

    fn run(&self, context: &Context) -> Result<Self::Output> {
        let pairs = context.store.get(self.pairs)?;
        let words =
            [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sorted().dedup().collect_vec());
        let [first, second] =
            load_vectors(self.vectors.each_ref(), [&words[0], &words[1]], context.store)?
                .map(unit_rows);
        let second =
            Searched::new(second.view(), &context.device(self.compute)?).map_err(Error::method)?;
        // The cells of the translations, in the order in which the loop reaches them.
        let get_cell = |pair: &Both<WordIndex>| {
            [0, 1].map(|side| words[side].partition_point(|&word| word < pair[side]))
        };
        let mut matched_cells = pairs.iter().map(get_cell).sorted().dedup().peekable();

        let [mut matched, mut mismatched] = <[(Moments, CosineCounts); 2]>::default();
        let add_cosines = |(moments, counts): &mut (Moments, CosineCounts), cosines: &[f32]| {
            for &cosine in cosines {
                moments.push(cosine.into());
                counts.push(cosine);
            }
        };
        for (block, first_row) in
            first.axis_chunks_iter(Axis(0), BLOCK_ROWS).zip((0..).step_by(BLOCK_ROWS))
        {
            let cosines = second.products(block.to_owned()).map_err(Error::method)?;
            for (cosines, row) in cosines.rows().into_iter().zip(first_row..) {
                let cosines = cosines.to_slice().expect("rows are contiguous");
                let mut start = 0;
                while let Some([_, column]) = matched_cells.next_if(|cell| cell[0] == row) {
                    add_cosines(&mut mismatched, &cosines[start..column]);
                    add_cosines(&mut matched, &cosines[column..=column]);
                    start = column + 1;
                }
                add_cosines(&mut mismatched, &cosines[start..]);
            }
        }
        Ok(compare_means(matched.0, mismatched.0).map(|means| Contrast {
            means,
            matched: matched.1.spread(),
            mismatched: mismatched.1.spread(),
        }))
    }

    fn get_requirements(&self) -> ResourceRequirements {
        ResourceRequirements::on(self.compute, 0)
    }
}

#[derive(Clone, Default)]
pub struct Selection {
    /// Its index among all the embeddings.
    pub embedding: usize,
    pub contrast: Option<Contrast>,
    pub p_fdr: Option<f64>,
    pub mutual_rate: Option<f64>,
    pub selected: bool,
}

impl Selection {
    pub fn get_selection_score(&self) -> f64 {
        self.contrast
            .map(|contrast| contrast.means.d)
            .or(self.mutual_rate)
            .unwrap_or(f64::NEG_INFINITY)
    }
}

/// The indices of the selected embeddings, the best first.
pub fn list_selected(selection: &[Selection]) -> impl Iterator<Item = usize> {
    selection.iter().filter(|row| row.selected).map(|row| row.embedding)
}

pub fn select_by_translations(contrasts: &[Contrast], keep: usize) -> Vec<Selection> {
    let adjusted = adjust_for_false_discovery(
        &contrasts.iter().map(|contrast| contrast.means.p).collect_vec(),
    );
    let row = |(&contrast, p_fdr)| Selection {
        contrast: Some(contrast),
        p_fdr: Some(p_fdr),
        ..Selection::default()
    };
    keep_best(contrasts.iter().zip(adjusted).map(row), keep)
}

/// With no translations: where two languages' words are each other's nearest, they are probably
/// translations. An embedding has no rate if it cannot spell enough words.
pub fn select_by_mutual_neighbours(rates: &[Option<f64>], keep: usize) -> Vec<Selection> {
    keep_best(
        rates.iter().map(|&mutual_rate| Selection { mutual_rate, ..Selection::default() }),
        keep,
    )
}

/// All the embeddings, the best first.
fn keep_best(rows: impl Iterator<Item = Selection>, keep: usize) -> Vec<Selection> {
    let ranked = rows
        .enumerate()
        .sorted_by(|a, b| b.1.get_selection_score().total_cmp(&a.1.get_selection_score()))
        .enumerate();
    ranked
        .map(|(rank, (embedding, row))| Selection {
            embedding,
            selected: rank < keep && row.get_selection_score().is_finite(),
            ..row
        })
        .collect()
}
