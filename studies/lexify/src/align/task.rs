//! Steps 2 to 4 as one task for each language.

use itertools::Itertools;
use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;
use lacuna_formats::text::composed;
use lacuna_store::Stored;
use lacuna_study::{Context, Result, Task};
use serde::{Deserialize, Serialize};

use super::round::Round;
use super::score::{Accuracy, Entropies, Scorer};
use super::{bitext, competition, conceptualizer};
use crate::indices::{TokenIndex, WordIndex};
use crate::lemmas::gather;
use crate::lemmas::merge::{self, Member};
use crate::settings::{AlignSettings, Aligner};
use crate::spec::OutsideLinks;

#[derive(Serialize, Deserialize)]
pub struct AlignCorpus {
    pub utterances: Stored<Vec<Utterance>>,
    pub seeds: Stored<Vec<SeedToken>>,
    pub outside: Vec<(String, Stored<OutsideLinks>)>,
    pub settings: AlignSettings,
    pub words: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Alignment {
    /// For each seed token.
    pub links: Vec<Option<Link>>,
    /// Each seed's fragments, with the lemma that each belongs to.
    pub rounds: Vec<(String, String)>,
    /// Or else the number of seeds that the glosses can judge, which is too few.
    pub scores: Result<Scores, usize>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Link {
    pub word: WordIndex,
    pub round: usize,
    /// Roughly the probability that it is correct. The Conceptualizer gives none.
    pub confidence: Option<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct Scores {
    pub accuracy: Accuracy,
    pub unmerged: Entropies,
    pub merged: Entropies,
    pub outside: Vec<(String, Accuracy)>,
}

impl Task for AlignCorpus {
    const NAME: &'static str = "lexify.align";
    const VERSION: u32 = 3;
    type Output = Alignment;

    fn run(&self, context: &Context) -> Result<Alignment> {
        let utterances = context.store.get(self.utterances)?;
        let tokens = context.store.get(self.seeds)?;
        let AlignSettings { aligner, keep_marks, merge_overlap } = self.settings;
        let (lemmas, rounds, confidences) = match aligner {
            Aligner::Conceptualizer => {
                let rounds = conceptualizer::align(&utterances, &tokens, keep_marks);
                let members =
                    rounds.iter().map(|round| Member::from_round(round, &utterances, &tokens));
                (merge::name_lemmas(&members.collect_vec(), merge_overlap), rounds, None)
            }
            Aligner::Competition => {
                let (rounds, confidences) = competition::align(&utterances, &tokens, keep_marks);
                (
                    gather::name_lemmas(&rounds, &utterances, &tokens, self.settings),
                    rounds,
                    Some(confidences),
                )
            }
        };
        let mut links = vec![None; tokens.len()];
        for (round, Round { links: round_links, .. }) in rounds.iter().enumerate() {
            for &(token, word) in round_links {
                let confidence = confidences.as_ref().map(|confidences| confidences[token.0]);
                links[token.0] = Some(Link { word, round, confidence });
            }
        }

        let outside: Vec<_> = self
            .outside
            .iter()
            .map(|(name, links)| context.store.get(*links).map(|links| (name, links)))
            .try_collect()?;
        let scores = Scorer::new(&utterances, &tokens).map(|scorer| {
            let words = links.iter().map(|link| link.map(|link| link.word)).collect_vec();
            let get_round =
                |token: TokenIndex| links[token.0].expect("only linked tokens are looked up").round;
            let score_outside = |(name, links): &(&String, _)| {
                (
                    name.to_string(),
                    scorer.compute_accuracy(&bitext::find_linked_words(
                        &utterances,
                        &tokens,
                        links,
                    )),
                )
            };
            Scores {
                accuracy: scorer.compute_accuracy(&words),
                unmerged: scorer
                    .compute_entropies(&words, |token| &rounds[get_round(token)].fragment),
                merged: scorer.compute_entropies(&words, |token| &lemmas[get_round(token)]),
                outside: outside.iter().map(score_outside).collect(),
            }
        });
        // The aligners work on decomposed spellings, and users search for composed ones.
        let fragments = rounds.into_iter().map(|round| composed(round.fragment));
        let rounds = fragments.zip(lemmas.into_iter().map(composed)).collect();
        Ok(Alignment { links, rounds, scores })
    }

    fn cost(&self) -> f64 {
        self.words as f64
    }
}
