//! Tiny random models against the vectors that transformers gave for them, and the errors that
//! could give a wrong vector silently.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use candle_core::{DType, Device};
use lacuna_embed::{
    Checkpoint, EmbeddingKind, Frame, Model, Origin, Passage, Precision, Silent, Spelling,
    check_vectors,
};
use ndarray::{Array2, ArrayView1, array};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Every decoder is 14 wide with heads of 8, and `mistral` has three of them.
const MODELS: [&str; 8] =
    ["bert", "xlm-roberta", "llama", "exaone", "kanana2vec", "mistral", "qwen2", "qwen3"];

#[derive(Deserialize)]
struct Case {
    frame: String,
    word: String,
    vectors: BTreeMap<String, Vec<f32>>,
    log_odds: Option<f32>,
}

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/models").join(name)
}

fn open_checkpoint(directory: &Path) -> lacuna_embed::Result<Checkpoint> {
    Checkpoint::open(&Origin::Directory(directory.to_owned()), Arc::new(Silent))
}

fn load_model(directory: &Path) -> Model {
    Model::load(open_checkpoint(directory).unwrap(), &lacuna_embed::Device::Cpu, Precision::F32)
        .unwrap()
}

fn create_passage(frame: &str, word: &str) -> Passage {
    frame.parse::<Frame>().unwrap().around(word)
}

fn embed_last_state(model: &Model, passages: &[Passage]) -> Array2<f32> {
    model.embed(passages, &[EmbeddingKind::Last], &|_| ()).unwrap().vectors.remove(0)
}

/// The distance between two vectors, over the second's length. At 0.014 their cosine is 0.9999.
fn get_relative_error(actual: ArrayView1<f32>, expected: ArrayView1<f32>) -> f32 {
    let difference = &actual - &expected;
    (difference.dot(&difference) / expected.dot(&expected)).sqrt()
}

fn read_cases(directory: &Path) -> Vec<Case> {
    serde_json::from_slice(&fs::read(directory.join("expected.json")).unwrap()).unwrap()
}

fn assert_matches_transformers(directory: &Path, tolerance: f32) {
    let cases = read_cases(directory);
    let kinds: Vec<EmbeddingKind> =
        cases[0].vectors.keys().map(|kind| kind.parse().unwrap()).collect();
    let model = load_model(directory);
    // Each shortcut has its own path: one frame or many, and one kind or all.
    for cases in cases.chunk_by(|a, b| a.frame == b.frame).chain([&cases[..]]) {
        let passages: Vec<_> =
            cases.iter().map(|case| create_passage(&case.frame, &case.word)).collect();
        for kinds in kinds.chunks(1).chain([&kinds[..]]) {
            for (kind, vectors) in
                kinds.iter().zip(model.embed(&passages, kinds, &|_| ()).unwrap().vectors)
            {
                for (case, actual) in cases.iter().zip(vectors.rows()) {
                    let error = get_relative_error(
                        actual,
                        ArrayView1::from(&case.vectors[&kind.to_string()]),
                    );
                    assert!(
                        error < tolerance,
                        "{}: {kind} of `{}` is off by {error}",
                        directory.display(),
                        case.word
                    );
                }
            }
        }
    }
}

fn copy_fixture(name: &str) -> TempDir {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            match entry.path().is_dir() {
                true => copy(&entry.path(), &to.join(entry.file_name())),
                false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
            }
        }
    }
    let directory = tempfile::tempdir().unwrap();
    copy(&get_fixture_path(name), directory.path());
    directory
}

fn edit_fixture(name: &str, file: &str, edit: impl FnOnce(&mut Value)) -> TempDir {
    let directory = copy_fixture(name);
    let path = directory.path().join(file);
    let mut value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    edit(&mut value);
    fs::write(path, value.to_string()).unwrap();
    directory
}

#[test]
fn every_architecture_matches_transformers() {
    for name in MODELS {
        assert_matches_transformers(&get_fixture_path(name), 1e-4);
    }
}

