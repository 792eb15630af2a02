//! Drives Chromium through its DevTools protocol, so that keys and widths are a user's own.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use crate::common::wait_until;

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    requests: u64,
}

impl Browser {
    /// The folder takes its profile.
    pub fn new(folder: &Path, width: u32) -> Self {
        // Chromium reads requests from descriptor 3, and replies on 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"])
            .args([
                "--headless",
                "--no-sandbox",
                "--disable-background-networking",
                "--remote-debugging-pipe",
            ])
            .arg(format!("--user-data-dir={}", folder.join("profile").display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: None, requests: 0 };
        let tab = browser.ask("Target.createTarget", json!({"url": "about:blank"}));
        let tab = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.ask("Target.attachToTarget", tab)["sessionId"].take());
        let screen =
            json!({"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": false});
        browser.ask("Emulation.setDeviceMetricsOverride", screen);
        browser
    }

    fn ask(&mut self, method: &str, parameters: Value) -> Value {
        self.requests += 1;
        let mut request = json!({"id": self.requests, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let mut reply: Value = serde_json::from_slice(&bytes).unwrap();
            if reply["id"] == self.requests {
                assert!(reply["error"].is_null(), "{request}: {reply}");
                return reply["result"].take();
            }
        }
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let mut reply =
            self.ask("Runtime.evaluate", json!({"expression": script, "returnByValue": true}));
        assert!(reply["exceptionDetails"].is_null(), "{script}: {reply}");
        reply["result"]["value"].take()
    }

    pub fn wait_for(&mut self, condition: &str) {
        wait_until(condition, || self.evaluate(condition) == true);
    }

    /// Loads the report anew, at that address.
    pub fn open(&mut self, page: &Path, choices: &str) {
        let query = format!("?{}", self.requests);
        self.ask(
            "Page.navigate",
            json!({"url": format!("file://{}{query}#{choices}", page.display())}),
        );
        self.wait_for(&format!(
            "location.search === '{query}' && document.readyState === 'complete'"
        ));
    }

    /// Takes `Tab`, `Enter`, `Escape`, `ArrowDown`, or a character to type.
    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "Escape" => (27, ""),
            "ArrowDown" => (40, ""),
            character => (0, character),
        };
        for (kind, text) in [("keyDown", text), ("keyUp", "")] {
            let event =
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.ask("Input.dispatchKeyEvent", event);
        }
    }

    /// Presses Tab until the focus is on an element that the selector matches and that has the text.
    /// The focus must show there.
    pub fn tab_to(&mut self, selector: &str, text: &str) {
        let is_there = format!(
            "document.activeElement.matches({selector:?}) && document.activeElement.textContent.includes({text:?})"
        );
        let is_reached = (0..200).any(|_| {
            self.press("Tab");
            self.evaluate(&is_there) == true
        });
        assert!(is_reached, "Tab does not reach `{selector}` with `{text}`");
        assert_ne!(self.evaluate("getComputedStyle(document.activeElement).outlineStyle"), "none");
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
