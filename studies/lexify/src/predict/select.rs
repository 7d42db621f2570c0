//! One task for each language chooses the tokens of induction and of each domain. Its manifest is
//! all that the plan knows of the language.

use itertools::Itertools;
use lacuna_learn::ranks::Estimate;
use lacuna_store::{Store, Stored};
use lacuna_study::embedding::Chunk;
use lacuna_study::{Context, Result, Task};
use serde::{Deserialize, Serialize};

use super::blocks::MAX_PART_TOKENS;
use super::examples::LabelledTokens;
use super::folds::Folds;
use super::occurrences::{Occurrence, estimate_rate};
use super::passages::PassageCollector;
use super::vectors::TokenSet;
use crate::align::corpus::{AlignedCorpus, CorpusKeys};
use crate::domain::Domain;
use crate::indices::LemmaId;
use crate::settings::{InduceSettings, TokenContext};

#[derive(Serialize, Deserialize)]
pub struct SelectTokens {
    pub corpus: CorpusKeys,
    pub word_count: usize,
    pub context: TokenContext,
    pub induce: InduceSettings,
    pub domains: Vec<Domain>,
}

#[derive(Serialize, Deserialize)]
pub struct Selection {
    pub chunks: Vec<Chunk>,
    /// `None` if the sweep has no classifier. The error is why the language is too small.
    pub induction: Option<Result<Induction, String>>,
    pub domains: Vec<DomainSelection>,
}

#[derive(Serialize, Deserialize)]
pub struct Induction {
    pub tokens: TokenSet,
    pub labels: Stored<Vec<LemmaId>>,
    pub fold_of: Stored<Vec<usize>>,
    pub folds: Folds,
    pub lemma_count: usize,
    pub baseline: Estimate,
}

#[derive(Serialize, Deserialize)]
pub struct DomainSelection {
    pub tokens: TokenSet,
    /// In parts of [`MAX_PART_TOKENS`].
    pub occurrences: Vec<Stored<Vec<Occurrence>>>,
    /// For each of the domain's words.
    pub token_counts: Vec<usize>,
    /// For 10,000 words.
    pub rate: Estimate,
    /// The error is why the language cannot learn the domain.
    pub training_set: Result<TrainingSet, String>,
}

#[derive(Serialize, Deserialize)]
pub struct TrainingSet {
    /// Each with its position among the language's tokens of the domain.
    pub examples: Stored<Vec<(usize, LemmaId)>>,
    pub example_count: usize,
    pub lemmas: Stored<Vec<String>>,
    pub lemma_count: usize,
}

impl Task for SelectTokens {
    const NAME: &'static str = "lexify.select";
    const VERSION: u32 = 1;
    const IS_MANIFEST: bool = true;
    type Output = Selection;

    fn run(&self, &Context { store, .. }: &Context) -> Result<Selection> {
        let corpus = AlignedCorpus::load(self.corpus, store)?;
        let mut passages = PassageCollector::new(&corpus, self.corpus, self.context, store);
        let induction = match self.induce.classifiers.is_empty() {
            true => None,
            false => Some(self.select_induction(&corpus, &mut passages, store)?),
        };
        let domains = self
            .domains
            .iter()
            .map(|domain| select_domain(domain, &corpus, &mut passages, store))
            .try_collect()?;
        Ok(Selection { chunks: passages.chunks, induction, domains })
    }

    fn cost(&self) -> f64 {
        self.word_count as f64
    }
}

impl SelectTokens {
    fn select_induction(
        &self,
        corpus: &AlignedCorpus,
        passages: &mut PassageCollector,
        store: &Store,
    ) -> Result<Result<Induction, String>> {
        let tokens = corpus
            .list_token_indices()
            .map(|token| (token, corpus.get_token(token).seed.as_str()))
            .collect_vec();
        let examples = LabelledTokens::select_frequent(corpus, &tokens, self.induce.min_count);
        let (folds, fold_of) = match Folds::assign(corpus, &examples, &self.induce) {
            Ok(assigned) => assigned,
            Err(reason) => return Ok(Err(reason)),
        };
        Ok(Ok(Induction {
            tokens: passages.collect_tokens(&examples.tokens)?,
            labels: store.add(&examples.labels)?,
            fold_of: store.add(&fold_of)?,
            lemma_count: examples.lemmas.len(),
            baseline: folds.score_baseline(&examples, &fold_of),
            folds,
        }))
    }
}

fn select_domain(
    domain: &Domain,
    corpus: &AlignedCorpus,
    passages: &mut PassageCollector,
    store: &Store,
) -> Result<DomainSelection> {
    let tokens = domain.find_tokens(&corpus.utterances, corpus.get_tokens());
    let examples = LabelledTokens::select_frequent(corpus, &tokens, domain.min_count);
    let example_count = examples.tokens.len();
    let training_set = match example_count >= domain.min_tokens {
        true => Ok(TrainingSet {
            examples: store.add(&examples.positions.into_iter().zip(examples.labels).collect())?,
            example_count,
            lemmas: store.add(&examples.lemmas.iter().copied().map(str::to_owned).collect())?,
            lemma_count: examples.lemmas.len(),
        }),
        false => Err(format!(
            "{example_count} tokens have a seed and a lemma that occur {} times, and {} are needed",
            domain.min_count, domain.min_tokens
        )),
    };
    let occurrences = tokens.chunks(MAX_PART_TOKENS).map(|part| {
        store.add(
            &part
                .iter()
                .map(|&token| Occurrence::new(corpus, token, !domain.is_whole_lexicon()))
                .collect(),
        )
    });
    let seed_counts = tokens.iter().map(|(_, seed)| *seed).counts();
    Ok(DomainSelection {
        tokens: passages.collect_tokens(&tokens)?,
        occurrences: occurrences.try_collect()?,
        token_counts: domain
            .words
            .iter()
            .map(|word| seed_counts.get(word.as_str()).copied().unwrap_or(0))
            .collect(),
        rate: estimate_rate(corpus, &tokens),
        training_set,
    })
}