#[test]
fn halved_and_sharded_weights_give_the_same_vectors_to_their_precision() {
    for name in MODELS {
        for (precision, tolerance) in [(DType::F32, 1e-4), (DType::F16, 1e-2), (DType::BF16, 8e-2)]
        {
            let directory = copy_fixture(name);
            let whole = directory.path().join("model.safetensors");
            let tensors =
                Vec::from_iter(candle_core::safetensors::load(&whole, &Device::Cpu).unwrap());
            fs::remove_file(whole).unwrap();
            let mut index = json!({"weight_map": {}});
            for (number, shard) in tensors.chunks(20).enumerate() {
                let file = format!("model-{number}.safetensors");
                shard.iter().for_each(|(name, _)| index["weight_map"][name] = file.as_str().into());
                let shard =
                    shard.iter().map(|(name, tensor)| (name, tensor.to_dtype(precision).unwrap()));
                candle_core::safetensors::save(&shard.collect(), directory.path().join(file))
                    .unwrap();
            }
            fs::write(directory.path().join("model.safetensors.index.json"), index.to_string())
                .unwrap();
            assert_matches_transformers(directory.path(), tolerance);
        }
    }
}

#[test]
fn a_word_has_one_vector_alone_among_long_words_and_in_a_reversed_list() {
    for name in MODELS {
        let model = load_model(&get_fixture_path(name));
        let mut passages: Vec<_> = (0..300)
            .map(|count| {
                create_passage("I am {}.", &"homesick"[..1 + count % 8].repeat(1 + count % 3))
            })
            .collect();
        passages.insert(100, create_passage("I am {}.", "happy"));
        let alone = embed_last_state(&model, &passages[100..=100]);
        let among = embed_last_state(&model, &passages);
        passages.reverse();
        assert!(get_relative_error(among.row(100), alone.row(0)) < 1e-5, "{name}");
        assert!(
            get_relative_error(embed_last_state(&model, &passages).row(200), alone.row(0)) < 1e-5,
            "{name}"
        );
    }
}

#[test]
fn a_tokenizers_own_padding_and_truncation_are_ignored() {
    for name in MODELS {
        let directory = edit_fixture(name, "tokenizer.json", |tokenizer| {
            tokenizer["truncation"] =
                json!({"max_length": 5, "strategy": "LongestFirst", "stride": 0});
            tokenizer["padding"] = json!({
                "strategy": {"Fixed": 32}, "direction": "Left", "pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]",
            });
        });
        assert_matches_transformers(directory.path(), 1e-4);
    }
}

#[test]
fn a_bare_vocabulary_serves_as_the_tokenizer() {
    let directory = edit_fixture("bert", "tokenizer_config.json", |config| {
        *config = json!({"do_lower_case": false})
    });
    let path = directory.path().join("tokenizer.json");
    let tokenizer: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let by_id: BTreeMap<_, _> = tokenizer["model"]["vocab"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(word, id)| (id.as_u64(), word))
        .collect();
    fs::write(
        directory.path().join("vocab.txt"),
        by_id.values().flat_map(|word| [word, "\n"]).collect::<String>(),
    )
    .unwrap();
    fs::remove_file(path).unwrap();
    assert_matches_transformers(directory.path(), 1e-4);
}

#[test]
fn a_word_that_the_frame_also_has_is_read_at_its_own_position() {
    let passage = create_passage("I am {}.", "am");
    assert_eq!((passage.text.as_str(), passage.spans[0].clone()), ("I am am.", 5..7));
    let both = embed_last_state(
        &load_model(&get_fixture_path("bert")),
        &[Passage { spans: vec![2..4, 5..7], ..passage }],
    );
    assert!(get_relative_error(both.row(0), both.row(1)) > 1e-3);
}

#[test]
fn rope_settings_may_stand_at_the_top_level_or_in_rope_parameters() {
    let older = edit_fixture("llama", "config.json", |config| {
        config["rope_scaling"] = config["rope_parameters"].take();
        config["rope_theta"] = config["rope_scaling"]["rope_theta"].take();
    });
    assert_matches_transformers(older.path(), 1e-4);
}

#[test]
fn a_byte_level_tokenizer_pools_exactly_the_words_own_pieces() {
    let directory = get_fixture_path("llama");
    let tokenizer = tokenizers::Tokenizer::from_file(directory.join("tokenizer.json")).unwrap();
    let table = candle_core::safetensors::load(directory.join("model.safetensors"), &Device::Cpu)
        .unwrap()["model.embed_tokens.weight"]
        .to_vec2::<f32>()
        .unwrap();
    // One token with its space, and then three syllables of three bytes each with no full stop.
    for (frame, word, pooled, count) in
        [("I am {}.", "happy", " happy", 1), ("나는 {}.", "기쁘다", "기쁘다", 9)]
    {
        let ids = tokenizer.encode(pooled, false).unwrap().get_ids().to_vec();
        assert_eq!(ids.len(), count);
        let rows =
            Array2::from_shape_fn((count, 14), |(row, column)| table[ids[row] as usize][column]);
        let actual = load_model(&directory)
            .embed(&[create_passage(frame, word)], &[EmbeddingKind::First], &|_| ())
            .unwrap()
            .vectors
            .remove(0);
        assert!(
            get_relative_error(actual.row(0), rows.mean_axis(ndarray::Axis(0)).unwrap().view())
                < 1e-6,
            "{word}"
        );
    }
}

