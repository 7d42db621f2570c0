//! Which of a language's lines are utterances of its corpus, and the reason for each that is not.

use std::collections::BTreeMap;

use itertools::Itertools;
use lacuna_formats::InputError;
use lacuna_formats::corpus::{DetectedLanguage, Line, Utterance, detect_language};
use rustc_hash::FxHashMap;

use crate::english::WordSample;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipReason {
    NoWords,
    NoTranslation,
    Ungrammatical,
    /// With the code that the file gives.
    DeclaredLanguage(String),
    /// With the name of the likeliest language, if there is one.
    DetectedLanguage(Option<&'static str>),
    Repeated,
}

impl SkipReason {
    pub fn describe_reason(&self) -> String {
        match self {
            Self::NoWords => "with no words".to_owned(),
            Self::NoTranslation => "with no translation".to_owned(),
            Self::Ungrammatical => "marked as ungrammatical".to_owned(),
            Self::DeclaredLanguage(code) => format!("translated into another language (`{code}`)"),
            Self::DetectedLanguage(Some(name)) => {
                format!("translated into another language (perhaps {name})")
            }
            Self::DetectedLanguage(None) => "translated into another language".to_owned(),
            Self::Repeated => "repeated".to_owned(),
        }
    }
}

/// Every line is in `utterances`, or is counted once in `skipped`.
#[derive(Default)]
pub struct Selection {
    pub utterances: Vec<Utterance>,
    pub skipped: BTreeMap<SkipReason, usize>,
    /// Of `utterances`, those that lost their glosses.
    pub misaligned_count: usize,
}

/// `reference` is the code of the language that translations must be in.
pub fn select_utterances(
    lines: Vec<Line>,
    reference: &str,
    requires_english: bool,
) -> Result<Selection, InputError> {
    let mut reasons = lines.iter().map(|line| check_line(line, reference)).collect_vec();
    if requires_english {
        mark_other_languages(&lines, &mut reasons);
    }
    mark_repeats(&lines, &mut reasons)?;
    let mut selection = Selection::default();
    for (line, reason) in lines.into_iter().zip(reasons) {
        match reason {
            Some(reason) => *selection.skipped.entry(reason).or_default() += 1,
            None => {
                selection.misaligned_count += usize::from(line.has_misaligned_glosses);
                selection.utterances.push(line.utterance);
            }
        }
    }
    Ok(selection)
}

fn check_line(line: &Line, reference: &str) -> Option<SkipReason> {
    match &line.translated_into {
        _ if line.utterance.words.is_empty() => Some(SkipReason::NoWords),
        _ if line.utterance.translation.trim().is_empty() => Some(SkipReason::NoTranslation),
        Some(code) if code != reference => Some(SkipReason::DeclaredLanguage(code.clone())),
        _ => line.is_ungrammatical.then_some(SkipReason::Ungrammatical),
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Scope {
    Text,
    Tier,
    Corpus,
}

#[derive(Clone, Copy)]
enum Verdict {
    English,
    Other(Option<&'static str>),
}

/// One sentence says too little of its language, so whole texts are judged, then what is left of
/// each file's tier, and then what is left of the corpus, whose files may all be short.
fn mark_other_languages(lines: &[Line], reasons: &mut [Option<SkipReason>]) {
    let mut verdicts = vec![None; lines.len()];
    for scope in [Scope::Text, Scope::Tier, Scope::Corpus] {
        let groups = reasons.iter().positions(Option::is_none).into_group_map_by(|&index| {
            let Line { location, translation_tier_index, utterance, .. } = &lines[index];
            let tier = (scope <= Scope::Tier)
                .then_some((location.path.as_os_str(), translation_tier_index));
            (tier, (scope == Scope::Text).then_some(&utterance.text))
        });
        for indices in groups.into_values() {
            let undecided =
                indices.iter().copied().filter(|&it| verdicts[it].is_none()).collect_vec();
            // A remainder that is too short to judge goes with the majority of its group.
            let verdict = judge_language(lines, &undecided, scope).or_else(|| {
                let decided = indices.iter().filter_map(|&index| verdicts[index]);
                let (english, other): (Vec<_>, Vec<_>) =
                    decided.partition(|verdict| matches!(verdict, Verdict::English));
                if other.len() > english.len() { other.first() } else { english.first() }.copied()
            });
            undecided.into_iter().for_each(|index| verdicts[index] = verdict);
        }
    }
    for (reason, verdict) in reasons.iter_mut().zip(verdicts) {
        if let Some(Verdict::Other(name)) = verdict {
            *reason = Some(SkipReason::DetectedLanguage(name));
        }
    }
}

/// whatlang mistakes English that is written like glosses, and knows few of the world's contact
/// languages. The word statistics cover both. `None` if there is too little evidence.
fn judge_language(lines: &[Line], indices: &[usize], scope: Scope) -> Option<Verdict> {
    let translations = indices.iter().map(|&index| lines[index].utterance.translation.as_str());
    let sample = WordSample::from_texts(translations.clone())?;
    if sample.is_clearly_english() {
        return Some(Verdict::English);
    }
    match detect_language(translations) {
        Some(DetectedLanguage::English) if sample.could_be_english() => Some(Verdict::English),
        Some(DetectedLanguage::Other(name))
            if scope != Scope::Text || !sample.could_be_english() =>
        {
            Some(Verdict::Other(Some(name)))
        }
        _ if scope == Scope::Text => None,
        _ if sample.could_be_english() => Some(Verdict::English),
        _ => Some(Verdict::Other(None)),
    }
}

/// A row that is there twice counts once. Two different rows with one ID could not be told apart
/// in the tables.
fn mark_repeats(lines: &[Line], reasons: &mut [Option<SkipReason>]) -> Result<(), InputError> {
    let mut lines_by_id = FxHashMap::default();
    for (line, reason) in lines.iter().zip(reasons).filter(|(_, reason)| reason.is_none()) {
        let first: &Line = lines_by_id.entry(&line.utterance.id).or_insert(line);
        if first.utterance != line.utterance {
            return Err(line.location.clone().error(
                format!("the ID `{:.40}` is also that of {}", line.utterance.id, first.location),
                "Give each utterance of a language an ID of its own.",
            ));
        }
        *reason = (!std::ptr::eq(first, line)).then_some(SkipReason::Repeated);
    }
    Ok(())
}
