//! A corpus that cannot be aligned usefully, since its utterances are not divided into words.

use lacuna_formats::corpus::Utterance;

/// A warning if most of a language's utterances are one word, since any seed is then linked to that word.
pub fn warn_of_single_words(language: &str, utterances: &[Utterance]) -> Option<String> {
    let count = utterances.iter().filter(|utterance| utterance.words.len() == 1).count();
    (2 * count > utterances.len()).then(|| {
        format!("Note: {count} of the {} utterances of {language} are one word each. If they are sentences, put spaces between their words, or name a tier or column of words (`tiers.words`).", utterances.len())
    })
}
