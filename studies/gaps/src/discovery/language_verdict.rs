//! The language test's verdict on a pair of languages, and its wording.

use itertools::Itertools;

use crate::discovery::language_test::{
    MIN_OVERLAP_EFFECT, MIN_RETRIEVAL_EFFECT, NARROW_DOMAIN_CLOSENESS, NARROW_DOMAIN_EFFECT,
    Outcome, SIGNIFICANCE_LEVEL, TestResult,
};
use crate::lexicon::Lexicon;

/// The results of the embeddings that discovery uses, of which there is at least one.
pub struct LanguageTests(pub Vec<TestedEmbedding>);

pub struct TestedEmbedding {
    pub name: String,
    /// A fallback scores only a few words, so it cannot make the ranking meaningful.
    pub is_fallback: bool,
    pub result: TestResult,
}

impl LanguageTests {
    fn get_leading(&self) -> Vec<&TestedEmbedding> {
        self.0.iter().min_set_by_key(|embedding| embedding.is_fallback)
    }

    fn get_best(&self) -> &TestedEmbedding {
        let get_merit = |embedding: &TestedEmbedding| {
            let outcome = embedding.result.get_outcome();
            f64::from(outcome.is_passed()) * 10.0 + outcome.observed - outcome.required
        };
        let leading = self.get_leading().into_iter();
        leading.max_by(|a, b| get_merit(a).total_cmp(&get_merit(b))).expect("an embedding is used")
    }

    pub fn is_passed(&self) -> bool {
        self.get_best().result.get_outcome().is_passed()
    }

    pub fn describe(&self, lexicon: &Lexicon) -> String {
        let [first, second] = lexicon.languages.each_ref().map(|language| &language.code);
        let evidence = describe_evidence(self.get_best());
        if !self.is_passed() {
            let advice = match self.get_best().result.get_decisive_retrieval() {
                Some(_) => "",
                None => {
                    " If the model does know both, list known translations, which are a more exact test."
                }
            };
            return format!(
                "Warning: the ranking between {first} and {second} is meaningless, because the model does not know one or both of these languages. {evidence} Use a model, or vectors in one shared space, trained on both.{advice}"
            );
        }
        let leading = self.get_leading();
        let failed = leading.iter().filter(|it| !it.result.get_outcome().is_passed());
        let mut text = format!("The model knows {first} and {second}. {evidence}");
        if let failed_names @ [_, ..] = &failed.map(|it| &it.name).collect_vec()[..] {
            text += &format!(
                " These embeddings fail the test, and count in the score all the same: {}.",
                failed_names.iter().format(", ")
            );
        }
        text
    }
}

fn describe_evidence(TestedEmbedding { name, result, .. }: &TestedEmbedding) -> String {
    let Outcome { observed, chance, required, p } = result.get_outcome();
    let significance = match p {
        ..SIGNIFICANCE_LEVEL => String::new(),
        _ => format!(", with p under {SIGNIFICANCE_LEVEL}; p is {p:.3}"),
    };
    match result.get_decisive_retrieval() {
        Some(retrieval) => {
            let [observed, chance, required] = [observed, chance, required].map(|it| 100.0 * it);
            format!(
                "With {name}, {} of {} words ({observed:.0}%) have a known translation among their nearest {} (chance gives {chance:.0}%, and {required:.0}% is required{significance}).",
                retrieval.found_count, retrieval.word_count, retrieval.neighbour_count
            )
        }
        None => format!(
            "With {name}, a quarter of the words have a cosine over {observed:.2} with a word of the other list (chance gives {chance:.2}, and {required:.2} is required{significance})."
        ),
    }
}

/// The methods text for the tests that decided.
pub fn describe_method<'a>(pairs: impl Iterator<Item = &'a LanguageTests>) -> String {
    let results = pairs.flat_map(|tests| &tests.0).map(|embedding| embedding.result);
    let methods = results.map(|result| match result.get_decisive_retrieval() {
        Some(_) => format!(
            "With translations, the share of words that have one among their nearest neighbours had to lie {:.0}% of the way from its value for permuted neighbours to 1, with a binomial p under {SIGNIFICANCE_LEVEL}.",
            100.0 * MIN_RETRIEVAL_EFFECT
        ),
        None => format!(
            "Without enough translations, the upper quartile of the cosine to the nearest word of the other list had to lie {:.0}% of the way from its value under random rotations to its value within a language (or {:.0}%, if also {:.0}% of the way to 1), with Welch's p under {SIGNIFICANCE_LEVEL}.",
            100.0 * MIN_OVERLAP_EFFECT,
            100.0 * NARROW_DOMAIN_EFFECT,
            100.0 * NARROW_DOMAIN_CLOSENESS
        ),
    });
    format!(
        "We tested whether each kept embedding knows both languages. {}",
        methods.unique().format(" ")
    )
}
