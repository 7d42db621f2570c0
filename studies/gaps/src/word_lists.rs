//! The task that checks a language pair's vectors, and stores the word lists that later tasks read.

use itertools::Itertools;
use lacuna_embed::check_vectors;
use lacuna_store::{Store, Stored};
use lacuna_study::{Context, Result, Task};
use serde::{Deserialize, Serialize};

use crate::discovery::language_test::TestInputs;
use crate::embedding::{Embedding, EmbeddingKeys, load_vectors};
use crate::indices::WordIndex;
use crate::lexicon::{Both, Lexicon};
use crate::settings::UnknownWords;

/// With fewer translated words than this, Cohen's d is too imprecise to select by.
const MIN_TRANSLATED_COUNT: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct PrepareLists {
    pub lexicon: Stored<Lexicon>,
    pub embeddings: Vec<EmbeddingKeys>,
    pub unknown_words: UnknownWords,
}

#[derive(Serialize, Deserialize)]
pub struct PreparedLists {
    /// Those that every model can spell, so that all embeddings are compared on the same pairs.
    /// `None` if they are too few.
    pub translations: Option<StoredList<Both<WordIndex>>>,
    /// For each embedding, the domain's words that it can spell.
    pub known_words: Vec<Both<StoredList<WordIndex>>>,
    pub test_inputs: Stored<TestInputs>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredList<T> {
    pub items: Stored<Vec<T>>,
    pub length: usize,
}

impl<T: Serialize> StoredList<T> {
    fn store(items: Vec<T>, store: &Store) -> Result<Self> {
        Ok(Self { length: items.len(), items: store.add(&items)? })
    }
}

impl Task for PrepareLists {
    const NAME: &'static str = "gaps.lists";
    const VERSION: u32 = 1;
    const IS_MANIFEST: bool = true;
    type Output = PreparedLists;

    fn run(&self, context: &Context) -> Result<PreparedLists> {
        let store = context.store;
        let lexicon = store.get(self.lexicon)?;
        let embeddings = Embedding::load_all(self.embeddings.iter(), store)?;
        let mut known_words = Vec::new();
        for (keys, embedding) in self.embeddings.iter().zip(&embeddings) {
            // Ready vectors were checked when they were read.
            if keys.chunks.is_some() {
                self.check_embedding(keys, embedding, &lexicon, store)?;
            }
            let [first, second] = [0, 1].map(|side| {
                let words = (0..lexicon.languages[side].domain_word_count).map(WordIndex);
                StoredList::store(
                    words.filter(|word| !embedding.unknown[side].contains(word)).collect(),
                    store,
                )
            });
            known_words.push([first?, second?]);
        }
        let test_inputs = store.add(&TestInputs::new(&lexicon))?;
        let unknown_sets = embeddings.iter().map(|embedding| &embedding.unknown);
        let pairs = lexicon.remove_unknown_words(unknown_sets, self.unknown_words).pairs;
        let has_enough = (0..2).all(|side| {
            pairs.iter().map(|pair| pair[side]).unique().count() >= MIN_TRANSLATED_COUNT
        });
        let translations = has_enough.then(|| StoredList::store(pairs, store)).transpose()?;
        Ok(PreparedLists { translations, known_words, test_inputs })
    }
}

impl PrepareLists {
    fn check_embedding(
        &self,
        keys: &EmbeddingKeys,
        embedding: &Embedding,
        lexicon: &Lexicon,
        store: &Store,
    ) -> Result<()> {
        let used_words = [0, 1].map(|side| {
            let is_used = |word: &WordIndex| {
                self.unknown_words == UnknownWords::Keep || !embedding.unknown[side].contains(word)
            };
            (0..lexicon.languages[side].words.len()).map(WordIndex).filter(is_used).collect_vec()
        });
        let vectors =
            load_vectors(keys.vectors.each_ref(), [&used_words[0], &used_words[1]], store)?;
        for (language, words, vectors) in itertools::izip!(&lexicon.languages, used_words, vectors)
        {
            let spellings = words.into_iter().map(|word| language.words[word].as_str());
            check_vectors(vectors.view(), spellings, &embedding.name)?;
        }
        Ok(())
    }
}
