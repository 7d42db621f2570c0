//! Keeping credentials out of messages.

/// A backend's error as it may be shown. It can quote a signed URL, or a reply that echoes a key.
pub(crate) fn redact_secrets(
    message: &str,
    environment: impl Iterator<Item = (String, String)>,
) -> String {
    let words = message.split(' ').map(|word| {
        word.split_once('?').filter(|_| word.contains("://")).map_or(word, |(url, _)| url)
    });
    let is_secret = |(name, value): &(String, String)| {
        value.len() >= 8 && ["SECRET", "KEY", "TOKEN"].iter().any(|part| name.contains(part))
    };
    environment
        .filter(is_secret)
        .fold(words.collect::<Vec<_>>().join(" "), |text, (name, value)| {
            text.replace(&value, &format!("<{name}>"))
        })
}
