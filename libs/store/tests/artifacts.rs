//! Artifacts in a directory: durability, damage, tracing and formats.

use std::path::{Path, PathBuf};

use lacuna_store::{Error, Key, Location, Result, Store, Stored};

fn create_store(directory: &Path) -> Result<Store> {
    Store::create(&Location::Directory(directory.to_owned()))
}

fn get_artifact_path(directory: &Path, key: Key) -> PathBuf {
    let hex = key.to_string();
    directory.join("artifacts").join(&hex[..2]).join(&hex[2..])
}

#[test]
fn queued_writes_are_read_back_in_order_and_outlive_their_store() {
    let directory = tempfile::tempdir().unwrap();
    let store = create_store(directory.path()).unwrap().with_write_queue();
    let values = Vec::from_iter(0..100u32);
    let keys: Vec<_> = values.iter().map(|value| store.add(value).unwrap()).collect();
    assert_eq!(store.get(keys[99]).unwrap(), 99);
    store.flush().unwrap();
    assert_eq!(create_store(directory.path()).unwrap().get_many(keys).unwrap(), values);
}

#[test]
fn a_queued_write_that_fails_is_reported_and_no_manifest_follows_it() {
    let directory = tempfile::tempdir().unwrap();
    let store = create_store(directory.path()).unwrap().with_write_queue();
    let blocked_path = get_artifact_path(directory.path(), Key::of_content(&[7]));
    std::fs::create_dir_all(blocked_path.join("obstacle")).unwrap();
    let manifest = Stored::at(Key::derive_from_inputs(&"manifest"));
    assert!(store.put_manifest(manifest, &store.add(&7u8).unwrap()).is_err());
    assert!(store.find(manifest).unwrap().is_none());
}

#[test]
fn any_damaged_byte_is_noticed_and_the_artifact_removed() {
    let directory = tempfile::tempdir().unwrap();
    let store = create_store(directory.path()).unwrap();
    let value = String::from("abc");
    let key = store.add(&value).unwrap().key();
    let path = get_artifact_path(directory.path(), key);
    for index in 0..std::fs::read(&path).unwrap().len() {
        let stored = store.add(&value).unwrap();
        let mut bytes = std::fs::read(&path).unwrap();
        bytes[index] ^= 1;
        std::fs::write(&path, bytes).unwrap();
        assert!(matches!(store.get(stored), Err(Error::MissingArtifact(_))), "byte {index}");
        assert_eq!(store.find_missing([key]).unwrap(), [key]);
    }
}

#[test]
fn a_damaged_input_is_restored_from_its_replica() {
    let directory = tempfile::tempdir().unwrap();
    let store = create_store(directory.path()).unwrap();
    let stored = store.with_replicas(true).add(&7u8).unwrap();
    std::fs::write(get_artifact_path(directory.path(), stored.key()), "junk").unwrap();
    assert_eq!(store.get_many([stored]).unwrap(), [7]);
    assert_eq!(store.artifacts().unwrap().len(), 2);
}

#[test]
fn a_manifest_is_incomplete_if_it_or_an_artifact_in_it_is_missing() {
    let store = Store::in_memory();
    let present = store.add(&1u8).unwrap();
    let absent = Stored::at(Key::of_content(&[2]));
    let manifests = [
        store.add(&vec![present]).unwrap(),
        store.add(&vec![present, absent]).unwrap(),
        Stored::at(Key::derive_from_inputs(&"absent")),
    ];
    assert_eq!(store.find_incomplete(manifests).unwrap(), [manifests[1].key(), manifests[2].key()]);
}

#[test]
fn tracing_records_the_keys_inside_what_was_read() {
    let store = Store::in_memory();
    let inner = store.add(&1u8).unwrap();
    let outer = store.add(&inner).unwrap();
    store.add(&2u8).unwrap();
    let traced = store.with_tracing();
    traced.get(outer).unwrap();
    let used_keys = traced.list_used_keys();
    assert!(used_keys.len() == 2 && used_keys.contains(&inner.key()));
}

#[test]
fn a_value_of_another_type_is_an_error_even_if_it_begins_alike() {
    let store = Store::in_memory();
    let key = store.add(&(1u8, 2u8)).unwrap().key();
    assert!(matches!(store.get(Stored::<u8>::at(key)), Err(Error::Decode { .. })));
}

#[test]
fn another_store_at_the_same_path_is_refused() {
    let directory = tempfile::tempdir().unwrap();
    let location = Location::Directory(directory.path().into());
    let store = create_store(directory.path()).unwrap();
    assert!(Store::join(&location, Some(store.get_identity())).is_ok());
    assert!(matches!(Store::join(&location, Some("other")), Err(Error::NotThatStore(_))));
}

#[test]
fn a_value_is_computed_once() {
    let store = Store::in_memory();
    let get = |inputs, value: u32| store.get_or_compute(&inputs, || Ok::<_, Error>(value)).unwrap();
    assert_eq!([get("a", 1), get("a", 2), get("b", 3)], [1, 1, 3]);
}

#[test]
fn an_earlier_format_is_upgraded_with_its_identity_and_a_later_one_refused() {
    let directory = tempfile::tempdir().unwrap();
    let marker_path = directory.path().join("lacuna-store");
    std::fs::write(&marker_path, "1 abc\n").unwrap();
    assert_eq!(create_store(directory.path()).unwrap().get_identity(), "abc");
    assert_eq!(std::fs::read_to_string(&marker_path).unwrap(), "2 abc\n");
    std::fs::write(&marker_path, "3 abc\n").unwrap();
    assert!(
        matches!(create_store(directory.path()), Err(Error::Format { found, .. }) if found == "3")
    );
}
