use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub type Row = HashMap<String, String>;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A temporary working directory, and the environment variables with which commands run in it.
pub struct TestEnvironment {
    folder: TempDir,
    may_download: bool,
    pub variables: Vec<(&'static str, String)>,
}

/// A process that does not outlive its test.
pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, name: &str) {
        Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.0.id())).status().unwrap();
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        wait_until("the process ends", || self.0.try_wait().unwrap()).code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Waits for something that other processes bring about.
#[track_caller]
pub fn wait_until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(180), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(30));
    }
}

pub struct Ran {
    pub stdout: String,
    pub stderr: String,
}

impl TestEnvironment {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), may_download: false, variables: Vec::new() }
    }

    pub fn with_hub() -> Self {
        Self { may_download: true, ..Self::new() }
    }

    /// An environment whose directory holds a copy of `tests/cases/NAME`.
    pub fn from_case(name: &str) -> Self {
        let environment = Self::new();
        let case_directory = repository().join("tests/cases").join(name);
        let paths = files_under(&case_directory);
        assert!(!paths.is_empty(), "{} has no files", case_directory.display());
        for path in paths {
            let relative_path = path.strip_prefix(&case_directory).unwrap();
            environment.write(relative_path.to_str().unwrap(), fs::read(&path).unwrap());
        }
        environment
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} lacks {from}");
        self.write(name, text.replacen(from, to, 1));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lacuna"));
        command.current_dir(self.folder.path()).args(arguments);
        command.env("LACUNA_ACCESS", "access.json").env("LACUNA_CACHE", self.path("cache"));
        if !self.may_download {
            command.env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", self.path("hub"));
        }
        command.envs(self.variables.clone());
        command
    }

    #[track_caller]
    pub fn lacuna(&self, arguments: &[&str]) -> Ran {
        Ran::expecting(0, self.command(arguments).output().unwrap())
    }

    /// Starts a command, whose standard error is added to `log`.
    pub fn spawn(&self, arguments: &[&str]) -> Process {
        let log = fs::File::options().create(true).append(true).open(self.path("log")).unwrap();
        Process(self.command(arguments).stdout(Stdio::null()).stderr(log).spawn().unwrap())
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> serde_json::Value {
        serde_json::from_str(&self.lacuna(&[arguments, &["--json"]].concat()).stdout).unwrap()
    }

    /// The message of a command that must fail.
    #[track_caller]
    pub fn failing(&self, arguments: &[&str]) -> String {
        Ran::expecting(1, self.command(arguments).output().unwrap()).stderr
    }

    /// Runs `sweep.toml`, with the tables going to `out`.
    #[track_caller]
    pub fn run(&self) -> Ran {
        self.lacuna(&["run", "sweep.toml", "--out", "out"])
    }

    /// Checks that `sweep.toml` is refused before any stage, with each of these in the message.
    #[track_caller]
    pub fn assert_refused(&self, phrases: &[&str]) {
        let message = self.failing(&["run", "sweep.toml"]);
        assert!(
            message.starts_with("error: ") && phrases.iter().all(|phrase| message.contains(phrase)),
            "{message}"
        );
    }

    pub fn table(&self, name: &str) -> Vec<Row> {
        read_table(&self.path(&format!("out/{name}.csv")))
    }

    /// The hash of each file in a directory, except its manifest, which names the sweep.
    pub fn files(&self, folder: &str) -> BTreeMap<PathBuf, blake3::Hash> {
        let folder = self.path(folder);
        let hash = |path: PathBuf| {
            (
                path.strip_prefix(&folder).unwrap().to_owned(),
                blake3::hash(&fs::read(&path).unwrap()),
            )
        };
        let is_output = |path: &PathBuf| !path.starts_with(folder.join(".lacuna-output"));
        files_under(&folder).into_iter().filter(is_output).map(hash).collect()
    }
}

impl Ran {
    #[track_caller]
    pub fn expecting(code: i32, output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{stderr}");
        Self { stdout, stderr }
    }

    /// The tasks of a stage that were computed, and those that were reused.
    #[track_caller]
    pub fn tasks(&self, stage: &str) -> (usize, usize) {
        let line = self
            .stderr
            .lines()
            .rfind(|line| line.starts_with(stage))
            .unwrap_or_else(|| panic!("{}", self.stderr));
        let mut counts = line.split_whitespace().filter_map(|word| word.parse().ok());
        (counts.next().unwrap(), counts.next().unwrap())
    }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

pub fn read_table(path: &Path) -> Vec<Row> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}
