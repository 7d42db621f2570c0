//! The appendix's filter: ask a language model whether a word is acceptable in the frame.

use lacuna_store::Stored;
use lacuna_study::model::ModelVersion;
use lacuna_study::{Context, Error, ResourceRequirements, Result, Task};
use serde::{Deserialize, Serialize};

pub const DEFAULT_PROMPT: &str =
    "Is this sentence grammatical and natural? Answer Yes or No.\n\n{sentence}";
pub const DEFAULT_ANSWERS: [&str; 2] = ["Yes", "No"];
pub const PLACEHOLDERS: [&str; 2] = ["{sentence}", "{word}"];
/// The questions in one task.
pub const QUESTIONS_PER_TASK: usize = 512;

/// A word that holds a placeholder stays as it is.
pub fn format_question(prompt: &str, sentence: &str, word: &str) -> String {
    prompt
        .split(PLACEHOLDERS[0])
        .map(|part| part.replace(PLACEHOLDERS[1], word))
        .collect::<Vec<_>>()
        .join(sentence)
}

#[derive(Serialize, Deserialize)]
pub struct Judge {
    pub model: ModelVersion,
    pub questions: Stored<Vec<String>>,
    pub answers: [String; 2],
}

#[derive(Debug, thiserror::Error)]
#[error(
    "a judge gave odds that are not a number when asked: {0}\nChoose another model, or `--precision f32`."
)]
struct InvalidOdds(String);

impl Task for Judge {
    const NAME: &'static str = "gaps.judge";
    const VERSION: u32 = 1;
    /// For each question, the log of the odds of the answer that accepts.
    type Output = Vec<f32>;

    fn run(&self, context: &Context) -> Result<Vec<f32>> {
        let questions = context.store.get(self.questions)?;
        let odds =
            context.model(&self.model)?.log_odds(&questions, &self.answers, context.progress)?;
        match odds.iter().position(|odds| odds.is_nan()) {
            Some(question) => Err(Error::method(InvalidOdds(questions[question].clone()))),
            None => Ok(odds),
        }
    }

    fn get_requirements(&self) -> ResourceRequirements {
        self.model.get_requirements()
    }

    fn identity(&self) -> impl Serialize {
        (self.model.identity(), self.questions, &self.answers)
    }
}

pub fn is_acceptable(log_odds: f32) -> bool {
    log_odds > 0.0
}
