//! Steps 1, 2 and 4: find the seed words, link each to a word of its utterance, and score the links.
//! No aligner sees a gloss.

pub mod bitext;
mod competition;
mod conceptualizer;
pub mod corpus;
pub mod fragments;
pub mod round;
pub mod score;
pub mod seed_words;
pub mod single_words;
mod stems;
pub mod task;
mod terms;
