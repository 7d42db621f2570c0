//! Headless Chromium with a report open, driven by the DevTools protocol over two pipes.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{Process, TestEnvironment};

/// Chromium reads commands from descriptor 3 and answers on 4. It may resolve no name at all.
const START: &str = r#"exec "${CHROMIUM:-chromium}" --headless --remote-debugging-pipe --disable-gpu --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --disable-quic \
    --host-resolver-rules='MAP * ~NOTFOUND' --window-size=1100,1000 "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
/// The events that no report may cause, beyond the one request for the page itself.
const FORBIDDEN: [&str; 5] = [
    "Network.requestWillBeSent",
    "Runtime.exceptionThrown",
    "Runtime.consoleAPICalled",
    "Log.entryAdded",
    "Page.javascriptDialogOpening",
];

pub struct Browser {
    process: Process,
    messages: BufReader<ChildStdout>,
    session: Value,
    page: String,
    is_loaded: bool,
}

impl Browser {
    pub fn open(environment: &TestEnvironment) -> Self {
        // Chromium's sandbox does not start for root.
        let is_root = environment.path(".").metadata().unwrap().uid() == 0;
        let mut child = Command::new("sh")
            .args([
                "-c",
                START,
                "sh",
                &format!("--user-data-dir={}", environment.path("chromium").display()),
            ])
            .args(is_root.then_some("--no-sandbox"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut browser = Self {
            messages: BufReader::new(child.stdout.take().unwrap()),
            process: Process(child),
            session: Value::Null,
            page: format!("file://{}", environment.path("out/report.html").display()),
            is_loaded: false,
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let target = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = browser.call("Target.attachToTarget", target)["sessionId"].take();
        for domain in ["Network", "Runtime", "Log", "Page"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Page.navigate", json!({"url": browser.page}));
        browser.is_loaded = false;
        while !browser.is_loaded {
            browser.next_message();
        }
        browser
    }

    fn next_message(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.messages.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "Chromium has gone. Install it, or name it in CHROMIUM.");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        let is_the_page = message["params"]["request"]["url"] == *self.page;
        assert!(
            is_the_page || !FORBIDDEN.iter().any(|event| message["method"] == *event),
            "{message}"
        );
        self.is_loaded |= message["method"] == "Page.loadEventFired";
        message
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut command = json!({"id": 1, "method": method, "params": parameters});
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        self.process
            .0
            .stdin
            .as_ref()
            .unwrap()
            .write_all(format!("{command}\0").as_bytes())
            .unwrap();
        let mut answer =
            std::iter::repeat_with(|| self.next_message()).find(|it| it["id"] == 1).unwrap();
        assert!(
            answer["error"].is_null() && answer["result"]["exceptionDetails"].is_null(),
            "{answer}"
        );
        answer["result"].take()
    }

    /// What a JavaScript function gives for the list of elements that match.
    pub fn with(&mut self, selector: &str, function: &str) -> Value {
        let expression =
            format!("({function})([...document.querySelectorAll({})])", json!(selector));
        self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"].take()
    }

    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.with(selector, "all => all.map(it => it.textContent.trim())"))
            .unwrap()
    }

    pub fn count(&mut self, selector: &str) -> usize {
        self.texts(selector).len()
    }

    /// Moves the mouse to the middle of an element, or to the start of a path.
    pub fn point_at(&mut self, selector: &str) -> Value {
        let mut event = self.with(selector, "([it]) => {
            it.scrollIntoView({block: 'center'});
            const box = it.getBoundingClientRect();
            const {x, y} = it.getPointAtLength?.(0).matrixTransform(it.getScreenCTM()) ?? {x: box.x + box.width / 2, y: box.y + box.height / 2};
            return {x, y};
        }");
        event["type"] = "mouseMoved".into();
        self.call("Input.dispatchMouseEvent", event.clone());
        event
    }

    pub fn click(&mut self, selector: &str) {
        let at = self.point_at(selector);
        for kind in ["mousePressed", "mouseReleased"] {
            self.call("Input.dispatchMouseEvent", json!({"type": kind, "x": at["x"], "y": at["y"], "button": "left", "clickCount": 1}));
        }
    }

    /// Types over what a field holds.
    pub fn type_into(&mut self, selector: &str, text: &str) {
        self.with(selector, "([it]) => { it.focus(); it.select(); }");
        self.call("Input.insertText", json!({"text": text}));
    }

    pub fn choose(&mut self, selector: &str, value: &str) {
        let choose = format!(
            "([it]) => {{ it.value = {}; it.dispatchEvent(new Event('change')); }}",
            json!(value)
        );
        self.with(selector, &choose);
    }
}
