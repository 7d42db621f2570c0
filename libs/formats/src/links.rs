//! Word alignments in the Pharaoh format: a line for each utterance, with pairs such as `0-1 2-3`.

use std::path::Path;

use itertools::Itertools;

use crate::{Result, Source, SourceLocation};

/// For each utterance, pairs of a position left of `|||` and a position right of it. `sizes` has
/// the number of tokens on each side of each utterance.
pub fn read(path: &Path, sizes: &[[usize; 2]]) -> Result<Vec<Vec<[usize; 2]>>> {
    const HINT: &str =
        "Align this language's file in bitexts/ as it is, with the left side as the source.";
    let text = Source::from(path).text()?;
    let lines = text.lines().collect_vec();
    // An empty line is an utterance with no links, except after the last one.
    if lines.len() < sizes.len() || lines[sizes.len()..].iter().any(|line| !line.trim().is_empty())
    {
        let message = format!("there are {} lines for {} utterances", lines.len(), sizes.len());
        return Err(SourceLocation::file(path).error(message, HINT));
    }
    let read_line = |(number, (line, size)): (usize, (&str, &[usize; 2]))| {
        let read_pair = |pair: &str| {
            let numbers = pair
                .split_once('-')
                .and_then(|(left, right)| Some([left.parse().ok()?, right.parse().ok()?]));
            numbers
                .filter(|&[left, right]: &[usize; 2]| left < size[0] && right < size[1])
                .ok_or_else(|| {
                    let message = format!(
                        "`{pair:.20}` is no link between {} words and {} tokens, counted from 0",
                        size[0], size[1]
                    );
                    SourceLocation::line(path, number).error(message, HINT)
                })
        };
        line.split_whitespace().map(read_pair).collect()
    };
    (1..).zip(lines.into_iter().zip(sizes)).map(read_line).collect()
}
