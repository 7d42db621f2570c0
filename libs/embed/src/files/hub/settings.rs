//! The environment variables that the hub's other clients read.

use std::path::PathBuf;
use std::time::Duration;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_READ_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) fn get_endpoint() -> String {
    get_variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.to_owned())
}

pub(super) fn get_cache_directory() -> PathBuf {
    let explicit = get_variable("HF_HUB_CACHE").or_else(|| get_variable("HUGGINGFACE_HUB_CACHE"));
    explicit.map_or_else(|| get_home_directory().join("hub"), PathBuf::from)
}

pub(super) fn get_token() -> Option<String> {
    let read_token_file = || {
        let path = get_variable("HF_TOKEN_PATH");
        let path = path.map_or_else(|| get_home_directory().join("token"), PathBuf::from);
        std::fs::read_to_string(path).ok()
    };
    let token = get_variable("HF_TOKEN").or_else(read_token_file)?.trim().to_owned();
    (!token.is_empty() && !is_enabled("HF_HUB_DISABLE_IMPLICIT_TOKEN")).then_some(token)
}

/// The limit on each wait for a connection, for a response, or for more of its body.
pub(super) fn get_read_timeout() -> Duration {
    let seconds = get_variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse::<u32>().ok());
    seconds.map_or(DEFAULT_READ_TIMEOUT, |seconds| Duration::from_secs(seconds.max(1).into()))
}

/// The variable that forbids requests to the hub, if one is set.
pub(super) fn find_offline_variable() -> Option<&'static str> {
    ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().find(|name| is_enabled(name))
}

fn get_home_directory() -> PathBuf {
    let get_default = || {
        let caches = get_variable("XDG_CACHE_HOME").map(PathBuf::from);
        caches.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"))
    };
    get_variable("HF_HOME").map_or_else(|| get_default().join("huggingface"), PathBuf::from)
}

fn is_enabled(name: &str) -> bool {
    get_variable(name)
        .is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "on" | "yes" | "true"))
}

fn get_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
