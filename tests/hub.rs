//! Model downloads, against a mock hub on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;

use crate::harness::{Ran, TestEnvironment, files_under};

const COMMIT: &str = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
const EMBED: [&str; 6] = ["embed", "toy/small", "de.txt", "--word2vec", "--out", "out"];

/// What happens to one download of `model.safetensors`.
#[derive(Clone, Copy)]
enum Failure {
    Forbidden,
    RateLimited,
    /// A proxy answers 200 with a page of its own.
    LoginPage,
    Truncated,
    Stalled,
}

#[derive(Default)]
struct HubState {
    /// Taken from the end, one for each download.
    failures: Vec<Failure>,
    request_count: usize,
    resume_offsets: Vec<usize>,
    stalled_connections: Vec<TcpStream>,
}

/// Serves the `model` directory of a case as `toy/small`.
fn start_hub(case: &str, failures: &[Failure]) -> (TestEnvironment, Arc<Mutex<HubState>>) {
    let mut environment = TestEnvironment::from_case(case);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    environment.variables.extend([
        ("HF_ENDPOINT", format!("http://{}", listener.local_addr().unwrap())),
        ("HF_HUB_CACHE", "hf/hub".to_owned()),
        ("HF_HUB_OFFLINE", "0".to_owned()),
        ("HF_HUB_DOWNLOAD_TIMEOUT", "2".to_owned()),
        ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1".to_owned()),
        ("NO_PROXY", "127.0.0.1".to_owned()),
    ]);
    let state =
        Arc::new(Mutex::new(HubState { failures: failures.to_vec(), ..HubState::default() }));
    let server_state = state.clone();
    let model_directory = environment.path("model");
    std::thread::spawn(move || {
        for connection in listener.incoming() {
            serve_request(connection.unwrap(), model_directory.clone(), &mut server_state.lock());
        }
    });
    (environment, state)
}

