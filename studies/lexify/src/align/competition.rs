//! The default aligner, which is Lacuna's own: the words of a translation compete for the words of its utterance.
//!
//! Each word of a translation, seed or not, chooses a word or none. It favours a word whose stems
//! it chose in its *other* utterances, that has a similar relative position, and that other terms do not bid for.

use std::ops::Range;

use itertools::Itertools;
use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;

use super::conceptualizer;
use super::round::Round;
use super::stems::{Stems, WordLink};
use super::terms::{Occurrence, find_occurrences};
use crate::indices::WordIndex;

// These were chosen on half of the reference corpora that have glosses.
const PASS_COUNT: usize = 5;
/// The pseudo-count, in utterances, for a term choosing a word that it has not chosen before.
const NOVELTY_PSEUDO_COUNT: f32 = 10.0;
/// The odds of having no word, against having one that is no likelier than chance.
const NO_WORD_FOR_SEED: f32 = 0.4;
const NO_WORD_FOR_OTHER: f32 = 1.0;
/// A word's weight falls by this many nats over the length of an utterance.
const DISTANCE_PENALTY: f32 = 2.0;
/// The fraction of its weight that a word keeps once another term has chosen it, since one word can translate several.
const SHARED_WORD_WEIGHT: f32 = 0.15;
/// Added to a stem's count, so that two co-occurrences of rare words are weak evidence.
const SMOOTHING: f32 = 2.0;
/// The minimum log-likelihood ratio against chance of a stem that a term may learn.
const MIN_ASSOCIATION: f32 = 2.0;
const MIN_CONFIDENCE: f32 = 0.05;

/// The weight of the Conceptualizer's word for a seed. It finds the stem that covers most, where in a
/// small corpus a particle that no other term bids for, such as Spanish *a* after *conocer*, would win.
const VOTE_WEIGHT: f32 = 2.0;
/// The number of words that a term considers around its own relative position, which keeps the work linear.
const WINDOW_LENGTH: usize = 64;

/// The rounds of every seed, and for each token the probability of its link, or 0 if it has none.
pub fn align(
    utterances: &[Utterance],
    tokens: &[SeedToken],
    keep_marks: bool,
) -> (Vec<Round>, Vec<f32>) {
    let rounds = conceptualizer::align(utterances, tokens, keep_marks);
    let stems = Stems::new(utterances, keep_marks);
    let mut votes = vec![None; tokens.len()];
    for (token, word) in rounds.into_iter().flat_map(|round| round.links) {
        votes[token.0] = Some(stems.utterances[tokens[token.0].utterance][word.0]);
    }
    let mut counters = vec![StemCounter::default(); stems.names.len()];
    let mut credits = Vec::new();
    let terms = find_occurrences(utterances, tokens).into_values();
    let mut terms = terms
        .map(|occurrences| Term::new(occurrences, &stems, &votes, &mut counters, &mut credits))
        .collect_vec();

    // Common words are mostly grammar, so a new translation is likelier to be a rare one.
    let mean = stems.word_counts.iter().map(|count| count.sqrt()).sum::<f32>() / stems.total;
    let novelty = stems
        .word_counts
        .iter()
        .map(|count| NOVELTY_PSEUDO_COUNT / count.sqrt() / mean)
        .collect_vec();
    let mut demand =
        utterances.iter().map(|utterance| vec![0.0; utterance.words.len()]).collect_vec();
    for _ in 0..PASS_COUNT {
        terms.iter_mut().for_each(|term| term.update_choices(&novelty, &mut demand));
    }

    let mut rounds = Vec::new();
    let mut confidences = vec![0.0; tokens.len()];
    for term in &terms {
        let mut links = Vec::new();
        for occurrence in &term.occurrences {
            let choices = term.choices[occurrence.choices.clone()].iter();
            let best = choices.min_by(|a, b| b.probability.total_cmp(&a.probability));
            let best = best.filter(|best| best.probability >= MIN_CONFIDENCE);
            if let (Some(token), Some(best)) = (occurrence.token, best) {
                confidences[token.0] = best.probability;
                links.push(WordLink {
                    token,
                    word: WordIndex(best.get_position()),
                    vocabulary_index: best.get_word(),
                });
            }
        }
        rounds.extend(stems.group_links(&links));
    }
    (rounds, confidences)
}

