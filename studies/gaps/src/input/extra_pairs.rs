//! Reads and validates the extra training pairs and their judges.

use itertools::Itertools;
use lacuna_embed::{Checkpoint, Frame};
use lacuna_formats::sweep::{Spanned, SweepFile};
use lacuna_formats::words::{WordList, read_pairs};
use lacuna_formats::{Source, SourceLocation};
use lacuna_study::{Error, InputLoader, Result};
use serde_json::{Value, json};

use crate::indices::WordIndex;
use crate::input::sweep;
use crate::lexicon::Both;
use crate::replication::acceptability::{
    self, DEFAULT_ANSWERS, DEFAULT_PROMPT, PLACEHOLDERS, QUESTIONS_PER_TASK,
};
use crate::replication::extra_pairs::{ExtraPairs, Judges};

/// Extra pairs that have been read and checked, and whose judges are yet to be downloaded.
pub struct ValidatedExtraPairs<'a> {
    entry: &'a sweep::ExtraPairs,
    pub lists: Both<WordList>,
    pairs: Vec<Both<WordIndex>>,
    overlapping_count: usize,
    judges: Vec<Checkpoint>,
}

impl<'a> ValidatedExtraPairs<'a> {
    pub fn read(
        file: &SweepFile,
        entry: &'a Spanned<sweep::ExtraPairs>,
        codes: &[&str],
        domain: &[WordList],
        sweep: &sweep::Sweep,
        loader: &InputLoader,
    ) -> Result<Self> {
        let hint = "Give each two languages a sweep of their own.";
        let codes = codes.try_into().map_err(|_| {
            file.locate(entry).error("extra pairs need a sweep of exactly two languages", hint)
        })?;
        let entry = entry.get_ref();
        if let Some(prompt) = entry
            .prompt
            .as_ref()
            .filter(|prompt| !PLACEHOLDERS.iter().any(|it| prompt.get_ref().contains(it)))
        {
            let hint = "Put `{sentence}` where the word in its frame goes, or `{word}` for the word alone.";
            return Err(file
                .locate(prompt)
                .error("the prompt is the same for every word", hint)
                .into());
        }
        let path = loader.file(file, &entry.translations)?;
        let source = Source::in_encoding(path.clone(), sweep.encoding);
        let (all, table) = read_pairs(&source, codes, sweep.synonyms)?;
        let words = |pair: &Both<usize>| {
            [0, 1].map(|side| all[side].entries.get_index(pair[side]).expect("it is listed"))
        };
        // A test word or a gap among them would be trained on and then scored.
        let is_outside = |words: &Both<(&String, _)>| {
            !(0..2).any(|side| domain[side].entries.contains_key(words[side].0))
        };
        let outside = table
            .pairs
            .iter()
            .map(words)
            .filter(is_outside)
            .sorted_by_key(|words| words.map(|(word, _)| word));
        let mut lists = [(); 2].map(|()| WordList::new(&path));
        let mut insert_word =
            |side: usize, (word, entry): (&String, &lacuna_formats::words::Entry)| {
                domain[side].entries.len()
                    + lists[side].entries.insert_full(word.clone(), entry.clone()).0
            };
        let pairs = outside
            .map(|[first, second]| [insert_word(0, first), insert_word(1, second)].map(WordIndex))
            .collect_vec();
        if pairs.is_empty() {
            let hint = "Give pairs of words that are in neither word list.";
            return Err(SourceLocation::file(&path)
                .error("there is no pair from outside the domain", hint)
                .into());
        }
        let overlapping_count = table.pairs.len() - pairs.len();
        loader.describe(format!(
            "Extra pairs: {} from {} ({}), of which {overlapping_count} are dropped for a word in the domain",
            table.pairs.len(),
            entry.translations,
            table.counts
        ));
        let open = |id| {
            let checkpoint = loader.open_model(file, id, None)?;
            checkpoint.check_can_answer().map_err(|fault| Error::NamedModel {
                place: file.locate(id),
                fault: fault.into(),
            })?;
            Ok::<_, Error>(checkpoint)
        };
        Ok(Self {
            entry,
            lists,
            overlapping_count,
            pairs,
            judges: entry.judges.iter().map(open).try_collect()?,
        })
    }

    pub fn count_pairs(&self) -> usize {
        self.pairs.len()
    }

    /// With its part of the resolved sweep.
    pub fn finish(
        &self,
        frames: &[Frame],
        loader: &mut InputLoader,
    ) -> Result<(ExtraPairs, Judges, Value)> {
        let prompt = self.entry.prompt.as_ref().map_or(DEFAULT_PROMPT, |prompt| prompt.get_ref());
        let answers = self.entry.answers.clone().unwrap_or(DEFAULT_ANSWERS.map(str::to_owned));
        let mut judges = Vec::new();
        for (id, checkpoint) in self.entry.judges.iter().zip(&self.judges) {
            judges.push((id.get_ref().clone(), loader.fetch_model(id.get_ref(), checkpoint)?));
        }
        let store_questions = |side: usize| {
            let questions = self.lists[side].forms().map(|form| {
                acceptability::format_question(prompt, &frames[side].around(form).text, form)
            });
            questions
                .chunks(QUESTIONS_PER_TASK)
                .into_iter()
                .map(|chunk| loader.store.add(&chunk.collect_vec()))
                .try_collect()
        };
        let resolved = json!({"translations": self.entry.translations, "judges": self.entry.judges, "prompt": prompt, "answers": answers});
        Ok((
            ExtraPairs { pairs: self.pairs.clone(), overlapping_count: self.overlapping_count },
            Judges {
                models: judges,
                questions: [store_questions(0)?, store_questions(1)?],
                answers,
            },
            resolved,
        ))
    }
}
