//! What `lacuna check` says of a sweep.

use std::collections::BTreeMap;

use itertools::Itertools;
use lacuna_formats::corpus::UnusedRecords;
use lacuna_study::{InputLoader, Result};

use super::corpora::Corpus;
use super::footprint::LanguageSize;
use crate::align::seed_words::tag_all;
use crate::align::single_words::warn_of_single_words;
use crate::domain::Domain;
use crate::settings::Settings;
use crate::spec::Language;

/// Tagging only to count the seed tokens would make `check` slow.
const WORDS_PER_SEED_TOKEN: u64 = 2;
const ROWS_SHOWN: usize = 2;

/// `languages` is absent if some language's seed words could not be read.
pub fn describe_corpora(
    corpora: &[Corpus],
    unused: &BTreeMap<String, UnusedRecords>,
    languages: Option<&[Language]>,
    domains: &[Domain],
    loader: &InputLoader,
) -> Result<Vec<LanguageSize>> {
    let mut sizes = Vec::new();
    for corpus in corpora {
        let Corpus { language, utterances, .. } = corpus;
        loader.describe(describe_counts(corpus));
        if corpus.obstacle.is_none() && corpus.misaligned_count > 0 {
            let count = corpus.misaligned_count;
            loader.describe(format!(
                "  glosses that do not line up with the words: {count} utterances"
            ));
        }
        if let Some(records) = unused.get(language).filter(|records| !records.is_empty()) {
            loader.describe(format!("  not used: {records}"));
        }
        if let Some(warning) = warn_of_single_words(language, utterances) {
            loader.describe(format!("  {warning}"));
        }
        for utterance in utterances.iter().take(ROWS_SHOWN) {
            loader.describe(format!(
                "  {:.30}  {:.60} ||| {:.60}",
                utterance.id,
                utterance.words.join(" "),
                utterance.translation.trim().replace('\n', " ")
            ));
        }
        let prepared = languages.into_iter().flatten().find(|prepared| prepared.name == *language);
        if let Some(count) = prepared.map(|it| it.stray_seed_count).filter(|&count| count > 0) {
            loader.describe(format!("  seed words that belong to none of its utterances: {count}"));
        }
        let Some(prepared) = prepared else { continue };
        let tokens = match prepared.seeds {
            Some(seeds) => Some(loader.store.get(seeds)?),
            None => (!domains.is_empty()).then(|| tag_all(utterances)),
        };
        let word_count = prepared.word_count as u64;
        let token_count =
            tokens.as_ref().map_or(word_count / WORDS_PER_SEED_TOKEN, |tokens| tokens.len() as u64);
        let mut domain_token_counts = Vec::new();
        for domain in domains {
            let count = domain.find_tokens(utterances, tokens.as_deref().unwrap_or_default()).len();
            domain_token_counts.push(count as u64);
            let verdict = if count < domain.min_tokens {
                format!(", under the {} that it needs to learn from", domain.min_tokens)
            } else {
                String::new()
            };
            loader.describe(format!("  domain {}: {count} tokens{verdict}", domain.name));
        }
        sizes.push(LanguageSize { word_count, token_count, domain_token_counts });
    }
    Ok(sizes)
}

fn describe_counts(corpus: &Corpus) -> String {
    let Corpus { language, utterances, skipped, skip_counts, .. } = corpus;
    let mut reasons =
        skip_counts.iter().map(|(reason, count)| format!("{count} {}", reason.describe_reason()));
    let reasons =
        if skip_counts.is_empty() { String::new() } else { format!(" ({})", reasons.join(", ")) };
    match &corpus.obstacle {
        Some(obstacle) => {
            format!("{language}: left out, since {obstacle}; {skipped} skipped{reasons}")
        }
        None => format!(
            "{language}: {} utterances, {} words, {} glossed, {skipped} skipped{reasons}",
            utterances.len(),
            corpus.words(),
            corpus.glossed()
        ),
    }
}

pub fn describe_steps(Settings { induce, domains, .. }: &Settings, loader: &InputLoader) {
    let classifiers = &induce.classifiers;
    let folds = induce.folds;
    let induction = format!(
        "induction with {} in {folds} folds",
        classifiers.iter().map(|classifier| classifier.name()).join(", ")
    );
    let imputation = domains.iter().map(|domain| format!("imputation of {}", domain.name));
    let steps = ["alignment".to_owned()]
        .into_iter()
        .chain((!classifiers.is_empty()).then_some(induction))
        .chain(imputation)
        .join("; ");
    loader.describe(format!("Will run: {steps}."));
}