/// A seed or any other word of the translations.
struct Term {
    occurrences: Vec<Occurrence>,
    choices: Vec<Choice>,
    credits: Vec<Credit>,
    /// For each stem that is associated with the term, how often it was chosen, and its inverse frequency.
    learned: Vec<(f32, f32)>,
}

/// A word that an occurrence may choose. There are about ten for each word of the translations, so it is small.
struct Choice {
    position: u32,
    word: u32,
    /// One over the number of the word's stems.
    uniform_fraction: f32,
    /// Its probability from its position and the vote alone.
    prior: f32,
    credits: Range<u32>,
    probability: f32,
    /// The odds of this choice if no other term bid for the word.
    bid: f32,
}

impl Choice {
    fn get_position(&self) -> usize {
        self.position as usize
    }

    fn get_word(&self) -> usize {
        self.word as usize
    }

    fn get_credit_range(&self) -> Range<usize> {
        self.credits.start as usize..self.credits.end as usize
    }
}

/// What a choice has added to a learned stem.
#[derive(Clone)]
struct Credit {
    learned: u32,
    amount: f32,
}

/// A stem's co-occurrences with one term. All are at their default between terms.
#[derive(Clone, Default)]
struct StemCounter {
    cooccurrences: f32,
    last_occurrence: Option<u32>,
    learned: Option<u32>,
}

impl Term {
    fn new(
        mut occurrences: Vec<Occurrence>,
        stems: &Stems,
        votes: &[Option<usize>],
        counters: &mut [StemCounter],
        credits: &mut Vec<Credit>,
    ) -> Self {
        let choice_counts = occurrences
            .iter()
            .map(|occurrence| stems.utterances[occurrence.utterance].len().min(WINDOW_LENGTH));
        let mut choices = Vec::with_capacity(choice_counts.sum());
        let mut cooccurring_stems = Vec::new();
        for (index, occurrence) in (0..).zip(&mut occurrences) {
            let vote = occurrence.token.and_then(|token| votes[token.0]);
            occurrence.choices = add_choices(occurrence, vote, stems, &mut choices);
            let words = choices[occurrence.choices.clone()].iter();
            for &stem in words.flat_map(|choice| &stems.of_word[choice.get_word()]) {
                let last = counters[stem].last_occurrence.replace(index);
                cooccurring_stems.extend(last.is_none().then_some(stem));
                counters[stem].cooccurrences += f32::from(last != Some(index));
            }
        }

        let base_rate = choices.len() as f32 / stems.total;
        let mut learned = Vec::new();
        for &stem in &cooccurring_stems {
            if is_associated(counters[stem].cooccurrences, stems.counts[stem], base_rate) {
                counters[stem].learned = Some(learned.len() as u32);
                learned.push((0.0, stems.total / (stems.counts[stem] + SMOOTHING)));
            }
        }
        // The buffer is reused between terms, and its clone has no excess capacity.
        credits.clear();
        for choice in &mut choices {
            let start = credits.len() as u32;
            let learned_indices =
                stems.of_word[choice.get_word()].iter().filter_map(|&stem| counters[stem].learned);
            credits.extend(learned_indices.map(|learned| Credit { learned, amount: 0.0 }));
            choice.credits = start..credits.len() as u32;
        }
        cooccurring_stems.into_iter().for_each(|stem| counters[stem] = StemCounter::default());
        Self { occurrences, choices, credits: credits.clone(), learned }
    }

