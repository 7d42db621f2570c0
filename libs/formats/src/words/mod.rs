//! Word lists, and the translations between two of them.

pub(crate) mod cells;
mod languages;
mod list;
mod pairs;
mod plain;
mod synonyms;
mod table;

use itertools::Itertools;

pub use self::languages::RowFilter;
pub use self::list::{Entry, WordList};
pub use self::pairs::{PairTable, Translations, read_pairs, read_translations};
pub use self::synonyms::Synonyms;
pub use self::table::ListOptions;
use self::table::{ATTRIBUTE_COLUMNS, WORD_COLUMNS, WordColumn};
use crate::sheet::Sheet;
use crate::source::Source;
use crate::{Result, SourceLocation};

impl WordList {
    pub fn read(source: &Source, options: ListOptions) -> Result<Self> {
        let known = (options.code.into_iter().chain(options.column))
            .chain(WORD_COLUMNS)
            .chain(ATTRIBUTE_COLUMNS)
            .chain(["language"])
            .collect_vec();
        let sheet = Sheet::read(source, &known)?;
        let column = WordColumn::find(&sheet, options);
        let mut list = Self::new(&source.path);
        let is_by_code = column.as_ref().is_some_and(|column| column.prefix.is_some());
        let needs_header =
            options.column.is_some() || options.filter.is_some_and(|filter| !filter.is_empty());
        match column {
            _ if !needs_header && plain::is_headerless(&sheet, column.is_some(), is_by_code)? => {
                plain::read_lines(&mut list, &sheet, options.synonyms)?
            }
            Some(column) => table::read_rows(&mut list, &sheet, &column, options)?,
            None => {
                let hint = "Name the column of words `word` or by the language's code, or give its name as `column` in the sweep.";
                return Err(sheet.lacks(options.column.unwrap_or("word"), hint));
            }
        }
        if list.entries.is_empty() {
            return Err(SourceLocation::file(&source.path).error(
                format!("the list has no words of this language ({})", list.counts),
                "Put one word in each row below the header.",
            ));
        }
        Ok(list)
    }
}