#[test]
fn the_odds_of_two_answers_match_transformers() {
    let answers = ["Yes", "No"].map(str::to_owned);
    for name in ["llama", "exaone", "mistral", "qwen2"] {
        let model = load_model(&get_fixture_path(name));
        let cases = read_cases(&get_fixture_path(name));
        let questions: Vec<_> =
            cases.iter().map(|case| create_passage(&case.frame, &case.word).text).collect();
        for (case, actual) in
            cases.iter().zip(model.log_odds(&questions, &answers, &|_| ()).unwrap())
        {
            assert!(
                (actual - case.log_odds.unwrap()).abs() < 1e-4,
                "{name}: `{}` has {actual}",
                case.word
            );
        }
        assert!(model.log_odds(&questions, &["No", "No!"].map(str::to_owned), &|_| ()).is_err());
    }
    assert!(
        ["bert", "kanana2vec", "qwen3"].iter().all(|name| open_checkpoint(&get_fixture_path(name))
            .unwrap()
            .check_can_answer()
            .is_err())
    );
}

#[test]
fn words_of_unknown_tokens_alone_are_named() {
    for name in ["bert", "xlm-roberta"] {
        let passages = ["happy", "ψυχή", "happy ψ"].map(|word| create_passage("I am {}.", word));
        let spellings = load_model(&get_fixture_path(name))
            .embed(&passages, &[EmbeddingKind::First], &|_| ())
            .unwrap()
            .spellings;
        assert_eq!(spellings, [Spelling::Known, Spelling::Unknown, Spelling::Known], "{name}");
    }
}

#[test]
fn a_long_passage_is_windowed_and_not_cut() {
    let model = load_model(&get_fixture_path("bert"));
    let text = "the ".repeat(200) + "happy";
    let spans =
        (0..=200).map(|word| 4 * word..(4 * word + 3).max(text.len() * (word / 200))).collect();
    let actual = embed_last_state(&model, &[Passage { text, spans }]);
    check_vectors(actual.view(), ["the"; 201], "bert").unwrap();
    // The model takes 40 tokens between its two special tokens.
    let ending = embed_last_state(&model, &[create_passage(&("the ".repeat(39) + "{}"), "happy")]);
    assert!(get_relative_error(actual.row(200), ending.row(0)) < 1e-5);
}

#[test]
fn a_bad_vector_names_its_word_and_model() {
    for bad in [f32::NAN, f32::INFINITY, 0.0] {
        let message =
            check_vectors(array![[1.0, 2.0], [bad, 0.0]].view(), ["glad", "sad"], "m:last")
                .unwrap_err()
                .to_string();
        assert!(message.contains("`sad`") && message.contains("`m:last`"), "{message}");
    }
}

#[test]
fn what_is_not_implemented_is_refused_by_name() {
    for (name, key, value, expected_name) in [
        ("bert", "model_type", json!("deberta-v2"), "deberta-v2"),
        ("bert", "hidden_act", json!("mish"), "mish"),
        ("bert", "position_embedding_type", json!("relative_key"), "relative_key"),
        ("llama", "rope_parameters", json!({"rope_type": "yarn", "factor": 4}), "yarn"),
        ("exaone", "rope_scaling", json!({"type": "dynamic"}), "dynamic"),
        ("qwen2", "partial_rotary_factor", json!(0.5), "partial_rotary_factor"),
        ("qwen3", "quantization_config", json!({"quant_method": "awq"}), "awq"),
    ] {
        let directory = edit_fixture(name, "config.json", |config| config[key] = value);
        let message = open_checkpoint(directory.path()).err().expect(expected_name).to_string();
        assert!(message.contains(expected_name), "{message}");
    }
    assert!(
        open_checkpoint(&get_fixture_path("xlm-roberta"))
            .unwrap()
            .check_kind(EmbeddingKind::Sentence)
            .is_err()
    );
    assert!(
        open_checkpoint(&get_fixture_path("bert"))
            .unwrap()
            .check_kind(EmbeddingKind::Layer(6))
            .is_err()
    );
}
