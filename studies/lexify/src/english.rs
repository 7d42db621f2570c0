//! English tokens, parts of speech and lemmas, from harper-brill's tagger and moult's WordNet.

use std::ops::Range;

use harper_brill::{Tagger, UPOS, brill_tagger};
use itertools::Itertools;
use lacuna_formats::text::composed;
use moult::PartOfSpeech;

const CLITICS: [&str; 7] = ["n't", "'s", "'re", "'ve", "'ll", "'d", "'m"];
const FUNCTION_WORDS: [&str; 20] = [
    "the", "and", "of", "to", "is", "was", "he", "she", "it", "they", "you", "that", "this",
    "with", "are", "his", "her", "my", "not", "we",
];

/// The byte range of each token: words, their clitics, and single marks of punctuation.
pub fn tokenize(text: &str) -> Vec<Range<usize>> {
    let is_letter =
        |c: char| c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(c);
    let mut tokens = Vec::new();
    let mut characters = text.char_indices().peekable();
    while let Some((start, first)) = characters.next() {
        if is_letter(first) {
            let is_inner_apostrophe = |offset: usize, c: char| {
                matches!(c, '\'' | '’') && text[offset + c.len_utf8()..].starts_with(is_letter)
            };
            while characters
                .next_if(|&(offset, c)| is_letter(c) || is_inner_apostrophe(offset, c))
                .is_some()
            {}
        } else if first.is_whitespace() || first.is_control() {
            continue;
        }
        let end = characters.peek().map_or(text.len(), |&(offset, _)| offset);
        let split = find_clitic_start(&text[start..end]).map_or(end, |offset| start + offset);
        tokens.extend([start..split, split..end].into_iter().filter(|token| !token.is_empty()));
    }
    tokens
}

fn find_clitic_start(word: &str) -> Option<usize> {
    let apostrophe = word.rfind(['\'', '’'])?;
    let starts = [Some(apostrophe), apostrophe.checked_sub(1)].into_iter().flatten();
    starts.into_iter().find(|&offset| {
        word.get(offset..).is_some_and(|ending| CLITICS.contains(&normalise_word(ending).as_str()))
    })
}

fn normalise_word(word: &str) -> String {
    composed(word.to_lowercase().replace('’', "'"))
}

/// For each token that is a noun, a verb or an adjective, which it is and its lower-cased lemma.
pub fn tag_content_words(tokens: &[&str]) -> Vec<Option<(PartOfSpeech, String)>> {
    let words = tokens.iter().map(|token| normalise_word(token)).collect_vec();
    let tags = brill_tagger().tag_sentence(&words);
    let tag_token = |index: usize| {
        let word = &words[index];
        let previous_tag = index.checked_sub(1).and_then(|index| tags[index]);
        let is_capitalised = tokens[index].starts_with(char::is_uppercase);
        let part = match tags[index] {
            _ if !word.starts_with(char::is_alphabetic) || word.len() == 1 => return None,
            _ if is_auxiliary(word, words.get(index + 1)) => return None,
            Some(UPOS::NOUN) => PartOfSpeech::Noun,
            Some(UPOS::VERB) => PartOfSpeech::Verb,
            Some(UPOS::ADJ) => PartOfSpeech::Adjective,
            // The tagger ignores case, and knows words such as `turtle` only from names.
            Some(UPOS::PROPN) if !is_capitalised && !moult::lemmas(word).is_empty() => {
                guess_part_of_speech(word, previous_tag)?
            }
            None if !is_capitalised || (index == 0 && !moult::lemmas(word).is_empty()) => {
                guess_part_of_speech(word, previous_tag)?
            }
            _ => return None,
        };
        let part = correct_part_of_speech(part, word, previous_tag);
        Some((part, lemmatise(word, part, previous_tag)))
    };
    (0..tokens.len()).map(tag_token).collect()
}

/// The tagger takes these for full verbs, or even for nouns.
fn is_auxiliary(word: &str, next: Option<&String>) -> bool {
    let is_question_or_negation = next.is_some_and(|next| {
        ["n't", "not", "i", "you", "he", "she", "we", "they"].contains(&next.as_str())
    });
    ["are", "cannot"].contains(&word)
        || (["do", "does", "did", "will"].contains(&word) && is_question_or_negation)
}

/// WordNet's lemma, but for two plurals that treebanks treat otherwise and one ambiguous past tense.
fn lemmatise(word: &str, part: PartOfSpeech, previous_tag: Option<UPOS>) -> String {
    match (word, part) {
        ("people", _) => "people".to_owned(),
        ("others", _) => "other".to_owned(),
        ("lay", PartOfSpeech::Verb) if !matches!(previous_tag, Some(UPOS::AUX | UPOS::PART)) => {
            "lie".to_owned()
        }
        _ => moult::lemmatize(word, part).into_owned(),
    }
}

