//! The directory for what Lacuna can make or fetch again.

use std::path::PathBuf;

pub fn get_cache_directory() -> PathBuf {
    let get_path =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches =
        || get_path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    get_path("LACUNA_CACHE").unwrap_or_else(|| caches().unwrap_or_default().join("lacuna"))
}
