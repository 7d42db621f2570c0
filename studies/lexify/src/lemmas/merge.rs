//! Step 3 after the Conceptualizer: merge the (seed, fragment) pairs that are forms of one lemma.

use std::cmp::Reverse;

use itertools::Itertools;
use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;
use petgraph::unionfind::UnionFind;

use crate::align::round::Round;
use crate::settings::MergeOverlap;

/// A seed with one of its fragments.
pub struct Member<'a> {
    pub seed: &'a str,
    pub fragment: &'a str,
    pub link_count: usize,
    /// The distinct words that it was linked to, in order.
    pub forms: Vec<&'a str>,
}

impl<'a> Member<'a> {
    pub fn from_round(
        round: &'a Round,
        utterances: &'a [Utterance],
        tokens: &'a [SeedToken],
    ) -> Self {
        Self {
            seed: round.get_seed(tokens),
            fragment: &round.fragment,
            link_count: round.links.len(),
            forms: round.list_words(utterances, tokens).sorted().dedup().collect(),
        }
    }
}

/// The lemma of each member, which is named after the most frequent member that it joins.
pub fn name_lemmas(members: &[Member], overlap: MergeOverlap) -> Vec<String> {
    // Members of different seeds need a form in common, so no other pairs need comparing.
    let by_seed =
        members.iter().enumerate().map(|(index, member)| (member.seed, index)).into_group_map();
    let by_form = members
        .iter()
        .enumerate()
        .flat_map(|(index, member)| member.forms.iter().map(move |&form| (form, index)))
        .into_group_map();
    let letters = members.iter().map(|member| member.fragment.chars().collect_vec()).collect_vec();
    let mut components = UnionFind::<usize>::new(members.len());
    for [&a, &b] in
        by_seed.values().chain(by_form.values()).flat_map(|group| group.iter().array_combinations())
    {
        if components.find_mut(a) != components.find_mut(b)
            && are_similar(&letters[a], &letters[b], overlap)
            && have_common_words(&members[a], &members[b])
        {
            components.union(a, b);
        }
    }
    let components = components.into_labeling();
    let heads = components
        .iter()
        .zip(members)
        .into_grouping_map()
        .min_by_key(|_, member| (Reverse(member.link_count), member.seed, member.fragment));
    components
        .iter()
        .map(|component| format!("{} '{}'", heads[component].fragment, heads[component].seed))
        .collect()
}

/// Whether the longest common substring has 3 characters and half of the fragments', pads included.
pub fn are_similar(a: &[char], b: &[char], overlap: MergeOverlap) -> bool {
    let reference_length = match overlap {
        MergeOverlap::Each => a.len().max(b.len()),
        MergeOverlap::Shorter => a.len().min(b.len()),
    };
    let min_length = reference_length.div_ceil(2).max(3);
    a.windows(min_length).any(|substring| b.windows(min_length).contains(&substring))
}

/// Whether they have one seed, or else at least half of the larger set of forms in common.
fn have_common_words(a: &Member, b: &Member) -> bool {
    let count_common = || a.forms.iter().filter(|form| b.forms.binary_search(form).is_ok()).count();
    a.seed == b.seed || 2 * count_common() >= a.forms.len().max(b.forms.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn similar_fragments_merge_within_a_seed_and_across_seeds_that_share_forms() {
        let member = |seed, fragment, link_count, forms: &[&'static str]| Member {
            seed,
            fragment,
            link_count,
            forms: forms.to_vec(),
        };
        let members = [
            member("see", "^kita", 9, &["kita", "kitan"]),
            member("see", "kitam", 2, &["makitam"]),
            member("look", "^kita$", 3, &["kita"]),
            member("net", "^kitar", 4, &["kitaro"]),
            member("see", "^pamakitolo$", 1, &["pamakitolo"]),
        ];
        let merged = "^kita 'see'";
        assert_eq!(
            name_lemmas(&members, MergeOverlap::Each),
            [merged, merged, merged, "^kitar 'net'", "^pamakitolo$ 'see'"]
        );
        assert_eq!(name_lemmas(&members, MergeOverlap::Shorter)[4], merged);
    }
}
