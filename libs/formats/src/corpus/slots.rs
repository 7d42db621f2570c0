//! From an utterance's text and its interlinear analysis to words that each have a gloss.

use itertools::Itertools;

use super::model::{Analysis, Gloss};
use super::segmentation::{is_written_without_spaces, normalize_word, split_words};
use crate::text::composed;

pub const BOUNDARIES: [char; 2] = ['-', '='];

/// One column of an interlinear analysis. Some corpora give a column to a clitic, to punctuation
/// and to what was not said.
#[derive(Clone, Default)]
pub(super) struct Slot {
    pub form: String,
    pub morphemes: Option<String>,
    pub gloss: String,
}

impl Slot {
    /// A word from its morphemes and their glosses, which may or may not carry their own hyphens.
    pub fn from_morphemes<'a>(
        form: &str,
        parts: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let (morphemes, glosses): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Self {
            form: form.to_owned(),
            morphemes: Some(join_with_hyphens(&morphemes)).filter(|all| !all.is_empty()),
            gloss: join_with_hyphens(&glosses),
        }
    }

    fn is_word(&self) -> bool {
        let form = self.form.trim();
        !["0", "ZERO", "Ø", "∅"].contains(&form)
            && !form.starts_with('#')
            && !form.starts_with("0_")
            && normalize_word(form).is_some()
    }
}

pub(super) fn join_with_hyphens(parts: &[&str]) -> String {
    parts
        .iter()
        .map(|part| part.trim().trim_matches(BOUNDARIES))
        .filter(|part| !part.is_empty())
        .join("-")
}

/// The slots that are words, with clitics and affixes joined to their hosts.
fn join_clitics(slots: Vec<Slot>) -> Vec<Slot> {
    let mut joined: Vec<Slot> = Vec::new();
    for slot in slots.into_iter().filter(Slot::is_word) {
        match joined
            .last_mut()
            .filter(|host| host.form.ends_with('=') || slot.form.starts_with(BOUNDARIES))
        {
            Some(host) => {
                host.form.truncate(host.form.trim_end_matches(BOUNDARIES).len());
                host.form += slot.form.trim_start_matches(BOUNDARIES);
                if let (Some(whole), Some(part)) = (&mut host.morphemes, &slot.morphemes) {
                    append_clitic(whole, part);
                }
                append_clitic(&mut host.gloss, &slot.gloss);
            }
            None => joined.push(slot),
        }
    }
    joined
}

fn append_clitic(host: &mut String, clitic: &str) {
    let clitic = clitic.trim_start_matches(BOUNDARIES);
    host.truncate(host.trim_end_matches(BOUNDARIES).len());
    if !host.is_empty() && !clitic.is_empty() {
        host.push('=');
    }
    host.push_str(clitic);
}

/// Toolbox writes `***` where it found no gloss.
fn has_glosses(slots: &[Slot]) -> bool {
    slots.iter().any(|slot| slot.gloss.contains(char::is_alphanumeric))
}

fn collect_glosses(slots: Vec<Slot>) -> Vec<Gloss> {
    let create_gloss = |slot: Slot| Gloss {
        gloss: slot.gloss,
        morphemes: slot.morphemes.map(|morphemes| composed(morphemes.to_lowercase())),
    };
    if has_glosses(&slots) { slots.into_iter().map(create_gloss).collect() } else { Vec::new() }
}

impl Analysis {
    /// Where a tier has the words as they were said. A slot with a space in it, such as a name,
    /// stays one word.
    pub fn from_word_tier(slots: Vec<Slot>) -> Self {
        let pair_with_word =
            |slot: Slot| Some((normalize_word(&slot.form.split_whitespace().join("_"))?, slot));
        let (words, slots): (Vec<_>, Vec<_>) =
            join_clitics(slots).into_iter().filter_map(pair_with_word).unzip();
        Self { words, glosses: collect_glosses(slots), has_misaligned_glosses: false }
    }

    /// Where the words are in `text`, and the slots only analyse them. They lose their glosses if
    /// the two cannot be matched. A text that is absent, or in a script whose spaces do not
    /// divide all words, takes the slots' words.
    pub fn from_text(text: &str, slots: Vec<Slot>) -> Self {
        let words = split_words(text);
        let is_divided_by_slots = || {
            let slot_count = join_clitics(slots.clone()).len();
            slot_count != words.len()
                && slot_count >= text.split_whitespace().filter_map(normalize_word).count()
        };
        if words.is_empty() || (text.contains(is_written_without_spaces) && is_divided_by_slots()) {
            let remove_hyphens = |slot: Slot| Slot { form: slot.form.replace('-', ""), ..slot };
            return Self::from_word_tier(slots.into_iter().map(remove_hyphens).collect());
        }
        let is_glossed = has_glosses(&slots);
        let is_one_to_one = slots.len() == words.len()
            && slots
                .iter()
                .zip(&words)
                .all(|(slot, word)| slot.is_word() || slot.form.is_empty() || slot.form == *word);
        let slots = if is_one_to_one { slots } else { join_clitics(slots) };
        let is_aligned = slots.len() == words.len();
        let glosses = if is_aligned { collect_glosses(slots) } else { Vec::new() };
        Self { words, glosses, has_misaligned_glosses: is_glossed && !is_aligned }
    }

    pub fn discard_glosses_if(self, are_misaligned: bool) -> Self {
        match are_misaligned {
            true => Self { glosses: Vec::new(), has_misaligned_glosses: true, ..self },
            false => self,
        }
    }
}

/// A corpus has morphemes if it divides nearly every word where it divides the word's gloss.
/// Otherwise its analysed words are only the words again.
pub(super) fn keep_morphemes_if_divided(glosses: Vec<&mut Gloss>) {
    let parts = |text: &str| text.matches(BOUNDARIES).count();
    let divided = || glosses.iter().filter(|gloss| parts(&gloss.gloss) > 0);
    let alike = divided()
        .filter(|gloss| gloss.morphemes.as_deref().map(parts) == Some(parts(&gloss.gloss)));
    if alike.count() * 4 <= divided().count() * 3 {
        glosses.into_iter().for_each(|gloss| gloss.morphemes = None);
    }
}
