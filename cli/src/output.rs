//! Lines on standard output.

use std::fmt;
use std::io::Write;

/// Unlike `println!`, this does not panic when the reader, such as `head`, has gone.
pub fn say(line: fmt::Arguments) {
    let _ = writeln!(std::io::stdout(), "{}", printable(&line.to_string()));
}

/// Messages quote users' files, whose control characters must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{FFFD}")
}
