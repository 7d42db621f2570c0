//! From the lines of many files to one corpus for each language.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use indexmap::IndexMap;
use itertools::Itertools;
use lacuna_formats::InputError;
use lacuna_formats::corpus::{ENGLISH, Line, Utterance, is_written_without_spaces};
use lacuna_formats::text::composed;
use rayon::prelude::*;

use super::skipping::{Selection, SkipReason, select_utterances};

pub struct Corpus {
    pub language: String,
    /// The first file that has it.
    pub path: PathBuf,
    pub utterances: Vec<Utterance>,
    /// The number of lines that are not in `utterances`.
    pub skipped: usize,
    pub skip_counts: BTreeMap<SkipReason, usize>,
    /// The utterances whose glosses do not line up with their words.
    pub misaligned_count: usize,
    /// Why it cannot be studied at all, if so.
    pub obstacle: Option<String>,
}

impl Corpus {
    pub fn words(&self) -> usize {
        self.utterances.iter().map(|utterance| utterance.words.len()).sum()
    }

    pub fn glossed(&self) -> usize {
        self.utterances.iter().filter(|utterance| !utterance.glosses.is_empty()).count()
    }
}

/// A sweep has one reference language. It is English if Lacuna tags the translations, and
/// otherwise the one that most lines are translated into.
pub fn gather(lines: Vec<Line>, is_tagged_here: bool) -> Result<Vec<Corpus>, InputError> {
    let declared =
        lines.iter().map(|line| line.translated_into.as_deref().unwrap_or(ENGLISH)).counts();
    let commonest =
        declared.into_iter().min_by_key(|&(code, count)| (Reverse(count), code != ENGLISH, code));
    let reference =
        commonest.filter(|_| !is_tagged_here).map_or(ENGLISH, |(code, _)| code).to_owned();

    let mut by_language = IndexMap::<String, Vec<Line>>::new();
    for mut line in lines {
        // The model tells the two compositions apart. Users' own offsets need the text as they saved it.
        if is_tagged_here {
            line.utterance.translation = composed(line.utterance.translation);
        }
        line.utterance.id = composed(line.utterance.id);
        line.utterance.text = composed(line.utterance.text);
        by_language.entry(line.language.take().unwrap_or_default()).or_default().push(line);
    }
    let by_language = by_language.into_iter().collect_vec().into_par_iter();
    let corpora: Vec<_> = by_language
        .map(|(language, lines)| create_corpus(language, lines, &reference, is_tagged_here))
        .collect();
    corpora.into_iter().collect()
}

fn create_corpus(
    language: String,
    lines: Vec<Line>,
    reference: &str,
    is_tagged_here: bool,
) -> Result<Corpus, InputError> {
    let path = lines[0].location.path.clone();
    let line_count = lines.len();
    let Selection { mut utterances, skipped, misaligned_count } =
        select_utterances(lines, reference, is_tagged_here)?;
    let obstacle = if utterances.is_empty() {
        Some(explain_empty_corpus(skipped.keys().next_back(), reference))
    } else {
        lacks_spaces(&utterances).then(|| "its text has no spaces between words, so it needs a tier or column of words (`tiers.words`)".to_owned())
    };
    if obstacle.is_some() {
        utterances.clear();
    }
    Ok(Corpus {
        language,
        path,
        skipped: line_count - utterances.len(),
        skip_counts: skipped,
        misaligned_count,
        utterances,
        obstacle,
    })
}

fn explain_empty_corpus(last_reason: Option<&SkipReason>, reference: &str) -> String {
    match last_reason {
        Some(SkipReason::DeclaredLanguage(code)) => format!("it is translated into `{code}`, and the sweep's reference language is `{reference}`"),
        Some(SkipReason::DetectedLanguage(_)) => "its translations do not look like English, the only language that Lacuna tags; give `seed_words`".to_owned(),
        Some(SkipReason::Ungrammatical) => "its translated examples are all marked as ungrammatical".to_owned(),
        _ => "no utterance has both words and a translation".to_owned(),
    }
}

/// Whether its script is written without spaces, and its "words" are too few to be anything but clauses.
fn lacks_spaces(utterances: &[Utterance]) -> bool {
    let words = || utterances.iter().flat_map(|utterance| &utterance.words);
    let translated: usize =
        utterances.iter().map(|utterance| utterance.translation.split_whitespace().count()).sum();
    2 * words().filter(|word| word.contains(is_written_without_spaces)).count() > words().count()
        && 5 * words().count() < 2 * translated
}
