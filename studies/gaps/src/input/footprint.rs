//! What `lacuna check` predicts of a job's memory, store and tables. The constants are rounded from
//! measured runs.

use itertools::Itertools;
use lacuna_study::{JobFootprint, TableFootprint};

use super::models::OpenedModel;
use crate::lexicon::Lexicon;
use crate::replication::choose::choose_words;
use crate::replication::spaces::predict_space_bytes;
use crate::replication::transform::Transform;
use crate::settings::Settings;

const PROGRAM_BYTES: u64 = 100 << 20;
/// Of a word's ranking in one embedding, in the store or in memory. Its stored neighbours take as much again.
const RANKING_BYTES_PER_WORD: u64 = 220;
/// Of a word's candidate, row and listing while the tables and the report are written.
const OUTPUT_BYTES_PER_WORD: u64 = 1500;
/// Of a space without its held-out scores, in memory.
const BYTES_PER_SPACE: u64 = 80;

pub fn predict_footprint(
    lexicons: &[Lexicon],
    extra_pair_count: usize,
    models: &[(String, OpenedModel)],
    settings: &Settings,
) -> JobFootprint {
    let mut widths = Vec::new();
    let mut model_bytes = 0;
    for (_, model) in models {
        match model {
            OpenedModel::Ready { width, .. } => widths.push(*width as u64),
            OpenedModel::Network { checkpoint, kinds, .. } => {
                widths.extend(kinds.iter().map(|_| checkpoint.get_width() as u64));
                model_bytes = model_bytes.max(checkpoint.predict_cpu_bytes());
            }
        }
    }
    let max_width = widths.iter().copied().max().unwrap_or(0);
    let kept_count = widths.len().min(settings.keep) as u64;
    let spaces_per_embedding =
        u64::from(settings.seeds) * Transform::all(&settings.pca).len() as u64;

    let languages = || lexicons.iter().flat_map(|lexicon| &lexicon.languages);
    let embedded_count: usize =
        languages().unique_by(|language| language.index).map(|language| language.words.len()).sum();
    let ranking_bytes = RANKING_BYTES_PER_WORD
        * kept_count
        * languages().map(|language| language.domain_word_count as u64).sum::<u64>();
    let sources = languages().filter(|language| language.is_source);
    let candidate_count: u64 = sources.map(|language| language.domain_word_count as u64).sum();

    let mut shared_bytes = 0;
    let mut bytes_per_core = 0;
    let mut space_count = 0;
    let mut score_bytes = 0;
    let mut classifier_bytes = 0;
    for lexicon in lexicons {
        // The search holds both lists and their tiles.
        let word_count: u64 =
            lexicon.languages.iter().map(|language| language.domain_word_count as u64).sum();
        shared_bytes = shared_bytes.max(8 * word_count * max_width);
        for direction in lexicon.list_sides_with_gaps().flat_map(|side| choose_words(lexicon, side))
        {
            let counts = [&direction.sources, &direction.targets]
                .map(|words| words.len() + extra_pair_count);
            let [task_bytes, seed_bytes] = predict_space_bytes(counts, max_width as usize);
            shared_bytes = shared_bytes.max(task_bytes);
            bytes_per_core = bytes_per_core.max(seed_bytes);
            let held_out_count = (direction.gold.len() / 5 + direction.count_gaps()) as u64;
            let embedding_bytes = spaces_per_embedding * (4 * held_out_count + BYTES_PER_SPACE);
            space_count += kept_count * spaces_per_embedding;
            score_bytes += kept_count * embedding_bytes;
            // One embedding's scores, and an index of 16 bytes for each word that a seed holds out.
            classifier_bytes = classifier_bytes
                .max(embedding_bytes + 16 * held_out_count * u64::from(settings.seeds));
        }
    }
    let output_bytes =
        ranking_bytes + candidate_count * OUTPUT_BYTES_PER_WORD + space_count * BYTES_PER_SPACE;
    JobFootprint {
        exclusive_memory_bytes: PROGRAM_BYTES
            + model_bytes.max(shared_bytes).max(classifier_bytes).max(output_bytes),
        memory_bytes_per_core: bytes_per_core,
        artifact_bytes: 4 * embedded_count as u64 * widths.iter().sum::<u64>()
            + 2 * ranking_bytes
            + score_bytes,
        tables: vec![
            TableFootprint {
                name: "candidates",
                row_count: candidate_count,
                bytes_per_row: 200,
                hint: "list fewer `pairs`",
            },
            TableFootprint {
                name: "spaces",
                row_count: space_count,
                bytes_per_row: 130,
                hint: "lower `seeds` or `keep`, or list fewer `pca` sizes",
            },
        ],
    }
}
