//! Notation inside a value that is not part of its text.

/// MDF's codes for a word in another font, as in `fv:pala`.
const WORD_STYLE_PREFIXES: [&str; 9] =
    ["fv:", "fn:", "fr:", "fe:", "fs:", "fl:", "uc:", "ub:", "ui:"];

/// Whether an example has the asterisk that marks it as ungrammatical. `*(ko)` marks a required
/// word instead, and a pair of asterisks marks emphasis.
pub(super) fn is_starred(text: &str) -> bool {
    let rest = text.trim_start().strip_prefix('*');
    rest.is_some_and(|rest| !rest.starts_with('(') && !rest.contains('*'))
}

/// Replaces Toolbox's style codes, `|fv{pala}` and `|ipala|r`, by spaces. Offsets and columns
/// stay as they are in the file.
pub(super) fn blank_style_codes(value: &str) -> String {
    let has_reset_code = value.contains("|r");
    let mut result = String::with_capacity(value.len());
    let mut open_count = 0;
    let mut rest = value;
    while let Some(character) = rest.chars().next() {
        let code_length = match character {
            '|' => {
                let name_length = rest[1..].bytes().take_while(u8::is_ascii_alphanumeric).count();
                if rest[1 + name_length..].starts_with('{') {
                    open_count += 1;
                    name_length + 2
                } else if has_reset_code && rest[1..].starts_with(['b', 'i', 'u', 'r']) {
                    2
                } else {
                    0
                }
            }
            '}' if open_count > 0 => {
                open_count -= 1;
                1
            }
            _ => 0,
        };
        if code_length == 0 {
            result.push(character);
        }
        result.extend(std::iter::repeat_n(' ', code_length));
        rest = &rest[code_length.max(character.len_utf8())..];
    }
    result
}

/// Replaces [`WORD_STYLE_PREFIXES`] by spaces. Only for translations: in a transcription, a colon
/// marks length.
pub(super) fn blank_style_prefixes(translation: &str) -> String {
    let mut result = translation.to_owned();
    for prefix in WORD_STYLE_PREFIXES {
        for (start, _) in translation.match_indices(prefix) {
            let end = start + prefix.len();
            if !translation[..start].ends_with(char::is_alphanumeric)
                && translation[end..].starts_with(|c: char| !c.is_whitespace())
            {
                result.replace_range(start..end, &" ".repeat(prefix.len()));
            }
        }
    }
    result
}