/// The part of speech of a word that the tagger does not know, from what WordNet allows.
fn guess_part_of_speech(word: &str, previous_tag: Option<UPOS>) -> Option<PartOfSpeech> {
    use PartOfSpeech::{Adjective, Noun, Verb};
    let expects_verb = matches!(previous_tag, Some(UPOS::PRON | UPOS::AUX | UPOS::PART));
    let is_participle = word.ends_with("ed") || word.ends_with("ing");
    let order = if expects_verb || is_participle && previous_tag != Some(UPOS::DET) {
        [Verb, Adjective, Noun]
    } else {
        [Noun, Adjective, Verb]
    };
    match moult::lemmas(word).is_empty() {
        true => (!word.contains(|c: char| !c.is_alphabetic())).then_some(Noun),
        false => order.into_iter().find(|&part| !moult::lemmas_for(word, part).is_empty()),
    }
}

/// The tagger's corrections by context can give a word a part of speech that it never has.
fn correct_part_of_speech(
    part: PartOfSpeech,
    word: &str,
    previous_tag: Option<UPOS>,
) -> PartOfSpeech {
    let is_participle =
        part == PartOfSpeech::Adjective && (word.ends_with("ed") || word.ends_with("ing"));
    let is_impossible = !is_participle
        && moult::lemmas_for(word, part).is_empty()
        && !moult::lemmas(word).is_empty();
    is_impossible.then(|| guess_part_of_speech(word, previous_tag)).flatten().unwrap_or(part)
}

/// The first words of some translations, in lower case.
pub struct WordSample(Vec<String>);

impl WordSample {
    /// `None` for a few short translations, which say too little to judge by.
    pub fn from_texts<'a>(texts: impl Iterator<Item = &'a str>) -> Option<Self> {
        const MIN_WORD_COUNT: usize = 30;
        const MAX_WORD_COUNT: usize = 2000;
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphabetic()));
        let words = words.filter(|word| !word.is_empty()).take(MAX_WORD_COUNT);
        let words = words.map(str::to_lowercase).collect_vec();
        (words.len() >= MIN_WORD_COUNT).then_some(Self(words))
    }

    pub fn is_clearly_english(&self) -> bool {
        self.get_function_word_fraction() > 0.15 || self.get_wordnet_fraction() > 0.6
    }

    pub fn could_be_english(&self) -> bool {
        self.get_function_word_fraction() > 0.08 || self.get_wordnet_fraction() > 0.45
    }

    /// In running English, about one word in four is among [`FUNCTION_WORDS`].
    fn get_function_word_fraction(&self) -> f64 {
        self.get_fraction(|word| FUNCTION_WORDS.contains(&word))
    }

    /// Translations in the style of glosses have no function words, but their words are in
    /// WordNet. It also has most strings of one or two letters, as abbreviations.
    fn get_wordnet_fraction(&self) -> f64 {
        self.get_fraction(|word| word.len() > 2 && !moult::lemmas(word).is_empty())
    }

    fn get_fraction(&self, is_counted: impl Fn(&str) -> bool) -> f64 {
        self.0.iter().filter(|word| is_counted(word)).count() as f64 / self.0.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_tokens(text: &str) -> Vec<&str> {
        tokenize(text).into_iter().map(|token| &text[token]).collect()
    }

    #[test]
    fn decomposed_accents_give_the_same_seeds() {
        let seeds = |text| tag_content_words(&split_tokens(text));
        assert_eq!(seeds("a cafe\u{301} opened")[1], Some((PartOfSpeech::Noun, "café".into())));
    }

    #[test]
    fn clitics_and_punctuation_are_tokens_of_their_own() {
        assert_eq!(
            split_tokens("“Don’t,” the man's o'o said—'go'."),
            [
                "“", "Do", "n’t", ",", "”", "the", "man", "'s", "o'o", "said", "—", "'", "go", "'",
                "."
            ]
        );
    }

    #[test]
    fn irregular_forms_reach_their_lemmas() {
        let lemmas = |text| {
            tag_content_words(&split_tokens(text))
                .into_iter()
                .flatten()
                .map(|(_, lemma)| lemma)
                .join(" ")
        };
        assert_eq!(lemmas("The children went home and saw two geese."), "child go home see goose");
        assert_eq!(
            lemmas("The men found the knives that the women had left."),
            "man find knife woman leave"
        );
        assert_eq!(lemmas("She fell, and he felt the wolves."), "fall feel wolf");
    }

    #[test]
    fn other_languages_are_not_taken_for_english() {
        let repeated =
            |text| WordSample::from_texts([text; 10].into_iter()).unwrap().could_be_english();
        assert!(repeated("The old woman went down to the river."));
        assert!(!repeated("La vieja bajó al río con sus hijos."));
        assert!(!repeated("Die alte Frau ging zum Fluss hinunter."));
    }
}
