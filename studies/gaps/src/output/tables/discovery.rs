use itertools::Itertools;
use lacuna_formats::review::{self, Page, Question, Verdict};
use lacuna_formats::table::Table;
use lacuna_study::{Result, Tables};

use crate::discovery::candidates::Candidate;
use crate::discovery::findings::Discovery;
use crate::discovery::tally::Tally;
use crate::discovery::validate::{RankingQuality, Validation};
use crate::output::findings::Findings;

struct Row<'a> {
    candidate: &'a Candidate,
    rank: usize,
    /// All the neighbours that are shown, those spelled like the word, and those that are phrases.
    neighbours: [String; 3],
}

fn create_directed_table<'a, T: Copy>() -> Table<'a, (&'a Discovery<'a>, T)> {
    Table::<(&Discovery, T)>::default()
        .column("source", |(it, _)| &it.source.code)
        .column("target", |(it, _)| &it.target.code)
}

pub fn write(findings: &Findings, tables: &mut Tables) -> Result<()> {
    [write_candidates, write_validations, write_workbook, write_tallies]
        .into_iter()
        .try_for_each(|write| write(findings, tables))
}

fn write_candidates(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let rows = findings.list_discoveries().flat_map(|it| {
        (1..).zip(&it.candidates).map(move |(rank, candidate)| {
            let neighbours = [
                it.list_nearest(candidate).join("; "),
                it.list_similar_spellings(candidate).join("; "),
                it.list_phrases(candidate).join("; "),
            ];
            (it, Row { candidate, rank, neighbours })
        })
    });
    let rows = rows.collect_vec();
    let table = create_directed_table::<&Row>()
        .column("word", |(it, row)| &it.source.words[row.candidate.word])
        .column("score", |(_, row)| row.candidate.evidence.map(|evidence| evidence.score))
        .column("nearest", |(_, row)| &row.neighbours[0])
        .column("rank", |(_, row)| row.candidate.evidence.map(|_| row.rank))
        .column("probability", |(it, row)| it.get_probability(row.rank - 1))
        .column("spelled_alike", |(_, row)| &row.neighbours[1])
        .column("phrases", |(_, row)| &row.neighbours[2])
        .column("gap", |(it, row)| it.get_explicit_label(row.candidate.word).map(usize::from))
        .column("translated", |(it, row)| it.translated.contains(&row.candidate.word))
        .column("gap_and_translated", |(it, row)| it.is_gap_and_translated(row.candidate.word))
        .column("verdict", |(it, row)| {
            it.verdicts.get(&row.candidate.word).map(|verdict| verdict.name())
        })
        .column("languages_known", |(it, _)| it.is_meaningful);
    tables.add("candidates", table, rows.iter().map(|(discovery, row)| (*discovery, row)))
}

fn write_validations(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let table = create_directed_table::<(&Validation, &RankingQuality)>()
        .column("ranking", |(_, (_, row))| row.ranking.name())
        .column("judged", |(_, (validation, _))| validation.sample.words.len())
        .column("gaps", |(_, (validation, _))| validation.sample.count_gaps())
        .column("auc", |(_, (_, row))| row.auc.get_value())
        .column("auc_low", |(_, (_, row))| row.auc.get_low())
        .column("auc_high", |(_, (_, row))| row.auc.get_high())
        .column("top", |(_, (validation, _))| validation.get_top_count())
        .column("precision", |(_, (_, row))| row.precision.get_value())
        .column("precision_low", |(_, (_, row))| row.precision.get_low())
        .column("precision_high", |(_, (_, row))| row.precision.get_high())
        .column("auc_note", |(_, (_, row))| row.auc.describe_omission("AUC"))
        .column("precision_note", |(_, (_, row))| row.precision.describe_omission("precision"))
        .column("uses_verdicts", |(_, (validation, _))| validation.sample.includes_review);
    let mut rows = Vec::new();
    for discovery in findings.list_discoveries() {
        if let Some(validation) = &discovery.assessment.validation {
            rows.extend(validation.rankings.iter().map(|row| (discovery, (validation, row))));
        }
    }
    if rows.is_empty() { Ok(()) } else { tables.add("discovery", table, rows) }
}

fn write_workbook(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let pages = findings.list_discoveries().map(|it| {
        let build_question = |candidate: &Candidate| Question {
            word: &it.source.words[candidate.word],
            nearest: it.list_nearest(candidate).join("; "),
            note: it.get_note(candidate),
            verdict: it.verdicts.get(&candidate.word).copied(),
        };
        let questions = it.list_reviewed().map(build_question).collect();
        Page { source: &it.source.code, target: &it.target.code, questions }
    });
    let is_reviewable = findings.list_discoveries().any(|it| it.is_meaningful);
    let workbook = review::write(&pages.collect_vec(), &findings.get_warnings(), is_reviewable)?;
    tables.add_files(vec![("review.xlsx".to_owned(), workbook)])
}

fn write_tallies(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let mut rows = Vec::new();
    for discovery in findings.list_discoveries() {
        if let Some(tallies) = &discovery.assessment.tallies {
            rows.extend([(discovery, &tallies.top), (discovery, &tallies.rest)]);
        }
    }
    let table = create_directed_table::<&Tally>()
        .column("part", |(_, row)| row.name)
        .column("words", |(_, row)| row.word_count)
        .column("gaps", |(_, row)| row.count(Some(Verdict::Gap)))
        .column("not_gaps", |(_, row)| row.count(Some(Verdict::NotAGap)))
        .column("loans", |(_, row)| row.count(Some(Verdict::Loan)))
        .column("unsure", |(_, row)| row.count(Some(Verdict::Unsure)))
        .column("share", |(_, row)| row.fraction.get_value())
        .column("share_low", |(_, row)| row.fraction.get_low())
        .column("share_high", |(_, row)| row.fraction.get_high())
        .column("blank", |(_, row)| row.count(None))
        .column("share_note", |(_, row)| row.fraction.describe_omission("share of gaps"));
    if rows.is_empty() { Ok(()) } else { tables.add("verdicts", table, rows) }
}
