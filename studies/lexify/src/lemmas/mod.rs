//! Step 3: join the fragments of a language's links into lemmas.

pub mod gather;
pub mod merge;
