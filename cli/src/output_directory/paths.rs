//! Which paths in an output directory are occupied, and the names to use instead.

use std::path::{Path, PathBuf};

use lacuna_formats::outputs::ContentHash;

/// What prevents creating the file `name`: an entry of that name, or a parent that is not a real
/// directory. A symbolic link counts as one, since its target is outside Lacuna's control.
pub fn find_obstacle(root: &Path, name: &str) -> Option<PathBuf> {
    let target = root.join(name);
    let mut path = root.to_owned();
    for component in Path::new(name).components() {
        path.push(component);
        if !path.symlink_metadata().ok()?.is_dir() {
            return Some(path);
        }
    }
    Some(target)
}

/// `None` unless `name` is a readable regular file that is reached without a symbolic link.
pub fn hash_regular_file(root: &Path, name: &str) -> Option<ContentHash> {
    let path = find_obstacle(root, name).filter(|path| *path == root.join(name))?;
    path.symlink_metadata().ok()?.is_file().then(|| ContentHash::from_file(&path).ok())?
}

/// `a.csv`, `a-2.csv`, `a-3.csv` and so on. A parent such as `figures` is numbered likewise if
/// that name is not available as a directory.
pub fn generate_alternatives(root: &Path, name: &str) -> impl Iterator<Item = String> + use<> {
    let (prefix, file_name) = match name.split_once('/') {
        Some((parent, file_name)) => {
            let is_available = |parent: &String| {
                root.join(parent).symlink_metadata().ok().is_none_or(|metadata| metadata.is_dir())
            };
            let parent = generate_numbered_names(parent, "").find(is_available);
            (parent.expect("the sequence is infinite") + "/", file_name)
        }
        None => (String::new(), name),
    };
    let (stem, extension) = file_name.split_at(file_name.rfind('.').unwrap_or(file_name.len()));
    generate_numbered_names(&format!("{prefix}{stem}"), extension)
}

pub fn generate_numbered_names(stem: &str, suffix: &str) -> impl Iterator<Item = String> + use<> {
    let stem = stem.to_owned();
    let suffix = suffix.to_owned();
    (1..).map(move |number: usize| match number {
        1 => format!("{stem}{suffix}"),
        _ => format!("{stem}-{number}{suffix}"),
    })
}
