//! What `lacuna check` predicts of a job's memory, store and tables.

use itertools::Itertools;
use lacuna_embed::Checkpoint;
use lacuna_study::{JobFootprint, TableFootprint};

use crate::predict::blocks::MAX_PART_TOKENS;
use crate::predict::map::count_sample_tokens;
use crate::settings::Settings;

const PROGRAM_BYTES: u64 = 120 << 20;
/// Of a corpus that is read, and of one that is being aligned.
const READ_BYTES_PER_WORD: u64 = 200;
const ALIGNER_BYTES_PER_WORD: u64 = 1000;
const STORED_BYTES_PER_WORD: u64 = 50;
/// The kernel of one seed, its inverse and a copy.
const RIDGE_BYTES: u64 = 100 << 20;
const LEMMAS_PER_SEED: u64 = 3;

pub struct LanguageSize {
    pub word_count: u64,
    pub token_count: u64,
    /// For each domain.
    pub domain_token_counts: Vec<u64>,
}

pub fn predict_footprint(
    languages: &[LanguageSize],
    settings: &Settings,
    checkpoint: Option<&Checkpoint>,
) -> JobFootprint {
    let vector_bytes = checkpoint.map_or(0, |checkpoint| 4 * checkpoint.get_width() as u64);
    let word_count: u64 = languages.iter().map(|language| language.word_count).sum();
    let token_count: u64 = languages.iter().map(|language| language.token_count).sum();
    let is_induced = !settings.induce.classifiers.is_empty();
    // An utterance is embedded with all its seed tokens, of which it has about four.
    let count_embedded = |language: &LanguageSize| match is_induced {
        true => language.token_count,
        false => language.token_count.min(4 * language.domain_token_counts.iter().sum::<u64>()),
    };
    let get_task_bytes = |language: &LanguageSize| {
        let classifier_bytes =
            checkpoint.map_or(0, |_| RIDGE_BYTES + 2 * count_embedded(language) * vector_bytes);
        classifier_bytes.max(language.word_count * ALIGNER_BYTES_PER_WORD)
    };
    let mut exclusive_bytes =
        checkpoint.map_or(0, Checkpoint::predict_cpu_bytes).max(word_count * READ_BYTES_PER_WORD);
    let mut artifact_bytes = word_count * STORED_BYTES_PER_WORD
        + languages.iter().map(count_embedded).sum::<u64>() * vector_bytes;
    let mut imputed_row_count = 0;
    for (index, domain) in settings.domains.iter().enumerate() {
        let counts =
            languages.iter().map(|language| language.domain_token_counts[index]).collect_vec();
        let domain_token_count: u64 = counts.iter().sum();
        let learner_counts = || counts.iter().filter(|&&count| count >= domain.min_tokens as u64);
        imputed_row_count += domain_token_count * learner_counts().count() as u64;
        // The tokens' vectors, and the models, which keep those that they learned from.
        artifact_bytes += 2 * domain_token_count * vector_bytes;
        if !domain.is_whole_lexicon() {
            let max_lemma_count = LEMMAS_PER_SEED * domain.words.len() as u64;
            let lemma_count: u64 = learner_counts()
                .map(|count| max_lemma_count.min(count / domain.min_count as u64))
                .sum();
            let sample_count =
                count_sample_tokens(domain_token_count as usize, lemma_count as usize);
            exclusive_bytes =
                exclusive_bytes.max(8 * lemma_count * (sample_count + MAX_PART_TOKENS) as u64);
            artifact_bytes += 4 * lemma_count * domain_token_count
                + learner_counts().count() as u64 * 100 * vector_bytes;
        }
    }
    let memory_bytes_per_core = languages.iter().map(get_task_bytes).max().unwrap_or(0);
    JobFootprint {
        // No task of one core runs beside one that takes them all.
        exclusive_memory_bytes: PROGRAM_BYTES
            + exclusive_bytes.saturating_sub(memory_bytes_per_core),
        memory_bytes_per_core,
        artifact_bytes: artifact_bytes + 7 * imputed_row_count,
        tables: vec![
            TableFootprint {
                name: "alignments",
                row_count: token_count,
                bytes_per_row: 130,
                hint: "name fewer corpora",
            },
            TableFootprint {
                name: "imputed",
                row_count: imputed_row_count,
                bytes_per_row: 80,
                hint: "give the domains fewer words, or raise their `min_tokens`",
            },
        ],
    }
}
