//! Step 8: a t-SNE map of a domain's tokens, by their probabilities for every language's lemmas.
//!
//! A large domain's map is of a seeded sample, and each other token is put among its neighbours.

use itertools::Itertools;
use lacuna_learn::classifier::Points;
use lacuna_learn::perceptron::Perceptron;
use lacuna_learn::random::Random;
use lacuna_learn::tsne;
use lacuna_store::{Store, Stored};
use lacuna_study::embedding::Vectors;
use lacuna_study::{Context, Error, ResourceKind, ResourceRequirements, Result, Task};
use ndarray::{Array2, Axis, s};
use serde::{Deserialize, Serialize};

use super::impute::ImputationBlock;

const MAX_SAMPLE_TOKENS: usize = 10_000;
const MIN_SAMPLE_TOKENS: usize = 1000;
/// The sample's tokens times all the languages' lemmas: 128 MiB.
const MAX_SAMPLE_VALUES: usize = 1 << 25;

pub type Coordinates = [f32; 2];

pub fn count_sample_tokens(token_count: usize, lemma_count: usize) -> usize {
    token_count
        .min((MAX_SAMPLE_VALUES / lemma_count.max(1)).clamp(MIN_SAMPLE_TOKENS, MAX_SAMPLE_TOKENS))
}

/// The map is always of the perceptrons' probabilities. The ridge is told the seed word, so its own
/// would separate the tokens by their English word, which is what the map is meant to test. For the
/// same reason, a language's probabilities count even for a seed that it has not met.
#[derive(Serialize, Deserialize)]
pub struct ComputeProbabilities(pub ImputationBlock<Perceptron>);

impl Task for ComputeProbabilities {
    const NAME: &'static str = "lexify.map.input";
    const VERSION: u32 = 1;
    /// A row for each token, and a column for each lemma of each model.
    type Output = Array2<f32>;

    fn run(&self, context: &Context) -> Result<Array2<f32>> {
        let device = context.device(self.0.compute)?;
        let by_model = self.0.apply_models(context, |model, parts| {
            let compute =
                |points: &Points| model.classifier.probabilities(points.vectors.view(), &device);
            let by_part: Vec<_> = parts.iter().map(compute).try_collect().map_err(Error::method)?;
            Ok(concatenate(Axis(0), &by_part))
        })?;
        Ok(concatenate(Axis(1), &by_model))
    }

    fn get_requirements(&self) -> ResourceRequirements {
        ResourceRequirements::on(self.0.compute, 0)
    }

    fn cost(&self) -> f64 {
        self.0.get_cost()
    }
}

fn concatenate(axis: Axis, matrices: &[Array2<f32>]) -> Array2<f32> {
    let views = matrices.iter().map(|matrix| matrix.view()).collect_vec();
    ndarray::concatenate(axis, &views).expect("the matrices agree in the other axis")
}

/// The probabilities of consecutive tokens.
#[derive(Clone, Serialize, Deserialize)]
pub struct ProbabilityRows {
    /// Among the domain's tokens, corpus after corpus.
    pub first_token: usize,
    pub token_count: usize,
    pub lemma_count: usize,
    pub column_blocks: Vec<Stored<Array2<f32>>>,
}

impl ProbabilityRows {
    /// Copies the given `rows` into `output`, holding one block of columns at a time.
    fn read_into(
        &self,
        rows: &[usize],
        mut output: ndarray::ArrayViewMut2<f32>,
        store: &Store,
    ) -> Result<()> {
        let mut first_column = 0;
        for block in store.stream(self.column_blocks.iter().copied(), 1) {
            let block = block?.select(Axis(0), rows);
            output.slice_mut(s![.., first_column..first_column + block.ncols()]).assign(&block);
            first_column += block.ncols();
        }
        Ok(())
    }

    /// The range of the ascending `sample_tokens` that are among these tokens.
    fn find_sampled(&self, sample_tokens: &[usize]) -> std::ops::Range<usize> {
        let find = |first: usize| sample_tokens.partition_point(|&token| token < first);
        find(self.first_token)..find(self.first_token + self.token_count)
    }
}

#[derive(Serialize, Deserialize)]
pub struct DrawMap {
    pub probabilities: Vec<ProbabilityRows>,
    pub perplexity: usize,
    pub seed: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct MappedSample {
    /// Ascending positions among the domain's tokens.
    tokens: Stored<Vec<usize>>,
    pub coordinates: Stored<Vec<Coordinates>>,
    /// The sample's probabilities, unless it has every token.
    pub probabilities: Option<Vectors>,
}

impl Task for DrawMap {
    const NAME: &'static str = "lexify.map";
    const VERSION: u32 = 2;
    const IS_MANIFEST: bool = true;
    type Output = MappedSample;

    fn run(&self, &Context { store, progress, .. }: &Context) -> Result<MappedSample> {
        let token_count = self.probabilities.iter().map(|rows| rows.token_count).sum();
        let lemma_count = self.probabilities[0].lemma_count;
        let shuffled = Random::new(self.seed).permutation(token_count).into_iter();
        let tokens =
            shuffled.take(count_sample_tokens(token_count, lemma_count)).sorted().collect_vec();
        let mut points = Array2::zeros((tokens.len(), lemma_count));
        for rows in &self.probabilities {
            let sampled = rows.find_sampled(&tokens);
            let own_rows =
                tokens[sampled.clone()].iter().map(|token| token - rows.first_token).collect_vec();
            rows.read_into(&own_rows, points.slice_mut(s![sampled, ..]), store)?;
            progress(0.0);
        }
        let coordinates = tsne::map(points.view(), self.perplexity, self.seed, progress)
            .map_err(Error::method)?;
        Ok(MappedSample {
            probabilities: (tokens.len() < token_count)
                .then(|| Vectors::store(points.view(), store))
                .transpose()?,
            tokens: store.add(&tokens)?,
            coordinates: store.add(&coordinates)?,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct PlaceTokens {
    pub sample: MappedSample,
    pub probabilities: ProbabilityRows,
}

impl Task for PlaceTokens {
    const NAME: &'static str = "lexify.map.place";
    const VERSION: u32 = 1;
    /// For each of these tokens, whether or not it is in the sample.
    type Output = Vec<Coordinates>;

    fn run(&self, &Context { store, .. }: &Context) -> Result<Self::Output> {
        let Self { sample, probabilities } = self;
        let sample_tokens = store.get(sample.tokens)?;
        let sample_coordinates = store.get(sample.coordinates)?;
        let sample_points =
            sample.probabilities.as_ref().expect("only a sample leaves tokens to place");
        let sample_points = sample_points.rows(&(0..sample_tokens.len()).collect_vec(), store)?;
        let mut points = Array2::zeros((probabilities.token_count, probabilities.lemma_count));
        probabilities.read_into(
            &(0..probabilities.token_count).collect_vec(),
            points.view_mut(),
            store,
        )?;
        let mut coordinates =
            tsne::place_among_neighbours(points.view(), sample_points.view(), &sample_coordinates)
                .map_err(Error::method)?;
        for index in probabilities.find_sampled(&sample_tokens) {
            coordinates[sample_tokens[index] - probabilities.first_token] =
                sample_coordinates[index];
        }
        Ok(coordinates)
    }

    /// Each holds the whole sample.
    fn get_requirements(&self) -> ResourceRequirements {
        ResourceRequirements { kind: ResourceKind::AllCores, model: None }
    }

    fn cost(&self) -> f64 {
        self.probabilities.token_count as f64
    }
}