fn serve_request(mut connection: TcpStream, model_directory: PathBuf, state: &mut HubState) {
    let lines = BufReader::new(&connection).lines().map(Result::unwrap);
    let request = lines.take_while(|line| !line.is_empty()).collect_vec();
    let (method, target, _) = request[0].split(' ').collect_tuple().unwrap();
    let (revision, file) = target.split_once("/resolve/").unwrap().1.split_once('/').unwrap();
    let range =
        request.iter().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-'));
    let offset = range.map_or(0, |offset| offset.parse().unwrap());
    state.request_count += 1;
    state.resume_offsets.extend((offset > 0).then_some(offset));

    let is_weights_download = method == "GET" && file == "model.safetensors";
    let failure = if is_weights_download { state.failures.pop() } else { None };
    let (status, header, body) = match (std::fs::read(model_directory.join(file)), failure) {
        _ if !["main", COMMIT].contains(&revision) => {
            (404, "X-Error-Code: RevisionNotFound", Vec::new())
        }
        (Err(_), _) => (404, "X-Error-Code: EntryNotFound", Vec::new()),
        (_, Some(Failure::Forbidden)) => (403, "Server: proxy", b"<html>Blocked</html>".to_vec()),
        (_, Some(Failure::LoginPage)) => (200, "Server: proxy", b"<html>Log in</html>".to_vec()),
        (_, Some(Failure::RateLimited)) => (429, "RateLimit: \"resolvers\";r=0;t=1", Vec::new()),
        (Ok(content), _) => {
            (if offset > 0 { 206 } else { 200 }, "Server: hub", content[offset..].to_vec())
        }
    };
    let sent_length = match failure {
        _ if method == "HEAD" => 0,
        Some(Failure::Truncated | Failure::Stalled) => body.len() / 2,
        _ => body.len(),
    };
    let head = format!(
        "HTTP/1.1 {status} -\r\n{header}\r\nX-Repo-Commit: {COMMIT}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    connection.write_all(&[head.as_bytes(), &body[..sent_length]].concat()).unwrap();
    if let Some(Failure::Stalled) = failure {
        state.stalled_connections.push(connection);
    }
}

#[track_caller]
fn assert_vector_starts_with(environment: &TestEnvironment, word: &str, expected: &[f32]) {
    let text = environment.read("out/first.vec");
    let row = text.lines().find_map(|line| line.strip_prefix(word)?.strip_prefix(' ')).unwrap();
    let mut pairs = row.split(' ').take(expected.len()).zip_eq(expected);
    assert!(
        pairs.all(|(actual, expected)| (actual.parse::<f32>().unwrap() - expected).abs() < 1e-4),
        "{row}"
    );
}

#[track_caller]
fn assert_embedded(environment: &TestEnvironment) -> Ran {
    let ran = environment.lacuna(&EMBED);
    assert_vector_starts_with(environment, "Essen", &[0.2106, -1.2203]);
    ran
}

#[test]
fn an_error_page_is_not_cached() {
    let (environment, _) = start_hub("hub-error-page-cached", &[Failure::Forbidden]);
    let message = environment.failing(&EMBED);
    assert!(
        message.contains("download of model.safetensors") && message.contains("403"),
        "{message}"
    );
    let cached = files_under(&environment.path("hf"));
    assert!(
        cached.iter().all(|path| !path.to_string_lossy().contains("safetensors")),
        "{cached:?}"
    );
    assert_embedded(&environment);
}

#[test]
fn a_page_that_an_earlier_release_cached_is_replaced_once_the_named_file_is_deleted() {
    let (environment, _) = start_hub("hub-error-page-cached", &[]);
    let path = format!("hf/hub/models--toy--small/snapshots/{COMMIT}/model.safetensors");
    environment.write(&path, "<html>Blocked</html>");
    assert!(environment.failing(&EMBED).contains(&path));
    std::fs::remove_file(environment.path(&path)).unwrap();
    assert_embedded(&environment);
}

#[test]
fn a_rate_limit_and_a_page_of_another_length_are_retried() {
    let failures = [[Failure::RateLimited; 6].as_slice(), &[Failure::LoginPage]].concat();
    let (environment, _) = start_hub("hub-error-page-cached", &failures);
    assert!(assert_embedded(&environment).stderr.contains("rate limit"));
}

#[test]
fn an_interrupted_download_resumes() {
    let (environment, state) =
        start_hub("hub-stalled-download", &[Failure::Truncated, Failure::Stalled]);
    assert_embedded(&environment);
    assert_eq!(state.lock().resume_offsets.len(), 2);
}

#[test]
fn a_wrong_revision_is_named() {
    let (environment, _) = start_hub("hub-error-page-cached", &[]);
    let message = environment.failing(&[&EMBED[..], &["--revision", "v9"]].concat());
    assert!(message.contains("has no revision `v9`"), "{message}");
}

#[test]
fn offline_a_file_that_is_not_cached_is_not_taken_to_be_absent() {
    let (mut environment, state) = start_hub("offline-cache-from-transformers", &[]);
    for variable in ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"] {
        environment.variables.push((variable, "1".to_owned()));
        let message = environment.failing(&EMBED);
        assert!(
            message.contains("cannot tell whether `toy/small` is a sentence model"),
            "{message}"
        );
        environment.lacuna(&[&EMBED[..], &["--embeddings", "first"]].concat());
        assert_vector_starts_with(&environment, "Essen", &[0.2106, -1.2203]);
        environment.variables.pop();
    }

    // Without this file, a cased model would be lower-cased.
    let settings = format!("hf/hub/models--toy--small/snapshots/{COMMIT}/tokenizer_config.json");
    std::fs::remove_file(environment.path(&settings)).unwrap();
    environment.variables.push(("HF_HUB_OFFLINE", "1".to_owned()));
    let message = environment.failing(&[&EMBED[..], &["--embeddings", "first"]].concat());
    assert!(
        message.contains("tokenizer_config.json of `toy/small` is not in the cache"),
        "{message}"
    );
    assert_eq!(state.lock().request_count, 0);

    environment.variables.pop();
    assert_embedded(&environment);
    assert!(environment.path("out/sentence.vec").exists());
}

#[test]
fn the_space_that_a_tokenizer_prepends_is_no_part_of_a_word() {
    let environment = TestEnvironment::from_case("lone-space-marker");
    for frame in ["{}", "水{}"] {
        let arguments = ["--frame", frame, "--embeddings", "first", "--word2vec", "--out", "out"];
        environment.lacuna(&[&["embed", "./model", "zh.txt"], &arguments[..]].concat());
        assert_vector_starts_with(
            &environment,
            "山",
            &[1.0, 1.0, 1.0, 1.0, -1.0, -1.0, -1.0, -1.0],
        );
    }
}
