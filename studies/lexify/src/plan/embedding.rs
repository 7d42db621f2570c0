//! The stage that embeds the chunks which induction or a learnable domain needs.

use std::collections::BTreeMap;

use itertools::Itertools;
use lacuna_embed::{Compute, EmbeddingKind};
use lacuna_store::Stored;
use lacuna_study::embedding::{Block, Embed};
use lacuna_study::model::ModelVersion;
use lacuna_study::{PlanInterrupt, Planner};

use crate::indices::LanguageIndex;
use crate::predict::select::Selection;
use crate::predict::vectors::{TokenSet, TokenVectors};

pub struct Embeddings {
    /// By the positions of the language and of its chunk.
    blocks: BTreeMap<(usize, usize), Stored<Block>>,
    /// Where work on the vectors runs.
    pub compute: Compute,
}

impl Embeddings {
    pub fn run_stage(
        model: &ModelVersion,
        selections: &[Selection],
        planner: &Planner,
    ) -> Result<Self, PlanInterrupt> {
        let domain_count = selections.first().map_or(0, |selection| selection.domains.len());
        let is_learnable = |&domain: &usize| {
            selections.iter().any(|selection| selection.domains[domain].training_set.is_ok())
        };
        let learnable_domains = (0..domain_count).filter(is_learnable).collect_vec();
        let mut chunks = Vec::new();
        for (language, selection) in selections.iter().enumerate() {
            let induced = selection.induction.iter().flatten().map(|induction| &induction.tokens);
            let token_sets = induced
                .chain(learnable_domains.iter().map(|&domain| &selection.domains[domain].tokens));
            chunks.extend(
                token_sets
                    .flat_map(|tokens| &tokens.chunk_indices)
                    .sorted()
                    .dedup()
                    .map(|&chunk| (language, chunk)),
            );
        }
        let create_task = |&(language, chunk): &(usize, usize)| {
            Embed::new(
                model,
                vec![EmbeddingKind::Last],
                selections[language].chunks[chunk],
                planner,
            )
        };
        let outputs =
            planner.run_on_workers("embeddings", &chunks.iter().map(create_task).collect_vec())?;
        let blocks = planner.store.get_many(outputs)?.into_iter().map(|output| output.vectors[0]);
        Ok(Self {
            blocks: chunks.into_iter().zip(blocks).collect(),
            compute: model.compute.single(),
        })
    }

    pub fn get_vectors(&self, language: LanguageIndex, tokens: &TokenSet) -> TokenVectors {
        let blocks = tokens.chunk_indices.iter().map(|&chunk| self.blocks[&(language.0, chunk)]);
        TokenVectors::new(tokens, blocks.collect(), self.compute)
    }
}
