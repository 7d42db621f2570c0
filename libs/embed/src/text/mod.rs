//! From words, frames and questions to token IDs.

pub mod chat;
pub mod passage;
pub mod tokenizer;
