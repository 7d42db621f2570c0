//! Step 5: the passages that the model reads, to give each needed token a vector.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;
use lacuna_embed::Passage;
use lacuna_store::Store;
use lacuna_study::Result;
use lacuna_study::embedding::Chunk;

use super::examples::SeededToken;
use super::surroundings::Surroundings;
use super::vectors::TokenSet;
use crate::align::corpus::{AlignedCorpus, CorpusKeys};
use crate::settings::TokenContext;

/// Collects only the utterances, or texts, that hold a needed token.
pub struct PassageCollector<'a> {
    corpus: &'a AlignedCorpus,
    keys: CorpusKeys,
    store: &'a Store,
    /// The utterances that the model reads together.
    units: Vec<Vec<usize>>,
    unit_of_utterance: Vec<usize>,
    collected_units: HashSet<usize>,
    /// For each collected token, its row among the vectors of all the chunks.
    row_of_token: Vec<Option<usize>>,
    /// The first row of each chunk, and then the count of rows.
    chunk_offsets: Vec<usize>,
    pub chunks: Vec<Chunk>,
}

impl<'a> PassageCollector<'a> {
    pub fn new(
        corpus: &'a AlignedCorpus,
        keys: CorpusKeys,
        context: TokenContext,
        store: &'a Store,
    ) -> Self {
        let mut units = IndexMap::<_, Vec<usize>>::new();
        let mut unit_of_utterance = Vec::new();
        for (index, utterance) in corpus.utterances.iter().enumerate() {
            let entry = units
                .entry((&utterance.text, (context == TokenContext::Utterance).then_some(index)));
            unit_of_utterance.push(entry.index());
            entry.or_default().push(index);
        }
        Self {
            corpus,
            keys,
            store,
            units: units.into_values().collect(),
            unit_of_utterance,
            collected_units: HashSet::new(),
            row_of_token: vec![None; corpus.get_tokens().len()],
            chunk_offsets: vec![0],
            chunks: Vec::new(),
        }
    }

    /// Each call adds chunks of its own for what earlier calls left, so a new domain keeps the
    /// vectors computed so far.
    pub fn collect_tokens(&mut self, tokens: &[SeededToken]) -> Result<TokenSet> {
        let units = tokens
            .iter()
            .map(|&(token, _)| self.unit_of_utterance[self.corpus.get_token(token).utterance]);
        let new_units =
            units.filter(|&unit| self.collected_units.insert(unit)).sorted().collect_vec();
        let mut rows = self.chunk_offsets[self.chunks.len()]..;
        let passages =
            new_units.into_iter().map(|unit| self.create_passage(unit, &mut rows)).collect();
        for (chunk, span_count) in Chunk::store_counted(passages, self.store)? {
            self.chunk_offsets.push(self.chunk_offsets[self.chunks.len()] + span_count);
            self.chunks.push(chunk);
        }

        let rows = tokens
            .iter()
            .map(|(token, _)| self.row_of_token[token.0].expect("its unit is collected"))
            .collect_vec();
        let find_chunk =
            |row: usize| self.chunk_offsets.partition_point(|&offset| offset <= row) - 1;
        let chunk_indices = rows.iter().map(|&row| find_chunk(row)).sorted().dedup().collect_vec();
        // The rows of the chunks that are passed over are not counted.
        let mut new_offsets = vec![0; self.chunks.len()];
        let mut next_offset = 0;
        for &chunk in &chunk_indices {
            new_offsets[chunk] = next_offset;
            next_offset += self.chunk_offsets[chunk + 1] - self.chunk_offsets[chunk];
        }
        let renumber =
            |row: usize| row - self.chunk_offsets[find_chunk(row)] + new_offsets[find_chunk(row)];
        Ok(TokenSet {
            count: tokens.len(),
            rows: self.store.add(&rows.into_iter().map(renumber).collect())?,
            chunk_indices,
            surroundings: Surroundings::new(self.keys, tokens, self.store)?,
        })
    }

    fn create_passage(&mut self, unit: usize, rows: &mut impl Iterator<Item = usize>) -> Passage {
        let mut passage = Passage { text: String::new(), spans: Vec::new() };
        let tokens = self.corpus.get_tokens();
        for &utterance in &self.units[unit] {
            passage.text.extend((!passage.text.is_empty()).then_some(' '));
            let offset = passage.text.len();
            let first = tokens.partition_point(|token| token.utterance < utterance);
            let own_tokens =
                tokens[first..].iter().take_while(|token| token.utterance == utterance);
            for (token, row) in own_tokens.zip(&mut self.row_of_token[first..]) {
                passage.spans.push(offset + token.span.start..offset + token.span.end);
                *row = rows.next();
            }
            passage.text += &self.corpus.utterances[utterance].translation;
        }
        passage
    }
}
