//! The files with a row for each token or utterance, written a batch of corpora at a time.

use itertools::Itertools;
use lacuna_formats::table::Table;
use lacuna_store::Store;
use lacuna_study::{Result, Tables};
use rayon::prelude::*;

use crate::align::bitext;
use crate::align::corpus::{AlignedCorpus, CorpusKeys};
use crate::align::task::Link;
use crate::indices::TokenIndex;
use crate::output::findings::LanguageFindings;
use crate::output::lexicon::Lexicon;
use crate::spec::Spec;

/// About 60 MB in memory.
const BATCH_WORDS: usize = 300_000;
/// The corpora that one thread requests together.
const LOAD_GROUP_SIZE: usize = 4;

/// A language's name, its corpus, a token, and what else the table needs.
type TokenRow<'a, T> = (&'a str, &'a AlignedCorpus, TokenIndex, T);

pub fn write_corpus_tables<'a>(
    spec: &'a Spec,
    keys: &[CorpusKeys],
    files: &mut Tables,
    store: &Store,
) -> Result<(Vec<LanguageFindings<'a>>, Lexicon<'a>)> {
    let is_tagged_here = spec.languages.iter().any(|language| language.seeds.is_none());
    let mut alignments = files.begin(&create_alignments_table())?;
    let mut seed_words =
        is_tagged_here.then(|| files.begin(&create_seed_words_table())).transpose()?;
    let mut findings = Vec::new();
    let mut lexicon = Lexicon::default();
    while findings.len() < keys.len() {
        let mut word_count = 0;
        let languages = spec.languages[findings.len()..].iter().take_while_inclusive(|language| {
            word_count += language.word_count;
            word_count < BATCH_WORDS
        });
        let names = languages.map(|language| language.name.as_str()).collect_vec();
        let groups = keys[findings.len()..][..names.len()].par_chunks(LOAD_GROUP_SIZE);
        let corpora: Vec<_> =
            groups.map(|keys| AlignedCorpus::load_many(keys, store)).collect::<Result<_>>()?;
        let batch = names.into_iter().zip(corpora.into_iter().flatten()).collect_vec();

        let write_tables = || -> Result<()> {
            alignments.write(&create_alignments_table(), batch.iter().flat_map(list_links))?;
            let tokens = batch.iter().flat_map(|(name, corpus)| {
                corpus.list_token_indices().map(move |token| (*name, corpus, token, ()))
            });
            Ok(seed_words
                .as_mut()
                .map_or(Ok(()), |writer| writer.write(&create_seed_words_table(), tokens))?)
        };
        let describe_corpus = |(name, corpus): &(&'a str, AlignedCorpus)| {
            let path = format!("bitexts/{}.txt", bitext::create_file_stem(name));
            ((path, bitext::format_bitext(&corpus.utterances)), lexicon.list_entries(name, corpus))
        };
        let (written, (bitexts, entries)): (_, (Vec<_>, Vec<_>)) =
            rayon::join(write_tables, || batch.par_iter().map(describe_corpus).unzip());
        written?;
        files.add_files(bitexts)?;
        lexicon.add_entries(entries.into_iter().flatten().collect());
        findings.par_extend(
            batch.into_par_iter().map(|(name, corpus)| LanguageFindings::new(name, corpus)),
        );
    }
    files.end("alignments", alignments)?;
    seed_words.map(|writer| files.end("seed_words", writer)).transpose()?;
    Ok((findings, lexicon))
}

fn list_links<'a>(
    (name, corpus): &'a (&str, AlignedCorpus),
) -> impl Iterator<Item = TokenRow<'a, Link>> {
    let links = corpus
        .list_token_indices()
        .filter_map(|token| Some((*name, corpus, token, corpus.get_link(token)?)));
    links.sorted_by_key(|(.., link)| link.round)
}

fn create_token_table<'a, T: Copy>() -> Table<'a, TokenRow<'a, T>> {
    Table::<TokenRow<T>>::default()
        .column("language", |(name, ..)| name)
        .column("utterance", |(_, corpus, token, _)| &corpus.get_utterance(token).id)
        .column("seed", |(_, corpus, token, _)| &corpus.get_token(token).seed)
}

fn create_alignments_table<'a>() -> Table<'a, TokenRow<'a, Link>> {
    create_token_table::<Link>()
        .column("word", |(_, corpus, token, _)| corpus.get_linked_word(token))
        .column("fragment", |(_, corpus, _, link)| &corpus.alignment.rounds[link.round].0)
        .column("lemma", |(_, corpus, token, _)| corpus.get_lemma(token))
        .column("confidence", |(.., link)| link.confidence.map(f64::from))
}

fn create_seed_words_table<'a>() -> Table<'a, TokenRow<'a, ()>> {
    fn count_characters(corpus: &AlignedCorpus, token: TokenIndex, byte_count: usize) -> usize {
        corpus.get_utterance(token).translation[..byte_count].chars().count()
    }
    create_token_table::<()>()
        .column("start", |(_, corpus, token, ())| {
            count_characters(corpus, token, corpus.get_token(token).span.start)
        })
        .column("end", |(_, corpus, token, ())| {
            count_characters(corpus, token, corpus.get_token(token).span.end)
        })
}