    /// Recomputes the probabilities of each occurrence's choices. `demand` sums the bids for each word of the corpus.
    fn update_choices(&mut self, novelty: &[f32], demand: &mut [Vec<f64>]) {
        let Self { occurrences, choices, credits, learned } = self;
        let evidence = occurrences.len() as f32 - 1.0 + NOVELTY_PSEUDO_COUNT;
        let mut weights = Vec::new();
        for Occurrence { utterance, token, choices: range, .. } in &*occurrences {
            let choices = &mut choices[range.clone()];
            let demand = &mut demand[*utterance];
            // An occurrence is no evidence for itself.
            for choice in &*choices {
                demand[choice.get_position()] -= f64::from(choice.bid);
                for credit in &credits[choice.get_credit_range()] {
                    learned[credit.learned as usize].0 -= credit.amount;
                }
            }

            let no_word_odds = if token.is_some() { NO_WORD_FOR_SEED } else { NO_WORD_FOR_OTHER };
            let mut total = no_word_odds;
            for choice in &*choices {
                let mut support = novelty[choice.get_word()];
                for credit in &mut credits[choice.get_credit_range()] {
                    let (chosen, inverse_frequency) = learned[credit.learned as usize];
                    support += chosen.max(0.0) * inverse_frequency;
                    credit.amount = chosen.max(0.0) * inverse_frequency
                        + novelty[choice.get_word()] * choice.uniform_fraction;
                }
                let weight = support / evidence * choice.prior;
                let other_bids = demand[choice.get_position()].max(0.0) as f32;
                let availability =
                    SHARED_WORD_WEIGHT + (1.0 - SHARED_WORD_WEIGHT) / (1.0 + other_bids);
                total += weight * availability;
                weights.push((support, weight, availability));
            }

            for (choice, (support, weight, availability)) in
                choices.iter_mut().zip(weights.drain(..))
            {
                choice.probability = weight * availability / total;
                choice.bid = weight / (total - weight * availability).max(no_word_odds);
                demand[choice.get_position()] += f64::from(choice.bid);
                // Half goes to the stems that supported the word, and half is divided equally among all its stems.
                for credit in &mut credits[choice.get_credit_range()] {
                    let fraction = (credit.amount / support + choice.uniform_fraction) / 2.0;
                    credit.amount = choice.probability * fraction;
                    learned[credit.learned as usize].0 += credit.amount;
                }
            }
        }
    }
}

/// One choice for each distinct word near the occurrence, at the first of its positions.
fn add_choices(
    occurrence: &Occurrence,
    vote: Option<usize>,
    stems: &Stems,
    choices: &mut Vec<Choice>,
) -> Range<usize> {
    let words = &stems.utterances[occurrence.utterance];
    let first = choices.len();
    let middle = (occurrence.relative_position * words.len() as f32) as usize;
    let start =
        middle.saturating_sub(WINDOW_LENGTH / 2).min(words.len().saturating_sub(WINDOW_LENGTH));
    let mut total = 0.0;
    for (position, &word) in words.iter().enumerate().skip(start).take(WINDOW_LENGTH) {
        let distance =
            ((position as f32 + 0.5) / words.len() as f32 - occurrence.relative_position).abs();
        let prior = (-DISTANCE_PENALTY * distance).exp()
            * if vote == Some(word) { VOTE_WEIGHT } else { 1.0 };
        total += prior;
        if let Some(same) = choices[first..].iter_mut().find(|choice| choice.get_word() == word) {
            same.prior += prior;
        } else {
            choices.push(Choice {
                position: position as u32,
                word: word as u32,
                uniform_fraction: 1.0 / stems.of_word[word].len() as f32,
                prior,
                credits: 0..0,
                probability: 0.0,
                bid: 0.0,
            });
        }
    }
    choices[first..].iter_mut().for_each(|choice| choice.prior /= total);
    first..choices.len()
}

/// Whether a stem co-occurs with a term at least twice, and clearly more than `count * base_rate` times.
fn is_associated(cooccurrences: f32, count: f32, base_rate: f32) -> bool {
    let get_log_ratio = |observed: f32, expected: f32| {
        if observed > 0.0 { observed * (observed / expected).ln() } else { 0.0 }
    };
    let expected = count * base_rate;
    cooccurrences >= 2.0
        && cooccurrences > expected
        && get_log_ratio(cooccurrences, expected)
            + get_log_ratio(count - cooccurrences, count - expected)
            > MIN_ASSOCIATION
}
